#include "core/home.h"

#include "check/check.h"
#include "core/block.h"
#include "core/command.h"
#include "core/file.h"
#include "core/owner.h"
#include "core/pins.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t huge_page = 2 * SVMX__MIB;

static void *reserve(size_t size) {
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

svmx_status svmx__home_map(svmx__home *home, size_t size) {
    char *memory = reserve(size);
    if (!memory)
        return SVMX__FAIL(SVMX_ERROR_HOST_MEMORY,
                          "the host has no memory or address space for a size of %zu bytes", size);
    *home = (svmx__home){.kind = SVMX__HOME_MAPPED, .base = memory, .host = memory, .size = size};
    return SVMX_OK;
}

size_t svmx__home_largest(void) {
    size_t largest = 0;
    for (size_t step = SIZE_MAX / 4 + 1; step >= SVMX__MIB; step /= 2) {
        void *memory = reserve(largest + step);
        if (memory) {
            largest += step;
            munmap(memory, largest);
        }
    }
    return largest;
}

/* Memory that is used in place is the host's, unless devices take turns with it. */
static void count_shared(svmx_context *context, const svmx__home *home, bool held) {
    for (unsigned d = 0; d < context->count && svmx__home_takes_turns(home); d++)
        svmx__device_hold(&context->devices[d], home->block->size, held);
}

svmx_status svmx__home_share(svmx__home *home, svmx__device *device, const svmx__storage *storage,
                             size_t size) {
    svmx__block *block = calloc(1, sizeof *block);
    if (!block)
        return SVMX__NO_MEMORY();
    /* The prelude updates bytes through the word that holds them. */
    *block = (svmx__block){.storage = storage, .device = device, .size = svmx__round_up(size, 4)};
    const svmx_status status = storage->allocate(block);
    if (status != SVMX_OK) {
        free(block);
        return status;
    }
    *home = (svmx__home){
        .kind = SVMX__HOME_SVM, .base = block->svm, .host = block->svm, .size = size, .block = block};
    count_shared(device->context, home, true);
    return SVMX_OK;
}

void svmx__home_close(svmx_context *context, svmx__home *home) {
    svmx__owner_close(home);
    svmx__pins_release(context, home);
    if (home->host != home->base)
        svmx__check_unguard(home);
    if (home->kind == SVMX__HOME_MAPPED)
        munmap(home->base, home->size);
    if (home->kind == SVMX__HOME_FILE)
        svmx__file_close(home);
    if (home->block) {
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
        return svmx__file_transfer(home, range, to, NULL);
    memcpy(to, home->host + range.begin, svmx__length(range));
    return SVMX_OK;
}

svmx_status svmx__home_write(const svmx__home *home, svmx__range range, const void *from) {
    if (home->kind == SVMX__HOME_FILE)
        return svmx__file_transfer(home, range, NULL, from);
    memcpy(home->host + range.begin, from, svmx__length(range));
    return SVMX_OK;
}

void svmx__home_fill(const svmx__home *home, svmx__range range, uint64_t pattern) {
    char *to = home->host + range.begin;
    const size_t size = svmx__length(range);
    pattern = svmx__pattern_from(pattern, range.begin);
    if (svmx__pattern_from(pattern, 1) == pattern) {
        memset(to, (unsigned char)pattern, size);
    } else {
        for (size_t i = 0; i + 8 <= size; i += 8)
            memcpy(to + i, &pattern, 8);
        memcpy(to + size / 8 * 8, &pattern, size % 8);
    }
    svmx__file_let_go(home, range);
}
