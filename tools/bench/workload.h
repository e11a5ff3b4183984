/* What a round does, and what it must leave behind. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "kernels.h"

/* In place of a number of updates: one to every element, whatever the pattern. */
#define EVERY_ELEMENT UINT64_MAX

typedef struct workload {
    size_t size;
    unsigned devices;
    uint64_t updates; /* On each device, in each round. */
    unsigned pattern;
} workload;

extern const char *const pattern_names[PATTERN_EVERY + 1];

/* `updates` may be EVERY_ELEMENT. */
workload workload_make(size_t size, unsigned devices, uint64_t updates, unsigned pattern);

/* One device's updates in one round, and all the devices' updates in some rounds. */
bench_job workload_job(const workload *load, unsigned round, unsigned device);
bench_job workload_rounds(const workload *load, unsigned first, unsigned count);

/* The digest that the job must leave in zeroed memory, worked out in plain OpenCL from the updates alone. */
tally workload_expect(bench_job job);

/* Adds it to the open row. */
void workload_describe(const workload *load);

/* Adds to the open row how many logical devices there are, and how many pieces of hardware. */
void devices_describe(unsigned count);

#endif
