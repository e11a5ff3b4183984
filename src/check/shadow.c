#include "check/shadow.h"

#include "memory/evict.h"

#include <stdlib.h>

/* A replica keeps an address's alignment up to this where it can, so a shadow does too. */
enum { ALIGNMENT = 128 };

#define EACH_FOOTPRINT(shadow)                                    \
    for (const svmx__footprint *footprint = (shadow)->footprints; \
         footprint < (shadow)->footprints + (shadow)->count; footprint++)

bool svmx__shadow_has(const svmx__shadow *shadow, svmx__mode mode) {
    EACH_FOOTPRINT(shadow) {
        if (footprint->mode == mode)
            return true;
    }
    return false;
}

/* The addresses from the first byte of any of its ranges, or spans, to the last. */
static svmx__range extent(const svmx__shadow *shadow, bool whole) {
    svmx__range all = {SIZE_MAX, 0};
    EACH_FOOTPRINT(shadow) {
        const svmx__range bytes = whole ? (svmx__range){0, footprint->size} : footprint->touched;
        all.begin = svmx__min(all.begin, (uintptr_t)footprint->pointer + bytes.begin);
        all.end = svmx__max(all.end, (uintptr_t)footprint->pointer + bytes.end);
    }
    return all;
}

/* Guards shrink to keep the shadow within one allocation. */
void svmx__shadow_lay_out(svmx__shadow *shadow, const svmx__device *device, const svmx__level *level) {
    const svmx_context *context = device->context;
    const size_t largest = svmx__largest_block(device, context->storage->replicas);
    const size_t unit = svmx__replica_grain(device);
    const svmx__range whole = extent(shadow, true);
    const bool all = level->whole && !shadow->in_place && svmx__length(whole) + 4 * unit <= largest;
    const svmx__range body = all ? whole : extent(shadow, false);
    const size_t room = largest - svmx__min(largest, svmx__length(body) + 2 * unit);
    const size_t guard =
        shadow->in_place ? 0 : svmx__min(svmx__round_up(level->guard, unit), room / 2 / unit * unit);
    /* A cl_mem must start at the pointer, unless there are several, which then each keep their alignment. */
    bool as_real = body.end - whole.begin + 2 * guard + ALIGNMENT <= context->largest_svm;
    EACH_FOOTPRINT(shadow) {
        as_real |= (uintptr_t)footprint->pointer != whole.begin;
    }
    /* A replica for a shifted pointer starts a whole number of units after it. */
    const size_t slack = (body.begin - whole.begin) % unit;
    shadow->guard = guard;
    shadow->lead = (as_real ? whole.begin % ALIGNMENT : 0) + body.begin - whole.begin - slack;
    shadow->start = body.begin - guard - slack;
    shadow->size = slack + guard + svmx__length(body) + guard;
}

static void mark(const svmx__shadow *shadow, const svmx__footprint *footprint, unsigned set, unsigned clear) {
    SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
        for (size_t done = 0; done < svmx__box_bytes(box); done += box.width) {
            unsigned char *row =
                shadow->marks + svmx__shadow_place(shadow, footprint, svmx__box_row(box, done).begin);
            for (size_t i = 0; i < box.width; i++)
                row[i] = (unsigned char)((row[i] | set) & ~clear);
        }
    }
}

/*
 * An overwrite may store what a fetched byte held, so only poison must change. svmx's own layers overwrite
 * lists that they may not fill.
 */
static void mark_all(const svmx__shadow *shadow) {
    EACH_FOOTPRINT(shadow) {
        if (footprint->mode == SVMX__OVERWRITE)
            mark(shadow, footprint, SVMX__MAY_CHANGE | (shadow->hidden ? 0 : SVMX__MUST_CHANGE), 0);
    }
    EACH_FOOTPRINT(shadow) {
        if (footprint->mode != SVMX__OVERWRITE)
            mark(shadow, footprint, SVMX__FETCHED | (footprint->mode == SVMX__READ ? 0 : SVMX__MAY_CHANGE),
                 SVMX__MUST_CHANGE);
    }
}

/* A trip for the footprints whose mode is not `skipped`. They get the mode `as`, but updates may stay. */
static svmx__trip trip_of(const svmx__shadow *shadow, unsigned char *memory, svmx__mode skipped,
                          svmx__mode as, bool updates) {
    svmx__trip trip = {shadow->trip, 0, memory, shadow->start};
    EACH_FOOTPRINT(shadow) {
        if (footprint->mode == skipped || !footprint->pointer || svmx__length(footprint->touched) == 0)
            continue;
        shadow->trip[trip.count] = (svmx__operand){&svmx__kind_range, .footprints = {*footprint}};
        svmx__footprint *next = &shadow->trip[trip.count++].footprints[0];
        next->mode = updates && footprint->mode == SVMX__UPDATE ? SVMX__UPDATE : as;
        next->tracked = false;
    }
    return trip;
}

svmx_status svmx__shadow_open(svmx__shadow *shadow, svmx__copier *copier, const svmx__level *level) {
    /* With no guards and no boxes it has no bytes, but an allocation needs one. */
    const size_t size = svmx__max(shadow->size, 1);
    void *buffer = NULL;
    if (!shadow->in_place)
        SVMX__TRY(svmx__alloc(copier->context, shadow->lead + size, SVMX__ALLOC_HIDDEN, &buffer));
    shadow->buffer = buffer;
    shadow->before = calloc(size, 1);
    shadow->after = calloc(size, 1);
    shadow->marks = calloc(size, 1);
    shadow->trip = calloc(shadow->count, sizeof *shadow->trip);
    if (!shadow->before || !shadow->after || !shadow->marks || !shadow->trip)
        return SVMX__NO_MEMORY();
    mark_all(shadow);
    /*
     * The result is stored whole, so no merge may reach the device's view before then. Either the epoch is
     * held open, or a read ends it now, as an eviction might.
     */
    shadow->keeps_epoch = !shadow->in_place && svmx__shadow_has(shadow, SVMX__UPDATE) && level->epochs &&
                          copier->context->count > 1;
    return svmx__copier_fetch(
        copier, trip_of(shadow, shadow->before, SVMX__OVERWRITE, SVMX__READ, shadow->keeps_epoch));
}

/* It varies from byte to byte, so that no constant hides in it, and is never 0 or 0xff. */
static uint64_t poison(size_t at, size_t index, unsigned run) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t word = (at + ((uint64_t)index << 48) + ((uint64_t)(run / 2 + 1) << 44)) * 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93U;
    word = ((word ^ word >> 32) | ones << 4) & ~(ones << 5);
    return run % 2 ? ~word : word;
}

/* Moves all of the shadow between its hidden buffer and `memory`. */
static svmx_status move_all(const svmx__shadow *shadow, svmx__copier *copier, svmx__mode mode,
                            unsigned char *memory) {
    const char *first = shadow->buffer + shadow->lead;
    svmx__operand all = svmx__operand_range(first, shadow->size, mode);
    const svmx__trip trip = {&all, shadow->size > 0, memory, (uintptr_t)first};
    return mode == SVMX__READ ? svmx__copier_fetch(copier, trip) : svmx__copier_store(copier, trip);
}

svmx_status svmx__shadow_load(svmx__shadow *shadow, svmx__copier *copier, unsigned run) {
    if (shadow->in_place)
        return SVMX_OK;
    uint64_t word = 0;
    for (size_t at = 0; at < shadow->size; at++) {
        word = at % 8 ? word >> 8 : poison(at, shadow->operands[0], run);
        if (!(shadow->marks[at] & SVMX__FETCHED))
            shadow->before[at] = (unsigned char)word;
    }
    return move_all(shadow, copier, SVMX__OVERWRITE, shadow->before);
}

svmx__footprint svmx__shadow_stand_in(const svmx__shadow *shadow, const svmx__footprint *footprint) {
    const size_t offset = shadow->lead + svmx__shadow_place(shadow, footprint, 0);
    svmx__footprint made =
        svmx__footprint_of(shadow->buffer + offset, shadow->lead + shadow->size - offset, SVMX__WRITE);
    made.touched.begin = shadow->lead - svmx__min(shadow->lead, offset);
    return made;
}

svmx_status svmx__shadow_read(svmx__shadow *shadow, svmx__copier *copier) {
    if (!shadow->in_place)
        return move_all(shadow, copier, SVMX__READ, shadow->after);
    /* One read does not follow another. If a range has failed, the fetch says so. */
    EACH_FOOTPRINT(shadow) {
        (void)svmx_wait(copier->context, footprint->pointer, footprint->size);
    }
    return svmx__copier_fetch(copier, trip_of(shadow, shadow->after, SVMX__OVERWRITE, SVMX__READ, false));
}

void svmx__shadow_vacate(svmx__shadow *shadow, const svmx__copier *copier) {
    (void)svmx_free(copier->context, shadow->buffer);
    shadow->buffer = NULL;
}

svmx_status svmx__shadow_commit(const svmx__shadow *shadow, svmx__copier *copier, bool *stored) {
    const svmx__trip trip = trip_of(shadow, shadow->after, SVMX__READ, SVMX__OVERWRITE, true);
    if (shadow->in_place || trip.count == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__copier_store(copier, trip));
    *stored = true;
    return SVMX_OK;
}

void svmx__shadow_close(svmx__shadow *shadow, const svmx__copier *copier) {
    svmx__shadow_vacate(shadow, copier);
    if (shadow->keeps_epoch)
        svmx__copier_release_epoch(copier, shadow->footprints->pointer);
    free(shadow->before);
    free(shadow->after);
    free(shadow->marks);
    free(shadow->trip);
    *shadow =
        (svmx__shadow){shadow->footprints, shadow->operands, shadow->count, shadow->in_place, shadow->hidden};
}
