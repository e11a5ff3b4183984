/* Repeats and times work on the wall clock. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stddef.h>

/* Untimed runs that come first. They take lazy allocation, page faults and compilation out of the figures. */
enum { WARMUPS = 2 };

/* In seconds. Both are NaN if the point was skipped or failed. */
typedef struct timing {
    double median;
    double range; /* The slowest run less the fastest. */
} timing;

/* `run` counts from 0, warm-ups included. */
typedef void measure_step(void *user, unsigned run);

typedef struct contender {
    measure_step *before, *timed, *after; /* Only `timed` is needed. */
    void *user;
    timing time;
} contender;

double now(void);

/* The contenders take turns, so that drift in the machine's speed falls on all alike. */
void measure_all(contender *contenders, size_t count, unsigned warmups, unsigned repeats);

timing measure(measure_step *timed, void *user, unsigned repeats);

/* `time`, unless the point has failed since it was taken. */
timing checked(timing time);

timing summarise(double *seconds, size_t count);

#endif
