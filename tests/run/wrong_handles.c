/* Handles that are NULL, released, of another kind or of another context. */
#include "rig.h"

static const size_t one = 1, zeros[3], ones[] = {1, 1, 1};
static cl_uint word;

typedef struct handles {
    cl_context context;
    cl_command_queue queue;
    cl_mem memory;
    cl_sampler sampler;
    cl_program program;
    cl_kernel kernel;
    cl_event event;
} handles;

static void try_context(cl_context bad) {
    const char *source = " ";
    gives(CL_INVALID_CONTEXT, clRetainContext(bad));
    gives(CL_INVALID_CONTEXT, clReleaseContext(bad));
    gives(CL_INVALID_CONTEXT, clGetContextInfo(bad, CL_CONTEXT_NUM_DEVICES, 4, &word, NULL));
    refuses(CL_INVALID_CONTEXT, clCreateCommandQueue(bad, rig.first, 0, &status));
    refuses(CL_INVALID_CONTEXT, clCreateBuffer(bad, 0, 4, NULL, &status));
    refuses(CL_INVALID_CONTEXT, clCreateSampler(bad, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &status));
    refuses(CL_INVALID_CONTEXT, clCreateProgramWithSource(bad, 1, &source, NULL, &status));
    refuses(CL_INVALID_CONTEXT, clCreateUserEvent(bad, &status));
    cr_expect_null(clSVMAlloc(bad, 0, 4, 0));
}

static void try_queue(cl_command_queue bad, const handles *good) {
    gives(CL_INVALID_COMMAND_QUEUE, clRetainCommandQueue(bad));
    gives(CL_INVALID_COMMAND_QUEUE, clReleaseCommandQueue(bad));
    gives(CL_INVALID_COMMAND_QUEUE, clFlush(bad));
    gives(CL_INVALID_COMMAND_QUEUE, clFinish(bad));
    gives(CL_INVALID_COMMAND_QUEUE, clEnqueueMarkerWithWaitList(bad, 0, NULL, NULL));
    gives(CL_INVALID_COMMAND_QUEUE,
          clEnqueueReadBuffer(bad, good->memory, CL_TRUE, 0, 4, &word, 0, NULL, NULL));
    gives(CL_INVALID_COMMAND_QUEUE,
          clEnqueueNDRangeKernel(bad, good->kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    gives(CL_INVALID_COMMAND_QUEUE, clEnqueueSVMMemcpy(bad, CL_TRUE, &word, &one, 4, 0, NULL, NULL));
}

static void try_memory(cl_mem bad, const handles *good) {
    const cl_buffer_region region = {0, 4};
    gives(CL_INVALID_MEM_OBJECT, clRetainMemObject(bad));
    gives(CL_INVALID_MEM_OBJECT, clReleaseMemObject(bad));
    gives(CL_INVALID_MEM_OBJECT, clGetMemObjectInfo(bad, CL_MEM_TYPE, 4, &word, NULL));
    refuses(CL_INVALID_MEM_OBJECT, clCreateSubBuffer(bad, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    gives(CL_INVALID_MEM_OBJECT, clEnqueueWriteBuffer(rig.a, bad, CL_TRUE, 0, 4, &word, 0, NULL, NULL));
    gives(CL_INVALID_MEM_OBJECT, clEnqueueCopyBuffer(rig.a, good->memory, bad, 0, 0, 4, 0, NULL, NULL));
    gives(CL_INVALID_MEM_OBJECT, clEnqueueFillBuffer(rig.a, bad, &word, 4, 0, 4, 0, NULL, NULL));
    gives(CL_INVALID_MEM_OBJECT,
          clEnqueueReadImage(rig.a, bad, CL_TRUE, zeros, ones, 0, 0, &word, 0, NULL, NULL));
    gives(CL_INVALID_MEM_OBJECT, clEnqueueMigrateMemObjects(rig.a, 1, &bad, 0, 0, NULL, NULL));
    refuses(CL_INVALID_MEM_OBJECT,
            clEnqueueMapBuffer(rig.a, bad, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &status));
    gives(CL_INVALID_MEM_OBJECT, clEnqueueUnmapMemObject(rig.a, bad, &word, 0, NULL, NULL));
    if (bad)
        gives(CL_INVALID_MEM_OBJECT, clSetKernelArg(good->kernel, 0, sizeof bad, &bad));
}

static void try_program(cl_program bad) {
    gives(CL_INVALID_PROGRAM, clRetainProgram(bad));
    gives(CL_INVALID_PROGRAM, clReleaseProgram(bad));
    gives(CL_INVALID_PROGRAM, clBuildProgram(bad, 0, NULL, NULL, NULL, NULL));
    gives(CL_INVALID_PROGRAM, clGetProgramBuildInfo(bad, rig.first, CL_PROGRAM_BUILD_STATUS, 4, &word, NULL));
    refuses(CL_INVALID_PROGRAM, clLinkProgram(rig.context, 0, NULL, NULL, 1, &bad, NULL, NULL, &status));
    refuses(CL_INVALID_PROGRAM, clCreateKernel(bad, "scale", &status));
}

static void try_kernel(cl_kernel bad) {
    gives(CL_INVALID_KERNEL, clRetainKernel(bad));
    gives(CL_INVALID_KERNEL, clReleaseKernel(bad));
    gives(CL_INVALID_KERNEL, clSetKernelArg(bad, 2, 4, &word));
    gives(CL_INVALID_KERNEL, clGetKernelInfo(bad, CL_KERNEL_NUM_ARGS, 4, &word, NULL));
    gives(CL_INVALID_KERNEL, clEnqueueNDRangeKernel(rig.a, bad, 1, NULL, &one, NULL, 0, NULL, NULL));
    refuses(CL_INVALID_KERNEL, clCloneKernel(bad, &status));
}

static void try_event(cl_event bad) {
    gives(CL_INVALID_EVENT, clRetainEvent(bad));
    gives(CL_INVALID_EVENT, clReleaseEvent(bad));
    gives(CL_INVALID_EVENT, clWaitForEvents(1, &bad));
    gives(CL_INVALID_EVENT, clSetUserEventStatus(bad, CL_COMPLETE));
    gives(CL_INVALID_EVENT, clGetEventInfo(bad, CL_EVENT_COMMAND_TYPE, 4, &word, NULL));
    gives(CL_INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(rig.a, 1, &bad, NULL));
}

static void try_all(const handles *bad, const handles *good) {
    try_context(bad->context);
    try_queue(bad->queue, good);
    try_memory(bad->memory, good);
    try_program(bad->program);
    try_kernel(bad->kernel);
    try_event(bad->event);
    gives(CL_INVALID_SAMPLER, clRetainSampler(bad->sampler));
    gives(CL_INVALID_SAMPLER, clReleaseSampler(bad->sampler));
}

static void try_device(cl_device_id bad, const handles *good) {
    gives(CL_INVALID_DEVICE, clGetDeviceInfo(bad, CL_DEVICE_ADDRESS_BITS, 4, &word, NULL));
    refuses(CL_INVALID_DEVICE, clCreateContext(NULL, 1, &bad, NULL, NULL, &status));
    refuses(CL_INVALID_DEVICE, clCreateCommandQueue(rig.context, bad, 0, &status));
    gives(CL_INVALID_DEVICE,
          clGetProgramBuildInfo(good->program, bad, CL_PROGRAM_BUILD_STATUS, 4, &word, NULL));
    gives(CL_INVALID_DEVICE, clBuildProgram(rig_source(" "), 1, &bad, NULL, NULL, NULL));
}

static void try_foreign(const handles *other, const handles *good) {
    gives(CL_INVALID_CONTEXT, clEnqueueReadBuffer(rig.a, other->memory, CL_TRUE, 0, 4, &word, 0, NULL, NULL));
    gives(CL_INVALID_CONTEXT,
          clEnqueueCopyBuffer(rig.a, good->memory, other->memory, 0, 0, 4, 0, NULL, NULL));
    gives(CL_INVALID_CONTEXT,
          clEnqueueNDRangeKernel(other->queue, good->kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    gives(CL_INVALID_CONTEXT, clEnqueueMarkerWithWaitList(rig.a, 1, &other->event, NULL));
    gives(CL_INVALID_CONTEXT, clWaitForEvents(2, (cl_event[]){good->event, other->event}));
    if (rig.last != rig.first)
        refuses(CL_INVALID_DEVICE, clCreateCommandQueue(other->context, rig.last, 0, &status));
}

Test(wrong_handles, are_refused) {
    rig_open();
    handles good = {.memory = rig_buffer(0, 4, NULL), .event = rig_user_event()};
    good.kernel = scaling(good.memory, good.memory, 1);
    good.program = INFO(cl_program, clGetKernelInfo, good.kernel, CL_KERNEL_PROGRAM);
    must(clSetUserEventStatus(good.event, CL_COMPLETE));
    try_all(&(handles){0}, &good);
    try_device(NULL, &good);
    try_device((cl_device_id)rig.context, &good);
    try_all(&(handles){(cl_context)rig.a, (cl_command_queue)rig.context, (cl_mem)good.kernel,
                       (cl_sampler)good.memory, (cl_program)good.event, (cl_kernel)good.program,
                       (cl_event)rig.first},
            &good);

    const char *source = " ";
    handles other = {.context = made(clCreateContext(NULL, 1, &rig.first, NULL, NULL, &status))};
    other.queue = made(clCreateCommandQueue(other.context, rig.first, 0, &status));
    other.memory = made(clCreateBuffer(other.context, 0, 4, NULL, &status));
    other.sampler =
        made(clCreateSampler(other.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &status));
    other.program = made(clCreateProgramWithSource(other.context, 1, &source, NULL, &status));
    other.kernel = made(clCreateKernel(good.program, "scale", &status));
    other.event = made(clCreateUserEvent(other.context, &status));
    must(clSetUserEventStatus(other.event, CL_COMPLETE));
    try_foreign(&other, &good);

    must(clReleaseEvent(other.event));
    must(clReleaseKernel(other.kernel));
    must(clReleaseProgram(other.program));
    must(clReleaseSampler(other.sampler));
    must(clReleaseMemObject(other.memory));
    must(clReleaseCommandQueue(other.queue));
    must(clReleaseContext(other.context));
    try_all(&other, &good);
    rig_close();
}
