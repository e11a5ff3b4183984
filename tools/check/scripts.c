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

/* Boxes of MODEL_GROUP slices, which drivers have to get right as rectangles. */
enum { BOXES_SIZE = 1327 };
static const model_layout boxes[] = {
    /* A column of single bytes, at an odd offset and pitch. */
    {.lead = 13, .run = 1, .rows = 1, .planes = 1, .item_pitch = 37},
    /* A tile whose rows each cross a multiple of the pitch. */
    {.lead = 122, .run = 3, .item_pitch = 3, .rows = 9, .pitch = 128, .planes = 1},
    /* Planes that are whole rows apart, and planes that are not. */
    {.lead = 259, .run = 1, .item_pitch = 1, .rows = 5, .pitch = 32, .planes = 4, .plane_pitch = 256},
    {.lead = 61, .run = 1, .item_pitch = 1, .rows = 3, .pitch = 40, .planes = 5, .plane_pitch = 233},
    /* Whole, aligned words, as most programs have. */
    {.lead = 256, .run = 4, .item_pitch = 4, .rows = 7, .pitch = 128, .planes = 1},
};

static void add_box(script *s, model_call call, unsigned lane, model_effect effect, model_layout box) {
    effect.flags = MODEL_SLICED;
    effect.layout = box;
    model_step *step = add(s, call, lane, effect, 0);
    step->plan.items = MODEL_GROUP;
    step->plan.effects[0].size = model_slice(&box) * MODEL_GROUP;
    step->places[0].spare = BOXES_SIZE - step->plan.effects[0].size;
}

/* Copies 9 rows of 21 bytes. */
static void add_rows(script *s, model_place to, model_place from) {
    model_step *step = add(s, MODEL_COPY, 0, overwriting, 0);
    step->rows = 9;
    step->places[0] = to;
    step->places[1] = from;
    step->plan.effects[1] = reading;
    for (unsigned r = 0; r < 2; r++)
        step->plan.effects[r].size = (model_u32)(8 * step->places[r].pitch + 21);
}

void check_rectangles(check_worker *worker) {
    for (size_t i = 0; i < sizeof boxes / sizeof *boxes; i++) {
        script s;
        begin(&s, worker, 0);
        s.program.buffers[0].size = BOXES_SIZE;
        add(&s, MODEL_MAP, 0, overwriting, 0);
        add_box(&s, MODEL_LAUNCH, s.a, writing, boxes[i]);
        add_box(&s, MODEL_LAUNCH, s.b, writing, boxes[i]);
        add(&s, MODEL_MAP, 0, reading, 0);
        /* Both devices now get the gaps too, which a box must leave alone. */
        compare_both(&s);
        add_box(&s, MODEL_LAUNCH, s.a, overwriting, boxes[i]);
        compare_both(&s);
        add(&s, MODEL_LAUNCH, s.b, writing, 0);
        const model_place box = {.offset = boxes[i].lead, .pitch = 64 + i}, far = {0, 1001, 37},
                          host = {MODEL_HOST_MEMORY, i, 23};
        add_rows(&s, far, box);
        add_rows(&s, host, far);
        add_rows(&s, box, host);
        compare_both(&s);
        check_program(worker, &s.program, MODEL_ALL_STEPS);
    }
}

void check_box_fills(check_worker *worker) {
    for (size_t i = 0; i < sizeof boxes / sizeof *boxes; i++) {
        script s;
        begin(&s, worker, 0);
        s.program.buffers[0].size = BOXES_SIZE;
        for (model_u32 pattern = 1; pattern <= 8; pattern *= 2) {
            if (worker->small && pattern != 1U << i % 4)
                continue;
            add(&s, MODEL_LAUNCH, s.a, overwriting, 0);
            add(&s, MODEL_FILL, 0, (model_effect){.kind = MODEL_OVERWRITE, .width = pattern}, 1)
                ->places[0]
                .pitch = pattern;
            add_box(&s, MODEL_LAUNCH, s.a, writing, boxes[i]);
            add_box(&s, MODEL_PEEK, s.b, reading, boxes[(i + 1) % (sizeof boxes / sizeof *boxes)]);
            add(&s, MODEL_PEEK, s.a, reading, 0);
        }
        check_program(worker, &s.program, MODEL_ALL_STEPS);
    }
}

/* The devices each write half of a table. The indices, and then the table, change between look-ups. */
static void check_lookup(check_worker *worker, model_call call, model_u32 type, model_u32 width) {
    enum { ROWS = 50, COUNT = 2 * MODEL_GROUP };
    script s;
    begin(&s, worker, 0);
    const model_effect effects[] = {
        {.kind = MODEL_READ, .size = ROWS * width, .width = width, .gap = 1},
        {.kind = MODEL_READ,
         .type = type,
         .size = COUNT * model_type_width(type),
         .width = model_type_width(type),
         .gap = 1},
        {.kind = MODEL_OVERWRITE, .size = COUNT * width, .width = width, .gap = 1}};
    for (unsigned r = 0; r < MODEL_RANGES; r++)
        s.program.buffers[r].size = effects[r].size;
    for (unsigned round = 0; round < 3; round++) {
        if (round != 1) {
            add(&s, MODEL_LAUNCH, s.a, overwriting, 0);
            add(&s, MODEL_LAUNCH, s.b, writing, effects[0].size / 4);
        }
        if (round != 2) {
            model_step *indices =
                add(&s, round ? MODEL_LAUNCH : MODEL_MAP, s.b,
                    (model_effect){.kind = MODEL_OVERWRITE, .type = type, .bound = ROWS}, 0);
            indices->places[0].buffer = 1;
            indices->plan.effects[0].size = effects[1].size;
        }
        model_step *lookup = add(&s, call, s.a, nothing, 0);
        for (unsigned r = 0; r < MODEL_RANGES; r++) {
            lookup->places[r].buffer = r;
            lookup->plan.effects[r] = effects[r];
        }
        model_step *result = add(&s, MODEL_MAP, 0, reading, 0);
        result->places[0].buffer = 2;
        result->plan.effects[0].size = effects[2].size;
    }
    check_program(worker, &s.program, MODEL_ALL_STEPS);
}

void check_lookups(check_worker *worker) {
    static const model_u32 widths[] = {4, 3, 16, 100};
    for (model_u32 i = 0; i < 4; i++) {
        check_lookup(worker, MODEL_INDEXED, MODEL_U32 + i, widths[i]);
        check_lookup(worker, MODEL_GATHER, MODEL_U32 + i, widths[3 - i]);
    }
}
