/* Fixed programs for one ordered pair of devices, run against the host model. */
#include "rules.h"

typedef struct script {
    model_program program;
    unsigned a, b; /* The pair's lanes. */
} script;

static void begin(script *s, const check_worker *worker, size_t size) {
    *s = (script){.program = {.lanes = 2}, .a = worker->a > worker->b, .b = worker->a < worker->b};
    s->program.devices[s->a] = worker->a;
    s->program.devices[s->b] = worker->b;
    size_t most = worker->small ? 600 : worker->rig.shape.largest_argument;
    s->program.buffers[0].size = size < most ? size : most;
}

/* Adds a step on all of the buffer but `margin` elements at each end. */
static model_step *add(script *s, model_call call, unsigned lane, model_effect effect, size_t margin) {
    model_step *step = &s->program.steps[s->program.count++];
    effect.width += !effect.width;
    effect.gap += !effect.gap;
    effect.seed = model_hash(s->program.count, effect.op * 16 + effect.type);
    effect.size = (model_u32)((s->program.buffers[0].size / effect.width - 2 * margin) * effect.width);
    /* The variant asks for no event, since waiting for one would hide a missing dependency. */
    *step = (model_step){.call = call,
                         .lane = lane,
                         .variant = 1,
                         .plan = {{effect}, model_items_for(effect.size) + 4 * MODEL_GROUP}};
    step->places[0].offset = margin * effect.width;
    return step;
}

static const model_effect reading = {.kind = MODEL_READ}, writing = {.kind = MODEL_WRITE, .gap = 2},
                          overwriting = {.kind = MODEL_OVERWRITE}, nothing = {0};

static void compare_both(script *s) {
    add(s, MODEL_PEEK, s->a, reading, 0);
    add(s, MODEL_PEEK, s->b, reading, 0);
}

void check_fresh(check_worker *worker) {
    script s;
    begin(&s, worker, 300007);
    add(&s, MODEL_LAUNCH, s.a, overwriting, 0);
    add(&s, MODEL_LAUNCH, s.b, writing, 3);
    compare_both(&s);
    add(&s, MODEL_MAP, 0, writing, 101);
    add(&s, MODEL_LAUNCH, s.a, writing, 50);
    add(&s, MODEL_MAP, 0, reading, 0);
    compare_both(&s);
    add(&s, MODEL_LAUNCH, s.a, writing, 0);
    add(&s, MODEL_SYNC, 0, nothing, 0);
    add(&s, MODEL_PEEK, s.b, reading, 7);
    check_program(worker, &s.program, MODEL_ALL_STEPS);
}

/* Updates ranges that overlap in part from both devices, and compares with and without a sync. */
static void check_update(check_worker *worker, model_effect update) {
    script s;
    begin(&s, worker, 10007);
    model_effect start = {.kind = MODEL_OVERWRITE, .type = update.type >= MODEL_F32 ? update.type : 0};
    add(&s, MODEL_MAP, 0, start, 0);
    for (int dense = 0; dense < 2; dense++) {
        update.gap = dense ? 1 : 37;
        update.tooth = 0;
        add(&s, MODEL_LAUNCH, s.a, update, 1);
        update.tooth = update.comb / 2;
        add(&s, MODEL_LAUNCH, s.b, update, 3);
        if (dense)
            add(&s, MODEL_SYNC, 0, nothing, 0);
        compare_both(&s);
    }
    check_program(worker, &s.program, MODEL_ALL_STEPS);
}

void check_merges(check_worker *worker) {
    /* With many devices, the pairs share the cases out. Each device still meets them all. */
    unsigned others = worker->rig.shape.devices - 1, turn = worker->b - (worker->b > worker->a);
    for (model_u32 type = MODEL_U8; type <= MODEL_F64; type++)
        for (model_u32 op = MODEL_ADD; op <= MODEL_STORE_ANY; op++)
            if (worker->rig.shape.ops[type] & MODEL_BIT(op) && turn++ % others == 0)
                check_update(worker, (model_effect){.kind = MODEL_ATOMIC,
                                                    .op = op,
                                                    .type = type,
                                                    .width = model_type_width(type),
                                                    .comb = op == MODEL_STORE ? 2 : 0});
}

void check_conflicts(check_worker *worker) {
    for (model_u32 op = MODEL_STORE; op <= MODEL_STORE_ANY; op++) {
        check_update(worker, (model_effect){.kind = MODEL_ATOMIC, .op = op, .type = MODEL_U16, .width = 2});
        check_update(worker, (model_effect){.kind = MODEL_WIDE, .op = op, .width = 12});
    }
}

void check_maps(check_worker *worker) {
    script s;
    begin(&s, worker, 5003);
    add(&s, MODEL_LAUNCH, s.a, overwriting, 0);
    add(&s, MODEL_MAP, 0, reading, 100)->hold = true;
    add(&s, MODEL_MAP, 0, reading, 100)->hold = true;
    add(&s, MODEL_PEEK, s.b, reading, 0);
    add(&s, MODEL_UNMAP, 0, nothing, 0);
    add(&s, MODEL_LAUNCH, s.b, writing, 0);
    add(&s, MODEL_MAP, 0, writing, 200);
    add(&s, MODEL_FREE, 0, reading, 0);
    add(&s, MODEL_UNMAP, 0, nothing, 0);
    add(&s, MODEL_LAUNCH, s.b, writing, 0);
    add(&s, MODEL_MAP, 0, writing, 200)->hold = true;
    add(&s, MODEL_SYNC, 0, nothing, 0);
    add(&s, MODEL_PEEK, s.a, reading, 0);
    add(&s, MODEL_UNMAP, 0, nothing, 0);
    compare_both(&s);
    check_program(worker, &s.program, MODEL_ALL_STEPS);
}
