/* Kernels: their arguments, and the memory that a launch reaches through them. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

/* Memory is named by handle and serial number, since an argument does not keep it alive. */
typedef struct reference {
    const void *handle;
    object_kind kind;
    uint64_t serial;
} reference;

typedef struct parameter {
    reference value;
    bool read_only, held_svm;
} parameter;

typedef struct kernel {
    object base;
    char name[128];
    cl_uint parameter_count;
    parameter *parameters;
    size_t indirect_count;
    reference *indirect;
} kernel;

static reference refer(object_kind kind, const void *handle) {
    const object *found = object_find(kind, handle);
    return found ? (reference){handle, kind, found->serial} : (reference){0};
}

static memory *resolve(reference named) {
    memory *found = object_find(named.kind, named.handle);
    return found && found->base.serial == named.serial && found->base.refs > 0 ? found : NULL;
}

static void kernel_destroy(object *base) {
    free(((kernel *)base)->parameters);
    free(((kernel *)base)->indirect);
}

/* Without -cl-kernel-arg-info the queries may fail, which leaves the parameter writable. */
static bool is_read_only(cl_kernel handle, cl_uint index) {
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier type = 0;
    driver->clGetKernelArgInfo(handle, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    driver->clGetKernelArgInfo(handle, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof type, &type, NULL);
    return space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (type & CL_KERNEL_ARG_TYPE_CONST);
}

static kernel *record(cl_kernel handle, object *program, const char *call) {
    kernel *self = object_new(sizeof *self, KIND_KERNEL, handle, call, program);
    self->base.destroy = kernel_destroy;
    driver->clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, sizeof self->name, self->name, NULL);
    driver->clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof self->parameter_count, &self->parameter_count,
                            NULL);
    self->parameters = layer_alloc(self->parameter_count * sizeof *self->parameters);
    for (cl_uint i = 0; i < self->parameter_count; i++)
        self->parameters[i].read_only = is_read_only(handle, i);
    return self;
}

static cl_kernel CL_API_CALL create_kernel(cl_program handle, const char *name, cl_int *status) {
    object *program = object_get(KIND_PROGRAM, handle, "clCreateKernel");
    if (!program)
        return created(NULL, CL_INVALID_PROGRAM, status);
    if (fault_call("clCreateKernel"))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    cl_kernel made = driver->clCreateKernel(handle, name, status);
    if (made)
        record(made, program, "clCreateKernel");
    return made;
}

static cl_int CL_API_CALL create_kernels(cl_program handle, cl_uint room, cl_kernel *made,
                                         cl_uint *count_out) {
    static const char call[] = "clCreateKernelsInProgram";
    object *program = object_get(KIND_PROGRAM, handle, call);
    if (!program)
        return CL_INVALID_PROGRAM;
    cl_uint count = 0;
    const cl_int status = fault_call(call) ? CL_OUT_OF_HOST_MEMORY
                                           : driver->clCreateKernelsInProgram(handle, room, made, &count);
    for (cl_uint i = 0; status == CL_SUCCESS && made && i < count; i++)
        record(made[i], program, call);
    if (count_out)
        *count_out = count;
    return status;
}

/* Finds the kernel of a call that needs this profile, and gives the call its chance to fail. */
static cl_int open_kernel(const char *call, cl_kernel handle, profile least, kernel **self) {
    *self = object_get(KIND_KERNEL, handle, call);
    if (!*self)
        return CL_INVALID_KERNEL;
    if (!context_has((context *)(*self)->base.owner->owner, least, call))
        return CL_INVALID_OPERATION;
    return fault_call(call) ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

static cl_kernel CL_API_CALL clone_kernel(cl_kernel handle, cl_int *status) {
    kernel *self = NULL;
    const cl_int refusal = open_kernel("clCloneKernel", handle, PROFILE_NO_SVM, &self);
    if (refusal != CL_SUCCESS)
        return created(NULL, refusal, status);
    cl_kernel made = driver->clCloneKernel(handle, status);
    if (made) {
        kernel *clone = record(made, self->base.owner, "clCloneKernel");
        memcpy(clone->parameters, self->parameters, self->parameter_count * sizeof *self->parameters);
        clone->indirect = layer_alloc(self->indirect_count * sizeof *self->indirect);
        for (; clone->indirect_count < self->indirect_count; clone->indirect_count++)
            clone->indirect[clone->indirect_count] = self->indirect[clone->indirect_count];
    }
    return made;
}

static cl_int CL_API_CALL set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    kernel *self = NULL;
    cl_int status = open_kernel("clSetKernelArg", handle, PROFILE_1_2, &self);
    if (status == CL_SUCCESS)
        status = driver->clSetKernelArg(handle, index, size, value);
    if (status == CL_SUCCESS && index < self->parameter_count) {
        const void *buffer = NULL;
        if (value && size == sizeof buffer)
            memcpy(&buffer, value, size);
        layer_lock();
        self->parameters[index].value = refer(KIND_MEMORY, buffer);
        layer_unlock();
    }
    return status;
}

static cl_int CL_API_CALL set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer) {
    static const char call[] = "clSetKernelArgSVMPointer";
    kernel *self = NULL;
    cl_int status = open_kernel(call, handle, PROFILE_COARSE, &self);
    if (status == CL_SUCCESS && pointer && !object_get(KIND_SVM, pointer, call))
        status = CL_INVALID_ARG_VALUE;
    if (status == CL_SUCCESS)
        status = driver->clSetKernelArgSVMPointer(handle, index, pointer);
    if (status == CL_SUCCESS && index < self->parameter_count) {
        layer_lock();
        self->parameters[index].value = refer(KIND_SVM, pointer);
        self->parameters[index].held_svm = true;
        layer_unlock();
    }
    return status;
}

static cl_int CL_API_CALL set_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                                        const void *value) {
    kernel *self = NULL;
    cl_int status = open_kernel("clSetKernelExecInfo", handle, PROFILE_COARSE, &self);
    if (status == CL_SUCCESS)
        status = driver->clSetKernelExecInfo(handle, name, size, value);
    if (status == CL_SUCCESS && name == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
        const void *const *pointers = value;
        layer_lock();
        self->indirect_count = size / sizeof *pointers;
        self->indirect = layer_resize(self->indirect, self->indirect_count * sizeof *self->indirect);
        for (size_t i = 0; i < self->indirect_count; i++)
            self->indirect[i] = refer(KIND_SVM, pointers[i]);
        layer_unlock();
    }
    return status;
}

static use *reach(enqueue *e, memory *target, bool read_only) {
    const bool reads = read_only || (target->flags & CL_MEM_READ_ONLY);
    use *range = enqueue_use(e, target, 0, target->size, reads ? USE_READ : USE_UNKNOWN);
    range->exact = false;
    return range;
}

static cl_int use_parameter(enqueue *e, const kernel *self, cl_uint index) {
    const parameter *given = &self->parameters[index];
    memory *target = resolve(given->value);
    if (!target || &target->context->base != e->queue->base.owner) {
        violation(LAYER_INVALID, "argument %u of %s is released, or belongs to another context", index,
                  self->name);
        return CL_INVALID_KERNEL_ARGS;
    }
    use *range = reach(e, target, given->read_only);
    if (given->value.kind == KIND_SVM) {
        range->certain = (size_t)((const char *)given->value.handle - (char *)target->base.handle);
        return CL_SUCCESS;
    }
    /* NVIDIA's driver never again takes a buffer where it once had an SVM pointer. */
    const device_settings *device = device_settings_of(e->queue->device);
    if (device->vendor == VENDOR_NVIDIA && given->held_svm)
        return CL_INVALID_KERNEL_ARGS;
    const size_t alignment = target->root->base.kind == KIND_SVM ? 0 : device_alignment(device);
    return alignment && target->origin % alignment ? CL_MISALIGNED_SUB_BUFFER_OFFSET : CL_SUCCESS;
}

static void use_arguments(enqueue *e, const kernel *self) {
    e->kernel = self->name;
    e->total = &counts.kernels;
    e->amount = 1;
    for (cl_uint i = 0; i < self->parameter_count && e->status == CL_SUCCESS; i++)
        if (self->parameters[i].value.handle)
            e->status = use_parameter(e, self, i);
    /* The list cannot be emptied, so it may still name SVM that has been freed. */
    for (size_t i = 0; i < self->indirect_count; i++) {
        memory *target = self->indirect[i].handle ? resolve(self->indirect[i]) : NULL;
        if (target)
            reach(e, target, false);
    }
}

static cl_int CL_API_CALL launch(cl_command_queue q, cl_kernel handle, cl_uint dims, const size_t *offset,
                                 const size_t *global, const size_t *local, cl_uint count,
                                 const cl_event *waits, cl_event *event) {
    enqueue e = enqueue_begin("clEnqueueNDRangeKernel", q, count, waits);
    const kernel *self = object_get(KIND_KERNEL, handle, e.command->call);
    if (!self)
        e.status = CL_INVALID_KERNEL;
    else if (e.status == CL_SUCCESS)
        use_arguments(&e, self);
    /* An empty grid became legal in OpenCL 2.1. */
    for (cl_uint i = 0; e.status == CL_SUCCESS && global && i < dims; i++)
        if (global[i] == 0 && device_settings_of(e.queue->device)->profile == PROFILE_1_2)
            e.status = CL_INVALID_GLOBAL_WORK_SIZE;
    uint64_t items = 1;
    for (cl_uint i = 0; global && i < dims; i++)
        items *= global[i];
    if (enqueue_admit(&e)) {
        e.command->duration = items * device_settings_of(e.queue->device)->item_ns;
        e.status = driver->clEnqueueNDRangeKernel(q, handle, dims, offset, global, local, 0, NULL, &e.event);
        counts.items += e.status == CL_SUCCESS ? items : 0;
    }
    return enqueue_end(&e, CL_FALSE, event);
}

void kernels_install(cl_icd_dispatch *table) {
    table->clCreateKernel = create_kernel;
    table->clCreateKernelsInProgram = create_kernels;
    table->clCloneKernel = clone_kernel;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clSetKernelExecInfo = set_exec_info;
    table->clEnqueueNDRangeKernel = launch;
}
