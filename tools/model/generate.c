/* Turns a seed into a program. Uniform choices would rarely meet, so a program keeps returning to a few
 * borders, ranges and ops, and each uses only some of the features. */
#include "generator.h"

#include <string.h>

enum { LONGEST_BODY = 40 };

/* A multiple of every element size, so that an offset that is aligned in the used part of a buffer is aligned
 * in the whole. */
enum { EVERY_WIDTH = 240 };

static size_t pick_buffer_size(generator *g, bool big) {
    if (g->oversize && big)
        return g->shape->largest_argument * (13 + below(g, 24)) + below(g, 4096);
    if (big)
        return ((size_t)1 << 20) + below(g, (size_t)5 << 20);
    if (chance(g, 20)) {
        size_t power = (size_t)64 << below(g, 12);
        return power + below(g, 3) - 1;
    }
    static const size_t bounds[] = {64, 600, 600, 5000, 5000, 20000, 150000};
    return 1 + below(g, bounds[below(g, sizeof bounds / sizeof *bounds)]);
}

static model_buffer pick_buffer(generator *g, bool big) {
    model_buffer buffer = {.size = least(pick_buffer_size(g, big), g->shape->largest_buffer)};
    buffer.seed = (model_u32)draw(g);
    if (has(g, MODEL_WITH_POINTERS) && chance(g, 50)) {
        buffer.flags = SVMX_ALLOC_POINTERS;
        buffer.size = least(buffer.size, g->shape->largest_pointers);
        return buffer;
    }
    if (has(g, MODEL_WITH_REGISTER) && chance(g, 40)) {
        buffer.origin = MODEL_REGISTERED;
        buffer.skew = chance(g, 20) ? below(g, 4096) : 16 * (size_t)below(g, 256);
    } else if (has(g, MODEL_WITH_FILES) && chance(g, 40)) {
        buffer.origin = MODEL_FILE;
    } else if (has(g, MODEL_WITH_REPLICAS) && chance(g, 60)) {
        buffer.flags = SVMX_ALLOC_REPLICAS;
    }
    if (buffer.origin == MODEL_ALLOCATED && chance(g, 30) && !g->shape->needs_maps)
        buffer.written = buffer.seed % 2 ? buffer.size : 1 + buffer.seed / 2 % buffer.size;
    if (buffer.origin != MODEL_ALLOCATED && chance(g, 15))
        buffer.flags = SVMX_READ_ONLY;
    if (buffer.origin != MODEL_REGISTERED && has(g, MODEL_WITH_HUGE) && chance(g, 50)) {
        /* The used part lies across a multiple of 4 GiB. */
        uint64_t border = (uint64_t)(1 + below(g, 3)) << 32;
        buffer.skip = (size_t)(border - below(g, buffer.size)) / EVERY_WIDTH * EVERY_WIDTH;
    }
    return buffer;
}

static void pick_buffers(generator *g) {
    g->buffers = 1 + below(g, MODEL_BUFFERS);
    g->oversize = has(g, MODEL_WITH_SPLIT) && g->shape->largest_argument < (size_t)128 << 10 && chance(g, 15);
    bool big = g->oversize || chance(g, 2);
    for (unsigned b = 0; b < MODEL_BUFFERS; b++) {
        g->program->buffers[b] = pick_buffer(g, big && b == 0);
        size_t size = g->program->buffers[b].size;
        g->pitches[b] = (chance(g, 20)   ? 1
                         : chance(g, 50) ? 8
                                         : 48) *
                        (size_t)(1 + below(g, least(size / 400, 40) + 3));
        g->last[b][1] = g->borders[b][1] = size;
        for (unsigned i = 2; i < BORDERS; i++) {
            size_t border = below(g, size + 1);
            if (chance(g, 40)) /* Next to where blocks and pages end. */
                border = border & ~(((size_t)16 << below(g, 16)) - 1);
            g->borders[b][i] = least(border + below(g, 3) / 2, size);
        }
    }
}

static void pick_devices(generator *g) {
    model_program *program = g->program;
    unsigned all = g->shape->devices, most = (unsigned)least(all, MODEL_LANES);
    unsigned wanted = chance(g, 60) ? most : 1 + below(g, most);
    for (unsigned device = 0; program->lanes < wanted; device++)
        if (below(g, all - device) < wanted - program->lanes)
            program->devices[program->lanes++] = device;
}

static bool holds_pointers(const generator *g, unsigned buffer) {
    return (g->program->buffers[buffer].flags & SVMX_ALLOC_POINTERS) != 0;
}

static size_t pick_border(generator *g, unsigned buffer) {
    return chance(g, 70) ? g->borders[buffer][below(g, BORDERS)]
                         : below(g, g->program->buffers[buffer].size + 1);
}

/* Gives range `r` a place and a size of whole `unit`s, at most `most`. The size may come out as 0. */
static void pick_range(generator *g, model_step *step, unsigned r, size_t unit, size_t most) {
    unsigned b = chance(g, 40) ? 0 : below(g, g->buffers);
    bool most_of_it = g->oversize && r == 0 && model_spread(step) != MODEL_LAUNCH && chance(g, 75);
    b = g->focus && r == 0 ? g->focus->places[0].buffer : most_of_it ? 0 : b;
    size_t size = g->program->buffers[b].size, *ends = g->last[b];
    if (g->focus && r == 0) {
        size_t first = below(g, 4), last = first + 1 + below(g, 4 - first);
        ends[0] = g->focus->places[0].offset + model_extent(g->focus, 0) * first / 4;
        ends[1] = g->focus->places[0].offset + model_extent(g->focus, 0) * last / 4;
    } else if (most_of_it) {
        ends[0] = below(g, size / 8);
        ends[1] = size - below(g, size / 8);
    } else if (chance(g, 15)) {
        ends[0] = 0;
        ends[1] = size;
    } else if (chance(g, 70)) {
        size_t one = pick_border(g, b), other = pick_border(g, b);
        if (one == other || chance(g, 10))
            other = least(one + below(g, 40), size);
        ends[0] = least(one, other);
        ends[1] = one + other - ends[0];
    }
    model_effect *effect = &step->plan.effects[r];
    size_t start = ends[0] / effect->width * effect->width;
    size_t length = least(least(ends[1] - start + unit - 1, size - start), most) / unit * unit;
    step->places[r] = (model_place){.buffer = b, .offset = start};
    effect->size = (model_u32)length;
}

static void pick_op(generator *g, model_effect *effect) {
    while (!g->shape->ops[effect->type])
        effect->type = MODEL_U8 + below(g, MODEL_F64);
    do
        effect->op = MODEL_ADD + below(g, MODEL_STORE_ANY);
    while (!(g->shape->ops[effect->type] & MODEL_BIT(effect->op)));
    effect->width = model_type_width(effect->type);
}

static model_effect pick_update(generator *g) {
    if (g->habit.kind && chance(g, 65)) {
        g->habit.flags ^= chance(g, 8) ? MODEL_UNORDERED : 0;
        return g->habit;
    }
    model_effect effect = {.kind = MODEL_ATOMIC, .type = MODEL_U8 + below(g, MODEL_F64)};
    if (has(g, MODEL_WITH_WIDE) && chance(g, 30)) {
        static const model_u32 widths[] = {1, 3, 5, 8, 12, 16, 20, 48};
        effect = (model_effect){.kind = MODEL_WIDE, .width = widths[below(g, 8)]};
        effect.op = MODEL_STORE + below(g, 2);
    } else if (has(g, MODEL_WITH_CUSTOM) && chance(g, 30)) {
        effect = (model_effect){.kind = MODEL_CUSTOM, .width = MODEL_CUSTOM_WORDS * sizeof(model_u32)};
    } else {
        pick_op(g, &effect);
    }
    /* Sums of floats have the most ways to go wrong. */
    if (effect.kind == MODEL_ATOMIC && effect.type >= MODEL_F32 &&
        g->shape->ops[effect.type] & MODEL_BIT(MODEL_ADD) && chance(g, 30))
        effect.op = MODEL_ADD;
    effect.flags = chance(g, 25) ? MODEL_UNORDERED : 0;
    return g->habit = effect;
}

/* An update of a type that the tracked and sharded kernels have, or of the one that the large kernel has. */
static model_effect pick_typed_update(generator *g, bool any) {
    static const model_u32 types[] = {MODEL_I32, MODEL_U8, MODEL_U64};
    unsigned count = any ? 3 : 1;
    for (unsigned i = 0; i < count; i++)
        if (g->habit.kind == MODEL_ATOMIC && g->habit.type == types[i] && chance(g, 75))
            return g->habit;
    g->habit = (model_effect){.kind = MODEL_ATOMIC, .type = types[below(g, count)]};
    pick_op(g, &g->habit);
    return g->habit;
}

static model_effect pick_effect(generator *g) {
    static const model_u32 kinds[] = {MODEL_READ, MODEL_READ, MODEL_WRITE, MODEL_OVERWRITE};
    return chance(g, 55) ? pick_update(g) : access_effect(kinds[below(g, 4)]);
}

/* Chooses which elements change: all of them, a few, or runs of each. */
static void pick_pattern(generator *g, model_effect *effect, bool may_scatter) {
    effect->seed = (model_u32)draw(g);
    effect->gap = 1;
    if (effect->kind == MODEL_READ || effect->kind == MODEL_OVERWRITE)
        return;
    if (chance(g, 60))
        effect->gap = 2 + below(g, (size_t)2 << below(g, 12));
    if (chance(g, 25))
        effect->patch = 1 + below(g, 16);
    if (effect->kind != MODEL_ATOMIC)
        return;
    effect->flags |= may_scatter && chance(g, 40) ? MODEL_SCATTER : 0;
    effect->flags |= chance(g, 50) ? MODEL_NATIVE : 0;
    effect->flags |= chance(g, 15) ? MODEL_ROUNDED : 0;
    if (effect->op == MODEL_ADD && effect->type >= MODEL_F32 && chance(g, 40))
        effect->flags |= MODEL_EXTREME;
}

/* Devices that store to interleaved elements do not conflict, and all their changes must survive. */
static void pick_teeth(generator *g, model_step *step) {
    for (unsigned r = 0; r < MODEL_RANGES; r++) {
        model_effect *effect = &step->plan.effects[r];
        effect->comb =
            model_stores(effect) && chance(g, effect->op == MODEL_STORE ? 80 : 20) ? MODEL_LANES : 0;
        model_u32 first = effect->comb ? (model_u32)(step->places[r].offset / effect->width) : 0;
        effect->tooth = (step->lane - first) % MODEL_LANES;
    }
}

static bool may_share(const model_step *step, unsigned r, unsigned s) {
    const model_effect *a = &step->plan.effects[r], *b = &step->plan.effects[s];
    if (a->kind == MODEL_READ && b->kind == MODEL_READ)
        return true;
    return step->call == MODEL_LAUNCH && a->kind == MODEL_ATOMIC && b->kind == MODEL_ATOMIC &&
           a->op == b->op && a->type == b->type && !model_order_matters(a) &&
           !((a->flags ^ b->flags) & MODEL_UNORDERED) && !((a->flags | b->flags) & MODEL_SLICED) &&
           step->places[r].offset == step->places[s].offset;
}

/* Whether range `r` can go with those before it. */
static bool fits(const generator *g, const model_step *step, unsigned r) {
    const model_effect *effect = &step->plan.effects[r];
    const model_place *place = &step->places[r];
    const model_buffer *buffer = &g->program->buffers[place->buffer];
    bool launch = step->call <= MODEL_APPEND;
    if (!effect->size && (step->call != MODEL_LAUNCH || effect->flags & MODEL_SLICED))
        return false;
    if (launch && effect->width > 1 && buffer->skew % 16)
        return false;
    if (step->call == MODEL_CHASE && holds_pointers(g, place->buffer) != (r == 0))
        return false;
    bool plain = step->call == MODEL_LAUNCH && effect->kind <= MODEL_ATOMIC;
    if (holds_pointers(g, place->buffer) && !plain && step->call != MODEL_CHASE &&
        (launch || step->call == MODEL_LEASE))
        return false;
    for (unsigned s = 0; s < r; s++)
        if (step->places[s].buffer == place->buffer && !may_share(step, r, s) &&
            model_overlap(step->places[s].offset, model_extent(step, s), place->offset, effect->size))
            return false;
    return true;
}

bool generate_range(generator *g, model_step *step, unsigned r, model_effect effect, size_t unit,
                    size_t most) {
    for (int attempt = 0; attempt < 6; attempt++) {
        step->plan.effects[r] = effect;
        pick_range(g, step, r, unit, most);
        if (fits(g, step, r) && (step->plan.effects[r].size || chance(g, 20))) {
            bool one_device = model_spread(step) == MODEL_LAUNCH;
            pick_pattern(g, &step->plan.effects[r],
                         !(effect.flags & MODEL_SLICED) && (one_device || !model_stores(&effect)));
            return true;
        }
    }
    step->plan.effects[r] = (model_effect){0};
    return false;
}

/* Now and then a range is too large for a small device, which must then refuse it cleanly. */
static bool add_argument(generator *g, model_step *step, unsigned r, model_effect effect) {
    return generate_range(g, step, r, effect, effect.width,
                          chance(g, 5) ? SIZE_MAX : g->shape->largest_argument);
}

static bool add_host_range(generator *g, model_step *step, unsigned r, model_u32 kind) {
    return generate_range(g, step, r, access_effect(kind), 1, SIZE_MAX);
}

static bool add_slices(generator *g, model_step *step, unsigned r, model_effect effect) {
    effect.flags |= MODEL_SLICED;
    size_t most = step->call == MODEL_LARGE ? g->shape->largest_large : g->shape->largest_argument;
    if (model_spread(step) != MODEL_LAUNCH)
        most *= step->plan.items / MODEL_GROUP;
    size_t unit = (size_t)step->plan.items * effect.width;
    if (!generate_range(g, step, r, effect, unit, most))
        return false;
    /* At times the grid covers only the start of the range. */
    model_effect *added = &step->plan.effects[r];
    if (chance(g, 35)) {
        step->places[r].spare = unit * below(g, added->size / unit);
        added->size -= (model_u32)step->places[r].spare;
    }
    if (has(g, MODEL_WITH_REGIONS) && (step->call == MODEL_PEEK || chance(g, 80)))
        generate_layout(g, step, r);
    if (effect.kind != MODEL_WRITE && effect.kind != MODEL_OVERWRITE && chance(g, 50))
        generate_halo(g, step, r);
    if (effect.kind == MODEL_ATOMIC && !model_stores(&effect) && chance(g, 40))
        added->flags |= MODEL_SCATTER;
    return true;
}

/* Often a region, if the program has those. */
static bool add_any(generator *g, model_step *step, model_effect effect) {
    return (has(g, MODEL_WITH_REGIONS) && chance(g, 40) && add_slices(g, step, 0, effect)) ||
           add_argument(g, step, 0, effect);
}

static bool make_launch(generator *g, model_step *step) {
    unsigned wanted = chance(g, 50) ? 1 : 2 + below(g, 2), count = 0;
    bool changes = false;
    for (unsigned i = 0; i < wanted; i++) {
        model_effect effect = pick_effect(g);
        if (!changes && i + 1 == wanted && effect.kind == MODEL_READ && i > 0)
            effect.kind = MODEL_WRITE;
        bool writes = effect.kind == MODEL_WRITE || effect.kind == MODEL_OVERWRITE;
        unsigned more = has(g, MODEL_WITH_REGIONS) ? 40 : 0;
        bool sliced = step->call == MODEL_LAUNCH ? chance(g, 12 + more) : writes || chance(g, 40 + more);
        if (sliced ? add_slices(g, step, count, effect) : add_argument(g, step, count, effect)) {
            count++;
            changes |= effect.kind != MODEL_READ;
        }
        if (count == 1 && changes && step->plan.effects[0].size && has(g, MODEL_WITH_MIRRORS) &&
            chance(g, 40)) {
            generate_mirror(g, step);
            count++;
            i++;
        }
    }
    return count > 0;
}

/* The second range of the kernels that take two: it receives what is read, or feeds what is written. */
static bool add_partner(generator *g, model_step *step) {
    model_u32 first = step->plan.effects[0].kind;
    if (first == MODEL_ATOMIC)
        return true;
    if (step->call == MODEL_CHASE && first == MODEL_WRITE && chance(g, 50))
        return add_argument(g, step, 1, access_effect(MODEL_OVERWRITE));
    return add_argument(g, step, 1,
                        access_effect(first == MODEL_READ ? MODEL_WRITE + below(g, 2) : MODEL_READ));
}

static bool make_large(generator *g, model_step *step) {
    model_effect effect =
        chance(g, 40) ? pick_typed_update(g, false) : access_effect(MODEL_READ + below(g, 3));
    if (has(g, MODEL_WITH_REGIONS) && chance(g, 50))
        return add_slices(g, step, 0, effect) && add_partner(g, step);
    return generate_range(g, step, 0, effect, effect.width, g->shape->largest_large) && add_partner(g, step);
}

static bool make_tracked(generator *g, model_step *step) {
    model_effect effect = pick_typed_update(g, true);
    step->spread = has(g, MODEL_WITH_SPLIT) && chance(g, 30) ? MODEL_SPLIT : MODEL_LAUNCH;
    /* Each kernel that gets a region costs a build. */
    return effect.type == MODEL_I32 ? add_any(g, step, effect) : add_argument(g, step, 0, effect);
}

static bool make_image(generator *g, model_step *step) {
    /* Few shapes, so that a device's image is used again. */
    size_t pitch = (size_t)4 << 2 * below(g, 3);
    model_effect effect =
        chance(g, 50) ? access_effect(MODEL_READ) : (model_effect){.kind = MODEL_WRITE, .width = 4};
    if (!generate_range(g, step, 0, effect, pitch, least(2048 * pitch, g->shape->largest_argument)))
        return false;
    step->places[0].pitch = pitch;
    return add_partner(g, step);
}

static bool make_append(generator *g, model_step *step) {
    model_effect list = {.kind = MODEL_WRITE, .width = 4 * (1 + below(g, 5))};
    model_effect count = {.kind = MODEL_WRITE, .width = 4};
    if (!add_argument(g, step, 0, list) || !generate_range(g, step, 1, count, 4, 4))
        return false;
    model_effect *effects = step->plan.effects,
                 second = {.kind = MODEL_WRITE, .width = 4 * (1 + below(g, 3))};
    size_t capacity = effects[0].size / list.width;
    if (chance(g, 60) && generate_range(g, step, 2, second, second.width, capacity * second.width))
        effects[0].size = effects[2].size / second.width * list.width;
    return true;
}

/* Only svmx-analyze could tell that a kernel writes a read-only buffer, and it may not be installed. */
static bool add_automatic_target(generator *g, model_step *step, model_effect effect) {
    return add_argument(g, step, 0, effect) &&
           !(g->program->buffers[step->places[0].buffer].flags & SVMX_READ_ONLY);
}

static bool make_auto(generator *g, model_step *step) {
    static const model_call spreads[] = {MODEL_LAUNCH, MODEL_SPLIT, MODEL_SPLIT, MODEL_STREAM};
    const model_effect sum = {MODEL_ATOMIC, MODEL_UNORDERED, MODEL_ADD, MODEL_U32, .width = 4};
    model_effect *effects = step->plan.effects;
    step->spread = spreads[below(g, 4)];
    if (chance(g, 30)) {
        if (!add_automatic_target(g, step, sum))
            return false;
        effects[0].flags = sum.flags;
        effects[0].gap = 1;
        effects[0].patch = 0;
        g->habit = sum;
        return true;
    }
    const model_effect to = {.kind = chance(g, 30) ? MODEL_WRITE : MODEL_OVERWRITE, .width = 4};
    if (!add_automatic_target(g, step, to) ||
        !generate_range(g, step, 1, (model_effect){.kind = MODEL_READ, .width = 4}, 4, effects[0].size))
        return false;
    effects[0].size = effects[1].size;
    effects[0].gap = 1;
    effects[0].patch = 0;
    return true;
}

static bool make_fill(generator *g, model_step *step) {
    static const size_t sizes[] = {1, 1, 2, 4, 4, 8, 8, 3, 16, 100};
    size_t pattern = sizes[below(g, sizeof sizes / sizeof *sizes)];
    if (!generate_range(g, step, 0, access_effect(MODEL_OVERWRITE), pattern, SIZE_MAX))
        return false;
    step->places[0].pitch = pattern;
    return true;
}

static bool make_copy(generator *g, model_step *step) {
    model_effect *to = &step->plan.effects[0], *from = &step->plan.effects[1];
    if (!add_host_range(g, step, 0, MODEL_OVERWRITE))
        return false;
    if (chance(g, 50) || !add_host_range(g, step, 1, MODEL_READ)) {
        *from = *to;
        from->kind = MODEL_READ;
        step->places[1] = step->places[0];
        step->places[below(g, 2)] = (model_place){.buffer = MODEL_HOST_MEMORY, .offset = below(g, 16)};
    }
    size_t size = least(to->size, from->size), width = size;
    size_t usual = g->pitches[step->places[step->places[0].buffer == MODEL_HOST_MEMORY].buffer];
    if (size >= 2 * usual && chance(g, 30)) {
        step->rows = chance(g, 50) ? size / usual : 1 + below(g, size / usual);
        width = 1 + below(g, usual);
    } else if (chance(g, 40)) {
        step->rows = 1 + below(g, least(size, chance(g, 70) ? 40 : 2000));
        width = 1 + below(g, size / step->rows);
    }
    for (unsigned r = 0; r < 2; r++) {
        size_t pitch = step->rows && chance(g, 80) ? width + below(g, size / step->rows - width + 1) : width;
        if (step->rows && width <= usual && step->rows * usual <= size && chance(g, 60))
            pitch = usual;
        step->places[r].pitch = pitch;
        step->plan.effects[r].size = (model_u32)(width + (step->rows ? (step->rows - 1) * pitch : 0));
    }
    return true;
}

static bool make_step(generator *g, model_step *step) {
    switch (step->call) {
    case MODEL_LAUNCH:
    case MODEL_SPLIT:
    case MODEL_STREAM:
        return make_launch(g, step);
    case MODEL_TRACKED:
        return make_tracked(g, step);
    case MODEL_SHARDED: {
        model_effect effect = pick_typed_update(g, true);
        effect.flags = 0;
        step->spread = has(g, MODEL_WITH_SPLIT) && chance(g, 40) ? MODEL_SPLIT : MODEL_LAUNCH;
        return !model_stores(&effect) &&
               generate_range(g, step, 0, effect, effect.width, g->shape->largest_large);
    }
    case MODEL_LARGE:
        return make_large(g, step);
    case MODEL_IMAGE:
        return make_image(g, step);
    case MODEL_CHASE:
        return add_argument(g, step, 0, access_effect(MODEL_READ + below(g, 2))) && add_partner(g, step);
    case MODEL_AUTO:
        return make_auto(g, step);
    case MODEL_APPEND:
        return make_append(g, step);
    case MODEL_INDEXED:
    case MODEL_GATHER:
        return generate_lookup(g, step);
    case MODEL_PEEK:
        return add_any(g, step, access_effect(MODEL_READ));
    case MODEL_LEASE:
        return add_argument(g, step, 0, access_effect(MODEL_READ + below(g, 3)));
    case MODEL_MAP:
        step->hold = chance(g, 25);
        return add_host_range(g, step, 0, chance(g, 50) ? MODEL_READ : MODEL_WRITE + below(g, 2));
    case MODEL_FILL:
        return make_fill(g, step);
    case MODEL_COPY:
        return make_copy(g, step);
    case MODEL_FLUSH:
        return add_host_range(g, step, 0, MODEL_READ) &&
               g->program->buffers[step->places[0].buffer].origin == MODEL_FILE;
    case MODEL_UNMAP:
    case MODEL_SYNC:
        return true;
    default:
        return add_host_range(g, step, 0, MODEL_READ);
    }
}

static model_call pick_call(generator *g) {
    static const struct {
        unsigned weight;
        model_feature feature;
    } calls[MODEL_CALLS] = {
        [MODEL_LAUNCH] = {40, MODEL_WITH_BASICS},   [MODEL_SPLIT] = {14, MODEL_WITH_SPLIT},
        [MODEL_STREAM] = {10, MODEL_WITH_STREAM},   [MODEL_TRACKED] = {20, MODEL_WITH_TRACKED},
        [MODEL_SHARDED] = {10, MODEL_WITH_SHARDED}, [MODEL_LARGE] = {12, MODEL_WITH_LARGE},
        [MODEL_IMAGE] = {12, MODEL_WITH_IMAGES},    [MODEL_CHASE] = {14, MODEL_WITH_POINTERS},
        [MODEL_APPEND] = {10, MODEL_WITH_APPEND},   [MODEL_PEEK] = {10, MODEL_WITH_BASICS},
        [MODEL_MAP] = {15, MODEL_WITH_BASICS},      [MODEL_UNMAP] = {10, MODEL_WITH_BASICS},
        [MODEL_SYNC] = {9, MODEL_WITH_BASICS},      [MODEL_FREE] = {2, MODEL_WITH_BASICS},
        [MODEL_FILL] = {12, MODEL_WITH_FILL},       [MODEL_COPY] = {14, MODEL_WITH_COPY},
        [MODEL_PREFETCH] = {7, MODEL_WITH_HINTS},   [MODEL_EVICT] = {7, MODEL_WITH_HINTS},
        [MODEL_WAIT] = {3, MODEL_WITH_HINTS},       [MODEL_FLUSH] = {8, MODEL_WITH_FILES},
        [MODEL_LEASE] = {12, MODEL_WITH_LEASES},    [MODEL_INDEXED] = {30, MODEL_WITH_INDEXED},
        [MODEL_GATHER] = {24, MODEL_WITH_GATHER},   [MODEL_AUTO] = {30, MODEL_WITH_AUTO}};
    for (;;) {
        model_call call = (model_call)below(g, MODEL_CALLS);
        if (has(g, calls[call].feature) && below(g, calls[MODEL_LAUNCH].weight) < calls[call].weight)
            return call;
    }
}

model_step generate_step(generator *g, model_call call) {
    model_step step = {.call = call, .lane = below(g, g->program->lanes)};
    step.variant = (model_u32)draw(g);
    size_t largest = 0;
    for (unsigned b = 0; b < g->buffers; b++)
        largest = g->program->buffers[b].size > largest ? g->program->buffers[b].size : largest;
    step.plan.items = model_items_for(largest) + MODEL_GROUP * (1 + below(g, chance(g, 80) ? 4 : 40));
    return step;
}

void generate_emit(generator *g, const model_step *step) {
    if (g->program->count < MODEL_STEPS)
        g->program->steps[g->program->count++] = *step;
}

/* Random bytes make poor floating-point numbers, so a range often gets better ones before its update. */
static void emit_reals(generator *g, const model_step *update) {
    const model_effect *effect = &update->plan.effects[0];
    if (effect->kind != MODEL_ATOMIC || effect->type < MODEL_F32 || !effect->size ||
        !chance(g, effect->flags & MODEL_EXTREME ? 90 : 40))
        return;
    model_step step = generate_step(g, chance(g, 50) ? MODEL_MAP : MODEL_LAUNCH);
    step.places[0] = (model_place){.buffer = update->places[0].buffer, .offset = update->places[0].offset};
    step.plan.effects[0] = access_effect(MODEL_OVERWRITE);
    step.plan.effects[0].type = effect->type;
    step.plan.effects[0].flags = effect->flags & MODEL_EXTREME;
    step.plan.effects[0].size = (model_u32)model_extent(update, 0);
    pick_pattern(g, &step.plan.effects[0], false);
    generate_emit(g, &step);
}

/* Whether an update may read its own range, without a race with the launch's other changes. */
static bool may_read(const model_step *step, unsigned r) {
    const model_effect *effect = &step->plan.effects[r];
    /* Smaller atomics go through the word that holds them. */
    if (step->call > MODEL_STREAM || effect->kind < MODEL_ATOMIC ||
        (effect->width < 4 && !model_stores(effect)))
        return false;
    /* An element's input lies in its slice. */
    if ((effect->before || effect->after) && (effect->before % (effect->size / step->plan.items) ||
                                              effect->after % (effect->size / step->plan.items)))
        return false;
    for (unsigned s = 0; s < MODEL_RANGES; s++)
        if (s != r && step->places[s].buffer == step->places[r].buffer &&
            !(step->plan.effects[s].flags & effect->flags & MODEL_MIRROR) &&
            model_overlap(step->places[s].offset, model_extent(step, s), step->places[r].offset,
                          model_extent(step, r)))
            return false;
    return true;
}

static void emit_eviction(generator *g, const model_step *launch) {
    model_step step = generate_step(g, MODEL_EVICT);
    step.places[0] = (model_place){.buffer = launch->places[0].buffer, .offset = launch->places[0].offset};
    step.plan.effects[0] = access_effect(MODEL_READ);
    step.plan.effects[0].size = (model_u32)model_extent(launch, 0);
    if (step.plan.effects[0].size)
        generate_emit(g, &step);
}

/* Emits a launch, often the same on other devices, and at times more rounds that read what the last changed.
 */
static void emit_volley(generator *g, model_step step) {
    emit_reals(g, &step);
    unsigned count = chance(g, 35) ? g->program->lanes : 1;
    bool reads = chance(g, 35), moves = !model_looks_up(&step) && chance(g, 40);
    unsigned rounds = reads && may_read(&step, 0) ? 1 + below(g, 3) : 1;
    /* A round that one device has to itself must not shift those after it. */
    if (rounds > 1 && chance(g, 30)) {
        pick_teeth(g, &step);
        generate_emit(g, &step);
    }
    for (unsigned i = 0; i < rounds * count; i++) {
        for (unsigned r = 0; reads && i % count == 0 && r < MODEL_RANGES; r++)
            step.plan.effects[r].inputs = may_read(&step, r) ? (model_u32)draw(g) : 0;
        pick_teeth(g, &step);
        generate_emit(g, &step);
        /* Nor must an early merge. */
        if (rounds > 1 && has(g, MODEL_WITH_HINTS) && chance(g, 15))
            emit_eviction(g, &step);
        step.lane = (step.lane + 1) % g->program->lanes;
        for (unsigned r = 0; r < MODEL_RANGES; r++) {
            model_effect *effect = &step.plan.effects[r];
            effect->seed = (model_u32)draw(g);
            /* Boxes of one shape then lie side by side, or overlap in part. */
            if (moves && effect->layout.run && !(effect->flags & MODEL_MIRROR))
                generate_lead(g, &step, r);
        }
    }
}

/* Merges go only where they are read, so an epoch is used part by part, each part by some of the devices. */
static void emit_aftermath(generator *g, const model_step *update) {
    g->focus = update;
    for (unsigned left = 1 + below(g, 6); left > 0; left--) {
        model_step step = generate_step(g, chance(g, 50) ? MODEL_PEEK : pick_call(g));
        if (model_looks_up(&step) || !make_step(g, &step))
            continue;
        for (unsigned count = step.call == MODEL_PEEK ? 1 + below(g, g->program->lanes) : 1; count; count--) {
            if (step.call < MODEL_APPEND)
                pick_teeth(g, &step);
            generate_emit(g, &step);
            step.lane = (step.lane + 1) % g->program->lanes;
        }
    }
    g->focus = NULL;
}

/* Turns a launch's one range into a window that slides over it. */
static void slide(generator *g, model_step *step) {
    model_effect *effect = &step->plan.effects[0];
    if ((step->call != MODEL_LAUNCH && step->call != MODEL_PEEK) || step->plan.effects[1].kind ||
        effect->flags & MODEL_SLICED || !chance(g, 8))
        return;
    unsigned slides = 8 + below(g, 24);
    step->advance = (size_t)(effect->size / (2 + below(g, 3)) / slides / effect->width) * effect->width;
    step->slides = step->advance ? slides : 0;
    effect->size -= (model_u32)(step->slides * step->advance);
}

/* A map at the end would show only the host's copy, so devices often show theirs first. */
static void emit_ending(generator *g) {
    if (chance(g, 50)) {
        model_step sync = generate_step(g, MODEL_SYNC);
        generate_emit(g, &sync);
    }
    for (unsigned b = 0; b < g->buffers; b++)
        for (unsigned lane = 0; lane < g->program->lanes; lane++) {
            model_step peek = generate_step(g, MODEL_PEEK);
            peek.lane = lane;
            peek.places[0].buffer = b;
            peek.plan.effects[0] = access_effect(MODEL_READ);
            peek.plan.effects[0].size =
                (model_u32)least(g->program->buffers[b].size, g->shape->largest_argument);
            if (chance(g, 35))
                generate_emit(g, &peek);
        }
}

static unsigned pick_features(generator *g, unsigned offered) {
    unsigned extras = offered & g->shape->features & ~MODEL_BIT(MODEL_WITH_BASICS);
    if (extras & (extras - 1)) {
        static const unsigned percents[] = {0, 10, 25, 25, 50};
        unsigned percent = percents[below(g, 5)];
        /* Regions need the other calls that move boxes. */
        unsigned boxes = MODEL_BIT(MODEL_WITH_REGIONS) | MODEL_BIT(MODEL_WITH_SPLIT) |
                         MODEL_BIT(MODEL_WITH_STREAM) | MODEL_BIT(MODEL_WITH_COPY);
        boxes = chance(g, 40) ? boxes : 0;
        for (unsigned feature = 0; feature < MODEL_FEATURES; feature++)
            if (!chance(g, boxes & MODEL_BIT(feature) ? 75 : percent))
                extras &= ~MODEL_BIT(feature);
    }
    return extras | MODEL_BIT(MODEL_WITH_BASICS);
}

void model_generate(const model_shape *shape, unsigned features, uint64_t seed, model_program *program) {
    memset(program, 0, sizeof *program);
    generator g = {.state = seed, .shape = shape, .program = program};
    g.state = draw(&g);
    g.features = pick_features(&g, features);
    pick_devices(&g);
    pick_buffers(&g);
    for (unsigned length = 4 + below(&g, LONGEST_BODY - 3); program->count < length;) {
        model_step step = generate_step(&g, g.oversize && chance(&g, 20) ? MODEL_SPLIT : pick_call(&g));
        if (!make_step(&g, &step))
            continue;
        slide(&g, &step);
        if (step.call < MODEL_APPEND && !step.slides)
            emit_volley(&g, step);
        else
            generate_emit(&g, &step);
        if (step.plan.effects[0].kind >= MODEL_ATOMIC && chance(&g, 30))
            emit_aftermath(&g, &step);
    }
    emit_ending(&g);
}
