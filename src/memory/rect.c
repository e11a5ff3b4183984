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

/* OpenCL wants planes of whole rows, and NVIDIA keeps a pitch in 31 bits. */
bool svmx__rect_is_legal(const svmx__rect *rect) {
    bool legal = true;
    for (size_t side = 0; side < 2 && rect->rows; side++)
        legal &= rect->pitch[side] <= INT32_MAX &&
                 (rect->planes == 1 || rect->plane_pitch[side] % rect->pitch[side] == 0);
    return legal;
}

/* SVM has no rectangles, but a buffer over it does. */
static svmx_status memory_of(svmx__block *block, cl_mem *memory) {
    *memory = NULL;
    return block ? block->storage->expose(block, memory) : SVMX_OK;
}

static svmx_status enqueue(svmx__task *task, const cl_mem memory[2], const size_t offsets[2], void *host,
                           const svmx__rect *rect) {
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
                             pitch[0], planes[0], pitch[1], planes[1], host);
    if (!memory[0])
        return SVMX__ENQUEUE(clEnqueueReadBufferRect, memory[1], CL_FALSE, origins[1], origins[0], region,
                             pitch[1], planes[1], pitch[0], planes[0], host);
    return SVMX__ENQUEUE(clEnqueueCopyBufferRect, memory[1], memory[0], origins[1], origins[0], region,
                         pitch[1], planes[1], pitch[0], planes[0]);
}

svmx_status svmx__rect_copy(svmx__task *task, svmx__address to, svmx__address from, void *host,
                            const svmx__rect *rect) {
    cl_mem memory[2] = {0};
    svmx_status status = memory_of(to.block, &memory[0]);
    status = status == SVMX_OK ? memory_of(from.block, &memory[1]) : status;
    status =
        status == SVMX_OK ? enqueue(task, memory, (size_t[]){to.offset, from.offset}, host, rect) : status;
    for (size_t side = 0; side < 2; side++)
        if (memory[side])
            (void)clReleaseMemObject(memory[side]); /* the block has a reference too */
    return status;
}
