#include "memory/rect.h"

#include "memory/context.h"

svmx__rect svmx__rect_of(svmx_box box, bool target_packed, bool source_packed) {
    const size_t plane = box.width * box.rows;
    if (svmx__box_is_run(box))
        return (svmx__rect){0};
    return (svmx__rect){box.width,
                        box.rows,
                        box.planes,
                        {target_packed ? box.width : box.pitch, source_packed ? box.width : box.pitch},
                        {target_packed ? plane : box.plane_pitch, source_packed ? plane : box.plane_pitch}};
}

/* How many of the planes, or else of the rows, one command can have. */
static size_t legal_slabs(const svmx__rect_copy *copy, size_t count, const size_t *strides) {
    const svmx__rect *rect = &copy->rect;
    for (size_t side = 0; side < 2; side++) {
        const svmx__address end = copy->ends[side];
        /* OpenCL wants planes of whole rows, and CUDA keeps a pitch in 31 bits. */
        if (rect->pitch[side] > INT32_MAX || strides[side] % rect->pitch[side] != 0)
            return 1;
        /* NVIDIA refuses a last row or plane whose pitch, used or not, runs past the end of the object. */
        if (end.block)
            count = svmx__min(count, end.block->size / strides[side] - end.offset / strides[side]);
    }
    return svmx__max(count, 1);
}

/* Within one object, drivers look for an overlap by coordinates, so no row may run past its pitch. */
static size_t legal_width(const svmx__rect_copy *copy) {
    size_t width = copy->rect.width;
    for (size_t side = 0; side < 2 && copy->ends[0].block == copy->ends[1].block; side++)
        width = svmx__min(width, copy->rect.pitch[side] - copy->ends[side].offset % copy->rect.pitch[side]);
    return width;
}

static void advance(svmx__rect_copy *copy, size_t count, const size_t *strides) {
    for (size_t side = 0; side < 2; side++) {
        if (copy->ends[side].block)
            copy->ends[side].offset += count * strides[side];
        else
            copy->host += count * strides[side];
    }
}

bool svmx__rect_divide(svmx__rect_copy *rest, svmx__rect_copy *first) {
    const bool planes = rest->rect.planes > 1;
    size_t *left = planes ? &rest->rect.planes : &rest->rect.rows;
    const size_t *strides = planes ? rest->rect.plane_pitch : rest->rect.pitch;
    size_t count = legal_slabs(rest, *left, strides);
    *first = *rest;
    if (count < *left) {
        *(planes ? &first->rect.planes : &first->rect.rows) = count;
        *left -= count;
        advance(rest, count, strides);
    } else if (*left > 1 && (count = legal_width(rest)) < rest->rect.width) {
        first->rect.width = count;
        rest->rect.width -= count;
        advance(rest, count, (size_t[]){1, 1});
    } else {
        return false;
    }
    return true;
}

/* SVM has no rectangles, but a buffer over it does. */
static svmx_status memory_of(svmx__block *block, cl_mem *memory) {
    *memory = NULL;
    return block ? block->storage->expose(block, memory) : SVMX_OK;
}

static svmx_status enqueue(svmx__task *task, const cl_mem memory[2], const svmx__rect_copy *copy) {
    const svmx__rect *rect = &copy->rect;
    const size_t offsets[2] = {copy->ends[0].offset, copy->ends[1].offset};
    const size_t region[3] = {rect->width, rect->rows, rect->planes};
    const size_t *pitch = rect->pitch;
    size_t origins[2][3];
    size_t planes[2];
    for (size_t side = 0; side < 2; side++) {
        planes[side] = rect->planes > 1 ? rect->plane_pitch[side] : 0;
        origins[side][2] = planes[side] ? offsets[side] / planes[side] : 0;
        origins[side][1] = (offsets[side] - origins[side][2] * planes[side]) / pitch[side];
        origins[side][0] = offsets[side] % pitch[side];
    }
    if (!memory[1])
        return SVMX__ENQUEUE(clEnqueueWriteBufferRect, memory[0], CL_FALSE, origins[0], origins[1], region,
                             pitch[0], planes[0], pitch[1], planes[1], copy->host);
    if (!memory[0])
        return SVMX__ENQUEUE(clEnqueueReadBufferRect, memory[1], CL_FALSE, origins[1], origins[0], region,
                             pitch[1], planes[1], pitch[0], planes[0], copy->host);
    return SVMX__ENQUEUE(clEnqueueCopyBufferRect, memory[1], memory[0], origins[1], origins[0], region,
                         pitch[1], planes[1], pitch[0], planes[0]);
}

svmx_status svmx__rect_enqueue(svmx__task *task, svmx__rect_copy copy) {
    cl_mem memory[2] = {0};
    svmx_status status = memory_of(copy.ends[0].block, &memory[0]);
    status = status == SVMX_OK ? memory_of(copy.ends[1].block, &memory[1]) : status;
    status = status == SVMX_OK ? enqueue(task, memory, &copy) : status;
    for (size_t side = 0; side < 2; side++)
        if (memory[side])
            (void)clReleaseMemObject(memory[side]); /* the block has a reference too */
    return status;
}
