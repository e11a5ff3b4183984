/* Takes the updates that a kernel has sent to their owners. None of this is called with the lock. */
#ifndef SVMX_SHARD_DELIVERY_H
#define SVMX_SHARD_DELIVERY_H

#include "launch/launch.h"
#include "shard/layout.h"
#include "shard/mailbox.h"
#include "shard/outbox.h"

typedef struct svmx__delivery {
    svmx_context *context;
    unsigned device; /* that sends */
    const svmx__footprint *table;
    size_t element;
    svmx__shape shape;
    svmx__layout layout;
    size_t sizes[SVMX__MAILBOX_PARTS]; /* that this launch uses */
    svmx__mailbox *mailbox;
    svmx__sent sent; /* the host's copy */
    uint32_t *tally; /* likewise */
    size_t tiles;    /* that cover the slots in use */
} svmx__delivery;

/* Waits for the kernel, and fills in `sent`. It may queue the count behind the kernel. */
svmx_status svmx__delivery_await(svmx__delivery *delivery);

/* Counts the updates for each piece into `tally`, and waits. */
svmx_status svmx__delivery_count(svmx__delivery *delivery);

/* Queues the rest: the binning, the bins' transfers and the updates. */
svmx_status svmx__delivery_send(svmx__delivery *delivery);

#endif
