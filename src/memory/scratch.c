#include "memory/scratch.h"

#include "memory/block.h"
#include "memory/evict.h"

enum { BITMAP, COUNTS, CONFLICT, STAGE, PARTS = STAGE + SVMX__STAGES };

static svmx__block **part(svmx__scratch *scratch, size_t index) {
    svmx__block **fixed[] = {&scratch->bitmap, &scratch->counts, &scratch->conflict};
    return index < STAGE ? fixed[index] : &scratch->stages[index - STAGE];
}

/* A stage holds at least 32 raw elements, and their header, from every device. */
static size_t least_size(const svmx__device *device, size_t element, size_t index) {
    static const size_t sizes[] = {[BITMAP] = 256, [COUNTS] = 256, [CONFLICT] = 16};
    return index < STAGE ? sizes[index] : device->context->count * (svmx__round_up(32 * element, 16) + 16);
}

/*
 * All of it stays under a tenth of the budget, and with a twin, under a tenth of a large range. On a card,
 * a window of less than some megabytes costs more in commands than on the bus. Its limit leaves room for the
 * headers of a round size.
 */
static size_t good_size(const svmx__device *device, size_t size, size_t element, unsigned senders,
                        size_t index) {
    const size_t all_raw = senders * (svmx__round_up(size, 32 * element) + 32);
    const size_t window = svmx__max(
        256 * SVMX__KIB, device->hardware.host_memory ? 0 : svmx__min(device->budget / 256, 33 * SVMX__MIB));
    const size_t stage = svmx__min(svmx__max(size / 48, svmx__min(all_raw, window)), 64 * SVMX__MIB);
    const size_t sizes[] = {
        [BITMAP] = svmx__min(size / svmx__max(element, 4) / 8 + svmx__min(size / 8, 64 * SVMX__KIB) + 4,
                             256 * SVMX__MIB),
        [COUNTS] = svmx__min(size / 32, 4 * SVMX__MAX_TILES),
        [CONFLICT] = 16,
    };
    const size_t limit = svmx__min(device->budget / (index == BITMAP || index >= STAGE ? 64 : 256),
                                   svmx__largest_block(device, device->context->workspace));
    return svmx__min(svmx__round_up(index < STAGE ? sizes[index] : stage, 16), limit / 16 * 16);
}

size_t svmx__scratch_least(const svmx__device *device, size_t element) {
    size_t bytes = 0;
    for (size_t i = 0; i < PARTS; i++)
        bytes += least_size(device, element, i);
    return bytes;
}

svmx_status svmx__scratch_reserve(svmx__device *device, size_t size, size_t element, unsigned senders,
                                  bool may_evict, bool tight) {
    const svmx__storage *storage = device->context->workspace;
    for (size_t i = 0; i < PARTS; i++) {
        svmx__block **block = part(&device->scratch, i);
        const size_t has = *block ? (*block)->size : 0;
        const size_t least = least_size(device, element, i);
        const size_t good = tight ? least : svmx__max(good_size(device, size, element, senders, i), least);
        /* A part that is large enough to work is replaced only for a real gain, and only in free room. */
        const bool works = has >= least;
        if (works && (good <= has + (i == BITMAP ? 0 : has / 2) || device->held + good > device->budget))
            continue;
        svmx__block *bigger;
        const svmx_status status = may_evict && !works
                                       ? svmx__block_claim(device, storage, good, SVMX__CLAIM_EXACT, &bigger)
                                       : svmx__block_new(device, storage, good, &bigger);
        if (status == SVMX_OK) {
            svmx__block_free(*block);
            *block = bigger;
        } else if (!works) {
            return status;
        }
    }
    return SVMX_OK;
}

void svmx__scratch_clear(svmx__device *device) {
    for (size_t i = 0; i < PARTS; i++) {
        svmx__block_free(*part(&device->scratch, i));
        *part(&device->scratch, i) = NULL;
    }
}
