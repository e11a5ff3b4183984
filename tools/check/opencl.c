/* The checks that make OpenCL calls of their own. */
#include "rules.h"

#include <CL/cl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 4 * MODEL_GROUP, BYTES = WORDS * sizeof(uint32_t) };

static void cl_ok(check_worker *worker, const char *call, cl_int error) {
    if (error != CL_SUCCESS)
        check_fail(worker, "%s failed with OpenCL error %d", call, error);
}

#define CALL(worker, function, ...) cl_ok(worker, #function, function(__VA_ARGS__))

static svmx_opencl objects_of(check_worker *worker, unsigned device) {
    svmx_opencl objects;
    check_ok(worker, svmx_device_get_opencl(worker->context, device, &objects, sizeof objects));
    return objects;
}

static svmx_device_info info_of(check_worker *worker, unsigned device) {
    svmx_device_info info;
    check_ok(worker, svmx_device_get_info(worker->context, device, &info, sizeof info));
    return info;
}

/* Returns one device's binary of a program. */
static void *binary_of(check_worker *worker, cl_program program, cl_device_id device, size_t *size) {
    cl_device_id devices[SVMX_MAX_DEVICES] = {0};
    size_t sizes[SVMX_MAX_DEVICES] = {0}, length;
    unsigned char *binaries[SVMX_MAX_DEVICES] = {0};
    CALL(worker, clGetProgramInfo, program, CL_PROGRAM_DEVICES, sizeof devices, devices, &length);
    size_t count = length / sizeof *devices, index = 0;
    while (index + 1 < count && devices[index] != device)
        index++;
    CALL(worker, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL);
    for (size_t i = 0; i < count; i++)
        if (!(binaries[i] = malloc(sizes[i] + 1)))
            check_fail(worker, "out of memory");
    CALL(worker, clGetProgramInfo, program, CL_PROGRAM_BINARIES, count * sizeof *binaries, binaries, NULL);
    for (size_t i = 0; i < count; i++)
        if (i != index)
            free(binaries[i]);
    *size = sizes[index];
    return binaries[index];
}

/* Returns the kernel `run`, built for a device's cl_context, or NULL if the source does not build. `binary`
 * may be NULL. */
static cl_kernel build(check_worker *worker, svmx_opencl objects, const char *source, const char *options,
                       void **binary, size_t *size) {
    cl_int error;
    cl_program program = clCreateProgramWithSource(objects.context, 1, &source, NULL, &error);
    cl_ok(worker, "clCreateProgramWithSource", error);
    cl_kernel kernel = NULL;
    if (clBuildProgram(program, 0, NULL, options, NULL, NULL) == CL_SUCCESS) {
        kernel = clCreateKernel(program, "run", &error);
        cl_ok(worker, "clCreateKernel", error);
        if (binary)
            *binary = binary_of(worker, program, objects.device, size);
    }
    CALL(worker, clReleaseProgram, program);
    return kernel;
}

/* A CPU's atomics reach all of the host's memory, whatever their scope. Other devices must name the scope. */
static cl_kernel build_counter(check_worker *worker, unsigned device) {
    static const char source[] =
        "kernel void run(global uint *count, uint rounds) {\n"
        "    for (uint i = 0; i < rounds; i++)\n"
        "#ifdef SCOPED\n"
        "        atomic_fetch_add_explicit((volatile global atomic_uint *)count, 1, memory_order_relaxed,\n"
        "                                  memory_scope_all_svm_devices);\n"
        "#else\n"
        "        atomic_inc(count);\n"
        "#endif\n"
        "}\n";
    svmx_device_info info = info_of(worker, device);
    const char *scoped =
        strstr(info.version, "OpenCL 2.") ? "-DSCOPED -cl-std=CL2.0" : "-DSCOPED -cl-std=CL3.0";
    return build(worker, objects_of(worker, device), source, strcmp(info.type, "cpu") == 0 ? "" : scoped,
                 NULL, NULL);
}

/* The devices of one cl_context and the host all count in one word of fine-grained SVM, without svmx. */
static void count_together(check_worker *worker, cl_context context, const cl_kernel *kernels,
                           unsigned devices) {
    enum { LAUNCHES = 8 };
    const size_t items = 1024, group = MODEL_GROUP;
    const cl_uint rounds = worker->small ? 4 : 64;
    atomic_uint *count = clSVMAlloc(
        context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, sizeof *count, 0);
    if (!count)
        check_fail(worker, "the driver claims SVM with atomics, and cannot allocate any");
    atomic_init(count, 0);
    unsigned expected = 0;
    for (unsigned i = 0; i < LAUNCHES * devices; i++) {
        cl_kernel kernel = kernels[i % devices];
        if (!kernel)
            continue;
        cl_command_queue queue = objects_of(worker, i % devices).queue;
        CALL(worker, clSetKernelArgSVMPointer, kernel, 0, (void *)count);
        CALL(worker, clSetKernelArg, kernel, 1, sizeof rounds, &rounds);
        CALL(worker, clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
        CALL(worker, clFlush, queue);
        for (size_t hit = 0; hit < items * rounds; hit++)
            (*count)++;
        expected += 2 * (unsigned)items * rounds;
    }
    for (unsigned device = 0; device < devices; device++)
        CALL(worker, clFinish, objects_of(worker, device).queue);
    if (*count != expected)
        check_fail(worker, "the driver claims atomics across devices, and counted %u of %u updates", *count,
                   expected);
    clSVMFree(context, (void *)count);
}

void check_atomics(check_worker *worker) {
    unsigned devices = svmx_device_count(worker->context);
    bool tried = false, seen[SVMX_MAX_DEVICES] = {false};
    for (unsigned first = 0; first < devices; first++) {
        cl_context context = objects_of(worker, first).context;
        cl_kernel kernels[SVMX_MAX_DEVICES] = {0};
        bool claimed = !seen[first], built = false;
        for (unsigned device = first; device < devices; device++)
            if (objects_of(worker, device).context == context) {
                seen[device] = true;
                claimed &= info_of(worker, device).svm == SVMX_SVM_ATOMICS;
                kernels[device] = claimed ? build_counter(worker, device) : NULL;
                built |= kernels[device] != NULL;
            }
        if (claimed && built)
            count_together(worker, context, kernels, devices);
        tried |= claimed && built;
        for (unsigned device = first; device < devices; device++)
            if (kernels[device])
                CALL(worker, clReleaseKernel, kernels[device]);
    }
    if (!tried)
        check_skip(worker, "no device has SVM atomics with all-devices scope");
}

static void expect_failure(check_worker *worker, const char *what, svmx_status status) {
    if (status != SVMX_ERROR_DEVICE)
        check_fail(worker, "%s returned %s after a failed command", what, svmx_status_name(status));
}

/* A lease that ends with a failed event is the one failure that every driver can be made to give. */
void check_failures(check_worker *worker) {
    svmx_context *context = worker->context;
    uint32_t *failed = check_alloc(worker, 3 * BYTES), *derived = failed + WORDS, *apart = derived + WORDS;
    cl_int error;
    cl_event event = clCreateUserEvent(objects_of(worker, worker->a).context, &error);
    cl_ok(worker, "clCreateUserEvent", error);
    CALL(worker, clSetUserEventStatus, event, CL_OUT_OF_RESOURCES);
    svmx_lease *lease;
    check_ok(worker, svmx_acquire(context, worker->a, svmx_write(failed, BYTES), &lease));
    check_ok(worker, svmx_release(context, lease, &event, 1));
    CALL(worker, clReleaseEvent, event);

    check_launch(worker, "peek", worker->b, WORDS, svmx_read(failed, BYTES), svmx_overwrite(derived, BYTES),
                 svmx_value(&(model_effect){.size = BYTES}, sizeof(model_effect)),
                 CHECK_UINT(sizeof *failed));
    check_launch(worker, "observe", worker->b, WORDS, svmx_write(apart, BYTES), svmx_null(), CHECK_UINT(7));
    expect_failure(worker, "sync", svmx_sync(context));
    expect_failure(worker, "a map of the range", svmx_map(context, failed, BYTES, SVMX_READ));
    expect_failure(worker, "a map of what was computed from it",
                   svmx_map(context, derived, BYTES, SVMX_READ));
    check_launch(worker, "observe", worker->a, WORDS, svmx_write(apart, BYTES), svmx_overwrite(failed, BYTES),
                 CHECK_UINT(1));
    check_words(worker, "the failed range, once overwritten", failed, WORDS, 7, 0);
    check_ok(worker, svmx_free(context, failed));
    check_ok(worker, svmx_sync(context));
}

/* Each device in turn adds a word from a cl_mem of its own, with each of the two kernels. */
static void add_own_words(check_worker *worker, svmx_kernel *const kernels[2]) {
    uint32_t *words = check_alloc(worker, BYTES), total = 0;
    svmx_grid grid = {.dims = 1, .global = {WORDS}, .local = {MODEL_GROUP}};
    for (uint32_t amount = 1; amount <= 2 * svmx_device_count(worker->context); amount++) {
        unsigned device = amount % svmx_device_count(worker->context);
        cl_int error;
        cl_mem memory =
            clCreateBuffer(objects_of(worker, device).context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                           sizeof amount, &amount, &error);
        cl_ok(worker, "clCreateBuffer", error);
        svmx_arg args[] = {svmx_write(words, BYTES), svmx_cl_mem(memory)};
        check_ok(worker, svmx_launch(kernels[amount > svmx_device_count(worker->context)], device, &grid,
                                     args, 2, NULL));
        CALL(worker, clReleaseMemObject, memory);
        total += amount;
    }
    check_words(worker, "the sum from own kernels and binaries", words, WORDS, total, 0);
    check_ok(worker, svmx_free(worker->context, words));
}

void check_own_objects(check_worker *worker) {
    static const char source[] = "kernel void run(global uint *words, global const uint *amount) {\n"
                                 "    words[get_global_id(0)] += *amount;\n"
                                 "}\n";
    unsigned devices = svmx_device_count(worker->context);
    cl_command_queue queues[SVMX_MAX_DEVICES];
    cl_kernel built[SVMX_MAX_DEVICES];
    void *binaries[SVMX_MAX_DEVICES];
    size_t sizes[SVMX_MAX_DEVICES];
    for (unsigned device = 0; device < devices; device++) {
        svmx_opencl objects = objects_of(worker, device);
        cl_int error;
        queues[device] = clCreateCommandQueue(objects.context, objects.device, 0, &error);
        cl_ok(worker, "clCreateCommandQueue", error);
        built[device] = build(worker, objects, source, "", &binaries[device], &sizes[device]);
        if (!built[device])
            check_fail(worker, "device %u cannot build a plain kernel", device);
    }

    svmx_context_info info;
    check_ok(worker, svmx_context_get_info(worker->context, &info, sizeof info));
    check_worker own = {.settings = worker->settings, .desk = worker->desk};
    svmx_program *loaded;
    svmx_kernel *kernels[2];
    check_ok(worker, svmx_context_from_queues(queues, devices, &(svmx_options){.strategy = info.strategy},
                                              &own.context));
    check_ok(worker, svmx_kernel_from_opencl(own.context, built, &kernels[0]));
    check_ok(worker, svmx_program_load(own.context, (const void *const *)binaries, sizes, &loaded));
    check_ok(worker, svmx_kernel_create(loaded, "run", &kernels[1]));
    add_own_words(&own, kernels);

    svmx_kernel_release(kernels[0]);
    svmx_kernel_release(kernels[1]);
    svmx_program_release(loaded);
    svmx_context_release(own.context);
    for (unsigned device = 0; device < devices; device++) {
        free(binaries[device]);
        CALL(worker, clReleaseKernel, built[device]);
        CALL(worker, clReleaseCommandQueue, queues[device]);
    }
}
