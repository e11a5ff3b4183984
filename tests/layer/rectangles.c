/* Reads, writes and copies of rectangles, with the specification's rules on their pitches and bounds. */
#include "layer.h"

/* One side of a transfer. */
typedef struct rectangle {
    size_t offset, end;
    size_t row, plane; /* Of its origin. */
    layout shape;
} rectangle;

static void refuse(enqueue *e, cl_int status, const char *why) {
    violation(LAYER_INVALID, "%s was given %s", e->command->call, why);
    e->status = status;
}

/* Says false if the offset of a byte does not fit a size_t. */
static bool offset_of(const layout *shape, size_t x, size_t y, size_t z, size_t *offset) {
    return !__builtin_mul_overflow(y, shape->pitch, &y) &&
           !__builtin_mul_overflow(z, shape->plane_pitch, &z) && !__builtin_add_overflow(x, y, offset) &&
           !__builtin_add_overflow(*offset, z, offset);
}

/* What is wrong with one side's arguments, or NULL. */
static const char *measure(rectangle *self, const size_t *origin, const size_t *region, size_t pitch,
                           size_t plane_pitch) {
    layout *shape = &self->shape;
    size_t plane;
    size_t span;
    if (!origin || !region || !region[0] || !region[1] || !region[2])
        return "no origin, or an empty region";
    self->row = origin[1];
    self->plane = origin[2];
    *shape = (layout){region[0], region[1], pitch ? pitch : region[0], region[2]};
    if (shape->pitch < shape->width)
        return "a row pitch below the region's width";
    if (__builtin_mul_overflow(shape->rows, shape->pitch, &plane))
        return "a region that overflows";
    shape->plane_pitch = plane_pitch ? plane_pitch : plane;
    if (shape->plane_pitch < plane || shape->plane_pitch % shape->pitch != 0)
        return "a slice pitch that is below the region's rows, or is no multiple of the row pitch";
    if (!offset_of(shape, origin[0], origin[1], origin[2], &self->offset) ||
        !offset_of(shape, shape->width, shape->rows - 1, shape->planes - 1, &span) ||
        __builtin_add_overflow(self->offset, span, &self->end))
        return "a region that overflows";
    return NULL;
}

static rectangle rectangle_of(enqueue *e, const size_t *origin, const size_t *region, size_t pitch,
                              size_t plane_pitch) {
    rectangle self = {0};
    const char *mistake = measure(&self, origin, region, pitch, plane_pitch);
    if (mistake && e->status == CL_SUCCESS)
        refuse(e, CL_INVALID_VALUE, mistake);
    return self;
}

/* NVIDIA counts the last row, and the last of several planes, with all of its pitch. */
static bool pitches_fit(const rectangle *side, size_t size) {
    const layout *shape = &side->shape;
    return side->row + shape->rows <= size / shape->pitch &&
           (shape->planes == 1 || side->plane + shape->planes <= size / shape->plane_pitch);
}

static memory *use_buffer(enqueue *e, cl_mem handle, const rectangle *side, use_mode mode) {
    if (e->status != CL_SUCCESS)
        return NULL;
    memory *target = enqueue_use_buffer(e, handle, side->offset, side->end - side->offset, mode);
    if (target)
        e->command->uses[e->command->use_count - 1].shape = side->shape;
    else if (e->status == CL_INVALID_VALUE)
        refuse(e, CL_INVALID_VALUE, "a region that passes the end of its buffer");
    if (target && !pitches_fit(side, target->size))
        refuse(e, CL_INVALID_VALUE, "a last row or slice whose pitch passes the end of its buffer");
    return target;
}

static void use_host(enqueue *e, const void *host, const rectangle *side, use_mode mode) {
    if (e->status == CL_SUCCESS && !host)
        refuse(e, CL_INVALID_VALUE, "no host memory");
    if (e->status == CL_SUCCESS &&
        memory_straddles_pin((uintptr_t)host + side->offset, (uintptr_t)host + side->end))
        refuse(e, CL_INVALID_VALUE, "host memory that is only partly in one pinned buffer");
    if (e->status != CL_SUCCESS)
        return;
    enqueue_use(e, NULL, (uintptr_t)host + side->offset, side->end - side->offset, mode)->shape = side->shape;
    enqueue_check_host(e, (const char *)host + side->offset);
}

static cl_int CL_API_CALL read_rect(cl_command_queue q, cl_mem buffer, cl_bool blocking, const size_t *origin,
                                    const size_t *host_origin, const size_t *region, size_t row, size_t slice,
                                    size_t host_row, size_t host_slice, void *host, WAITS) {
    enqueue e = enqueue_begin("clEnqueueReadBufferRect", q, count, waits);
    const rectangle from = rectangle_of(&e, origin, region, row, slice);
    const rectangle to = rectangle_of(&e, host_origin, region, host_row, host_slice);
    enqueue_moves(&e, use_buffer(&e, buffer, &from, USE_READ), NULL, layout_bytes(&from.shape));
    use_host(&e, host, &to, USE_WRITE);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueReadBufferRect(q, buffer, CL_FALSE, origin, host_origin, region, row,
                                                   slice, host_row, host_slice, host, 0, NULL, &e.event);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL write_rect(cl_command_queue q, cl_mem buffer, cl_bool blocking,
                                     const size_t *origin, const size_t *host_origin, const size_t *region,
                                     size_t row, size_t slice, size_t host_row, size_t host_slice,
                                     const void *host, WAITS) {
    enqueue e = enqueue_begin("clEnqueueWriteBufferRect", q, count, waits);
    const rectangle to = rectangle_of(&e, origin, region, row, slice);
    const rectangle from = rectangle_of(&e, host_origin, region, host_row, host_slice);
    enqueue_moves(&e, NULL, use_buffer(&e, buffer, &to, USE_WRITE), layout_bytes(&to.shape));
    use_host(&e, host, &from, USE_READ);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueWriteBufferRect(q, buffer, CL_FALSE, origin, host_origin, region, row,
                                                    slice, host_row, host_slice, host, 0, NULL, &e.event);
    return enqueue_end(&e, blocking, event);
}

/* Within one buffer, the specification wants equal pitches, though it lists an error only if both differ. */
static void check_sides(enqueue *e) {
    if (e->status != CL_SUCCESS)
        return;
    const use *from = &e->command->uses[0];
    const use *to = &e->command->uses[1];
    if (from->memory == to->memory &&
        (from->shape.pitch != to->shape.pitch || from->shape.plane_pitch != to->shape.plane_pitch))
        refuse(e, CL_INVALID_VALUE, "different pitches in one buffer");
    else if (from->memory->root == to->memory->root && uses_share_a_byte(from, to))
        refuse(e, CL_MEM_COPY_OVERLAP, "regions that overlap");
}

static cl_int CL_API_CALL copy_rect(cl_command_queue q, cl_mem from, cl_mem to, const size_t *from_origin,
                                    const size_t *to_origin, const size_t *region, size_t from_row,
                                    size_t from_slice, size_t to_row, size_t to_slice, WAITS) {
    enqueue e = enqueue_begin("clEnqueueCopyBufferRect", q, count, waits);
    const rectangle read = rectangle_of(&e, from_origin, region, from_row, from_slice);
    const rectangle written = rectangle_of(&e, to_origin, region, to_row, to_slice);
    const memory *source = use_buffer(&e, from, &read, USE_READ);
    enqueue_moves(&e, source, use_buffer(&e, to, &written, USE_WRITE), layout_bytes(&read.shape));
    check_sides(&e);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueCopyBufferRect(q, from, to, from_origin, to_origin, region, from_row,
                                                   from_slice, to_row, to_slice, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

void rectangles_install(cl_icd_dispatch *table) {
    table->clEnqueueReadBufferRect = read_rect;
    table->clEnqueueWriteBufferRect = write_rect;
    table->clEnqueueCopyBufferRect = copy_rect;
}
