/* Makes room on a device, within its budget. */
#ifndef SVMX_MEMORY_EVICT_H
#define SVMX_MEMORY_EVICT_H

#include "memory/replica.h"

typedef enum svmx__claim {
    SVMX__CLAIM_IDLE, /* reuse a block that is still in use only if there is no room, so that work overlaps */
    SVMX__CLAIM_QUEUED, /* for use by one launch: any spare will do */
    SVMX__CLAIM_EXACT   /* no byte more than asked for */
} svmx__claim;

size_t svmx__largest_block(const svmx__device *device, const svmx__storage *storage);

/*
 * Gives a block, evicting the replicas that are not stamped if it must. It says SVMX__AGAIN after it has
 * waited for memory to be released.
 */
svmx_status svmx__block_claim(svmx__device *device, const svmx__storage *storage, size_t size,
                              svmx__claim claim, svmx__block **block);

/* Likewise, but only makes room for `size` bytes in the budget. */
svmx_status svmx__device_make_room(svmx__device *device, size_t size);

/* Saves what only a replica holds in a range. If it then holds nothing, its block becomes a spare. */
svmx_status svmx__replica_evict(svmx__replica *replica, svmx__range range);

/* Evicts all that can be, merge scratch too, and waits until it is released. */
svmx_status svmx__device_clear(svmx__device *device);

#endif
