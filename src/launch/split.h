/* Between the parts of a split launch. None of this is called with the lock. */
#ifndef SVMX_LAUNCH_SPLIT_H
#define SVMX_LAUNCH_SPLIT_H

#include "launch/partition.h"

/* What is compiled into a kernel that sees the whole grid. */
typedef struct svmx__layout {
    unsigned dims, dim;
    unsigned top_bits; /* that a launch carries of its share's own offset */
    bool uneven;       /* devices have different local sizes */
    /* Of the three offsets, and of the size of `dim`: how many low bits a launch carries, and the rest. */
    unsigned bits[4];
    uint64_t high[4];
} svmx__layout;

typedef struct svmx__rebuild {
    svmx_kernel *kernel;
    svmx__layout layout;
} svmx__rebuild;

/* One launch on each device that has a share, to be timed. */
typedef struct svmx__probe {
    svmx_event *events[SVMX_MAX_DEVICES];
    double items[SVMX_MAX_DEVICES];
} svmx__probe;

typedef struct svmx__balance {
    double shares[SVMX_MAX_DEVICES]; /* they sum to 1 */
    double rates[SVMX_MAX_DEVICES];  /* the most work-items a nanosecond in this window of probes */
    double costs[SVMX_MAX_DEVICES];  /* nanoseconds a work-item, by the better of two probes; 0 before any */
    double latest[SVMX_MAX_DEVICES]; /* by the last one */
    double dealt;                    /* work-items of the last launch that was dealt as it ran */
    uint64_t probed;                 /* when the last began */
    unsigned probes, window;
    unsigned rest;          /* rounds until the next probe */
    bool probing, watching; /* one has been asked for; `probe` has it */
    svmx__probe probe;
} svmx__balance;

/* The context's lock guards `rebuilds` and `balance`. */
typedef struct svmx__split {
    unsigned may;               /* as facts have it, on any device */
    svmx__rebuild rebuilds[16]; /* most recently used first */
    svmx__balance balance;
    atomic_uint backward;        /* the order of its last turns */
    svmx__mutex lock;            /* guards only the plans */
    struct svmx__plan *plans[8]; /* most recently used first */
} svmx__split;

/* NULL is ignored. */
void svmx__plan_free(struct svmx__plan *plan);

/* Chooses the dimension to cut, the local size, and where borders may lie; or confines the launch. */
svmx_status svmx__split_shape(svmx__partition *partition);

/* Gives a kernel its `split`, or refuses one that has no source. */
svmx_status svmx__split_remember(svmx_kernel *kernel);
/* For a grid that runs in several parts: sees to it that the kernel sees the whole grid from each. */
svmx_status svmx__split_whole(svmx__partition *partition);
/* Why that cannot be done, as a clause; or NULL. It builds nothing, but takes a build that is kept. */
const char *svmx__split_obstacle(svmx__partition *partition);

/*
 * These give all of a launch to one device, and set `confined`, or refuse it: if its kernel uses
 * program-scope variables; if it meets that obstacle. It then runs in one piece, unless its strips are
 * launches of their own.
 */
svmx_status svmx__confine_variables(svmx__partition *partition, bool in_strips);
svmx_status svmx__confine_unbuilt(svmx__partition *partition);
/* If its parts would run one after another on the same bytes, and the schedule leaves the choice. */
void svmx__confine_serial(svmx__partition *partition);

/*
 * Cuts a share into the runs of indices to launch, in order, and gives their number. If other devices are
 * expected to read what its edges write, those go first, so that the bytes travel while the rest runs.
 */
svmx_status svmx__edges_first(svmx__partition *partition, unsigned device, svmx__range share,
                              svmx__range runs[3], size_t *count);

/* Whether that might give more than one. */
bool svmx__may_have_edges(const svmx__partition *partition);

/* svmx_launch_split(), whose event may be `untimed`. */
svmx_status svmx__launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                               const svmx_schedule *schedule, svmx_event **event, bool untimed);

/* Settles a launch's shape and accesses as running it would, and gives what `ask` says of them. */
svmx_status svmx__split_ask(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                            const svmx_schedule *schedule, svmx_status (*ask)(struct svmx__plan *, void *),
                            void *user);

/* Who has had how much of a launch so far. It starts as {0}. */
typedef struct svmx__dealer {
    double owed[SVMX_MAX_DEVICES]; /* units that rounding has kept from each device */
} svmx__dealer;

/* Divides a chunk among the devices. */
void svmx__shares_deal(svmx__dealer *dealer, const svmx__partition *partition, svmx__range chunk,
                       svmx__range *shares);
/* Keeps measured fractions from giving a device more than it has room to move. */
void svmx__shares_limit(svmx__partition *partition);

/* Part of the grid has run, and nobody can tell which. The message stays as it is. */
void svmx__split_tear(svmx__partition *partition, svmx_status status);

/* These three need the lock. The second gives the devices to leave out of a launch, and the third counts it.
 */
svmx_status svmx__fewer_open(svmx_context *context);
uint32_t svmx__fewer_idle(const svmx__partition *partition);
void svmx__fewer_count(const svmx__partition *partition, uint32_t idle);
/* Notes a launch with fixed shares. Others should keep their data where it wants its own. */
void svmx__fewer_forbid(const svmx__partition *partition);

void svmx__balance_init(svmx__balance *balance, unsigned devices);

/* Gives each device's fraction of the next round. If it returns true, svmx__balance_watch() must follow. */
bool svmx__balance_read(const svmx__partition *partition, double *fractions);

/* Gives them without asking for a probe. */
void svmx__balance_peek(const svmx__partition *partition, double *fractions);
/* Takes over a round's events, to time them later. NULL says that the round cannot be timed. */
void svmx__balance_watch(const svmx__partition *partition, const svmx__probe *probe);

#endif
