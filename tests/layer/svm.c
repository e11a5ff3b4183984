/* Allocates and frees shared virtual memory. */
#include "layer.h"

#include <string.h>

static void svm_destroy(object *base) {
    memory *self = (memory *)base;
    guard_remove(self);
    driver->clSVMFree(self->context->base.handle, self->block);
    memory_destroy(base);
}

static bool supported(const context *owner, cl_svm_mem_flags flags) {
    cl_device_svm_capabilities needed = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    if (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)
        needed |= CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
    if (flags & CL_MEM_SVM_ATOMICS)
        needed |= CL_DEVICE_SVM_ATOMICS;
    for (cl_uint i = 0; i < owner->device_count; i++)
        if ((device_svm(owner->devices[i]) & needed) != needed) {
            violation(LAYER_ABSENT, "clSVMAlloc asks for a kind of SVM that device %u lacks",
                      device_index(owner->devices[i]));
            return false;
        }
    return true;
}

static bool in_this_process(const context *owner) {
    for (cl_uint i = 0; i < owner->device_count; i++)
        if (!device_is_really_cpu(owner->devices[i]))
            return false;
    return true;
}

static void *allocate(context *owner, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    const bool call_fails = fault_call("clSVMAlloc");
    if (fault(LAYER_FAULT_ALLOCATION, "clSVMAlloc") || call_fails || size == 0 || size > SIZE_MAX / 2 ||
        capacity_admit(owner, size, true) != CL_SUCCESS)
        return NULL;
    const bool fine = (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
    const bool local = in_this_process(owner);
    /* Padding may take a request past the driver's own limit; such an allocation goes unguarded. */
    void *block = local && !fine
                      ? driver->clSVMAlloc(owner->base.handle, flags, guard_padded_size(size), alignment)
                      : NULL;
    const bool guarded = block != NULL;
    if (!guarded)
        block = driver->clSVMAlloc(owner->base.handle, flags, size, alignment);
    if (!block)
        return NULL;
    void *pointer = guarded ? guard_place(block) : block;
    if (local && size <= JUNK_LIMIT)
        memset(pointer, JUNK, size);

    memory *self = layer_alloc(sizeof *self);
    *self = (memory){.base = {.extent = size, .destroy = svm_destroy},
                     .context = owner,
                     .root = self,
                     .size = size,
                     .flags = flags,
                     .on_host = fine,
                     .fine = fine,
                     .guarded = guarded,
                     .block = block};
    object_add(&self->base, KIND_SVM, pointer, "clSVMAlloc", &owner->base);
    habits_new_memory(self);
    if (capacity_charge_new(self) != CL_SUCCESS) {
        object_release(KIND_SVM, pointer, "clSVMAlloc");
        return NULL;
    }
    guard_update(self);
    return pointer;
}

static void *CL_API_CALL svm_alloc(cl_context handle, cl_svm_mem_flags flags, size_t size,
                                   cl_uint alignment) {
    layer_lock();
    context *owner = object_get(KIND_CONTEXT, handle, "clSVMAlloc");
    void *pointer = owner && supported(owner, flags) ? allocate(owner, flags, size, alignment) : NULL;
    layer_unlock();
    return pointer;
}

static bool may_free(cl_context owner, const void *pointer, const char *call) {
    const memory *self = object_get(KIND_SVM, pointer, call);
    if (!self)
        return false;
    if (self->base.handle != pointer || self->context->base.handle != owner) {
        violation(LAYER_INVALID, "%s was given %p, which starts no allocation of that context", call,
                  pointer);
        return false;
    }
    if (self->views)
        violation(LAYER_IN_USE, "%s frees %p under a buffer that was made over it", call, pointer);
    return true;
}

static void CL_API_CALL svm_free(cl_context owner, void *pointer) {
    layer_lock();
    if (pointer && may_free(owner, pointer, "clSVMFree")) {
        const command *user = hazards_find_user(object_find(KIND_SVM, pointer));
        if (user)
            violation(LAYER_IN_USE, "clSVMFree frees %p, but the host has not seen its %s finish", pointer,
                      user->call);
        habits_free(object_find(KIND_SVM, pointer), "clSVMFree");
        object_release(KIND_SVM, pointer, "clSVMFree");
    }
    layer_unlock();
}

/* The command holds each allocation, so the driver gets it back only once the command is over. */
static cl_int CL_API_CALL enqueue_svm_free(cl_command_queue handle, cl_uint count, void **pointers,
                                           void(CL_CALLBACK *callback)(cl_command_queue, cl_uint, void **,
                                                                       void *),
                                           void *user, cl_uint wait_count, const cl_event *waits,
                                           cl_event *event) {
    static const char call[] = "clEnqueueSVMFree";
    enqueue e = enqueue_begin(call, handle, wait_count, waits);
    enqueue_needs_svm(&e);
    for (cl_uint i = 0; i < count && !callback && e.status == CL_SUCCESS; i++) {
        if (may_free(e.queue->base.owner->handle, pointers[i], call))
            enqueue_use_svm(&e, pointers[i], 1, USE_WRITE);
        else
            e.status = CL_INVALID_VALUE;
    }
    if (enqueue_admit(&e)) {
        e.status = callback
                       ? driver->clEnqueueSVMFree(handle, count, pointers, callback, user, 0, NULL, &e.event)
                       : driver->clEnqueueMarkerWithWaitList(handle, 0, NULL, &e.event);
        for (cl_uint i = 0; i < count && !callback && e.status == CL_SUCCESS; i++)
            object_release(KIND_SVM, pointers[i], call);
    }
    return enqueue_end(&e, CL_FALSE, event);
}

void svm_install(cl_icd_dispatch *table) {
    table->clSVMAlloc = svm_alloc;
    table->clSVMFree = svm_free;
    table->clEnqueueSVMFree = enqueue_svm_free;
}
