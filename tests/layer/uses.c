/* Notes the memory that a command touches, and the bytes that it moves. */
#include "layer.h"

use *enqueue_use(enqueue *self, memory *target, size_t offset, size_t size, use_mode mode) {
    command *c = self->command;
    const size_t start = (target ? target->origin : 0) + offset;
    c->uses = layer_resize(c->uses, (c->use_count + 1) * sizeof *c->uses);
    c->uses[c->use_count] = (use){.memory = target,
                                  .start = start,
                                  .end = start + size,
                                  .shape = {size, 1, size, 1, size},
                                  .mode = mode,
                                  .exact = true,
                                  .certain = SIZE_MAX};
    return &c->uses[c->use_count++];
}

size_t use_next(const use *self, size_t at, size_t *row_end) {
    const layout *shape = &self->shape;
    if (at >= self->end || self->start == self->end)
        return SIZE_MAX;
    const size_t offset = at > self->start ? at - self->start : 0;
    size_t plane = offset / shape->plane_pitch;
    const size_t in_plane = offset % shape->plane_pitch;
    size_t row = in_plane / shape->pitch + (in_plane % shape->pitch >= shape->width);
    if (row >= shape->rows) {
        plane++;
        row = 0;
    }
    const size_t first = self->start + plane * shape->plane_pitch + row * shape->pitch;
    *row_end = first + shape->width;
    return first > at ? first : at;
}

bool uses_share_a_byte(const use *a, const use *b) {
    size_t end;
    for (size_t at = use_next(a, 0, &end); at != SIZE_MAX;) {
        const size_t theirs = use_next(b, at, &end);
        if (theirs == at)
            return true;
        at = use_next(a, theirs, &end);
    }
    return false;
}

memory *enqueue_use_buffer(enqueue *self, cl_mem handle, size_t offset, size_t size, use_mode mode) {
    if (self->status != CL_SUCCESS)
        return NULL;
    memory *target = object_get(KIND_MEMORY, handle, self->command->call);
    if (!target) {
        self->status = CL_INVALID_MEM_OBJECT;
        return NULL;
    }
    if (size == SIZE_MAX)
        size = target->size;
    if (&target->context->base != self->queue->base.owner)
        self->status = CL_INVALID_CONTEXT;
    else if (offset > target->size || size > target->size - offset)
        self->status = CL_INVALID_VALUE;
    else
        enqueue_use(self, target, offset, size, mode);
    return self->status == CL_SUCCESS ? target : NULL;
}

static bool is_mapped(const memory *root, size_t start, size_t end, use_mode mode) {
    for (const mapping *map = root->maps; map; map = map->next)
        if (map->start <= start && end <= map->end && (map->writes || mode == USE_READ))
            return true;
    return false;
}

void enqueue_check_host(enqueue *self, const void *pointer) {
    const use *range = &self->command->uses[self->command->use_count - 1];
    memory *svm = object_find(KIND_SVM, pointer);
    if (!svm || svm->fine)
        return;
    const size_t base = (uintptr_t)svm->base.handle;
    size_t end;
    size_t at = use_next(range, 0, &end);
    while (at != SIZE_MAX && is_mapped(svm, at - base, end - base, range->mode))
        at = use_next(range, end, &end);
    if (at != SIZE_MAX) {
        violation(LAYER_UNMAPPED, "%s takes coarse SVM %p as host memory, but no map allows that",
                  self->command->call, pointer);
        guard_remove(svm);
    }
}

void enqueue_use_host(enqueue *self, const void *pointer, size_t size, use_mode mode) {
    if (self->status != CL_SUCCESS)
        return;
    enqueue_use(self, NULL, (uintptr_t)pointer, size, mode);
    enqueue_check_host(self, pointer);
}

memory *enqueue_use_svm(enqueue *self, const void *pointer, size_t size, use_mode mode) {
    if (self->status != CL_SUCCESS)
        return NULL;
    memory *svm = object_find(KIND_SVM, pointer);
    if (!svm || &svm->context->base != self->queue->base.owner) {
        enqueue_use_host(self, pointer, size, mode);
        return NULL;
    }
    const size_t offset = (size_t)((const char *)pointer - (char *)svm->base.handle);
    if (svm->base.refs == 0 || size > svm->size - offset) {
        violation(LAYER_INVALID, "%s names %zu bytes at %p, which are freed or pass the end of their SVM",
                  self->command->call, size, pointer);
        self->status = CL_INVALID_VALUE;
        return NULL;
    }
    enqueue_use(self, svm, offset, size, mode);
    return svm;
}

void enqueue_moves(enqueue *self, const memory *from, const memory *to, size_t bytes) {
    const bool from_device = from && !from->root->on_host;
    const bool to_device = to && !to->root->on_host;
    self->amount = bytes;
    if (from_device)
        self->total = to_device ? &counts.bytes_on_devices : &counts.bytes_to_host;
    else if (to_device)
        self->total = &counts.bytes_to_device;
}
