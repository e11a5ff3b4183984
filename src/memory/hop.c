#include "memory/hop.h"

#include "memory/block.h"
#include "memory/command.h"
#include "memory/replica.h"

/* Each early download in vain doubles the repeats that the next one takes. Many that are used make up for it.
 */
enum { LEAST_REPEATS = 2, FORGIVING_REPEATS = 16, MOST_MISSES = 16 };

/* A shorter one costs a kernel's queue no more than a copy to a side block would. */
static const size_t least_aside = 256 * SVMX__KIB;

static svmx__hop *hop_of(const svmx__link *link) {
    return SVMX__OWNER(link, svmx__hop, link);
}

static bool follows_newest(const svmx__task *task, const svmx__queue *queue) {
    return !svmx__task_done(task) && task->queue == queue && task->number >= queue->newest_kernel;
}

/* With wait lists, an exchange that starts a loop is then queued whole, like the later ones. */
static bool is_free(const svmx__device *device) {
    const svmx__queue *compute = &device->queues[SVMX__COMPUTE];
    return compute->lists_waits && compute->kernels == 0 && !compute->scheduler->shares_queues &&
           !device->context->separate;
}

svmx__queue *svmx__hop_queue(const svmx__block *block, bool writes) {
    svmx__queue *queues = block->device->queues;
    bool follows = follows_newest(block->hazard.writer, &queues[SVMX__COMPUTE]);
    for (size_t i = 0; i < block->hazard.count && writes; i++)
        follows |= follows_newest(block->hazard.users[i], &queues[SVMX__COMPUTE]);
    return &queues[follows ? SVMX__COMPUTE : writes ? SVMX__UP : SVMX__DOWN];
}

static void forget(svmx__hop *hop) {
    if (hop->buffer)
        svmx__link_remove(&hop->link);
    svmx__task_release(hop->early);
    *hop = (svmx__hop){hop->slot};
}

static bool is_idle(svmx__hop *hop) {
    if (!hop->slot)
        return true;
    svmx__hazard_prune(&hop->slot->hazard);
    return svmx__task_done(hop->slot->hazard.writer) && hop->slot->hazard.count == 0;
}

/* The hop of these bytes, or else the oldest, if a new one would not wait there for others' kernels. */
static svmx__hop *find(svmx__device *source, svmx__buffer *buffer, svmx_box box) {
    svmx__hop *oldest = source->hops;
    for (svmx__hop *hop = source->hops; hop < source->hops + SVMX__HOPS; hop++) {
        if (hop->buffer == buffer && memcmp(&hop->box, &box, sizeof box) == 0) {
            hop->recurs = true;
            return hop;
        }
        oldest = hop->stamp < oldest->stamp ? hop : oldest;
    }
    if (!is_idle(oldest))
        return NULL;
    forget(oldest);
    oldest->buffer = buffer;
    oldest->box = box;
    oldest->source = source->index;
    svmx__link_append(&buffer->hops, &oldest->link);
    return oldest;
}

/* Pinning is slow, so hops that do not recur hand their slots on. */
static bool find_slot(svmx__device *source, svmx__hop *hop) {
    const size_t size = svmx__box_bytes(hop->box);
    for (svmx__hop *other = source->hops; other < source->hops + SVMX__HOPS; other++) {
        svmx__slot *own = hop->slot;
        if ((!own || own->size < size) && !other->recurs && other->slot && other->slot->size >= size &&
            is_idle(other)) {
            hop->slot = other->slot;
            other->slot = own;
        }
    }
    return svmx__slot_fit(&hop->slot, source, size) == SVMX_OK;
}

/* `packed` tells that the block has the box's rows side by side, as the slot does. */
static svmx_status move(svmx__hop *hop, bool up, svmx__address at, bool packed, const char *reason,
                        svmx__deps *deps, svmx__task **task) {
    svmx__device *device = at.block->device;
    const bool at_rest = is_free(device) && is_free(&device->context->devices[hop->source]);
    const svmx__command command = {.verb = up ? SVMX__UPLOAD : SVMX__DOWNLOAD,
                                   .queue = packed    ? &device->queues[up ? SVMX__UP : SVMX__DOWN]
                                            : at_rest ? &device->queues[SVMX__COMPUTE]
                                                      : svmx__hop_queue(at.block, up),
                                   .at = at,
                                   .host = hop->slot->memory,
                                   .size = svmx__box_bytes(hop->box),
                                   .buffer = hop->buffer,
                                   .reason = reason,
                                   .rect = packed ? (svmx__rect){0} : svmx__rect_of(hop->box, !up, up)};
    svmx__hazard_order(&hop->slot->hazard, !up, deps);
    SVMX__TRY(svmx__command_submit(&command, deps, task));
    svmx__hazard_record(&hop->slot->hazard, !up, *task);
    return SVMX_OK;
}

bool svmx__side_fit(svmx__block **side, svmx__device *device, const svmx__storage *storage, size_t size) {
    if (*side && (*side)->storage == storage && (*side)->size >= size)
        return true;
    svmx__block_free(*side);
    *side = NULL;
    return device->held + size <= device->budget - device->budget / 16 &&
           svmx__block_new(device, storage, size, side) == SVMX_OK;
}

/* NULL if the hop does better without one, or the device has no room to spare. */
static svmx__block *side_for(const svmx__hop *hop, bool up, const svmx__block *replica) {
    svmx__device *device = replica->device;
    svmx__sides *sides = &device->sides[up];
    const size_t size = svmx__box_bytes(hop->box);
    if (size < least_aside || size > replica->size / 16 || device->hardware.host_memory)
        return NULL;
    svmx__block **side = &sides->blocks[sides->next++ % SVMX__COUNT(sides->blocks)];
    return svmx__side_fit(side, device, replica->storage, size) ? *side : NULL;
}

static svmx_status copy_aside(const svmx__hop *hop, bool up, svmx__address at, svmx__block *side,
                              const char *reason, svmx__deps *deps, svmx__task **task) {
    const svmx__command command = {.verb = SVMX__COPY,
                                   .queue = &side->device->queues[SVMX__COMPUTE],
                                   .at = up ? at : (svmx__address){side},
                                   .from = up ? (svmx__address){side} : at,
                                   .size = svmx__box_bytes(hop->box),
                                   .buffer = hop->buffer,
                                   .reason = reason,
                                   .rect = svmx__rect_of(hop->box, !up, up)};
    return svmx__command_submit(&command, deps, task);
}

/* One half of an early hop. */
static svmx_status move_early(svmx__hop *hop, bool up, svmx__address at, const char *reason,
                              svmx__task *after, svmx__task **task) {
    svmx__block *side = side_for(hop, up, at.block);
    svmx__deps deps = {0};
    svmx__deps_need(&deps, after);
    if (!side)
        return move(hop, up, at, false, reason, &deps, task);
    SVMX__TRY(up ? move(hop, up, (svmx__address){side}, true, reason, &deps, task)
                 : copy_aside(hop, up, at, side, reason, &deps, task));
    svmx__deps_need(&deps, *task);
    return up ? copy_aside(hop, up, at, side, reason, &deps, task)
              : move(hop, up, (svmx__address){side}, true, reason, &deps, task);
}

svmx_status svmx__hop_copy(svmx__buffer *buffer, svmx_box box, svmx__address from, svmx__address to,
                           const char *reason, svmx__deps *deps, svmx__task **task) {
    svmx__hop *hop = find(from.block->device, buffer, box);
    *task = NULL;
    if (!hop || !find_slot(from.block->device, hop))
        return SVMX_OK;
    hop->stamp = buffer->context->scheduler.submitted + 1;
    if (!hop->asked)
        hop->repeats = hop->writer && hop->writer == hop->expected ? hop->repeats + 1 : 1;
    hop->misses = hop->repeats >> hop->misses >= FORGIVING_REPEATS ? 0 : hop->misses;
    hop->expected = hop->writer;
    hop->asked = true;

    /* The source's writers may by now include kernels that left these bytes alone. */
    if (hop->early && !hop->early->failure && !deps->failure) {
        svmx__deps_clear(deps);
        return move_early(hop, true, to, reason, hop->early, task);
    }
    svmx__task *download;
    svmx__task_assign(&hop->early, NULL);
    SVMX__TRY(move(hop, false, from, false, reason, deps, &download));
    svmx__deps_need(deps, download);
    return move(hop, true, to, false, reason, deps, task);
}

void svmx__hops_changed(svmx__buffer *buffer, svmx__range range) {
    SVMX__EACH(link, &buffer->hops) {
        svmx__hop *hop = hop_of(link);
        if (!svmx__overlap(range, svmx__box_span(hop->box)))
            continue;
        if (hop->early && !hop->asked) {
            hop->repeats = 0;
            hop->misses += hop->misses < MOST_MISSES;
        }
        svmx__task_assign(&hop->early, NULL);
        hop->writer = NULL;
        hop->asked = false;
    }
}

static bool is_expected(const svmx__hop *hop, const void *kernel) {
    return hop->expected == kernel && hop->repeats >> hop->misses >= LEAST_REPEATS;
}

static bool has_box(const svmx__hop *hop, const svmx__request *write, bool all) {
    if (hop->source != write->device)
        return false;
    SVMX__EACH_BOX(box, write->range, write->boxes) {
        if (all ? svmx__box_covers(box, hop->box) : svmx__box_common(box, hop->box) > 0)
            return true;
    }
    return false;
}

/* With wait lists, a short hop takes no longer than more launches would. */
static bool is_worth_hiding(const svmx_context *context, const svmx__hop *hop) {
    return svmx__box_bytes(hop->box) >= least_aside || context->separate ||
           context->scheduler.shares_queues || !context->devices[hop->source].queues->domain;
}

bool svmx__hops_expect(const svmx__buffer *buffer, const svmx__request *write, const void *kernel) {
    for (const svmx__link *link = buffer->hops.next; link != &buffer->hops; link = link->next)
        if (is_expected(hop_of(link), kernel) && has_box(hop_of(link), write, false) &&
            is_worth_hiding(buffer->context, hop_of(link)))
            return true;
    return false;
}

void svmx__hops_start(svmx__buffer *buffer, const svmx__request *write, const void *kernel,
                      svmx__task *task) {
    SVMX__EACH(link, &buffer->hops) {
        svmx__hop *hop = hop_of(link);
        svmx__task *download;
        if (hop->early || !has_box(hop, write, true))
            continue;
        hop->writer = kernel;
        if (!is_expected(hop, kernel))
            continue;
        /* Without it, the bytes are fetched when they are asked for. */
        if (move_early(hop, false, svmx__replica_at(write->store, hop->box.offset),
                       "another device is expected to read it", task, &download) == SVMX_OK)
            hop->early = svmx__task_retain(download);
    }
}

void svmx__hops_forget(svmx__buffer *buffer) {
    SVMX__EACH(link, &buffer->hops) {
        forget(hop_of(link));
    }
}

void svmx__hops_trim(svmx__device *device) {
    svmx__block_free(device->inbox);
    device->inbox = NULL;
    for (svmx__sides *sides = device->sides; sides < device->sides + 2; sides++) {
        svmx__block_free(sides->blocks[0]);
        svmx__block_free(sides->blocks[1]);
        *sides = (svmx__sides){0};
    }
}

void svmx__hops_clear(svmx__device *device) {
    svmx__hops_trim(device);
    for (svmx__hop *hop = device->hops; hop < device->hops + SVMX__HOPS; hop++) {
        forget(hop);
        svmx__slot_retire(&hop->slot);
    }
}
