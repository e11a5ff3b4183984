#include "merge/merge.h"

#include "memory/command.h"
#include "memory/notice.h"
#include "memory/replica.h"
#include "merge/combine.h"
#include "merge/job.h"
#include "merge/small.h"

/* A pack sums the counts of all tiles in each group, which a CPU does one group at a time. */
enum { CPU_TILES = 1024, GOOD_TILE_WORDS = 256, HEADER = 4 * SVMX__PACK_HEADER };

/* Indices and the arithmetic on them stay within 32 bits. */
static const size_t most_elements = (size_t)1 << 31;

/* With the counts, a power of two holds it on the host. */
static const size_t largest_head = 2 * SVMX__PIPELINE_ABOVE - 64 * SVMX__KIB;

/* A device that wants only a slice takes whole heads up to this in all, which is quicker than a second pack.
 */
static const size_t largest_shared_head = 6 * SVMX__MIB;

typedef struct limits {
    size_t stage_size, elements, tiles, tile_words;
} limits;

/* What the smallest scratch among a merge's devices allows. */
static limits limits_of(const svmx_context *context, const svmx__merge_order *order) {
    const svmx__epoch *epoch = &order->state->epoch;
    limits most = {SIZE_MAX, most_elements, SVMX__MAX_TILES};
    for (unsigned d = 0; d < context->count; d++) {
        const svmx__device *device = &context->devices[d];
        if (!((epoch->members | order->receivers) & SVMX__AT(SVMX__DATA(d))))
            continue;
        for (size_t s = 0; s < SVMX__STAGES; s++)
            most.stage_size = svmx__min(most.stage_size, device->scratch.stages[s]->size);
        if (epoch->members & SVMX__AT(SVMX__DATA(d))) {
            most.elements = svmx__min(most.elements, device->scratch.bitmap->size * 8);
            most.tiles = svmx__min(
                most.tiles, svmx__min(device->scratch.counts->size / 4,
                                      svmx__likes_long_runs(&device->hardware) ? CPU_TILES : SIZE_MAX));
        }
    }
    /* Every member's pack of one tile must fit a stage, even if raw. */
    const size_t each = most.stage_size / (size_t)__builtin_popcountll(epoch->members) / 16 * 16;
    most.tile_words = svmx__max((each - HEADER) / (32 * epoch->rule.element), 1);
    most.elements = svmx__min(most.elements, most.tiles * most.tile_words * 32);
    return most;
}

static svmx_status grow_scratch(svmx__device *device, const svmx__merge_order *order) {
    const svmx__epoch *epoch = &order->state->epoch;
    return svmx__scratch_reserve(device, svmx__box_bytes(order->box), epoch->rule.element,
                                 (unsigned)__builtin_popcountll(epoch->members), false, false);
}

/* A device that only holds the range, and cannot apply packs to it, gets a copy when it asks. */
static bool can_receive(svmx__device *device, const svmx__merge_order *order) {
    const svmx__rule *rule = &order->state->epoch.rule;
    const svmx__address data =
        svmx__replica_at(order->state->copies[SVMX__DATA(device->index)].store, order->box.offset);
    return data.offset % svmx__rule_alignment(rule) == 0 &&
           (rule->type != SVMX_F64 || device->hardware.doubles) && grow_scratch(device, order) == SVMX_OK;
}

/* For a reader of a filled range, one kernel reads no more than the members' scans would. */
static bool reads_one_card(const svmx_context *context, const svmx__merge_order *order) {
    const svmx__epoch *epoch = &order->state->epoch;
    return (order->partial || order->asked) && order->host == SVMX__HOST_NOT && order->state->uniform &&
           !(epoch->members & ~epoch->untracked) && !context->devices[0].hardware.host_memory &&
           svmx__box_bytes(order->box) / epoch->rule.element <= most_elements;
}

void svmx__merge_trim(svmx__directory *directory, svmx__merge_order *order) {
    svmx_context *context = svmx__buffer_of(directory)->context;
    const svmx__epoch *epoch = &order->state->epoch;
    const size_t element = epoch->rule.element;
    const bool had_receivers = order->receivers != 0;
    if (order->small) {
        svmx__small_trim(context, order);
        return;
    }
    order->direct = reads_one_card(context, order) && svmx__shared_takes(context, order);
    if (order->direct)
        return;
    for (unsigned d = 0; d < context->count; d++) {
        const svmx__places data = SVMX__AT(SVMX__DATA(d));
        if (epoch->members & data)
            (void)grow_scratch(&context->devices[d], order); /* a member has the least already */
        else if ((order->receivers & data) && !can_receive(&context->devices[d], order))
            order->receivers &= ~(data | data << 1);
    }
    if (had_receivers && !order->receivers)
        order->receivers = epoch->members;
    order->box = svmx__box_piece(order->box, 0, limits_of(context, order).elements * element);
}

/*
 * Expects packs like those of the buffer's last merge. Small ones come with the scan, as the margin costs
 * less than a wait. Those that need windows are not made until the tiles' counts have come.
 */
static void guess_packs(svmx__merge_plan *plan, const svmx__merge_order *order) {
    /* A receiver's stage must hold the heads of all members but itself. */
    const svmx__places members = order->state->epoch.members;
    const size_t senders =
        svmx__max((size_t)__builtin_popcountll(members) - !(order->receivers & SVMX__ALL_DATA & ~members), 1);
    const size_t raw = svmx__pack_size(SVMX__RAW, 0, plan->elements, (uint32_t)plan->rule.element);
    const size_t likely = plan->partial ? 0 : svmx__min(plan->buffer->pack_guess, raw);
    const size_t cheap = svmx__min(svmx__max(raw / 512, 64 * SVMX__KIB + 32), SVMX__MIB);
    const size_t most = svmx__min(plan->stage_size / senders, largest_head);
    if (plan->asked) {
        plan->room = svmx__min(svmx__min(raw, most), largest_shared_head / senders) / 16 * 16;
        plan->guess = likely <= svmx__min(cheap, plan->room) ? svmx__max(likely, HEADER) : HEADER;
        return;
    }
    if (likely > most)
        return;
    plan->guess = likely <= cheap ? svmx__max(likely, HEADER) : HEADER;
    plan->room = likely <= cheap ? plan->guess : svmx__min(2 * likely, most);
    /* Nothing tells of a partial merge's packs, and on a card a second try would cost more than the room. */
    if (plan->partial && !plan->buffer->context->devices[0].hardware.host_memory)
        plan->room = svmx__max(svmx__min(raw, most) / 16 * 16, plan->room);
}

svmx__merge_plan svmx__merge_outline(svmx__buffer *buffer, const svmx__merge_order *order) {
    const svmx_context *context = buffer->context;
    const svmx__segment *state = order->state;
    svmx__merge_plan plan = {
        .buffer = buffer,
        .box = order->box,
        .rule = state->epoch.rule,
        .type = state->epoch.rule.type,
        .elements = (uint32_t)(svmx__box_bytes(order->box) / state->epoch.rule.element),
        .pattern = svmx__pattern_from(state->pattern, order->box.offset),
        .uniform = state->uniform,
        .repeat = state->epoch.results != 0,
        .partial = order->partial && order->receivers,
        .asked = order->asked,
        .host = order->host,
        .on_host = buffer->host.bytes + order->box.offset,
        .reason = order->reason,
    };
    for (unsigned d = 0; d < context->count; d++)
        plan.type |= plan.rule.type == SVMX_F32 && !context->devices[d].hardware.denormals ? SVMX__FLUSH : 0;
    return plan;
}

svmx__range svmx__merge_received(const svmx__merge_plan *plan, const svmx__merge_order *order,
                                 unsigned place) {
    svmx__range bytes = {0};
    SVMX__EACH_IN(segment, &plan->buffer->directory.map, order->box) {
        if (svmx__order_receivers(order, segment) & SVMX__AT(place))
            bytes = svmx__hull(bytes, segment->range);
    }
    if (svmx__length(bytes) == 0 || !svmx__box_is_run(order->box))
        return (svmx__range){0, svmx__length(bytes) ? plan->elements : 0};
    return (svmx__range){(bytes.begin - order->box.offset) / plan->rule.element,
                         (bytes.end - order->box.offset) / plan->rule.element};
}

static svmx__merge_plan plan_for(svmx__buffer *buffer, const svmx__merge_order *order) {
    const svmx_context *context = buffer->context;
    const limits most = limits_of(context, order);
    svmx__merge_plan plan = svmx__merge_outline(buffer, order);
    plan.stage_size = most.stage_size;
    const size_t words = svmx__bitmap_words(plan.elements);
    const size_t good = svmx__min(svmx__round_up(svmx__divide_up(words, most.tiles), GOOD_TILE_WORDS), words);
    plan.tile_words = (uint32_t)svmx__min(good, most.tile_words);
    plan.tiles = (uint32_t)svmx__divide_up(words, plan.tile_words);
    guess_packs(&plan, order);
    const svmx_merge *merge = svmx__merge_for(context, &plan.rule);
    for (size_t k = 0; k < SVMX__MERGE_KERNELS; k++)
        plan.kernels[k] = merge->kernels[k];
    return plan;
}

static svmx__participant participant_for(const svmx__merge_plan *plan, svmx__device *device,
                                         const svmx__merge_order *order) {
    const svmx__segment *state = order->state;
    const unsigned place = SVMX__DATA(device->index);
    const svmx__replica *data = state->copies[place].store;
    svmx__participant participant = {.device = device,
                                     .member = state->epoch.members & SVMX__AT(place),
                                     .wanted = svmx__merge_received(plan, order, place),
                                     .data = svmx__replica_at(data, order->box.offset),
                                     .scratch = device->scratch};
    participant.receiver = svmx__length(participant.wanted) > 0;
    participant.how = !participant.member ? 0 : state->uniform ? SVMX__FROM_PATTERN : SVMX__FROM_TWIN;
    participant.how |= order->receivers & SVMX__AT(place + 1) ? SVMX__TO_TWIN : 0;
    if (participant.how & (SVMX__FROM_TWIN | SVMX__TO_TWIN))
        participant.twin = svmx__replica_at(state->copies[place + 1].store, order->box.offset);
    const bool tracked = participant.member && !(state->epoch.untracked & SVMX__AT(place));
    participant.cards = tracked && svmx__box_is_run(order->box) ? data->cards : NULL;
    return participant;
}

/* Orders a task against all that a participant touches if `deps` is given, else records it. */
static void touch(svmx__participant *participant, bool writes, svmx__deps *deps, svmx__task *task) {
    const svmx__scratch *scratch = &participant->scratch;
    svmx__block *const data[] = {participant->data.block, participant->twin.block, participant->cards};
    svmx__block *const own[] = {scratch->bitmap, scratch->counts, scratch->conflict};
    for (size_t i = 0; i < SVMX__COUNT(data); i++)
        svmx__block_touch(data[i], writes, deps, task);
    for (size_t i = 0; i < SVMX__COUNT(own); i++)
        svmx__block_touch(own[i], true, deps, task);
    for (size_t i = 0; i < SVMX__STAGES; i++)
        svmx__block_touch(scratch->stages[i], true, deps, task);
    svmx__hazard_touch(&participant->device->scratch.order, true, deps, task);
}

/* The mirror is replaced only when it is outgrown, and lives until the last task in its hazard has ended. */
static svmx_status take_mirror(svmx__participant *participant, size_t head, svmx__slot **mirror) {
    const svmx__scratch *scratch = &participant->scratch;
    SVMX__TRY(svmx__ring_take(
        &participant->device->scratch.mirror, 1, participant->device,
        scratch->conflict->size + scratch->counts->size + svmx__max(head, 32 * SVMX__KIB), mirror));
    participant->conflict = (uint32_t *)(void *)(*mirror)->memory;
    participant->counts = participant->conflict + scratch->conflict->size / 4;
    participant->head = participant->counts + scratch->counts->size / 4;
    return SVMX_OK;
}

/*
 * Queues a member's scan, a pack into its head, and a download of as much of that as the plan guesses. A
 * sparse merge then has all it needs after one wait for the device.
 */
static svmx_status queue_scan(const svmx__merge_plan *plan, svmx__participant *participant,
                              svmx__slot *mirror) {
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__command download = {.verb = SVMX__DOWNLOAD,
                              .queue = &participant->device->queues[SVMX__COMPUTE],
                              .at = {participant->scratch.counts},
                              .host = participant->counts,
                              .size = plan->tiles * sizeof(uint32_t),
                              .buffer = plan->buffer,
                              .reason = "merge"};
    touch(participant, false, &deps, NULL);
    SVMX__TRY(svmx__step_scan(plan, participant, &deps, &task));
    touch(participant, false, NULL, task);

    if (plan->room > 0) {
        download.at.block = participant->scratch.stages[SVMX__HEAD];
        download.host = participant->head;
        download.size = plan->guess;
        svmx__deps_need(&deps, task);
        touch(participant, false, &deps, NULL);
        SVMX__TRY(svmx__step_pack(plan, participant, svmx__window_of(plan, 0, plan->tiles), download.at,
                                  plan->room, 0, &deps, NULL, &task));
        touch(participant, false, NULL, task);
    }
    svmx__deps_need(&deps, task);
    svmx__hazard_order(&mirror->hazard, true, &deps);
    SVMX__TRY(svmx__command_submit(&download, &deps, &participant->scanned));
    svmx__hazard_record(&participant->device->scratch.order, true, participant->scanned);
    svmx__hazard_record(&mirror->hazard, true, participant->scanned);
    return SVMX_OK;
}

void svmx__merge_conflict(const svmx__merge_plan *plan, size_t element, unsigned first, unsigned second) {
    svmx__say("devices %u and %u both changed the element at offset %zu of %s under SVMX_STORE; the value of "
              "device %u was kept",
              first, second, svmx__box_row(plan->box, element * plan->rule.element).begin,
              svmx__buffer_name(plan->buffer), first);
    /* The merge may have had more conflicts than this one. */
    const char *base = plan->buffer->host.base;
    svmx__notice_about(plan->buffer->context, SVMX_ERROR_CONFLICT, base,
                       svmx__addresses(base + plan->box.offset, svmx__length(svmx__box_span(plan->box))),
                       (svmx__range){0});
}

/* Whether a merge may find a conflict. */
static bool audits(const svmx__merge_order *order) {
    return order->state->epoch.rule.op == SVMX_STORE && svmx__several(order->state->epoch.members);
}

svmx__merge_job *svmx__merge_job_new(const svmx__task_type *type, const svmx__merge_order *order,
                                     const svmx__merge_plan *plan, size_t extra, svmx__deps *deps) {
    if (audits(order))
        svmx__hazard_order(&plan->buffer->audits, false, deps);
    svmx__merge_job *job =
        svmx__task_new(&plan->buffer->context->scheduler, type,
                       sizeof *job + plan->count * sizeof *job->participants + extra, NULL, deps);
    if (!job)
        return NULL;
    job->plan = *plan;
    job->task.label =
        (svmx__label){SVMX__WORK_MERGE, order->reason, plan->buffer, svmx__box_bytes(order->box)};
    svmx__task_submit(&job->task, NULL);
    if (audits(order))
        svmx__hazard_record(&plan->buffer->audits, false, &job->task);
    return job;
}

void svmx__merge_count(const svmx__merge_job *job) {
    svmx__buffer *buffer = job->plan.buffer;
    svmx_counters *counters[] = {&buffer->counters, &buffer->context->counters};
    for (size_t i = 0; i < SVMX__COUNT(counters) && !job->task.failure && !job->plan.repeat; i++)
        counters[i]->changed_elements += job->changed;
}

static void end(svmx__task *task) {
    svmx__merge_job *job = (svmx__merge_job *)task;
    if (!task->failure && job->checker && job->checker->conflict[0])
        svmx__merge_conflict(&job->plan, job->checker->conflict[1], job->checker->conflict[2],
                             job->checker->conflict[3]);
    svmx__merge_count(job);
    for (unsigned p = 0; p < job->plan.count; p++) {
        svmx__task_release(job->participants[p].scanned);
        svmx__task_release(job->participants[p].fetched);
        svmx__task_release(job->participants[p].applied);
        for (size_t s = 0; s < SVMX__STAGES; s++)
            svmx__hazard_clear(&job->participants[p].stages[s]);
    }
    for (size_t k = 0; k < SVMX__MERGE_KERNELS; k++)
        svmx__kernel_drop(job->plan.kernels[k]);
}

static svmx_status queue_scans(svmx__merge_plan *plan, const svmx__merge_order *order,
                               svmx__participant *participants, svmx__slot **mirrors) {
    svmx_context *context = plan->buffer->context;
    for (unsigned d = 0; d < context->count; d++) {
        if (!((order->state->epoch.members | order->receivers) & SVMX__AT(SVMX__DATA(d))))
            continue;
        const unsigned p = plan->count++;
        participants[p] = participant_for(plan, &context->devices[d], order);
        participants[p].stage_idle =
            plan->room > plan->guess && !svmx__hazard_pending(&participants[p].scratch.stages[0]->hazard);
        const size_t head =
            svmx__early_fetches(plan, &participants[p], order->receivers) ? plan->room : plan->guess;
        SVMX__TRY(take_mirror(&participants[p], head, &mirrors[p]));
        SVMX__TRY(participants[p].member ? queue_scan(plan, &participants[p], mirrors[p]) : SVMX_OK);
    }
    return SVMX_OK;
}

/*
 * Gives a task that stands for a receiver's part of the merge, so that its next kernel can go right behind
 * its last apply. Writers still follow all of the merge, as do readers if there is no memory for this.
 */
static svmx__task *serve_apart(svmx__merge_job *job, svmx__participant *receiver) {
    static const svmx__task_type type = {SVMX__ON_QUEUE, NULL, NULL};
    svmx__hazard *hazard = &receiver->data.block->hazard;
    svmx__deps deps = {0};
    svmx__deps_need(&deps, &job->task);
    svmx__hazard_order(hazard, false, &deps);
    svmx__task *task = svmx__task_new(job->task.scheduler, &type, sizeof *task,
                                      &receiver->device->queues[SVMX__COMPUTE], &deps);
    if (!task)
        return NULL;
    task->routine = true;
    svmx__task_submit(task, NULL);
    svmx__hazard_record(hazard, true, task);
    svmx__hazard_record(hazard, false, &job->task);
    return receiver->served = task;
}

svmx_status svmx__merge_submit(svmx__directory *directory, const svmx__merge_order *order, svmx__deps *deps,
                               svmx__task **tasks) {
    static const svmx__task_type type = {SVMX__INLINE, svmx__merge_exchange, end};
    svmx__task **task = &tasks[SVMX__HOST];
    if (order->direct)
        return svmx__shared_merge(svmx__buffer_of(directory), order, deps, tasks);
    if (order->small)
        return svmx__small_merge(svmx__buffer_of(directory), order, deps, task);
    svmx__merge_plan plan = plan_for(svmx__buffer_of(directory), order);
    svmx__participant participants[SVMX_MAX_DEVICES];
    svmx__slot *mirrors[SVMX_MAX_DEVICES];
    const svmx_status status = queue_scans(&plan, order, participants, mirrors);
    if (status != SVMX_OK) {
        svmx__deps_clear(deps);
        return status;
    }
    for (unsigned p = 0; p < plan.count; p++) {
        svmx__deps_need(deps, participants[p].scanned);
        touch(&participants[p], participants[p].receiver, deps, NULL);
        svmx__hazard_order(&mirrors[p]->hazard, true, deps);
    }
    svmx__merge_job *job = svmx__merge_job_new(&type, order, &plan, 0, deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    *task = &job->task;
    memcpy(job->participants, participants, plan.count * sizeof *participants);
    for (size_t k = 0; k < SVMX__MERGE_KERNELS; k++)
        plan.kernels[k]->references++;
    for (unsigned p = 0; p < plan.count; p++) {
        svmx__task_retain(participants[p].scanned);
        touch(&participants[p], participants[p].receiver, NULL, *task);
        svmx__hazard_record(&mirrors[p]->hazard, true, *task);
    }
    for (unsigned p = 0; p < plan.count; p++)
        if (svmx__early_fetches(&plan, &participants[p], order->receivers))
            svmx__early_fetch(job, &job->participants[p], mirrors[p]);
    for (svmx__participant *each = job->participants; each < job->participants + plan.count; each++)
        if (plan.asked && each->receiver)
            tasks[SVMX__DATA(each->device->index)] = serve_apart(job, each);
    return SVMX_OK;
}
