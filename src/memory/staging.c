#include "memory/staging.h"

#include "memory/release.h"
#include "os/pages.h"

#include <stdlib.h>

cl_mem svmx__pin(const svmx__device *device, void *memory, size_t size) {
    cl_int code;
    return clCreateBuffer(device->cl, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size, memory, &code);
}

typedef struct map_task {
    svmx__task task;
    svmx__slot *slot;
} map_task;

static svmx_status run_map(svmx__task *task) {
    svmx__slot *slot = ((map_task *)task)->slot;
    cl_int code;
    slot->memory = clEnqueueMapBuffer(task->queue->handle, slot->pin, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                      slot->size, task->wait_count, task->wait_list, &task->event, &code);
    return svmx__opencl_status(code, "clEnqueueMapBuffer", task->queue->device);
}

/*
 * The portable way. On NVIDIA it would also take as much memory on the card. The address is known at once,
 * and the slot's hazard keeps users back until the map has ended.
 */
static void map_pinned(svmx__slot *slot) {
    static const svmx__task_type type = {SVMX__ON_QUEUE, run_map, NULL};
    svmx__queue *queue = &slot->device->queues[SVMX__DOWN];
    svmx__deps none = {0};
    cl_int code;
    slot->pin =
        clCreateBuffer(slot->device->cl, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, slot->size, NULL, &code);
    if (!slot->pin)
        return;
    map_task *job = svmx__task_new(queue->scheduler, &type, sizeof *job, queue, &none);
    if (job) {
        job->slot = slot;
        job->task.label.reason = "staging";
        slot->mapped = svmx__task_submit_now(&job->task) == SVMX_OK;
    }
    if (slot->mapped) {
        svmx__hazard_record(&slot->hazard, true, &job->task);
    } else {
        svmx__release(slot->device, (svmx__garbage){.memory = slot->pin});
        slot->pin = NULL;
    }
}

static svmx_status slot_new(svmx__device *device, size_t size, svmx__slot **made) {
    svmx_context *context = device->context;
    svmx__slot *slot = calloc(1, sizeof *slot);
    if (!slot)
        return SVMX__NO_MEMORY();
    slot->device = device;
    slot->size = size;
    const bool may_pin = context->pinned - context->pinned_for_svm + size <= context->pinned_budget &&
                         !device->hardware.quirks.cannot_pin;
    if (may_pin && !device->hardware.quirks.pins_host_pointer)
        map_pinned(slot);
    if (!slot->mapped) {
        slot->memory = svmx__map_huge(size);
        if (!slot->memory) {
            free(slot);
            return SVMX__NO_MEMORY();
        }
        svmx__locality_bind_memory(&device->locality, slot->memory, size);
        if (may_pin && device->hardware.quirks.pins_host_pointer)
            slot->pin = svmx__pin(device, slot->memory, size);
    }
    context->pinned += slot->pin ? size : 0;
    *made = slot;
    return SVMX_OK;
}

static void slot_destroy(void *argument) {
    svmx__slot *slot = argument;
    slot->device->context->pinned -= slot->pin ? slot->size : 0;
    if (!slot->mapped)
        svmx__unmap(slot->memory, slot->size);
    svmx__hazard_clear(&slot->hazard);
    free(slot);
}

static void slot_free(svmx__slot *slot) {
    if (slot->mapped) {
        cl_command_queue queue = slot->device->queues[SVMX__DOWN].handle;
        (void)clEnqueueUnmapMemObject(queue, slot->pin, slot->memory, 0, NULL, NULL);
        (void)clFlush(queue); /* OpenCL keeps the buffer until the unmap has ended */
    }
    if (slot->pin)
        svmx__release(slot->device, (svmx__garbage){slot->pin, .then = slot_destroy, .argument = slot});
    else
        slot_destroy(slot);
}

void svmx__slots_reap(svmx_context *context) {
    SVMX__EACH(link, &context->old_slots) {
        svmx__slot *slot = SVMX__OWNER(link, svmx__slot, link);
        if (!svmx__hazard_pending(&slot->hazard)) {
            svmx__link_remove(link);
            slot_free(slot);
        }
    }
}

void svmx__slot_retire(svmx__slot **slot) {
    if (*slot)
        svmx__link_append(&(*slot)->device->context->old_slots, &(*slot)->link);
    *slot = NULL;
}

svmx_status svmx__slot_fit(svmx__slot **slot, svmx__device *device, size_t size) {
    if (*slot && (*slot)->size >= size)
        return SVMX_OK;
    svmx__slot_retire(slot);
    svmx__slots_reap(device->context);
    /* Sizes double, so that a slot is outgrown only a few times. */
    size_t rounded = 4 * SVMX__KIB;
    while (rounded < size)
        rounded *= 2;
    return slot_new(device, rounded, slot);
}

svmx_status svmx__ring_take(svmx__ring *ring, unsigned depth, svmx__device *device, size_t size,
                            svmx__slot **slot) {
    svmx__assert_entered(device->context);
    assert(depth > 0 && depth <= SVMX__RING_SLOTS);
    unsigned index = 0;
    while (index < depth && ring->slots[index] && svmx__hazard_pending(&ring->slots[index]->hazard))
        index++;
    if (index == depth)
        index = ring->next++ % depth;
    SVMX__TRY(svmx__slot_fit(&ring->slots[index], device, size));
    *slot = ring->slots[index];
    return SVMX_OK;
}

void svmx__ring_clear(svmx__ring *ring) {
    for (size_t i = 0; i < SVMX__RING_SLOTS; i++)
        svmx__slot_retire(&ring->slots[i]);
}
