/* Between the parts of a split launch. None of this is called with the lock. */
#ifndef SVMX_LAUNCH_SPLIT_H
#define SVMX_LAUNCH_SPLIT_H

#include "launch/partition.h"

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

/* Chooses the dimension to cut, the local size, and where borders may lie. */
svmx_status svmx__split_shape(svmx__partition *partition);

unsigned svmx__split_asks(const svmx_program *program);

/* A reference to a kernel that sees the whole grid from any share of it. */
svmx_status svmx__split_kernel(const svmx__partition *partition, svmx_kernel **kernel);

void svmx__balance_init(svmx__balance *balance, unsigned devices);

/* Gives each device's fraction of the next round. If it returns true, svmx__balance_watch() must follow. */
bool svmx__balance_read(const svmx__partition *partition, double *fractions);

/* Takes over a round's events, to time them later. NULL says that the round cannot be timed. */
void svmx__balance_watch(const svmx__partition *partition, const svmx__probe *probe);

#endif
