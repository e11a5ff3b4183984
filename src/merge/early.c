/*
 * Moves heads that are larger than the guess as soon as their own size is known, while other members still
 * scan. So these tasks run beside the merge's, which does the same later if there is no memory for one.
 */
#include "memory/command.h"
#include "memory/route.h"
#include "merge/job.h"

enum { HEADER = 4 * SVMX__PACK_HEADER };

typedef struct early_task {
    svmx__task task;
    svmx__command command; /* for a head that fills its room */
    const uint32_t *head;
    uint32_t elements, element;
    size_t least, room; /* it moves a head that is larger than the one, and fits the other */
} early_task;

static svmx_status run(svmx__task *task) {
    early_task *move = (early_task *)task;
    const size_t size = svmx__pack_size(move->head[SVMX__PACK_FORM], move->head[SVMX__PACK_COUNT],
                                        move->elements, move->element);
    svmx__deps none = {0};
    svmx__task *child;
    if (size <= move->least || size > move->room)
        return SVMX_OK;
    move->command.size -= move->room - size;
    return svmx__command_child(&move->command, &none, task, &child);
}

/* Later users of the block and the mirror follow the task, as they do the merge's. NULL if there is no
 * memory. */
static svmx__task *submit(const svmx__merge_plan *plan, const svmx__participant *member, svmx__slot *mirror,
                          svmx__command command, svmx__hazard *stage, svmx__task *after) {
    static const svmx__task_type type = {SVMX__INLINE, run, NULL};
    svmx__hazard *const hazards[] = {&command.at.block->hazard, &mirror->hazard, stage};
    svmx__deps deps = {0};
    bool starved = false;
    for (size_t i = 0; i < SVMX__COUNT(hazards); i++) { /* for the room in each, not for its order */
        svmx__hazard_order(hazards[i], false, &deps);
        starved |= deps.starved;
        svmx__deps_clear(&deps);
    }
    svmx__deps_need(&deps, after);
    deps.starved = starved;
    early_task *move = svmx__task_new(&plan->buffer->context->scheduler, &type, sizeof *move, NULL, &deps);
    if (!move)
        return NULL;
    move->command = command;
    move->command.buffer = move->task.label.buffer = plan->buffer;
    move->command.reason = "merge";
    move->head = member->head;
    move->elements = plan->elements;
    move->element = (uint32_t)plan->rule.element;
    move->least = command.verb == SVMX__DOWNLOAD ? plan->guess : HEADER;
    move->room = plan->room;
    svmx__task_submit(&move->task, NULL);
    for (size_t i = 0; i < SVMX__COUNT(hazards); i++)
        svmx__hazard_record(hazards[i], hazards[i] == stage && command.verb == SVMX__UPLOAD, &move->task);
    return &move->task;
}

static bool crosses_host(const svmx__merge_plan *plan, const svmx__participant *member,
                         const svmx__device *to) {
    const svmx__end source = {member->device, member->scratch.stages[SVMX__HEAD]};
    return svmx__route_choose(source, (svmx__end){to}, plan->room / 2) == SVMX__ROUTE_THROUGH_HOST;
}

bool svmx__early_fetches(const svmx__merge_plan *plan, const svmx__participant *member,
                         svmx__places receivers) {
    const svmx_context *context = plan->buffer->context;
    bool crosses = plan->host == SVMX__HOST_TOO;
    for (unsigned d = 0; d < context->count; d++)
        crosses |= (receivers & SVMX__AT(SVMX__DATA(d))) && crosses_host(plan, member, &context->devices[d]);
    return member->member && plan->room > plan->guess && crosses;
}

void svmx__early_fetch(svmx__merge_job *job, svmx__participant *member, svmx__slot *mirror) {
    const svmx__merge_plan *plan = &job->plan;
    const svmx__command download = {SVMX__DOWNLOAD, &member->device->queues[SVMX__DOWN],
                                    .at = {member->scratch.stages[SVMX__HEAD], plan->guess},
                                    .host = (char *)member->head + plan->guess,
                                    .size = plan->room - plan->guess};
    member->fetched = svmx__task_retain(
        submit(plan, member, mirror, download, &member->stages[SVMX__HEAD], member->scanned));

    /* Only the first member's place in a stage is known before the others' sizes are. */
    for (const svmx__participant *before = job->participants; before < member; before++)
        if (before->member)
            return;
    for (svmx__participant *to = job->participants; to < job->participants + plan->count && member->fetched;
         to++) {
        const svmx__command upload = {SVMX__UPLOAD, &to->device->queues[SVMX__UP],
                                      .at = {to->scratch.stages[0]}, .host = member->head,
                                      .size = plan->room};
        if (to->receiver && to->stage_idle && crosses_host(plan, member, to->device) &&
            submit(plan, member, mirror, upload, &to->stages[0], member->fetched))
            to->has_head_of = member;
    }
}
