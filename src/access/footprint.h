/* A footprint: what a launch or a lease does to some bytes of one buffer. It names them by address. */
#ifndef SVMX_ACCESS_FOOTPRINT_H
#define SVMX_ACCESS_FOOTPRINT_H

#include "access/access.h"
#include "base/box.h"

typedef struct svmx__footprint {
    const char *pointer; /* that the kernel gets */
    size_t size;         /* of the range from there; 0 is no footprint at all */
    svmx__range touched; /* the span of the bytes in that range which count, and travel */
    svmx__mode mode;
    bool tracked;
    bool window;     /* other launches will touch the rest of the range, so the device may as well hold it */
    svmx__rule rule; /* of an update */
    uint64_t round;  /* likewise: its round's `sharers` */
    svmx__boxes boxes; /* of `touched`. Whoever made them keeps them for the whole call */
} svmx__footprint;

static inline svmx__footprint svmx__footprint_of(const void *pointer, size_t size, svmx__mode mode) {
    return (svmx__footprint){pointer, size, {0, size}, mode};
}

static inline svmx__range svmx__footprint_addresses(const svmx__footprint *footprint) {
    return svmx__addresses(footprint->pointer, footprint->size);
}

/* Finds a footprint's buffer. The use has none if the size is 0, and its range may be empty. Needs the lock.
 */
svmx_status svmx__use_of(svmx_context *context, const svmx__footprint *footprint, const char *reason,
                         svmx__use *use);

/* Refuses a use that clashes with a map, a lease or another owner. It may say SVMX__AGAIN. Needs the lock. */
svmx_status svmx__use_admit(const svmx__use *use, unsigned device, bool waits);

/* Whether two uses of one launch share a byte that either changes. */
bool svmx__uses_alias(const svmx__use *a, const svmx__use *b);
/*
 * Refuses two such uses if they cannot both hold. A read of what is updated becomes part of the update, whose
 * round is then `own_round`.
 */
svmx_status svmx__uses_reconcile(svmx__use *a, svmx__use *b, uint64_t own_round);

/* svmx_acquire(), once its argument is parsed. */
svmx_status svmx__lease_open(svmx_context *context, unsigned device, const svmx__footprint *footprint,
                             svmx_lease **lease);

#endif
