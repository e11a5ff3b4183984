/* ROCm's cl_amd_copy_buffer_p2p. PoCL copies nothing between contexts, so the layer holds such a card's
 * buffers in memory of its own, and reads or writes the other context's as host memory. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

enum { NUM_P2P_DEVICES = 0x4088, P2P_DEVICES = 0x4089, ALIGNMENT = 4096 };

static bool are_peers(cl_device_id a, cl_device_id b) {
    const device_settings *first = device_settings_of(a), *second = device_settings_of(b);
    return a != b && first->peers != 0 && first->peers == second->peers && second->vendor == VENDOR_AMD;
}

cl_int peers_answer(cl_device_id device, cl_device_info name, size_t room, void *out, size_t *size) {
    cl_device_id all[MAX_DEVICES], peers[MAX_DEVICES];
    cl_uint count = 0, found = 0;
    if (name != NUM_P2P_DEVICES && name != P2P_DEVICES)
        return NOT_ANSWERED;
    driver->clGetDeviceIDs(platform_real(platform_shown(device)), CL_DEVICE_TYPE_ALL, MAX_DEVICES, all,
                           &count);
    for (cl_uint i = 0; i < count; i++)
        if (are_peers(device, all[i]))
            peers[found++] = all[i];
    if (name == NUM_P2P_DEVICES)
        return answer(&found, sizeof found, room, out, size);
    /* ROCm does not give the size alone. */
    return out ? answer(peers, found * sizeof(cl_device_id), room, out, size) : CL_INVALID_VALUE;
}

static void CL_CALLBACK free_bytes(cl_mem handle, void *bytes) {
    (void)handle;
    free(bytes);
}

cl_mem peers_create(memory *shape, cl_mem_flags flags, const void *host, cl_int *status) {
    shape->block = aligned_alloc(ALIGNMENT, (shape->size / ALIGNMENT + 1) * ALIGNMENT);
    if (!shape->block)
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    if (host)
        memcpy(shape->block, host, shape->size);
    flags = (flags & ~(cl_mem_flags)CL_MEM_COPY_HOST_PTR) | CL_MEM_USE_HOST_PTR;
    cl_mem handle =
        driver->clCreateBuffer(shape->context->base.handle, flags, shape->size, shape->block, status);
    if (handle)
        driver->clSetMemObjectDestructorCallback(handle, free_bytes, shape->block);
    else
        free(shape->block);
    return handle;
}

static memory *use_end(enqueue *e, cl_mem handle, size_t offset, size_t size, use_mode mode) {
    memory *end = e->status == CL_SUCCESS ? object_get(KIND_MEMORY, handle, e->command->call) : NULL;
    if (!end)
        e->status = e->status == CL_SUCCESS ? CL_INVALID_MEM_OBJECT : e->status;
    else if (offset > end->size || size > end->size - offset)
        e->status = CL_INVALID_VALUE;
    else
        enqueue_use(e, end, offset, size, mode);
    return end;
}

static cl_int refusal(const enqueue *e, const memory *from, const memory *to) {
    const object *own = e->queue->base.owner;
    if (own != &from->context->base && own != &to->context->base)
        return CL_INVALID_CONTEXT;
    if (from->root->base.kind == KIND_MEMORY && to->root->base.kind == KIND_MEMORY && from->root->block &&
        to->root->block && are_peers(from->context->devices[0], to->context->devices[0]))
        return CL_SUCCESS;
    violation(LAYER_INVALID, "%s needs plain buffers of two peers, each alone in its context",
              e->command->call);
    return CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

cl_int CL_API_CALL peers_copy(cl_command_queue q, cl_mem from, cl_mem to, size_t from_offset,
                              size_t to_offset, size_t size, WAITS) {
    enqueue e = enqueue_begin("clEnqueueCopyBufferP2PAMD", q, count, waits);
    const memory *source = use_end(&e, from, from_offset, size, USE_READ);
    const memory *target = use_end(&e, to, to_offset, size, USE_WRITE);
    if (e.status == CL_SUCCESS && (e.status = refusal(&e, source, target)) == CL_SUCCESS) {
        const char *read = (char *)source->root->block + source->origin + from_offset;
        char *written = (char *)target->root->block + target->origin + to_offset;
        e.total = &counts.bytes_on_devices;
        e.amount = size;
        if (enqueue_admit(&e) && !device_settings_of(e.queue->device)->loses_peer_copies)
            e.status =
                &target->context->base == e.queue->base.owner
                    ? driver->clEnqueueWriteBuffer(q, to, CL_FALSE, to_offset, size, read, 0, NULL, &e.event)
                    : driver->clEnqueueReadBuffer(q, from, CL_FALSE, from_offset, size, written, 0, NULL,
                                                  &e.event);
    }
    return enqueue_end(&e, CL_FALSE, event);
}
