/* The tree of ranges, against a plain array. */
#include "base/tree.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { NODES = 300, SPACE = 1000 };

static svmx__tree tree;
static svmx__node nodes[NODES];

/* Names the first wrong answer, or gives NULL. */
static const char *mistake(svmx__range range) {
    size_t count = 0;
    size_t expected = 0;
    size_t begin = 0;
    const svmx__node *overlap = svmx__tree_overlap(&tree, range);
    const svmx__node *marked = NULL;
    const svmx__node *from = NULL;
    SVMX__EACH_NODE(node, &tree) {
        if (node->range.begin < begin)
            return "the order";
        begin = node->range.begin;
        count++;
        from = from || begin < range.begin ? from : node;
        marked = marked || !from || !node->marked ? marked : node;
        if (svmx__overlap(node->range, range)) {
            if (node != overlap)
                return "the next overlap";
            overlap = svmx__node_next_overlap(overlap, range);
        }
    }
    for (size_t i = 0; i < NODES; i++)
        expected += nodes[i].height > 0;
    if (count != expected || count != tree.count)
        return "the count";
    if (overlap)
        return "the last overlap";
    if (svmx__tree_from(&tree, range.begin) != from)
        return "the first node from an offset";
    return svmx__tree_marked(&tree, range.begin) != marked ? "the first marked node" : NULL;
}

Test(tree, answers_as_a_walk_over_all_nodes_would) {
    unsigned short seed[3] = {1};
    for (int step = 0; step < 20000; step++) {
        svmx__node *node = &nodes[(size_t)nrand48(seed) % NODES];
        const size_t begin = (size_t)nrand48(seed) % SPACE;
        const size_t length = (size_t)nrand48(seed) % (step % 8 ? 10 : SPACE);
        const uint64_t choice = (size_t)nrand48(seed) % 4;
        if (node->height == 0)
            svmx__tree_insert(&tree, node, (svmx__range){begin, begin + length});
        else if (choice == 0)
            svmx__node_set_end(node, node->range.begin + length);
        else if (choice == 1)
            svmx__node_mark(node, !node->marked);
        else
            svmx__tree_remove(&tree, node);
        const char *wrong = mistake((svmx__range){SPACE - begin, SPACE - begin + length});
        if (wrong)
            cr_assert_fail("at step %d, %s is wrong", step, wrong);
    }
}

Test(tree, stays_shallow_when_ranges_come_in_order) {
    for (size_t i = 0; i < NODES; i++)
        svmx__tree_insert(&tree, &nodes[i], (svmx__range){i, i + 1});
    cr_assert_eq(tree.root->height, 9);
    for (size_t i = 0; i < NODES - 15; i++)
        svmx__tree_remove(&tree, &nodes[i]);
    cr_assert_leq(tree.root->height, 5);
}
