#include "memory/host.h"

#include "check/check.h"
#include "memory/block.h"
#include "memory/command.h"
#include "memory/file.h"
#include "memory/owner.h"
#include "os/pages.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t huge_page = 2 * SVMX__MIB;

/*
 * A process may have about 65,000 mappings, and each hole that a free leaves costs one. Drivers keep their
 * SVM allocations in a list. So only a context's first buffers have their own, and the rest lie in slabs.
 */
enum { MOST_ALONE = 256, SVM_ALIGNMENT = 128 };
static const size_t largest_svm_slot = 256 * SVMX__KIB;

static bool map_slot(svmx_context *context, svmx__host_memory *host) {
    svmx__slab *slab =
        svmx__slab_take(&context->page_slabs, svmx__max(host->size, svmx__page_size()), &host->offset);
    if (slab && !slab->memory && !(slab->memory = svmx__pages_map(svmx__slab_size(slab), true))) {
        (void)svmx__slab_return(&context->page_slabs, slab, host->offset);
        return false;
    }
    host->slab = slab;
    return slab;
}

svmx_status svmx__host_map(svmx_context *context, svmx__host_memory *host, size_t size) {
    *host = (svmx__host_memory){.kind = SVMX__HOST_MAPPED, .size = size};
    host->base = host->bytes = context->buffers.count >= MOST_ALONE && map_slot(context, host)
                                   ? (char *)host->slab->memory + host->offset
                                   : svmx__pages_map(size, false);
    return host->base ? SVMX_OK
                      : SVMX__FAIL(SVMX_ERROR_HOST_MEMORY,
                                   "the host has no memory or address space for a size of %zu bytes", size);
}

static void unmap(svmx_context *context, const svmx__host_memory *host) {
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

/* Memory that is used in place is the host's, unless devices take turns with it. */
static void count_shared(svmx_context *context, const svmx__host_memory *host, bool held) {
    for (unsigned d = 0; d < context->count && svmx__host_needs_maps(host); d++)
        svmx__device_count(&context->devices[d], host->block->size, held);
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

static bool share_slot(svmx_context *context, svmx__host_memory *host) {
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

svmx_status svmx__host_share(svmx_context *context, svmx__host_memory *host, size_t size, bool alone) {
    *host = (svmx__host_memory){.kind = SVMX__HOST_SVM, .size = size};
    if (alone || size > largest_svm_slot || context->buffers.count < MOST_ALONE || !share_slot(context, host))
        SVMX__TRY(block_new(context, size, &host->block));
    host->base = host->bytes = host->block->svm + host->offset;
    count_shared(context, host, true);
    /* SVM comes uninitialised. Only the drivers of CPUs are known not to pin it. */
    bool cpus = true;
    for (unsigned d = 0; d < context->count; d++)
        cpus &= svmx__is_cpu(&context->devices[d].hardware);
    if (context->storage->in_place && cpus)
        svmx__pages_zero(host->bytes, size);
    else if (context->storage->in_place)
        memset(host->bytes, 0, size);
    return SVMX_OK;
}

void svmx__host_close(svmx_context *context, svmx__host_memory *host) {
    svmx__owner_close(host);
    if (host->bytes != host->base)
        svmx__check_unguard(host);
    else if (host->kind == SVMX__HOST_MAPPED)
        unmap(context, host);
    if (host->kind == SVMX__HOST_FILE)
        svmx__file_close(host);
    if (host->block && (!host->slab || svmx__slab_return(&context->svm_slabs, host->slab, host->offset))) {
        count_shared(context, host, false);
        host->block->storage->release(host->block);
        svmx__hazard_clear(&host->block->hazard);
        free(host->block);
    }
}

void svmx__host_expect(const svmx__host_memory *host, svmx__range range) {
    const size_t skip = -(uintptr_t)(host->bytes + range.begin) % huge_page;
    if (host->kind != SVMX__HOST_MAPPED || svmx__length(range) < skip + huge_page)
        return;
    (void)madvise(host->bytes + range.begin + skip, (svmx__length(range) - skip) / huge_page * huge_page,
                  MADV_HUGEPAGE);
}

svmx_status svmx__host_read(const svmx__host_memory *host, svmx__range range, void *to) {
    if (host->kind == SVMX__HOST_FILE)
        return svmx__file_read(host, range, to);
    memcpy(to, host->bytes + range.begin, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__host_write(const svmx__host_memory *host, svmx__range range, const void *from) {
    if (host->kind == SVMX__HOST_FILE)
        return svmx__file_write(host, range, from);
    memcpy(host->bytes + range.begin, from, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__host_fill(const svmx__host_memory *host, svmx__range range, uint64_t pattern) {
    char *to = host->bytes + range.begin;
    const size_t size = svmx__length(range);
    pattern = svmx__pattern_from(pattern, range.begin);
    if (host->kind == SVMX__HOST_FILE)
        return svmx__file_fill(host, range, pattern);
    if (svmx__pattern_from(pattern, 1) == pattern) {
        memset(to, (unsigned char)pattern, size);
    } else {
        for (size_t i = 0; i + 8 <= size; i += 8)
            memcpy(to + i, &pattern, 8);
        memcpy(to + size / 8 * 8, &pattern, size % 8);
    }
    return SVMX_OK;
}
