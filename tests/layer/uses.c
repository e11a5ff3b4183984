/* Notes the memory that a command touches, and the bytes that it moves. */
#include "layer.h"

use *enqueue_use(enqueue *self, memory *target, size_t offset, size_t size, use_mode mode) {
    command *c = self->command;
    const size_t start = (target ? target->origin : 0) + offset;
    c->uses = layer_resize(c->uses, (c->use_count + 1) * sizeof *c->uses);
    c->uses[c->use_count] = (use){.memory = target,
                                  .start = start,
                                  .end = start + size,
                                  .mode = mode,
                                  .exact = true,
                                  .certain = SIZE_MAX};
    return &c->uses[c->use_count++];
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

void enqueue_use_host(enqueue *self, const void *pointer, size_t size, use_mode mode) {
    if (self->status != CL_SUCCESS)
        return;
    memory *svm = object_find(KIND_SVM, pointer);
    const size_t offset = svm ? (size_t)((const char *)pointer - (char *)svm->base.handle) : 0;
    if (svm && !svm->fine && !is_mapped(svm, offset, offset + size, mode)) {
        violation(LAYER_UNMAPPED, "%s takes coarse SVM %p as host memory, but no map allows that",
                  self->command->call, pointer);
        guard_remove(svm);
    }
    enqueue_use(self, NULL, (uintptr_t)pointer, size, mode);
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
