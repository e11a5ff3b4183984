#include "memory/transfer.h"

#include "memory/command.h"
#include "memory/hostwork.h"
#include "memory/pins.h"
#include "memory/replica.h"
#include "memory/route.h"
#include "os/pages.h"

/* Large enough to fill the bus, and small enough to stay in a core's cache between the two copies. */
static const size_t largest_chunk = 2 * SVMX__MIB;

/* A copy in several steps. It holds its blocks and its range of host memory until the last has ended. */
typedef struct transfer {
    svmx__task task;
    svmx__range range;
    svmx__address from, to; /* one with no block is host memory */
    uint64_t pattern;       /* of a fill */
} transfer;

static svmx__address address_of(svmx__site site, size_t offset) {
    return site.place == SVMX__HOST ? (svmx__address){0} : svmx__replica_at(site.store, offset);
}

static svmx__end end_of(svmx__address address, const svmx__buffer *buffer) {
    return address.block ? (svmx__end){address.block->device, address.block} : (svmx__end){.buffer = buffer};
}

/* The command that moves a part of a transfer between one of its blocks and host memory. */
static svmx__command move(const transfer *whole, bool up, svmx__range part, void *host) {
    const svmx__address at = svmx__advance(up ? whole->to : whole->from, part.begin - whole->range.begin);
    return (svmx__command){.verb = up ? SVMX__UPLOAD : SVMX__DOWNLOAD,
                           .queue = &at.block->device->queues[up ? SVMX__UP : SVMX__DOWN],
                           .at = at,
                           .host = host,
                           .size = svmx__length(part),
                           .buffer = whole->task.label.buffer,
                           .reason = whole->task.label.reason};
}

/* One half of a chunk's way through a slot. */
static svmx_status copy_half(transfer *whole, bool into_slot, svmx__range part, svmx__slot *slot,
                             svmx__deps *deps, svmx__task **task) {
    if ((into_slot ? whole->from : whole->to).block) {
        const svmx__command command = move(whole, !into_slot, part, slot->memory);
        return svmx__command_child(&command, deps, &whole->task, task);
    }
    const svmx__hostwork work = {.verb = into_slot ? SVMX__HOST_READ : SVMX__HOST_WRITE,
                                 .buffer = whole->task.label.buffer,
                                 .range = part,
                                 .memory = slot->memory};
    return svmx__hostwork_submit(&work, deps, &whole->task, task);
}

static svmx_status stage(transfer *whole, svmx__range range) {
    svmx__device *device = (whole->from.block ? whole->from : whole->to).block->device;
    const svmx_context *context = device->context;
    /* Between two devices no core copies, so fewer and larger chunks serve better. */
    const unsigned fewer = whole->from.block && whole->to.block ? 4 : 1;
    size_t chunk = largest_chunk;
    while (chunk > 64 * SVMX__KIB &&
           chunk * 2 * SVMX__RING_SLOTS * context->count > context->pinned_budget / 2)
        chunk /= 2;
    chunk *= fewer;
    for (size_t begin = range.begin; begin < range.end; begin += chunk) {
        const svmx__range part = {begin, svmx__min(begin + chunk, range.end)};
        svmx__deps deps = {0};
        svmx__slot *slot;
        svmx__task *task;
        SVMX__TRY(svmx__ring_take(whole->from.block ? &device->down : &device->up, SVMX__RING_SLOTS / fewer,
                                  device, svmx__length(part), &slot));
        svmx__hazard_order(&slot->hazard, true, &deps);
        SVMX__TRY(copy_half(whole, true, part, slot, &deps, &task));
        svmx__hazard_record(&slot->hazard, true, task);
        svmx__deps_need(&deps, task);
        SVMX__TRY(copy_half(whole, false, part, slot, &deps, &task));
        svmx__hazard_record(&slot->hazard, true, task);
    }
    return SVMX_OK;
}

static svmx_status run_staged(svmx__task *task) {
    transfer *whole = (transfer *)task;
    if (!whole->to.block)
        svmx__host_expect(&task->label.buffer->host, whole->range);
    return stage(whole, whole->range);
}

static svmx_status run_pinned(svmx__task *task) {
    transfer *whole = (transfer *)task;
    svmx__buffer *buffer = task->label.buffer;
    assert(whole->from.block || whole->to.block);
    const bool up = whole->to.block != NULL;
    svmx__device *device = (up ? whole->to : whole->from).block->device;
    if (!up)
        svmx__host_expect(&buffer->host, whole->range);
    for (svmx__range part = whole->range; part.begin < part.end;
         part = (svmx__range){part.end, whole->range.end}) {
        svmx__deps deps = {0};
        svmx__task *child;
        bool pinned;
        svmx__pins_cover(buffer, device, task, &part, &deps, &pinned);
        const svmx__command command = move(whole, up, part, buffer->host.bytes + part.begin);
        SVMX__TRY(pinned ? svmx__command_child(&command, &deps, task, &child) : stage(whole, part));
    }
    return SVMX_OK;
}

/* Fills SVM from the host, so that no command on it meets the user's open maps. */
static svmx_status run_mapped_fill(svmx__task *task) {
    transfer *whole = (transfer *)task;
    svmx__command command = move(whole, true, whole->range, NULL);
    svmx__deps deps = {0};
    svmx__task *filled = NULL;
    svmx__task *map;
    command.verb = SVMX__MAP;
    command.access = SVMX_OVERWRITE;
    SVMX__TRY(svmx__command_child(&command, &deps, task, &map));

    const svmx__hostwork work = {.verb = SVMX__HOST_FILL,
                                 .buffer = task->label.buffer,
                                 .range = whole->range,
                                 .pattern = whole->pattern,
                                 .work = SVMX__WORK_FILL,
                                 .reason = task->label.reason};
    svmx__deps_need(&deps, map);
    const svmx_status status = svmx__hostwork_submit(&work, &deps, task, &filled);

    command.verb = SVMX__UNMAP;
    command.map = map;
    svmx__deps_after(&deps, map);
    svmx__deps_after(&deps, filled);
    /* The block must not stay mapped, so this gets a second try. */
    if (svmx__command_child(&command, &deps, task, &map) != SVMX_OK) {
        svmx__deps_after(&deps, command.map);
        svmx__deps_after(&deps, filled);
        SVMX__TRY(svmx__command_child(&command, &deps, task, &map));
    }
    return status;
}

/* A fill that starts or ends inside its pattern takes its ragged ends a byte at a time. */
static svmx_status run_ragged_fill(svmx__task *task) {
    transfer *whole = (transfer *)task;
    for (size_t done = 0; done < svmx__length(whole->range);) {
        const size_t left = svmx__length(whole->range) - done;
        const svmx__address at = svmx__advance(whole->to, done);
        const uint64_t pattern = svmx__pattern_from(whole->pattern, done);
        const bool body = at.offset % 8 == 0 && left >= 8;
        const svmx__command command = {.verb = SVMX__FILL,
                                       .queue = &at.block->device->queues[SVMX__COMPUTE],
                                       .at = at,
                                       .size = body ? left / 8 * 8 : 1,
                                       .pattern = body ? pattern : (pattern & 0xff) * 0x0101010101010101U,
                                       .buffer = task->label.buffer,
                                       .reason = task->label.reason};
        svmx__deps none = {0};
        svmx__task *child;
        SVMX__TRY(svmx__command_child(&command, &none, task, &child));
        done += command.size;
    }
    return SVMX_OK;
}

static svmx_status submit(const svmx__task_type *type, const transfer *plan, svmx__deps *deps,
                          svmx__task **task) {
    svmx__block *from = plan->from.block;
    svmx__block *to = plan->to.block;
    svmx__block_touch(from, false, deps, NULL);
    svmx__block_touch(to, true, deps, NULL);
    transfer *made =
        svmx__task_new(&plan->task.label.buffer->context->scheduler, type, sizeof *made, NULL, deps);
    if (!made)
        return SVMX_ERROR_HOST_MEMORY;
    *task = &made->task;
    made->task.label = plan->task.label;
    made->range = plan->range;
    made->from = plan->from;
    made->to = plan->to;
    made->pattern = plan->pattern;
    svmx__task_submit(*task, NULL);
    svmx__block_touch(from, false, NULL, *task);
    svmx__block_touch(to, true, NULL, *task);
    return SVMX_OK;
}

svmx_status svmx__transfer_copy(svmx__directory *directory, svmx__range range, svmx__site from, svmx__site to,
                                const char *reason, svmx__deps *deps, svmx__task **task) {
    static const svmx__task_type staged = {SVMX__INLINE, run_staged, NULL};
    static const svmx__task_type pinned = {SVMX__INLINE, run_pinned, NULL};
    svmx__buffer *buffer = svmx__buffer_of(directory);
    const transfer plan = {.task.label = {.reason = reason, .buffer = buffer},
                           .range = range,
                           .from = address_of(from, range.begin),
                           .to = address_of(to, range.begin)};
    const size_t size = svmx__length(range);
    const svmx__route route = svmx__route_choose(end_of(plan.from, buffer), end_of(plan.to, buffer), size);
    if (route == SVMX__ROUTE_STAGED || route == SVMX__ROUTE_THROUGH_HOST)
        return submit(&staged, &plan, deps, task);
    if (route == SVMX__ROUTE_PINNED)
        return submit(&pinned, &plan, deps, task);
    assert(plan.from.block || plan.to.block);
    if (!plan.to.block)
        svmx__host_expect(&buffer->host, range);
    svmx__command command = move(&plan, plan.to.block != NULL, range, buffer->host.bytes + range.begin);
    if (route != SVMX__ROUTE_DIRECT) {
        command.verb = SVMX__COPY;
        command.from = plan.from;
    }
    if (route == SVMX__ROUTE_WITHIN)
        command.queue = &command.at.block->device->queues[SVMX__COMPUTE];
    return svmx__command_submit(&command, deps, task);
}

svmx_status svmx__transfer_fill(svmx__directory *directory, svmx__range range, svmx__site to,
                                uint64_t pattern, svmx__deps *deps, svmx__task **task) {
    static const svmx__task_type ragged = {SVMX__INLINE, run_ragged_fill, NULL};
    static const svmx__task_type mapped = {SVMX__INLINE, run_mapped_fill, NULL};
    svmx__buffer *buffer = svmx__buffer_of(directory);
    svmx__address at = address_of(to, range.begin);
    if (!at.block &&
        svmx__route_choose((svmx__end){0}, end_of(at, buffer), svmx__length(range)) == SVMX__ROUTE_MAPPED) {
        at = (svmx__address){buffer->host.block, range.begin};
        const transfer plan = {
            .task.label = {.reason = "fill", .buffer = buffer}, .range = range, .to = at, .pattern = pattern};
        if (!at.block->device->hardware.quirks.svm_by_range)
            return submit(&mapped, &plan, deps, task);
    }
    if (!at.block) {
        const svmx__hostwork work = {.verb = SVMX__HOST_FILL,
                                     .buffer = buffer,
                                     .range = range,
                                     .pattern = pattern,
                                     .work = SVMX__WORK_FILL,
                                     .reason = "fill"};
        return svmx__hostwork_submit(&work, deps, NULL, task);
    }
    pattern = svmx__pattern_from(pattern, range.begin);
    if (!svmx__command_can_fill(at.offset, svmx__length(range), pattern)) {
        const transfer plan = {
            .task.label = {.reason = "fill", .buffer = buffer}, .range = range, .to = at, .pattern = pattern};
        return submit(&ragged, &plan, deps, task);
    }
    const svmx__command command = {.verb = SVMX__FILL,
                                   .queue = &at.block->device->queues[SVMX__COMPUTE],
                                   .at = at,
                                   .size = svmx__length(range),
                                   .pattern = pattern,
                                   .buffer = buffer,
                                   .reason = "fill"};
    return svmx__command_submit(&command, deps, task);
}

bool svmx__transfer_is_zero(svmx__directory *directory, svmx__range range) {
    const svmx__host_memory *host = &svmx__buffer_of(directory)->host;
    return svmx__pages_are_zero(host->bytes + range.begin, host->base + range.begin, svmx__length(range));
}
