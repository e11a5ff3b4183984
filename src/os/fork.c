#include "os/fork.h"

#include <pthread.h>
#include <stdatomic.h>

bool svmx__forked;
static atomic_bool watching;

void svmx__on_fork(void (*handler)(void)) {
    (void)pthread_atfork(NULL, NULL, handler);
}

static void in_child(void) {
    svmx__forked = watching;
}

__attribute__((constructor)) static void set_up(void) {
    svmx__on_fork(in_child);
}

void svmx__fork_watch(void) {
    watching = true;
}
