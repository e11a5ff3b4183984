#include "os/pages.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

size_t svmx__page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* A closed page on each side keeps the system from joining it to a neighbour, and counting them as one. */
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
