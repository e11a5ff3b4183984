#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#include "common.h"
#include "layer/load.h"

#include <math.h>

static svmx_status stream_triple(svmx_kernel *kernel, const uint32_t *in, uint32_t *out, size_t size,
                                 const svmx_schedule *schedule) {
    return svmx_stream(kernel, GRID(size / 4),
                       ARGS(svmx_sliced(svmx_read(in, size), 4), svmx_sliced(svmx_overwrite(out, size), 4)),
                       schedule);
}

typedef struct watcher {
    size_t calls, done, total, cancel_at;
} watcher;

static int watch(void *user, size_t done, size_t total) {
    watcher *seen = user;
    assert_that(done > seen->done && done <= total, "progress went from %zu to %zu of %zu", seen->done, done,
                total);
    seen->done = done;
    seen->total = total;
    return ++seen->calls == seen->cancel_at;
}

TEST_SETUPS(stream, moves_each_byte_once_within_the_budget) {
    const size_t budget = test_scale(256 * KIB, 16 * KIB);
    const size_t size = 10 * budget + 256;
    svmx_context *ctx = open_with_budget(setup, 2, budget);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = alloc_samples(ctx, size);
    watcher seen = {0};
    assert_ok(stream_triple(kernel, in, out, size, &(svmx_schedule){.progress = watch, .user = &seen}));
    cr_assert(seen.calls > 10 && seen.done == size / 4 && seen.total == size / 4);

    /* All of it is home on return, before any map or sync. */
    const size_t moved = setup.strategy == SVMX_STRATEGY_FINE ? 0 : size;
    cr_assert_eq(buffer_counters(ctx, in).bytes_to_device, moved);
    cr_assert_eq(buffer_counters(ctx, out).bytes_to_host, moved);
    assert_tripled(ctx, out, size, 1);
    assert_tripled(ctx, in, size, 0);
    cr_assert_eq(test_bytes_moved(ctx), 2 * moved);
    for (unsigned d = 0; d < 2; d++)
        cr_assert(device_info(ctx, d).peak <= budget && (device_info(ctx, d).peak > 0 || !moved));
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static const char rows_source[] =
    "kernel void rows(global const uint *in, global uint *out, global uint *counts, global uint *sum,\n"
    "                 global const uint *bias, ulong start, uint height) {\n"
    "    const uint x = get_global_id(0) - 3, y = get_global_id(1), row = start - 5 + y;\n"
    "    in += (start > 5 ? 8 : 0) + y * 8 + x;\n"
    "    const uint value = (row > 0 ? in[-8] : 0) + in[0] + (row + 1 < height ? in[8] : 0) + bias[x];\n"
    "    out[y * 8 + x] += value + row;\n"
    "    atomic_add(&counts[y], value);\n"
    "    atomic_add(&sum[x], value);\n"
    "}\n";

TEST_SETUPS(stream, takes_halos_offsets_and_unsliced_ranges) {
    enum { WIDTH = 8, HEIGHT = 1002, ROW = 4 * WIDTH, SIZE = HEIGHT * ROW };
    svmx_context *ctx = open_with_budget(setup, 2, 32 * KIB);
    svmx_kernel *kernel = test_kernel(ctx, rows_source, "rows");
    uint32_t *in = alloc_samples(ctx, SIZE);
    uint32_t *out = alloc_samples(ctx, SIZE);
    uint32_t *counts = alloc_samples(ctx, 4 * HEIGHT);
    uint32_t *sum = alloc_samples(ctx, ROW);
    uint32_t *bias = alloc_samples(ctx, ROW);
    const uint32_t height = HEIGHT;
    const svmx_grid grid = {2, .global = {WIDTH, HEIGHT}, .local = {WIDTH, 3}, .offset = {3, 5}};
    assert_ok(svmx_stream(kernel, &grid,
                          ARGS(svmx_halo(svmx_read(in, SIZE), ROW, ROW, ROW),
                               svmx_sliced(svmx_write(out, SIZE), ROW),
                               svmx_sliced(svmx_update(counts, 4 * HEIGHT, SVMX_ADD, SVMX_U32), 4),
                               svmx_update(sum, ROW, SVMX_ADD, SVMX_U32), svmx_read(bias, ROW),
                               svmx_strip_start(), svmx_value(&height, sizeof height)),
                          NULL));

    static uint32_t want_out[HEIGHT * WIDTH], want_counts[HEIGHT], want_sum[WIDTH];
    for (size_t i = 0; i < COUNT(want_out); i++) {
        const size_t x = i % WIDTH, y = i / WIDTH;
        const uint32_t value = (y > 0 ? sample(i - WIDTH) : 0) + sample(i) +
                               (y + 1 < HEIGHT ? sample(i + WIDTH) : 0) + sample(x);
        want_out[i] = sample(i) + value + (uint32_t)y;
        want_counts[y] += value + (x == 0 ? sample(y) : 0);
        want_sum[x] += value + (y == 0 ? sample(x) : 0);
    }
    assert_holds(ctx, out, want_out, sizeof want_out);
    assert_holds(ctx, counts, want_counts, sizeof want_counts);
    assert_holds(ctx, sum, want_sum, sizeof want_sum);
    cr_assert_leq(buffer_counters(ctx, bias).bytes_to_device, 2 * ROW,
                  "an unsliced read goes up once a device");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(stream, follows_weights_and_a_chunk) {
    enum { ITEMS = 64 * 200 };
    svmx_context *ctx = test_open(TEST_COPY, 3);
    svmx_kernel *kernel = test_kernel(ctx,
                                      "kernel void mark(global uint *out, uint device) {\n"
                                      "    out[get_global_id(0)] = get_global_size(0) == 64 ? device : 3;\n"
                                      "}\n",
                                      "mark");
    uint32_t *out = test_alloc(ctx, 4 * ITEMS);
    const uint32_t ids[] = {0, 1, 2};
    const svmx_arg each[] = {svmx_value(&ids[0], 4), svmx_value(&ids[1], 4), svmx_value(&ids[2], 4)};
    const svmx_schedule schedule = {.weights = (const double[]){1, 0, 3}, .chunk = 100};
    assert_ok(svmx_stream(kernel, GRID(ITEMS),
                          ARGS(svmx_sliced(svmx_overwrite(out, 4 * ITEMS), 4), svmx_per_device(each)),
                          &schedule));
    size_t shares[4] = {0};
    assert_ok(svmx_map(ctx, out, 4 * ITEMS, SVMX_READ));
    for (size_t i = 0; i < ITEMS; i++)
        shares[out[i] % 4]++;
    assert_ok(svmx_unmap(ctx, out));
    cr_assert_arr_eq(shares, ((size_t[]){ITEMS / 4, 0, ITEMS / 4 * 3, 0}), sizeof shares);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* As in a split launch. Each strip adds to what its device's earlier ones wrote. */
TEST_STRATEGIES(stream, takes_a_range_to_write_for_each_device) {
    enum { ITEMS = 64 * 12 };
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel =
        test_kernel(ctx, "kernel void count(global uint *sum) { atomic_inc(sum); }", "count");
    uint32_t *sums = test_alloc(ctx, 8);
    svmx_arg each[] = {svmx_write(sums, 4), svmx_write(sums + 1, 4)};
    const svmx_schedule schedule = {.weights = (const double[]){1, 2}, .chunk = 64};
    assert_ok(svmx_stream(kernel, GRID(ITEMS), ARGS(svmx_per_device(each)), &schedule));
    const uint32_t expected[] = {ITEMS / 3, ITEMS / 3 * 2};
    assert_holds(ctx, sums, expected, sizeof expected);
    each[1] = svmx_write(sums, 8);
    assert_fails(svmx_stream(kernel, GRID(ITEMS), ARGS(svmx_per_device(each)), &schedule), SVMX_ERROR_INVALID,
                 "sliced");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(stream, a_cancel_leaves_the_first_strips_done) {
    const size_t strip = 256, size = 64 * strip;
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    watcher seen = {.cancel_at = 3};
    assert_fails(
        stream_triple(kernel, in, out, size, &(svmx_schedule){.chunk = 64, .progress = watch, .user = &seen}),
        SVMX_ERROR_CANCELLED, "cancelled");
    const size_t ran = test_counters(ctx).launches * strip;
    cr_assert(seen.calls == 3 && ran >= 3 * strip && ran < size / 2);
    assert_tripled(ctx, out, ran, 1);
    static const char zeros[64 * 256];
    assert_holds(ctx, out + ran / 4, zeros, size - ran);
    assert_ok(svmx_sync(ctx));
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(stream, refuses_bad_input_before_any_strip) {
    const size_t size = 64 * KIB;
    svmx_context *ctx = open_with_budget(TEST_COPY, 2, 32 * KIB);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = alloc_samples(ctx, size);
    const svmx_arg from = svmx_sliced(svmx_read(in, size), 4);
    const svmx_arg to = svmx_sliced(svmx_overwrite(out, size), 4);
    const struct {
        svmx_arg args[2];
        svmx_status status;
        const char *words;
    } cases[] = {
        {{from, svmx_write(out, size)}, SVMX_ERROR_INVALID, "must be sliced"},
        {{from, svmx_sliced(svmx_write(out, size), 0)}, SVMX_ERROR_INVALID, "stride"},
        {{from, svmx_halo(svmx_write(out, size), 4, 4, 0)}, SVMX_ERROR_INVALID, "halo"},
        {{from, svmx_sliced(svmx_write(out, size + 4), 4)}, SVMX_ERROR_INVALID, "argument 1"},
        {{from, svmx_sliced(svmx_update(out, size, SVMX_ADD, SVMX_U32), 6)}, SVMX_ERROR_INVALID, "whole"},
        {{svmx_sliced(svmx_update(out + size / 8, size / 2, SVMX_ADD, SVMX_U32), 4), to},
         SVMX_ERROR_INVALID,
         "overlap"},
        {{svmx_sliced(svmx_null(), 4), to}, SVMX_ERROR_INVALID, "can be sliced"},
        {{svmx_strip_start(), to}, SVMX_ERROR_INVALID, "a value"},
        {{svmx_read(in, size), to}, SVMX_ERROR_DEVICE_MEMORY, "65536 bytes that are not sliced"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(svmx_stream(kernel, GRID(size / 4), cases[i].args, 2, NULL), cases[i].status,
                     cases[i].words);

    const double weights[][2] = {{0, 0}, {1, -1}, {1, NAN}};
    for (size_t i = 0; i < COUNT(weights); i++)
        assert_fails(stream_triple(kernel, in, out, size, &(svmx_schedule){.weights = weights[i]}),
                     SVMX_ERROR_INVALID, "weight");
    assert_fails(stream_triple(kernel, in, out, size, &(svmx_schedule){.chunk = SIZE_MAX}),
                 SVMX_ERROR_DEVICE_MEMORY, "32768");
    assert_fails(svmx_stream(kernel, &(svmx_grid){0}, ARGS(from, to), NULL), SVMX_ERROR_INVALID, "dims");
    assert_fails(svmx_stream(kernel, GRID(0), ARGS(from), NULL), SVMX_ERROR_INVALID, "2 arguments");
    assert_ok(svmx_stream(kernel, GRID(0), ARGS(from, to), NULL));
    assert_ok(svmx_map(ctx, out + size / 4 - 1, 4, SVMX_READ));
    assert_fails(stream_triple(kernel, in, out, size, NULL), SVMX_ERROR_BUSY, "open read map");
    assert_ok(svmx_unmap(ctx, out + size / 4 - 1));

    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).launches, 0);
    assert_tripled(ctx, out, size, 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(stream, keeps_to_unequal_limits_and_reports_a_failed_strip) {
    const layer_control *layer =
        layer_load("PROFILE=coarse VENDOR=nvidia MEMORY=64K,1M MAX_ALLOC=16K,4K DELAY=1");
    const size_t size = 512 * KIB;
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    layer->fail_kernel("triple");
    assert_fails(stream_triple(kernel, in, out, size, NULL), SVMX_ERROR_DEVICE, "triple");
    assert_fails(svmx_map(ctx, out, size, SVMX_READ), SVMX_ERROR_DEVICE, "triple");
    assert_fails(svmx_sync(ctx), SVMX_ERROR_DEVICE, "triple");

    assert_ok(stream_triple(kernel, in, out, size, NULL));
    assert_tripled(ctx, out, size, 1);
    cr_assert_eq(layer->counts().out_of_memory, 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

typedef struct stall {
    const layer_control *layer;
    cl_command_queue queue;
} stall;

/* Device 0 has at most four strips of 64 indices. */
static int let_go_near_the_end(void *user, size_t done, size_t total) {
    stall *held = user;
    if (held->queue && total - done <= 4 * 64) {
        held->layer->let_go(held->queue);
        held->queue = NULL;
    }
    return 0;
}

/* A stream that waited for its strips in order would hang here. */
Test(stream, a_stalled_device_leaves_the_rest_to_others) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    const size_t size = 40 * 256;
    cl_platform_id platform;
    cl_device_id devices[2];
    cl_command_queue queues[2];
    cr_assert_eq(clGetPlatformIDs(1, &platform, NULL), CL_SUCCESS);
    cr_assert_eq(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL), CL_SUCCESS);
    cl_context cl = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    for (unsigned d = 0; d < 2; d++)
        queues[d] = clCreateCommandQueue(cl, devices[d], 0, NULL);
    svmx_context *ctx;
    assert_ok(svmx_context_from_queues(queues, 2, &(svmx_options){.strategy = SVMX_STRATEGY_COPY}, &ctx));
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    stall held = {layer, queues[0]};
    layer->hold(queues[0]);
    assert_ok(stream_triple(kernel, in, out, size,
                            &(svmx_schedule){.chunk = 64, .progress = let_go_near_the_end, .user = &held}));
    assert_tripled(ctx, out, size, 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    for (unsigned d = 0; d < 2; d++)
        clReleaseCommandQueue(queues[d]);
    clReleaseContext(cl);
}

/* Allocating stalls a GPU, so a stream's allocations must not grow with its length. */
Test(stream, reuses_its_blocks) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    const size_t size = 4 * MIB + 256;
    svmx_context *ctx = open_with_budget(TEST_COPY, 1, 256 * KIB);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    layer->reset();
    assert_ok(stream_triple(kernel, in, out, size, NULL));
    cr_assert_gt(layer->counts().kernels, 100);
    cr_assert_leq(layer->counts().chances[LAYER_FAULT_ALLOCATION], 10);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
