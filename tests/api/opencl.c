/* The program's own queues, kernels, binaries and memory objects. Some drivers fail when two threads call
 * them at once, so these tests call OpenCL only while svmx is idle. */
#include "common.h"

#include <CL/cl.h>

enum { COUNT = 300 };

static void use_on_both(rig r) {
    const words w = words_alloc(r, COUNT);
    ramp(r, 0, w, 1);
    bump(r, 1, words_part(w, 3, 100), 2);
    hit(r, 0, w, 500, 1);
    hit(r, 1, w, 500, 2);
    assert_words(r, w);
    words_free(r, w);
}

Test(opencl, a_context_from_own_queues) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    cl_device_id device = opencl_of(ctx, 0).device;
    svmx_context_release(ctx);

    cl_command_queue queues[2];
    for (size_t i = 0; i < 2; i++) {
        cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        queues[i] = clCreateCommandQueue(context, device, 0, NULL);
        cr_assert_not_null(queues[i]);
        clReleaseContext(context);
    }
    assert_fails(svmx_context_from_queues(queues, 0, NULL, &ctx), SVMX_ERROR_INVALID, "queue");
    assert_ok(svmx_context_from_queues(queues, 2, NULL, &ctx));
    cr_assert_eq(svmx_device_count(ctx), 2);
    for (unsigned i = 0; i < 2; i++) {
        cr_assert_eq(opencl_of(ctx, i).queue, queues[i]);
        clReleaseCommandQueue(queues[i]);
    }
    const rig r = rig_on(ctx, "words.cl");
    use_on_both(r);
    rig_close(r);
}

TEST_STRATEGIES(opencl, own_kernels_and_memory) {
    svmx_context *ctx = test_open(setup, 2);
    cl_kernel own[2];
    cl_mem memory[2];
    for (unsigned device = 0; device < 2; device++) {
        uint32_t in[COUNT];
        for (uint32_t i = 0; i < COUNT; i++)
            in[i] = 1000 * device + i;
        const svmx_opencl cl = opencl_of(ctx, device);
        cl_program program = build_own(cl);
        own[device] = clCreateKernel(program, "derive", NULL);
        memory[device] = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof in, in, NULL);
        cr_assert(own[device] && memory[device]);
        clReleaseProgram(program);
    }
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_from_opencl(ctx, own, &kernel));
    clReleaseKernel(own[0]);
    clReleaseKernel(own[1]);

    uint32_t expected[2 * COUNT], *out = test_alloc(ctx, sizeof expected);
    const svmx_arg each[] = {svmx_cl_mem(memory[0]), svmx_cl_mem(memory[1])};
    for (unsigned device = 0; device < 2; device++) {
        assert_ok(test_launch(kernel, device, ITEMS, svmx_per_device(each),
                              svmx_overwrite(out + COUNT * device, WORDS(COUNT)), U32(COUNT)));
        for (uint32_t i = 0; i < COUNT; i++)
            expected[COUNT * device + i] = 2 * (1000 * device + i) + 1;
    }
    assert_holds(ctx, out, expected, sizeof expected);

    /* The parameter that held a cl_mem now takes a range, which may be SVM, and then a cl_mem again. */
    assert_ok(test_launch(kernel, 0, ITEMS, svmx_read(out + COUNT, 4), svmx_overwrite(out, 4), U32(1)));
    assert_ok(test_launch(kernel, 0, ITEMS, each[0], svmx_overwrite(out + 1, 4), U32(1)));
    expected[0] = 2 * expected[COUNT] + 1;
    expected[1] = 1;
    assert_holds(ctx, out, expected, sizeof expected);
    cr_assert_neq(test_launch(kernel, SVMX_ALL_DEVICES, ITEMS, each[0], svmx_null(), U32(0)), SVMX_OK);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    clReleaseMemObject(memory[0]);
    clReleaseMemObject(memory[1]);
}

Test(opencl, programs_from_binaries) {
    rig r = {.ctx = test_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2), .devices = 2};
    void *binaries[2];
    size_t sizes[2];
    for (unsigned device = 0; device < 2; device++) {
        cl_program program = build_own(opencl_of(r.ctx, device));
        cr_assert_eq(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *sizes, &sizes[device], NULL),
                     CL_SUCCESS);
        binaries[device] = malloc(sizes[device]);
        cr_assert_eq(
            clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof *binaries, &binaries[device], NULL),
            CL_SUCCESS);
        clReleaseProgram(program);
    }
    assert_ok(svmx_program_load(r.ctx, (const void *const *)binaries, sizes, &r.program));
    free(binaries[0]);
    free(binaries[1]);
    use_on_both(r);
    rig_close(r);
}
