/* The calls that write buffers back, and free them. */
#include "core/access.h"

#include <stdlib.h>

/* Brings a range home, and waits. With `all`, it also waits for whatever still reads the home. */
static svmx_status save(svmx__buffer *buffer, svmx__range range, bool all) {
    svmx__scheduler *scheduler = &buffer->context->scheduler;
    const svmx__request request = {range, SVMX__READ, SVMX__HOST,
                                   .reason = all ? "the buffer is freed" : "flush"};
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__directory_prepare(&buffer->directory, &request));
    svmx__directory_gather(&buffer->directory, &request, &deps);
    SVMX__EACH_SEGMENT(segment, &buffer->directory.map, range) {
        if (all)
            svmx__hazard_order(&segment->host, true, &deps);
    }
    SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    if (all)
        svmx__buffer_remove(buffer);
    return svmx__scheduler_wait(scheduler, task);
}

static bool belongs_to_user(const svmx__buffer *buffer) {
    return buffer->home.kind == SVMX__HOME_REGISTERED || buffer->home.kind == SVMX__HOME_FILE;
}

static svmx_status free_buffer(svmx_context *context, void *pointer) {
    svmx__buffer *buffer;
    svmx__request request = {.mode = SVMX__WRITE};
    SVMX__TRY(svmx__buffer_find(context, pointer, 1, &buffer, &request.range));
    if (request.range.begin > 0)
        return SVMX__INVALID(
            "the pointer %p is interior: it is %zu bytes inside %s, and svmx_free takes a buffer's start",
            pointer, request.range.begin, svmx__buffer_name(buffer));
    request.range.end = buffer->home.size;
    SVMX__TRY(svmx__holds_check(buffer, &request, SVMX_HOST, belongs_to_user(buffer)));
    if (svmx__hold_any(buffer))
        return SVMX__FAIL(SVMX_ERROR_BUSY, "%s has an open map of no bytes", svmx__buffer_name(buffer));
    svmx_status status = SVMX_OK;
    if (belongs_to_user(buffer))
        status = save(buffer, request.range, true);
    else
        svmx__buffer_remove(buffer);
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++)
        if (device->updated == 0)
            svmx__scratch_clear(device);
    svmx__reap(context);
    return status;
}

svmx_status svmx_free(svmx_context *context, void *pointer) {
    SVMX__NEED(context);
    if (!pointer)
        return SVMX_OK;
    SVMX__RETURN_LOCKED(context, free_buffer(context, pointer));
}

void svmx__buffers_free_all(svmx_context *context) {
    while (context->buffers.root) {
        svmx__buffer *buffer = SVMX__OWNER(context->buffers.root, svmx__buffer, node);
        for (svmx__hold *hold; (hold = svmx__hold_any(buffer));) {
            (hold->kind == SVMX__HOLD_MAP ? svmx__map_abandon : svmx__lease_abandon)(hold);
        }
        const size_t count = context->buffers.count;
        if (belongs_to_user(buffer))
            (void)save(buffer, (svmx__range){0, buffer->home.size}, true);
        if (context->buffers.count == count)
            svmx__buffer_remove(buffer);
    }
    svmx__scheduler_drain(&context->scheduler);
}

/* A hold keeps the buffer, and its file, from being freed while the lock is released. */
static svmx_status flush(svmx_context *context, const void *pointer, size_t size) {
    svmx__use use;
    SVMX__TRY(svmx__use_init(context, pointer, size, SVMX__READ, NULL, &use));
    if (use.buffer->home.kind != SVMX__HOME_FILE)
        return SVMX__INVALID("%s is not a file", svmx__buffer_name(use.buffer));
    SVMX__TRY(svmx__holds_check(use.buffer, &use.request, SVMX_HOST, true));
    svmx__hold hold = {SVMX__HOLD_MAP, use.buffer, use.request, SVMX_HOST, SVMX__IN_CALL};
    svmx__hold_add(&hold);
    svmx_status status = size > 0 ? save(use.buffer, use.reach, false) : SVMX_OK;
    svmx__unlock(&context->scheduler);
    status = status == SVMX_OK ? svmx__file_flush(&use.buffer->home) : status;
    svmx__enter(context);
    svmx__hold_remove(&hold);
    return status;
}

svmx_status svmx_flush(svmx_context *context, const void *pointer, size_t size) {
    SVMX__NEED(context);
    SVMX__RETURN_LOCKED(context, flush(context, pointer, size));
}
