/* Catches access to unmapped coarse SVM, by protecting its pages.
 *
 * A CPU device works in this process, so the pages are open while any command that names the allocation is
 * pending. At other times only mapped pages are.
 */
#include "layer.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* The most alignment that clSVMAlloc promises. Giving no more exposes code that counts on whole pages. */
enum { SVM_ALIGNMENT = 128 };

static struct sigaction previous;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void pass_on(int signal_number, siginfo_t *info, void *state) {
    if (previous.sa_flags & SA_SIGINFO)
        previous.sa_sigaction(signal_number, info, state);
    else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN)
        previous.sa_handler(signal_number);
    else
        sigaction(SIGSEGV, &previous, NULL);
}

/* The signal comes from the faulting instruction itself, so it interrupts nothing that the report needs. */
static void on_fault(int signal_number, siginfo_t *info, void *state) {
    layer_lock();
    memory *root = object_find(KIND_SVM, info->si_addr);
    if (root) {
        violation(
            LAYER_UNMAPPED,
            "byte %td of coarse SVM %p was touched, but no map allows that and no pending command names it",
            (char *)info->si_addr - (char *)root->base.handle, root->base.handle);
        guard_remove(root);
    }
    layer_unlock();
    if (!root)
        pass_on(signal_number, info, state);
}

static void install_handler(void) {
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, &previous);
}

size_t guard_padded_size(size_t size) {
    return size + SVM_ALIGNMENT + 2 * page_size();
}

void *guard_place(void *block) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    return (char *)block + (page_size() - (uintptr_t)block % page_size()) % page_size() + SVM_ALIGNMENT;
}

static void protect(const memory *root, size_t start, size_t end, int access) {
    char *first = (char *)root->base.handle + start;
    const size_t lead = (uintptr_t)first % page_size();
    if (mprotect(first - lead, lead + end - start, access) != 0)
        fatal("cannot protect the pages of SVM %p", root->base.handle);
}

void guard_update(const memory *root) {
    if (!root->guarded)
        return;
    if (root->busy > 0) {
        protect(root, 0, root->size, PROT_READ | PROT_WRITE);
        return;
    }
    /* Another thread may be using a map, so its pages must not close even for a moment. */
    for (size_t start = 0; start < root->size;) {
        size_t end = start + page_size() - (start + SVM_ALIGNMENT) % page_size();
        size_t next_change = root->size;
        int access = PROT_NONE;
        for (const mapping *map = root->maps; map; map = map->next) {
            if (map->start < end && map->end > start)
                access |= map->writes ? PROT_READ | PROT_WRITE : PROT_READ;
            const size_t edge = map->start > start ? map->start : map->end;
            if (edge > start && edge < next_change)
                next_change = edge;
        }
        /* Take with it the whole pages before the next edge of a map. */
        const size_t into_page = (next_change + SVM_ALIGNMENT) % page_size();
        if (next_change > end)
            end = next_change - into_page;
        protect(root, start, end, access);
        start = end;
    }
}

void guard_remove(memory *root) {
    if (root->guarded)
        protect(root, 0, root->size, PROT_READ | PROT_WRITE);
    root->guarded = false;
}
