#include "memory/buffer.h"

#include "memory/block.h"
#include "memory/displaced.h"
#include "memory/owner.h"
#include "memory/pins.h"
#include "memory/replica.h"

#include <stdio.h>
#include <stdlib.h>

svmx__buffer *svmx__buffer_at(const svmx_context *context, const void *pointer) {
    svmx__assert_entered(context);
    svmx__node *node = svmx__tree_overlap(&context->buffers, svmx__addresses(pointer, 1));
    return node ? SVMX__OWNER(node, svmx__buffer, node) : NULL;
}

bool svmx__buffers_overlap(const svmx_context *context, const void *pointer, size_t size) {
    return svmx__tree_overlap(&context->buffers, svmx__addresses(pointer, svmx__max(size, 1)));
}

svmx_status svmx__buffer_find(const svmx_context *context, const void *pointer, size_t size,
                              svmx__buffer **found, svmx__range *range) {
    svmx__buffer *buffer = svmx__buffer_at(context, pointer);
    if (!buffer && size == 0 && pointer) /* an empty range may lie at a buffer's end */
        buffer = svmx__buffer_at(context, (const char *)pointer - 1);
    if (!buffer)
        return SVMX__INVALID("the pointer %p is in no buffer of this context: it is foreign, or was freed",
                             pointer);
    const size_t offset = (uintptr_t)pointer - buffer->node.range.begin;
    if (size > buffer->host.size - offset)
        return SVMX__INVALID(
            "the range of %zu bytes at offset %zu runs past the end of %s, which has %zu bytes", size, offset,
            svmx__buffer_name(buffer), buffer->host.size);
    *found = buffer;
    *range = (svmx__range){offset, offset + size};
    return SVMX_OK;
}

const svmx__storage *svmx__storage_for(const svmx_context *context, size_t size) {
    const bool fits = size <= context->largest_svm && context->buffers.count < context->most_in_svm;
    return context->forced || fits ? context->storage->replicas : context->plain;
}

static void destroy(svmx__buffer *buffer) {
    buffer->context->hooks->destroyed(buffer);
    svmx__displaced_clear(buffer);
    svmx__segments_clear(&buffer->directory.map);
    svmx__hazard_clear(&buffer->audits);
    svmx__host_close(buffer->context, &buffer->host);
    free(buffer->name);
    free(buffer);
}

svmx_status svmx__buffer_add(svmx_context *context, svmx__host_memory *host, unsigned flags,
                             const svmx__storage *storage) {
    svmx__assert_entered(context);
    svmx__buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) {
        svmx__host_close(context, host);
        return SVMX__NO_MEMORY();
    }
    *buffer = (svmx__buffer){
        .context = context, .host = *host, .flags = flags | SVMX__ALLOC_HIDDEN, .storage = storage};
    svmx__link *links[] = {&buffer->small_replicas, &buffer->active, &buffer->hops, &buffer->pointing,
                           &buffer->freed};
    for (size_t i = 0; i < SVMX__COUNT(links); i++)
        svmx__link_init(links[i]);
    buffer->directory = (svmx__directory){.mover = &context->hooks->mover,
                                          .scheduler = &context->scheduler,
                                          .host_merges = !host->kind->on_disk,
                                          .deals_slices = !context->devices[0].hardware.host_memory};
    if (svmx__directory_init(&buffer->directory, host->size, context->count, host->kind->zeroed) != SVMX_OK) {
        destroy(buffer);
        return SVMX_ERROR_HOST_MEMORY;
    }
    buffer->flags = flags;
    if (flags & SVMX__ALLOC_HIDDEN)
        (void)snprintf(buffer->number, sizeof buffer->number, "svmx's own buffer");
    else
        (void)snprintf(buffer->number, sizeof buffer->number, "buffer %zu", ++context->buffers_made);
    if (flags & SVMX_ALLOC_POINTERS)
        svmx__link_append(&context->pointing, &buffer->pointing);
    svmx__tree_insert(&context->buffers, &buffer->node, svmx__addresses(host->base, host->size));
    return SVMX_OK;
}

svmx_status svmx__buffer_admit(svmx__buffer *buffer, svmx__range range, bool writes) {
    const svmx__host_memory *host = &buffer->host;
    SVMX__TRY(svmx__owner_claim(buffer, range, writes));
    return host->kind->admit ? host->kind->admit(host, range, writes) : SVMX_OK;
}

/* Other owners may want the bytes between rows, and a file's blocks there should not be reserved. */
static bool takes_span(const svmx__buffer *buffer, svmx_box box) {
    enum { MOST_ROWS = 512, PAGE = 4096 };
    const size_t rows = box.rows * box.planes;
    if (rows == 1 || !buffer->host.kind->users)
        return true;
    return rows > MOST_ROWS &&
           (!buffer->host.kind->on_disk || svmx__length(svmx__box_span(box)) / rows < box.width + PAGE) &&
           svmx__owner_is_alone(&buffer->host);
}

svmx_status svmx__buffer_admit_boxes(svmx__buffer *buffer, const svmx__request *request, bool claims) {
    svmx_status (*const take)(svmx__buffer *, svmx__range, bool) =
        claims ? svmx__owner_claim : svmx__buffer_admit;
    const bool writes = request->mode != SVMX__READ;
    if (!request->boxes.count)
        return take(buffer, request->range, writes);
    SVMX__EACH_BOX(box, request->range, request->boxes) {
        if (takes_span(buffer, box) && take(buffer, svmx__box_span(box), writes) == SVMX_OK)
            continue;
        for (size_t done = 0; done < svmx__box_bytes(box); done += box.width)
            SVMX__TRY(take(buffer, svmx__box_row(box, done), writes));
    }
    return SVMX_OK;
}

void svmx__buffer_remove(svmx__buffer *buffer) {
    svmx__assert_entered(buffer->context);
    svmx_context *context = buffer->context;
    if (buffer->lists[0].root || buffer->lists[1].root)
        context->hooks->removed(buffer);
    svmx__hops_forget(buffer);
    context->edits++;
    svmx__tree_remove(&context->buffers, &buffer->node);
    SVMX__EACH_NODE(node, &buffer->replicas) {
        svmx__replica_drop(svmx__replica_of(node), svmx__block_free);
    }
    context->freed_buffers.count++;
    context->freed_buffers.bytes += buffer->host.size;
    svmx__link_remove(&buffer->active);
    svmx__link_remove(&buffer->pointing);
    svmx__link_append(&context->freed, &buffer->freed);
}

svmx__task *svmx__buffer_pending(svmx__buffer *buffer) {
    svmx__task *pending = buffer->host.block ? svmx__hazard_pending(&buffer->host.block->hazard) : NULL;
    SVMX__EACH_SEGMENT(segment, &buffer->directory.map, ((svmx__range){0, SIZE_MAX})) {
        svmx__task *task = svmx__hazard_pending(&segment->host);
        pending = task ? task : pending;
    }
    /* The tasks that only name it are not listed, but the oldest of all ends no later than they could. */
    if (!pending && buffer->tasks > 0)
        pending = SVMX__OWNER(buffer->context->scheduler.live.next, svmx__task, live);
    return pending;
}

void svmx__reap(svmx_context *context) {
    SVMX__EACH(link, &context->freed) {
        svmx__buffer *buffer = SVMX__OWNER(link, svmx__buffer, freed);
        if (!svmx__buffer_pending(buffer) && svmx__pins_release(buffer)) {
            context->freed_buffers.count--;
            context->freed_buffers.bytes -= buffer->host.size;
            svmx__link_remove(link);
            destroy(buffer);
        }
    }
    for (unsigned d = 0; d < context->count; d++)
        (void)svmx__blocks_reap(&context->devices[d]);
    svmx__slots_reap(context);
}
