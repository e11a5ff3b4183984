#include "plain.h"

#include "outcome.h"
#include "util.h"

cl_context plain_context(const cl_device_id *ids, unsigned count) {
    cl_platform_id platform = NULL;
    if (!CL(clGetDeviceInfo, ids[0], CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL))
        return NULL;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int error;
    cl_context context = clCreateContext(properties, count, ids, NULL, NULL, &error);
    check_cl(error, "clCreateContext");
    return context;
}

cl_command_queue plain_queue(cl_context context, cl_device_id id, cl_command_queue_properties properties) {
    if (!going())
        return NULL;
    cl_int error;
    cl_command_queue queue = clCreateCommandQueue(context, id, properties, &error);
    check_cl(error, "clCreateCommandQueue");
    return queue;
}

static cl_program build(const plain_device *device, const char *source, const char *options) {
    cl_int error;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &error);
    if (!check_cl(error, "clCreateProgramWithSource"))
        return NULL;
    error = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (error == CL_SUCCESS)
        return program;
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size + 1, 1);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fail("clBuildProgram gave error %d: %s", error, log);
    free(log);
    clReleaseProgram(program);
    return NULL;
}

cl_program plain_program(plain_device *device, source_id id, const char *options) {
    if (going() && !device->programs[id])
        device->programs[id] = build(device, kernels_source(id), options);
    return device->programs[id];
}

void plain_start(plain_device *device, cl_device_id id, cl_context context) {
    *device = (plain_device){.id = id};
    if (!context)
        device->context = plain_context(&id, 1);
    else if (CL(clRetainContext, context))
        device->context = context;
    device->run = plain_queue(device->context, id, 0);
}

bool plain_open(plain_device *device, cl_device_id id, cl_context context) {
    plain_start(device, id, context);
    device->up = plain_queue(device->context, id, 0);
    device->down = plain_queue(device->context, id, 0);
    device->tally = plain_buffer(device, sizeof(tally));
    if (!going())
        plain_close(device);
    return going();
}

static void unpin(plain_device *device) {
    if (device->staging) {
        clEnqueueUnmapMemObject(device->run, device->pinned, device->staging, 0, NULL, NULL);
        clFinish(device->run);
    }
    plain_free(device->pinned);
    device->pinned = NULL;
    device->staging = NULL;
    device->staging_size = 0;
}

void plain_close(plain_device *device) {
    unpin(device);
    const cl_command_queue queues[] = {device->run, device->up, device->down};
    for (size_t i = 0; i < COUNT(queues); i++)
        if (queues[i]) {
            clFinish(queues[i]);
            clReleaseCommandQueue(queues[i]);
        }
    plain_free(device->tally);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        if (device->kernels[i])
            clReleaseKernel(device->kernels[i]);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (device->programs[i])
            clReleaseProgram(device->programs[i]);
    if (device->context)
        clReleaseContext(device->context);
    *device = (plain_device){0};
}

cl_mem plain_raw_buffer(const plain_device *device, cl_mem_flags flags, size_t size) {
    if (!going())
        return NULL;
    cl_int error;
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, size, NULL, &error);
    check_cl(error, "clCreateBuffer");
    return buffer;
}

cl_mem plain_buffer(plain_device *device, size_t size) {
    cl_mem buffer = plain_raw_buffer(device, 0, size);
    if (buffer) {
        plain_zero(device->run, buffer, size);
        plain_finish(device, 1);
    }
    return buffer;
}

void plain_free(cl_mem buffer) {
    if (buffer)
        clReleaseMemObject(buffer);
}

void plain_zero(cl_command_queue queue, cl_mem buffer, size_t size) {
    static const cl_uint zero[4];
    /* A wide pattern fills fastest, and pieces keep clear of any 32-bit count in a driver. */
    size_t width = size % sizeof zero == 0 ? sizeof zero : sizeof *zero;
    for (size_t at = 0; at < size; at += GIB)
        (void)CL(clEnqueueFillBuffer, queue, buffer, zero, width, at, smaller(GIB, size - at), 0, NULL, NULL);
}

char *plain_staging(plain_device *device, size_t size) {
    if (going() && size > device->staging_size) {
        unpin(device);
        device->pinned = plain_raw_buffer(device, CL_MEM_ALLOC_HOST_PTR, size);
        if (!device->pinned)
            return NULL;
        cl_int error;
        device->staging = clEnqueueMapBuffer(device->run, device->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                             0, size, 0, NULL, NULL, &error);
        if (check_cl(error, "clEnqueueMapBuffer"))
            device->staging_size = size;
    }
    return going() ? device->staging : NULL;
}

cl_kernel plain_create_kernel(cl_program program, const char *name) {
    if (!going())
        return NULL;
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    check_cl(error, "clCreateKernel");
    return kernel;
}

cl_kernel plain_kernel(plain_device *device, kernel_id id) {
    if (!device->kernels[id])
        device->kernels[id] =
            plain_create_kernel(plain_program(device, S_ROUNDS, kernels_options()), kernel_name(id));
    return device->kernels[id];
}

void plain_set_args(cl_kernel kernel, const plain_arg *args) {
    for (cl_uint i = 0; args[i].size; i++)
        if (args[i].value)
            (void)CL(clSetKernelArg, kernel, i, args[i].size, args[i].value);
}

void plain_enqueue(plain_device *device, cl_command_queue queue, kernel_id id, size_t items,
                   const plain_arg *args, cl_event after) {
    cl_kernel kernel = plain_kernel(device, id);
    plain_set_args(kernel, args);
    const size_t global = whole_groups(items);
    const size_t local = GROUP_SIZE;
    (void)CL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &global, &local, after ? 1 : 0,
             after ? &after : NULL, NULL);
}

void plain_run(plain_device *device, kernel_id id, size_t items, const plain_arg *args) {
    plain_enqueue(device, device->run, id, items, args, NULL);
}

void plain_flush(plain_device *devices, unsigned count) {
    for (unsigned d = 0; d < count; d++)
        (void)CL(clFlush, devices[d].run);
}

void plain_finish(plain_device *devices, unsigned count) {
    if (count > 1)
        plain_flush(devices, count);
    /* Even after a failure, so that nothing in flight outlives its memory. */
    for (unsigned d = 0; d < count; d++)
        if (devices[d].run)
            check_cl(clFinish(devices[d].run), "clFinish");
}

tally plain_take_tally(plain_device *device) {
    tally counted = {0};
    (void)CL(clEnqueueReadBuffer, device->run, device->tally, CL_TRUE, 0, sizeof counted, &counted, 0, NULL,
             NULL);
    plain_zero(device->run, device->tally, sizeof counted);
    return counted;
}

tally plain_digest(plain_device *device, cl_mem table, uint64_t words) {
    plain_run(device, K_DIGEST, walkers(words), ARGS(ARG(device->tally), ARG(table), ARG(words)));
    return plain_take_tally(device);
}
