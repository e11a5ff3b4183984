/* The life of memory objects. */
#include "svm.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    KERNEL_FLAGS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
    POINTER_FLAGS = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    HOST_FLAGS = ICD_NO_READS | ICD_NO_WRITES
};

static void destroy(void *object) {
    cl_mem memory = object;
    if (memory->storage != ICD_SVMX)
        icd_svm_close(memory);
    if (memory->root == memory && memory->bytes && memory->storage != ICD_FINE) {
        (void)icd_status(memory->context, svmx_free(icd_members.svmx, memory->bytes));
        icd_members.allocated -= memory->size;
    }
    if (memory->owns_shadow)
        munmap(memory->shadow, memory->size);
    icd_maps_abandon(memory);
    ICD_FAREWELL(memory->farewells, cl_mem, memory)
    icd_drop(memory->parent);
    icd_drop(memory->context);
}

static bool at_most_one(cl_mem_flags flags) {
    return (flags & (flags - 1)) == 0;
}

cl_int icd_memory_flags(cl_mem_flags *flags, const void *host, cl_mem parent) {
    const cl_mem_flags kernel = *flags & KERNEL_FLAGS;
    const cl_mem_flags hosts = *flags & HOST_FLAGS;
    ICD_NEED(!(*flags & ~(cl_mem_flags)(KERNEL_FLAGS | POINTER_FLAGS | HOST_FLAGS)), CL_INVALID_VALUE);
    ICD_NEED(at_most_one(kernel) && at_most_one(hosts), CL_INVALID_VALUE);
    ICD_NEED(!(*flags & CL_MEM_USE_HOST_PTR) || at_most_one(*flags & POINTER_FLAGS), CL_INVALID_VALUE);
    ICD_NEED(!parent || !(*flags & POINTER_FLAGS), CL_INVALID_VALUE);
    ICD_NEED(!host == !(*flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)), CL_INVALID_HOST_PTR);
    if (!parent) {
        *flags = *flags ? *flags : CL_MEM_READ_WRITE;
        return CL_SUCCESS;
    }
    ICD_NEED(!kernel || at_most_one(kernel | (parent->flags & (CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))),
             CL_INVALID_VALUE);
    ICD_NEED(hosts == CL_MEM_HOST_NO_ACCESS || at_most_one(hosts | (parent->flags & HOST_FLAGS)),
             CL_INVALID_VALUE);
    *flags |= parent->flags & (POINTER_FLAGS | (kernel ? 0 : KERNEL_FLAGS) | (hosts ? 0 : HOST_FLAGS));
    return CL_SUCCESS;
}

cl_int icd_memory_new(cl_context context, cl_mem_flags flags, size_t size, cl_mem parent, size_t origin,
                      cl_mem *made) {
    cl_mem memory = *made = icd_new(ICD_MEMORY, sizeof *memory, destroy);
    ICD_NEED(memory, CL_OUT_OF_HOST_MEMORY);
    memory->context = icd_hold(context);
    memory->type = CL_MEM_OBJECT_BUFFER;
    memory->flags = flags;
    memory->size = size;
    memory->parent = icd_hold(parent);
    memory->root = parent ? parent->root : memory;
    memory->bytes = parent ? parent->bytes + origin : NULL;
    memory->host = parent && parent->host ? (char *)parent->host + origin : NULL;
    return CL_SUCCESS;
}

cl_int icd_memory_allocate(cl_mem memory) {
    svmx_status status;
    memory->bytes = svmx_alloc(icd_members.svmx, memory->size, 0, &status);
    icd_members.allocated += memory->bytes ? memory->size : 0;
    return icd_status(memory->context, status);
}

cl_int icd_memory_shadow(cl_mem memory, char **shadow) {
    cl_mem root = memory->root;
    pthread_mutex_lock(&icd_lock);
    if (!root->shadow) {
        char *pages = mmap(NULL, root->size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        root->owns_shadow = pages != MAP_FAILED;
        root->shadow = root->owns_shadow ? pages : NULL;
    }
    *shadow = root->shadow ? root->shadow + icd_origin(memory) : NULL;
    pthread_mutex_unlock(&icd_lock);
    return *shadow ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static cl_int create_over_svm(cl_mem svm, cl_mem_flags flags, size_t size, const char *host, cl_mem *made) {
    const size_t origin = (size_t)(host - svm->shadow);
    ICD_NEED(icd_fits(origin, size, svm->size), CL_INVALID_BUFFER_SIZE);
    return icd_memory_new(svm->context, flags, size, svm, origin, made);
}

static cl_int create(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size,
                     void *host, cl_mem *made) {
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_NEED(!properties || !*properties, CL_INVALID_PROPERTY);
    ICD_TRY(icd_memory_flags(&flags, host, NULL));
    ICD_NEED(size > 0 && size <= icd_context_number(context, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
             CL_INVALID_BUFFER_SIZE);
    cl_mem svm = flags & CL_MEM_USE_HOST_PTR ? icd_svm_find(context, host) : NULL;
    const cl_int code = svm ? create_over_svm(svm, flags, size, host, made)
                            : icd_memory_new(context, flags, size, NULL, 0, made);
    icd_drop(svm);
    ICD_TRY(code);
    cl_mem memory = *made;
    memory->has_properties = properties;
    if (svm)
        return CL_SUCCESS;
    memory->host = memory->shadow = flags & CL_MEM_USE_HOST_PTR ? host : NULL;
    ICD_TRY(icd_memory_allocate(memory));
    return host ? icd_copy_in(context, (icd_rows){memory->bytes}, (icd_rows){host}, (size_t[]){size, 1, 1})
                : CL_SUCCESS;
}

cl_mem icd_clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                        cl_mem_flags flags, size_t size, void *host, cl_int *error) {
    cl_mem made = NULL;
    return icd_result(create(context, properties, flags, size, host, &made), &made, error);
}

cl_mem icd_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error) {
    return icd_clCreateBufferWithProperties(context, NULL, flags, size, host, error);
}

static cl_mem associate_of(cl_mem memory) {
    return memory->parent && !memory->parent->is_svm ? memory->parent : NULL;
}

static cl_int create_part(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                          const cl_buffer_region *region, cl_mem *made) {
    ICD_NEED(icd_is(buffer, ICD_MEMORY) && !icd_is_image(buffer) && !associate_of(buffer),
             CL_INVALID_MEM_OBJECT);
    ICD_TRY(icd_memory_flags(&flags, NULL, buffer));
    ICD_NEED(type == CL_BUFFER_CREATE_TYPE_REGION && region, CL_INVALID_VALUE);
    ICD_NEED(region->size > 0, CL_INVALID_BUFFER_SIZE);
    ICD_NEED(icd_fits(region->origin, region->size, buffer->size), CL_INVALID_VALUE);
    bool aligned = false;
    for (cl_uint d = 0; d < buffer->context->count; d++)
        aligned |=
            region->origin %
                icd_max(icd_device_number(buffer->context->devices[d], CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
                        1) ==
            0;
    ICD_NEED(aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    return icd_memory_new(buffer->context, flags, region->size, buffer, region->origin, made);
}

cl_mem icd_clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                             const void *region, cl_int *error) {
    cl_mem made = NULL;
    return icd_result(create_part(buffer, flags, type, region, &made), &made, error);
}

cl_int icd_clRetainMemObject(cl_mem memory) {
    return icd_retain(memory, ICD_MEMORY);
}

cl_int icd_clReleaseMemObject(cl_mem memory) {
    return icd_release(memory, ICD_MEMORY);
}

cl_int icd_clSetMemObjectDestructorCallback(cl_mem memory, void (*notify)(cl_mem, void *), void *user) {
    ICD_TRY(icd_check(memory, ICD_MEMORY));
    return icd_farewell_add(&memory->farewells, (void (*)(void))notify, user);
}

static cl_uint count_maps(cl_mem memory) {
    cl_uint count = 0;
    pthread_mutex_lock(&icd_lock);
    for (const icd_map *map = memory->maps; map; map = map->next)
        count++;
    pthread_mutex_unlock(&icd_lock);
    return count;
}

cl_int icd_clGetMemObjectInfo(cl_mem memory, cl_mem_info name, size_t room, void *value, size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(memory, ICD_MEMORY));
    cl_mem associate = associate_of(memory);
    switch (name) {
    case CL_MEM_TYPE:
        return ICD_GIVE(out, cl_mem_object_type, memory->type);
    case CL_MEM_FLAGS:
        return ICD_GIVE(out, cl_mem_flags, memory->flags);
    case CL_MEM_SIZE:
        return ICD_GIVE(out, size_t, memory->size);
    case CL_MEM_HOST_PTR:
        return ICD_GIVE(out, void *, memory->host);
    case CL_MEM_MAP_COUNT:
        return ICD_GIVE(out, cl_uint, count_maps(memory));
    case CL_MEM_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, memory->object.users);
    case CL_MEM_CONTEXT:
        return ICD_GIVE(out, cl_context, memory->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return ICD_GIVE(out, cl_mem, associate);
    case CL_MEM_OFFSET:
        return ICD_GIVE(out, size_t, associate ? (size_t)(memory->bytes - associate->bytes) : 0);
    case CL_MEM_USES_SVM_POINTER:
        return ICD_GIVE(out, cl_bool, memory->root->is_svm);
    case CL_MEM_PROPERTIES:
        return icd_give(out, &(cl_mem_properties){0}, memory->has_properties * sizeof(cl_mem_properties));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_memory_check(const icd_request *request, cl_mem memory, bool image, cl_mem_flags forbidden) {
    ICD_NEED(icd_is(memory, ICD_MEMORY) && icd_is_image(memory) == image, CL_INVALID_MEM_OBJECT);
    ICD_NEED(memory->context == request->queue->context, CL_INVALID_CONTEXT);
    return memory->flags & forbidden ? CL_INVALID_OPERATION : CL_SUCCESS;
}
