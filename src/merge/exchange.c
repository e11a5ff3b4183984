/*
 * Moves the packs. A window is as many tiles as a stage holds the packs of. For each one, every member packs
 * into its own stage, the packs travel to the same offsets of the receivers' stages, and each receiver
 * applies them all. Where that would send more than the window itself, one receiver applies the packs and
 * sends the result on; the devices take turns at that.
 */
#include "core/command.h"
#include "core/transfer.h"
#include "merge/job.h"

/* Packs above this are cut into several windows, so that the two directions of the bus overlap. */
static const size_t pipeline_above = 8 * SVMX__MIB;

/* One window on its way through one stage. */
typedef struct delivery {
    svmx__merge_job *job;
    svmx__window window;
    unsigned stage;
    uint32_t how;
    svmx__pack packs[SVMX_MAX_DEVICES];
    unsigned count;
    size_t size;
    svmx__task *downloads[SVMX_MAX_DEVICES];
    svmx__slot *slot;  /* the stage's mirror on the host, once a pack needs it */
    svmx__task *clear; /* after which that mirror is free */
} delivery;

static size_t add_pack(delivery *load, svmx__party *party, uint32_t count) {
    const uint32_t element = (uint32_t)load->job->plan.rule.element;
    const uint32_t form =
        load->how & SVMX__WHOLE ? SVMX__RAW : svmx__pack_form(count, load->window.elements, element);
    const size_t size = svmx__pack_size(form, count, load->window.elements, element);
    if (count > 0) {
        load->packs[load->count++] = (svmx__pack){party, form, count, load->size, size, NULL};
        load->size += size;
    }
    return size;
}

static svmx__address stage_of(const delivery *load, const svmx__party *party, const svmx__pack *pack) {
    return (svmx__address){party->scratch.stages[load->stage], pack->at};
}

static svmx__command command_for(const svmx__merge_job *job, const svmx__party *party, unsigned lane) {
    return (svmx__command){.lane = &party->device->lanes[job->pipelined ? lane : SVMX__COMPUTE],
                           .buffer = job->plan.buffer,
                           .reason = "merge"};
}

/* Steps that write a stage follow its last writer only in order; those that read it need that writer. */
static void follow(svmx__hazard *stage, bool writes, bool fresh, svmx__deps *deps) {
    if (!fresh)
        svmx__deps_need(deps, stage->writer);
    svmx__hazard_order(stage, writes, deps);
}

static svmx_status make_pack(delivery *load, svmx__pack *pack) {
    svmx__party *party = pack->party;
    svmx__hazard *stage = &party->stages[load->stage];
    svmx__deps deps = {0};
    svmx__task *task;
    /* A result is packed after the apply that made it, which read the stage before this one. */
    if (load->how & SVMX__WHOLE)
        svmx__hazard_order(&party->stages[(load->stage + SVMX__STAGES - 1) % SVMX__STAGES], true, &deps);
    follow(stage, true, true, &deps);
    SVMX__TRY(svmx__step_pack(&load->job->plan, party, load->window, stage_of(load, party, pack), pack->size,
                              load->how, &deps, &load->job->task, &task));
    svmx__hazard_record(stage, true, task);
    return SVMX_OK;
}

static svmx_status take_slot(delivery *load) {
    svmx_context *context = load->job->plan.buffer->context;
    svmx__deps deps = {0};
    SVMX__TRY(
        svmx__ring_take(&context->exchange, SVMX__STAGES + 1, context->pinner, load->size, &load->slot));
    static const svmx__task_type gate = {SVMX__INLINE, NULL, NULL};
    svmx__hazard_order(&load->slot->hazard, true, &deps);
    if (deps.count > 0 || deps.starved) {
        load->clear = svmx__task_new(&context->scheduler, &gate, sizeof *load->clear, NULL, &deps);
        if (!load->clear)
            return SVMX_ERROR_HOST_MEMORY;
        svmx__task_submit(load->clear, &load->job->task);
    }
    svmx__hazard_record(&load->slot->hazard, true, load->clear);
    return SVMX_OK;
}

static svmx_status download(delivery *load, unsigned p) {
    svmx__pack *pack = &load->packs[p];
    if (pack->on_host)
        return SVMX_OK;
    SVMX__TRY(load->slot ? SVMX_OK : take_slot(load));
    svmx__hazard *stage = &pack->party->stages[load->stage];
    svmx__command command = command_for(load->job, pack->party, SVMX__DOWN);
    command.verb = SVMX__DOWNLOAD;
    command.at = stage_of(load, pack->party, pack);
    command.host = load->slot->memory + pack->at;
    command.size = pack->size;
    svmx__deps deps = {0};
    follow(stage, false, false, &deps);
    svmx__hazard_order(&load->slot->hazard, false, &deps);
    SVMX__TRY(svmx__command_child(&command, &deps, &load->job->task, &load->downloads[p]));
    svmx__hazard_record(stage, false, load->downloads[p]);
    svmx__hazard_record(&load->slot->hazard, false, load->downloads[p]);
    pack->on_host = command.host;
    return SVMX_OK;
}

static bool direct(const delivery *load, const svmx__pack *pack, const svmx__party *to) {
    return !pack->on_host &&
           svmx__transfer_is_direct(stage_of(load, pack->party, pack).block, to->device, pack->size);
}

/* Brings one pack into a receiver's stage. */
static svmx_status send(delivery *load, unsigned p, svmx__party *to, bool from_heads) {
    const svmx__pack *pack = &load->packs[p];
    const bool own = pack->party == to;
    if (own && !from_heads)
        return SVMX_OK;
    svmx__hazard *stage = &to->stages[load->stage];
    svmx__hazard *source = NULL;
    svmx__command command = command_for(load->job, to, SVMX__UP);
    command.at = stage_of(load, to, pack);
    command.size = pack->size;
    svmx__deps deps = {0};
    if (own) {
        command.verb = SVMX__COPY;
        command.from = (svmx__address){to->scratch.head};
    } else if (direct(load, pack, to)) {
        command.verb = SVMX__COPY;
        command.from = stage_of(load, pack->party, pack);
        source = &pack->party->stages[load->stage];
        follow(source, false, false, &deps);
    } else {
        command.verb = SVMX__UPLOAD;
        command.host = svmx__unconst(pack->on_host);
        source = load->slot ? &load->slot->hazard : NULL;
        svmx__deps_need(&deps, load->downloads[p]);
        if (source)
            svmx__hazard_order(source, false, &deps);
    }
    svmx__task *task;
    follow(stage, true, false, &deps);
    SVMX__TRY(svmx__command_child(&command, &deps, &load->job->task, &task));
    svmx__hazard_record(stage, true, task);
    if (source)
        svmx__hazard_record(source, false, task);
    return SVMX_OK;
}

static svmx_status apply_on_device(delivery *load, svmx__party *party) {
    svmx__hazard *stage = &party->stages[load->stage];
    svmx__deps deps = {0};
    svmx__task *task;
    follow(stage, false, false, &deps);
    SVMX__TRY(svmx__step_apply(load->job, party, load->window, party->scratch.stages[load->stage],
                               load->packs, load->count, load->how, &deps, &task));
    svmx__hazard_record(stage, false, task);
    return SVMX_OK;
}

static svmx_status apply_on_host(delivery *load) {
    svmx__deps deps = {0};
    svmx__task *task;
    for (unsigned p = 0; p < load->count; p++)
        svmx__deps_need(&deps, load->downloads[p]);
    if (load->slot)
        svmx__hazard_order(&load->slot->hazard, false, &deps);
    SVMX__TRY(svmx__step_host(load->job, load->window, load->packs, load->count, &deps, &task));
    if (load->slot)
        svmx__hazard_record(&load->slot->hazard, false, task);
    return SVMX_OK;
}

/* With `from_heads`, the packs are made already, and on the host. */
static svmx_status deliver(delivery *load, svmx__party **receivers, unsigned count, bool host,
                           bool from_heads) {
    load->stage = load->job->windows++ % SVMX__STAGES;
    for (unsigned p = 0; p < load->count && !from_heads; p++) {
        bool through_host = host;
        for (unsigned r = 0; r < count; r++)
            through_host |=
                receivers[r] != load->packs[p].party && !direct(load, &load->packs[p], receivers[r]);
        SVMX__TRY(make_pack(load, &load->packs[p]));
        SVMX__TRY(through_host ? download(load, p) : SVMX_OK);
    }
    for (unsigned r = 0; r < count; r++) {
        for (unsigned p = 0; p < load->count; p++)
            SVMX__TRY(send(load, p, receivers[r], from_heads));
        /* In one queue the apply can follow at once. A peer's copy must read this stage first, otherwise. */
        SVMX__TRY(from_heads ? apply_on_device(load, receivers[r]) : SVMX_OK);
    }
    for (unsigned r = 0; r < count && !from_heads; r++)
        SVMX__TRY(apply_on_device(load, receivers[r]));
    return host ? apply_on_host(load) : SVMX_OK;
}

/*
 * The device whose scan ended last comes first. Where logical devices share a card, its context is the one
 * that is loaded, and a switch costs more than the apply.
 */
static unsigned list_receivers(svmx__merge_job *job, svmx__party **receivers) {
    unsigned count = 0;
    for (svmx__party *party = job->parties; party < job->parties + job->plan.count; party++) {
        if (!party->receiver)
            continue;
        unsigned at = count++;
        for (; at > 0 && party->scanned &&
               (!receivers[at - 1]->scanned || receivers[at - 1]->scanned->ended < party->scanned->ended);
             at--)
            receivers[at] = receivers[at - 1];
        receivers[at] = party;
    }
    return count;
}

static svmx_status merge_window(delivery *load, bool from_heads) {
    svmx__merge_job *job = load->job;
    svmx__party *receivers[SVMX_MAX_DEVICES];
    const unsigned count = list_receivers(job, receivers);
    const bool host = job->task.outcome;
    delivery result = {.job = job, .window = load->window, .how = SVMX__WHOLE};
    const size_t whole =
        svmx__pack_size(SVMX__RAW, 0, load->window.elements, (uint32_t)job->plan.rule.element);
    /* To all: each pack goes to every other receiver. By one: to that one, and the result to the rest. */
    size_t to_all = 0;
    for (unsigned p = 0; p < load->count; p++)
        to_all += load->packs[p].size * (count - load->packs[p].party->receiver);
    if (count < 3 || from_heads || load->size + whole * count >= to_all + load->size / load->count)
        return deliver(load, receivers, count, host, from_heads);

    unsigned root = job->windows / 2 % count;
    while (job->checker && receivers[root] != job->checker)
        root = (root + 1) % count;
    svmx__party *party = receivers[root];
    receivers[root] = receivers[count - 1];
    SVMX__TRY(deliver(load, &party, 1, host, false));
    add_pack(&result, party, load->window.elements);
    return deliver(&result, receivers, count - 1, false, false);
}

/* The packs of a window of tiles, whose members changed `changed` elements each. */
static void weigh(delivery *load, svmx__merge_job *job, svmx__window window, const uint32_t *changed) {
    *load = (delivery){.job = job, .window = window};
    for (unsigned p = 0; p < job->plan.count; p++)
        add_pack(load, &job->parties[p], changed[p]);
}

static uint32_t count_of(const svmx__party *party, uint32_t tile) {
    return party->member ? party->counts[tile] : 0;
}

static size_t changes_in(const svmx__merge_job *job, uint32_t tile) {
    size_t changes = 0;
    for (unsigned p = 0; p < job->plan.count; p++)
        changes += count_of(&job->parties[p], tile);
    return changes;
}

/* The size of a window's packs, if it ended with `tile` and the tiles before that had `changed`. */
static size_t size_with(const svmx__merge_job *job, uint32_t first, uint32_t tile, const uint32_t *changed) {
    const uint32_t element = (uint32_t)job->plan.rule.element;
    const uint32_t elements = svmx__window_of(&job->plan, first, tile + 1 - first).elements;
    size_t size = 0;
    for (unsigned p = 0; p < job->plan.count; p++) {
        const uint32_t count = changed[p] + count_of(&job->parties[p], tile);
        size +=
            count ? svmx__pack_size(svmx__pack_form(count, elements, element), count, elements, element) : 0;
    }
    return size;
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
        for (uint32_t tile = first; tile < plan->tiles; tile++) {
            const size_t changes = changes_in(job, tile);
            as_records += changes * (4 + plan->rule.element);
            if (changes > 0 && tile > first && as_records > most &&
                size_with(job, first, tile, changed) > most)
                break;
            for (unsigned p = 0; p < plan->count; p++)
                changed[p] += count_of(&job->parties[p], tile);
            end = changes > 0 ? tile + 1 : end;
        }
        delivery load;
        weigh(&load, job, svmx__window_of(plan, first, end - first), changed);
        SVMX__TRY(merge_window(&load, false));
    }
    return SVMX_OK;
}

static svmx_status on_compute(svmx__merge_job *job, const svmx__party *party, svmx__command command,
                              svmx__deps *deps, svmx__task **task) {
    command.lane = &party->device->lanes[SVMX__COMPUTE];
    command.buffer = job->plan.buffer;
    command.reason = "merge";
    return svmx__command_child(&command, deps, &job->task, task);
}

/* Follows every pack and apply of a party. */
static void after_windows(svmx__party *party, svmx__deps *deps) {
    for (size_t s = 0; s < SVMX__STAGES; s++)
        svmx__hazard_order(&party->stages[s], true, deps);
}

/* Clears the cards that lie wholly in the range, and fetches what the checker found. */
static svmx_status finish(svmx__merge_job *job) {
    for (svmx__party *party = job->parties; party < job->parties + job->plan.count; party++) {
        svmx__deps deps = {0};
        svmx__task *task;
        const size_t end = party->data.offset + svmx__length(job->plan.range);
        if (party->cards && party->receiver) {
            const size_t first = svmx__divide_up(party->data.offset, SVMX__CARD);
            const size_t last = end == party->data.block->size ? party->cards->size : end / SVMX__CARD;
            after_windows(party, &deps);
            if (first < last)
                SVMX__TRY(
                    on_compute(job, party,
                               (svmx__command){SVMX__FILL, .at = {party->cards, first}, .size = last - first},
                               &deps, &task));
            svmx__deps_clear(&deps);
        }
        if (party == job->checker) {
            after_windows(party, &deps);
            SVMX__TRY(
                on_compute(job, party,
                           (svmx__command){SVMX__DOWNLOAD, .at = {party->scratch.conflict},
                                           .host = party->conflict, .size = party->scratch.conflict->size},
                           &deps, &task));
        }
    }
    return SVMX_OK;
}

static svmx_status appoint_checker(svmx__merge_job *job, unsigned changers) {
    if (job->plan.rule.op != SVMX_STORE || job->plan.repeat || changers < 2)
        return SVMX_OK;
    for (unsigned p = job->plan.count; p-- > 0;)
        job->checker = job->parties[p].receiver ? &job->parties[p] : job->checker;
    if (!job->checker)
        return SVMX_OK; /* the host is the only receiver, and looks for itself */
    svmx__deps none = {0};
    svmx__task *task;
    svmx__block *block = job->checker->scratch.conflict;
    SVMX__TRY(on_compute(job, job->checker, (svmx__command){SVMX__FILL, .at = {block}, .size = block->size},
                         &none, &task));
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

/* Fetches each tile's counts, and then cuts the range into windows of at most `most` bytes of packs. */
static svmx_status merge_by_tiles(svmx__merge_job *job, size_t most) {
    static const svmx__task_type type = {SVMX__INLINE, run_windows, NULL};
    svmx__task *downloads[SVMX_MAX_DEVICES] = {0};
    svmx__deps deps = {0};
    for (unsigned p = 0; p < job->plan.count; p++) {
        const svmx__party *party = &job->parties[p];
        const svmx__command command = {SVMX__DOWNLOAD, .at = {party->scratch.counts}, .host = party->counts,
                                       .size = job->plan.tiles * sizeof(uint32_t)};
        SVMX__TRY(party->member ? on_compute(job, party, command, &deps, &downloads[p]) : SVMX_OK);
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

svmx_status svmx__merge_exchange(svmx__task *task) {
    svmx__merge_job *job = (svmx__merge_job *)task;
    const svmx__merge_plan *plan = &job->plan;
    uint32_t changed[SVMX_MAX_DEVICES] = {0};
    for (unsigned p = 0; p < plan->count; p++) {
        changed[p] = job->parties[p].member ? job->parties[p].head[SVMX__PACK_COUNT] : 0;
        job->changed += changed[p];
    }
    delivery load;
    weigh(&load, job, svmx__window_of(plan, 0, plan->tiles), changed);

    size_t largest = 0;
    bool from_heads = true;
    for (unsigned p = 0; p < load.count; p++) {
        largest = svmx__max(largest, load.packs[p].size);
        from_heads &= load.packs[p].size <= load.packs[p].party->guess;
    }
    plan->buffer->pack_guess = svmx__round_up(largest + largest / 16, 256);
    plan->buffer->directory.dense = !job->parties[0].device->hardware.host_memory &&
                                    load.size > pipeline_above && load.size > svmx__length(plan->range) / 8;
    /* The task's outcome is whether the host takes part. */
    const size_t cheap = svmx__max(svmx__length(plan->range) / 64, 4 * SVMX__KIB);
    task->outcome = plan->host == SVMX__HOST_TOO || (plan->host == SVMX__HOST_IF_CHEAP && load.size <= cheap);
    SVMX__TRY(appoint_checker(job, load.count));

    if (load.size > svmx__min(plan->stage_size, pipeline_above))
        return merge_by_tiles(job, svmx__min(plan->stage_size, svmx__max(load.size / 4, pipeline_above)));
    for (unsigned p = 0; p < load.count && from_heads; p++)
        load.packs[p].on_host = load.packs[p].party->head;
    SVMX__TRY(load.count > 0 ? merge_window(&load, from_heads) : SVMX_OK);
    return finish(job);
}
