/* The least that the hardware allows, measured in this run with plain OpenCL on the first device. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include "workload.h"

#include <stdbool.h>

/* Speeds are in bytes a second. All are NaN if they could not be measured. */
typedef struct bus {
    double up, down; /* From and to pinned host memory. */
    double duplex;   /* The sum of both, when they run at once. */
    double copy;     /* Within the device. */
    double launch;   /* Seconds to launch an empty kernel and wait for it. */
} bus;

/* Measures the bus with transfers of about `size` bytes, in a row of its own. Later calls repeat the answer.
 */
const bus *bus_measure(size_t size);

/* What one round of a workload changes. */
typedef struct census {
    double changed_by_one, changed_by_all; /* Distinct words. */
    double scan;                           /* Seconds to read the table once. */
} census;

/* Counts in a row of its own. Members are NaN if that fails. */
census census_take(const workload *load);

typedef struct round_floor {
    double bytes;   /* As svmx_counters counts them: twice if they go through the host. */
    double seconds; /* For those bytes alone. */
} round_floor;

/* `direct` says that devices copy to each other without the host. */
round_floor floor_of(const bus *link, const workload *load, const census *changes, bool direct);

#endif
