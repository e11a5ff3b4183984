/*
 * Cuts a grid, and the footprints that go with it, into parts for the devices. Split launches and streams
 * differ only in who gets which indices, and when. None of this is called with the lock.
 */
#ifndef SVMX_LAUNCH_PARTITION_H
#define SVMX_LAUNCH_PARTITION_H

#include "launch/explain.h"

/* A device's share, its two edges and the rest, and the whole grid. */
enum { SVMX__KEPT_PARTS = 5 };

typedef struct svmx__partition {
    svmx_context *context; /* a plan that is kept may outlive it */
    svmx_kernel *kernel;
    svmx__rebuilt rebuilt; /* runs in its place, if it has a kernel */
    const char *confined;  /* why one device must run it all, as a clause; or NULL */
    unsigned uneven[2];    /* two devices with different local sizes, unless the second is 0 */
    svmx_grid grid;
    size_t count; /* of arguments */
    svmx_schedule schedule;
    double fractions[SVMX_MAX_DEVICES]; /* by the weights or the borders, or equal. They sum to 1 */
    uint32_t idle;                      /* a bit for each device that takes no part */
    unsigned devices;                   /* that do */
    bool shaped, mapped;                /* any operand is; has a region */
    bool indexed;                       /* any reads by index, so no part stands for another */
    bool sliced;  /* likewise, has slices or a mapper, which may count on the last dimension */
    bool serial;  /* likewise, makes the parts run one after another */
    size_t bytes; /* the spans of those operands, for the whole grid */
    uint64_t round;
    size_t locals[SVMX_MAX_DEVICES][3]; /* zeros leave it to the driver */
    size_t units[3];                    /* the fewest indices that are whole work-groups on every device */
    unsigned dim;                       /* that is cut; its indices count from the grid's offset */
    unsigned counted; /* the one that the schedule speaks of; if that is another, it is all one chunk */

    bool started[SVMX_MAX_DEVICES]; /* set by whoever launches a part */
    uint64_t strip_start;
    svmx__operand *operands;    /* `count` for each device, and then room for one part's */
    struct svmx__shaped *parts; /* SVMX__KEPT_PARTS for each device, of those that were made last */
    size_t part_count;
    uint64_t parts_made;
} svmx__partition;

/* Copies the user's schedule, which may be NULL, or of an older size. */
svmx_status svmx__schedule_take(svmx_schedule *schedule, const svmx_schedule *given);

/* Parses and validates a launch for every device that takes part. Close it even if this fails. */
svmx_status svmx__partition_open(svmx__partition *partition, svmx_kernel *kernel, const svmx_grid *grid,
                                 const svmx_arg *args, size_t count, const svmx_schedule *schedule,
                                 bool streams);
void svmx__partition_close(svmx__partition *partition);

/* Starts it afresh, for a launch that differs only in values that no footprint depends on. */
void svmx__partition_renew(svmx__partition *partition, const svmx_arg *args);

static inline bool svmx__takes_part(const svmx__partition *partition, unsigned device) {
    return !(partition->idle >> device & 1);
}

static inline svmx__range svmx__all_indices(const svmx__partition *partition) {
    return (svmx__range){0, partition->grid.global[partition->dim]};
}

/* The work-items that some indices have. */
static inline double svmx__partition_items(const svmx__partition *partition, svmx__range indices) {
    double items = (double)svmx__length(indices);
    for (unsigned i = 0; i < partition->grid.dims; i++)
        items *= i == partition->dim ? 1 : (double)partition->grid.global[i];
    return items;
}

/* The indices after `previous`, up to `length` of them. Empty at the grid's end. */
static inline svmx__range svmx__next_indices(const svmx__partition *partition, svmx__range previous,
                                             size_t length) {
    return (svmx__range){previous.end,
                         previous.end + svmx__min(length, svmx__all_indices(partition).end - previous.end)};
}

/* A chunk is rounded down to whole work-groups, and is at least one. */
size_t svmx__whole_chunk(const svmx__partition *partition, size_t indices);

/* After a refusal for memory, before any part has run: tells whether it now takes less. */
bool svmx__partition_economise(svmx__partition *partition);

/* The call that runs some indices on a device. It is good until the next is made. */
svmx_status svmx__part(svmx__partition *partition, unsigned device, svmx__range indices, svmx__call *call);
/* Call it when the operands have changed. */
void svmx__parts_forget(svmx__partition *partition);
/* Launches it for a purpose, with no event. No indices are no launch. */
svmx_status svmx__part_try(svmx__partition *partition, unsigned device, svmx__range indices,
                           enum svmx__purpose purpose);

/* The most indices of a device's share that it has room for at a time, or a refusal if that is none. */
svmx_status svmx__turn_length(svmx__partition *partition, unsigned device, svmx__range share, size_t *length);

/* The boxes that parts write, as they are collected. It starts as {0}; free `each`. */
typedef struct svmx__writes {
    struct svmx__write *each;
    size_t count, capacity;
} svmx__writes;

/* Whether two parts could be given the same bytes to write. */
bool svmx__writes_may_meet(const svmx__partition *partition);
/* Adds those of a part, which may overlap others of the same `owner`. */
svmx_status svmx__writes_add(svmx__writes *writes, svmx__partition *partition, unsigned device,
                             svmx__range indices, size_t owner);
/* Whether there is any other overlap. */
bool svmx__writes_overlap(svmx__writes *writes);
/* Refuses any other overlap. If it can give an automatic operand another form instead, it says SVMX__AGAIN.
 */
svmx_status svmx__writes_check(svmx__writes *writes, svmx__partition *partition);

/* Keeps how the launch is run for the statistics, if the context has those. */
void svmx__partition_note(svmx__partition *partition);
/* Writes that, with what its first part does to each range. */
svmx_status svmx__partition_describe(FILE *out, void *subject);

/* Refuses a launch of which any part would clash with a map, a lease or another owner. */
svmx_status svmx__partition_admit(svmx__partition *partition, bool waits);

/* Tells the callback, if any, that `done` indices have run. After a cancel, the first `started` will have. */
svmx_status svmx__partition_report(const svmx__partition *partition, size_t done, size_t started);

#endif
