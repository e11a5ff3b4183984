/* Launches the kernels of merge.cl. */
#include "memory/command.h"
#include "merge/batch.h"

/* On a CPU a group is one item, which takes this many steps of an apply. */
enum { GROUP = 256, CPU_STEPS = 1024, GPU_STEPS = 8 };

#define BLOCK(which)                              \
    {                                             \
        .kind = SVMX__BIND_BLOCK, .at = { which } \
    }
#define WORD(number) \
    { .kind = SVMX__BIND_VALUE, .value = &(uint32_t){(uint32_t)(number)}, .size = 4 }
#define LONG(number) \
    { .kind = SVMX__BIND_VALUE, .value = &(uint64_t){number}, .size = 8 }

#define SHAPE(shape) \
    { .kind = SVMX__BIND_VALUE, .value = &(shape), .size = sizeof(shape) }

static size_t group_size(const svmx__merge_plan *plan, const svmx__participant *participant,
                         unsigned kernel) {
    const svmx__hardware *hardware = &participant->device->hardware;
    const size_t most =
        svmx__min(plan->kernels[kernel]->entries[participant->device->index].info.max_group_size,
                  hardware->max_items[0]);
    size_t size = svmx__likes_long_runs(hardware) ? 1 : GROUP;
    /* A small range does not need a large group. */
    while (size > most || (size > 32 && size > plan->tile_words))
        size /= 2;
    return size;
}

static svmx_status launch(const svmx__merge_plan *plan, const svmx__participant *participant, unsigned kernel,
                          size_t groups, const svmx__binding *bindings, size_t count, svmx__deps *deps,
                          svmx__task *parent, svmx__task **task) {
    static const char *const names[] = {"scan", "pack", "apply"};
    const size_t size = group_size(plan, participant, kernel);
    const svmx_grid grid = {.dims = 1, .global = {groups * size}, .local = {size}};
    SVMX__TRY(svmx__kernel_task(plan->kernels[kernel], &participant->device->queues[SVMX__COMPUTE], &grid,
                                bindings, count, (svmx__reach){0}, deps, task));
    (*task)->label = (svmx__label){kernel == SVMX__APPLY ? SVMX__WORK_APPLY : SVMX__WORK_DIFF, names[kernel],
                                   plan->buffer};
    svmx__task_submit(*task, parent);
    return SVMX_OK;
}

svmx_status svmx__step_scan(const svmx__merge_plan *plan, const svmx__participant *participant,
                            svmx__deps *deps, svmx__task **task) {
    const svmx__shape box = svmx__shape_of(plan);
    const svmx__binding bindings[] = {
        SHAPE(box),
        BLOCK(participant->data.block),
        LONG(participant->data.offset),
        BLOCK(participant->how & SVMX__FROM_TWIN ? participant->twin.block : NULL),
        LONG(participant->twin.offset),
        LONG(plan->pattern),
        BLOCK(participant->cards),
        WORD(plan->elements),
        WORD(plan->tile_words),
        BLOCK(participant->scratch.bitmap),
        BLOCK(participant->scratch.counts),
    };
    return launch(plan, participant, SVMX__SCAN, plan->tiles, bindings, SVMX__COUNT(bindings), deps, NULL,
                  task);
}

svmx_status svmx__step_pack(const svmx__merge_plan *plan, const svmx__participant *participant,
                            svmx__window window, svmx__address to, size_t room, uint32_t how,
                            svmx__deps *deps, svmx__task *parent, svmx__task **task) {
    const svmx__shape box = svmx__shape_of(plan);
    const svmx__binding bindings[] = {
        SHAPE(box),
        BLOCK(participant->data.block),
        LONG(participant->data.offset),
        WORD(plan->elements),
        WORD(plan->tile_words),
        BLOCK(participant->scratch.bitmap),
        BLOCK(participant->scratch.counts),
        WORD(window.first_tile),
        WORD(window.tiles),
        BLOCK(to.block),
        WORD(to.offset),
        WORD(room),
        WORD(participant->device->index),
        WORD(how),
    };
    const size_t groups = room > 4 * SVMX__PACK_HEADER ? window.tiles : 1;
    return launch(plan, participant, SVMX__PACK, groups, bindings, SVMX__COUNT(bindings), deps, parent, task);
}

/* Whether fold_block() of merge.cl serves a GPU. */
static bool folds_blocks(const svmx__merge_plan *plan, unsigned packs) {
    const svmx__rule *rule = &plan->rule;
    const bool adds = rule->op == SVMX_ADD && rule->type != SVMX_F32 && rule->type != SVMX_F64;
    return rule->type && rule->element >= 4 && svmx__box_is_run(plan->box) &&
           (adds || rule->op == SVMX_XOR || packs == 1);
}

svmx_status svmx__step_apply(const svmx__batch *batch, const svmx__participant *participant, svmx__deps *deps,
                             svmx__task **task) {
    svmx__merge_job *job = batch->job;
    const svmx__merge_plan *plan = &job->plan;
    const svmx__window window = batch->window;
    size_t changes = 0;
    bool all_records = true;
    unsigned own = batch->count;
    for (unsigned p = 0; p < batch->count; p++) {
        changes += batch->packs[p].count;
        all_records &= batch->packs[p].form == SVMX__RECORDS;
        own = batch->packs[p].participant == participant ? p : own;
    }
    const size_t in_head = svmx__batch_in_head(batch, participant);
    const bool long_runs = svmx__likes_long_runs(&participant->device->hardware);
    const bool in_blocks = !long_runs && folds_blocks(plan, batch->count);
    /* Where most elements have changed, a GPU's neighbouring items take neighbouring ones. */
    const bool dense = !long_runs && !in_blocks && !all_records && changes > window.elements / 2;
    const size_t sector = plan->rule.type ? SVMX__SECTOR / plan->rule.element : 4;
    const size_t width = all_records || dense ? 1 : long_runs ? 32 : sector;
    const size_t steps = all_records ? changes : svmx__divide_up(window.elements, width);
    const size_t each = long_runs ? CPU_STEPS : dense ? GPU_STEPS : 1;

    const svmx__shape box = svmx__shape_of(plan);
    const svmx__binding bindings[] = {
        SHAPE(box),
        BLOCK(participant->data.block),
        LONG(participant->data.offset),
        BLOCK(participant->twin.block),
        LONG(participant->twin.offset),
        LONG(plan->pattern),
        WORD(window.elements),
        BLOCK(participant->scratch.stages[batch->stage]),
        WORD(batch->size - in_head),
        BLOCK(in_head ? participant->scratch.stages[SVMX__HEAD] : NULL),
        WORD(in_head),
        WORD(own),
        WORD(all_records ? changes : 0),
        WORD(width),
        WORD(each),
        WORD(plan->rule.op),
        WORD(plan->type),
        WORD(participant->how | batch->how),
        BLOCK(participant == job->checker ? participant->scratch.conflict : NULL),
        WORD(window.first),
    };
    const size_t groups = svmx__divide_up(steps, each * group_size(plan, participant, SVMX__APPLY));
    return launch(plan, participant, SVMX__APPLY, groups, bindings, SVMX__COUNT(bindings), deps, &job->task,
                  task);
}
