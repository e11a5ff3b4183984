/* A split launch that is refused changes nothing, and one that fails leaves nothing stale. */
#include "common.h"
#include "layer/load.h"

#include <math.h>

enum { N = 64, SIZE = 4 * N };

static const uint32_t zeros[N];

Test(refusals, bad_input_changes_nothing) {
    static const char source[] = "kernel void k(global uint *out, global const uint *in) {\n"
                                 "    out[get_global_id(0)] = get_group_id(0) + 1;\n"
                                 "}\n";
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "k");
    uint32_t *out = test_alloc(ctx, SIZE);
    const svmx_arg good = svmx_sliced(svmx_write(out, SIZE), 4);
    const svmx_arg none = svmx_null();
    const svmx_arg second_is_wrong[] = {none, svmx_read(zeros, SIZE)};
    const svmx_arg both_write[] = {svmx_write(out, SIZE), svmx_write(out + 1, SIZE - 4)};
    const struct {
        svmx_arg args[2];
        const char *words;
    } cases[] = {
        {{svmx_write(out, SIZE), none}, "svmx_sliced"},
        {{svmx_overwrite(out, SIZE), none}, "svmx_sliced"},
        {{svmx_per_device(both_write), none}, "svmx_sliced"},
        {{svmx_sliced(svmx_write(out, SIZE), 0), none}, "stride"},
        {{svmx_halo(svmx_write(out, SIZE), 4, 4, 0), none}, "halo"},
        {{svmx_sliced(svmx_update(out, SIZE, SVMX_ADD, SVMX_U32), 6), none}, "whole elements"},
        {{good, svmx_sliced(none, 4)}, "sliced"},
        {{good, svmx_per_device(NULL)}, "svmx_per_device"},
        {{good, svmx_per_device(second_is_wrong)}, "argument 1"},
        {{good, svmx_strip_start()}, "svmx_stream"},
        /* No share overlaps itself, but the first updates what the second writes. */
        {{good, svmx_sliced(svmx_update(out + N / 2, SIZE / 2, SVMX_ADD, SVMX_U32), 4)}, "overlap"},
    };
    for (size_t c = 0; c < COUNT(cases); c++)
        assert_fails(svmx_launch(kernel, SVMX_ALL_DEVICES, LINE(N), cases[c].args, 2, NULL),
                     SVMX_ERROR_INVALID, cases[c].words);
    const svmx_arg args[] = {good, none};
    const double weights[][2] = {{0, 0}, {1, -1}, {NAN, 1}, {1, INFINITY}};
    for (size_t c = 0; c < COUNT(weights); c++)
        assert_fails(
            svmx_launch_split(kernel, LINE(N), args, 2, &(svmx_schedule){.weights = weights[c]}, NULL),
            SVMX_ERROR_INVALID, "weight");
    assert_fails(svmx_launch_split(kernel, LINE(N), args, 2, &(svmx_schedule){.size = 3}, NULL),
                 SVMX_ERROR_INVALID, "size");
    assert_fails(svmx_launch_split(kernel, LINE(N), args, 1, NULL, NULL), SVMX_ERROR_INVALID, "arguments");
    assert_fails(svmx_launch_split(kernel, &(svmx_grid){4}, args, 2, NULL, NULL), SVMX_ERROR_INVALID,
                 "dimensions");
    assert_fails(svmx_launch_split(kernel, &(svmx_grid){1, {N}, {7}}, args, 2, NULL, NULL),
                 SVMX_ERROR_INVALID, "divide");
    assert_fails(svmx_launch_split(kernel, NULL, args, 2, NULL, NULL), SVMX_ERROR_INVALID, "grid");

    assert_ok(svmx_map(ctx, out + N - 1, 4, SVMX_READ));
    for (size_t chunk = 0; chunk <= 8; chunk += 8)
        assert_fails(svmx_launch_split(kernel, LINE(N), args, 2, &(svmx_schedule){.chunk = chunk}, NULL),
                     SVMX_ERROR_BUSY, "map");
    assert_ok(svmx_unmap(ctx, out + N - 1));

    assert_ok(svmx_kernel_set_local(kernel, 0, (size_t[3]){4}));
    assert_ok(svmx_kernel_set_local(kernel, 1, (size_t[3]){8}));
    assert_fails(svmx_launch_split(kernel, LINE(N), args, 2, NULL, NULL), SVMX_ERROR_INVALID,
                 "different local sizes");

    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).launches, 0);
    assert_holds(ctx, out, zeros, SIZE);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(refusals, no_room_on_the_second_device_changes_nothing) {
    enum { BUDGET = 1 << 20 };
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = BUDGET});
    svmx_kernel *kernel = test_kernel(
        ctx, "kernel void k(global uint *out, global uint *in) { out[get_global_id(0)] = 1; }", "k");
    uint32_t *out = test_alloc(ctx, SIZE);
    const svmx_arg each[] = {svmx_null(), svmx_read(test_alloc(ctx, 2 * BUDGET), 2 * BUDGET)};
    assert_fails(test_launch(kernel, SVMX_ALL_DEVICES, N, svmx_sliced(svmx_write(out, SIZE), 4),
                             svmx_per_device(each)),
                 SVMX_ERROR_DEVICE_MEMORY, "device 1");
    assert_ok(svmx_sync(ctx));
    assert_holds(ctx, out, zeros, SIZE);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static const char fill_source[] =
    "kernel void k(global uint *out, global const uint *in) { out[get_global_id(0)] = 1; }\n"
    "kernel void large(global uint *out, SVMX_LARGE(in)) { out[get_global_id(0)] = 1; }\n"
    "kernel void list(global uint *out, global uint *list, global uint *count) { out[get_global_id(0)] = 1; "
    "}\n";

static void assert_untouched(svmx_context *ctx, const uint32_t *out) {
    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).launches, 0);
    assert_holds(ctx, out, zeros, SIZE);
}

static int go_on(void *user, size_t done, size_t total) {
    (void)user;
    return done > total;
}

/* The last index touches all of a range, and the others a word of it. */
static size_t all_at_last(void *size, const svmx_grid *part, svmx_box *boxes, size_t room) {
    (void)room;
    boxes[0] = (svmx_box){0, part->offset[0] + part->global[0] == N ? *(size_t *)size : 4};
    return 1;
}

TEST_REPLICAS(refusals, no_room_for_a_late_chunk_changes_nothing) {
    enum { BUDGET = 1 << 20 };
    size_t size = 2 * BUDGET;
    svmx_context *ctx = test_open_with(setup, 2, (svmx_options){.device_memory = BUDGET});
    svmx_kernel *kernel = test_kernel(ctx, fill_source, "k");
    uint32_t *out = test_alloc(ctx, SIZE);
    char *in = test_alloc(ctx, 2 * BUDGET);
    const svmx_arg to = svmx_sliced(svmx_overwrite(out, SIZE), 4);
    const svmx_arg ranges[] = {svmx_region(svmx_read(in, size), all_at_last, &size),
                               svmx_halo(svmx_read(in, size), size / N, size, 0),
                               svmx_region(svmx_update(in, size, SVMX_ADD, SVMX_U32), all_at_last, &size)};
    const svmx_schedule schedules[] = {
        {0}, {.chunk = 8}, {.chunk = 1}, {.progress = go_on}, {.chunk = 8, .weights = (double[]){0, 1}}};
    for (size_t c = 0; c < COUNT(ranges) * COUNT(schedules); c++) {
        assert_fails(svmx_launch_split(kernel, &(svmx_grid){1, {N}, {1}}, ARGS(to, ranges[c % COUNT(ranges)]),
                                       &schedules[c / COUNT(ranges)], NULL),
                     SVMX_ERROR_DEVICE_MEMORY, "budget");
        assert_untouched(ctx, out);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(refusals, no_room_on_a_late_device_changes_nothing) {
    enum { LIMIT = 256 << 10 };
    layer_load("PROFILE=1.2 MEMORY=64M,1M");
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2);
    svmx_kernel *plain = test_kernel(ctx, fill_source, "k");
    svmx_kernel *large = test_kernel(ctx, fill_source, "large");
    svmx_kernel *list = test_kernel(ctx, fill_source, "list");
    uint32_t *out = test_alloc(ctx, SIZE);
    char *in = test_alloc(ctx, 8 * LIMIT);
    const svmx_grid grid = {1, {N}, {4}};
    const svmx_arg to = svmx_sliced(svmx_overwrite(out, SIZE), 4);
    const struct {
        svmx_kernel *kernel;
        svmx_arg arg;
    } cases[] = {{plain, svmx_read(in, LIMIT + 4)},
                 {plain, svmx_scratch(LIMIT + 4)},
                 {large, svmx_large(svmx_read(in, 8 * LIMIT))},
                 {list, svmx_append(in, LIMIT + 4, 4, test_alloc(ctx, 4))}};
    for (size_t c = 0; c < 2 * COUNT(cases); c++) {
        const svmx_arg args[] = {to, cases[c / 2].arg};
        const svmx_schedule schedule = {.weights = (double[]){1, 1}, .chunk = c % 2 * 4};
        assert_fails(svmx_launch_split(cases[c / 2].kernel, &grid, args, 2, &schedule, NULL),
                     SVMX_ERROR_DEVICE_MEMORY, "device 1");
        assert_fails(svmx_stream(cases[c / 2].kernel, &grid, args, 2, &schedule), SVMX_ERROR_DEVICE_MEMORY,
                     "device 1");
        assert_untouched(ctx, out);
    }
    /* Without weights, a stream leaves the small device out. A split fits if only the large one goes far. */
    size_t counts[3];
    assert_ok(svmx_stream(plain, &grid, ARGS(to, cases[0].arg), NULL));
    count_marks(ctx, out, N, counts);
    cr_assert_eq(counts[0], N);
    assert_ok(svmx_launch_split(plain, &grid, ARGS(to, svmx_sliced(svmx_read(in, LIMIT + 4), LIMIT / 60)),
                                &(svmx_schedule){.weights = (double[]){2, 1}, .chunk = 4}, NULL));
    count_marks(ctx, out, N, counts);
    cr_assert_eq(counts[0], N);
    svmx_kernel_release(plain);
    svmx_kernel_release(large);
    svmx_kernel_release(list);
    svmx_context_release(ctx);
}

Test(refusals, a_kernel_without_source_is_not_split) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_opencl cl;
    const char *source = MARK_SOURCE;
    assert_ok(svmx_device_get_opencl(ctx, 0, &cl, sizeof cl));
    cl_program program = clCreateProgramWithSource(cl.context, 1, &source, NULL, NULL);
    cr_assert_eq(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_SUCCESS);
    cl_kernel theirs = clCreateKernel(program, "mark", NULL);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_from_opencl(ctx, &theirs, &kernel));
    assert_fails(test_launch(kernel, SVMX_ALL_DEVICES, N, svmx_null(), device_tag()), SVMX_ERROR_UNSUPPORTED,
                 "source");
    svmx_kernel_release(kernel);
    clReleaseKernel(theirs);
    clReleaseProgram(program);
    svmx_context_release(ctx);
}

Test(refusals, a_fault_leaves_all_or_nothing_or_an_error) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    size_t spoiled = 0;
    /* With its data in place, a share is enqueued inside the call, so some faults surely stop a split midway.
     */
    for (unsigned pass = 0; pass < 2 * LAYER_FAULT_KINDS; pass++) {
        const layer_fault kind = pass / 2;
        for (uint64_t nth = 1, hit = 1; hit; nth++) {
            uint32_t *out = test_alloc(ctx, SIZE);
            uint32_t seen[N];
            if (pass % 2) {
                assert_ok(svmx_prefetch(ctx, out, SIZE, SVMX_ALL_DEVICES));
                assert_ok(svmx_sync(ctx));
            }
            const uint64_t faults = layer->counts().faults;
            layer->fail(kind, nth);
            const svmx_status status =
                svmx_launch_split(kernel, &(svmx_grid){1, {N}, {4}},
                                  ARGS(svmx_sliced(svmx_write(out, SIZE), 4), svmx_value(&(uint32_t){1}, 4)),
                                  &(svmx_schedule){.chunk = N / 2}, NULL);
            (void)svmx_sync(ctx);
            layer->fail(kind, 0);
            hit = layer->counts().faults - faults;
            const svmx_status read = svmx_copy(ctx, seen, out, SIZE);
            for (size_t i = 0; i < N && read == SVMX_OK; i++)
                assert_that(seen[i] == (status == SVMX_OK), "fault %d/%d: element %zu is stale", kind,
                            (int)nth, i);
            cr_assert(hit || (status == SVMX_OK && read == SVMX_OK));
            spoiled += status != SVMX_OK && read != SVMX_OK;
            assert_ok(svmx_free(ctx, out));
            (void)svmx_sync(ctx);
        }
    }
    cr_assert_gt(spoiled, 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    cr_assert_eq(layer->counts().live_objects, 0);
}
