/* Each suite sweeps the points that the settings name. The calls that measure one point are here too, because
 * the suite of targets uses them. Each adds its own rows, and gives NaN for what it could not measure. */
#ifndef BENCH_SUITES_H
#define BENCH_SUITES_H

#include "apps/app.h"
#include "floor.h"
#include "settings.h"

void suite_rounds(const settings *given);
void suite_apps(const settings *given);
void suite_small(const settings *given);
void suite_fine(const settings *given);
void suite_transfer(const settings *given);
void suite_launch(const settings *given);
void suite_accumulate(const settings *given);
void suite_arithmetic(const settings *given);
void suite_stream(const settings *given);
void suite_sharded(const settings *given);
void suite_growth(const settings *given);
void suite_targets(const settings *given);

/* A workload, with what its rows are compared against. */
typedef struct round_point {
    workload load;
    const bus *link;
    census changes;
    double baseline[METHOD_COUNT]; /* Seconds. */
} round_point;

typedef struct round_result {
    double seconds, bytes, floor_bytes, held;
} round_result;

round_point rounds_point(workload load);
void rounds_baseline(round_point *point, unsigned which, unsigned repeats);
round_result rounds_svmx(const round_point *point, unsigned which, setup asked, unsigned repeats, bool split);

/* A whole short run of the stencil on one device, with svmx and without. */
void program_point(problem task, setup asked, unsigned repeats);

/* Seconds for a round, and that in launches. */
typedef struct small_result {
    double seconds, launches;
} small_result;

small_result small_point(workload load, setup asked, unsigned repeats);

/* svmx's time over raw SVM's. */
double fine_point(workload load, unsigned repeats);

enum { TRANSFER_READ, TRANSFER_WRITE, TRANSFER_MAP, TRANSFER_PEER, TRANSFER_COUNT };
extern const char *const transfer_names[TRANSFER_COUNT];

typedef struct transfer_result {
    double of_bus, held_over_size;
} transfer_result;

transfer_result transfer_point(unsigned kind, size_t size, setup asked, unsigned repeats);

/* Host seconds for one launch. */
typedef struct launch_result {
    double svmx, raw;
} launch_result;

launch_result launch_point(size_t live, setup asked, unsigned repeats);

/* How many times faster svmx is than accumulators summed by hand. */
double accumulate_point(workload load, setup asked, unsigned repeats);

/* The stream's time over that of its slowest stage. */
double stream_point(size_t size, setup asked, unsigned repeats);

/* The size of a buffer past the allocation limit that gave right results, over that limit. */
double large_point(setup asked);

#endif
