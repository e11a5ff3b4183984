#include "check/fault.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The handler takes no lock, so regions are reused and never freed. */
typedef struct region {
    struct region *next;
    _Atomic(char *) base; /* NULL if it is free */
    atomic_size_t size;
    _Atomic(char *) fault;
} region;

static _Atomic(region *) regions;
static atomic_long pending;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for taking a region, and for `installed` */
static bool installed;
static struct sigaction earlier;

static bool forgive(char *address) {
    for (region *at = regions; at; at = at->next) {
        char *base = at->base;
        const size_t size = at->size;
        if (!base || (uintptr_t)address - (uintptr_t)base >= size || base != at->base)
            continue;
        if (mprotect(base, size, PROT_READ | PROT_WRITE) != 0)
            return false;
        char *none = NULL;
        pending += atomic_compare_exchange_strong(&at->fault, &none, address);
        return true;
    }
    return false;
}

static void handle(int number, siginfo_t *info, void *state) {
    const int error = errno;
    const bool sent = info->si_code <= 0;
    const bool ours = !sent && forgive(info->si_addr);
    errno = error;
    if (ours || (sent && earlier.sa_handler == SIG_IGN))
        return;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
        /* A fault happens again, and ends the process as it would have without svmx. */
        (void)sigaction(number, &earlier, NULL);
        if (sent)
            (void)raise(number);
    } else if (earlier.sa_flags & SA_SIGINFO) {
        earlier.sa_sigaction(number, info, state);
    } else {
        earlier.sa_handler(number);
    }
}

/* The handler must not outlast a library that is unloaded. */
__attribute__((destructor)) static void uninstall(void) {
    struct sigaction now;
    if (sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_sigaction == handle)
        (void)sigaction(SIGSEGV, &earlier, NULL);
}

static region *region_at(const void *base) {
    region *at = regions;
    while (at && at->base != base)
        at = at->next;
    return at;
}

static svmx_status watch(void *base, size_t size) {
    const struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (!installed && sigaction(SIGSEGV, &action, &earlier) != 0)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "checking mode cannot handle SIGSEGV: %s", strerror(errno));
    installed = true;
    region *at = region_at(NULL);
    if (!at) {
        at = calloc(1, sizeof *at);
        if (!at)
            return SVMX__NO_MEMORY();
        at->next = regions;
        regions = at;
    }
    at->size = size;
    at->base = base;
    return SVMX_OK;
}

svmx_status svmx__faults_watch(void *base, size_t size) {
    pthread_mutex_lock(&lock);
    const svmx_status status = watch(base, size);
    pthread_mutex_unlock(&lock);
    return status;
}

void svmx__faults_unwatch(const void *base) {
    size_t offset;
    (void)svmx__fault_take(base, &offset);
    region_at(base)->base = NULL;
}

bool svmx__faults_pending(void) {
    return pending > 0;
}

bool svmx__fault_take(const void *base, size_t *offset) {
    const char *address = atomic_exchange(&region_at(base)->fault, NULL);
    if (!address)
        return false;
    pending--;
    *offset = (size_t)(address - (const char *)base);
    return true;
}
