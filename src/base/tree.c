/* An AVL tree, in which each node sums up its subtree. */
#include "base/tree.h"

enum { LEFT, RIGHT };

static unsigned height_of(const svmx__node *node) {
    return node ? node->height : 0;
}

static void sum_up(svmx__node *node) {
    node->height = 1;
    node->last_end = node->range.end;
    node->has_marks = node->marked;
    for (int side = LEFT; side <= RIGHT; side++) {
        const svmx__node *child = node->children[side];
        if (child) {
            node->height = (unsigned char)svmx__max(node->height, child->height + 1U);
            node->last_end = svmx__max(node->last_end, child->last_end);
            node->has_marks |= child->has_marks;
        }
    }
}

static int side_of(const svmx__node *node) {
    return node->parent->children[RIGHT] == node;
}

static void attach(svmx__node *parent, int side, svmx__node *child) {
    parent->children[side] = child;
    if (child)
        child->parent = parent;
}

/* Puts `heir`, which may be NULL, where `node` hangs. */
static void replace(svmx__tree *tree, const svmx__node *node, svmx__node *heir) {
    *(node->parent ? &node->parent->children[side_of(node)] : &tree->root) = heir;
    if (heir)
        heir->parent = node->parent;
}

/* Lifts the child on one side above a node, and gives that child. */
static svmx__node *lift(svmx__tree *tree, svmx__node *node, int side) {
    svmx__node *child = node->children[side];
    replace(tree, node, child);
    attach(node, side, child->children[!side]);
    attach(child, !side, node);
    sum_up(node);
    sum_up(child);
    return child;
}

static void rebalance(svmx__tree *tree, svmx__node *node) {
    for (; node; node = node->parent) {
        sum_up(node);
        const int tall = height_of(node->children[RIGHT]) > height_of(node->children[LEFT]);
        svmx__node *child = node->children[tall];
        if (!child || child->height < height_of(node->children[!tall]) + 2)
            continue;
        if (child->children[!tall] && child->children[!tall]->height > height_of(child->children[tall]))
            (void)lift(tree, child, !tall);
        node = lift(tree, node, tall);
    }
}

void svmx__tree_insert(svmx__tree *tree, svmx__node *node, svmx__range range) {
    svmx__node *parent = NULL;
    svmx__node **place = &tree->root;
    while (*place) {
        parent = *place;
        place = &parent->children[range.begin >= parent->range.begin];
    }
    *node = (svmx__node){range, parent};
    *place = node;
    tree->count++;
    rebalance(tree, node);
}

static svmx__node *leftmost(svmx__node *node) {
    while (node->children[LEFT])
        node = node->children[LEFT];
    return node;
}

void svmx__tree_remove(svmx__tree *tree, svmx__node *node) {
    if (node->height == 0)
        return;
    svmx__node *lowest = node->parent; /* of those whose subtree changes */
    svmx__node *heir = node->children[!node->children[LEFT]];
    if (node->children[LEFT] && node->children[RIGHT]) {
        lowest = heir = leftmost(node->children[RIGHT]);
        if (heir->parent != node) {
            lowest = heir->parent;
            attach(lowest, LEFT, heir->children[RIGHT]);
            attach(heir, RIGHT, node->children[RIGHT]);
        }
        attach(heir, LEFT, node->children[LEFT]);
    }
    replace(tree, node, heir);
    *node = (svmx__node){node->range};
    tree->count--;
    rebalance(tree, lowest);
}

void svmx__node_set_end(svmx__node *node, size_t end) {
    node->range.end = end;
    for (; node; node = node->parent)
        sum_up(node);
}

void svmx__node_mark(svmx__node *node, bool marked) {
    for (node->marked = marked; node && node->has_marks != marked; node = node->parent)
        sum_up(node);
}

svmx__node *svmx__tree_from(const svmx__tree *tree, size_t begin) {
    svmx__node *found = NULL;
    for (svmx__node *node = tree->root; node; node = node->children[node->range.begin < begin])
        found = node->range.begin < begin ? found : node;
    return found;
}

/* The nearest ancestor that comes after a node. */
static svmx__node *later_ancestor(const svmx__node *node) {
    while (node->parent && side_of(node) == RIGHT)
        node = node->parent;
    return node->parent;
}

svmx__node *svmx__node_next(const svmx__node *node) {
    return node->children[RIGHT] ? leftmost(node->children[RIGHT]) : later_ancestor(node);
}

/* The first node of a subtree that ends after `offset`. */
static svmx__node *first_past(svmx__node *node, size_t offset) {
    while (node && node->last_end > offset) {
        if (node->children[LEFT] && node->children[LEFT]->last_end > offset)
            node = node->children[LEFT];
        else if (node->range.end > offset)
            return node;
        else
            node = node->children[RIGHT];
    }
    return NULL;
}

svmx__node *svmx__tree_overlap(const svmx__tree *tree, svmx__range range) {
    svmx__node *found = first_past(tree->root, range.begin);
    return found && found->range.begin < range.end ? found : NULL;
}

svmx__node *svmx__node_next_overlap(const svmx__node *node, svmx__range range) {
    svmx__node *found = first_past(node->children[RIGHT], range.begin);
    for (svmx__node *above = later_ancestor(node); !found && above && above->range.begin < range.end;
         above = later_ancestor(above))
        found = above->range.end > range.begin ? above : first_past(above->children[RIGHT], range.begin);
    return found && found->range.begin < range.end ? found : NULL;
}

static svmx__node *first_marked(svmx__node *node) {
    while (node && node->has_marks) {
        if (node->children[LEFT] && node->children[LEFT]->has_marks)
            node = node->children[LEFT];
        else if (node->marked)
            return node;
        else
            node = node->children[RIGHT];
    }
    return NULL;
}

svmx__node *svmx__tree_marked(const svmx__tree *tree, size_t begin) {
    svmx__node *found = NULL;
    for (svmx__node *node = svmx__tree_from(tree, begin); node && !found; node = later_ancestor(node))
        found = node->marked ? node : first_marked(node->children[RIGHT]);
    return found;
}
