/* A split launch's plan, which its kernel keeps for the launches that repeat it. None of this takes the lock
 * for long. */
#ifndef SVMX_LAUNCH_PLAN_H
#define SVMX_LAUNCH_PLAN_H

#include "launch/key.h"
#include "launch/split.h"

typedef struct svmx__plan {
    svmx__partition partition;
    size_t chunk;
    bool ready;                     /* the partition is shaped, and what could be refused ahead has passed */
    bool repeats;                   /* an earlier launch has run by it */
    bool race_free;                 /* svmx_prove() has found no race */
    bool measures;                  /* the devices' speeds decide the fractions */
    bool fixed;                     /* other fractions have not been checked */
    double basis[SVMX_MAX_DEVICES]; /* if both, the measured fractions that they came from */

    /* Private. */
    size_t borders[SVMX_MAX_DEVICES + 1];
    size_t words;
    uint64_t key[];
} svmx__plan;

/*
 * Takes the plan of an earlier launch that was the same, or makes one with an open partition. Give it back
 * even if this fails; it may then be NULL.
 */
svmx_status svmx__plan_take(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                            const svmx_schedule *schedule, svmx__plan **plan);

/* Keeps it if it is `good`, and a launch can repeat it. */
void svmx__plan_give_back(svmx__plan *plan, bool good);

#endif
