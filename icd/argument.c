/* Checks and keeps a kernel's arguments. */
#include "kernel.h"
#include "sampler.h"

#include <stdlib.h>
#include <string.h>

static void replace(icd_argument *arg, icd_argument with) {
    if (arg->kind == ICD_VALUE)
        free(arg->pointer);
    *arg = with;
}

/* Only the driver knows the size of a struct. */
static cl_int check_size(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    icd_parameter *parameter = &kernel->first->parameters[index];
    ICD_NEED(size > 0, CL_INVALID_ARG_SIZE);
    if (parameter->size == size)
        return CL_SUCCESS;
    pthread_mutex_lock(&kernel->program->lock);
    const cl_int code = clSetKernelArg(kernel->first->probe, index, size, value);
    pthread_mutex_unlock(&kernel->program->lock);
    parameter->size = code == CL_SUCCESS ? size : 0;
    return code;
}

static cl_int set_value(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    icd_argument *arg = &kernel->args[index];
    ICD_NEED(value, CL_INVALID_ARG_VALUE);
    ICD_TRY(check_size(kernel, index, size, value));
    if (arg->kind != ICD_VALUE || arg->size != size) {
        void *bytes = malloc(size);
        ICD_NEED(bytes, CL_OUT_OF_HOST_MEMORY);
        replace(arg, (icd_argument){ICD_VALUE, bytes, size});
    }
    memcpy(arg->pointer, value, size);
    return CL_SUCCESS;
}

static cl_int set_memory(cl_kernel kernel, cl_uint index, bool image, cl_mem memory) {
    const cl_kernel_arg_access_qualifier access = kernel->first->parameters[index].access;
    if (!memory && !image) {
        replace(&kernel->args[index], (icd_argument){ICD_NULL});
        return CL_SUCCESS;
    }
    ICD_NEED(memory && icd_is(memory, ICD_MEMORY) && icd_is_image(memory) == image &&
                 memory->context == kernel->program->context,
             CL_INVALID_MEM_OBJECT);
    ICD_NEED(!(access == CL_KERNEL_ARG_ACCESS_READ_ONLY && (memory->flags & CL_MEM_WRITE_ONLY)) &&
                 !(access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY && (memory->flags & CL_MEM_READ_ONLY)),
             CL_INVALID_ARG_VALUE);
    replace(&kernel->args[index], (icd_argument){ICD_OBJECT, memory, .serial = memory->object.serial});
    return CL_SUCCESS;
}

/* A driver calls a sampler behind a typedef a value, and may not describe a binary's parameters at all. */
static icd_parameter_kind kind_for(icd_parameter_kind told, size_t size, const void *value, void *handle) {
    if (told != ICD_TAKES_ANY && told != ICD_TAKES_VALUE)
        return told;
    if (handle && icd_is(handle, ICD_SAMPLER))
        return ICD_TAKES_SAMPLER;
    if (told == ICD_TAKES_ANY && handle && icd_is(handle, ICD_MEMORY))
        return icd_is_image(handle) ? ICD_TAKES_IMAGE : ICD_TAKES_BUFFER;
    return told == ICD_TAKES_ANY && !value && size > 0 ? ICD_TAKES_LOCAL : ICD_TAKES_VALUE;
}

cl_int icd_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    void *handle = NULL;
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    ICD_NEED(index < kernel->first->count, CL_INVALID_ARG_INDEX);
    if (value && size == sizeof handle)
        memcpy(&handle, value, size);
    const icd_parameter_kind kind = kind_for(kernel->first->parameters[index].kind, size, value, handle);
    if (kind == ICD_TAKES_VALUE)
        return set_value(kernel, index, size, value);
    if (kind == ICD_TAKES_LOCAL) {
        ICD_NEED(!value, CL_INVALID_ARG_VALUE);
        ICD_NEED(size > 0, CL_INVALID_ARG_SIZE);
        replace(&kernel->args[index], (icd_argument){ICD_LOCAL, .size = size});
        return CL_SUCCESS;
    }
    ICD_NEED(size == sizeof handle, CL_INVALID_ARG_SIZE);
    ICD_NEED(value || kind == ICD_TAKES_BUFFER, CL_INVALID_ARG_VALUE);
    if (kind != ICD_TAKES_SAMPLER)
        return set_memory(kernel, index, kind == ICD_TAKES_IMAGE, handle);
    cl_sampler sampler = handle;
    ICD_NEED(sampler && icd_is(sampler, ICD_SAMPLER) && sampler->context == kernel->program->context,
             CL_INVALID_SAMPLER);
    replace(&kernel->args[index], (icd_argument){ICD_SAMPLES, sampler, .serial = sampler->object.serial});
    return CL_SUCCESS;
}

cl_int icd_clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer) {
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    ICD_NEED(index < kernel->first->count, CL_INVALID_ARG_INDEX);
    const icd_parameter_kind kind = kernel->first->parameters[index].kind;
    ICD_NEED(kind == ICD_TAKES_BUFFER || kind == ICD_TAKES_ANY, CL_INVALID_ARG_VALUE);
    replace(&kernel->args[index], (icd_argument){pointer ? ICD_POINTER : ICD_NULL, (void *)pointer});
    return CL_SUCCESS;
}

cl_int icd_clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value) {
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    if (name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM) {
        ICD_NEED(value && size == sizeof(cl_bool), CL_INVALID_VALUE);
        return *(const cl_bool *)value ? CL_INVALID_OPERATION : CL_SUCCESS;
    }
    ICD_NEED(name == CL_KERNEL_EXEC_INFO_SVM_PTRS && (value || size == 0) && size % sizeof(void *) == 0,
             CL_INVALID_VALUE);
    void **listed = malloc(size + 1);
    ICD_NEED(listed, CL_OUT_OF_HOST_MEMORY);
    free(kernel->listed);
    kernel->listed = size > 0 ? memcpy(listed, value, size) : listed;
    kernel->listed_count = size / sizeof(void *);
    return CL_SUCCESS;
}
