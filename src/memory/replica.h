/*
 * Replicas: the device memory that holds a range of a buffer, or its twin, or an image of it.
 *
 * A kernel needs its range in one piece. Replicas of one buffer may therefore overlap, but each byte is
 * current in only one for a place, and the directory moves it when a launch picks another.
 */
#ifndef SVMX_MEMORY_REPLICA_H
#define SVMX_MEMORY_REPLICA_H

#include "memory/buffer.h"

/* The place of an image, which the directory does not know. */
#define SVMX__IMAGE UINT32_MAX

typedef struct svmx__replica {
    union {
        svmx__node node; /* among its buffer's */
        svmx__range range;
    };
    svmx__buffer *buffer;
    svmx__device *device;
    unsigned place;
    size_t origin; /* the offset in the buffer of the block's first byte */
    svmx__block *block;
    svmx__block *cards; /* for tracked updates: a byte for each SVMX__CARD of the block, set if changed */
    svmx_image_format format;
    bool stale;   /* an image whose range has changed */
    bool updated; /* so its device needs merge scratch */
    bool fresh;   /* no access has used it yet */
    unsigned leases;
    uint64_t stamp;
    svmx__link in_small, in_device;
} svmx__replica;

static inline svmx__replica *svmx__replica_of(svmx__node *node) {
    return (svmx__replica *)node;
}

/* What an access needs of a replica. */
typedef struct svmx__want {
    svmx__buffer *buffer;
    svmx__device *device;
    unsigned place;
    svmx__range range;
    svmx__range spare_range; /* `range` and more, worth having if there is room */
    bool bound;              /* a kernel's pointer starts at `range` */
    bool exact;              /* it must cover `range` and no more */
    bool writes;
    bool aligned; /* every byte must be aligned as its address is, for several pointers' sake */
    bool partial; /* the device should hold little more than `range` */
} svmx__want;

static inline svmx__address svmx__replica_at(const svmx__replica *replica, size_t offset) {
    return (svmx__address){replica->block, offset - replica->origin};
}

/* Ranges that start a multiple of this apart are aligned alike, in any storage. */
size_t svmx__replica_grain(const svmx__device *device);
/* The bytes that the smallest replica for a range takes. */
size_t svmx__replica_least(const svmx__want *want);

/* An existing replica that will do, now stamped; or NULL. */
svmx__replica *svmx__replica_find(const svmx__want *want);

/* A new one, stamped. It evicts others if it must. If `tight`, it takes no more than it needs. */
svmx_status svmx__replica_make(const svmx__want *want, bool tight, svmx__replica **replica);

/* Wraps a block, stamped; or frees it. */
svmx_status svmx__replica_adopt(const svmx__want *want, size_t origin, svmx__block *block,
                                svmx__replica **made);

/* Keeps a replica from eviction until the next access starts. */
void svmx__replica_stamp(svmx__replica *replica);

svmx_status svmx__replica_add_cards(svmx__replica *replica, size_t size, bool tight);

/* After a replica's first access, frees those around it that are now empty. NULL is ignored. */
void svmx__replica_supersede(svmx__replica *replica);

/* Forgets a replica that the directory does not name, and gives its block to `dispose`. */
void svmx__replica_drop(svmx__replica *replica, void (*dispose)(svmx__block *block));

svmx__residency svmx__replica_residency(const svmx__replica *replica);

#endif
