/*
 * Host memories that are files. The user sees a shared mapping. Transfers use pread and pwrite instead, so
 * that an I/O error is an error and not a signal, and so that streaming a file leaves none of it resident.
 */
#include "memory/file.h"

#include "memory/owner.h"
#include "memory/unwritten.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const svmx__range everything = {0, SIZE_MAX};

static svmx_status failed(const char *action, const char *path, int error) {
    char text[128];
    return SVMX__FAIL(SVMX_ERROR_FILE, "cannot %s \"%s\": %s", action, path,
                      strerror_r(error, text, sizeof text));
}

static svmx_status too_short(const char *path, size_t has, size_t needs) {
    return SVMX__FAIL(SVMX_ERROR_FILE, "the file \"%s\" is too short: it has %zu bytes, and %zu are needed",
                      path, has, needs);
}

/* Writing past the process's limit on file size raises a signal. */
static svmx_status check_limit(const svmx__host_memory *host, size_t end) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur
               ? failed("write to", host->path, EFBIG)
               : SVMX_OK;
}

/* The file's length changes last, when nothing else can fail. */
static svmx_status map_file(const svmx_context *context, svmx__host_memory *host, unsigned flags) {
    struct stat status;
    if (fstat(host->file, &status) != 0)
        return failed("examine", host->path, errno);
    if (!S_ISREG(status.st_mode))
        return SVMX__FAIL(SVMX_ERROR_FILE, "\"%s\" is not a regular file", host->path);
    const size_t length = (size_t)status.st_size;
    host->size = host->size ? host->size : length;
    if (host->size == 0)
        return SVMX__FAIL(SVMX_ERROR_FILE, "the file \"%s\" is empty, and no size was given", host->path);
    if (host->size > length && !(flags & (SVMX_CREATE | SVMX_TRUNCATE)))
        return too_short(host->path, length, host->size);
    SVMX__TRY(host->size > length || (flags & SVMX_TRUNCATE) ? check_limit(host, host->size) : SVMX_OK);
    const int protection = flags & SVMX_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE;
    host->base = host->bytes = mmap(NULL, host->size, protection, MAP_SHARED | MAP_NORESERVE, host->file, 0);
    if (host->base == MAP_FAILED)
        return failed("map", host->path, errno);
    const bool truncates = flags & SVMX_TRUNCATE;
    const off_t size = (off_t)host->size;
    svmx_status result =
        svmx__owner_of_file(context, host, (svmx__file_id){status.st_dev, status.st_ino}, truncates);
    if (result == SVMX_OK &&
        ((host->size > length && ftruncate(host->file, size) != 0) ||
         (truncates && (ftruncate(host->file, 0) != 0 || ftruncate(host->file, size) != 0))))
        result = failed("set the size of", host->path, errno);
    if (result != SVMX_OK) {
        svmx__owner_close(host);
        munmap(host->base, host->size);
    }
    return result;
}

svmx_status svmx__file_open(const svmx_context *context, svmx__host_memory *host, const char *path,
                            size_t size, unsigned flags) {
    *host = (svmx__host_memory){.kind = SVMX__HOST_FILE, .size = size, .path = strdup(path)};
    host->unwritten = host->path ? malloc(sizeof *host->unwritten) : NULL;
    if (!host->unwritten) {
        free(host->path);
        return SVMX__NO_MEMORY();
    }
    *host->unwritten = (svmx__unwritten){SVMX__MUTEX, .limit = context->ram / 2};
    const int how = (flags & SVMX_READ_ONLY ? O_RDONLY : O_RDWR) | (flags & SVMX_CREATE ? O_CREAT : 0);
    /* O_NONBLOCK, so that naming a FIFO is an error and not a hang. */
    host->file = open(path, how | O_CLOEXEC | O_NONBLOCK, 0666);
    const svmx_status status = host->file < 0 ? failed("open", path, errno) : map_file(context, host, flags);
    if (status != SVMX_OK) {
        if (host->file >= 0)
            close(host->file);
        free(host->unwritten);
        free(host->path);
    }
    return status;
}

void svmx__file_close(svmx__host_memory *host) {
    munmap(host->base, host->size);
    close(host->file);
    (void)svmx__unwritten_drop(host->unwritten, everything);
    free(host->unwritten);
    free(host->path);
}

svmx_status svmx__file_admit(svmx__host_memory *host, svmx__range range, bool writes) {
    struct stat status;
    SVMX__TRY(svmx__owner_claim(SVMX__OWNER(host, svmx__buffer, host), range, writes));
    if (host->kind != SVMX__HOST_FILE)
        return SVMX_OK;
    if (fstat(host->file, &status) != 0)
        return failed("examine", host->path, errno);
    if ((size_t)status.st_size < range.end)
        return too_short(host->path, (size_t)status.st_size, range.end);
    if (!writes)
        return SVMX_OK;
    SVMX__TRY(check_limit(host, range.end));
    SVMX__TRY(svmx__file_retry(host, everything)); /* so that unwritten bytes do not pile up */
    /* A store dirties a whole page. */
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t begin = range.begin / page * page;
    const size_t end = svmx__min(svmx__round_up(range.end, page), (size_t)status.st_size);
    int error;
    while ((error = posix_fallocate(host->file, (off_t)begin, (off_t)(end - begin))) == EINTR)
        continue;
    return error ? failed("reserve space in", host->path, error) : SVMX_OK;
}

void svmx__file_let_go(const svmx__host_memory *host, svmx__range range) {
    if (host->kind != SVMX__HOST_FILE)
        return;
    const size_t begin = range.begin - range.begin % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise(host->bytes + begin, range.end - begin, MADV_DONTNEED);
}

static svmx_status transfer(const svmx__host_memory *host, svmx__range range, void *to, const void *from) {
    for (size_t done = 0; done < svmx__length(range);) {
        const off_t offset = (off_t)(range.begin + done);
        const size_t left = svmx__length(range) - done;
        const ssize_t moved = to ? pread(host->file, (char *)to + done, left, offset)
                                 : pwrite(host->file, (const char *)from + done, left, offset);
        if (moved == 0)
            return too_short(host->path, (size_t)offset, range.end);
        if (moved < 0 && errno != EINTR)
            return failed(to ? "read" : "write", host->path, errno);
        done += moved > 0 ? (size_t)moved : 0;
    }
    return SVMX_OK;
}

svmx_status svmx__file_read(const svmx__host_memory *host, svmx__range range, void *to) {
    svmx__unwritten *unwritten = host->unwritten;
    svmx__mutex_lock(&unwritten->lock);
    if (!svmx__tree_overlap(&unwritten->pieces, range)) {
        svmx__mutex_unlock(&unwritten->lock);
        return transfer(host, range, to, NULL);
    }
    const svmx_status status = transfer(host, range, to, NULL);
    SVMX__EACH_OVERLAP(node, &unwritten->pieces, range) {
        const svmx__range part = svmx__intersection(range, node->range);
        memcpy((char *)to + (part.begin - range.begin), svmx__unwritten_at(node, part.begin),
               svmx__length(part));
    }
    svmx__mutex_unlock(&unwritten->lock);
    return status;
}

svmx_status svmx__file_discard(const svmx__host_memory *host, svmx__range range) {
    if (!host->unwritten)
        return SVMX_OK;
    svmx__mutex_lock(&host->unwritten->lock);
    const svmx_status status = svmx__unwritten_drop(host->unwritten, range);
    svmx__mutex_unlock(&host->unwritten->lock);
    return status;
}

svmx_status svmx__file_write(const svmx__host_memory *host, svmx__range range, const void *from) {
    SVMX__TRY(svmx__file_discard(host, range));
    const svmx_status status = transfer(host, range, NULL, from);
    if (status == SVMX_OK)
        return SVMX_OK;
    svmx__mutex_lock(&host->unwritten->lock);
    const bool kept = svmx__unwritten_keep(host->unwritten, range, from);
    svmx__mutex_unlock(&host->unwritten->lock);
    return kept ? SVMX_OK : status;
}

svmx_status svmx__file_fill(const svmx__host_memory *host, svmx__range range, uint64_t pattern) {
    uint64_t block[8 * SVMX__KIB];
    for (size_t i = 0; i < SVMX__COUNT(block) && 8 * i < svmx__length(range); i++)
        block[i] = pattern;
    for (size_t at = range.begin; at < range.end; at += sizeof block)
        SVMX__TRY(svmx__file_write(host, (svmx__range){at, svmx__min(at + sizeof block, range.end)}, block));
    return SVMX_OK;
}

svmx_status svmx__file_retry(const svmx__host_memory *host, svmx__range range) {
    svmx__unwritten *unwritten = host->unwritten;
    svmx_status status = SVMX_OK;
    if (!unwritten)
        return SVMX_OK;
    svmx__mutex_lock(&unwritten->lock);
    SVMX__EACH_OVERLAP(node, &unwritten->pieces, range) {
        svmx_status written = check_limit(host, node->range.end);
        if (written == SVMX_OK)
            written = transfer(host, node->range, NULL, svmx__unwritten_at(node, node->range.begin));
        if (written == SVMX_OK)
            (void)svmx__unwritten_drop(unwritten, node->range);
        else
            status = written;
    }
    svmx__mutex_unlock(&unwritten->lock);
    return status;
}

bool svmx__file_lacks_data(const svmx__host_memory *host) {
    if (!host->unwritten)
        return false;
    svmx__mutex_lock(&host->unwritten->lock);
    const bool lacks = host->unwritten->pieces.count > 0;
    svmx__mutex_unlock(&host->unwritten->lock);
    return lacks;
}

/* A network file system sends its writes, and tells of their failure, whenever a descriptor is closed. */
svmx_status svmx__file_commit(const svmx__host_memory *host) {
    SVMX__TRY(svmx__file_retry(host, everything));
    const int copy = host->kind == SVMX__HOST_FILE ? fcntl(host->file, F_DUPFD_CLOEXEC, 0) : -1;
    return copy >= 0 && close(copy) != 0 && errno != EINTR ? failed("write", host->path, errno) : SVMX_OK;
}

/* A new file is durable only once its directory is. */
static svmx_status flush_directory(const svmx__host_memory *host) {
    char *path = strdup(host->path);
    if (!path)
        return SVMX__NO_MEMORY();
    const int directory = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(path);
    if (directory < 0)
        return SVMX_OK; /* it may be closed to reading, or have moved */
    const int error = fsync(directory) != 0 && errno != EINVAL ? errno : 0;
    close(directory);
    return error ? failed("flush the directory of", host->path, error) : SVMX_OK;
}

svmx_status svmx__file_flush(const svmx__host_memory *host, svmx__range range) {
    SVMX__TRY(svmx__file_retry(host, range));
    return fsync(host->file) != 0 ? failed("flush", host->path, errno) : flush_directory(host);
}
