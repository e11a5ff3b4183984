/* Makes and describes kernels. */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

static void destroy(void *object) {
    cl_kernel kernel = object;
    for (cl_uint i = 0; kernel->args && i < kernel->first->count; i++)
        if (kernel->args[i].kind == ICD_VALUE)
            free(kernel->args[i].pointer);
    free(kernel->args);
    free(kernel->listed);
    pthread_mutex_lock(&kernel->program->lock);
    kernel->program->kernels--;
    pthread_mutex_unlock(&kernel->program->lock);
    icd_drop(kernel->program);
}

static cl_int find_entries(cl_kernel kernel, const char *name) {
    cl_program program = kernel->program;
    ICD_NEED(!program->building && icd_program_executable(program, NULL), CL_INVALID_PROGRAM_EXECUTABLE);
    ICD_NEED(name, CL_INVALID_VALUE);
    for (cl_uint d = 0; d < program->count; d++) {
        icd_build *build = icd_program_executable(program, program->devices[d]);
        icd_entry **entry = &kernel->entries[program->devices[d]->first];
        if (!build)
            continue;
        ICD_TRY(icd_entry_find(program, build, name, entry));
        kernel->first = kernel->first ? kernel->first : *entry;
        ICD_NEED((*entry)->count == kernel->first->count, CL_INVALID_KERNEL_DEFINITION);
        for (cl_uint i = 0; i < (*entry)->count; i++)
            ICD_NEED((*entry)->parameters[i].kind == kernel->first->parameters[i].kind,
                     CL_INVALID_KERNEL_DEFINITION);
    }
    return kernel->first ? CL_SUCCESS : CL_INVALID_PROGRAM_EXECUTABLE;
}

static cl_int create(cl_program program, const char *name, cl_kernel *made) {
    ICD_TRY(icd_check(program, ICD_PROGRAM));
    cl_kernel kernel = *made = icd_new(ICD_KERNEL, sizeof *kernel, destroy);
    ICD_NEED(kernel, CL_OUT_OF_HOST_MEMORY);
    kernel->program = icd_hold(program);
    pthread_mutex_lock(&program->lock);
    program->kernels++;
    const cl_int code = find_entries(kernel, name);
    pthread_mutex_unlock(&program->lock);
    ICD_TRY(code);
    return (kernel->args = calloc(kernel->first->count + 1, sizeof *kernel->args)) ? CL_SUCCESS
                                                                                   : CL_OUT_OF_HOST_MEMORY;
}

cl_kernel icd_clCreateKernel(cl_program program, const char *name, cl_int *error) {
    cl_kernel made = NULL;
    return icd_result(create(program, name, &made), &made, error);
}

static cl_int create_each(cl_program program, char *names, size_t count, cl_kernel *kernels) {
    cl_int code = CL_SUCCESS;
    size_t made = 0;
    for (; made < count && code == CL_SUCCESS; made++)
        kernels[made] = icd_clCreateKernel(program, strsep(&names, ";"), &code);
    while (code != CL_SUCCESS && made-- > 0)
        icd_drop(kernels[made]);
    return code;
}

cl_int icd_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count) {
    size_t total;
    size_t size;
    ICD_TRY(icd_clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof total, &total, NULL));
    ICD_NEED(!kernels || room >= total, CL_INVALID_VALUE);
    if (count)
        *count = (cl_uint)total;
    if (!kernels || total == 0)
        return CL_SUCCESS;
    ICD_TRY(icd_clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size));
    char *names = calloc(size + 1, 1);
    cl_int code = names ? icd_clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL)
                        : CL_OUT_OF_HOST_MEMORY;
    code = code ? code : create_each(program, names, total, kernels);
    free(names);
    return code;
}

static cl_int duplicate(cl_kernel original, cl_kernel *made) {
    ICD_TRY(icd_check(original, ICD_KERNEL));
    ICD_TRY(create(original->program, original->first->name, made));
    for (cl_uint i = 0; i < original->first->count; i++) {
        const icd_argument *arg = &original->args[i];
        if (arg->kind == ICD_VALUE)
            ICD_TRY(icd_clSetKernelArg(*made, i, arg->size, arg->pointer));
        else
            (*made)->args[i] = *arg;
    }
    if (!original->listed)
        return CL_SUCCESS;
    return icd_clSetKernelExecInfo(*made, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                   original->listed_count * sizeof(void *), original->listed);
}

cl_kernel icd_clCloneKernel(cl_kernel original, cl_int *error) {
    cl_kernel made = NULL;
    return icd_result(duplicate(original, &made), &made, error);
}

cl_int icd_clRetainKernel(cl_kernel kernel) {
    return icd_retain(kernel, ICD_KERNEL);
}

cl_int icd_clReleaseKernel(cl_kernel kernel) {
    return icd_release(kernel, ICD_KERNEL);
}

cl_int icd_clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t room, void *value, size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
        return icd_give_text(out, kernel->first->name);
    case CL_KERNEL_NUM_ARGS:
        return ICD_GIVE(out, cl_uint, kernel->first->count);
    case CL_KERNEL_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, kernel->object.users);
    case CL_KERNEL_CONTEXT:
        return ICD_GIVE(out, cl_context, kernel->program->context);
    case CL_KERNEL_PROGRAM:
        return ICD_GIVE(out, cl_program, kernel->program);
    case CL_KERNEL_ATTRIBUTES:
        return clGetKernelInfo(kernel->first->probe, name, room, value, size);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                              void *value, size_t *size) {
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    ICD_NEED(index < kernel->first->count, CL_INVALID_ARG_INDEX);
    ICD_NEED(!kernel->first->build->hides_arguments, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    return clGetKernelArgInfo(kernel->first->probe, index, name, room, value, size);
}

cl_ulong icd_kernel_local(cl_kernel kernel, cl_device_id device) {
    cl_ulong sum = kernel->entries[device->first]->limits[device->first].local;
    for (cl_uint i = 0; i < kernel->first->count; i++)
        sum += kernel->args[i].kind == ICD_LOCAL ? icd_min(kernel->args[i].size, UINT32_MAX) : 0;
    return sum;
}

cl_int icd_clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                    size_t room, void *value, size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    device = !device && kernel->program->count == 1 ? kernel->program->devices[0] : device;
    ICD_NEED(device && icd_program_has(kernel->program, device) && kernel->entries[device->first],
             CL_INVALID_DEVICE);
    const struct icd_limits *limits = &kernel->entries[device->first]->limits[device->first];
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return ICD_GIVE(out, size_t, limits->group);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
        return icd_give(out, limits->required, sizeof limits->required);
    case CL_KERNEL_LOCAL_MEM_SIZE:
        return ICD_GIVE(out, cl_ulong, icd_kernel_local(kernel, device));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return ICD_GIVE(out, size_t, limits->multiple);
    case CL_KERNEL_PRIVATE_MEM_SIZE:
        return ICD_GIVE(out, cl_ulong, limits->private);
    default:
        return CL_INVALID_VALUE;
    }
}
