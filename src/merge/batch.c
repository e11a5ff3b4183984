#include "merge/batch.h"

#include "memory/command.h"
#include "memory/route.h"

void svmx__batch_add(svmx__batch *load, svmx__participant *participant, uint32_t count) {
    const uint32_t element = (uint32_t)load->job->plan.rule.element;
    const uint32_t form =
        load->how & SVMX__WHOLE ? SVMX__RAW : svmx__pack_form(count, load->window.elements, element);
    const size_t size = svmx__pack_size(form, count, load->window.elements, element);
    if (count > 0) {
        load->packs[load->count++] = (svmx__pack){participant, form, count, load->size, size, NULL};
        load->size += size;
    }
}

static svmx__address stage_of(const svmx__batch *load, const svmx__participant *participant,
                              const svmx__pack *pack) {
    return (svmx__address){participant->scratch.stages[load->stage], pack->at};
}

static svmx__command command_for(const svmx__merge_job *job, const svmx__participant *participant,
                                 unsigned queue) {
    return (svmx__command){.queue = &participant->device->queues[job->pipelined ? queue : SVMX__COMPUTE],
                           .buffer = job->plan.buffer,
                           .reason = "merge"};
}

/* Steps that write a stage follow its last writer only in order; those that read it need that writer. */
static void follow(svmx__hazard *stage, bool writes, bool fresh, svmx__deps *deps) {
    if (!fresh)
        svmx__deps_need(deps, stage->writer);
    svmx__hazard_order(stage, writes, deps);
}

static svmx_status make_pack(svmx__batch *load, svmx__pack *pack) {
    svmx__participant *participant = pack->participant;
    svmx__hazard *stage = &participant->stages[load->stage];
    svmx__deps deps = {0};
    svmx__task *task;
    /* A result is packed after the apply that made it, which read the stage before this one. */
    if (load->how & SVMX__WHOLE)
        svmx__hazard_order(&participant->stages[(load->stage + SVMX__STAGES - 1) % SVMX__STAGES], true,
                           &deps);
    follow(stage, true, true, &deps);
    SVMX__TRY(svmx__step_pack(&load->job->plan, participant, load->window, stage_of(load, participant, pack),
                              pack->size, load->how, &deps, &load->job->task, &task));
    svmx__hazard_record(stage, true, task);
    return SVMX_OK;
}

static svmx_status take_slot(svmx__batch *load) {
    svmx_context *context = load->job->plan.buffer->context;
    svmx__deps deps = {0};
    SVMX__TRY(
        svmx__ring_take(&context->exchange, SVMX__STAGES + 1, context->pinner, load->size, &load->slot));
    svmx__hazard_order(&load->slot->hazard, true, &deps);
    if (deps.count > 0 || deps.starved)
        SVMX__TRY(svmx__task_join(&context->scheduler, &deps, &load->job->task, &load->clear));
    svmx__hazard_record(&load->slot->hazard, true, load->clear);
    return SVMX_OK;
}

static svmx_status download(svmx__batch *load, unsigned p) {
    svmx__pack *pack = &load->packs[p];
    if (pack->on_host)
        return SVMX_OK;
    SVMX__TRY(load->slot ? SVMX_OK : take_slot(load));
    svmx__hazard *stage = &pack->participant->stages[load->stage];
    svmx__command command = command_for(load->job, pack->participant, SVMX__DOWN);
    command.verb = SVMX__DOWNLOAD;
    command.at = stage_of(load, pack->participant, pack);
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

static bool direct(const svmx__batch *load, const svmx__pack *pack, const svmx__participant *to) {
    const svmx__end source = {pack->participant->device, stage_of(load, pack->participant, pack).block};
    return !pack->on_host &&
           svmx__route_choose(source, (svmx__end){to->device}, pack->size) != SVMX__ROUTE_THROUGH_HOST;
}

/* Brings one pack into a receiver's stage. */
static svmx_status send(svmx__batch *load, unsigned p, svmx__participant *to, bool from_heads) {
    const svmx__pack *pack = &load->packs[p];
    const bool own = pack->participant == to;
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
        command.from = stage_of(load, pack->participant, pack);
        source = &pack->participant->stages[load->stage];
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

static svmx_status apply_on_device(svmx__batch *load, svmx__participant *participant) {
    svmx__hazard *stage = &participant->stages[load->stage];
    svmx__deps deps = {0};
    svmx__task *task;
    follow(stage, false, false, &deps);
    SVMX__TRY(svmx__step_apply(load->job, participant, load->window, participant->scratch.stages[load->stage],
                               load->packs, load->count, load->how, &deps, &task));
    svmx__hazard_record(stage, false, task);
    return SVMX_OK;
}

static svmx_status apply_on_host(svmx__batch *load) {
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

static svmx_status deliver(svmx__batch *load, svmx__participant **receivers, unsigned count, bool host,
                           bool from_heads) {
    load->stage = load->job->windows++ % SVMX__STAGES;
    for (unsigned p = 0; p < load->count && !from_heads; p++) {
        bool through_host = host;
        for (unsigned r = 0; r < count; r++)
            through_host |=
                receivers[r] != load->packs[p].participant && !direct(load, &load->packs[p], receivers[r]);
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
static unsigned list_receivers(svmx__merge_job *job, svmx__participant **receivers) {
    unsigned count = 0;
    for (svmx__participant *participant = job->participants;
         participant < job->participants + job->plan.count; participant++) {
        if (!participant->receiver)
            continue;
        unsigned at = count++;
        for (;
             at > 0 && participant->scanned &&
             (!receivers[at - 1]->scanned || receivers[at - 1]->scanned->ended < participant->scanned->ended);
             at--)
            receivers[at] = receivers[at - 1];
        receivers[at] = participant;
    }
    return count;
}

svmx_status svmx__batch_send(svmx__batch *load, bool from_heads) {
    assert(load->count > 0);
    svmx__merge_job *job = load->job;
    svmx__participant *receivers[SVMX_MAX_DEVICES];
    const unsigned count = list_receivers(job, receivers);
    const bool host = job->task.outcome;
    svmx__batch result = {.job = job, .window = load->window, .how = SVMX__WHOLE};
    const size_t whole =
        svmx__pack_size(SVMX__RAW, 0, load->window.elements, (uint32_t)job->plan.rule.element);
    /* To all: each pack goes to every other receiver. By one: to that one, and the result to the rest. */
    size_t to_all = 0;
    for (unsigned p = 0; p < load->count; p++)
        to_all += load->packs[p].size * (count - load->packs[p].participant->receiver);
    if (count < 3 || from_heads || load->size + whole * count >= to_all + load->size / load->count)
        return deliver(load, receivers, count, host, from_heads);

    unsigned root = job->windows / 2 % count;
    while (job->checker && receivers[root] != job->checker)
        root = (root + 1) % count;
    svmx__participant *participant = receivers[root];
    receivers[root] = receivers[count - 1];
    SVMX__TRY(deliver(load, &participant, 1, host, false));
    svmx__batch_add(&result, participant, load->window.elements);
    return deliver(&result, receivers, count - 1, false, false);
}
