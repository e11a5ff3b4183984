#include "memory/transfer.h"

#include "memory/command.h"
#include "memory/displaced.h"
#include "memory/hostwork.h"
#include "memory/pins.h"
#include "memory/replica.h"
#include "memory/route.h"
#include "os/pages.h"

/* Large enough to fill the bus, and small enough to stay in a core's cache between the two copies. */
static const size_t largest_chunk = 2 * SVMX__MIB;

/* Such as a small merge's result. It gains nothing from a queue of its own. */
static const size_t short_transfer = 64 * SVMX__KIB;

/* A copy in several steps. It holds its blocks and its range of host memory until the last has ended. */
typedef struct transfer {
    svmx__task task;
    svmx_box box;
    svmx__address from, to; /* one with no block is host memory */
    uint64_t pattern;       /* of a fill */
} transfer;

static svmx__address address_of(svmx__location site, size_t offset) {
    return site.place == SVMX__HOST ? (svmx__address){0} : svmx__replica_at(site.store, offset);
}

static svmx__end end_of(svmx__address address, const svmx__buffer *buffer) {
    return address.block ? (svmx__end){address.block->device, address.block} : (svmx__end){.buffer = buffer};
}

/* The command that moves a part of a transfer between one of its blocks and a slot, or else the buffer. */
static svmx__command move(const transfer *whole, bool up, svmx_box part, const svmx__slot *slot) {
    const svmx__address at = svmx__advance(up ? whole->to : whole->from, part.offset - whole->box.offset);
    svmx__buffer *buffer = whole->task.label.buffer;
    return (svmx__command){.verb = up ? SVMX__UPLOAD : SVMX__DOWNLOAD,
                           .queue = &at.block->device->queues[up ? SVMX__UP : SVMX__DOWN],
                           .at = at,
                           .host = slot ? slot->memory : buffer->host.bytes + part.offset,
                           .size = svmx__box_bytes(part),
                           .buffer = buffer,
                           .reason = whole->task.label.reason,
                           .rect = svmx__rect_of(part, slot && !up, slot && up)};
}

/* One half of a chunk's way through a slot. */
static svmx_status copy_half(transfer *whole, bool into_slot, svmx_box part, svmx__slot *slot,
                             svmx__deps *deps, svmx__task **task) {
    if ((into_slot ? whole->from : whole->to).block) {
        const svmx__command command = move(whole, !into_slot, part, slot);
        return svmx__command_child(&command, deps, &whole->task, task);
    }
    const svmx__hostwork work = {.verb = into_slot ? SVMX__HOST_READ : SVMX__HOST_WRITE,
                                 .buffer = whole->task.label.buffer,
                                 .box = part,
                                 .memory = slot->memory};
    return svmx__hostwork_submit(&work, deps, &whole->task, task);
}

static svmx_status stage(transfer *whole, svmx_box box) {
    svmx__device *device = (whole->from.block ? whole->from : whole->to).block->device;
    const svmx_context *context = device->context;
    /* Between two devices no core copies, so fewer and larger chunks serve better. */
    const unsigned fewer = whole->from.block && whole->to.block ? 4 : 1;
    size_t chunk = largest_chunk;
    while (chunk > 64 * SVMX__KIB &&
           chunk * 2 * SVMX__RING_SLOTS * context->count > context->pinned_budget / 2)
        chunk /= 2;
    chunk *= fewer;
    for (size_t done = 0; done < svmx__box_bytes(box);) {
        const svmx_box part = svmx__box_piece(box, done, chunk);
        done += svmx__box_bytes(part);
        svmx__deps deps = {0};
        svmx__slot *slot;
        svmx__task *task;
        SVMX__TRY(svmx__ring_take(whole->from.block ? &device->down : &device->up, SVMX__RING_SLOTS / fewer,
                                  device, svmx__box_bytes(part), &slot));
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
        svmx__host_expect_box(&task->label.buffer->host, whole->box);
    return stage(whole, whole->box);
}

static svmx_status run_pinned(svmx__task *task) {
    transfer *whole = (transfer *)task;
    svmx__buffer *buffer = task->label.buffer;
    assert(whole->from.block || whole->to.block);
    const bool up = whole->to.block != NULL;
    svmx__device *device = (up ? whole->to : whole->from).block->device;
    const svmx__range all = svmx__box_span(whole->box);
    if (!up)
        svmx__host_expect(&buffer->host, all);
    for (svmx__range part = all; part.begin < part.end; part = (svmx__range){part.end, all.end}) {
        svmx__deps deps = {0};
        svmx__task *child;
        bool pinned;
        svmx__pins_cover(buffer, device, task, &part, &deps, &pinned);
        const svmx__command command = move(whole, up, svmx__box_of(part), NULL);
        SVMX__TRY(pinned ? svmx__command_child(&command, &deps, task, &child)
                         : stage(whole, svmx__box_of(part)));
    }
    return SVMX_OK;
}

/* Fills SVM from the host, so that no command on it meets the user's open maps. */
static svmx_status run_mapped_fill(svmx__task *task) {
    transfer *whole = (transfer *)task;
    svmx__command command = move(whole, true, whole->box, NULL);
    svmx__deps deps = {0};
    svmx__task *filled = NULL;
    svmx__task *map;
    command.verb = SVMX__MAP;
    command.access = SVMX_OVERWRITE;
    SVMX__TRY(svmx__command_child(&command, &deps, task, &map));

    const svmx__hostwork work = {.verb = SVMX__HOST_FILL,
                                 .buffer = task->label.buffer,
                                 .box = whole->box,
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

/* The next step of a fill on a device. Each follows the last. */
static svmx_status fill_step(transfer *whole, svmx__command command, svmx__task **last) {
    svmx__deps deps = {0};
    command.queue = &whole->to.block->device->queues[SVMX__COMPUTE];
    command.buffer = whole->task.label.buffer;
    command.reason = whole->task.label.reason;
    svmx__deps_need(&deps, *last);
    return svmx__command_child(&command, &deps, &whole->task, last);
}

/* A row that starts or ends inside its pattern takes its ragged ends a byte at a time. */
static svmx_status fill_row(transfer *whole, size_t offset, svmx__task **last) {
    for (size_t done = 0; done < whole->box.width;) {
        const size_t left = whole->box.width - done;
        svmx__command command = {SVMX__FILL, .at = svmx__advance(whole->to, offset + done), .size = left,
                                 .pattern = svmx__pattern_from(whole->pattern, offset + done)};
        if (!svmx__command_can_fill(command.at.offset, left, command.pattern))
            command.size = command.at.offset % 8 == 0 && left >= 8 ? left / 8 * 8 : 1;
        if (command.size == 1)
            command.pattern = (command.pattern & 0xff) * 0x0101010101010101U;
        SVMX__TRY(fill_step(whole, command, last));
        done += command.size;
    }
    return SVMX_OK;
}

/* How many rows or planes, `stride` apart, it takes for the pattern to come round again. */
static size_t fill_period(const transfer *whole, size_t stride, size_t count) {
    size_t period = 1;
    while (svmx__pattern_from(whole->pattern, period * stride) != whole->pattern)
        period *= 2;
    return svmx__min(period, count);
}

/* Doubles the rows of a plane that are filled, or else the planes, until all are. */
static svmx_status spread(transfer *whole, size_t offset, bool planes, size_t done, svmx__task **last) {
    const svmx_box box = whole->box;
    for (size_t count; (count = svmx__min(done, (planes ? box.planes : box.rows) - done)) > 0;
         done += count) {
        const svmx_box part = svmx__box_normal((svmx_box){0, box.width, planes ? box.rows : count, box.pitch,
                                                          planes ? count : 1, box.plane_pitch});
        const svmx__address from = svmx__advance(whole->to, offset);
        const svmx__command command = {
            SVMX__COPY, .at = svmx__advance(from, done * (planes ? box.plane_pitch : box.pitch)),
            .from = from, .size = svmx__box_bytes(part), .rect = svmx__rect_of(part, false, false)};
        SVMX__TRY(fill_step(whole, command, last));
    }
    return SVMX_OK;
}

/* OpenCL fills no rectangles, so the first rows are copied to the rest. */
static svmx_status run_box_fill(svmx__task *task) {
    transfer *whole = (transfer *)task;
    const svmx_box box = whole->box;
    const size_t rows = fill_period(whole, box.pitch, box.rows);
    const size_t planes = fill_period(whole, box.plane_pitch, box.planes);
    svmx__task *last = NULL;
    for (size_t plane = 0; plane < planes; plane++) {
        for (size_t row = 0; row < rows; row++)
            SVMX__TRY(fill_row(whole, plane * box.plane_pitch + row * box.pitch, &last));
        SVMX__TRY(spread(whole, plane * box.plane_pitch, false, rows, &last));
    }
    return spread(whole, 0, true, planes, &last);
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
    made->box = plan->box;
    made->from = plan->from;
    made->to = plan->to;
    made->pattern = plan->pattern;
    svmx__task_submit(*task, NULL);
    svmx__block_touch(from, false, NULL, *task);
    svmx__block_touch(to, true, NULL, *task);
    return SVMX_OK;
}

/* A kernel that waited for another queue would lose more than a scalar's upload can gain there. But where
 * cl_contexts take turns on a card, an upload behind a download costs a turn of its own. */
static svmx__queue *short_upload_queue(const svmx__block *block, size_t size) {
    enum { SCALAR = 256 };
    svmx__queue *compute = &block->device->queues[SVMX__COMPUTE];
    const bool in_line =
        svmx__link_alone(&compute->tasks) || (size <= SCALAR && !block->device->context->separate);
    return compute->domain && !compute->scheduler->shares_queues && in_line ? compute
                                                                            : svmx__hop_queue(block, true);
}

/* Both halves are planned at once, so the download can go right behind its kernel. */
static svmx_status download_short(const transfer *plan, svmx__slot *slot, svmx__deps *deps,
                                  svmx__task **task) {
    svmx__command command = move(plan, false, plan->box, slot);
    const svmx__hostwork work = {
        .verb = SVMX__HOST_WRITE, .buffer = command.buffer, .box = plan->box, .memory = slot->memory};
    command.queue = svmx__hop_queue(command.at.block, false);
    svmx__host_expect_box(&command.buffer->host, plan->box);
    SVMX__TRY(svmx__command_submit(&command, deps, task));
    svmx__hazard_record(&slot->hazard, true, *task);
    svmx__deps_need(deps, *task);
    SVMX__TRY(svmx__hostwork_submit(&work, deps, NULL, task));
    svmx__hazard_record(&slot->hazard, true, *task);
    return SVMX_OK;
}

/* NULL if a download is not short, or would wait there for others' kernels. */
static svmx__slot *short_slot(const transfer *plan, svmx__route route) {
    const size_t size = svmx__box_bytes(plan->box);
    svmx__slot *slot;
    if (plan->to.block || !plan->from.block || route == SVMX__ROUTE_DIRECT || size > short_transfer)
        return NULL;
    svmx__device *device = plan->from.block->device;
    return svmx__ring_take(&device->scratch.small, SVMX__SMALL_SLOTS, device, size, &slot) == SVMX_OK &&
                   !svmx__hazard_pending(&slot->hazard)
               ? slot
               : NULL;
}

svmx_status svmx__transfer_copy(svmx__directory *directory, svmx_box box, svmx__location from,
                                svmx__location to, const char *reason, svmx__deps *deps, svmx__task **task) {
    static const svmx__task_type staged = {SVMX__INLINE, run_staged, NULL};
    static const svmx__task_type pinned = {SVMX__INLINE, run_pinned, NULL};
    svmx__buffer *buffer = svmx__buffer_of(directory);
    const transfer plan = {.task.label = {.reason = reason, .buffer = buffer},
                           .box = box,
                           .from = address_of(from, box.offset),
                           .to = address_of(to, box.offset)};
    svmx__displaced_fetch(buffer, box, from.place, to.place);
    const size_t size = svmx__box_bytes(box);
    const bool crosses = plan.from.block && plan.to.block && plan.from.block->device != plan.to.block->device;
    buffer->context->exchanged.count += crosses;
    buffer->context->exchanged.bytes += crosses ? size : 0;
    svmx__end source = end_of(plan.from, buffer);
    source.in_rows = !svmx__box_is_run(box);
    const svmx__route route = svmx__route_choose(source, end_of(plan.to, buffer), size);
    if (plan.from.block && plan.to.block && svmx__route_hops(route, plan.from.block->device, size)) {
        SVMX__TRY(svmx__hop_copy(buffer, box, plan.from, plan.to, reason, deps, task));
        if (*task)
            return SVMX_OK;
    }
    svmx__slot *slot = short_slot(&plan, route);
    if (slot)
        return download_short(&plan, slot, deps, task);
    /* Short rows are no reason to pin all the pages between them. */
    if (route == SVMX__ROUTE_STAGED || route == SVMX__ROUTE_THROUGH_HOST ||
        (route == SVMX__ROUTE_PINNED && !svmx__box_is_run(box)))
        return submit(&staged, &plan, deps, task);
    if (route == SVMX__ROUTE_PINNED)
        return submit(&pinned, &plan, deps, task);
    assert(plan.from.block || plan.to.block);
    if (!plan.to.block)
        svmx__host_expect_box(&buffer->host, box);
    svmx__command command = move(&plan, plan.to.block != NULL, box, NULL);
    if (route != SVMX__ROUTE_DIRECT) {
        command.verb = SVMX__COPY;
        command.from = plan.from;
        command.host = NULL;
        command.queue = route == SVMX__ROUTE_WITHIN ? &command.at.block->device->queues[SVMX__COMPUTE]
                                                    : svmx__hop_queue(command.at.block, true);
    } else if (plan.to.block && size <= short_transfer) {
        command.queue = short_upload_queue(command.at.block, size);
    }
    return svmx__command_submit(&command, deps, task);
}

/* Where cl_contexts share a card, a fill that ran ahead of its kernel's uploads would cost it a turn. */
static svmx__task *newest_of_access(const svmx__device *device) {
    enum { FARTHEST = 32 };
    const svmx__link *live = &device->context->scheduler.live;
    const svmx__link *link = live->previous;
    for (unsigned i = 0; i < FARTHEST && link != live; i++, link = link->previous) {
        svmx__task *task = SVMX__OWNER(link, svmx__task, live);
        if (task->number > device->context->before_access && task->queue == &device->queues[SVMX__COMPUTE])
            return task;
    }
    return NULL;
}

svmx_status svmx__transfer_fill(svmx__directory *directory, svmx_box box, svmx__location to, uint64_t pattern,
                                svmx__deps *deps, svmx__task **task) {
    static const svmx__task_type in_steps = {SVMX__INLINE, run_box_fill, NULL};
    static const svmx__task_type mapped = {SVMX__INLINE, run_mapped_fill, NULL};
    svmx__buffer *buffer = svmx__buffer_of(directory);
    svmx__address at = address_of(to, box.offset);
    if (!at.block &&
        svmx__route_choose((svmx__end){0}, end_of(at, buffer), svmx__box_bytes(box)) == SVMX__ROUTE_MAPPED) {
        at = (svmx__address){buffer->host.block, box.offset};
        const transfer plan = {
            .task.label = {.reason = "fill", .buffer = buffer}, .box = box, .to = at, .pattern = pattern};
        if (!at.block->device->hardware.quirks.svm_by_range)
            return submit(&mapped, &plan, deps, task);
    }
    if (!at.block) {
        const svmx__hostwork work = {.verb = SVMX__HOST_FILL,
                                     .buffer = buffer,
                                     .box = box,
                                     .pattern = pattern,
                                     .work = SVMX__WORK_FILL,
                                     .reason = "fill"};
        return svmx__hostwork_submit(&work, deps, NULL, task);
    }
    pattern = svmx__pattern_from(pattern, box.offset);
    if (!svmx__box_is_run(box) || !svmx__command_can_fill(at.offset, svmx__box_bytes(box), pattern)) {
        const transfer plan = {
            .task.label = {.reason = "fill", .buffer = buffer}, .box = box, .to = at, .pattern = pattern};
        return submit(&in_steps, &plan, deps, task);
    }
    const svmx__command command = {.verb = SVMX__FILL,
                                   .queue = &at.block->device->queues[SVMX__COMPUTE],
                                   .at = at,
                                   .size = svmx__box_bytes(box),
                                   .pattern = pattern,
                                   .buffer = buffer,
                                   .reason = "fill"};
    svmx__deps_after(deps, buffer->context->separate ? newest_of_access(at.block->device) : NULL);
    return svmx__command_submit(&command, deps, task);
}

bool svmx__transfer_is_zero(svmx__directory *directory, svmx__range range) {
    const svmx__host_memory *host = &svmx__buffer_of(directory)->host;
    return svmx__pages_are_zero(host->bytes + range.begin, host->base + range.begin, svmx__length(range));
}

/* The host's copy takes memory that would otherwise stay untouched. */
bool svmx__transfer_relays(svmx__directory *directory, size_t bytes, svmx__location from, svmx__location to) {
    const svmx__buffer *buffer = svmx__buffer_of(directory);
    const svmx__end source = end_of(address_of(from, 0), buffer);
    const bool relays =
        !buffer->host.kind->on_disk && !buffer->host.kind->in_place &&
        buffer->host.size <= buffer->context->ram / 2 &&
        svmx__route_choose(source, end_of(address_of(to, 0), buffer), bytes) == SVMX__ROUTE_THROUGH_HOST;
    /* A relay goes in pieces, each of which is asked about with all that is left. */
    buffer->context->exchanged.bytes += relays ? svmx__min(bytes, SVMX__RELAY_PIECE) : 0;
    return relays;
}
