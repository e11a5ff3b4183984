/* What the tests of split launches share. */
#ifndef TEST_SPLIT_COMMON_H
#define TEST_SPLIT_COMMON_H

#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ARGS(...) (svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg)
#define LINE(items) (&(svmx_grid){.dims = 1, .global = {items}})

/* Adds its device's tag to each element. It asks nothing that needs a rebuild. */
#define MARK_SOURCE "kernel void mark(global uint *out, uint tag) { out[get_global_id(0)] += tag; }\n"

/* 1 << 8 * d on device d, for up to three devices. */
static inline svmx_arg device_tag(void) {
    static const uint32_t tags[] = {1, 1 << 8, 1 << 16};
    static svmx_arg each[3];
    for (size_t d = 0; d < 3; d++)
        each[d] = svmx_value(&tags[d], sizeof *tags);
    return svmx_per_device(each);
}

/* How many elements each device marked. It fails if one was marked twice, and clears them all. */
static inline void count_marks(svmx_context *ctx, uint32_t *marks, size_t n, size_t counts[3]) {
    memset(counts, 0, 3 * sizeof *counts);
    assert_ok(svmx_map(ctx, marks, n * sizeof *marks, SVMX_WRITE));
    for (size_t i = 0; i < n; i++) {
        const uint32_t mark = marks[i];
        assert_that(mark == 0 || mark == 1 || mark == 1 << 8 || mark == 1 << 16, "element %zu is 0x%x", i,
                    mark);
        counts[mark >> 16 ? 2 : mark >> 8] += mark != 0;
        marks[i] = 0;
    }
    assert_ok(svmx_unmap(ctx, marks));
}

/* Launches in one of the ways that must all give the same result. */
typedef enum way { ON_FIRST, ON_LAST, SPLIT, IN_CHUNKS, STREAMED, WAYS } way;

static inline svmx_status go(way how, svmx_kernel *kernel, unsigned devices, const svmx_grid *grid,
                             const svmx_arg *args, size_t count) {
    const svmx_schedule schedule = {.chunk = how == SPLIT ? 0 : 5};
    if (how == STREAMED)
        return svmx_stream(kernel, grid, args, count, &schedule);
    if (how == SPLIT || how == IN_CHUNKS)
        return svmx_launch_split(kernel, grid, args, count, &schedule, NULL);
    return svmx_launch(kernel, how == ON_FIRST ? 0 : devices - 1, grid, args, count, NULL);
}

#endif
