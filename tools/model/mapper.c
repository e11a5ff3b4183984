/* Tells svmx the boxes of a region. An effect's seed picks one of several ways to say the same bytes. */
#include "runner.h"

enum { FEWEST, EACH_ITEM, REPEATS, BACKWARDS, STYLES };

typedef struct answer {
    const model_layout *layout;
    svmx_box *boxes;
    size_t room, count;
} answer;

static void add(answer *out, svmx_box box) {
    if (out->count < out->room)
        out->boxes[out->count] = box;
    out->count++;
}

/* Repeats a box of fewer than three dimensions, and keeps its pitches in rising order. */
static svmx_box repeated(svmx_box box, size_t count, size_t pitch) {
    if (count == 1)
        return box;
    if (!box.rows || pitch < box.pitch)
        return (svmx_box){box.offset, box.width, count, pitch, box.rows, box.pitch};
    return (svmx_box){box.offset, box.width, box.rows, box.pitch, count, pitch};
}

static void add_slices(answer *out, size_t first, size_t count) {
    const model_layout *layout = out->layout;
    svmx_box box = {layout->lead + first * layout->item_pitch, layout->run};
    if (layout->item_pitch == layout->run)
        box.width *= count;
    else
        box = repeated(box, count, layout->item_pitch);
    box = repeated(box, layout->rows, layout->pitch);
    if (!box.planes) {
        add(out, repeated(box, layout->planes, layout->plane_pitch));
        return;
    }
    for (size_t plane = 0; plane < layout->planes; plane++, box.offset += layout->plane_pitch)
        add(out, box);
}

static void add_in_style(answer *out, unsigned style, size_t first, size_t end) {
    size_t count = end - first, half = count / 2;
    if (style == EACH_ITEM && count <= 8 * MODEL_GROUP) {
        for (size_t item = first; item < end; item++)
            add_slices(out, item, 1);
    } else if (style == BACKWARDS && half) {
        add_slices(out, first + half, count - half);
        add_slices(out, first, half);
    } else if (style == REPEATS && half) {
        add_slices(out, first, half + 1);
        add(out, (svmx_box){0});
        add_slices(out, first + half / 2, count - half / 2);
    } else {
        add_slices(out, first, count);
    }
}

size_t run_mapper(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const model_effect *effect = user;
    answer out = {&effect->layout, boxes, room};
    size_t slice = model_slice(out.layout), items = effect->size / slice;
    size_t first = part->offset[0], before = effect->before / slice;
    size_t end = first + part->global[0] + effect->after / slice;
    unsigned style = effect->seed & 0x100 ? FEWEST : (effect->seed >> 9) % STYLES;
    add_in_style(&out, style, first > before ? first - before : 0, end < items ? end : items);
    if (effect->flags & MODEL_WRAPS && first < before)
        add_in_style(&out, style, items + first - before, items);
    if (effect->flags & MODEL_WRAPS && end > items)
        add_in_style(&out, style, 0, end - items);
    return out.count;
}
