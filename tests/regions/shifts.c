/* Any kernel runs rightly on a device that holds only a late part of its range, or else gets more of it. */
#include "common.h"

#include <CL/cl.h>

/* ROW agrees with shifts.cl. */
enum { DEVICES = 3, ROWS = 24, ROW = 1024, WORDS = ROWS * ROW, BYTES = 4 * WORDS };

static svmx_arg rows_of(deed what, table t) {
    return svmx_sliced(range_for(what, t.words, t.count), 4 * ROW);
}

static void split(rig *r, svmx_program *program, const char *name, size_t local, const svmx_arg *args,
                  size_t count) {
    const svmx_schedule equal = equal_shares();
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(program, name, &kernel));
    assert_ok(svmx_launch_split(kernel, &(svmx_grid){1, {ROWS}, {local}}, args, count, &equal, NULL));
    svmx_kernel_release(kernel);
    assert_ok(svmx_sync(r->ctx));
}

/* Expects that each row's first word has gained `amount`, and that word of `from` if it has any. */
static void assert_gained(rig *r, table to, uint32_t amount, table from) {
    for (size_t word = 0; word < WORDS; word += ROW)
        to.expected[word] += amount + (from.words ? from.expected[word] : 0);
    assert_right(r, to);
}

static bool on_oclgrind(void) {
    const char *driver = getenv("SVMX_TEST_DRIVER");
    return driver && strcmp(driver, "oclgrind") == 0;
}

static void with_image(rig *r, svmx_program *program, table to) {
    svmx_device_info info;
    svmx_arg samplers[DEVICES];
    cl_sampler made[DEVICES];
    assert_ok(svmx_device_get_info(r->ctx, 0, &info, sizeof info));
    if (!info.images)
        return;
    const table pixels = table_new(r, 4 * 2 * 2);
    const svmx_image_format format = {CL_RGBA, CL_UNSIGNED_INT32, 2, 2};
    for (unsigned d = 0; d < DEVICES; d++) {
        svmx_opencl objects;
        assert_ok(svmx_device_get_opencl(r->ctx, d, &objects, sizeof objects));
        made[d] =
            clCreateSampler(objects.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
        samplers[d] = svmx_cl_sampler(made[d]);
    }
    split(
        r, program, "with_image", 4,
        ARGS(svmx_image(pixels.words, pixels.size, &format), svmx_per_device(samplers), rows_of(WRITES, to)));
    assert_gained(r, to, pixels.expected[4], (table){0});
    for (unsigned d = 0; d < DEVICES; d++)
        clReleaseSampler(made[d]);
}

static void every_kind_of_parameter(test_setup setup) {
    const struct {
        int8_t tag;
        uint64_t wide;
        int16_t parts[3];
    } record = {2, (uint64_t)4 << 32, {0, 0, 8}};
    rig *r = rig_open(setup, DEVICES, (svmx_options){0});
    svmx_program *program = build_file(r->ctx, "shifts.cl", NULL);
    const table to = table_new(r, WORDS);
    const table from = table_new(r, WORDS);
    const table small = table_new(r, ROWS);
    const svmx_arg rows = rows_of(WRITES, to);

    split(r, program, "with_local_argument", 0, ARGS(rows, svmx_local(16)));
    assert_gained(r, to, 4, (table){0});
    split(r, program, "with_values", 4,
          ARGS(VALUE(int8_t, 1), rows, svmx_value(&record, sizeof record), VALUE(uint32_t, 16),
               svmx_value((uint32_t[4]){0, 0, 32}, 16), svmx_value((float[4]){0, 0, 0, 64}, 16),
               VALUE(uint16_t, 128)));
    assert_gained(r, to, 255, (table){0});
    split(r, program, "with_pointers", 4,
          ARGS(rows, rows_of(READS, from), svmx_null(), svmx_read(small.words, small.size)));
    assert_gained(r, to, small.expected[1], from);
    split(r, program, "with_constant_rows", 4,
          ARGS(rows, svmx_sliced(svmx_read(small.words, small.size), 4)));
    for (size_t row = 0; row < ROWS; row++)
        to.expected[row * ROW] += small.expected[row];
    assert_right(r, to);
    with_image(r, program, to);
    cr_assert_leq(peak_of(r, DEVICES - 1), 1.25 * 2 * BYTES / DEVICES);
    svmx_program_release(program);

    /* Oclgrind cannot call a kernel that declares local memory, so there the last device holds all. */
    program = build_file(r->ctx, "shifts.cl", "-DLOCAL_ARRAY");
    split(r, program, "with_local_array", 0, ARGS(rows, rows_of(READS, from)));
    assert_gained(r, to, 0, from);
    if (!on_oclgrind())
        cr_assert_leq(peak_of(r, DEVICES - 1), 1.25 * 2 * BYTES / DEVICES);
    svmx_program_release(program);
    rig_close(r);
}

Test(shifts, every_kind_of_parameter_coarse) {
    every_kind_of_parameter((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED});
}

Test(shifts, every_kind_of_parameter_copy) {
    every_kind_of_parameter(TEST_COPY);
}

TEST_STRATEGIES(shifts, tracked_and_large_ranges) {
    static const pattern near = {1, {ROW}, 3, ROW / 2 + 1};
    const svmx_grid grid = {1, {ROWS - 2}, {2}};
    rig *r = rig_open(setup, DEVICES, (svmx_options){0});
    const table t = table_new(r, WORDS);
    pattern p = near;
    const svmx_arg args[] = {
        svmx_region(svmx_tracked(t.words, BYTES, SVMX_ADD, SVMX_U32), by_taps, &p),
        svmx_halo(svmx_tracked(t.words, BYTES, SVMX_ADD, SVMX_U32), 4 * ROW, 0, 4 * ROW),
        svmx_large(region_of(UPDATES, t, by_taps, &near)),
        svmx_region(svmx_large(range_for(UPDATES, t.words, WORDS)), by_taps, &p),
    };
    svmx_kernel *kernels[] = {rig_kernel(r, "scatter_tracked"), rig_kernel(r, "scatter_large")};
    for (uint32_t i = 0; i < COUNT(args); i++) {
        for (way how = SPLIT; how <= test_scale(IN_CHUNKS, SPLIT); how++) {
            assert_ok(go(how, kernels[i / 2], DEVICES, &grid, SCATTER_ARGS(args[i], &near, i + 1)));
            model_scatter(&grid, t, &near, i + 1);
        }
        assert_right(r, t);
    }
    rig_close(r);
}

Test(shifts, work_item_functions_describe_the_whole_grid) {
    static const pattern tile = {0, {1, 64}, 1};
    const svmx_grid grid = {2, {12, 4}, {2, 2}, {3, 1}};
    rig *r = rig_open(TEST_COPY, DEVICES, (svmx_options){0});
    svmx_kernel *kernel = test_kernel(
        r->ctx,
        "kernel void k(global uint *to) {\n"
        "    to[get_global_id(1) * 64 + get_global_id(0)] = get_group_id(0) +\n"
        "        (get_num_groups(0) << 8) + (get_global_size(0) << 16) + (get_global_offset(0) << 24);\n"
        "}\n",
        "k");
    const table t = table_new(r, 64 * 5);
    svmx_schedule schedule = equal_shares();
    schedule.dimension = SVMX_DIMENSION_X;
    const svmx_arg arg = region_of(OVERWRITES, t, by_taps, &tile);
    for (int streamed = 0; streamed < 2; streamed++) {
        assert_ok(svmx_fill(r->ctx, t.words, t.size, "", 1));
        memset(t.expected, 0, t.size);
        assert_ok(streamed ? svmx_stream(kernel, &grid, &arg, 1, &schedule)
                           : svmx_launch_split(kernel, &grid, &arg, 1, &schedule, NULL));
        for (uint32_t i = 0; i < 12 * 4; i++)
            t.expected[(1 + i / 12) * 64 + 3 + i % 12] = i % 12 / 2 + (6 << 8) + (12 << 16) + (3 << 24);
        assert_right(r, t);
    }
    svmx_kernel_release(kernel);
    rig_close(r);
}

/* Runs `scatter` of another origin on late columns. Only those travel, though no pointer can be shifted. */
static void scatter_late(rig *r, svmx_kernel *kernel) {
    static const pattern late = {WORDS / 2 + 3, {100}, 2, 7};
    for (deed what = WRITES; what <= UPDATES; what += UPDATES - WRITES) {
        const table t = table_new(r, WORDS);
        assert_ok(svmx_launch(kernel, 0, LINE(16), SCATTER_ARGS(region_of(what, t, by_taps, &late), &late, 1),
                              NULL));
        model_scatter(LINE(16), t, &late, 1);
        cr_assert_eq(arrived(counters_of(r, t, t)), 4 * 2 * 16);
        assert_right(r, t);
    }
    svmx_kernel_release(kernel);
    assert_ok(svmx_sync(r->ctx));
}

Test(shifts, kernels_without_source) {
    rig *r = rig_open(TEST_COPY, 1, (svmx_options){0});
    cl_program built;
    svmx_program *loaded;
    svmx_kernel *kernel;
    size_t size = 0;
    assert_ok(svmx_program_get_opencl(r->program, 0, &built));
    cr_assert_eq(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL), CL_SUCCESS);
    void *binary = malloc(size);
    cr_assert_eq(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL), CL_SUCCESS);
    assert_ok(svmx_program_load(r->ctx, (const void *[]){binary}, &size, &loaded));
    free(binary);
    assert_ok(svmx_kernel_create(loaded, "scatter", &kernel));
    svmx_program_release(loaded);
    scatter_late(r, kernel);

    cl_kernel own = clCreateKernel(built, "scatter", NULL);
    assert_ok(svmx_kernel_from_opencl(r->ctx, &own, &kernel));
    clReleaseKernel(own);
    scatter_late(r, kernel);
    rig_close(r);
}

/* A second build would have variables of its own. */
Test(shifts, variables_of_the_program_stay_one) {
    rig *r = rig_open((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED}, 1, (svmx_options){0});
    svmx_device_info info;
    assert_ok(svmx_device_get_info(r->ctx, 0, &info, sizeof info));
    if (strcmp(info.type, "cpu") != 0) {
        rig_close(r);
        cr_skip_test("a card's compiler may lack OpenCL C 2.0");
    }
    svmx_program *program;
    svmx_kernel *kernel;
    assert_ok(svmx_program_build(r->ctx,
                                 "global uint runs;\n"
                                 "kernel void count(global uint *to, uint word) { to[word] = ++runs; }\n",
                                 "-cl-std=CL2.0", &program));
    assert_ok(svmx_kernel_create(program, "count", &kernel));
    for (uint32_t run = 1; run <= 4; run++) {
        const table t = table_new(r, WORDS);
        const pattern word = {run % 2 ? 0 : WORDS - 1, {1}, 1};
        assert_ok(
            test_launch(kernel, 0, 1, region_of(WRITES, t, by_taps, &word), VALUE(uint32_t, word.base)));
        t.expected[word.base] = run;
        assert_right(r, t);
    }
    svmx_kernel_release(kernel);
    svmx_program_release(program);
    rig_close(r);
}
