#include "os/mappings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

/* The argument of PROCMAP_QUERY, which Linux has had since 6.11 and older headers lack. */
typedef struct mapping {
    uint64_t size, query, address;
    uint64_t begin, end, flags, page_size, offset, inode;
    uint32_t major, minor;
    uint64_t unused[3];
} mapping;

enum { READABLE = 1, WRITABLE = 2, SHARED = 8, STACK = 1 << 16 };

#define QUERY _IOWR('f', 17, mapping)

/* Each line is "begin-end rwxs offset major:minor inode path". */
static bool read_line(FILE *maps, mapping *found) {
    char line[128];
    char *at = fgets(line, sizeof line, maps);
    if (!at)
        return false;
    for (int c = strchr(line, '\n') ? '\n' : 0; c != '\n' && c != EOF;)
        c = getc(maps);
    found->begin = strtoull(at, &at, 16);
    found->end = strtoull(at + 1, &at, 16);
    found->flags =
        (at[1] == 'r' ? READABLE : 0) | (at[2] == 'w' ? WRITABLE : 0) | (at[4] == 's' ? SHARED : 0);
    found->flags |= strstr(at, "[stack]") ? STACK : 0;
    found->offset = strtoull(at + 5, &at, 16);
    found->major = (uint32_t)strtoul(at, &at, 16);
    found->minor = (uint32_t)strtoul(at + 1, &at, 16);
    found->inode = strtoull(at, NULL, 10);
    return true;
}

/* The list takes time in proportion to all of the process's mappings, so it is only for older kernels. */
static bool find(FILE *maps, uintptr_t address, mapping *found) {
    *found = (mapping){.size = sizeof *found, .address = address};
    if (ioctl(fileno(maps), QUERY, found) == 0)
        return true;
    if (errno == ENOENT)
        return false;
    while (read_line(maps, found))
        if (found->end > address)
            return found->begin <= address;
    return false;
}

svmx__mappings svmx__mappings_at(const void *pointer, size_t size) {
    const uintptr_t begin = (uintptr_t)pointer;
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    if (!maps)
        return (svmx__mappings){size, size, size};
    svmx__mappings all = {0};
    for (mapping one; all.mapped < size && find(maps, begin + all.mapped, &one);) {
        const size_t end = svmx__min(one.end - begin, size);
        const svmx__file_id file = {makedev(one.major, one.minor), one.flags & SHARED ? one.inode : 0};
        const size_t offset = one.offset + begin - one.begin;
        if (all.mapped == 0 && file.inode) {
            all.file = file;
            all.offset = offset;
        } else if (file.device != all.file.device || file.inode != all.file.inode || offset != all.offset) {
            all.file = (svmx__file_id){0};
        }
        all.readable = all.readable == all.mapped && (one.flags & (READABLE | WRITABLE)) ? end : all.readable;
        all.writable = all.writable == all.mapped && (one.flags & WRITABLE) ? end : all.writable;
        all.mapped = end;
    }
    fclose(maps);
    return all;
}

/* What a limit on the process's mappings leaves, if all of them count. */
static size_t left_under(int resource, size_t mapped) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur - svmx__min(mapped, limit.rlim_cur) : SIZE_MAX;
}

size_t svmx__pages_largest(void) {
    /* For what the system keeps free beside the heap and the stack, and for other threads meanwhile. */
    const size_t margin = 16 * SVMX__MIB;
    size_t widest = 0;
    size_t mapped = 0;
    size_t last = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    for (mapping one; maps && read_line(maps, &one) && !(one.flags & STACK); last = one.end) {
        widest = svmx__max(widest, one.begin - last);
        mapped += one.end - one.begin;
    }
    if (maps)
        (void)fclose(maps);
    else /* with no list to go by, a size that any address space has room for */
        widest = SIZE_MAX >> (sizeof(size_t) > 4 ? 28 : 2);
    widest = svmx__min(widest, svmx__min(left_under(RLIMIT_AS, mapped), left_under(RLIMIT_DATA, mapped)));
    return (widest - svmx__min(widest, margin)) / SVMX__MIB * SVMX__MIB;
}
