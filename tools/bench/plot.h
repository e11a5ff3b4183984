/* Draws efficiency against devices as SVG: a panel for each app, with measured lines solid and simulated ones
 * dashed. */
#ifndef BENCH_PLOT_H
#define BENCH_PLOT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Whether any row has an efficiency on several devices. */
bool plot_has_points(const json_t *rows);

void plot_scaling(FILE *out, const json_t *rows);

#endif
