/* Times the versions of an app, and checks that every run of each gives the same bits. */
#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include "app.h"
#include "session.h"

/* The digest of the result in plain OpenCL, on this many devices. */
uint32_t compare_expected(problem task, unsigned devices);

/* Each adds its figures to the open row, and returns the seconds for a step, or NaN. */

double compare_svmx(problem task, setup asked, uint32_t expected, unsigned repeats);

/* Tries all the tactics that the contexts allow, and times the best. With `deep`, the stencil's parts have
 * up to 32 ghost rows. */
double compare_by_hand(problem task, setup asked, bool deep, uint32_t expected, unsigned repeats);

#endif
