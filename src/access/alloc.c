/* The calls that allocate a buffer, and name one. */
#include "access/access.h"
#include "memory/backlog.h"
#include "memory/evict.h"

#include <stdlib.h>

/* No address space is this large, and no sum of two sizes below it overflows. */
static const size_t absurd = SIZE_MAX / 4;

svmx_status svmx__check_request(size_t size, unsigned flags, unsigned allowed, const char *call) {
    if (flags & ~allowed)
        return SVMX__INVALID("%s does not take the flags 0x%x", call, flags & ~allowed);
    if (size > absurd)
        return SVMX__INVALID("a size of %zu bytes overflows the address space", size);
    return size == 0 ? SVMX__INVALID("a buffer cannot have a size of zero") : SVMX_OK;
}

static svmx_status open_svm(svmx_context *context, size_t size, bool pointers, svmx__host_memory *host) {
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
    return svmx__host_open_svm(context, host, size, pointers);
}

static svmx_status open_private(svmx_context *context, size_t size, unsigned flags, svmx__host_memory *host) {
    if (context->check && !(flags & SVMX__ALLOC_HIDDEN))
        return context->hooks->open_guarded(host, size);
    return svmx__host_open(context, host, size);
}

static svmx_status allocate(svmx_context *context, size_t size, unsigned flags, void **pointer) {
    const bool pointers = flags & SVMX_ALLOC_POINTERS;
    const svmx__storage *storage = svmx__storage_for(context, size);
    svmx__host_memory host;
    svmx__reap(context);
    SVMX__TRY(svmx__backlog_limit(context));
    if (pointers && (flags & SVMX_ALLOC_REPLICAS))
        return SVMX__INVALID(
            "SVMX_ALLOC_POINTERS needs one address everywhere, so it excludes SVMX_ALLOC_REPLICAS");
    if (pointers && context->no_pointers[0])
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "SVMX_ALLOC_POINTERS needs %s", context->no_pointers);
    /* Checking mode needs replicas to tell the devices' changes apart. */
    const bool in_place = context->storage->in_place && storage == context->storage->replicas &&
                          !(flags & SVMX_ALLOC_REPLICAS) && !context->check;
    svmx_status status =
        pointers || in_place ? open_svm(context, size, pointers, &host) : SVMX_ERROR_DEVICE_MEMORY;
    if (status == SVMX_OK)
        storage = context->storage;
    else if (status == SVMX_ERROR_DEVICE_MEMORY && !pointers && !(in_place && context->forced))
        status = open_private(context, size, flags, &host);
    SVMX__TRY(status);
    *pointer = host.base;
    return svmx__buffer_add(context, &host, flags, storage);
}

svmx_status svmx__alloc(svmx_context *context, size_t size, unsigned flags, void **pointer) {
    SVMX__TRY(svmx__check_request(size, flags, SVMX_ALLOC_POINTERS | SVMX_ALLOC_REPLICAS | SVMX__ALLOC_HIDDEN,
                                  "svmx_alloc"));
    SVMX__RETURN_LOCKED(context, allocate(context, size, flags, pointer));
}

/* The host may touch such memory only inside a map, so it starts in one, which its first use closes. */
static svmx_status map_until_used(svmx_context *context, void *pointer, size_t size) {
    svmx__open_range *mapping;
    const svmx_status status = svmx__map_begin(context, pointer, size, SVMX_OVERWRITE, &mapping);
    if (status != SVMX_OK) {
        svmx__enter(context);
        svmx__buffer_remove(svmx__buffer_at(context, pointer));
        return svmx__leave(context, status);
    }
    memset(pointer, 0, size);
    svmx__enter(context);
    mapping->state = SVMX__UNTIL_USED;
    mapping->buffer->first_map = mapping;
    return svmx__leave(context, SVMX_OK);
}

static svmx_status alloc_for_user(svmx_context *context, size_t size, unsigned flags, void **pointer) {
    SVMX__TRY(svmx__check_process());
    SVMX__TRY(flags & SVMX__ALLOC_HIDDEN ? svmx__check_request(size, flags, 0, "svmx_alloc") : SVMX_OK);
    SVMX__TRY(svmx__alloc(context, size, flags, pointer));
    return (flags & SVMX_ALLOC_POINTERS) && !context->storage->in_place
               ? map_until_used(context, *pointer, size)
               : SVMX_OK;
}

void *svmx_alloc(svmx_context *context, size_t size, unsigned flags, svmx_status *status) {
    void *pointer = NULL;
    const svmx_status result = context ? alloc_for_user(context, size, flags, &pointer)
                                       : SVMX__INVALID("svmx_alloc: `context` is NULL");
    if (status)
        *status = result;
    return result == SVMX_OK ? pointer : NULL;
}

static svmx_status set_name(svmx_context *context, const void *pointer, const char *name) {
    svmx__buffer *buffer;
    svmx__range range;
    SVMX__TRY(svmx__buffer_find(context, pointer, 1, &buffer, &range));
    char *copy = strdup(name);
    if (!copy)
        return SVMX__NO_MEMORY();
    free(buffer->name);
    buffer->name = copy;
    return SVMX_OK;
}

svmx_status svmx_set_name(svmx_context *context, const void *pointer, const char *name) {
    SVMX__USE(context);
    SVMX__NEED(name);
    SVMX__RETURN_LOCKED(context, set_name(context, pointer, name));
}
