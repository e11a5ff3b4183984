/* How large a launch's outbox is, and what its counts say. Unless a call says so, it takes no lock. */
#ifndef SVMX_SHARD_OUTBOX_H
#define SVMX_SHARD_OUTBOX_H

#include "launch/launch.h"
#include "shard/sent.h"

enum { SVMX__SLOT = 16, SVMX__MOST_SHIFT = 6 };

/* A sharded operand keeps this in `own`. */
typedef struct svmx__bound {
    size_t per_item; /* 0 if there is a total */
    size_t total;
    double likely; /* updates of a work-item, in the estimate. As many as it may send, for no estimate */
} svmx__bound;

/* As SVMX_SHARDED takes it. */
typedef struct svmx__shape {
    uint32_t slots, shift; /* of the pool */
    uint32_t per_item, type;
    uint32_t own; /* the work-items, if each has a slot after the pool */
    uint32_t unused[3];
} svmx__shape;

static inline size_t svmx__all_slots(svmx__shape shape) {
    return (size_t)shape.slots + shape.own;
}

/* What a kernel has sent. */
typedef struct svmx__sent {
    uint32_t words[SVMX__SENT_ITEMS(SVMX__MOST_SHIFT)];
} svmx__sent;

/* Gives an operand its bound, and the memory that a launch's planning should count for it. */
void svmx__outbox_declare(const svmx__call *call, svmx__operand *table, size_t per_item, size_t total);

/* The `most_items` of a kind. */
size_t svmx__outbox_most_items(const svmx__device *device, const svmx__operand *table);

/*
 * Gives two outboxes for a call: the best, and one to take if the kernel's other arguments leave no room for
 * that. They may be the same. `lists` is the bytes that binning needs beside one.
 */
svmx_status svmx__outbox_choose(const svmx__call *call, const svmx__operand *table, size_t lists,
                                svmx__shape choices[2]);

/* The bytes of an outbox's counts, with those of a grid's work-items; or without, for NULL. */
size_t svmx__sent_size(svmx__shape shape, const svmx_grid *grid);

/* The slots of a section that hold an update. */
uint32_t svmx__sent_in(const svmx__sent *sent, svmx__shape shape, uint32_t section);

/* Refuses what a kernel has sent if it is too much, or of the wrong type. */
svmx_status svmx__sent_check(const svmx__call *call, const svmx__operand *table, const svmx__sent *sent,
                             svmx__shape shape);

#endif
