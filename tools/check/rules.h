/* The checks that are not seeded programs, and what they share. Each returns only if it passed or skipped. */
#ifndef CHECK_RULES_H
#define CHECK_RULES_H

#include "check.h"

/* scripts.c: fixed programs for the host model. */
void check_fresh(check_worker *worker);
void check_merges(check_worker *worker);
void check_conflicts(check_worker *worker);
void check_maps(check_worker *worker);
void check_rectangles(check_worker *worker);
void check_box_fills(check_worker *worker);
void check_lookups(check_worker *worker);

/* rules.c: what the host model leaves open. */
void check_contention(check_worker *worker);
void check_epochs(check_worker *worker);
void check_rounding(check_worker *worker);
void check_merge_order(check_worker *worker);
void check_lists(check_worker *worker);
void check_threads(check_worker *worker);
void check_grid(check_worker *worker);
void check_shifts(check_worker *worker);
void check_arguments(check_worker *worker);

/* opencl.c: checks that call OpenCL themselves. */
void check_atomics(check_worker *worker);
void check_failures(check_worker *worker);
void check_own_objects(check_worker *worker);

void *check_alloc(check_worker *worker, size_t size);

/* Launches one of the rig's kernels on `items` work-items. */
#define check_launch(worker, name, device, items, ...)                        \
    check_launch_args(worker, name, device, items, (svmx_arg[]){__VA_ARGS__}, \
                      sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg))
void check_launch_args(check_worker *worker, const char *name, unsigned device, size_t items,
                       const svmx_arg *args, size_t count);

/* Fails unless word `i` of a range is `first + i * step`. */
void check_words(check_worker *worker, const char *what, const uint32_t *words, size_t count, uint32_t first,
                 uint32_t step);

#define CHECK_UINT(value) svmx_value(&(uint32_t){value}, sizeof(uint32_t))

#endif
