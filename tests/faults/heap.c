/* Fails the library's requests to the host, and counts what it has not given back. */
#include "wraps.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t countdown;
static const char *failed;
static size_t live;
/* The library also frees blocks that libc and hwloc made for it, so a count alone would not do. */
static void *blocks;

void heap_fail(uint64_t nth) {
    pthread_mutex_lock(&lock);
    countdown = nth;
    failed = nth ? NULL : failed;
    pthread_mutex_unlock(&lock);
}

const char *heap_failed(void) {
    pthread_mutex_lock(&lock);
    const char *call = failed;
    pthread_mutex_unlock(&lock);
    return call;
}

static size_t change_live(ptrdiff_t change) {
    pthread_mutex_lock(&lock);
    const size_t now = live += (size_t)change;
    pthread_mutex_unlock(&lock);
    return now;
}

size_t heap_live(void) {
    return change_live(0);
}

static bool fails(const char *call) {
    pthread_mutex_lock(&lock);
    const bool hit = countdown > 0 && --countdown == 0;
    failed = hit ? call : failed;
    pthread_mutex_unlock(&lock);
    if (hit)
        errno = ENOMEM;
    return hit;
}

static int compare(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *remember(void *block) {
    pthread_mutex_lock(&lock);
    live += block && tsearch(block, &blocks, compare);
    pthread_mutex_unlock(&lock);
    return block;
}

static void forget(void *block) {
    pthread_mutex_lock(&lock);
    live -= tdelete(block, &blocks, compare) != NULL;
    pthread_mutex_unlock(&lock);
}

WRAP(void *, malloc, size_t size) {
    return fails("malloc") ? NULL : remember(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return fails("calloc") ? NULL : remember(__real_calloc(count, size));
}

WRAP(char *, strdup, const char *text) {
    return fails("strdup") ? NULL : remember(__real_strdup(text));
}

WRAP(void *, realloc, void *block, size_t size) {
    if (fails("realloc"))
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

WRAP(void, free, void *block) {
    forget(block);
    __real_free(block);
}

static ptrdiff_t pages(size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (ptrdiff_t)((size + page - 1) / page);
}

/* Meson builds with 64-bit file offsets, under which this is mmap's name. */
WRAP(void *, mmap64, void *address, size_t size, int access, int flags, int file, off64_t offset) {
    void *memory = fails("mmap") ? MAP_FAILED : __real_mmap64(address, size, access, flags, file, offset);
    if (memory != MAP_FAILED && !(flags & MAP_FIXED))
        change_live(pages(size));
    return memory;
}

WRAP(int, munmap, void *address, size_t size) {
    change_live(-pages(size));
    return __real_munmap(address, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
     void *argument) {
    const int error =
        fails("pthread_create") ? EAGAIN : __real_pthread_create(thread, attributes, body, argument);
    change_live(error == 0);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
    change_live(-1);
    return __real_pthread_join(thread, result);
}
