/* A launch that repeats takes the last one's plan, and one that only seems to repeat does not. */
#include "common.h"

enum { N = 64, SIZE = 4 * N };

static const char source[] = "kernel void put(global uint *out, uint shift, uint value) {\n"
                             "    out[get_global_id(0) + shift] = value + get_local_size(0);\n"
                             "}\n";

static svmx_status put(svmx_kernel *kernel, uint32_t *out, uint32_t shift, uint32_t value,
                       const svmx_schedule *schedule) {
    return svmx_launch_split(kernel, LINE(N / 2),
                             ARGS(svmx_auto(out, SIZE), svmx_value(&shift, 4), svmx_value(&value, 4)),
                             schedule, NULL);
}

static void assert_put(svmx_context *ctx, const uint32_t *out, uint32_t shift, uint32_t value) {
    uint32_t expected[N / 2];
    for (size_t i = 0; i < N / 2; i++)
        expected[i] = value;
    assert_holds(ctx, out + shift, expected, sizeof expected);
}

Test(plans, follow_values_local_sizes_and_buffers) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "put");
    uint32_t *out = test_alloc(ctx, SIZE);
    for (uint32_t i = 0; i < 24; i++) {
        const uint32_t local = i < 12 ? 4 : 8, shift = i / 2 % 3 * 16;
        for (unsigned d = 0; d < 2 && i % 12 == 0; d++)
            assert_ok(svmx_kernel_set_local(kernel, d, (size_t[3]){local, 1, 1}));
        assert_ok(put(kernel, out, shift, 100 * i, NULL));
        assert_put(ctx, out, shift, 100 * i + local);
    }
    assert_ok(svmx_map(ctx, out + N / 2 - 1, 4, SVMX_READ));
    assert_fails(put(kernel, out, 0, 7, NULL), SVMX_ERROR_BUSY, "map");
    assert_ok(svmx_unmap(ctx, out + N / 2 - 1));
    assert_holds(ctx, out, &(uint32_t){1900 + 8}, 4);
    assert_ok(put(kernel, out, 0, 7, NULL));
    assert_ok(svmx_free(ctx, out));
    assert_fails(put(kernel, out, 0, 7, NULL), SVMX_ERROR_INVALID, "argument 0");
    svmx_context_release(ctx);
    svmx_kernel_release(kernel);
}

Test(plans, follow_a_schedule_that_changes_in_place) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *out = test_alloc(ctx, SIZE);
    size_t borders[] = {0, 0, N};
    const svmx_schedule schedule = {sizeof schedule, .borders = borders};
    for (uint32_t i = 0; i < 8; i++) {
        svmx_counters before, after;
        borders[1] = i / 2 % 2 * 16;
        assert_ok(svmx_buffer_get_counters(ctx, out, &before, sizeof before));
        assert_ok(svmx_launch_split(kernel, &(svmx_grid){1, {N}, {8}},
                                    ARGS(svmx_sliced(svmx_write(out, SIZE), 4), svmx_value(&i, 4)), &schedule,
                                    NULL));
        assert_ok(svmx_buffer_get_counters(ctx, out, &after, sizeof after));
        cr_assert_eq(after.launches - before.launches, borders[1] ? 2 : 1);
    }
    assert_holds(ctx, out + 15, ((uint32_t[]){28, 28}), 8);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
