/*
 * Host memory that is a file. The user sees a shared mapping. Transfers read and write the file instead, so
 * that an I/O error is an error and not a signal, and so that streaming a file leaves none of it resident.
 */
#include "memory/owner.h"
#include "memory/unwritten.h"
#include "os/pages.h"

#include <errno.h>
#include <stdlib.h>

static const svmx__range everything = {0, SIZE_MAX};

/* The status for an errno, or 0. */
static svmx_status outcome(const svmx__host_memory *host, const char *action, int error) {
    char text[128];
    return error ? SVMX__FAIL(SVMX_ERROR_FILE, "cannot %s \"%s\": %s", action, host->path,
                              strerror_r(error, text, sizeof text))
                 : SVMX_OK;
}

static svmx_status check_length(const svmx__host_memory *host, size_t has, size_t needs) {
    if (has >= needs)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_FILE, "the file \"%s\" is too short: it has %zu bytes, and %zu are needed",
                      host->path, has, needs);
}

static svmx_status check_limit(const svmx__host_memory *host, size_t end) {
    return outcome(host, "write to", end > svmx__file_size_limit() ? EFBIG : 0);
}

/* It grows first, so that a size which the file system refuses leaves the old data. */
static svmx_status resize(const svmx__host_memory *host, size_t length, bool truncates) {
    int error = host->size > length ? svmx__file_resize(host->file, host->size) : 0;
    if (truncates && !error)
        error = svmx__file_resize(host->file, 0);
    if (truncates && !error)
        error = svmx__file_resize(host->file, host->size);
    return outcome(host, "set the size of", error);
}

/* The file's length changes last, when nothing else can fail. */
static svmx_status map_file(const svmx_context *context, svmx__host_memory *host, const svmx__file_info *info,
                            unsigned flags) {
    const bool truncates = flags & SVMX_TRUNCATE;
    if (!info->regular)
        return SVMX__FAIL(SVMX_ERROR_FILE, "\"%s\" is not a regular file", host->path);
    host->size = host->size ? host->size : info->size;
    if (host->size == 0)
        return SVMX__FAIL(SVMX_ERROR_FILE, "the file \"%s\" is empty, and no size was given", host->path);
    if (!(flags & (SVMX_CREATE | SVMX_TRUNCATE)))
        SVMX__TRY(check_length(host, info->size, host->size));
    if (host->size > info->size || truncates)
        SVMX__TRY(check_limit(host, host->size));
    SVMX__TRY(
        outcome(host, "map", svmx__file_map(host->file, host->size, !(flags & SVMX_READ_ONLY), &host->base)));
    host->bytes = host->base;
    svmx_status status = svmx__owner_of_file(context, host, info->id, truncates);
    if (status == SVMX_OK)
        status = resize(host, info->size, truncates);
    if (status != SVMX_OK) {
        svmx__owner_close(host);
        svmx__unmap(host->base, host->size);
    }
    return status;
}

static svmx_status open_file(const svmx_context *context, svmx__host_memory *host, unsigned flags) {
    const unsigned how = SVMX__FILE_READ | (flags & SVMX_READ_ONLY ? 0 : SVMX__FILE_WRITE) |
                         (flags & SVMX_CREATE ? SVMX__FILE_CREATE : 0);
    svmx__file_info info;
    SVMX__TRY(outcome(host, "open", svmx__file_open(host->path, how, &host->file, &info)));
    *host->unwritten = (svmx__unwritten){SVMX__MUTEX, .limit = context->ram / 2};
    const svmx_status status = map_file(context, host, &info, flags);
    if (status != SVMX_OK)
        svmx__file_close(host->file);
    return status;
}

svmx_status svmx__host_open_file(const svmx_context *context, svmx__host_memory *host, const char *path,
                                 size_t size, unsigned flags) {
    *host = (svmx__host_memory){.kind = &svmx__host_file, .size = size, .path = strdup(path)};
    host->unwritten = host->path ? malloc(sizeof *host->unwritten) : NULL;
    const svmx_status status = host->unwritten ? open_file(context, host, flags) : SVMX__NO_MEMORY();
    if (status != SVMX_OK) {
        free(host->unwritten);
        free(host->path);
    }
    return status;
}

static void close_file(svmx_context *context, svmx__host_memory *host) {
    (void)context;
    svmx__unmap(host->base, host->size);
    svmx__file_close(host->file);
    (void)svmx__unwritten_drop(host->unwritten, everything);
    free(host->unwritten);
    free(host->path);
}

static svmx_status write_unwritten(const svmx__host_memory *host, svmx__range range) {
    svmx_status status = SVMX_OK;
    SVMX__EACH_OVERLAP(node, &host->unwritten->pieces, range) {
        const char *bytes = svmx__unwritten_at(node, node->range.begin);
        svmx_status written = check_limit(host, node->range.end);
        if (written == SVMX_OK)
            written = outcome(host, "write", svmx__file_write(host->file, node->range, bytes));
        if (written == SVMX_OK)
            (void)svmx__unwritten_drop(host->unwritten, node->range);
        else
            status = written;
    }
    return status;
}

static svmx_status settle(const svmx__host_memory *host, svmx__range range, bool discards) {
    svmx__mutex_lock(&host->unwritten->lock);
    const svmx_status status =
        discards ? svmx__unwritten_drop(host->unwritten, range) : write_unwritten(host, range);
    svmx__mutex_unlock(&host->unwritten->lock);
    return status;
}

static bool has_unwritten(const svmx__host_memory *host) {
    svmx__mutex_lock(&host->unwritten->lock);
    const bool has = host->unwritten->pieces.count > 0;
    svmx__mutex_unlock(&host->unwritten->lock);
    return has;
}

static svmx_status admit(const svmx__host_memory *host, svmx__range range, bool writes) {
    svmx__file_info info;
    SVMX__TRY(outcome(host, "examine", svmx__file_examine(host->file, &info)));
    SVMX__TRY(check_length(host, info.size, range.end));
    if (!writes || range.begin == range.end)
        return SVMX_OK;
    SVMX__TRY(check_limit(host, range.end));
    SVMX__TRY(settle(host, everything, false)); /* so that unwritten bytes do not pile up */
    /* A store dirties a whole page. */
    const svmx__range pages = svmx__intersection(svmx__pages_around(range), (svmx__range){0, info.size});
    return outcome(host, "reserve space in", svmx__file_reserve(host->file, pages));
}

static svmx_status map_closed(svmx__buffer *buffer, svmx__range range) {
    const svmx__range pages = svmx__pages_around(range);
    svmx__pages_drop(buffer->host.bytes + pages.begin, svmx__length(pages));
    return SVMX_OK;
}

static svmx_status read_written(const svmx__host_memory *host, svmx__range range, void *to) {
    size_t got;
    SVMX__TRY(outcome(host, "read", svmx__file_read(host->file, range, to, &got)));
    return check_length(host, range.begin + got, range.end);
}

static svmx_status read_file(const svmx__host_memory *host, svmx__range range, void *to) {
    svmx__unwritten *unwritten = host->unwritten;
    svmx__mutex_lock(&unwritten->lock);
    if (!svmx__tree_overlap(&unwritten->pieces, range)) {
        svmx__mutex_unlock(&unwritten->lock);
        return read_written(host, range, to);
    }
    const svmx_status status = read_written(host, range, to);
    SVMX__EACH_OVERLAP(node, &unwritten->pieces, range) {
        const svmx__range part = svmx__intersection(range, node->range);
        memcpy((char *)to + (part.begin - range.begin), svmx__unwritten_at(node, part.begin),
               svmx__length(part));
    }
    svmx__mutex_unlock(&unwritten->lock);
    return status;
}

/* What the file does not take is kept as unwritten bytes if there is room, and the write then succeeds. */
static svmx_status write_file(const svmx__host_memory *host, svmx__range range, const void *from) {
    SVMX__TRY(settle(host, range, true));
    const int error = svmx__file_write(host->file, range, from);
    if (!error)
        return SVMX_OK;
    svmx__mutex_lock(&host->unwritten->lock);
    const bool kept = svmx__unwritten_keep(host->unwritten, range, from);
    svmx__mutex_unlock(&host->unwritten->lock);
    return kept ? SVMX_OK : outcome(host, "write", error);
}

static svmx_status fill_file(const svmx__host_memory *host, svmx__range range, uint64_t pattern) {
    uint64_t block[8 * SVMX__KIB];
    for (size_t i = 0; i < SVMX__COUNT(block) && 8 * i < svmx__length(range); i++)
        block[i] = pattern;
    for (size_t at = range.begin; at < range.end; at += sizeof block)
        SVMX__TRY(write_file(host, (svmx__range){at, svmx__min(at + sizeof block, range.end)}, block));
    return SVMX_OK;
}

static svmx_status commit(const svmx__host_memory *host) {
    SVMX__TRY(settle(host, everything, false));
    return outcome(host, "write", svmx__file_send(host->file));
}

/* A new file is durable only once its directory is. */
static svmx_status flush(const svmx__host_memory *host, svmx__range range) {
    SVMX__TRY(settle(host, range, false));
    SVMX__TRY(outcome(host, "flush", svmx__file_sync(host->file)));
    const int error = svmx__file_sync_directory(host->path);
    return error == ENOMEM ? SVMX__NO_MEMORY() : outcome(host, "flush the directory of", error);
}

const svmx__host_kind svmx__host_file = {
    .users = true,
    .on_disk = true,
    .close = close_file,
    .admit = admit,
    .map_closed = map_closed,
    .read = read_file,
    .write = write_file,
    .fill = fill_file,
    .settle = settle,
    .has_unwritten = has_unwritten,
    .commit = commit,
    .flush = flush,
};
