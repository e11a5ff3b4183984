#include "merge/batch.h"

#include "memory/command.h"
#include "memory/route.h"

void svmx__batch_add(svmx__batch *batch, svmx__participant *participant, uint32_t count) {
    const uint32_t element = (uint32_t)batch->job->plan.rule.element;
    const uint32_t form =
        batch->how & SVMX__WHOLE ? SVMX__RAW : svmx__pack_form(count, batch->window.elements, element);
    const size_t size = svmx__pack_size(form, count, batch->window.elements, element);
    if (count > 0) {
        batch->packs[batch->count++] = (svmx__pack){participant, form, count, batch->size, size, NULL};
        batch->size += size;
    }
}

size_t svmx__batch_in_head(const svmx__batch *batch, const svmx__participant *receiver) {
    for (const svmx__pack *pack = batch->packs; pack < batch->packs + batch->count; pack++)
        if (batch->from_heads && pack->participant == receiver)
            return pack->size;
    return 0;
}

bool svmx__batch_is_home(const svmx__batch *batch) {
    const svmx__merge_job *job = batch->job;
    bool home = batch->count == 1 && !job->task.outcome;
    for (const svmx__participant *each = job->participants;
         each < job->participants + job->plan.count && home; each++)
        home = !svmx__receives(each, batch->window) ||
               (each == batch->packs[0].participant && !(each->how & SVMX__TO_TWIN));
    return home;
}

/* Where a pack is made. */
static svmx__address source_of(const svmx__batch *batch, const svmx__pack *pack) {
    svmx__block *const *stages = pack->participant->scratch.stages;
    return batch->from_heads ? (svmx__address){stages[SVMX__HEAD]}
                             : (svmx__address){stages[batch->stage], pack->at};
}

static svmx__hazard *source_hazard(const svmx__batch *batch, const svmx__pack *pack) {
    return &pack->participant->stages[batch->from_heads ? SVMX__HEAD : batch->stage];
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

static svmx_status make_pack(svmx__batch *batch, svmx__pack *pack) {
    svmx__participant *participant = pack->participant;
    svmx__hazard *stage = &participant->stages[batch->stage];
    svmx__deps deps = {0};
    svmx__task *task;
    /* A result is packed after the apply that made it, which read the stage before this one. */
    if (batch->how & SVMX__WHOLE)
        svmx__hazard_order(&participant->stages[(batch->stage + SVMX__STAGES - 1) % SVMX__STAGES], true,
                           &deps);
    follow(stage, true, true, &deps);
    SVMX__TRY(svmx__step_pack(&batch->job->plan, participant, batch->window, source_of(batch, pack),
                              pack->size, batch->how, &deps, &batch->job->task, &task));
    svmx__hazard_record(stage, true, task);
    return SVMX_OK;
}

static svmx_status take_slot(svmx__batch *batch) {
    svmx_context *context = batch->job->plan.buffer->context;
    svmx__deps deps = {0};
    SVMX__TRY(
        svmx__ring_take(&context->exchange, SVMX__STAGES + 1, context->pinner, batch->size, &batch->slot));
    svmx__hazard_order(&batch->slot->hazard, true, &deps);
    if (deps.count > 0 || deps.starved)
        SVMX__TRY(svmx__task_join(&context->scheduler, &deps, &batch->job->task, &batch->clear));
    svmx__hazard_record(&batch->slot->hazard, true, batch->clear);
    return SVMX_OK;
}

static svmx_status download(svmx__batch *batch, unsigned p) {
    svmx__pack *pack = &batch->packs[p];
    if (pack->on_host)
        return SVMX_OK;
    SVMX__TRY(batch->slot ? SVMX_OK : take_slot(batch));
    svmx__hazard *stage = source_hazard(batch, pack);
    svmx__command command = command_for(batch->job, pack->participant, SVMX__DOWN);
    command.verb = SVMX__DOWNLOAD;
    command.at = source_of(batch, pack);
    command.host = batch->slot->memory + pack->at;
    command.size = pack->size;
    svmx__deps deps = {0};
    follow(stage, false, false, &deps);
    svmx__hazard_order(&batch->slot->hazard, false, &deps);
    SVMX__TRY(svmx__command_child(&command, &deps, &batch->job->task, &batch->downloads[p]));
    svmx__hazard_record(stage, false, batch->downloads[p]);
    svmx__hazard_record(&batch->slot->hazard, false, batch->downloads[p]);
    pack->on_host = command.host;
    return SVMX_OK;
}

static bool direct(const svmx__batch *batch, const svmx__pack *pack, const svmx__participant *to) {
    const svmx__end source = {pack->participant->device, source_of(batch, pack).block};
    return !pack->on_host &&
           svmx__route_choose(source, (svmx__end){to->device}, pack->size) != SVMX__ROUTE_THROUGH_HOST;
}

/* Brings one pack into a receiver's stage. */
static svmx_status send(svmx__batch *batch, unsigned p, svmx__participant *to) {
    const svmx__pack *pack = &batch->packs[p];
    if (pack->participant == to || (batch->from_heads && pack->participant == to->has_head_of))
        return SVMX_OK;
    svmx__hazard *stage = &to->stages[batch->stage];
    svmx__hazard *source = NULL;
    to->device->context->exchanged.bytes += pack->size;
    svmx__command command = command_for(batch->job, to, SVMX__UP);
    const size_t left_out = to < pack->participant ? svmx__batch_in_head(batch, to) : 0;
    command.at = (svmx__address){to->scratch.stages[batch->stage], pack->at - left_out};
    command.size = pack->size;
    svmx__deps deps = {0};
    if (direct(batch, pack, to)) {
        command.verb = SVMX__COPY;
        command.from = source_of(batch, pack);
        source = source_hazard(batch, pack);
        follow(source, false, false, &deps);
    } else {
        command.verb = SVMX__UPLOAD;
        command.host = svmx__unconst(pack->on_host);
        source = batch->slot ? &batch->slot->hazard : NULL;
        svmx__deps_need(&deps, batch->downloads[p]);
        if (source)
            svmx__hazard_order(source, false, &deps);
    }
    svmx__task *task;
    follow(stage, true, false, &deps);
    SVMX__TRY(svmx__command_child(&command, &deps, &batch->job->task, &task));
    svmx__hazard_record(stage, true, task);
    if (source)
        svmx__hazard_record(source, false, task);
    return SVMX_OK;
}

static svmx_status apply_on_device(svmx__batch *batch, svmx__participant *participant) {
    svmx__hazard *stage = &participant->stages[batch->stage];
    svmx__deps deps = {0};
    svmx__task *task;
    follow(stage, false, false, &deps);
    svmx__deps_need(&deps, participant->applied);
    SVMX__TRY(svmx__step_apply(batch, participant, &deps, &task));
    svmx__task_assign(&participant->applied, participant->served ? task : NULL);
    svmx__hazard_record(stage, false, task);
    return SVMX_OK;
}

static svmx_status apply_on_host(svmx__batch *batch) {
    svmx__deps deps = {0};
    svmx__task *task;
    for (unsigned p = 0; p < batch->count; p++)
        svmx__deps_need(&deps, batch->downloads[p]);
    if (batch->slot)
        svmx__hazard_order(&batch->slot->hazard, false, &deps);
    SVMX__TRY(svmx__step_host(batch->job, batch->window, batch->packs, batch->count, &deps, &task));
    if (batch->slot)
        svmx__hazard_record(&batch->slot->hazard, false, task);
    return SVMX_OK;
}

static svmx_status deliver(svmx__batch *batch, svmx__participant **receivers, unsigned count, bool host) {
    batch->stage = batch->job->windows++ % SVMX__STAGES;
    for (unsigned p = 0; p < batch->count; p++) {
        bool through_host = host;
        for (unsigned r = 0; r < count; r++)
            through_host |=
                receivers[r] != batch->packs[p].participant && !direct(batch, &batch->packs[p], receivers[r]);
        SVMX__TRY(batch->from_heads ? SVMX_OK : make_pack(batch, &batch->packs[p]));
        SVMX__TRY(through_host ? download(batch, p) : SVMX_OK);
    }
    for (unsigned r = 0; r < count; r++) {
        for (unsigned p = 0; p < batch->count; p++)
            SVMX__TRY(send(batch, p, receivers[r]));
        /* In one queue the apply can follow at once. A peer's copy must read this stage first, otherwise. */
        SVMX__TRY(batch->from_heads ? apply_on_device(batch, receivers[r]) : SVMX_OK);
    }
    for (unsigned r = 0; r < count && !batch->from_heads; r++)
        SVMX__TRY(apply_on_device(batch, receivers[r]));
    return host ? apply_on_host(batch) : SVMX_OK;
}

/*
 * The device whose scan ended last comes first. Where logical devices share a card, its context is the one
 * that is loaded, and a switch costs more than the apply.
 */
static unsigned list_receivers(const svmx__batch *batch, svmx__participant **receivers) {
    svmx__merge_job *job = batch->job;
    unsigned count = 0;
    for (svmx__participant *participant = job->participants;
         participant < job->participants + job->plan.count; participant++) {
        if (!svmx__receives(participant, batch->window))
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

svmx_status svmx__batch_send(svmx__batch *batch) {
    assert(batch->count > 0);
    svmx__merge_job *job = batch->job;
    svmx__participant *receivers[SVMX_MAX_DEVICES];
    const unsigned count = list_receivers(batch, receivers);
    const bool host = job->task.outcome;
    svmx__batch result = {.job = job, .window = batch->window, .how = SVMX__WHOLE};
    const size_t whole =
        svmx__pack_size(SVMX__RAW, 0, batch->window.elements, (uint32_t)job->plan.rule.element);
    /* To all: each pack goes to every other receiver. By one: to that one, and the result to the rest. */
    size_t to_all = 0;
    for (unsigned p = 0; p < batch->count; p++)
        to_all += batch->packs[p].size * (count - svmx__receives(batch->packs[p].participant, batch->window));
    if (count < 3 || batch->from_heads || batch->size + whole * count >= to_all + batch->size / batch->count)
        return deliver(batch, receivers, count, host);

    unsigned root = job->windows / 2 % count;
    while (job->checker && receivers[root] != job->checker)
        root = (root + 1) % count;
    svmx__participant *participant = receivers[root];
    receivers[root] = receivers[count - 1];
    SVMX__TRY(deliver(batch, &participant, 1, host));
    svmx__batch_add(&result, participant, batch->window.elements);
    return deliver(&result, receivers, count - 1, false);
}
