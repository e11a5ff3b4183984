/* Slabs: pieces of memory that are cut into equal slots, for a context with very many buffers. */
#ifndef SVMX_BASE_SLAB_H
#define SVMX_BASE_SLAB_H

#include "base/base.h"

enum { SVMX__SLAB_SLOTS = 64, SVMX__SLOT_SIZES = 35 };

typedef struct svmx__slab {
    svmx__link link; /* among those with a free slot */
    void *memory;    /* what its user made it of */
    unsigned shift;  /* a slot has 2 to this power bytes */
    uint64_t used;
} svmx__slab;

/* The slabs with a free slot, by their shift. It starts as {0}. */
typedef struct svmx__slabs {
    svmx__link open[SVMX__SLOT_SIZES];
} svmx__slabs;

/* A slab with a free slot of at least `size` bytes, or NULL. A new one has no `memory` yet. */
svmx__slab *svmx__slab_take(svmx__slabs *slabs, size_t size, size_t *offset);

/* Frees a slot. With the last goes the slab, and then this gives its `memory`, to be freed. */
void *svmx__slab_return(svmx__slabs *slabs, svmx__slab *slab, size_t offset);

static inline size_t svmx__slab_size(const svmx__slab *slab) {
    return (size_t)SVMX__SLAB_SLOTS << slab->shift;
}

#endif
