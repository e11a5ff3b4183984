#include "os/pages.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

size_t svmx__page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* A closed page on each side keeps the system from joining it to a neighbour, and so from counting them as
 * one. */
void *svmx__pages_map(size_t size, bool sparse) {
    const size_t page = svmx__page_size();
    char *memory = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (sparse)
        (void)madvise(memory + page, size, MADV_NOHUGEPAGE);
    if (mprotect(memory + page, size, PROT_READ | PROT_WRITE) == 0)
        return memory + page;
    munmap(memory, size + 2 * page);
    return NULL;
}

void svmx__pages_unmap(void *memory, size_t size) {
    munmap((char *)memory - svmx__page_size(), size + 2 * svmx__page_size());
}

void *svmx__map_huge(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    (void)madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

int svmx__map_twice(size_t size, char **open, char **closed) {
    const int file = memfd_create("svmx", MFD_CLOEXEC);
    if (file < 0)
        return errno;
    *open = *closed = MAP_FAILED;
    if (ftruncate(file, (off_t)size) == 0)
        *open = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (*open != MAP_FAILED)
        *closed = mmap(NULL, size, PROT_NONE, MAP_SHARED, file, 0);
    const int error = *closed == MAP_FAILED ? errno : 0;
    if (error && *open != MAP_FAILED)
        munmap(*open, size);
    close(file);
    return error;
}

void svmx__unmap(void *memory, size_t size) {
    munmap(memory, size);
}

svmx__range svmx__pages_around(svmx__range range) {
    const size_t page = svmx__page_size();
    if (range.begin == range.end)
        return (svmx__range){0};
    return (svmx__range){range.begin / page * page, svmx__round_up(range.end, page)};
}

int svmx__pages_protect(void *memory, size_t size, bool reads, bool writes) {
    return mprotect(memory, size, (reads ? PROT_READ : 0) | (writes ? PROT_WRITE : 0)) == 0 ? 0 : errno;
}

void svmx__pages_expect(void *memory, size_t size) {
    const size_t huge_page = 2 * SVMX__MIB;
    const size_t skip = -(uintptr_t)memory % huge_page;
    if (size >= skip + huge_page)
        (void)madvise((char *)memory + skip, (size - skip) / huge_page * huge_page, MADV_HUGEPAGE);
}

void svmx__pages_populate(void *memory, size_t size) {
    enum { POPULATE_WRITE = 23 }; /* Linux has had it since 5.14, and older headers lack it */
    (void)madvise(memory, size, POPULATE_WRITE);
}

void svmx__pages_drop(void *memory, size_t size) {
    (void)madvise(memory, size, MADV_DONTNEED);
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
    char *line = NULL;
    size_t room = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    for (size_t last = 0; maps && getline(&line, &room, maps) > 0 && !strstr(line, "[stack]");) {
        char *dash;
        const size_t begin = strtoull(line, &dash, 16);
        widest = svmx__max(widest, begin - last);
        last = strtoull(dash + 1, NULL, 16);
        mapped += last - begin;
    }
    free(line);
    if (maps)
        (void)fclose(maps);
    else /* with no list to go by, a size that any address space has room for */
        widest = SIZE_MAX >> (sizeof(size_t) > 4 ? 28 : 2);
    widest = svmx__min(widest, svmx__min(left_under(RLIMIT_AS, mapped), left_under(RLIMIT_DATA, mapped)));
    return (widest - svmx__min(widest, margin)) / SVMX__MIB * SVMX__MIB;
}
