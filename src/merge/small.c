/*
 * A small merge on the host. Each member's bytes come down in one command, right behind its kernel, and are
 * applied to the host's copy as a raw pack. Devices get the result from there like any other data.
 */
#include "merge/small.h"

#include "memory/command.h"
#include "memory/hop.h"
#include "memory/replica.h"
#include "merge/job.h"

enum {
    LARGEST_UPDATE = 4 * SVMX__KIB,   /* all of whose merges are small */
    LARGEST_BORDER = 512 * SVMX__KIB, /* between shares, where changes are usually dense */
    LARGEST_PIECE = 256,              /* of any other update */
    HEADER = 4 * SVMX__PACK_HEADER
};

/* A card's bus moves a border's worth in less time than the commands of a scan take. */
static bool is_short_table(const svmx_context *context, const svmx__request *request) {
    return request->announced && !context->devices[request->device].hardware.host_memory &&
           svmx__length(request->range) <= LARGEST_BORDER / context->count;
}

void svmx__small_classify(const svmx__buffer *buffer, svmx__request *request, bool share) {
    if (request->rule.custom || !buffer->directory.host_merges)
        request->small = 0;
    else if (svmx__length(request->range) <= LARGEST_UPDATE)
        request->small = SIZE_MAX;
    else
        request->small = share || is_short_table(buffer->context, request) ? LARGEST_BORDER : LARGEST_PIECE;
    /* A write-back must be able to try a failed merge again. */
    if (request->small < SIZE_MAX || buffer->host.kind->users)
        request->host_twin = SVMX__NEVER;
    else
        request->host_twin =
            svmx__shared_possible(buffer->context, &request->rule) ? SVMX__IF_READ : SVMX__IF_CURRENT;
}

void svmx__small_trim(svmx_context *context, svmx__merge_order *order) {
    const size_t element = order->state->epoch.rule.element;
    order->box = svmx__box_piece(order->box, 0, LARGEST_BORDER / element * element);
    order->direct = order->host == SVMX__HOST_NOT && svmx__shared_takes(context, order);
    if (order->direct)
        return;
    order->host = SVMX__HOST_TOO;
    order->receivers = 0;
}

/* Moves the rows of a box between the host's copy and the one run that host.c takes. */
static void move_rows(const svmx__merge_plan *plan, bool back) {
    const svmx_box box = plan->box;
    for (size_t done = 0; done < svmx__box_bytes(box) && !svmx__box_is_run(box); done += box.width) {
        char *row = plan->buffer->host.bytes + svmx__box_row(box, done).begin;
        memcpy(back ? row : plan->on_host + done, back ? plan->on_host + done : row, box.width);
    }
}

/* A fixed size and count let the compiler use vectors. */
static inline __attribute__((always_inline)) uint32_t word_changes(const char *a, const char *b,
                                                                   size_t words) {
    uint32_t count = 0;
    for (size_t i = 0; i < words; i++) {
        uint32_t x;
        uint32_t y;
        memcpy(&x, a + 4 * i, 4);
        memcpy(&y, b + 4 * i, 4);
        count += x != y;
    }
    return count;
}

static uint32_t count_changes(const svmx__merge_plan *plan, const char *values) {
    enum { STEP = 64 };
    const size_t size = plan->rule.element;
    uint32_t count = 0;
    size_t i = 0;
    for (; size == 4 && i + STEP <= plan->elements; i += STEP)
        count += word_changes(values + 4 * i, plan->on_host + 4 * i, STEP);
    for (; size == 8 && i < plan->elements; i++)
        count += memcmp(values + 8 * i, plan->on_host + 8 * i, 8) != 0;
    for (; i < plan->elements; i++)
        count += memcmp(values + size * i, plan->on_host + size * i, size) != 0;
    return count;
}

static svmx_status run(svmx__task *task) {
    svmx__merge_job *job = (svmx__merge_job *)task;
    const svmx__merge_plan *plan = &job->plan;
    svmx__pack packs[SVMX_MAX_DEVICES];
    unsigned count = 0;
    move_rows(plan, false);
    for (svmx__participant *member = job->participants; member < job->participants + plan->count; member++) {
        const uint32_t changed = count_changes(plan, (char *)member->head + HEADER);
        member->head[SVMX__PACK_FORM] = SVMX__RAW;
        member->head[SVMX__PACK_COUNT] = changed;
        member->head[SVMX__PACK_DEVICE] = member->device->index;
        job->changed += changed;
        if (changed > 0)
            packs[count++] =
                (svmx__pack){member, SVMX__RAW, changed, .size = HEADER + svmx__box_bytes(plan->box),
                             .on_host = member->head};
    }
    svmx__deps none = {0};
    svmx__task *child;
    return count > 0
               ? svmx__step_host(job, (svmx__window){.elements = plan->elements}, packs, count, &none, &child)
               : SVMX_OK;
}

static void end(svmx__task *task) {
    const svmx__merge_job *job = (svmx__merge_job *)task;
    if (!task->failure)
        move_rows(&job->plan, true);
    svmx__merge_count(job);
}

static svmx_status download(const svmx__merge_plan *plan, const svmx__replica *replica, svmx__slot **slot) {
    svmx__device *device = replica->device;
    const size_t size = svmx__box_bytes(plan->box);
    SVMX__TRY(svmx__ring_take(&device->scratch.small, SVMX__SMALL_SLOTS, device,
                              HEADER + svmx__round_up(size, 16), slot));
    const svmx__command command = {.verb = SVMX__DOWNLOAD,
                                   .queue = svmx__hop_queue(replica->block, false),
                                   .at = svmx__replica_at(replica, plan->box.offset),
                                   .host = (*slot)->memory + HEADER,
                                   .size = size,
                                   .buffer = plan->buffer,
                                   .reason = "merge",
                                   .rect = svmx__rect_of(plan->box, true, false)};
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__hazard_order(&(*slot)->hazard, true, &deps);
    SVMX__TRY(svmx__command_submit(&command, &deps, &task));
    svmx__hazard_record(&(*slot)->hazard, true, task);
    return SVMX_OK;
}

svmx_status svmx__small_merge(svmx__buffer *buffer, const svmx__merge_order *order, svmx__deps *deps,
                              svmx__task **task) {
    static const svmx__task_type type = {SVMX__INLINE, run, end};
    svmx__merge_plan plan = svmx__merge_outline(buffer, order);
    svmx__slot *slots[SVMX_MAX_DEVICES];
    unsigned count = 0;
    for (svmx__places left = order->state->epoch.members; left; left &= left - 1) {
        const svmx_status status =
            download(&plan, order->state->copies[__builtin_ctzll(left)].store, &slots[count]);
        if (status != SVMX_OK) {
            svmx__deps_clear(deps);
            return status;
        }
        svmx__deps_need(deps, slots[count++]->hazard.writer);
    }
    plan.count = count;
    const size_t rows = svmx__box_is_run(plan.box) ? 0 : svmx__box_bytes(plan.box);
    svmx__merge_job *job = svmx__merge_job_new(&type, order, &plan, rows, deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    *task = &job->task;
    if (rows > 0)
        job->plan.on_host = (char *)(job->participants + count);
    for (unsigned p = 0; p < count; p++) {
        job->participants[p].device = slots[p]->device;
        job->participants[p].head = (uint32_t *)(void *)slots[p]->memory;
        svmx__hazard_record(&slots[p]->hazard, true, *task);
    }
    return SVMX_OK;
}
