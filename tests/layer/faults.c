/* Which call to fail, and the queries that the layer wraps for no other reason. */
#include "layer.h"

#include <stdio.h>
#include <string.h>

static uint64_t countdown[LAYER_FAULT_KINDS];
static char doomed_kernel[128];

void faults_reset(void) {
    memcpy(countdown, settings.fail, sizeof countdown);
    doomed_kernel[0] = '\0';
}

void fault_set(layer_fault kind, uint64_t nth) {
    layer_lock();
    countdown[kind] = nth;
    layer_unlock();
}

void fault_set_kernel(const char *name) {
    layer_lock();
    (void)snprintf(doomed_kernel, sizeof doomed_kernel, "%s", name);
    layer_unlock();
}

bool fault(layer_fault kind, const char *call) {
    layer_lock();
    counts.chances[kind]++;
    const bool hit = countdown[kind] > 0 && --countdown[kind] == 0;
    if (hit) {
        counts.faults++;
        counts.last_fault = call;
    }
    layer_unlock();
    return hit;
}

bool fault_call(const char *call) {
    return fault(LAYER_FAULT_CALL, call);
}

bool fault_kernel(const char *name) {
    if (strcmp(name, doomed_kernel) != 0)
        return false;
    doomed_kernel[0] = '\0';
    counts.faults++;
    counts.last_fault = "clEnqueueNDRangeKernel";
    return true;
}

#define QUERY(call, handle_type)                                                                        \
    static cl_int CL_API_CALL wrap_##call(handle_type handle, cl_uint name, size_t room, void *out,     \
                                          size_t *size) {                                               \
        return fault_call(#call) ? CL_OUT_OF_HOST_MEMORY : driver->call(handle, name, room, out, size); \
    }

#define QUERY_OF_PART(call, handle_type, part_type)                                                      \
    static cl_int CL_API_CALL wrap_##call(handle_type handle, part_type part, cl_uint name, size_t room, \
                                          void *out, size_t *size) {                                     \
        return fault_call(#call) ? CL_OUT_OF_HOST_MEMORY                                                 \
                                 : driver->call(handle, part, name, room, out, size);                    \
    }

QUERY(clGetContextInfo, cl_context)
QUERY(clGetMemObjectInfo, cl_mem)
QUERY(clGetImageInfo, cl_mem)
QUERY(clGetSamplerInfo, cl_sampler)
QUERY(clGetProgramInfo, cl_program)
QUERY(clGetKernelInfo, cl_kernel)
QUERY_OF_PART(clGetProgramBuildInfo, cl_program, cl_device_id)
QUERY_OF_PART(clGetKernelWorkGroupInfo, cl_kernel, cl_device_id)
QUERY_OF_PART(clGetKernelArgInfo, cl_kernel, cl_uint)

void faults_install(cl_icd_dispatch *table) {
    table->clGetContextInfo = wrap_clGetContextInfo;
    table->clGetMemObjectInfo = wrap_clGetMemObjectInfo;
    table->clGetImageInfo = wrap_clGetImageInfo;
    table->clGetSamplerInfo = wrap_clGetSamplerInfo;
    table->clGetProgramInfo = wrap_clGetProgramInfo;
    table->clGetKernelInfo = wrap_clGetKernelInfo;
    table->clGetProgramBuildInfo = wrap_clGetProgramBuildInfo;
    table->clGetKernelWorkGroupInfo = wrap_clGetKernelWorkGroupInfo;
    table->clGetKernelArgInfo = wrap_clGetKernelArgInfo;
}
