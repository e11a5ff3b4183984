#include "memory/block.h"

#include "memory/command.h"

#include <stdlib.h>

void svmx__device_count(svmx__device *device, size_t size, bool held) {
    device->held = held ? device->held + size : device->held - size;
    device->peak = svmx__max(device->peak, device->held);
}

static void destroy(svmx__block *block) {
    svmx__device_count(block->device, block->size, false);
    block->storage->release(block);
    svmx__hazard_clear(&block->hazard);
    free(block->views);
    free(block);
}

svmx_status svmx__block_new(svmx__device *device, const svmx__storage *storage, size_t size,
                            svmx__block **made) {
    svmx__assert_entered(device->context);
    if (size > device->budget - svmx__min(device->held + device->releasing.bytes, device->budget))
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "device %u has no room for %zu bytes: it holds %zu of its budget of %zu (SVMX_DEVICE_MEMORY)",
            device->index, size, device->held, device->budget);
    svmx__block *block = calloc(1, sizeof *block);
    if (!block)
        return SVMX__NO_MEMORY();
    *block = (svmx__block){
        .storage = storage, .device = device, .size = size, .serial = ++device->context->blocks_made};
    svmx__link_init(&block->link);
    svmx_status status = storage->allocate(block);
    if (status != SVMX_OK) {
        free(block);
    } else {
        svmx__device_count(device, size, true);
        status = storage->commit ? svmx__command_commit(block) : SVMX_OK;
        if (status != SVMX_OK)
            destroy(block);
    }
    if (status == SVMX_ERROR_DEVICE_MEMORY)
        svmx__say_first("device %u is out of memory for %zu bytes more than its %zu: ", device->index, size,
                        device->held);
    if (status == SVMX_OK)
        *made = block;
    return status;
}

static void count(svmx__amount *amount, const svmx__block *block, bool more) {
    amount->count = more ? amount->count + 1 : amount->count - 1;
    amount->bytes = more ? amount->bytes + block->size : amount->bytes - block->size;
}

void svmx__block_free(svmx__block *block) {
    if (!block)
        return;
    svmx__link_append(&block->device->dying, &block->link);
    count(&block->device->dying_blocks, block, true);
}

void svmx__block_supersede(svmx__block *block) {
    block->superseded = true;
    count(&block->device->superseded, block, true);
    svmx__block_free(block);
}

static svmx__block *take_spare(svmx__link *link) {
    svmx__block *block = SVMX__OWNER(link, svmx__block, link);
    svmx__link_remove(link);
    block->device->spare_count--;
    return block;
}

void svmx__block_spare(svmx__block *block) {
    enum { MOST_SPARES = 256 };
    if (!block)
        return;
    svmx__link_append(&block->device->spare, &block->link);
    if (++block->device->spare_count > MOST_SPARES)
        svmx__block_free(take_spare(block->device->spare.next));
}

svmx__block *svmx__block_reuse(svmx__device *device, const svmx__storage *storage, size_t size, size_t most,
                               bool even_busy) {
    SVMX__EACH(link, &device->spare) {
        svmx__block *block = SVMX__OWNER(link, svmx__block, link);
        if (block->storage == storage && block->size >= size && block->size <= most &&
            (even_busy || !svmx__hazard_pending(&block->hazard)))
            return take_spare(link);
    }
    return NULL;
}

void svmx__blocks_free_spares(svmx__device *device, size_t size) {
    SVMX__EACH(link, &device->spare) {
        if (SVMX__OWNER(link, svmx__block, link)->size < size)
            svmx__block_free(take_spare(link));
    }
}

svmx__task *svmx__blocks_reap(svmx__device *device) {
    svmx__assert_entered(device->context);
    svmx__task *first = NULL;
    SVMX__EACH(link, &device->dying) {
        svmx__block *block = SVMX__OWNER(link, svmx__block, link);
        svmx__task *pending = svmx__hazard_pending(&block->hazard);
        if (!pending) {
            svmx__link_remove(link);
            count(&device->dying_blocks, block, false);
            if (block->superseded)
                count(&device->superseded, block, false);
            destroy(block);
        }
        first = first ? first : pending;
    }
    return first || device->releasing.count == 0 ? first : device->collector;
}
