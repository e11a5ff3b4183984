/* A linked kernel runs by the driver's own calls, on leases. These run with --split always and small budgets.
 */
#include "rig.h"

#include <pthread.h>
#include <stdatomic.h>

static cl_kernel linked_copy(void) {
    cl_program object = rig_source("kernel void copy(global uint *from, global uint *to) { *to = *from; }");
    must(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program program = made(clLinkProgram(rig.context, 0, NULL, NULL, 1, &object, NULL, NULL, &status));
    cl_kernel kernel = rig_kernel_of(program, "copy");
    must(clReleaseProgram(program));
    return kernel;
}

static atomic_bool done;
static atomic_int failure;

static void *launch_until_done(void *kernel) {
    while (!done && !failure) {
        const cl_int status =
            clEnqueueNDRangeKernel(rig.b, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        failure = status ? status : clFinish(rig.b);
    }
    return NULL;
}

/* Its target is a small part of a buffer that no member could hold. */
Test(linked, kernels_take_only_their_bytes_and_tear_no_split_launch) {
    static cl_uint words[WORDS], expected[WORDS];
    pthread_t thread;
    rig_open();
    fill_randomly(words, BYTES, 1);
    cl_mem shared = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, words), out = rig_buffer(0, BYTES, NULL);
    const cl_ulong memory = INFO(cl_ulong, clGetDeviceInfo, rig.first, CL_DEVICE_GLOBAL_MEM_SIZE);
    cl_mem part = rig_sub_buffer(rig_buffer(0, memory / 4 * 3, NULL), 0, sub_buffer_step(), 4);
    cl_kernel copy = linked_copy(), scale = scaling(shared, out, 3);
    set_arg(copy, 0, cl_mem, shared);
    set_arg(copy, 1, cl_mem, part);
    must(try_launch(rig.b, copy, 1));
    cr_assert_eq(pthread_create(&thread, NULL, launch_until_done, copy), 0);
    cl_int status = CL_SUCCESS;
    for (size_t n = 0; n < test_scale(400, 4) && status == CL_SUCCESS; n++) {
        status = clEnqueueNDRangeKernel(rig.a, scale, 1, NULL, &(size_t){WORDS}, NULL, 0, NULL, NULL);
        status = status || n % 4 ? status : clFinish(rig.a);
    }
    done = true;
    pthread_join(thread, NULL);
    must(status);
    must(failure);
    scale_on_host(words, expected, 3, WORDS);
    assert_buffer(rig.a, out, expected, BYTES);
    assert_buffer(rig.b, part, words, 4);
    rig_close();
}
