/* Chooses the shapes of regions, halos, and ranges of one launch that overlap. */
#include "generator.h"

enum { ATTEMPTS = 12 };

/* The distance between things of `span` bytes: no gap, the buffer's usual pitch, or one that fits nothing. */
static model_u32 pick_pitch(generator *g, size_t span, size_t usual, size_t width) {
    if (chance(g, 30))
        return (model_u32)span;
    if (usual % width == 0 && chance(g, 70))
        return (model_u32)((span + usual - 1) / usual * usual);
    return (model_u32)(span + width * (1 + below(g, chance(g, 50) ? 3 : span / width)));
}

/* Work-items may be the innermost axis, which gives column tiles, or lie between rows and planes, or beyond.
 */
static model_layout pick_layout(generator *g, size_t room, size_t items, size_t usual, size_t width) {
    model_layout layout = {.rows = 1, .planes = 1};
    if (chance(g, 65))
        layout.rows += below(g, least(room, chance(g, 80) ? 8 : 300));
    if (chance(g, 35))
        layout.planes += below(g, least(room / layout.rows, 5));
    room /= (size_t)layout.rows * layout.planes;
    layout.run = (model_u32)width * (1 + below(g, chance(g, 50) ? least(room, 4) : room));

    unsigned place = below(g, 3);
    model_u32 *pitches[] = {&layout.pitch, &layout.plane_pitch};
    for (unsigned axis = 0; axis < 3; axis++) {
        /* The pitches that are not chosen yet are 0, and add nothing. */
        size_t span = model_span(&layout, items);
        if (axis == place)
            layout.item_pitch = (model_u32)(chance(g, 45) ? span : pick_pitch(g, span, usual, width));
        else
            *pitches[axis - (axis > place)] = pick_pitch(g, span, usual, width);
    }
    return layout;
}

void generate_lead(generator *g, model_step *step, unsigned r) {
    model_effect *effect = &step->plan.effects[r];
    size_t slack = model_extent(step, r) - model_span(&effect->layout, step->plan.items);
    size_t unit = chance(g, 50) ? effect->layout.run : effect->width;
    effect->layout.lead = (model_u32)unit * below(g, least(slack / unit + 1, chance(g, 40) ? 4 : SIZE_MAX));
}

void generate_layout(generator *g, model_step *step, unsigned r) {
    model_effect *effect = &step->plan.effects[r];
    size_t extent = model_extent(step, r), items = step->plan.items;
    model_u32 slice = effect->size / step->plan.items;
    effect->layout = (model_layout){.run = slice, .rows = 1, .planes = 1, .item_pitch = slice};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        model_layout layout = pick_layout(g, extent / items / effect->width, items,
                                          g->pitches[step->places[r].buffer], effect->width);
        if (model_span(&layout, items) <= extent) {
            effect->layout = layout;
            break;
        }
    }
    effect->size = model_slice(&effect->layout) * step->plan.items;
    step->places[r].spare = extent - effect->size;
    generate_lead(g, step, r);
}

void generate_halo(generator *g, model_step *step, unsigned r) {
    model_effect *effect = &step->plan.effects[r];
    bool whole = effect->layout.run || chance(g, 30);
    model_u32 unit = whole ? effect->size / step->plan.items : effect->width;
    effect->before = unit * below(g, whole ? 4 : 100 / unit + 1);
    effect->after = unit * below(g, whole ? 4 : 100 / unit + 1);
    effect->flags |= effect->layout.run && chance(g, 40) ? MODEL_WRAPS : 0;
}

/* A read that starts and ends near the first range's ends, on either side. It is whole elements. */
static void mirror_roughly(generator *g, model_step *step) {
    model_place *place = &step->places[1];
    size_t begin = place->offset, end = begin + model_extent(step, 0), reach = (end - begin) / 2;
    if (chance(g, 60))
        begin = chance(g, 50) ? begin + below(g, reach) : begin - below(g, least(reach, begin + 1));
    if (chance(g, 60))
        end = least(end - reach + below(g, 2 * reach + 1), g->program->buffers[place->buffer].size);
    begin -= begin % step->plan.effects[0].width;
    end -= end % step->plan.effects[0].width;
    *place = (model_place){.buffer = place->buffer, .offset = begin};
    step->plan.effects[1] = access_effect(MODEL_READ);
    step->plan.effects[1].size = (model_u32)(end - begin);
}

void generate_mirror(generator *g, model_step *step) {
    model_effect *first = &step->plan.effects[0], *second = &step->plan.effects[1];
    bool update = first->kind >= MODEL_ATOMIC;
    step->places[1] = step->places[0];
    *second = access_effect(update || chance(g, 70) ? MODEL_READ : MODEL_WRITE + below(g, 2));
    if (second->kind == MODEL_READ && model_extent(step, 0) <= g->shape->largest_argument && chance(g, 40)) {
        mirror_roughly(g, step);
    } else {
        second->flags = first->flags & (MODEL_SLICED | MODEL_WRAPS);
        second->size = first->size;
        second->before = first->before;
        second->after = first->after;
        second->layout = first->layout;
        /* The same bytes, from another pointer. */
        size_t earlier = second->layout.run ? below(g, least(step->places[1].offset + 1, 300)) : 0;
        step->places[1].offset -= earlier;
        step->places[1].spare += earlier;
        second->layout.lead += (model_u32)earlier;
        if (second->kind == MODEL_READ && second->flags & MODEL_SLICED && !update && chance(g, 30))
            generate_halo(g, step, 1);
    }
    second->seed = (model_u32)draw(g);
    second->gap = second->kind == MODEL_WRITE ? 1 + below(g, 4) : 1;
    second->shift = (model_u32)(step->places[0].offset - step->places[1].offset);
    first->flags |= MODEL_MIRROR;
    second->flags |= MODEL_MIRROR;
}
