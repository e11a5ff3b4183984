#include "rig.h"

enum { ITEMS = 64 };

test_rig rig;
static layer_counts accounted;

void rig_open(const char *settings) {
    char all[256];
    snprintf(all, sizeof all, "KEEP_GOING=1 %s", settings);
    rig.layer = layer_load(all);
    ok(clGetPlatformIDs(1, &rig.platform, NULL));
    ok(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, 2, rig.devices, NULL));
    rig.context = clCreateContext(NULL, 2, rig.devices, NULL, NULL, NULL);
    for (int i = 0; i < 2; i++)
        rig.queues[i] = clCreateCommandQueue(rig.context, rig.devices[i], 0, NULL);
    rig.buffer = rig_buffer(BYTES);
}

void rig_close(void) {
    rig_finish();
    if (rig.kernel)
        ok(clReleaseKernel(rig.kernel));
    ok(clReleaseMemObject(rig.buffer));
    for (int i = 0; i < 2; i++)
        ok(clReleaseCommandQueue(rig.queues[i]));
    ok(clReleaseContext(rig.context));
    rig.layer->check_leaks();
    rig_expect_none();
}

void rig_expect(layer_violation kind) {
    const layer_counts now = rig.layer->counts();
    const uint64_t expected = now.violations_of[kind] - accounted.violations_of[kind];
    cr_assert_gt(expected, 0, "violation %d was not reported", kind);
    cr_assert_eq(now.violations - accounted.violations, expected, "another kind than %d was reported", kind);
    accounted = now;
}

void rig_expect_none(void) {
    cr_assert_eq(rig.layer->counts().violations, accounted.violations, "a right program was reported");
}

cl_mem rig_buffer(size_t size) {
    cl_mem buffer = clCreateBuffer(rig.context, CL_MEM_READ_WRITE, size, NULL, NULL);
    cr_assert_not_null(buffer);
    return buffer;
}

cl_int rig_build(const char *source, const char *options) {
    cl_program program = clCreateProgramWithSource(rig.context, 1, &source, NULL, NULL);
    const cl_int status = clBuildProgram(program, 1, rig.devices, options, NULL, NULL);
    ok(clReleaseProgram(program));
    return status;
}

cl_kernel rig_kernel(void) {
    const char *source = "kernel void add(global uint *a, global uint *b, uint n) {\n"
                         "    if (n != 0 && a[get_global_id(0)] != ~n) a[get_global_id(0)] += n;\n"
                         "}\n";
    if (!rig.kernel) {
        cl_program program = clCreateProgramWithSource(rig.context, 1, &source, NULL, NULL);
        ok(clBuildProgram(program, 0, NULL, "", NULL, NULL));
        rig.kernel = clCreateKernel(program, "add", NULL);
        ok(clReleaseProgram(program));
        ok(clSetKernelArg(rig.kernel, 1, sizeof(cl_mem), NULL));
    }
    return rig.kernel;
}

cl_int rig_run(unsigned device, cl_uint n, cl_event *event) {
    const size_t items = ITEMS;
    ok(clSetKernelArg(rig_kernel(), 2, sizeof n, &n));
    return clEnqueueNDRangeKernel(rig.queues[device], rig.kernel, 1, NULL, &items, &items, 0, NULL, event);
}

cl_int rig_add(unsigned device, cl_mem buffer, cl_uint n, cl_event *event) {
    ok(clSetKernelArg(rig_kernel(), 0, sizeof(cl_mem), &buffer));
    return rig_run(device, n, event);
}

cl_int rig_add_svm(unsigned device, void *svm, cl_uint n) {
    ok(clSetKernelArgSVMPointer(rig_kernel(), 0, svm));
    return rig_run(device, n, NULL);
}

cl_int rig_fill(unsigned device, cl_mem buffer, cl_uint value, const cl_event *after, cl_event *event) {
    return clEnqueueFillBuffer(rig.queues[device], buffer, &value, sizeof value, 0, ITEMS * sizeof value,
                               after ? 1 : 0, after, event);
}

cl_uint rig_first_word(unsigned device, cl_mem buffer) {
    cl_uint word = 0;
    ok(clEnqueueReadBuffer(rig.queues[device], buffer, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL));
    return word;
}

cl_int rig_state(cl_event event) {
    cl_int state = CL_QUEUED;
    ok(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

void rig_finish(void) {
    for (int i = 0; i < 2; i++)
        ok(clFinish(rig.queues[i]));
}
