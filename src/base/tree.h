/*
 * A balanced tree of ranges, which may overlap, ordered by where they begin. Its nodes live inside their
 * owners, so no call allocates or fails. Each takes logarithmic time. An empty tree is {0}.
 */
#ifndef SVMX_BASE_TREE_H
#define SVMX_BASE_TREE_H

#include "base/base.h"

typedef struct svmx__node {
    svmx__range range;
    struct svmx__node *parent, *children[2];
    size_t last_end;      /* the greatest in this subtree */
    unsigned char height; /* 0 outside a tree */
    bool marked, has_marks;
} svmx__node;

typedef struct svmx__tree {
    svmx__node *root;
    size_t count;
} svmx__tree;

/* Adds a node, unmarked, after those that begin where it does. */
void svmx__tree_insert(svmx__tree *tree, svmx__node *node, svmx__range range);

/* A node that is in no tree is ignored. */
void svmx__tree_remove(svmx__tree *tree, svmx__node *node);

void svmx__node_set_end(svmx__node *node, size_t end);
void svmx__node_mark(svmx__node *node, bool marked);

/* These give NULL if there is no such node. */

/* The first that begins at or after `begin`. */
svmx__node *svmx__tree_from(const svmx__tree *tree, size_t begin);
svmx__node *svmx__node_next(const svmx__node *node);

/* The first that overlaps a range, and the next after `node`. */
svmx__node *svmx__tree_overlap(const svmx__tree *tree, svmx__range range);
svmx__node *svmx__node_next_overlap(const svmx__node *node, svmx__range range);

/* The first that is marked, of those that begin at or after `begin`. */
svmx__node *svmx__tree_marked(const svmx__tree *tree, size_t begin);

/* These visit nodes in order. The body may remove the one that it is given. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that they declare */
#define SVMX__EACH_NODE(node, tree)                                 \
    for (svmx__node *node = svmx__tree_from(tree, 0), *node##_next; \
         node && (node##_next = svmx__node_next(node), true); node = node##_next)

#define SVMX__EACH_OVERLAP(node, tree, over)                              \
    for (svmx__node *node = svmx__tree_overlap(tree, over), *node##_next; \
         node && (node##_next = svmx__node_next_overlap(node, over), true); node = node##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
