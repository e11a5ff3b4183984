/* The user's own kernel, on a driver that forgets its program, as Intel's CPU runtime does. */
#include "drivers.h"

static cl_kernel kernel_without_program(rig r, unsigned device) {
    svmx_opencl cl;
    assert_ok(svmx_device_get_opencl(r.ctx, device, &cl, sizeof cl));
    char *source = read_source("words.cl");
    cl_program program = clCreateProgramWithSource(cl.context, 1, (const char **)&source, NULL, NULL);
    free(source);
    cr_assert_eq(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, "ramp", NULL);
    cr_assert_not_null(kernel);
    clReleaseProgram(program);
    cr_assert_eq(clRetainProgram(program), CL_INVALID_PROGRAM);
    return kernel;
}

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
