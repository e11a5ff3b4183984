/* Drivers that lose track of programs and their builds. */
#include "drivers.h"

static cl_kernel kernel_without_program(rig r, unsigned device) {
    cl_program program = build_own(opencl_of(r.ctx, device));
    cl_kernel kernel = clCreateKernel(program, "ramp", NULL);
    cr_assert_not_null(kernel);
    clReleaseProgram(program);
    cr_assert_eq(clRetainProgram(program), CL_INVALID_PROGRAM);
    return kernel;
}

/* Intel's CPU runtime forgets such a program. */
Test(programs, a_kernel_outlives_its_released_program) {
    const layer_control *layer = driver_load("VENDOR=intel MAX_ALLOC=1M FORGETS_PROGRAMS=1");
    const rig r = rig_open(TEST_AUTO, 2);
    const cl_kernel own[] = {kernel_without_program(r, 0), kernel_without_program(r, 1)};
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_from_opencl(r.ctx, own, &kernel));
    clReleaseKernel(own[0]);
    clReleaseKernel(own[1]);

    /* One buffer is SVM and the other is not, so each device needs a second cl_kernel. */
    const words buffers[] = {words_alloc(r, 1000), words_alloc(r, 1 << 20)};
    for (uint32_t round = 0; round < 4; round++) {
        uint32_t *word = buffers[round % 2].shared;
        assert_ok(
            test_launch(kernel, round / 2, ITEMS, svmx_overwrite(word, WORDS(1)), U32(1), U32(round + 1)));
        assert_holds(r.ctx, word, &(uint32_t){round + 1}, WORDS(1));
    }
    svmx_kernel_release(kernel);
    words_free(r, buffers[0]);
    words_free(r, buffers[1]);
    driver_close(layer, r);
}

/* Fails the test unless each device of the context runs a build with the mark that `expected` has for it. */
static void assert_marks(svmx_context *ctx, const uint32_t *expected) {
    static const char source[] = "#ifndef SVMX__MARK\n#define SVMX__MARK 0\n#endif\n"
                                 "kernel void tell(global uint *mark) { *mark = SVMX__MARK; }\n";
    const unsigned count = svmx_device_count(ctx);
    svmx_kernel *kernel = test_kernel(ctx, source, "tell");
    uint32_t *marks = test_alloc(ctx, WORDS(count));
    for (unsigned device = 0; device < count; device++)
        assert_ok(test_launch(kernel, device, 1, svmx_overwrite(marks + device, WORDS(1))));
    assert_holds(ctx, marks, expected, WORDS(count));
    svmx_kernel_release(kernel);
}

Test(programs, no_two_devices_share_a_build_on_pocl_5) {
    const layer_control *layer = driver_load("DRIVER_VERSION=5.0+debian");
    svmx_context *first = test_open(TEST_COPY, 1), *second = test_open(TEST_COPY, 1);
    assert_marks(first, (const uint32_t[]){1});
    assert_marks(second, (const uint32_t[]){2});
    svmx_context_release(first);
    /* One physical device is named twice here. */
    svmx_context *third = test_open(TEST_COPY, 3);
    assert_marks(third, (const uint32_t[]){1, 3, 4});
    svmx_context_release(second);
    svmx_context_release(third);
    layer->check_leaks();
}

Test(programs, at_most_two_devices_share_a_build_on_pocl_3_1) {
    driver_load("DRIVER_VERSION=3.1+debian");
    svmx_context *ctx = test_open(TEST_COPY, 3);
    svmx_device_info device;
    assert_ok(svmx_device_get_info(ctx, 0, &device, sizeof device));
    if (!strstr(device.name, "pthread"))
        cr_skip_test("later versions of PoCL give that driver another name");
    assert_marks(ctx, (const uint32_t[]){1, 1, 2});
    svmx_context_release(ctx);
}

Test(programs, devices_share_builds_on_pocl_6) {
    driver_load("DRIVER_VERSION=6.0");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    assert_marks(ctx, (const uint32_t[]){0, 0});
    svmx_context_release(ctx);
}

Test(programs, a_build_that_pocl_fails_for_no_reason_gets_three_tries) {
    static const char source[] = "kernel void nothing(void) {}";
    const layer_control *layer = driver_load("SPURIOUS_BUILDS=5");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_program *program;
    assert_fails(svmx_program_build(ctx, source, NULL, &program), SVMX_ERROR_BUILD, "does not build");
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    svmx_program_release(program);
    svmx_context_release(ctx);
    layer->check_leaks();
}

/* On the real driver, with no layer. PoCL before 6.0 aborts here if the devices share one build. */
Test(programs, many_devices_run_one_kernel_on_growing_grids) {
    static const char source[] = "kernel void count(global uint *items) {\n"
                                 "    uint x = 1;\n"
                                 "    for (uint i = 0; i < 3000; i++) x = x * x + i;\n"
                                 "    atomic_add(items, x != 7);\n"
                                 "}\n";
    enum { DEVICES = 6, GROUP = 8 };
    setenv("POCL_MAX_PTHREAD_COUNT", "8", 1);
    /* The compiler's defaults: the fault needs code for several kinds of grid, and the loop is long. */
    unsetenv("POCL_WORK_GROUP_SPECIALIZATION");
    unsetenv("POCL_EXTRA_BUILD_FLAGS");
    svmx_context *ctx = test_open(TEST_COPY, DEVICES);
    svmx_kernel *kernel = test_kernel(ctx, source, "count");
    uint32_t expected = 0, *items = test_alloc(ctx, WORDS(1));
    const svmx_arg arg = svmx_update(items, WORDS(1), SVMX_ADD, SVMX_U32);
    for (unsigned launch = 1; launch <= 100 * DEVICES; launch++) {
        const svmx_grid grid = {1, {(size_t)launch * GROUP}, {GROUP}};
        assert_ok(svmx_launch(kernel, launch % DEVICES, &grid, &arg, 1, NULL));
        expected += launch * GROUP;
        if (launch % DEVICES == 0)
            assert_ok(svmx_sync(ctx));
    }
    assert_holds(ctx, items, &expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
