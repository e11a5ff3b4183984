/*
 * Cuts a grid, and the footprints that go with it, into parts for the devices. Split launches and streams
 * differ only in who gets which indices, and when. None of this is called with the lock.
 */
#ifndef SVMX_LAUNCH_PARTITION_H
#define SVMX_LAUNCH_PARTITION_H

#include "launch/launch.h"

typedef struct svmx__partition {
    svmx_context *context;
    svmx_kernel *kernel;
    svmx_grid grid;
    size_t count; /* of arguments */
    svmx_schedule schedule;
    double fractions[SVMX_MAX_DEVICES]; /* by the weights, or equal. They sum to 1 */
    unsigned devices;                   /* that take part */
    bool sliced;                        /* any operand is */

    size_t locals[SVMX_MAX_DEVICES][3]; /* zeros leave it to the driver */
    size_t units[3];                    /* the fewest indices that are whole work-groups on every device */
    unsigned dim;                       /* that is cut; its indices count from the grid's offset */

    bool started[SVMX_MAX_DEVICES]; /* set by whoever launches a part */
    uint64_t strip_start;
    svmx__operand *operands; /* `count` for each device, and then room for one part's */
} svmx__partition;

/* Parses and validates a launch for every device that takes part. Close it even if this fails. */
svmx_status svmx__partition_open(svmx__partition *partition, svmx_kernel *kernel, const svmx_grid *grid,
                                 const svmx_arg *args, size_t count, const svmx_schedule *schedule,
                                 bool streams);
void svmx__partition_close(svmx__partition *partition);

static inline bool svmx__takes_part(const svmx__partition *partition, unsigned device) {
    return !partition->schedule.weights || partition->schedule.weights[device] > 0;
}

static inline svmx__range svmx__all_indices(const svmx__partition *partition) {
    return (svmx__range){0, partition->grid.global[partition->dim]};
}

/* The indices after `previous`, up to `length` of them. Empty at the grid's end. */
static inline svmx__range svmx__next_indices(const svmx__partition *partition, svmx__range previous,
                                             size_t length) {
    return (svmx__range){previous.end,
                         previous.end + svmx__min(length, svmx__all_indices(partition).end - previous.end)};
}

/* A chunk is rounded down to whole work-groups, and is at least one. */
size_t svmx__whole_chunk(const svmx__partition *partition, size_t indices);

/* The call that runs some indices on a device. It is good until the next is made. */
svmx__call svmx__part(svmx__partition *partition, unsigned device, svmx__range indices);

/* Refuses a launch of which any part would clash with a map, a lease or another owner. */
svmx_status svmx__partition_admit(svmx__partition *partition, bool waits);

/* Tells the callback, if any, that `done` indices have run. After a cancel, the first `started` will have. */
svmx_status svmx__partition_report(const svmx__partition *partition, size_t done, size_t started);

#endif
