#include "memory/unwritten.h"

#include <stdlib.h>

typedef struct piece {
    svmx__node node;    /* first */
    svmx__range stored; /* what it was made with */
    char bytes[];
} piece;

const char *svmx__unwritten_at(const svmx__node *node, size_t offset) {
    const piece *owner = (const piece *)node;
    return owner->bytes + (offset - owner->stored.begin);
}

static bool add(svmx__unwritten *unwritten, svmx__range range, const void *bytes) {
    piece *made = malloc(sizeof *made + svmx__length(range));
    if (!made)
        return false;
    made->stored = range;
    memcpy(made->bytes, bytes, svmx__length(range));
    svmx__tree_insert(&unwritten->pieces, &made->node, range);
    unwritten->size += svmx__length(range);
    return true;
}

bool svmx__unwritten_keep(svmx__unwritten *unwritten, svmx__range range, const void *bytes) {
    assert(svmx__mutex_held(&unwritten->lock));
    return unwritten->size + svmx__length(range) <= unwritten->limit && add(unwritten, range, bytes);
}

svmx_status svmx__unwritten_drop(svmx__unwritten *unwritten, svmx__range range) {
    for (svmx__node *node; (node = svmx__tree_overlap(&unwritten->pieces, range));) {
        const svmx__range head = {node->range.begin, range.begin};
        const svmx__range tail = {range.end, node->range.end};
        if (head.begin < head.end) {
            if (tail.begin < tail.end && !add(unwritten, tail, svmx__unwritten_at(node, tail.begin)))
                return SVMX__NO_MEMORY();
            svmx__node_set_end(node, head.end);
            continue;
        }
        svmx__tree_remove(&unwritten->pieces, node);
        if (tail.begin < tail.end) {
            svmx__tree_insert(&unwritten->pieces, node, tail);
        } else {
            unwritten->size -= svmx__length(((piece *)node)->stored);
            free(node);
        }
    }
    return SVMX_OK;
}
