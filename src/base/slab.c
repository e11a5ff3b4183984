#include "base/slab.h"

#include <stdlib.h>

svmx__slab *svmx__slab_take(svmx__slabs *slabs, size_t size, size_t *offset) {
    const unsigned shift = 64 - (unsigned)__builtin_clzll(svmx__max(size, 2) - 1);
    if (shift >= SVMX__SLOT_SIZES)
        return NULL;
    svmx__link *open = &slabs->open[shift];
    if (!open->next)
        svmx__link_init(open);
    if (svmx__link_alone(open)) {
        svmx__slab *made = calloc(1, sizeof *made);
        if (!made)
            return NULL;
        made->shift = shift;
        svmx__link_append(open, &made->link);
    }
    svmx__slab *slab = SVMX__OWNER(open->next, svmx__slab, link);
    const unsigned slot = (unsigned)__builtin_ctzll(~slab->used);
    slab->used |= (uint64_t)1 << slot;
    if (slab->used == UINT64_MAX)
        svmx__link_remove(&slab->link);
    *offset = (size_t)slot << shift;
    return slab;
}

void *svmx__slab_return(svmx__slabs *slabs, svmx__slab *slab, size_t offset) {
    if (slab->used == UINT64_MAX)
        svmx__link_append(&slabs->open[slab->shift], &slab->link);
    slab->used &= ~((uint64_t)1 << (offset >> slab->shift));
    if (slab->used)
        return NULL;
    void *memory = slab->memory;
    svmx__link_remove(&slab->link);
    free(slab);
    return memory;
}
