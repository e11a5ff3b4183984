/* A sweep of the calls that take the program's own OpenCL objects. Where a fault hits one of the program's
 * own calls, the scenario just stops. */
#include "steps.h"

#include <CL/cl.h>

enum { COUNT = 256, DEVICES = 2, LONGEST_BINARY = 1 << 20 };

static const char source[] = "kernel void next(global uint *words) { words[get_global_id(0)] += 1; }";

static cl_program build_own(svmx_opencl objects) {
    const char *text = source;
    cl_program program = clCreateProgramWithSource(objects.context, 1, &text, NULL, NULL);
    if (program && clBuildProgram(program, 1, &objects.device, "", NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void count_up(svmx_kernel *next, words w) {
    const svmx_grid grid = {.dims = 1, .global = {COUNT}, .local = {ITEMS}};
    for (unsigned device = 0; device < DEVICES; device++)
        if (succeeded(svmx_launch(next, device, &grid, ARGS(svmx_write(w.shared, w.size)), NULL)))
            for (size_t i = 0; i < COUNT; i++)
                w.model[i]++;
    svmx_kernel_release(next);
}

static void own_kernels(const cl_program *programs, words w) {
    cl_kernel kernels[DEVICES];
    svmx_kernel *next = NULL;
    for (unsigned device = 0; device < DEVICES; device++)
        kernels[device] = clCreateKernel(programs[device], "next", NULL);
    if (kernels[0] && kernels[1] && succeeded(svmx_kernel_from_opencl(run.ctx, kernels, &next)))
        count_up(next, w);
    for (unsigned device = 0; device < DEVICES; device++)
        if (kernels[device])
            clReleaseKernel(kernels[device]);
}

static void own_binaries(const cl_program *programs, words w) {
    static unsigned char binaries[DEVICES][LONGEST_BINARY];
    static size_t sizes[DEVICES];
    /* The first run has no fault, and fetches them for all. */
    for (unsigned device = 0; device < DEVICES && !sizes[DEVICES - 1]; device++) {
        unsigned char *binary = binaries[device];
        assert_that(clGetProgramInfo(programs[device], CL_PROGRAM_BINARY_SIZES, sizeof *sizes, &sizes[device],
                                     NULL) == CL_SUCCESS &&
                        sizes[device] <= LONGEST_BINARY &&
                        clGetProgramInfo(programs[device], CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                         NULL) == CL_SUCCESS,
                    "cannot get a binary");
    }
    svmx_program *program = NULL;
    svmx_kernel *next = NULL;
    if (succeeded(svmx_program_load(run.ctx, (const void *[]){binaries[0], binaries[1]}, sizes, &program)) &&
        succeeded(svmx_kernel_create(program, "next", &next)))
        count_up(next, w);
    svmx_program_release(program);
}

static void own_queues(const cl_command_queue *queues) {
    const svmx_options options = {.size = sizeof options, .strategy = SVMX_STRATEGY_COPY};
    svmx_context *second = NULL;
    if (!succeeded(svmx_context_from_queues(queues, DEVICES, &options, &second)))
        return;
    svmx_status status = SVMX_OK;
    void *zeros = svmx_alloc(second, BYTES(COUNT), 0, &status);
    if (succeeded(status) && succeeded(svmx_prefetch(second, zeros, BYTES(COUNT), SVMX_ALL_DEVICES)))
        succeeded(svmx_sync(second));
    svmx_context_release(second);
}

static void own_opencl(void) {
    const words w = allocate(COUNT, 0);
    cl_command_queue queues[DEVICES];
    cl_program programs[DEVICES];
    for (unsigned device = 0; device < DEVICES; device++) {
        svmx_opencl objects;
        assert_ok(svmx_device_get_opencl(run.ctx, device, &objects, sizeof objects));
        queues[device] = objects.queue;
        programs[device] = build_own(objects);
    }
    if (programs[0] && programs[1]) {
        own_kernels(programs, w);
        own_binaries(programs, w);
    }
    own_queues(queues);
    for (unsigned device = 0; device < DEVICES; device++)
        if (programs[device])
            clReleaseProgram(programs[device]);
}

Test(sweep, own_opencl) {
    sweep((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, (scenario){"", 0, own_opencl});
}
