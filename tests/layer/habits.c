/* What the drivers of real cards do with memory, beyond or against the specification.
 *
 * Where one would give old data with no error, the layer reports that, since the device under it has only one
 * copy of each byte.
 */
#include "layer.h"

#include <string.h>

static const uint64_t host_bit = (uint64_t)1 << MAX_DEVICES;

static bool is_card(const device_settings *device, vendor maker) {
    return device->vendor == maker && !device->integrated;
}

static const device_settings *driver_of(const memory *self) {
    return device_settings_of(self->context->devices[0]);
}

void habits_hide(memory *root) {
    counts.hidden_bytes += root->hidden ? 0 : root->size;
    root->hidden = true;
}

void habits_new_memory(memory *root) {
    const device_settings *device = driver_of(root);
    const bool coarse = root->base.kind == KIND_SVM && !root->fine;
    const bool several = root->context->device_count > 1;
    if (coarse && (is_card(device, VENDOR_NVIDIA) || is_card(device, VENDOR_INTEL) ||
                   (several && is_card(device, VENDOR_AMD))))
        habits_hide(root);
    if (is_card(device, VENDOR_INTEL) && root->base.kind == KIND_MEMORY &&
        (root->flags & CL_MEM_ALLOC_HOST_PTR))
        root->on_host = false;
}

bool habits_map_blocks(const memory *target) {
    return target && is_card(driver_of(target), VENDOR_INTEL) && (target->flags & CL_MEM_ALLOC_HOST_PTR);
}

cl_int habits_refusal(const enqueue *self) {
    const device_settings *device = device_settings_of(self->queue->device);
    const use *range = self->command->uses;
    const bool maps_coarse = self->map && range->memory->base.kind == KIND_SVM && !range->memory->fine;
    return maps_coarse && device->vendor == VENDOR_AMD && device->integrated && range->start > 0
               ? CL_OUT_OF_RESOURCES
               : CL_SUCCESS;
}

/* rusticl moves all of an allocation to the host for a map, unless the map invalidates. */
static void track_map(const enqueue *self, memory *root) {
    if ((self->map & CL_MAP_WRITE_INVALIDATE_REGION) && root->stale != ~host_bit)
        violation(LAYER_STALE, "no device will see what the host writes to %p after a map that invalidates",
                  root->base.handle);
    root->stale = ~host_bit;
}

/* It brings an object to the device for a command that reads. Older versions do not do that for a copy. */
static void track_use(const enqueue *self, const use *range, bool old) {
    memory *root = range->memory->root;
    const uint64_t here = (uint64_t)1 << device_index(self->queue->device);
    const char *call = self->command->call;
    const bool copies =
        strcmp(call, "clEnqueueCopyBuffer") == 0 || strcmp(call, "clEnqueueCopyBufferRect") == 0;
    if (range->mode == USE_READ && old && (root->stale & here) && copies)
        violation(LAYER_STALE, "%s reads this device's copy of %p, but another wrote it last", call,
                  root->base.handle);
    if (range->mode == USE_WRITE && (root->stale & here) && layout_bytes(&range->shape) < root->size)
        violation(LAYER_STALE, "%s writes a part of %p, and rusticl drops the rest", call, root->base.handle);
    for (const mapping *map = root->maps; map && range->mode != USE_READ; map = map->next)
        if (map->writes && !map->doubtful)
            violation(LAYER_STALE, "%s takes %p from the host, which is still writing it", call,
                      root->base.handle);
    root->stale = range->mode == USE_READ ? root->stale & ~here : ~here;
}

void habits_track(const enqueue *self) {
    const device_settings *device = device_settings_of(self->queue->device);
    const bool old = device->vendor == VENDOR_OLD_RUSTICL;
    const command *c = self->command;
    for (size_t i = 0; i < c->use_count; i++) {
        const use *range = &c->uses[i];
        if (range->memory && self->kernel)
            range->memory->launched = true;
        if (!range->memory && is_card(device, VENDOR_AMD) && strcmp(c->call, "clEnqueueSVMMemcpy") == 0)
            counts.bytes_restaged += range->end - range->start;
        if (!range->memory || range->memory->root->on_host || (!old && device->vendor != VENDOR_RUSTICL))
            continue;
        if (!range->by_host)
            track_use(self, range, old);
        else if (self->map && range->memory->base.kind == KIND_SVM)
            track_map(self, range->memory);
    }
}

void habits_free(const memory *root, const char *call) {
    const device_settings *device = driver_of(root);
    const object *owner = &root->context->base;
    for (unsigned slot = 0; slot < queue_slots; slot++) {
        const bool busy = queues[slot] && queues[slot]->last;
        if (busy && device->vendor == VENDOR_REMOTE)
            violation(LAYER_IN_USE, "%s may crash pocld, since a %s is under way", call,
                      queues[slot]->last->call);
        if (busy && device->frees_wait && queues[slot]->base.owner == owner)
            command_wait(queues[slot]->last);
    }
}

static bool kernel_may_write(const memory *view) {
    for (unsigned slot = 0; slot < queue_slots; slot++)
        for (const command *c = queues[slot] ? queues[slot]->first : NULL; c; c = c->next)
            for (size_t i = 0; i < c->use_count && !c->refused && c->failure == CL_SUCCESS; i++)
                if (c->uses[i].memory == view && c->uses[i].mode == USE_UNKNOWN)
                    return true;
    return false;
}

void habits_release_view(const memory *view) {
    if (driver_of(view)->vendor != VENDOR_NVIDIA || view->root->base.kind != KIND_MEMORY || !view->launched)
        return;
    if (kernel_may_write(view))
        violation(LAYER_IN_USE,
                  "sub-buffer %p is released before its kernel has finished, so NVIDIA loses the writes",
                  view->base.handle);
    for (const memory *newer = view->root->views; newer != view; newer = newer->older) {
        const bool same = newer->origin == view->origin && newer->size == view->size;
        if (!same && newer->origin < view->origin + view->size && view->origin < newer->origin + newer->size)
            violation(LAYER_IN_USE,
                      "sub-buffer %p is released before the newer %p, which overlaps it, so NVIDIA crashes",
                      view->base.handle, newer->base.handle);
    }
}
