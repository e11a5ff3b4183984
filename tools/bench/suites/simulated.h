/* What the suites that replay recordings share. */
#ifndef BENCH_SIMULATED_H
#define BENCH_SIMULATED_H

#include "simulate/replay.h"

/* Measures the first device, and adds its row. Returns whether that was good. */
bool measure_card(sim_card *card);

/* Contexts that open between these two calls, here or in a child, are recorded. The second gives NULL if
 * there was none. */
void recording_start(void);
json_t *recording_finish(void);

/* Adds what a time was spent on, divided by `steps`. */
void row_causes(sim_time time, unsigned steps);

#endif
