/*
 * Fine-grained SVM with atomics. A buffer is one allocation that the host and every device use in place, so
 * nothing is ever copied, and tasks only keep the order.
 */
#include "coarse/svm.h"

#include "embedded.h"

static svmx_status suits(const svmx__candidates *candidates) {
    SVMX__TRY(svmx__svm_require(candidates, SVMX_SVM_ATOMICS, "fine-grained SVM with atomics"));
    if (!candidates->one_context)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "it needs all devices in one cl_context, so one platform and SVMX_CONTEXTS=shared");
    for (unsigned d = 0; d < candidates->count && !candidates->forced; d++)
        if (!candidates->devices[d].hardware.host_memory)
            return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u would work on host memory across the bus",
                              d);
    return SVMX_OK;
}

static const char *shared_flaw(const svmx__hardware *hardware) {
    (void)hardware;
    return NULL; /* its blocks are in host memory however devices are grouped */
}

static svmx_status build_probe(const svmx__device *device, const char *standard) {
    const char *sources[] = {svmx__scope_cl, "kernel void probe(global uint *p) { atomic_add(p, 1u); }\n"};
    cl_int code;
    cl_program program = clCreateProgramWithSource(device->cl, 2, sources, NULL, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateProgramWithSource", device->index));
    code = clBuildProgram(program, 1, &device->hardware.id, standard, NULL, NULL);
    (void)clReleaseProgram(program);
    if (code == CL_BUILD_PROGRAM_FAILURE || code == CL_INVALID_BUILD_OPTIONS)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "the compiler of device %u has no atomics of all-devices scope", device->index);
    return svmx__opencl_status(code, "clBuildProgram", device->index);
}

/* The 1.x atomics promise nothing between devices. Between CPUs of one host they hold all the same. */
static svmx_status prove(const svmx__candidates *candidates, const char **prelude, const char **standard) {
    bool all_cpus = true;
    unsigned major = 3;
    for (unsigned d = 0; d < candidates->count; d++) {
        const svmx__hardware *hardware = &candidates->devices[d].hardware;
        all_cpus &= svmx__is_cpu(hardware) && hardware->host_memory;
        major = hardware->major < major ? hardware->major : major;
    }
    if (all_cpus)
        return SVMX_OK;
    const char *option = major >= 3 ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
    for (unsigned d = 0; d < candidates->count; d++)
        SVMX__TRY(build_probe(&candidates->devices[d], option));
    *prelude = svmx__scope_cl;
    *standard = option;
    return SVMX_OK;
}

static svmx_status allocate(svmx__block *block) {
    return svmx__svm_allocate(block, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
}

const svmx__storage svmx__fine = {
    .id = SVMX_STRATEGY_FINE,
    .merit = "every device has fine-grained SVM with atomics and works in host memory, so nothing is copied",
    .in_place = true,
    .replicas = &svmx__coarse,
    .svm = true,
    .suits = suits,
    .shared_flaw = shared_flaw,
    .prove = prove,
    .allocate = allocate,
    .release = svmx__svm_release,
    .can_bind = svmx__svm_can_bind,
    .bind = svmx__svm_bind,
    .expose = svmx__svm_expose,
};
