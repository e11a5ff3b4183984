/*
 * A shadow stands in for an operand while its kernel is checked, or for several that overlap. It holds the
 * device's view of the bytes that the kernel may touch, and poison in all others:
 *
 *     | guard | before the span | box | gap | box | after the span | guard |
 *             ^ the kernel's pointer
 *
 * It lies in a hidden buffer. If memory is short, it is only the span and its guards, and the buffer's bytes
 * before them are never touched.
 */
#ifndef SVMX_CHECK_SHADOW_H
#define SVMX_CHECK_SHADOW_H

#include "check/copy.h"

/* How much of the device's memory a check may take. */
typedef struct svmx__level {
    size_t guard; /* bytes on each side */
    bool whole;   /* watch all of a range, however short its span */
    bool epochs;  /* keep the epochs of updates open, and so their replicas on the device */
} svmx__level;

/* What is known of a byte. */
enum {
    SVMX__FETCHED = 1, /* it starts as the real byte, not as poison */
    SVMX__MAY_CHANGE = 2,
    SVMX__MUST_CHANGE = 4,
    SVMX__HAS_CHANGED = 8 /* in some run */
};

typedef struct svmx__shadow {
    const svmx__footprint *footprints; /* of its operands. That of scratch is an overwrite, at NULL */
    const size_t *operands;            /* their places in the call */
    size_t count;
    bool in_place; /* the kernel must have the real thing, as when it holds pointers, so this only compares */
    bool hidden;   /* the real buffer is svmx's own */

    size_t size, guard;
    uintptr_t start; /* the real address that its first byte stands for */
    size_t lead;     /* bytes of the hidden buffer before that byte */

    char *buffer;
    unsigned char *before, *after, *marks;
    svmx__operand *trip; /* room for `count` */
    bool keeps_epoch;
} svmx__shadow;

/* Where in the shadow an offset from one of its footprints' pointers is. */
static inline size_t svmx__shadow_place(const svmx__shadow *shadow, const svmx__footprint *footprint,
                                        size_t offset) {
    return (uintptr_t)footprint->pointer + offset - shadow->start;
}

bool svmx__shadow_has(const svmx__shadow *shadow, svmx__mode mode);

/* Chooses its size and guards. */
void svmx__shadow_lay_out(svmx__shadow *shadow, const svmx__device *device, const svmx__level *level);

/* Allocates it, and fetches the device's view into it. */
svmx_status svmx__shadow_open(svmx__shadow *shadow, svmx__copier *copier, const svmx__level *level);

/* Makes it ready for a run. Runs 0 and 1 have opposite poison, as do 2 and 3, and so on. */
svmx_status svmx__shadow_load(svmx__shadow *shadow, svmx__copier *copier, unsigned run);

/* A write of all that the kernel can reach of the shadow, from the pointer that stands for a footprint's. */
svmx__footprint svmx__shadow_stand_in(const svmx__shadow *shadow, const svmx__footprint *footprint);

/* Fills in `after`. */
svmx_status svmx__shadow_read(svmx__shadow *shadow, svmx__copier *copier);

/* Frees the hidden buffer alone. */
void svmx__shadow_vacate(svmx__shadow *shadow, const svmx__copier *copier);

/* Makes the kernel's changes real. `*stored` is set if there were any to make. */
svmx_status svmx__shadow_commit(const svmx__shadow *shadow, svmx__copier *copier, bool *stored);

/* Undoes svmx__shadow_open(), even one that failed. */
void svmx__shadow_close(svmx__shadow *shadow, const svmx__copier *copier);

#endif
