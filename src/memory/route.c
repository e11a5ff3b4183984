#include "memory/route.h"

#include "memory/pins.h"

static svmx__route between_devices(svmx__end from, const svmx__device *to, size_t size) {
    const svmx__hardware *a = &from.device->hardware;
    const svmx__hardware *b = &to->hardware;
    /* Across cl_contexts, the driver copies only runs of cl_mems. */
    if ((to->peers >> from.device->index & 1) && !from.in_rows && !(from.block && from.block->svm))
        return SVMX__ROUTE_PEER;
    if (from.device->cl != to->cl || (from.block && from.block->size > b->largest_allocation))
        return SVMX__ROUTE_THROUGH_HOST;
    if (from.device == to || (a->id == b->id && !to->context->as_cards))
        return from.device == to ? SVMX__ROUTE_WITHIN : SVMX__ROUTE_ONE_CARD;
    if (b->quirks.copies_stale)
        return SVMX__ROUTE_THROUGH_HOST;
    if (!from.block || (a->host_memory && b->host_memory))
        return SVMX__ROUTE_PEER;
    /* A driver moves a whole object to the card that a command runs on, so it gets only most of a block. */
    const bool worth = size >= from.block->size / 2 && !from.block->storage->shared_flaw(a);
    return worth ? SVMX__ROUTE_PEER : SVMX__ROUTE_THROUGH_HOST;
}

static svmx__route across_bus(const svmx__buffer *buffer, const svmx__hardware *hardware) {
    const svmx__host_memory *host = &buffer->host;
    if (host->kind->on_disk)
        return SVMX__ROUTE_STAGED;
    if (hardware->host_memory)
        return SVMX__ROUTE_DIRECT;
    const bool pins = hardware->quirks.pins_host_pointer && !host->kind->in_place &&
                      !(buffer->flags & SVMX_READ_ONLY) && host->size >= 2 * SVMX__LEAST_PIN;
    return pins ? SVMX__ROUTE_PINNED : SVMX__ROUTE_STAGED;
}

/* Staging takes a step on the host, and the next kernel would wait for the host to see the upload end.
 * Rows are staged all the same: NVIDIA refuses them if their span is pinned only in part. */
static bool uploads_as_is(const svmx__buffer *buffer, const svmx__hardware *hardware, size_t size) {
    return hardware->quirks.quick_uploads && size <= 16 * SVMX__KIB && !buffer->host.kind->on_disk &&
           !buffer->host.kind->in_place;
}

static bool needs_maps(svmx__end end) {
    return end.buffer && end.buffer->host.kind->needs_maps;
}

svmx__route svmx__route_choose(svmx__end from, svmx__end to, size_t size) {
    if (from.device && to.device)
        return between_devices(from, to.device, size);
    if (from.device)
        return across_bus(to.buffer, &from.device->hardware);
    if (to.device && !from.in_rows && uploads_as_is(from.buffer, &to.device->hardware, size))
        return SVMX__ROUTE_DIRECT;
    if (to.device)
        return across_bus(from.buffer, &to.device->hardware);
    return needs_maps(from) || needs_maps(to) ? SVMX__ROUTE_MAPPED : SVMX__ROUTE_THREADS;
}

/* A driver's own copy uses both devices' blocks at once, so the copies of an exchange run one after another.
 */
bool svmx__route_hops(svmx__route route, const svmx__device *from, size_t size) {
    if (route == SVMX__ROUTE_THROUGH_HOST)
        return size <=
               svmx__min(4 * SVMX__MIB, svmx__max(64 * SVMX__KIB, from->context->pinned_budget / 4 /
                                                                      SVMX__HOPS / from->context->count));
    return (route == SVMX__ROUTE_ONE_CARD || route == SVMX__ROUTE_PEER) && !from->hardware.host_memory &&
           size <= 64 * SVMX__KIB;
}

static svmx__end end_at(const svmx__buffer *buffer, unsigned place) {
    if (place == SVMX__HOST)
        return (svmx__end){.buffer = buffer};
    return (svmx__end){.device = &buffer->context->devices[SVMX__DEVICE_OF(place)]};
}

unsigned svmx__route_cost(svmx__directory *directory, unsigned from, unsigned to, size_t bytes) {
    const svmx__buffer *buffer = svmx__buffer_of(directory);
    const svmx__end source = end_at(buffer, from);
    switch (svmx__route_choose(source, end_at(buffer, to), 0)) {
    case SVMX__ROUTE_WITHIN:
        return 0;
    case SVMX__ROUTE_ONE_CARD:
        return svmx__route_hops(SVMX__ROUTE_ONE_CARD, source.device, bytes) ? 4 : 1;
    case SVMX__ROUTE_PEER:
        return 3;
    case SVMX__ROUTE_THROUGH_HOST:
        return 4;
    default: /* one end is the host */
        return 2;
    }
}

unsigned svmx__route_copier(svmx__buffer *from, svmx_box source, svmx__buffer *to, svmx_box target) {
    const size_t size = svmx__box_bytes(source);
    if (to->host.kind->in_place || from->host.kind->in_place ||
        to->storage->replicas != from->storage->replicas)
        return SVMX_HOST;
    unsigned best = SVMX_HOST;
    size_t best_score = svmx__directory_held_in(&from->directory, source, SVMX__HOST) == size;
    for (unsigned d = 0; d < from->context->count; d++) {
        const bool has_source = svmx__directory_held_in(&from->directory, source, SVMX__DATA(d)) == size;
        const bool has_target = svmx__directory_held_in(&to->directory, target, SVMX__DATA(d)) > 0;
        const size_t score = has_source ? 1U + has_target : 0;
        best = score > best_score ? d : best;
        best_score = svmx__max(score, best_score);
    }
    return best;
}
