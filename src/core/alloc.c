/* The calls that make and free buffers. */
#include "check/check.h"
#include "core/access.h"
#include "core/choose.h"
#include "core/evict.h"

#include <stdlib.h>

/* No address space is this large, and no sum of two sizes below it overflows. */
static const size_t absurd = SIZE_MAX / 4;

static svmx_status check_request(size_t size, unsigned flags, unsigned allowed, const char *call) {
    if (flags & ~allowed)
        return SVMX__INVALID("%s does not take the flags 0x%x", call, flags & ~allowed);
    if (size > absurd)
        return SVMX__INVALID("a size of %zu bytes overflows the address space", size);
    return size == 0 ? SVMX__INVALID("a buffer cannot have a size of zero") : SVMX_OK;
}

/* Where a buffer's replicas live if it has no block of its own. */
static const svmx__storage *storage_for(const svmx_context *context, size_t size) {
    const svmx__storage *storage = context->storage;
    const size_t pinned = context->promised + size * context->svm_pins;
    const bool fits = size <= context->largest_svm && pinned <= context->pinned_budget / 2 &&
                      (!context->svm_pins || context->pinned + pinned <= context->pinned_budget);
    return context->forced || !storage->oversize || fits ? storage->replicas : storage->oversize;
}

static svmx_status check_pointers(const svmx_context *context, unsigned flags) {
    if (flags & SVMX_ALLOC_REPLICAS)
        return SVMX__INVALID(
            "SVMX_ALLOC_POINTERS needs one address everywhere, so it excludes SVMX_ALLOC_REPLICAS");
    if (!context->storage->oversize)
        return SVMX__FAIL(
            SVMX_ERROR_UNSUPPORTED,
            "SVMX_ALLOC_POINTERS needs SVM, but the strategy is copy; on devices that have SVM, "
            "set SVMX_STRATEGY=coarse and SVMX_CONTEXTS=shared");
    if (!svmx__one_context(context))
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "SVMX_ALLOC_POINTERS needs all devices in one cl_context; choose devices of one "
                          "platform, and set SVMX_CONTEXTS=shared");
    return SVMX_OK;
}

static svmx_status open_shared(svmx_context *context, size_t size, svmx__home *home) {
    const svmx__storage *storage = context->storage;
    const size_t largest = svmx__largest_block(&context->devices[0], storage);
    if (size > largest)
        return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY,
                          "a size of %zu bytes is above the largest SVM allocation, %zu bytes; "
                          "SVMX_STRATEGY=auto has no such limit for a buffer without pointers",
                          size, largest);
    svmx__access_begin(context);
    for (unsigned d = 0; d < context->count && !storage->in_place; d++)
        SVMX__TRY(svmx__device_make_room(&context->devices[d], svmx__round_up(size, 4)));
    return svmx__home_share(home, &context->devices[0], storage, size);
}

static svmx_status open_private(svmx_context *context, size_t size, unsigned flags, svmx__home *home) {
    SVMX__TRY(svmx__home_map(home, size));
    const svmx_status status =
        context->check && !(flags & SVMX__ALLOC_HIDDEN) ? svmx__check_guard(home) : SVMX_OK;
    if (status != SVMX_OK)
        svmx__home_close(context, home);
    return status;
}

static svmx_status allocate(svmx_context *context, size_t size, unsigned flags, void **pointer) {
    const bool pointers = flags & SVMX_ALLOC_POINTERS;
    const svmx__storage *storage = storage_for(context, size);
    svmx__home home;
    svmx__reap(context);
    SVMX__TRY(pointers ? check_pointers(context, flags) : SVMX_OK);
    /* Checking mode needs replicas to tell the devices' changes apart. */
    const bool in_place = context->storage->in_place && storage == context->storage->replicas &&
                          !(flags & SVMX_ALLOC_REPLICAS) && !context->check;
    svmx_status status = pointers || in_place ? open_shared(context, size, &home) : SVMX_ERROR_DEVICE_MEMORY;
    if (status == SVMX_OK)
        storage = context->storage;
    else if (status == SVMX_ERROR_DEVICE_MEMORY && !pointers && !(in_place && context->forced))
        status = open_private(context, size, flags, &home);
    SVMX__TRY(status);
    *pointer = home.base;
    return svmx__buffer_add(context, &home, flags, storage);
}

svmx_status svmx__alloc(svmx_context *context, size_t size, unsigned flags, void **pointer) {
    SVMX__TRY(check_request(size, flags, SVMX_ALLOC_POINTERS | SVMX_ALLOC_REPLICAS | SVMX__ALLOC_HIDDEN,
                            "svmx_alloc"));
    SVMX__RETURN_LOCKED(context, allocate(context, size, flags, pointer));
}

static void *conclude(void *pointer, svmx_status result, svmx_status *status) {
    if (status)
        *status = result;
    return result == SVMX_OK ? pointer : NULL;
}

void *svmx_alloc(svmx_context *context, size_t size, unsigned flags, svmx_status *status) {
    void *pointer = NULL;
    const svmx_status result = !context                     ? SVMX__INVALID("svmx_alloc: `context` is NULL")
                               : flags & SVMX__ALLOC_HIDDEN ? check_request(size, flags, 0, "svmx_alloc")
                                                            : svmx__alloc(context, size, flags, &pointer);
    return conclude(pointer, result, status);
}

static svmx_status add_foreign(svmx_context *context, svmx__home *home, unsigned flags) {
    /* Memory that a freed buffer had is the user's again only when that buffer is gone. */
    svmx__reap(context);
    if (home->kind == SVMX__HOME_REGISTERED && svmx__buffers_overlap(context, home->base, home->size))
        return SVMX__INVALID("%zu bytes at %p overlap a buffer of this context", home->size,
                             (void *)home->base);
    return svmx__buffer_add(context, home, flags, storage_for(context, home->size));
}

svmx_status svmx_register(svmx_context *context, void *pointer, size_t size, unsigned flags) {
    SVMX__NEED(context);
    SVMX__NEED(pointer);
    SVMX__TRY(check_request(size, flags, SVMX_READ_ONLY, "svmx_register"));
    svmx__home home = {.kind = SVMX__HOME_REGISTERED, .base = pointer, .host = pointer, .size = size};
    SVMX__RETURN_LOCKED(context, add_foreign(context, &home, flags));
}

static svmx_status open_file(svmx_context *context, const char *path, size_t size, unsigned flags,
                             svmx__home *home) {
    if (!context || !path)
        return SVMX__INVALID("svmx_open: `%s` is NULL", context ? "path" : "context");
    const bool resizes = flags & (SVMX_CREATE | SVMX_TRUNCATE);
    SVMX__TRY(check_request(size || resizes ? size : 1, flags, SVMX_READ_ONLY | SVMX_CREATE | SVMX_TRUNCATE,
                            "svmx_open"));
    if (resizes && (flags & SVMX_READ_ONLY))
        return SVMX__INVALID("a read-only file cannot be created or truncated");
    SVMX__TRY(svmx__file_open(home, path, size, flags));
    SVMX__RETURN_LOCKED(context, add_foreign(context, home, flags));
}

void *svmx_open(svmx_context *context, const char *path, size_t size, unsigned flags, svmx_status *status) {
    svmx__home home = {0};
    const svmx_status result = open_file(context, path, size, flags, &home);
    return conclude(home.base, result, status);
}

/* Brings a range home, and waits. With `all`, it also waits for whatever still reads the home. */
static svmx_status save(svmx__buffer *buffer, svmx__range range, bool all) {
    svmx__scheduler *scheduler = &buffer->context->scheduler;
    const svmx__request request = {range, SVMX__READ, SVMX__HOST,
                                   .reason = all ? "the buffer is freed" : "flush"};
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__directory_prepare(&buffer->directory, &request));
    svmx__directory_gather(&buffer->directory, &request, &deps);
    SVMX__EACH_SEGMENT(i, &buffer->directory.map, range) {
        if (all)
            svmx__hazard_order(&buffer->directory.map.at[i]->host, true, &deps);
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
    if (!svmx__link_alone(&buffer->holds))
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
    while (context->buffer_count > 0) {
        svmx__buffer *buffer = context->buffers[context->buffer_count - 1];
        SVMX__EACH(link, &buffer->holds) {
            svmx__hold *hold = SVMX__OWNER(link, svmx__hold, link);
            (hold->kind == SVMX__HOLD_MAP ? svmx__map_abandon : svmx__lease_abandon)(hold);
        }
        const size_t count = context->buffer_count;
        if (belongs_to_user(buffer))
            (void)save(buffer, (svmx__range){0, buffer->home.size}, true);
        if (context->buffer_count == count)
            svmx__buffer_remove(buffer);
    }
    svmx__scheduler_drain(&context->scheduler);
    free(context->buffers);
    context->buffers = NULL;
}

/* A hold keeps the buffer, and its file, from being freed while the lock is released. */
static svmx_status flush(svmx_context *context, const void *pointer, size_t size) {
    svmx__use use;
    SVMX__TRY(svmx__use_init(context, pointer, size, SVMX__READ, NULL, &use));
    if (use.buffer->home.kind != SVMX__HOME_FILE)
        return SVMX__INVALID("%s is not a file", svmx__buffer_name(use.buffer));
    SVMX__TRY(svmx__holds_check(use.buffer, &use.request, SVMX_HOST, true));
    svmx__hold hold = {SVMX__HOLD_MAP, use.buffer, use.request, SVMX_HOST, SVMX__IN_CALL};
    svmx__link_append(&use.buffer->holds, &hold.link);
    svmx_status status = size > 0 ? save(use.buffer, use.reach, false) : SVMX_OK;
    svmx__unlock(&context->scheduler);
    status = status == SVMX_OK ? svmx__file_flush(&use.buffer->home) : status;
    svmx__enter(context);
    svmx__link_remove(&hold.link);
    return status;
}

svmx_status svmx_flush(svmx_context *context, const void *pointer, size_t size) {
    SVMX__NEED(context);
    SVMX__RETURN_LOCKED(context, flush(context, pointer, size));
}
