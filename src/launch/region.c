/* Works out the bytes that a part of a grid touches of an operand with slices or a region. */
#include "launch/infer.h"

#include <stdlib.h>

enum { FEW_BOXES = 32, MOST_BOXES = 1 << 24 };

static svmx__range slices_of(const svmx__operand *operand, svmx__range indices) {
    const svmx__slicing *slicing = &operand->slicing;
    const size_t size = operand->footprints[0].size;
    const size_t first = svmx__multiply_capped(indices.begin, slicing->stride);
    const size_t last = svmx__multiply_capped(indices.end, slicing->stride);
    const svmx__range bytes = {first - svmx__min(first, slicing->before),
                               svmx__min(svmx__add_capped(last, slicing->after), size)};
    /* A range with nothing for these indices must not seem to overlap its neighbours. */
    return bytes.begin < bytes.end ? bytes : (svmx__range){0};
}

/* Refuses a box that is wrong in itself, and gives its span's length. */
static svmx_status measure(svmx_box box, size_t *span) {
    size_t rows;
    if ((box.rows > 1 && box.pitch < box.width) || (box.planes > 1 && box.plane_pitch < box.width))
        return SVMX__INVALID("has a pitch below its width");
    if (__builtin_mul_overflow(box.rows - 1, box.pitch, &rows) ||
        __builtin_mul_overflow(box.planes - 1, box.plane_pitch, span) ||
        __builtin_add_overflow(*span, rows, span) || __builtin_add_overflow(*span, box.width, span) ||
        *span > SIZE_MAX - box.offset)
        return SVMX__INVALID("overflows");
    return SVMX_OK;
}

static bool in_order(svmx_box box) {
    return box.planes == 1 || (box.rows - 1) * box.pitch + box.width <= box.plane_pitch;
}

static svmx_status add(svmx__box_list *list, svmx_box box, const svmx__footprint *footprint) {
    size_t span;
    box.rows = svmx__max(box.rows, 1);
    box.planes = svmx__max(box.planes, 1);
    box.pitch = box.rows > 1 ? box.pitch : 0;
    box.plane_pitch = box.planes > 1 ? box.plane_pitch : 0;
    if (box.width == 0)
        return SVMX_OK;
    SVMX__TRY(measure(box, &span));
    if (box.offset + span > footprint->size)
        return SVMX__INVALID("ends at offset %zu, outside the range of %zu bytes", box.offset + span,
                             footprint->size);
    if (footprint->mode == SVMX__UPDATE && !svmx__box_is_aligned(box, 0, footprint->rule.element))
        return SVMX__INVALID("is not whole elements of %zu bytes, as an update's must be",
                             footprint->rule.element);

    /* Planes that lie among each other's rows are rows themselves, or else boxes of their own. */
    const svmx_box turned = {box.offset, box.width, box.planes, box.plane_pitch, box.rows, box.pitch};
    box = in_order(box) || !in_order(turned) ? box : turned;
    const size_t count = in_order(box) ? 1 : box.planes;
    if (count > MOST_BOXES - svmx__min(list->count, MOST_BOXES))
        return SVMX__INVALID("has planes that overlap, and so makes more than %d boxes", MOST_BOXES);
    box.planes /= count;
    for (size_t i = 0; i < count; i++)
        if (!svmx__box_list_add(list, svmx__box_normal(svmx__box_moved(box, i * box.plane_pitch))))
            return SVMX__NO_MEMORY();
    return SVMX_OK;
}

static svmx_status add_all(svmx__box_list *list, const svmx_box *boxes, size_t count,
                           const svmx__footprint *footprint, const svmx_grid *part) {
    for (const svmx_box *box = boxes; box < boxes + count; box++) {
        const svmx_status status = add(list, *box, footprint);
        if (status == SVMX_ERROR_INVALID)
            svmx__say_first("for the part of the grid from id (%zu, %zu, %zu), its mapper's box %zu (offset "
                            "%zu, width %zu, "
                            "%zu rows of pitch %zu, %zu planes of pitch %zu) ",
                            part->offset[0], part->offset[1], part->offset[2], (size_t)(box - boxes),
                            box->offset, box->width, box->rows, box->pitch, box->planes, box->plane_pitch);
        SVMX__TRY(status);
    }
    return SVMX_OK;
}

static svmx_status ask(const svmx__operand *operand, const svmx_grid *part, svmx__box_list *list) {
    const svmx__region *region = &operand->region;
    svmx_box few[FEW_BOXES] = {0};
    const size_t room = region->mapper(region->user, part, few, FEW_BOXES);
    if (room <= FEW_BOXES)
        return add_all(list, few, room, &operand->footprints[0], part);
    if (room > MOST_BOXES)
        return SVMX__INVALID("its mapper has %zu boxes for one part of the grid, and the most is %d", room,
                             MOST_BOXES);

    svmx_box *many = calloc(room, sizeof *many);
    if (!many)
        return SVMX__NO_MEMORY();
    const size_t count = region->mapper(region->user, part, many, room);
    const svmx_status status =
        count == room
            ? add_all(list, many, count, &operand->footprints[0], part)
            : SVMX__INVALID("its mapper had %zu boxes for a part of the grid, and then %zu for the same",
                            room, count);
    free(many);
    return status;
}

svmx_status svmx__operand_shape(const svmx__call *call, svmx__operand *operand, svmx__range slices,
                                svmx__box_list *list) {
    svmx__footprint *footprint = &operand->footprints[0];
    if (operand->inferred)
        return svmx__infer_boxes(call, operand, list);
    if (!operand->region.mapper) {
        footprint->touched = slices_of(operand, slices);
        return SVMX_OK;
    }
    svmx_grid part = call->grid;
    for (unsigned i = part.dims; i < 3; i++) {
        part.global[i] = 1;
        part.local[i] = part.local[0] != 0;
        part.offset[i] = 0;
    }
    list->count = 0;
    SVMX__TRY(svmx__grid_is_empty(&part) ? SVMX_OK
                                         : svmx__blame(call, operand->index, ask(operand, &part, list)));
    footprint->boxes = svmx__box_list_finish(list, &footprint->touched);
    return SVMX_OK;
}
