/* Scenarios in which svmx reads the kernel. An answer that there was no memory for must be a safe one. */
#include "steps.h"

#include <stdlib.h>
#include <string.h>

enum { COUNT = 512 };

static const svmx_schedule halves = {.size = sizeof halves, .weights = (double[]){1, 1}};

static svmx_arg automatic(words w) {
    return svmx_auto(w.shared, w.size);
}

/* Explains a launch, and then makes it. It follows piecemeal_begin(). */
static void split(svmx_kernel *each, size_t items, const svmx_arg *args, size_t count) {
    const svmx_grid grid = {.dims = 1, .global = {items}, .local = {ITEMS / 4}};
    char *text;
    const svmx_status status = svmx_explain(each, SVMX_ALL_DEVICES, &grid, args, count, &halves, &text);
    assert_that(status == SVMX_OK ? text && strstr(text, "device 1 touches") : !text,
                "%s: the explanation does not match its status", run.title);
    free(text);
    piecemeal_end(status == SVMX_OK ? svmx_launch_split(each, &grid, args, count, &halves, NULL) : status);
}

/* A sum, a read of it with an overwrite, and stores that meet. */
static void automatic_ranges(void) {
    const words bins = allocate(COUNT, 0), out = allocate(COUNT, 0);
    svmx_kernel *hits = kernel("hit"), *derives = kernel("derive_each"), *bumps = kernel("bump");
    ramp_on_host(bins, 1);
    piecemeal_begin();
    model_hit(bins, 200, 5);
    split(hits, ITEMS, ARGS(automatic(bins), U32(COUNT), U32(200), U32(5)));
    piecemeal_begin();
    model_derive(bins, out);
    split(derives, COUNT, ARGS(automatic(bins), automatic(out)));
    piecemeal_begin();
    for (size_t i = 0; i < COUNT; i += 2)
        out.model[i] = 3 * out.model[i] + 4;
    split(bumps, ITEMS, ARGS(automatic(out), U32(COUNT), U32(4)));
}

Test(sweep, automatic_ranges) {
    sweep(TEST_COPY, (scenario){"", 0, automatic_ranges, .long_sweep = true});
}

/* The list has more room than the kernel's capacity, and overflows that. */
static void automatic_list(void) {
    enum { CAPACITY = 20, RECORDS = 50 };
    const words list = allocate(COUNT, 0), count = allocate(1, 0);
    svmx_kernel *appends = kernel("append");
    ramp_on_host(list, 100);
    piecemeal_begin();
    for (size_t i = 0; i < CAPACITY; i++)
        list.model[i] = 7;
    count.model[0] = RECORDS;
    split(appends, ITEMS, ARGS(automatic(list), automatic(count), U32(CAPACITY), U32(RECORDS), U32(7)));
}

Test(sweep, automatic_list) {
    sweep(TEST_COPY, (scenario){"", 0, automatic_list, .long_sweep = true});
}
