/* A program that writes program-scope variables has one copy of them, on device 0. */
#include "counted.h"
#include "layer/load.h"

enum { N = 64, SIZE = 4 * N };

/* Each launch adds its size to `variable`, and then tells each element the sum before it, and its device. */
static const char counting[] = "global int variable;\n"
                               "kernel void k(global uint *out, uint tag) {\n"
                               "    out[get_global_id(0)] = get_global_id(0) ? tag : atomic_add(&variable, "
                               "get_global_size(0));\n"
                               "}\n";

static const char language[] = "-cl-std=CL2.0";

static int note(void *user, size_t done, size_t total) {
    *(size_t *)user += done == total ? 1 : 1000;
    return 0;
}

static void expect_on_first(svmx_context *ctx, uint32_t *out, uint32_t sum) {
    uint32_t expected[N];
    for (size_t i = 0; i < N; i++)
        expected[i] = i ? 1 : sum;
    assert_holds(ctx, out, expected, SIZE);
}

static size_t own_words(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    (void)user;
    if (room > 0)
        *boxes = (svmx_box){part->offset[0] * 4, part->global[0] * 4};
    return 1;
}

static void every_launch_sees_the_last(svmx_context *ctx) {
    svmx_kernel *kernel = counted_kernel(ctx, counting, language, "k");
    uint32_t *out = test_alloc(ctx, SIZE);
    const svmx_grid grid = {1, {N}, {4}};
    const svmx_arg args[] = {svmx_region(svmx_write(out, SIZE), own_words, NULL),
                             svmx_value(&(uint32_t){1}, 4)};
    const svmx_arg tagged[] = {args[0], device_tag()};
    size_t reports = 0;
    const svmx_schedule schedules[] = {
        {0},
        {.weights = (const double[]){1, 3}},
        {sizeof(svmx_schedule), .borders = (const size_t[]){0, 8, N}},
        {.chunk = 8, .progress = note, .user = &reports},
    };
    uint32_t sum = 0;
    assert_ok(svmx_launch(kernel, 0, &grid, args, 2, NULL));
    for (const svmx_schedule *schedule = schedules; schedule < schedules + COUNT(schedules); schedule++) {
        svmx_event *event;
        const bool fixed = schedule->weights || schedule->borders;
        assert_ok(svmx_launch_split(kernel, &grid, fixed ? args : tagged, 2, schedule, &event));
        assert_ok(svmx_event_wait(event));
        svmx_event_release(event);
        expect_on_first(ctx, out, sum += N);
    }
    assert_ok(svmx_stream(kernel, &grid, tagged, 2, &schedules[3]));
    expect_on_first(ctx, out, sum += N);
    cr_assert_eq(reports, 2);

    assert_fails(
        svmx_launch_split(kernel, &grid, args, 2, &(svmx_schedule){.weights = (const double[]){0, 1}}, NULL),
        SVMX_ERROR_INVALID, "program-scope variables");
    assert_fails(svmx_launch_split(kernel, &grid, tagged, 2, &schedules[1], NULL), SVMX_ERROR_INVALID,
                 "svmx_per_device");
    expect_on_first(ctx, out, sum);
    cr_assert_eq(later_builds(), 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(variables, every_launch_sees_the_last) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    test_need_analyzer(ctx);
    every_launch_sees_the_last(ctx);
}

static svmx_context *open_blind(size_t variables, size_t constants) {
    setenv("SVMX_ANALYZE", "off", 1);
    if (variables && !test_driver_has(SVMX_STRATEGY_COARSE))
        cr_skip_test("only OpenCL 2.0 and later count variables");
    count_variables_as(variables, constants);
    return test_open(TEST_COPY, 2);
}

Test(variables, an_exact_count_does_for_the_analyzer) {
    every_launch_sees_the_last(open_blind(4, 0));
}

/* How many launches one of N items comes to. */
static uint64_t parts_of(svmx_context *ctx, svmx_kernel *kernel, svmx_arg tag,
                         const svmx_schedule *schedule) {
    uint32_t *out = test_alloc(ctx, SIZE);
    const uint64_t before = test_counters(ctx).launches;
    assert_ok(svmx_launch_split(kernel, &(svmx_grid){1, {N}, {4}},
                                ARGS(svmx_sliced(svmx_write(out, SIZE), 4), tag), schedule, NULL));
    assert_holds(ctx, out + 1, &(uint32_t){1}, 4);
    assert_ok(svmx_sync(ctx));
    return test_counters(ctx).launches - before;
}

Test(variables, a_count_with_constants_only_proves_that_there_are_none) {
    svmx_context *ctx = open_blind(4, 20);
    const svmx_arg one = svmx_value(&(uint32_t){1}, 4);
    svmx_kernel *kernel = counted_kernel(ctx, MARK_SOURCE, language, "mark");
    cr_assert_eq(parts_of(ctx, kernel, one, NULL), 2);
    svmx_kernel_release(kernel);

    /* This may be either, so it keeps to one device only where that changes nothing else. */
    kernel = counted_kernel(ctx, "constant int constants[] = {1};\n" MARK_SOURCE, language, "mark");
    cr_assert_eq(parts_of(ctx, kernel, one, NULL), 1);
    cr_assert_eq(parts_of(ctx, kernel, device_tag(), NULL), 2);
    cr_assert_eq(parts_of(ctx, kernel, one, &(svmx_schedule){.chunk = N / 2}), 4);
    cr_assert_eq(parts_of(ctx, kernel, one, &(svmx_schedule){.weights = (const double[]){0, 1}}), 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static void expect_kept(svmx_context *ctx, const char *options) {
    svmx_kernel *kernel = counted_kernel(ctx, counting, options, "k");
    uint32_t *out = test_alloc(ctx, SIZE);
    for (uint32_t i = 0; i < 3; i++) {
        assert_ok(svmx_launch(kernel, i == 1 ? 0 : SVMX_ALL_DEVICES, &(svmx_grid){1, {N}, {4}},
                              ARGS(svmx_sliced(svmx_write(out, SIZE), 4), svmx_value(&(uint32_t){1}, 4)),
                              NULL));
        expect_on_first(ctx, out, i * N);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(variables, are_kept_without_the_analyzer) {
    expect_kept(open_blind(0, 0), language);
}

/* NVIDIA's compiler takes them there, and clang does not. */
Test(variables, are_kept_in_the_default_language) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_program *program;
    if (svmx_program_build(ctx, counting, NULL, &program) != SVMX_OK) {
        svmx_context_release(ctx);
        cr_skip_test("this compiler refuses them, as OpenCL says");
    }
    svmx_program_release(program);
    expect_kept(ctx, NULL);
}

Test(variables, only_kernels_that_could_tell_keep_to_one_device) {
#define READER                                                                                       \
    "global int variable = 1;\nkernel void k(global uint *out, uint tag) { out[get_global_id(0)] = " \
    "variable; }\n"
#define WRITER "kernel void set(int value) { variable = value; }\n"
    static const struct {
        const char *source, *name;
        uint64_t parts;
    } cases[] = {{READER, "k", 2}, {READER WRITER, "k", 1}, {READER WRITER MARK_SOURCE, "mark", 2}};
    svmx_context *ctx = test_open(TEST_COPY, 2);
    test_need_analyzer(ctx);
    for (size_t i = 0; i < COUNT(cases); i++) {
        svmx_kernel *kernel = counted_kernel(ctx, cases[i].source, language, cases[i].name);
        cr_assert_eq(parts_of(ctx, kernel, device_tag(), NULL), cases[i].parts, "case %zu", i);
        svmx_kernel_release(kernel);
    }
    svmx_context_release(ctx);
}

/* The second launch would start first, since it waits for no data. */
Test(variables, keep_launches_in_order) {
    const layer_control *layer = layer_load("");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *mark = test_kernel(ctx, MARK_SOURCE, "mark");
    svmx_kernel *kernel = counted_kernel(ctx, counting, language, "k");
    uint32_t *outs[] = {test_alloc(ctx, SIZE), test_alloc(ctx, SIZE)};
    svmx_opencl other;
    assert_ok(svmx_device_get_opencl(ctx, 1, &other, sizeof other));
    layer->hold(other.queue);
    assert_ok(test_launch(mark, 1, N, svmx_write(outs[0], SIZE), device_tag()));
    for (size_t i = 0; i < 2; i++)
        assert_ok(svmx_launch(kernel, 0, &(svmx_grid){1, {N}, {4}},
                              ARGS(svmx_write(outs[i], SIZE), device_tag()), NULL));
    layer->let_go(other.queue);
    expect_on_first(ctx, outs[0], 0);
    expect_on_first(ctx, outs[1], N);
    svmx_kernel_release(mark);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(variables, strips_stream_through_the_first_device) {
    enum { WORDS = 1 << 16, STRIP = WORDS / 16 };
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = 3 * WORDS});
    test_need_analyzer(ctx);
    svmx_kernel *kernel = counted_kernel(ctx, counting, language, "k");
    uint32_t *out = test_alloc(ctx, 4 * WORDS);
    const svmx_grid grid = {1, {WORDS}, {64}};
    const svmx_arg args[] = {svmx_sliced(svmx_overwrite(out, 4 * WORDS), 4), device_tag()};
    assert_fails(svmx_launch(kernel, SVMX_ALL_DEVICES, &grid, args, 2, NULL), SVMX_ERROR_DEVICE_MEMORY,
                 "in one piece on device 0, since it uses program-scope variables");
    assert_ok(svmx_stream(kernel, &grid, args, 2, &(svmx_schedule){.chunk = STRIP}));
    for (uint32_t first = 0; first < WORDS; first += STRIP)
        assert_holds(ctx, out + first, ((uint32_t[]){first, 1}), 8);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
