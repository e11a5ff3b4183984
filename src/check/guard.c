/* Keeps the user's view of a buffer closed, except for the pages that open maps touch. */
#include "base/text.h"
#include "check/check.h"
#include "check/fault.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static svmx__range pages_of(svmx__range range) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return range.begin < range.end ? (svmx__range){range.begin / page * page, svmx__round_up(range.end, page)}
                                   : (svmx__range){0};
}

static svmx_status refuse(const char *what) {
    return SVMX__FAIL(SVMX_ERROR_HOST_MEMORY, "checking mode cannot %s: %s", what, strerror(errno));
}

/* Sets a view to MAP_FAILED if it cannot be made. */
static svmx_status map_twice(size_t size, char **base, char **own) {
    *base = *own = MAP_FAILED;
    const int file = memfd_create("svmx", MFD_CLOEXEC);
    if (file >= 0 && ftruncate(file, (off_t)size) == 0)
        *own = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (*own != MAP_FAILED)
        *base = mmap(NULL, size, PROT_NONE, MAP_SHARED, file, 0);
    const svmx_status status = *base == MAP_FAILED ? refuse("map a buffer twice") : SVMX_OK;
    if (file >= 0)
        close(file);
    return status;
}

svmx_status svmx__check_guard(svmx__host_memory *host) {
    char *base;
    char *own;
    svmx_status status = map_twice(host->size, &base, &own);
    if (status == SVMX_OK)
        status = svmx__faults_watch(base, pages_of((svmx__range){0, host->size}).end);
    if (status == SVMX_OK) {
        host->base = base;
        host->bytes = own;
        return SVMX_OK;
    }
    if (base != MAP_FAILED)
        munmap(base, host->size);
    if (own != MAP_FAILED)
        munmap(own, host->size);
    return status;
}

/* Each run of pages goes straight to its new state, since other threads may be inside their maps. */
static svmx_status protect(svmx__buffer *buffer, svmx__range range) {
    const svmx__range pages = pages_of(range);
    for (size_t at = pages.begin, end; at < pages.end; at = end) {
        int access = PROT_NONE;
        end = pages.end;
        for (size_t reads = 0; reads < SVMX__COUNT(buffer->open_ranges); reads++) {
            SVMX__EACH_OVERLAP(node, &buffer->open_ranges[reads], ((svmx__range){at, end})) {
                const svmx__open_range *opened = svmx__open_range_of(node);
                const svmx__range held = pages_of(opened->request.range);
                if (opened->kind != SVMX__BY_MAP || held.end <= at)
                    continue;
                end = svmx__min(end, held.begin > at ? held.begin : held.end);
                if (held.begin <= at)
                    access |= reads ? PROT_READ : PROT_READ | PROT_WRITE;
            }
        }
        if (mprotect(buffer->host.base + at, end - at, access) != 0)
            return refuse("protect a buffer's pages");
    }
    return SVMX_OK;
}

static void report(const svmx__buffer *buffer, size_t offset) {
    svmx__notice(buffer->context,
                 SVMX__FAIL(SVMX_ERROR_CHECK,
                            "the host touched offset %zu of %s outside a map, or wrote it inside a read map",
                            offset, svmx__buffer_name(buffer)));
}

/* A fault waits its turn behind another notice. */
static void collect(svmx__buffer *buffer) {
    size_t offset;
    if (buffer->host.bytes == buffer->host.base || buffer->context->notice ||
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

svmx_status svmx__check_protect(svmx__buffer *buffer, svmx__range range) {
    svmx__check_collect(buffer->context);
    return protect(buffer, range);
}

void svmx__check_unguard(svmx__host_memory *host) {
    size_t offset;
    /* Only host memory that became a buffer's has been in the user's hands. */
    if (svmx__fault_take(host->base, &offset))
        report(SVMX__OWNER(host, svmx__buffer, host), offset);
    svmx__faults_unwatch(host->base);
    munmap(host->base, host->size);
    munmap(host->bytes, host->size);
}

/* Reading a result without a map tends to be a program's last act, when no call is left to say so. */
void svmx__check_release(svmx_context *context) {
    if (!context->check)
        return;
    char text[1024];
    svmx__enter(context);
    for (svmx__check_collect(context); context->notice; svmx__check_collect(context))
        if (svmx__failure_take(&context->notice) != SVMX_ERROR_FILE)
            fprintf(stderr, "svmx: %s\n",
                    svmx__escape(text, sizeof text, svmx_error_message(), SVMX__FOR_TERMINAL));
    svmx__unlock(&context->scheduler);
}
