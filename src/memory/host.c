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

static bool map_slot(svmx_context *context, svmx__home *home) {
    svmx__slab *slab =
        svmx__slab_take(&context->page_slabs, svmx__max(home->size, svmx__page_size()), &home->offset);
    if (slab && !slab->memory && !(slab->memory = svmx__pages_map(svmx__slab_size(slab), true))) {
        (void)svmx__slab_return(&context->page_slabs, slab, home->offset);
        return false;
    }
    home->slab = slab;
    return slab;
}

svmx_status svmx__home_map(svmx_context *context, svmx__home *home, size_t size) {
    *home = (svmx__home){.kind = SVMX__HOME_MAPPED, .size = size};
    home->base = home->host = context->buffers.count >= MOST_ALONE && map_slot(context, home)
                                  ? (char *)home->slab->memory + home->offset
                                  : svmx__pages_map(size, false);
    return home->base ? SVMX_OK
                      : SVMX__FAIL(SVMX_ERROR_HOST_MEMORY,
                                   "the host has no memory or address space for a size of %zu bytes", size);
}

static void unmap(svmx_context *context, const svmx__home *home) {
    if (!home->slab) {
        svmx__pages_unmap(home->base, home->size);
        return;
    }
    const size_t size = svmx__slab_size(home->slab);
    svmx__pages_zero(home->base, svmx__round_up(home->size, svmx__page_size()));
    void *memory = svmx__slab_return(&context->page_slabs, home->slab, home->offset);
    if (memory)
        svmx__pages_unmap(memory, size);
}

/* Memory that is used in place is the host's, unless devices take turns with it. */
static void count_shared(svmx_context *context, const svmx__home *home, bool held) {
    for (unsigned d = 0; d < context->count && svmx__home_takes_turns(home); d++)
        svmx__device_hold(&context->devices[d], home->block->size, held);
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

static bool share_slot(svmx_context *context, svmx__home *home) {
    svmx__slab *slab =
        svmx__slab_take(&context->svm_slabs, svmx__max(home->size, SVM_ALIGNMENT), &home->offset);
    svmx__block *block = slab ? slab->memory : NULL;
    if (slab && !block && block_new(context, svmx__slab_size(slab), &block) != SVMX_OK)
        (void)svmx__slab_return(&context->svm_slabs, slab, home->offset);
    if (!block) {
        home->offset = 0;
        return false;
    }
    slab->memory = home->block = block;
    home->slab = slab;
    return true;
}

svmx_status svmx__home_share(svmx_context *context, svmx__home *home, size_t size, bool alone) {
    *home = (svmx__home){.kind = SVMX__HOME_SVM, .size = size};
    if (alone || size > largest_svm_slot || context->buffers.count < MOST_ALONE || !share_slot(context, home))
        SVMX__TRY(block_new(context, size, &home->block));
    home->base = home->host = home->block->svm + home->offset;
    count_shared(context, home, true);
    /* SVM comes uninitialised. Only the drivers of CPUs are known not to pin it. */
    bool cpus = true;
    for (unsigned d = 0; d < context->count; d++)
        cpus &= svmx__is_cpu(&context->devices[d].hardware);
    if (context->storage->in_place && cpus)
        svmx__pages_zero(home->host, size);
    else if (context->storage->in_place)
        memset(home->host, 0, size);
    return SVMX_OK;
}

void svmx__home_close(svmx_context *context, svmx__home *home) {
    svmx__owner_close(home);
    if (home->host != home->base)
        svmx__check_unguard(home);
    else if (home->kind == SVMX__HOME_MAPPED)
        unmap(context, home);
    if (home->kind == SVMX__HOME_FILE)
        svmx__file_close(home);
    if (home->block && (!home->slab || svmx__slab_return(&context->svm_slabs, home->slab, home->offset))) {
        count_shared(context, home, false);
        home->block->storage->release(home->block);
        svmx__hazard_clear(&home->block->hazard);
        free(home->block);
    }
}

void svmx__home_expect(const svmx__home *home, svmx__range range) {
    const size_t skip = -(uintptr_t)(home->host + range.begin) % huge_page;
    if (home->kind != SVMX__HOME_MAPPED || svmx__length(range) < skip + huge_page)
        return;
    (void)madvise(home->host + range.begin + skip, (svmx__length(range) - skip) / huge_page * huge_page,
                  MADV_HUGEPAGE);
}

svmx_status svmx__home_read(const svmx__home *home, svmx__range range, void *to) {
    if (home->kind == SVMX__HOME_FILE)
        return svmx__file_read(home, range, to);
    memcpy(to, home->host + range.begin, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__home_write(const svmx__home *home, svmx__range range, const void *from) {
    if (home->kind == SVMX__HOME_FILE)
        return svmx__file_write(home, range, from);
    memcpy(home->host + range.begin, from, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__home_fill(const svmx__home *home, svmx__range range, uint64_t pattern) {
    char *to = home->host + range.begin;
    const size_t size = svmx__length(range);
    pattern = svmx__pattern_from(pattern, range.begin);
    if (home->kind == SVMX__HOME_FILE)
        return svmx__file_fill(home, range, pattern);
    if (svmx__pattern_from(pattern, 1) == pattern) {
        memset(to, (unsigned char)pattern, size);
    } else {
        for (size_t i = 0; i + 8 <= size; i += 8)
            memcpy(to + i, &pattern, 8);
        memcpy(to + size / 8 * 8, &pattern, size % 8);
    }
    return SVMX_OK;
}
