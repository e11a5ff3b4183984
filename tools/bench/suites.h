/* Each suite sweeps the points that the settings name, and adds a row for each. */
#ifndef BENCH_SUITES_H
#define BENCH_SUITES_H

#include "apps/app.h"
#include "settings.h"

void suite_rounds(const settings *given);
void suite_sharded(const settings *given);
void suite_apps(const settings *given);
void suite_simulated(const settings *given);
void suite_run(const settings *given);

/* What the apps do for a plot. */
void suite_scaling(const settings *given);

/* A whole short run of the stencil on one device, with svmx and without. */
void program_point(problem task, setup asked, unsigned repeats);

#endif
