/* Makes and releases buffers, sub-buffers and images. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

/* PoCL keeps a buffer for as long as it is mapped, which a leak checker would hold against the test. */
static void close_forgotten(const memory *self, const mapping *map) {
    cl_command_queue closer =
        driver->clCreateCommandQueue(self->context->base.handle, self->context->devices[0], 0, NULL);
    driver->clEnqueueUnmapMemObject(closer, self->base.handle, (void *)map->pointer, 0, NULL, NULL);
    driver->clFinish(closer);
    driver->clReleaseCommandQueue(closer);
}

static memory *pins;

bool memory_straddles_pin(uintptr_t start, uintptr_t end) {
    for (const memory *pin = pins; pin; pin = pin->next_pinned)
        if (start < pin->pinned + pin->size && pin->pinned < end &&
            (start < pin->pinned || end > pin->pinned + pin->size))
            return true;
    return false;
}

void memory_destroy(object *base) {
    memory *self = (memory *)base;
    memory **place = &pins;
    while (*place && *place != self)
        place = &(*place)->next_pinned;
    if (*place)
        *place = self->next_pinned;
    capacity_refund(self);
    while (self->maps) {
        mapping *map = self->maps;
        self->maps = map->next;
        if (base->kind == KIND_MEMORY)
            close_forgotten(self, map);
        free(map);
    }
}

static cl_int admit(const char *call, const context *owner, size_t size) {
    if (!owner)
        return CL_INVALID_CONTEXT;
    const bool call_fails = fault_call(call);
    if (fault(LAYER_FAULT_ALLOCATION, call) || call_fails)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return capacity_admit(owner, size, false);
}

/* Records a new object from `shape`, whose root is NULL unless it is a view. */
static cl_mem record(const char *call, cl_mem handle, memory shape, cl_int *status) {
    if (!handle)
        return NULL;
    layer_lock();
    memory *self = layer_alloc(sizeof *self);
    *self = shape;
    object_add(&self->base, KIND_MEMORY, handle, call, shape.root ? &shape.root->base : &shape.context->base);
    self->base.destroy = memory_destroy;
    cl_int charged = CL_SUCCESS;
    if (shape.root) {
        self->older = shape.root->views;
        shape.root->views = self;
    } else {
        self->root = self;
        self->on_host = (shape.flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR)) != 0;
        self->next_pinned = pins;
        pins = self->pinned ? self : pins;
        habits_new_memory(self);
        charged = capacity_charge_new(self);
    }
    if (charged != CL_SUCCESS)
        object_release(KIND_MEMORY, handle, call);
    layer_unlock();
    return created(charged == CL_SUCCESS ? handle : NULL, charged, status);
}

static void *junk(void) {
    static void *bytes;
    layer_lock();
    if (!bytes)
        bytes = memset(layer_resize(NULL, JUNK_LIMIT), JUNK, JUNK_LIMIT);
    layer_unlock();
    return bytes;
}

static cl_mem CL_API_CALL create_buffer(cl_context owner, cl_mem_flags flags, size_t size, void *host,
                                        cl_int *status) {
    static const char call[] = "clCreateBuffer";
    memory shape = {.context = object_get(KIND_CONTEXT, owner, call), .size = size, .flags = flags};
    const cl_int refusal = admit(call, shape.context, size);
    if (refusal != CL_SUCCESS)
        return created(NULL, refusal, status);
    memory *svm = flags & CL_MEM_USE_HOST_PTR ? object_find(KIND_SVM, host) : NULL;
    if (svm && svm->context == shape.context) {
        shape.root = svm;
        /* The specification makes SVM a buffer's storage only for the pointer that clSVMAlloc gave. */
        if (host != svm->base.handle || svm->base.refs == 0) {
            violation(LAYER_INVALID, "%s was given %p, which starts no live SVM allocation", call, host);
            return created(NULL, CL_INVALID_HOST_PTR, status);
        }
        if (size > svm->size)
            return created(NULL, CL_INVALID_BUFFER_SIZE, status);
    }
    if (!host && !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) && size <= JUNK_LIMIT) {
        flags |= CL_MEM_COPY_HOST_PTR;
        host = junk();
    }
    if (!svm && (flags & CL_MEM_USE_HOST_PTR) &&
        device_settings_of(shape.context->devices[0])->vendor == VENDOR_NVIDIA)
        shape.pinned = (uintptr_t)host;
    const bool reachable = shape.context->device_count == 1 && size > 0 &&
                           device_settings_of(shape.context->devices[0])->peers &&
                           !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR));
    cl_mem handle = reachable ? peers_create(&shape, flags, host, status)
                              : driver->clCreateBuffer(owner, flags, size, host, status);
    return record(call, handle, shape, status);
}

static cl_mem CL_API_CALL create_buffer_with(cl_context owner_handle, const cl_mem_properties *properties,
                                             cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    static const char call[] = "clCreateBufferWithProperties";
    const context *owner = object_get(KIND_CONTEXT, owner_handle, call);
    if (!owner || !context_has(owner, PROFILE_NO_SVM, call))
        return created(NULL, CL_INVALID_OPERATION, status);
    if (properties && properties[0])
        return created(NULL, CL_INVALID_PROPERTY, status);
    return create_buffer(owner_handle, flags, size, host, status);
}

static bool aligned_for_some_device(const context *owner, size_t origin) {
    for (cl_uint i = 0; i < owner->device_count; i++) {
        const size_t alignment = device_alignment(device_settings_of(owner->devices[i]));
        if (alignment == 0 || origin % alignment == 0)
            return true;
    }
    return false;
}

static cl_mem CL_API_CALL create_sub_buffer(cl_mem parent_handle, cl_mem_flags flags,
                                            cl_buffer_create_type type, const void *info, cl_int *status) {
    static const char call[] = "clCreateSubBuffer";
    const memory *parent = object_get(KIND_MEMORY, parent_handle, call);
    const cl_buffer_region *region = info;
    if (!parent)
        return created(NULL, CL_INVALID_MEM_OBJECT, status);
    if (!region)
        return created(NULL, CL_INVALID_VALUE, status);
    if (fault_call(call))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    if (!aligned_for_some_device(parent->context, region->origin))
        return created(NULL, CL_MISALIGNED_SUB_BUFFER_OFFSET, status);
    const memory shape = {.context = parent->context,
                          .root = parent->root,
                          .origin = parent->origin + region->origin,
                          .size = region->size,
                          .flags = flags | parent->flags};
    return record(call, driver->clCreateSubBuffer(parent_handle, flags, type, info, status), shape, status);
}

static cl_mem CL_API_CALL create_image(cl_context owner, cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *description, void *host, cl_int *status) {
    static const char call[] = "clCreateImage";
    memory shape = {.context = object_get(KIND_CONTEXT, owner, call), .flags = flags, .image = true};
    const cl_int refusal = admit(call, shape.context, 0);
    if (refusal != CL_SUCCESS)
        return created(NULL, refusal, status);
    const memory *parent = description ? object_find(KIND_MEMORY, description->buffer) : NULL;
    if (parent) {
        shape.root = parent->root;
        shape.origin = parent->origin;
    }
    cl_mem handle = driver->clCreateImage(owner, flags, format, description, host, status);
    if (handle)
        driver->clGetMemObjectInfo(handle, CL_MEM_SIZE, sizeof shape.size, &shape.size, NULL);
    return record(call, handle, shape, status);
}

static void remove_view(const memory *view) {
    habits_release_view(view);
    memory **link = &view->root->views;
    while (*link != view)
        link = &(*link)->older;
    *link = view->older;
}

/* OpenCL keeps a released object for the commands that use it, but nothing can close a map of it any more. */
static cl_int CL_API_CALL release_memory(cl_mem handle) {
    layer_lock();
    const memory *self = object_find(KIND_MEMORY, handle);
    if (self && self->base.refs == 1 && self->root == self)
        habits_free(self, "clReleaseMemObject");
    if (self && self->base.refs == 1) {
        if (self->root != self)
            remove_view(self);
        for (const mapping *map = self->maps; map; map = map->next)
            if (!map->doubtful)
                violation(LAYER_IN_USE, "clReleaseMemObject releases %p while it is mapped", (void *)handle);
    }
    const cl_int status = object_release(KIND_MEMORY, handle, "clReleaseMemObject");
    layer_unlock();
    return status;
}

void memory_install(cl_icd_dispatch *table) {
    table->clCreateBuffer = create_buffer;
    table->clCreateBufferWithProperties = create_buffer_with;
    table->clCreateSubBuffer = create_sub_buffer;
    table->clCreateImage = create_image;
    table->clReleaseMemObject = release_memory;
}
