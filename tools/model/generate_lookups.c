/* Chooses indexed reads and gathers. A program returns to one, so that svmx uses its list again or sees that
 * the indices have changed. */
#include "generator.h"

/* Cuts range `r` down to `count` elements. A region keeps the bytes, and spreads its slices over them. */
static void cut(generator *g, model_step *step, unsigned r, size_t count) {
    model_effect *effect = &step->plan.effects[r];
    model_u32 extent = effect->size, items = step->plan.items;
    effect->size = (model_u32)count * effect->width;
    if (!(effect->flags & MODEL_SLICED) || !has(g, MODEL_WITH_REGIONS) || chance(g, 50))
        return;
    effect->layout =
        (model_layout){.run = effect->size / items, .rows = 1, .planes = 1, .item_pitch = extent / items};
    step->places[r].spare = extent - effect->size;
    generate_lead(g, step, r);
}

static bool pick_ranges(generator *g, model_step *step) {
    static const model_u32 widths[] = {1, 3, 4, 4, 8, 12, 16, 100};
    if (step->call == MODEL_INDEXED && chance(g, 60))
        step->spread = has(g, MODEL_WITH_STREAM) && chance(g, 30) ? MODEL_STREAM
                       : has(g, MODEL_WITH_SPLIT)                 ? MODEL_SPLIT
                                                                  : MODEL_LAUNCH;
    bool sliced = step->spread != MODEL_LAUNCH || (step->call == MODEL_INDEXED && chance(g, 20));
    size_t unit = sliced ? step->plan.items : 1, count = unit * (1 + below(g, sliced ? 6 : 300));
    model_effect table = {.kind = MODEL_READ, .width = widths[below(g, 8)]};
    model_effect list = {.kind = MODEL_READ, .type = MODEL_U32 + below(g, 4)};
    model_effect to = {.kind = MODEL_OVERWRITE, .width = table.width};
    list.width = model_type_width(list.type);
    list.flags = to.flags = sliced ? MODEL_SLICED : 0;
    size_t most = g->shape->largest_argument;
    if (!generate_range(g, step, 0, table, table.width,
                        step->call == MODEL_GATHER ? g->shape->largest_large : most) ||
        !generate_range(g, step, 1, list, unit * list.width, least(count * list.width, most)) ||
        !generate_range(g, step, 2, to, unit * to.width, least(count * to.width, most)))
        return false;
    count = least(step->plan.effects[1].size / list.width, step->plan.effects[2].size / to.width);
    cut(g, step, 1, count);
    cut(g, step, 2, count);
    return true;
}

/* Writes all of the indices, or changes some. Now and then one lies just outside the table. */
static void emit_indices(generator *g, const model_step *lookup, bool all) {
    const model_effect *table = &lookup->plan.effects[0], *list = &lookup->plan.effects[1];
    size_t count = model_extent(lookup, 1) / list->width, first = all ? 0 : below(g, count);
    model_step step = generate_step(g, chance(g, 50) ? MODEL_MAP : MODEL_LAUNCH);
    model_effect *effect = &step.plan.effects[0];
    *effect = access_effect(MODEL_OVERWRITE);
    effect->bound = table->size / table->width + chance(g, 10);
    /* This can only make an index smaller, and leaves an epoch open. */
    if (!all && step.call == MODEL_LAUNCH && chance(g, 50) &&
        g->shape->ops[list->type] & MODEL_BIT(MODEL_AND))
        *effect = (model_effect){.kind = MODEL_ATOMIC, .op = MODEL_AND, .width = list->width};
    effect->type = list->type;
    effect->size = (model_u32)(all ? count : 1 + below(g, count - first)) * list->width;
    effect->seed = (model_u32)draw(g);
    effect->gap = 1;
    step.places[0] = (model_place){lookup->places[1].buffer, lookup->places[1].offset + first * list->width};
    generate_emit(g, &step);
}

bool generate_lookup(generator *g, model_step *step) {
    if (g->lookup.call == step->call && chance(g, 70)) {
        g->lookup.lane = chance(g, 50) ? step->lane : g->lookup.lane;
        g->lookup.variant = chance(g, 50) ? step->variant : g->lookup.variant;
        *step = g->lookup;
        if (chance(g, 60))
            emit_indices(g, step, chance(g, 40));
        return true;
    }
    if (!pick_ranges(g, step))
        return false;
    g->lookup = *step;
    emit_indices(g, step, true);
    return true;
}
