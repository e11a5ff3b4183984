/* Keeps the user's view of a buffer closed, except for the pages that open maps touch. */
#include "check/check.h"
#include "memory/notice.h"
#include "os/fault.h"
#include "os/pages.h"

static const svmx__host_kind guarded;

static svmx_status refuse(const char *what, int error) {
    return SVMX__FAIL(SVMX_ERROR_HOST_MEMORY, "checking mode cannot %s: %s", what, strerror(error));
}

/* Each run of pages goes straight to its new state, since other threads may be inside their maps. */
static svmx_status protect(svmx__buffer *buffer, svmx__range range) {
    const svmx__range pages = svmx__pages_around(range);
    for (size_t at = pages.begin, end; at < pages.end; at = end) {
        bool readable = false;
        bool writable = false;
        end = pages.end;
        for (size_t reads = 0; reads < SVMX__COUNT(buffer->open_ranges); reads++) {
            SVMX__EACH_OVERLAP(node, &buffer->open_ranges[reads], ((svmx__range){at, end})) {
                const svmx__open_range *open = svmx__open_range_of(node);
                const svmx__range mapped = svmx__pages_around(open->request.range);
                if (open->kind != SVMX__BY_MAP || mapped.end <= at)
                    continue;
                end = svmx__min(end, mapped.begin > at ? mapped.begin : mapped.end);
                readable |= mapped.begin <= at;
                writable |= mapped.begin <= at && !reads;
            }
        }
        const int error = svmx__pages_protect(buffer->host.base + at, end - at, readable, writable);
        if (error)
            return refuse("protect a buffer's pages", error);
    }
    return SVMX_OK;
}

static void report(const svmx__buffer *buffer, size_t offset) {
    svmx__notice(buffer->context,
                 SVMX__FAIL(SVMX_ERROR_CHECK,
                            "the host touched offset %zu of %s outside a map, or wrote it inside a read map",
                            offset, svmx__buffer_name(buffer)));
}

/* A fault waits behind another notice. */
static void collect(svmx__buffer *buffer) {
    size_t offset;
    if (buffer->host.kind != &guarded || buffer->context->notice ||
        !svmx__fault_take(buffer->host.base, &offset))
        return;
    (void)protect(buffer, (svmx__range){0, buffer->host.size});
    report(buffer, offset);
}

void svmx__check_collect(svmx_context *context) {
    if (!context->check || !svmx__faults_pending())
        return;
    SVMX__EACH(link, &context->freed) {
        collect(SVMX__OWNER(link, svmx__buffer, freed));
    }
    SVMX__EACH_NODE(node, &context->buffers) {
        collect(SVMX__OWNER(node, svmx__buffer, node));
    }
}

static svmx_status maps_changed(svmx__buffer *buffer, svmx__range range) {
    svmx__check_collect(buffer->context);
    return protect(buffer, range);
}

static void close_guarded(svmx_context *context, svmx__host_memory *host) {
    size_t offset;
    (void)context;
    /* Only memory that became a buffer's has been in the user's hands. */
    if (svmx__fault_take(host->base, &offset))
        report(SVMX__OWNER(host, svmx__buffer, host), offset);
    svmx__faults_unwatch(host->base);
    svmx__unmap(host->base, host->size);
    svmx__unmap(host->bytes, host->size);
}

static const svmx__host_kind guarded = {
    .zeroed = true,
    .close = close_guarded,
    .expect = svmx__pages_expect,
    .map_opened = maps_changed,
    .map_closed = maps_changed,
};

svmx_status svmx__check_guard(svmx__host_memory *host, size_t size) {
    *host = (svmx__host_memory){.kind = &guarded, .size = size};
    const int error = svmx__map_twice(size, &host->bytes, &host->base);
    if (error)
        return refuse("map a buffer twice", error);
    const svmx_status status = svmx__faults_watch(host->base, svmx__round_up(size, svmx__page_size()));
    if (status != SVMX_OK) {
        svmx__unmap(host->base, size);
        svmx__unmap(host->bytes, size);
    }
    return status;
}

/* Reading a result without a map tends to be a program's last act, when no call is left to say so. */
void svmx__check_release(svmx_context *context) {
    if (!context->check)
        return;
    svmx__enter(context);
    for (svmx__check_collect(context); context->notice; svmx__check_collect(context))
        svmx__notices_print(context);
    svmx__unlock(&context->scheduler);
}
