#include "check/shadow.h"

#include "memory/evict.h"

#include <stdlib.h>

/* A replica in SVM keeps an address's alignment up to this, so a shadow does too. */
enum { ALIGNMENT = 128 };

static svmx__footprint slice_for(const svmx__shadow *shadow, svmx__mode mode) {
    svmx__footprint slice = shadow->footprint;
    slice.mode = mode;
    slice.tracked = false;
    return slice;
}

static bool starts_undefined(const svmx__shadow *shadow) {
    return shadow->footprint.mode == SVMX__OVERWRITE;
}

/* Guards shrink to keep the shadow within one allocation. */
static void lay_out(svmx__shadow *shadow, const svmx__device *device, const svmx__level *level) {
    const svmx_context *context = device->context;
    const size_t largest = svmx__largest_block(device, context->storage->replicas);
    const size_t unit = svmx__max(device->hardware.alignment, ALIGNMENT);
    const size_t body = level->whole && shadow->footprint.size <= largest ? shadow->footprint.size
                                                                          : shadow->footprint.touched.end;
    const size_t room = largest - svmx__min(largest, body + ALIGNMENT);
    const size_t guard = svmx__min(svmx__round_up(level->guard, unit), room / 2 / unit * unit);
    const bool in_svm = body + 2 * guard + ALIGNMENT <= context->largest_svm;
    shadow->lead = guard + (in_svm ? (uintptr_t)shadow->footprint.pointer % ALIGNMENT : 0);
    shadow->size = shadow->lead + body + guard;
}

svmx_status svmx__shadow_open(svmx__shadow *shadow, svmx__copier *copier, const svmx__level *level) {
    const bool shadowed = shadow->role == SVMX__SHADOWED;
    if (!shadowed && shadow->role != SVMX__IN_PLACE)
        return SVMX_OK;
    shadow->size = shadow->footprint.touched.end;
    if (shadowed) {
        void *buffer;
        lay_out(shadow, &copier->context->devices[copier->device], level);
        SVMX__TRY(svmx__alloc(copier->context, shadow->size, SVMX__ALLOC_HIDDEN, &buffer));
        shadow->buffer = buffer;
    }
    /* svmx's own layers overwrite lists that they may not fill. */
    const bool counts = shadow->footprint.mode == SVMX__OVERWRITE && !shadow->hidden;
    shadow->before = malloc(shadow->size);
    shadow->after = malloc(shadow->size);
    shadow->written = counts ? calloc(svmx__length(shadow->footprint.touched), sizeof(bool)) : NULL;
    if (!shadow->before || !shadow->after || (counts && !shadow->written))
        return SVMX__NO_MEMORY();
    if (starts_undefined(shadow))
        return SVMX_OK;
    /*
     * The result is stored whole, so no merge may reach the device's view before then. Either the epoch is
     * held open, or a read ends it now, as an eviction might.
     */
    shadow->keeps_epoch =
        shadowed && shadow->footprint.mode == SVMX__UPDATE && level->epochs && copier->context->count > 1;
    const svmx__footprint range = slice_for(shadow, shadow->keeps_epoch ? SVMX__UPDATE : SVMX__READ);
    return svmx__copier_fetch(copier, &range,
                              shadow->before + shadow->lead + shadow->footprint.touched.begin);
}

/* It varies from byte to byte, so that no constant hides in it, and is never 0 or 0xff. */
static void poison(unsigned char *bytes, svmx__range range, size_t index, unsigned run) {
    const uint64_t ones = 0x0101010101010101U;
    for (size_t at = range.begin; at < range.end; at += 8) {
        uint64_t word =
            (at + ((uint64_t)index << 48) + ((uint64_t)(run / 2 + 1) << 44)) * 0x9e3779b97f4a7c15U;
        word = (word ^ word >> 32) * 0xd6e8feb86659fd93U;
        word = ((word ^ word >> 32) | ones << 4) & ~(ones << 5);
        word = run % 2 ? ~word : word;
        memcpy(bytes + at, &word, svmx__min(8, range.end - at));
    }
}

svmx_status svmx__shadow_load(svmx__shadow *shadow, svmx__copier *copier, size_t index, unsigned run) {
    if (shadow->role != SVMX__SHADOWED)
        return SVMX_OK;
    const size_t begin = shadow->lead + shadow->footprint.touched.begin;
    const size_t end = starts_undefined(shadow) ? begin : shadow->lead + shadow->footprint.touched.end;
    poison(shadow->before, (svmx__range){0, begin}, index, run);
    poison(shadow->before, (svmx__range){end, shadow->size}, index, run);
    const svmx__footprint all = svmx__footprint_of(shadow->buffer, shadow->size, SVMX__OVERWRITE);
    return svmx__copier_store(copier, &all, shadow->before);
}

svmx_status svmx__shadow_read(svmx__shadow *shadow, svmx__copier *copier) {
    if (shadow->role == SVMX__IN_PLACE) {
        const svmx__footprint range = slice_for(shadow, SVMX__READ);
        /* One read does not follow another. If the range has failed, the fetch says so. */
        (void)svmx_wait(copier->context, range.pointer, range.size);
        return svmx__copier_fetch(copier, &range, shadow->after + shadow->footprint.touched.begin);
    }
    const svmx__footprint all = svmx__footprint_of(shadow->buffer, shadow->size, SVMX__READ);
    return shadow->role == SVMX__SHADOWED ? svmx__copier_fetch(copier, &all, shadow->after) : SVMX_OK;
}

void svmx__shadow_vacate(svmx__shadow *shadow, const svmx__copier *copier) {
    (void)svmx_free(copier->context, shadow->buffer);
    shadow->buffer = NULL;
}

svmx_status svmx__shadow_commit(const svmx__shadow *shadow, svmx__copier *copier) {

    const svmx__footprint range =
        slice_for(shadow, shadow->footprint.mode == SVMX__UPDATE ? SVMX__UPDATE : SVMX__OVERWRITE);
    return svmx__copier_store(copier, &range, shadow->after + shadow->lead + shadow->footprint.touched.begin);
}

void svmx__shadow_close(svmx__shadow *shadow, const svmx__copier *copier) {
    svmx__shadow_vacate(shadow, copier);
    if (shadow->keeps_epoch)
        svmx__copier_release_epoch(copier, &shadow->footprint);
    free(shadow->before);
    free(shadow->after);
    free(shadow->written);
    *shadow = (svmx__shadow){shadow->role, shadow->with, shadow->footprint, shadow->hidden, shadow->shared};
}
