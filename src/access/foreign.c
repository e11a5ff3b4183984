/* Buffers of bytes that the user owns: registered memory, and files. */
#include "access/access.h"
#include "memory/owner.h"

static svmx_status add_foreign(svmx_context *context, svmx__host_memory *host, unsigned flags) {
    /* Memory that a freed buffer had is the user's again only when that buffer is gone. */
    svmx__reap(context);
    if (!host->kind->on_disk && svmx__buffers_overlap(context, host->base, host->size)) {
        svmx__owner_close(host);
        return SVMX__INVALID("%zu bytes at %p overlap a buffer of this context", host->size,
                             (void *)host->base);
    }
    return svmx__buffer_add(context, host, flags, svmx__storage_for(context, host->size));
}

svmx_status svmx_register(svmx_context *context, void *pointer, size_t size, unsigned flags) {
    SVMX__USE(context);
    SVMX__NEED(pointer);
    SVMX__TRY(svmx__check_request(size, flags, SVMX_READ_ONLY, "svmx_register"));
    svmx__host_memory host = {
        .kind = &svmx__host_registered, .base = pointer, .bytes = pointer, .size = size};
    SVMX__TRY(svmx__owner_of_memory(&host));
    SVMX__RETURN_LOCKED(context, add_foreign(context, &host, flags));
}

static svmx_status open_file(svmx_context *context, const char *path, size_t size, unsigned flags,
                             svmx__host_memory *host) {
    if (!context || !path)
        return SVMX__INVALID("svmx_open: `%s` is NULL", context ? "path" : "context");
    SVMX__TRY(svmx__check_process());
    const bool resizes = flags & (SVMX_CREATE | SVMX_TRUNCATE);
    SVMX__TRY(svmx__check_request(size || resizes ? size : 1, flags,
                                  SVMX_READ_ONLY | SVMX_CREATE | SVMX_TRUNCATE, "svmx_open"));
    if (resizes && (flags & SVMX_READ_ONLY))
        return SVMX__INVALID("a read-only file cannot be created or truncated");
    SVMX__TRY(svmx__host_open_file(context, host, path, size, flags));
    SVMX__RETURN_LOCKED(context, add_foreign(context, host, flags));
}

void *svmx_open(svmx_context *context, const char *path, size_t size, unsigned flags, svmx_status *status) {
    svmx__host_memory host = {0};
    const svmx_status result = open_file(context, path, size, flags, &host);
    if (status)
        *status = result;
    return result == SVMX_OK ? host.base : NULL;
}
