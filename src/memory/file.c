/*
 * Homes that are files. The user sees a shared mapping. Transfers use pread and pwrite instead, so that an
 * I/O error is an error and not a signal, and so that streaming a file leaves none of it resident.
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
static svmx_status check_limit(const svmx__home *home, size_t end) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur
               ? failed("write to", home->path, EFBIG)
               : SVMX_OK;
}

/* The file's length changes last, when nothing else can fail. */
static svmx_status map_file(const svmx_context *context, svmx__home *home, unsigned flags) {
    struct stat status;
    if (fstat(home->file, &status) != 0)
        return failed("examine", home->path, errno);
    if (!S_ISREG(status.st_mode))
        return SVMX__FAIL(SVMX_ERROR_FILE, "\"%s\" is not a regular file", home->path);
    const size_t length = (size_t)status.st_size;
    home->size = home->size ? home->size : length;
    if (home->size == 0)
        return SVMX__FAIL(SVMX_ERROR_FILE, "the file \"%s\" is empty, and no size was given", home->path);
    if (home->size > length && !(flags & (SVMX_CREATE | SVMX_TRUNCATE)))
        return too_short(home->path, length, home->size);
    SVMX__TRY(home->size > length || (flags & SVMX_TRUNCATE) ? check_limit(home, home->size) : SVMX_OK);
    const int protection = flags & SVMX_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE;
    home->base = home->host = mmap(NULL, home->size, protection, MAP_SHARED | MAP_NORESERVE, home->file, 0);
    if (home->base == MAP_FAILED)
        return failed("map", home->path, errno);
    const bool truncates = flags & SVMX_TRUNCATE;
    const off_t size = (off_t)home->size;
    svmx_status result =
        svmx__owner_of_file(context, home, (svmx__file_id){status.st_dev, status.st_ino}, truncates);
    if (result == SVMX_OK &&
        ((home->size > length && ftruncate(home->file, size) != 0) ||
         (truncates && (ftruncate(home->file, 0) != 0 || ftruncate(home->file, size) != 0))))
        result = failed("set the size of", home->path, errno);
    if (result != SVMX_OK) {
        svmx__owner_close(home);
        munmap(home->base, home->size);
    }
    return result;
}

svmx_status svmx__file_open(const svmx_context *context, svmx__home *home, const char *path, size_t size,
                            unsigned flags) {
    *home = (svmx__home){.kind = SVMX__HOME_FILE, .size = size, .path = strdup(path)};
    home->unwritten = home->path ? malloc(sizeof *home->unwritten) : NULL;
    if (!home->unwritten) {
        free(home->path);
        return SVMX__NO_MEMORY();
    }
    *home->unwritten = (svmx__unwritten){PTHREAD_MUTEX_INITIALIZER, .limit = context->host_memory / 2};
    const int how = (flags & SVMX_READ_ONLY ? O_RDONLY : O_RDWR) | (flags & SVMX_CREATE ? O_CREAT : 0);
    /* O_NONBLOCK, so that naming a FIFO is an error and not a hang. */
    home->file = open(path, how | O_CLOEXEC | O_NONBLOCK, 0666);
    const svmx_status status = home->file < 0 ? failed("open", path, errno) : map_file(context, home, flags);
    if (status != SVMX_OK) {
        if (home->file >= 0)
            close(home->file);
        free(home->unwritten);
        free(home->path);
    }
    return status;
}

void svmx__file_close(svmx__home *home) {
    munmap(home->base, home->size);
    close(home->file);
    (void)svmx__unwritten_drop(home->unwritten, everything);
    free(home->unwritten);
    free(home->path);
}

svmx_status svmx__file_admit(svmx__home *home, svmx__range range, bool writes) {
    struct stat status;
    SVMX__TRY(svmx__owner_claim(SVMX__OWNER(home, svmx__buffer, home), range, writes));
    if (home->kind != SVMX__HOME_FILE)
        return SVMX_OK;
    if (fstat(home->file, &status) != 0)
        return failed("examine", home->path, errno);
    if ((size_t)status.st_size < range.end)
        return too_short(home->path, (size_t)status.st_size, range.end);
    if (!writes)
        return SVMX_OK;
    SVMX__TRY(check_limit(home, range.end));
    SVMX__TRY(svmx__file_retry(home, everything)); /* so that unwritten bytes do not pile up */
    /* A store dirties a whole page. */
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t begin = range.begin / page * page;
    const size_t end = svmx__min(svmx__round_up(range.end, page), (size_t)status.st_size);
    int error;
    while ((error = posix_fallocate(home->file, (off_t)begin, (off_t)(end - begin))) == EINTR)
        continue;
    return error ? failed("reserve space in", home->path, error) : SVMX_OK;
}

void svmx__file_let_go(const svmx__home *home, svmx__range range) {
    if (home->kind != SVMX__HOME_FILE)
        return;
    const size_t begin = range.begin - range.begin % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise(home->host + begin, range.end - begin, MADV_DONTNEED);
}

static svmx_status transfer(const svmx__home *home, svmx__range range, void *to, const void *from) {
    for (size_t done = 0; done < svmx__length(range);) {
        const off_t offset = (off_t)(range.begin + done);
        const size_t left = svmx__length(range) - done;
        const ssize_t moved = to ? pread(home->file, (char *)to + done, left, offset)
                                 : pwrite(home->file, (const char *)from + done, left, offset);
        if (moved == 0)
            return too_short(home->path, (size_t)offset, range.end);
        if (moved < 0 && errno != EINTR)
            return failed(to ? "read" : "write", home->path, errno);
        done += moved > 0 ? (size_t)moved : 0;
    }
    return SVMX_OK;
}

svmx_status svmx__file_read(const svmx__home *home, svmx__range range, void *to) {
    svmx__unwritten *unwritten = home->unwritten;
    pthread_mutex_lock(&unwritten->lock);
    if (!svmx__tree_overlap(&unwritten->pieces, range)) {
        pthread_mutex_unlock(&unwritten->lock);
        return transfer(home, range, to, NULL);
    }
    const svmx_status status = transfer(home, range, to, NULL);
    SVMX__EACH_OVERLAP(node, &unwritten->pieces, range) {
        const svmx__range part = svmx__intersection(range, node->range);
        memcpy((char *)to + (part.begin - range.begin), svmx__unwritten_at(node, part.begin),
               svmx__length(part));
    }
    pthread_mutex_unlock(&unwritten->lock);
    return status;
}

svmx_status svmx__file_discard(const svmx__home *home, svmx__range range) {
    if (!home->unwritten)
        return SVMX_OK;
    pthread_mutex_lock(&home->unwritten->lock);
    const svmx_status status = svmx__unwritten_drop(home->unwritten, range);
    pthread_mutex_unlock(&home->unwritten->lock);
    return status;
}

svmx_status svmx__file_write(const svmx__home *home, svmx__range range, const void *from) {
    SVMX__TRY(svmx__file_discard(home, range));
    const svmx_status status = transfer(home, range, NULL, from);
    if (status == SVMX_OK)
        return SVMX_OK;
    pthread_mutex_lock(&home->unwritten->lock);
    const bool kept = svmx__unwritten_keep(home->unwritten, range, from);
    pthread_mutex_unlock(&home->unwritten->lock);
    return kept ? SVMX_OK : status;
}

svmx_status svmx__file_fill(const svmx__home *home, svmx__range range, uint64_t pattern) {
    uint64_t block[8 * SVMX__KIB];
    for (size_t i = 0; i < SVMX__COUNT(block) && 8 * i < svmx__length(range); i++)
        block[i] = pattern;
    for (size_t at = range.begin; at < range.end; at += sizeof block)
        SVMX__TRY(svmx__file_write(home, (svmx__range){at, svmx__min(at + sizeof block, range.end)}, block));
    return SVMX_OK;
}

svmx_status svmx__file_retry(const svmx__home *home, svmx__range range) {
    svmx__unwritten *unwritten = home->unwritten;
    svmx_status status = SVMX_OK;
    if (!unwritten)
        return SVMX_OK;
    pthread_mutex_lock(&unwritten->lock);
    SVMX__EACH_OVERLAP(node, &unwritten->pieces, range) {
        svmx_status written = check_limit(home, node->range.end);
        if (written == SVMX_OK)
            written = transfer(home, node->range, NULL, svmx__unwritten_at(node, node->range.begin));
        if (written == SVMX_OK)
            (void)svmx__unwritten_drop(unwritten, node->range);
        else
            status = written;
    }
    pthread_mutex_unlock(&unwritten->lock);
    return status;
}

bool svmx__file_lacks_data(const svmx__home *home) {
    if (!home->unwritten)
        return false;
    pthread_mutex_lock(&home->unwritten->lock);
    const bool lacks = home->unwritten->pieces.count > 0;
    pthread_mutex_unlock(&home->unwritten->lock);
    return lacks;
}

/* A network file system sends its writes, and tells of their failure, whenever a descriptor is closed. */
svmx_status svmx__file_commit(const svmx__home *home) {
    SVMX__TRY(svmx__file_retry(home, everything));
    const int copy = home->kind == SVMX__HOME_FILE ? fcntl(home->file, F_DUPFD_CLOEXEC, 0) : -1;
    return copy >= 0 && close(copy) != 0 && errno != EINTR ? failed("write", home->path, errno) : SVMX_OK;
}

/* A new file is durable only once its directory is. */
static svmx_status flush_directory(const svmx__home *home) {
    char *path = strdup(home->path);
    if (!path)
        return SVMX__NO_MEMORY();
    const int directory = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(path);
    if (directory < 0)
        return SVMX_OK; /* it may be closed to reading, or have moved */
    const int error = fsync(directory) != 0 && errno != EINVAL ? errno : 0;
    close(directory);
    return error ? failed("flush the directory of", home->path, error) : SVMX_OK;
}

svmx_status svmx__file_flush(const svmx__home *home, svmx__range range) {
    SVMX__TRY(svmx__file_retry(home, range));
    return fsync(home->file) != 0 ? failed("flush", home->path, errno) : flush_directory(home);
}
