/* Once the scans have ended, cuts a merge into windows: as many tiles as a stage holds the packs of, and the
 * same devices receive. */
#include "memory/command.h"
#include "merge/batch.h"

/* Below this, a trip through the host between two queues takes longer than what it lets overlap. */
static const size_t own_queues_above = 2 * SVMX__MIB;

/* The packs of a window of tiles, whose members changed `changed` elements each. */
static void weigh(svmx__batch *batch, svmx__merge_job *job, svmx__window window, const uint32_t *changed) {
    *batch = (svmx__batch){.job = job, .window = window};
    for (unsigned p = 0; p < job->plan.count; p++)
        svmx__batch_add(batch, &job->participants[p], changed[p]);
}

static uint32_t count_of(const svmx__participant *participant, uint32_t tile) {
    return participant->member ? participant->counts[tile] : 0;
}

static size_t changes_in(const svmx__merge_job *job, uint32_t tile) {
    size_t changes = 0;
    for (unsigned p = 0; p < job->plan.count; p++)
        changes += count_of(&job->participants[p], tile);
    return changes;
}

/* The size of a window's packs, if it ended with `tile` and the tiles before that had `changed`. */
static size_t size_with(const svmx__merge_job *job, uint32_t first, uint32_t tile, const uint32_t *changed) {
    const uint32_t element = (uint32_t)job->plan.rule.element;
    const uint32_t elements = svmx__window_of(&job->plan, first, tile + 1 - first).elements;
    size_t size = 0;
    for (unsigned p = 0; p < job->plan.count; p++) {
        const uint32_t count = changed[p] + count_of(&job->participants[p], tile);
        size +=
            count ? svmx__pack_size(svmx__pack_form(count, elements, element), count, elements, element) : 0;
    }
    return size;
}

/* The tile after the last that has the same receivers as `first`. */
static uint32_t end_of_receivers(const svmx__merge_job *job, uint32_t first) {
    const size_t tile = (size_t)job->plan.tile_words * 32;
    size_t end = job->plan.tiles;
    for (unsigned p = 0; p < job->plan.count; p++) {
        const svmx__range wanted = job->participants[p].wanted;
        const size_t edge =
            wanted.begin / tile > first ? wanted.begin / tile : svmx__divide_up(wanted.end, tile);
        end = edge > first ? svmx__min(end, edge) : end;
    }
    return (uint32_t)end;
}

static svmx_status merge_windows(svmx__merge_job *job, size_t most) {
    enum { PADDING = 64 }; /* at most, in a pack of records */
    const svmx__merge_plan *plan = &job->plan;
    for (uint32_t first = 0, end; first < plan->tiles; first = end) {
        uint32_t changed[SVMX_MAX_DEVICES] = {0};
        /* The devices wait for this loop, so it looks at forms only once records would not fit. */
        size_t as_records = PADDING * (size_t)plan->count;
        end = first + 1;
        if (changes_in(job, first) == 0)
            continue;
        for (uint32_t tile = first, last = end_of_receivers(job, first); tile < last; tile++) {
            const size_t changes = changes_in(job, tile);
            as_records += changes * (4 + plan->rule.element);
            if (changes > 0 && tile > first && as_records > most &&
                size_with(job, first, tile, changed) > most)
                break;
            for (unsigned p = 0; p < plan->count; p++)
                changed[p] += count_of(&job->participants[p], tile);
            end = changes > 0 ? tile + 1 : end;
        }
        svmx__batch batch;
        weigh(&batch, job, svmx__window_of(plan, first, end - first), changed);
        SVMX__TRY(svmx__batch_is_home(&batch) ? SVMX_OK : svmx__batch_send(&batch));
    }
    return SVMX_OK;
}

static svmx_status on_compute(svmx__merge_job *job, const svmx__participant *participant,
                              svmx__command command, svmx__deps *deps, svmx__task **task) {
    command.queue = &participant->device->queues[SVMX__COMPUTE];
    command.buffer = job->plan.buffer;
    command.reason = "merge";
    return svmx__command_child(&command, deps, &job->task, task);
}

/* Follows every pack and apply of a participant. */
static void after_windows(svmx__participant *participant, svmx__deps *deps) {
    for (size_t s = 0; s < SVMX__STAGES; s++)
        svmx__hazard_order(&participant->stages[s], true, deps);
}

/* Clears the cards that lie wholly in the range, fetches what the checker found, and frees the readers. */
static svmx_status finish(svmx__merge_job *job) {
    for (svmx__participant *participant = job->participants;
         participant < job->participants + job->plan.count; participant++) {
        svmx__deps deps = {0};
        svmx__task *task;
        const size_t end = participant->data.offset + svmx__box_bytes(job->plan.box);
        if (participant->cards && participant->receiver) {
            const size_t first = svmx__divide_up(participant->data.offset, SVMX__CARD);
            const size_t last =
                end == participant->data.block->size ? participant->cards->size : end / SVMX__CARD;
            after_windows(participant, &deps);
            if (first < last)
                SVMX__TRY(on_compute(
                    job, participant,
                    (svmx__command){SVMX__FILL, .at = {participant->cards, first}, .size = last - first},
                    &deps, &task));
            svmx__deps_clear(&deps);
        }
        if (participant == job->checker) {
            after_windows(participant, &deps);
            SVMX__TRY(on_compute(job, participant,
                                 (svmx__command){SVMX__DOWNLOAD, .at = {participant->scratch.conflict},
                                                 .host = participant->conflict,
                                                 .size = participant->scratch.conflict->size},
                                 &deps, &task));
        }
        if (participant->served)
            svmx__task_hasten(participant->served, participant->applied);
    }
    return SVMX_OK;
}

static svmx_status appoint_checker(svmx__merge_job *job, unsigned changers) {
    if (job->plan.rule.op != SVMX_STORE || job->plan.repeat || changers < 2)
        return SVMX_OK;
    for (unsigned p = job->plan.count; p-- > 0;)
        job->checker = job->participants[p].receiver ? &job->participants[p] : job->checker;
    if (!job->checker)
        return SVMX_OK; /* the host is the only receiver, and looks for itself */
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__block *block = job->checker->scratch.conflict;
    /* The fill will stand for every stage's writer, and a head may already be on its way to the first. */
    svmx__deps_need(&deps, job->checker->stages[0].writer);
    after_windows(job->checker, &deps);
    SVMX__TRY(on_compute(job, job->checker, (svmx__command){SVMX__FILL, .at = {block}, .size = block->size},
                         &deps, &task));
    for (size_t s = 0; s < SVMX__STAGES; s++)
        svmx__hazard_record(&job->checker->stages[s], true, task);
    return SVMX_OK;
}

typedef struct windows_task {
    svmx__task task;
    size_t most;
} windows_task;

static svmx_status run_windows(svmx__task *task) {
    svmx__merge_job *job = (svmx__merge_job *)task->parent;
    job->pipelined = true;
    SVMX__TRY(merge_windows(job, ((windows_task *)task)->most));
    return finish(job);
}

/* Fetches each tile's counts, unless they came with the scan, and then cuts the range into windows of at most
 * `most` bytes of packs. */
static svmx_status merge_by_tiles(svmx__merge_job *job, size_t most) {
    static const svmx__task_type type = {SVMX__INLINE, run_windows, NULL};
    svmx__task *downloads[SVMX_MAX_DEVICES] = {0};
    svmx__deps deps = {0};
    for (unsigned p = 0; p < job->plan.count && job->plan.room > 0; p++) {
        const svmx__participant *participant = &job->participants[p];
        const svmx__command command = {SVMX__DOWNLOAD, .at = {participant->scratch.counts},
                                       .host = participant->counts,
                                       .size = job->plan.tiles * sizeof(uint32_t)};
        SVMX__TRY(participant->member ? on_compute(job, participant, command, &deps, &downloads[p])
                                      : SVMX_OK);
    }
    for (unsigned p = 0; p < job->plan.count; p++)
        svmx__deps_need(&deps, downloads[p]);
    windows_task *next = svmx__task_new(job->task.scheduler, &type, sizeof *next, NULL, &deps);
    if (!next)
        return SVMX_ERROR_HOST_MEMORY;
    next->most = most;
    svmx__task_submit(&next->task, &job->task);
    return SVMX_OK;
}

static uint32_t changed_by(const svmx__merge_plan *plan, const svmx__participant *participant) {
    if (participant->member && plan->room > 0)
        return participant->head[SVMX__PACK_COUNT];
    uint32_t changed = 0;
    for (uint32_t tile = 0; tile < plan->tiles && participant->member; tile++)
        changed += participant->counts[tile];
    return changed;
}

/* Takes the packs from the members' heads, if they all found room there. */
static bool take_heads(svmx__merge_job *job, svmx__batch *batch, size_t largest) {
    const svmx__merge_plan *plan = &job->plan;
    batch->from_heads = largest <= plan->room;
    for (unsigned p = 0; p < batch->count && batch->from_heads; p++) {
        svmx__pack *pack = &batch->packs[p];
        batch->downloads[p] = pack->participant->fetched;
        pack->on_host = pack->size <= plan->guess || batch->downloads[p] ? pack->participant->head : NULL;
    }
    job->pipelined = batch->from_heads && largest > own_queues_above;
    return batch->from_heads;
}

svmx_status svmx__merge_exchange(svmx__task *task) {
    svmx__merge_job *job = (svmx__merge_job *)task;
    const svmx__merge_plan *plan = &job->plan;
    uint32_t changed[SVMX_MAX_DEVICES] = {0};
    for (unsigned p = 0; p < plan->count; p++) {
        changed[p] = changed_by(plan, &job->participants[p]);
        job->changed += changed[p];
    }
    svmx__batch batch;
    weigh(&batch, job, svmx__window_of(plan, 0, plan->tiles), changed);

    size_t largest = 0;
    for (unsigned p = 0; p < batch.count; p++)
        largest = svmx__max(largest, batch.packs[p].size);
    if (!plan->partial)
        plan->buffer->pack_guess = svmx__round_up(largest + largest / 16, 256);
    plan->buffer->directory.dense = !job->participants[0].device->hardware.host_memory &&
                                    batch.size > SVMX__PIPELINE_ABOVE &&
                                    batch.size > svmx__box_bytes(plan->box) / 8;
    /* The task's outcome is whether the host takes part. */
    const size_t cheap = svmx__max(svmx__box_bytes(plan->box) / 64, 4 * SVMX__KIB);
    task->outcome =
        plan->host == SVMX__HOST_TOO || (plan->host == SVMX__HOST_IF_CHEAP && batch.size <= cheap);
    if (svmx__batch_is_home(&batch))
        return finish(job);
    SVMX__TRY(appoint_checker(job, batch.count));

    /* A window is a little over a quarter, so that the packs' headers need no fifth. */
    if (!take_heads(job, &batch, largest) &&
        (plan->asked || batch.size > svmx__min(plan->stage_size, SVMX__PIPELINE_ABOVE)))
        return merge_by_tiles(
            job, svmx__min(plan->stage_size, svmx__max(batch.size / 32 * 9, SVMX__PIPELINE_ABOVE)));
    SVMX__TRY(batch.count > 0 ? svmx__batch_send(&batch) : SVMX_OK);
    return finish(job);
}
