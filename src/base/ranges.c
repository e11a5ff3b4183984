#include "base/ranges.h"

#include <stdlib.h>

static svmx__node *holder_of(const svmx__tree *set, size_t offset) {
    return svmx__tree_overlap(set, (svmx__range){offset, offset + 1});
}

bool svmx__ranges_cover(const svmx__tree *set, svmx__range range) {
    const svmx__node *node = holder_of(set, range.begin);
    return node && node->range.end >= range.end;
}

svmx__range svmx__ranges_gap(const svmx__tree *set, svmx__range range) {
    const svmx__node *node = holder_of(set, range.begin);
    range.begin = node ? svmx__min(node->range.end, range.end) : range.begin;
    node = svmx__tree_from(set, range.begin);
    return (svmx__range){range.begin, node ? svmx__min(node->range.begin, range.end) : range.end};
}

svmx__range svmx__ranges_bridge(const svmx__tree *set, svmx__range range) {
    const svmx__node *before = NULL;
    const svmx__node *after = NULL;
    for (const svmx__node *node = set->root; node;) {
        if (node->range.begin <= range.end && range.begin <= node->range.end)
            return range;
        const bool earlier = node->range.end < range.begin;
        *(earlier ? &before : &after) = node;
        node = node->children[earlier];
    }
    if (before && (!after || range.begin - before->range.end <= after->range.begin - range.end))
        range.begin = before->range.end;
    else if (after)
        range.end = after->range.begin;
    return range;
}

void svmx__ranges_add(svmx__tree *set, svmx__range range, svmx__node *spare) {
    const svmx__range near = {range.begin - (range.begin > 0), range.end + 1};
    SVMX__EACH_OVERLAP(node, set, near) {
        range =
            (svmx__range){svmx__min(range.begin, node->range.begin), svmx__max(range.end, node->range.end)};
        svmx__tree_remove(set, node);
        free(node);
    }
    svmx__tree_insert(set, spare, range);
}

void svmx__ranges_remove(svmx__tree *set, svmx__range range, svmx__node *spare) {
    size_t end = range.end;
    SVMX__EACH_OVERLAP(node, set, range) {
        end = node->range.end;
        if (node->range.begin < range.begin) {
            svmx__node_set_end(node, range.begin);
        } else {
            svmx__tree_remove(set, node);
            free(node);
        }
    }
    if (end > range.end)
        svmx__tree_insert(set, spare, (svmx__range){range.end, end});
    else
        free(spare);
}

void svmx__ranges_clear(svmx__tree *set) {
    for (svmx__node *node; (node = set->root);) {
        svmx__tree_remove(set, node);
        free(node);
    }
}
