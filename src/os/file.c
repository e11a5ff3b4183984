#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t svmx__file_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

int svmx__file_open(const char *path, unsigned how, int *file, svmx__file_info *info) {
    int flags = O_RDONLY;
    if (how & SVMX__FILE_WRITE)
        flags = how & SVMX__FILE_READ ? O_RDWR : O_WRONLY;
    if (how & SVMX__FILE_CREATE)
        flags |= O_CREAT;
    *file = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (*file < 0)
        return errno;
    const int error = svmx__file_examine(*file, info);
    if (error)
        close(*file);
    return error;
}

void svmx__file_close(int file) {
    close(file);
}

int svmx__file_examine(int file, svmx__file_info *info) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    *info = (svmx__file_info){{status.st_dev, status.st_ino},
                              (size_t)status.st_size,
                              S_ISREG(status.st_mode),
                              nanoseconds(status.st_ctim)};
    return 0;
}

int svmx__file_resize(int file, size_t size) {
    return ftruncate(file, (off_t)size) == 0 ? 0 : errno;
}

size_t svmx__file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < SIZE_MAX ? limit.rlim_cur : SIZE_MAX;
}

int svmx__file_reserve(int file, svmx__range range) {
    int error;
    while ((error = posix_fallocate(file, (off_t)range.begin, (off_t)svmx__length(range))) == EINTR)
        continue;
    return error;
}

int svmx__file_read(int file, svmx__range range, void *to, size_t *got) {
    for (*got = 0; *got < svmx__length(range);) {
        const ssize_t count =
            pread(file, (char *)to + *got, svmx__length(range) - *got, (off_t)(range.begin + *got));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return errno;
        *got += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int svmx__file_write(int file, svmx__range range, const void *from) {
    for (size_t done = 0; done < svmx__length(range);) {
        const ssize_t count =
            pwrite(file, (const char *)from + done, svmx__length(range) - done, (off_t)(range.begin + done));
        if (count == 0)
            return ENOSPC;
        if (count < 0 && errno != EINTR)
            return errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int svmx__file_map(int file, size_t size, bool writes, char **memory) {
    *memory =
        mmap(NULL, size, writes ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED | MAP_NORESERVE, file, 0);
    return *memory == MAP_FAILED ? errno : 0;
}

/* It does that whenever a descriptor is closed. */
int svmx__file_send(int file) {
    const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) != 0 && errno != EINTR ? errno : 0;
}

int svmx__file_sync(int file) {
    return fsync(file) == 0 ? 0 : errno;
}

int svmx__file_sync_directory(const char *path) {
    char *copy = strdup(path);
    if (!copy)
        return ENOMEM;
    const int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    if (directory < 0)
        return 0; /* it may be closed to reading, or have moved */
    const int error = svmx__file_sync(directory);
    close(directory);
    return error == EINVAL ? 0 : error;
}

int svmx__process_id(void) {
    return getpid();
}
