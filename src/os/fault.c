#include "os/fault.h"

#include "os/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct region {
    _Atomic(struct region *) next;
    char *base;
    size_t size;
    _Atomic(char *) fault;
} region;

/* The handler takes no lock. It counts itself in `handlers`, and no region is freed under it. */
static svmx__mutex lock = SVMX__MUTEX;
static _Atomic(region *) regions;
static atomic_long handlers, pending;
static bool installed;
static struct sigaction earlier;

static bool forgive(char *address) {
    handlers++;
    region *at = regions;
    while (at && (uintptr_t)address - (uintptr_t)at->base >= at->size)
        at = at->next;
    const bool opened = at && mprotect(at->base, at->size, PROT_READ | PROT_WRITE) == 0;
    char *none = NULL;
    if (opened)
        pending += atomic_compare_exchange_strong(&at->fault, &none, address);
    handlers--;
    return opened;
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

/* The link that points at a region. Needs the lock. */
static _Atomic(region *) *link_to(const void *base) {
    _Atomic(region *) *link = &regions;
    for (region *at = *link; at->base != base; at = *link)
        link = &at->next;
    return link;
}

static svmx_status watch(void *base, size_t size) {
    const struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (!installed && sigaction(SIGSEGV, &action, &earlier) != 0)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "checking mode cannot handle SIGSEGV: %s", strerror(errno));
    installed = true;
    region *made = calloc(1, sizeof *made);
    if (!made)
        return SVMX__NO_MEMORY();
    made->base = base;
    made->size = size;
    made->next = regions;
    regions = made;
    return SVMX_OK;
}

svmx_status svmx__faults_watch(void *base, size_t size) {
    svmx__mutex_lock(&lock);
    const svmx_status status = watch(base, size);
    svmx__mutex_unlock(&lock);
    return status;
}

void svmx__faults_unwatch(const void *base) {
    svmx__mutex_lock(&lock);
    _Atomic(region *) *link = link_to(base);
    region *gone = *link;
    *link = gone->next;
    svmx__mutex_unlock(&lock);
    while (handlers > 0)
        svmx__yield();
    pending -= gone->fault != NULL;
    free(gone);
}

bool svmx__faults_pending(void) {
    return pending > 0;
}

bool svmx__fault_take(const void *base, size_t *offset) {
    svmx__mutex_lock(&lock);
    region *at = *link_to(base);
    svmx__mutex_unlock(&lock);
    const char *address = atomic_exchange(&at->fault, NULL);
    if (!address)
        return false;
    pending--;
    *offset = (size_t)(address - (const char *)base);
    return true;
}
