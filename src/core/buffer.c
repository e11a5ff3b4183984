#include "core/buffer.h"

#include "core/block.h"
#include "core/replica.h"
#include "core/transfer.h"
#include "trace/trace.h"

#include <stdio.h>
#include <stdlib.h>

static uintptr_t base_of(const svmx__buffer *buffer) {
    return (uintptr_t)buffer->home.base;
}

/* The index of the first buffer that ends after an address. */
static size_t position(const svmx_context *context, const void *pointer) {
    size_t low = 0;
    for (size_t high = context->buffer_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (base_of(context->buffers[middle]) + context->buffers[middle]->home.size <= (uintptr_t)pointer)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

svmx__buffer *svmx__buffer_at(const svmx_context *context, const void *pointer) {
    const size_t i = position(context, pointer);
    return i < context->buffer_count && base_of(context->buffers[i]) <= (uintptr_t)pointer
               ? context->buffers[i]
               : NULL;
}

bool svmx__buffers_overlap(const svmx_context *context, const void *pointer, size_t size) {
    const size_t i = position(context, pointer);
    return i < context->buffer_count && (base_of(context->buffers[i]) <= (uintptr_t)pointer ||
                                         base_of(context->buffers[i]) - (uintptr_t)pointer < size);
}

svmx_status svmx__buffer_find(const svmx_context *context, const void *pointer, size_t size,
                              svmx__buffer **found, svmx__range *range) {
    svmx__buffer *buffer = svmx__buffer_at(context, pointer);
    if (!buffer && size == 0 && pointer) /* an empty range may lie at a buffer's end */
        buffer = svmx__buffer_at(context, (const char *)pointer - 1);
    if (!buffer)
        return SVMX__INVALID("the pointer %p is in no buffer of this context: it is foreign, or was freed",
                             pointer);
    const size_t offset = (uintptr_t)pointer - base_of(buffer);
    if (size > buffer->home.size - offset)
        return SVMX__INVALID(
            "the range of %zu bytes at offset %zu runs past the end of %s, which has %zu bytes", size, offset,
            svmx__buffer_name(buffer), buffer->home.size);
    *found = buffer;
    *range = (svmx__range){offset, offset + size};
    return SVMX_OK;
}

static void destroy(svmx__buffer *buffer) {
    svmx__stats_keep(buffer);
    buffer->context->promised -= buffer->promised;
    svmx__segments_clear(&buffer->directory.map);
    svmx__home_close(buffer->context, &buffer->home);
    free(buffer->name);
    free(buffer);
}

static svmx_status make_room(svmx_context *context) {
    if (context->buffer_count < context->buffer_capacity)
        return SVMX_OK;
    const size_t capacity = svmx__max(16, 2 * context->buffer_capacity);
    svmx__buffer **buffers = realloc(context->buffers, capacity * sizeof(svmx__buffer *));
    if (!buffers)
        return SVMX__NO_MEMORY();
    context->buffers = buffers;
    context->buffer_capacity = capacity;
    return SVMX_OK;
}

svmx_status svmx__buffer_add(svmx_context *context, svmx__home *home, unsigned flags,
                             const svmx__storage *storage) {
    svmx__buffer *buffer = make_room(context) == SVMX_OK ? calloc(1, sizeof *buffer) : NULL;
    if (!buffer) {
        svmx__home_close(context, home);
        return SVMX__NO_MEMORY();
    }
    *buffer = (svmx__buffer){
        .context = context, .home = *home, .flags = flags | SVMX__ALLOC_HIDDEN, .storage = storage};
    svmx__link *links[] = {&buffer->replicas, &buffer->holds, &buffer->active, &buffer->pointing,
                           &buffer->freed};
    for (size_t i = 0; i < SVMX__COUNT(links); i++)
        svmx__link_init(links[i]);
    buffer->directory = (svmx__directory){.mover = &svmx__transfers,
                                          .scheduler = &context->scheduler,
                                          .host_merges = home->kind != SVMX__HOME_FILE};
    /* SVM comes uninitialised, so it is zeroed as it is first used. */
    const bool fresh = home->kind == SVMX__HOME_MAPPED || home->kind == SVMX__HOME_SVM;
    if (svmx__directory_init(&buffer->directory, home->size, context->count, fresh,
                             home->kind != SVMX__HOME_SVM) != SVMX_OK) {
        destroy(buffer);
        return SVMX_ERROR_HOST_MEMORY;
    }
    buffer->flags = flags;
    buffer->promised = storage->oversize && !context->forced ? home->size * context->svm_pins : 0;
    context->promised += buffer->promised;
    if (flags & SVMX__ALLOC_HIDDEN)
        (void)snprintf(buffer->number, sizeof buffer->number, "svmx's own buffer");
    else
        (void)snprintf(buffer->number, sizeof buffer->number, "buffer %zu", ++context->buffers_made);
    if (flags & SVMX_ALLOC_POINTERS)
        svmx__link_append(&context->pointing, &buffer->pointing);
    const size_t i = position(context, home->base);
    memmove(&context->buffers[i + 1], &context->buffers[i],
            (context->buffer_count++ - i) * sizeof(svmx__buffer *));
    context->buffers[i] = buffer;
    return SVMX_OK;
}

void svmx__buffer_remove(svmx__buffer *buffer) {
    svmx_context *context = buffer->context;
    const size_t i = position(context, buffer->home.base);
    memmove(&context->buffers[i], &context->buffers[i + 1],
            (--context->buffer_count - i) * sizeof(svmx__buffer *));
    SVMX__EACH(link, &buffer->replicas) {
        svmx__replica_drop(SVMX__OWNER(link, svmx__replica, in_buffer), false);
    }
    svmx__link_remove(&buffer->active);
    svmx__link_remove(&buffer->pointing);
    svmx__link_append(&context->freed, &buffer->freed);
}

static bool idle(svmx__buffer *buffer) {
    const svmx__segments *map = &buffer->directory.map;
    bool busy =
        buffer->tasks > 0 || (buffer->home.block && svmx__hazard_pending(&buffer->home.block->hazard));
    for (svmx__segment *segment = svmx__segments_find(map, 0); segment; segment = segment->next)
        busy |= svmx__hazard_pending(&segment->host) != NULL;
    return !busy;
}

void svmx__reap(svmx_context *context) {
    SVMX__EACH(link, &context->freed) {
        svmx__buffer *buffer = SVMX__OWNER(link, svmx__buffer, freed);
        if (idle(buffer)) {
            svmx__link_remove(link);
            destroy(buffer);
        }
    }
    for (unsigned d = 0; d < context->count; d++)
        (void)svmx__blocks_reap(&context->devices[d]);
    svmx__slots_reap(context);
}
