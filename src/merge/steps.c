/* Launches the kernels of merge.cl. */
#include "memory/command.h"
#include "merge/job.h"

/* On a CPU a group is one item, which takes this many steps of an apply. */
enum { GROUP = 256, CPU_STEPS = 8192, GPU_STEPS = 4 };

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

/* As common.cl takes it. */
typedef struct shape {
    uint64_t row, rows, pitch, plane_pitch;
} shape;

static shape shape_of(const svmx__merge_plan *plan) {
    const svmx_box box = plan->box;
    const size_t element = plan->rule.element;
    return (shape){svmx__box_is_run(box) ? 0 : box.width / element, box.rows, box.pitch / element,
                   box.plane_pitch / element};
}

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
    const shape box = shape_of(plan);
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
    const shape box = shape_of(plan);
    const svmx__binding bindings[] = {
        SHAPE(box),
        BLOCK(participant->data.block),
        LONG(participant->data.offset),
        BLOCK(participant->cards),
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

svmx_status svmx__step_apply(svmx__merge_job *job, const svmx__participant *participant, svmx__window window,
                             svmx__block *stage, const svmx__pack *packs, unsigned count, uint32_t how,
                             svmx__deps *deps, svmx__task **task) {
    const svmx__merge_plan *plan = &job->plan;
    size_t records = 0;
    bool all_records = true;
    for (unsigned p = 0; p < count; p++) {
        records += packs[p].count;
        all_records &= packs[p].form == SVMX__RECORDS;
    }
    const size_t steps = all_records ? records : window.elements;
    const size_t each = svmx__likes_long_runs(&participant->device->hardware) ? CPU_STEPS
                        : all_records                                         ? 1
                                                                              : GPU_STEPS;

    const shape box = shape_of(plan);
    const svmx__binding bindings[] = {
        SHAPE(box),
        BLOCK(participant->data.block),
        LONG(participant->data.offset),
        BLOCK(participant->twin.block),
        LONG(participant->twin.offset),
        LONG(plan->pattern),
        WORD(window.elements),
        BLOCK(stage),
        WORD(packs[count - 1].at + packs[count - 1].size),
        WORD(all_records ? records : 0),
        WORD(each),
        WORD(plan->rule.op),
        WORD(plan->type),
        WORD(participant->how | how),
        BLOCK(participant == job->checker ? participant->scratch.conflict : NULL),
        WORD(window.first),
    };
    const size_t groups = svmx__divide_up(steps, each * group_size(plan, participant, SVMX__APPLY));
    return launch(plan, participant, SVMX__APPLY, groups, bindings, SVMX__COUNT(bindings), deps, &job->task,
                  task);
}
