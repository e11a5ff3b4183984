/* Between the parts of a split launch. None of this is called with the lock. */
#ifndef SVMX_LAUNCH_SPLIT_PLAN_H
#define SVMX_LAUNCH_SPLIT_PLAN_H

#include "launch/launch.h"

/* What a program's source may ask about its grid. */
enum svmx__asks {
    SVMX__ASKS_SIZE = 1,
    SVMX__ASKS_OFFSET = 2,
    SVMX__ASKS_GROUPS = 4, /* their number, or which one it is in */
    SVMX__ASKS_LOCAL = 8   /* a group's size, or its place in one */
};

/* The kernel, built again for one extent of one dimension. */
typedef struct svmx__rebuild {
    svmx_kernel *kernel;
    unsigned dim;
    size_t size, offset;
} svmx__rebuild;

/* One launch on each device, to be timed. */
typedef struct svmx__probe {
    svmx_event *events[SVMX_MAX_DEVICES];
    double items[SVMX_MAX_DEVICES];
} svmx__probe;

typedef struct svmx__balance {
    double shares[SVMX_MAX_DEVICES]; /* they sum to 1 */
    double rates[SVMX_MAX_DEVICES];  /* the most work-items a nanosecond in this window of probes */
    unsigned probes, window;
    unsigned rest; /* rounds until the next probe */
    bool probing;
    svmx__probe probe;
} svmx__balance;

/* The context's lock guards all but `asks`, which never changes. */
typedef struct svmx__split {
    unsigned asks;
    svmx__rebuild rebuilds[16]; /* most recently used first */
    svmx__balance balance;
} svmx__split;

/* A grid, and where it may be cut. */
typedef struct svmx__shape {
    svmx_grid grid;
    size_t locals[SVMX_MAX_DEVICES][3]; /* zeros leave it to the driver */
    unsigned dim;
    size_t unit; /* borders are multiples of this */
} svmx__shape;

/* Indices of the divided dimension, counted from the grid's offset. */
typedef svmx__range svmx__share;

typedef struct svmx__plan {
    svmx_context *context;
    svmx_kernel *kernel;
    svmx__split *memory;
    const svmx_arg *args;
    size_t count;
    uint64_t round;
    svmx_schedule schedule;
    svmx__shape shape;
    svmx_arg *taken; /* `count` for each device */
    svmx_arg *room;  /* for one share's arguments */
} svmx__plan;

static inline bool svmx__split_uses(const svmx__plan *plan, unsigned device) {
    return !plan->schedule.weights || plan->schedule.weights[device] > 0;
}

/* shape.c */

svmx_status svmx__split_shape(svmx__plan *plan, const svmx_grid *grid, bool sliced);

/* whole.c */

unsigned svmx__split_asks(const svmx_program *program);

/* A reference to a kernel that sees the whole grid from any share of it. */
svmx_status svmx__split_kernel(const svmx__plan *plan, svmx_kernel **kernel);

/* balance.c */

void svmx__balance_init(svmx__balance *balance, unsigned devices);

/* Gives each device's fraction of the next round. If it returns true, svmx__balance_watch() must follow. */
bool svmx__balance_read(const svmx__plan *plan, double *fractions);

/* Takes over a round's events, to time them later. NULL says that the round cannot be timed. */
void svmx__balance_watch(const svmx__plan *plan, const svmx__probe *probe);

/* arguments.c */

/* Fills in `taken` and `room`, refuses arguments that cannot be divided, and tells whether any is sliced. */
svmx_status svmx__split_take_args(svmx__plan *plan, bool *sliced);

/* The launch of a share, with its arguments in `plan->room`. `again` if the device has had one before. */
svmx__call svmx__split_call(const svmx__plan *plan, unsigned device, svmx__share share, bool again);

/* Refuses a launch that clashes with a map, a lease or another owner. */
svmx_status svmx__split_admit(const svmx__call *call);

/* Whether svmx__split_stage() finds all the memory that a share needs. */
bool svmx__split_stages_all(const svmx__plan *plan);

/* Finds a launch its memory and starts its transfers, which changes no data. */
svmx_status svmx__split_stage(const svmx__call *call);

#endif
