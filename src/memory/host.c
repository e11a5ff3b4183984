#include "memory/host.h"

#include "memory/block.h"
#include "memory/command.h"
#include "memory/owner.h"
#include "os/pages.h"

#include <stdlib.h>

/*
 * A process may have about 65,000 mappings, and each hole that a free leaves costs one. Drivers keep their
 * SVM allocations in a list. So only a context's first buffers have their own, and the rest lie in slabs.
 */
enum { MOST_ALONE = 256, SVM_ALIGNMENT = 128 };
static const size_t largest_svm_slot = 256 * SVMX__KIB;

static bool anonymous_slot(svmx_context *context, svmx__host_memory *host) {
    svmx__slab *slab =
        svmx__slab_take(&context->page_slabs, svmx__max(host->size, svmx__page_size()), &host->offset);
    if (slab && !slab->memory && !(slab->memory = svmx__pages_map(svmx__slab_size(slab), true))) {
        (void)svmx__slab_return(&context->page_slabs, slab, host->offset);
        return false;
    }
    host->slab = slab;
    return slab;
}

static void close_anonymous(svmx_context *context, svmx__host_memory *host) {
    if (!host->slab) {
        svmx__pages_unmap(host->base, host->size);
        return;
    }
    const size_t size = svmx__slab_size(host->slab);
    svmx__pages_zero(host->base, svmx__round_up(host->size, svmx__page_size()));
    void *memory = svmx__slab_return(&context->page_slabs, host->slab, host->offset);
    if (memory)
        svmx__pages_unmap(memory, size);
}

static const svmx__host_kind anonymous = {
    .zeroed = true, .close = close_anonymous, .expect = svmx__pages_expect};

svmx_status svmx__host_open(svmx_context *context, svmx__host_memory *host, size_t size) {
    *host = (svmx__host_memory){.kind = &anonymous, .size = size};
    host->base = host->bytes = context->buffers.count >= MOST_ALONE && anonymous_slot(context, host)
                                   ? (char *)host->slab->memory + host->offset
                                   : svmx__pages_map(size, false);
    return host->base ? SVMX_OK
                      : SVMX__FAIL(SVMX_ERROR_HOST_MEMORY,
                                   "the host has no memory or address space for a size of %zu bytes", size);
}

static svmx_status block_new(svmx_context *context, size_t size, svmx__block **made) {
    svmx__block *block = calloc(1, sizeof *block);
    if (!block)
        return SVMX__NO_MEMORY();
    /* The prelude updates bytes through the word that holds them. */
    *block = (svmx__block){
        .storage = context->storage, .device = &context->devices[0], .size = svmx__round_up(size, 4)};
    const svmx_status status = block->storage->allocate(block);
    if (status == SVMX_OK)
        *made = block;
    else
        free(block);
    return status;
}

static bool svm_slot(svmx_context *context, svmx__host_memory *host) {
    svmx__slab *slab =
        svmx__slab_take(&context->svm_slabs, svmx__max(host->size, SVM_ALIGNMENT), &host->offset);
    svmx__block *block = slab ? slab->memory : NULL;
    if (slab && !block && block_new(context, svmx__slab_size(slab), &block) != SVMX_OK)
        (void)svmx__slab_return(&context->svm_slabs, slab, host->offset);
    if (!block) {
        host->offset = 0;
        return false;
    }
    slab->memory = host->block = block;
    host->slab = slab;
    return true;
}

static void close_svm(svmx_context *context, svmx__host_memory *host) {
    if (host->slab && !svmx__slab_return(&context->svm_slabs, host->slab, host->offset))
        return;
    for (unsigned d = 0; d < context->count; d++)
        svmx__device_count(&context->devices[d], host->charge, false);
    host->block->storage->release(host->block);
    svmx__hazard_clear(&host->block->hazard);
    free(host->block);
}

static const svmx__host_kind coherent_svm = {.zeroed = true, .in_place = true, .close = close_svm};
static const svmx__host_kind mapped_svm = {
    .in_place = true, .one_writer = true, .needs_maps = true, .close = close_svm};

/* SVM comes uninitialised. Only the drivers of CPUs are known not to pin it. */
static void zero_svm(const svmx_context *context, const svmx__host_memory *host) {
    bool cpus = true;
    for (unsigned d = 0; d < context->count; d++)
        cpus &= svmx__is_cpu(&context->devices[d].hardware);
    if (cpus)
        svmx__pages_zero(host->bytes, host->size);
    else
        memset(host->bytes, 0, host->size);
}

svmx_status svmx__host_open_svm(svmx_context *context, svmx__host_memory *host, size_t size, bool alone) {
    *host = (svmx__host_memory){.kind = context->storage->map ? &mapped_svm : &coherent_svm, .size = size};
    if (alone || size > largest_svm_slot || context->buffers.count < MOST_ALONE || !svm_slot(context, host))
        SVMX__TRY(block_new(context, size, &host->block));
    host->base = host->bytes = host->block->svm + host->offset;
    if (host->kind == &coherent_svm) {
        zero_svm(context, host);
        return SVMX_OK;
    }
    /* The driver may move all of it to any device. */
    host->charge = host->block->size;
    for (unsigned d = 0; d < context->count; d++)
        svmx__device_count(&context->devices[d], host->charge, true);
    return SVMX_OK;
}

const svmx__host_kind svmx__host_registered = {.users = true};

void svmx__host_close(svmx_context *context, svmx__host_memory *host) {
    svmx__assert_entered(context);
    svmx__owner_close(host);
    if (host->kind->close)
        host->kind->close(context, host);
}

void svmx__host_expect(const svmx__host_memory *host, svmx__range range) {
    if (host->kind->expect)
        host->kind->expect(host->bytes + range.begin, svmx__length(range));
}

svmx_status svmx__host_read(const svmx__host_memory *host, svmx__range range, void *to) {
    if (host->kind->read)
        return host->kind->read(host, range, to);
    memcpy(to, host->bytes + range.begin, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__host_write(const svmx__host_memory *host, svmx__range range, const void *from) {
    if (host->kind->write)
        return host->kind->write(host, range, from);
    memcpy(host->bytes + range.begin, from, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__host_fill(const svmx__host_memory *host, svmx__range range, uint64_t pattern) {
    char *to = host->bytes + range.begin;
    const size_t size = svmx__length(range);
    pattern = svmx__pattern_from(pattern, range.begin);
    if (host->kind->fill)
        return host->kind->fill(host, range, pattern);
    if (svmx__pattern_from(pattern, 1) == pattern) {
        memset(to, (unsigned char)pattern, size);
    } else {
        for (size_t i = 0; i + 8 <= size; i += 8)
            memcpy(to + i, &pattern, 8);
        memcpy(to + size / 8 * 8, &pattern, size % 8);
    }
    return SVMX_OK;
}
