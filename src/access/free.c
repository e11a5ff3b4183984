/* The calls that write buffers back, and free them. */
#include "access/access.h"
#include "access/save.h"
#include "memory/notice.h"
#include "memory/owner.h"
#include "memory/release.h"

/* A transfer that is planned after a kernel has failed leaves that kernel's range out, and saves the rest. */
static svmx_status save_what_is_good(svmx__buffer *buffer) {
    svmx__scheduler *scheduler = &buffer->context->scheduler;
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__directory_pending(&buffer->directory, (svmx__range){0, buffer->host.size}, &deps);
    SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    (void)svmx__scheduler_wait(scheduler, task);
    const svmx_status status = svmx__save_all(buffer, svmx__scheduler_wait);
    if (buffer->host.kind->commit && svmx__owner_has_written(&buffer->host))
        SVMX__TRY(buffer->host.kind->commit(&buffer->host));
    return status;
}

/* Whether a task may still touch host memory, which must then not go back to the user. */
static bool host_in_use(svmx__buffer *buffer) {
    SVMX__EACH_SEGMENT(segment, &buffer->directory.map, ((svmx__range){0, buffer->host.size})) {
        if (svmx__hazard_pending(&segment->host))
            return true;
    }
    return false;
}

/* An open range keeps other threads away while the lock is released. */
static svmx_status finish(svmx__buffer *buffer, const svmx__request *all, bool *kept) {
    svmx__open_range open = {SVMX__BY_MAP, buffer, *all, SVMX_HOST, SVMX__IN_CALL};
    const bool saves = buffer->host.kind->users;
    svmx__open_range_add(&open);
    const svmx_status saved = saves ? save_what_is_good(buffer) : SVMX_OK;
    *kept = saved != SVMX_OK && (svmx__save_is_owed(buffer) || host_in_use(buffer));
    const svmx_status status = saved == SVMX_OK ? svmx__audit(buffer, svmx__scheduler_wait) : saved;
    svmx__open_range_remove(&open);
    return status;
}

/* Another owner may have the bytes at once, though the buffer itself goes only when its tasks have ended. */
static void remove_buffer(svmx__buffer *buffer) {
    svmx__notices_detach(buffer);
    if (buffer->host.kind->users)
        svmx__owner_close(&buffer->host);
    svmx__buffer_remove(buffer);
}

/* Whether the buffer's end leaves changes in a file, or in the user's own memory. */
static bool hands_back(const svmx__buffer *buffer) {
    return buffer->host.kind->users && svmx__owner_has_written(&buffer->host);
}

static svmx_status free_buffer(svmx_context *context, void *pointer) {
    svmx__buffer *buffer;
    svmx__request request = {.mode = SVMX__WRITE};
    bool kept;
    SVMX__TRY(svmx__buffer_find(context, pointer, 1, &buffer, &request.range));
    if (request.range.begin > 0)
        return SVMX__INVALID(
            "the pointer %p is interior: it is %zu bytes inside %s, and svmx_free takes a buffer's start",
            pointer, request.range.begin, svmx__buffer_name(buffer));
    request.range.end = buffer->host.size;
    SVMX__TRY(context->hooks->settle_pieces(context, buffer, request.range, true,
                                            buffer->host.kind->users ? SVMX__IF_WRITTEN : SVMX__AT_ONCE));
    SVMX__TRY(svmx__open_ranges_check(buffer, &request, SVMX_HOST, true));
    if (svmx__open_range_any(buffer))
        return SVMX__FAIL(SVMX_ERROR_BUSY, "%s has an open map of no bytes", svmx__buffer_name(buffer));
    svmx_status status = finish(buffer, &request, &kept);
    if (kept) {
        svmx__say_first("%s is not freed, and svmx_free may be tried again: ", svmx__buffer_name(buffer));
        return status;
    }
    if (status == SVMX_OK)
        status = svmx__notice_take(buffer, request.range,
                                   hands_back(buffer) ? SVMX__OTHER_FAULTS : SVMX__NO_OTHERS);
    const bool must_unpin = buffer->host.kind->users && buffer->host.pins;
    remove_buffer(buffer);
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++)
        if (device->updated == 0)
            svmx__scratch_clear(device);
    svmx__reap(context);
    if (must_unpin) /* the user may free that memory next */
        (void)svmx__releases_wait(context);
    return status;
}

svmx_status svmx_free(svmx_context *context, void *pointer) {
    SVMX__USE(context);
    if (!pointer)
        return SVMX_OK;
    SVMX__RETURN_LOCKED(context, free_buffer(context, pointer));
}

void svmx__buffers_free_all(svmx_context *context) {
    while (context->buffers.root) {
        svmx__buffer *buffer = SVMX__OWNER(context->buffers.root, svmx__buffer, node);
        const svmx__request all = {{0, buffer->host.size}, SVMX__WRITE};
        bool kept;
        for (svmx__open_range *open; (open = svmx__open_range_any(buffer));)
            (open->kind == SVMX__BY_MAP ? svmx__map_abandon : svmx__lease_abandon)(open);
        svmx_status status = finish(buffer, &all, &kept);
        if (kept) /* the user cannot try again */
            status = finish(buffer, &all, &kept);
        if (status != SVMX_OK && hands_back(buffer))
            svmx__print_loss(buffer);
        svmx__buffer_remove(buffer);
    }
    svmx__scheduler_drain(&context->scheduler);
}

/*
 * After a flush, other owners may read a range. They may write it too if no device has a copy that would go
 * stale, and no map is open.
 */
static void share(svmx__buffer *buffer, svmx__range range) {
    svmx__segments *map = &buffer->directory.map;
    bool in_use = svmx__tree_overlap(&buffer->open_ranges[1], range);
    SVMX__EACH_SEGMENT(segment, map, range) {
        in_use |= segment->holders != SVMX__AT(SVMX__HOST) || segment->epoch.members ||
                  svmx__hazard_pending(&segment->host);
    }
    if (!in_use) {
        SVMX__EACH_SEGMENT(segment, map, range) {
            segment->uniform = false;
        }
        svmx__access_changed(buffer, range);
    }
    svmx__owner_reduce(buffer, range, in_use);
}

/* An open range keeps the buffer, and its file, from being freed while the lock is released. */
static svmx_status flush(svmx_context *context, const void *pointer, size_t size) {
    svmx__use use;
    SVMX__TRY(svmx__use_init(context, pointer, size, SVMX__READ, NULL, &use));
    if (!use.buffer->host.kind->flush)
        return SVMX__INVALID("%s is not a file", svmx__buffer_name(use.buffer));
    SVMX__TRY(svmx__open_ranges_check(use.buffer, &use.request, SVMX_HOST, true));
    svmx__open_range open = {SVMX__BY_MAP, use.buffer, use.request, SVMX_HOST, SVMX__IN_CALL};
    svmx__open_range_add(&open);
    svmx_status status = size > 0 ? svmx__save_range(use.buffer, use.reach, svmx__scheduler_wait) : SVMX_OK;
    svmx__unlock(&context->scheduler);
    status = status == SVMX_OK ? use.buffer->host.kind->flush(&use.buffer->host, use.reach) : status;
    svmx__enter(context);
    svmx__open_range_remove(&open);
    if (status != SVMX_OK || size == 0)
        return status;
    share(use.buffer, use.reach);
    return svmx__notice_take(use.buffer, use.reach, SVMX__OTHER_FAULTS);
}

svmx_status svmx_flush(svmx_context *context, const void *pointer, size_t size) {
    SVMX__USE(context);
    SVMX__RETURN_LOCKED(context, flush(context, pointer, size));
}
