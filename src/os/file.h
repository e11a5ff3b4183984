/* Files, by descriptor. A call that returns an int gives 0, or an errno. */
#ifndef SVMX_OS_FILE_H
#define SVMX_OS_FILE_H

#include "base/base.h"

typedef struct svmx__file_id {
    uint64_t device, inode;
} svmx__file_id;

typedef struct svmx__file_info {
    svmx__file_id id;
    size_t size;
    bool regular;
    uint64_t changed; /* its bytes or its name, by svmx__file_clock() */
} svmx__file_info;

/* The time of day, in nanoseconds. */
uint64_t svmx__file_clock(void);

enum { SVMX__FILE_READ = 1, SVMX__FILE_WRITE = 2, SVMX__FILE_CREATE = 4 };

/* Never waits, not even for the other end of a pipe. If it fails, no file is open. */
int svmx__file_open(const char *path, unsigned how, int *file, svmx__file_info *info);
void svmx__file_close(int file);
int svmx__file_examine(int file, svmx__file_info *info);
int svmx__file_resize(int file, size_t size);

/* Writing past this raises a signal. */
size_t svmx__file_size_limit(void);

/* Gives a range disk blocks, so that a store through a mapping cannot find the disk full. */
int svmx__file_reserve(int file, svmx__range range);

/* `*got` is less than the range's length only if the file ends there. */
int svmx__file_read(int file, svmx__range range, void *to, size_t *got);
int svmx__file_write(int file, svmx__range range, const void *from);

/* A shared mapping, for svmx__unmap(). */
int svmx__file_map(int file, size_t size, bool writes, char **memory);

/* Makes a network file system send its writes, and tell of their failure. */
int svmx__file_send(int file);

/* These wait until a file's data, or its entry in its directory, is durable. */
int svmx__file_sync(int file);
int svmx__file_sync_directory(const char *path);

int svmx__process_id(void);

#endif
