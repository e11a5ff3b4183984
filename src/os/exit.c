#include "os/exit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };

typedef struct entry {
    svmx__exit_job job;
    bool suspended;
    struct entry *next;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *entries;
static bool has_handler;
static atomic_uint jobs, beats;
static atomic_bool stuck;

/* How C++ registers the destructor of a thread-local object. exit() runs those of its thread first. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern __attribute__((visibility("hidden"))) void *__dso_handle;

void svmx__exit_beat(void) {
    atomic_fetch_add(&beats, 1);
}

static bool any_suspended(void) {
    const entry *at = entries;
    while (at && !at->suspended)
        at = at->next;
    return at != NULL;
}

static void *run_jobs(void *stage) {
    pthread_mutex_lock(&lock);
    for (entry *at = entries; at; at = at->next)
        if (!at->suspended)
            at->job.run(&at->job, *(const svmx__exit_stage *)stage);
    while (any_suspended()) {
        pthread_mutex_unlock(&lock);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static bool ends(pthread_t thread) {
    for (unsigned seen = atomic_load(&beats), idle = 0; idle < PATIENCE_SECONDS;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (pthread_timedjoin_np(thread, NULL, &until) != ETIMEDOUT)
            return true;
        idle = atomic_load(&beats) == seen ? idle + 1 : 0;
        seen = atomic_load(&beats);
    }
    return false;
}

static void run_stage(svmx__exit_stage stage) {
    static const char regret[] = "svmx: the program exits from inside an svmx call, or one is stuck; changes "
                                 "to open files may not have been written back\n";
    static svmx__exit_stage stages[] = {SVMX__EXIT_FIRST, SVMX__EXIT_HANDLER, SVMX__EXIT_LAST};
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    if (atomic_load(&jobs) == 0 || atomic_load(&stuck))
        return;
    sigfillset(&all);
    /* A driver may run kernels on the thread that calls it, and handle their faults. */
    sigdelset(&all, SIGFPE);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&thread, NULL, run_jobs, &stages[stage]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        (void)run_jobs(&stages[stage]);
    } else if (!ends(thread)) {
        atomic_store(&stuck, true);
        (void)!write(STDERR_FILENO, regret, sizeof regret - 1);
    }
}

static void first(void *unused) {
    (void)unused;
    run_stage(SVMX__EXIT_FIRST);
}

static void handler(void) {
    run_stage(SVMX__EXIT_HANDLER);
}

__attribute__((destructor)) static void last(void) {
    run_stage(SVMX__EXIT_LAST);
}

static void start_afresh(void) {
    pthread_mutex_init(&lock, NULL);
    entries = NULL;
    atomic_store(&jobs, 0);
}

/* The first of these also keeps dlclose() from unloading the library under its threads. */
__attribute__((constructor)) static void set_up(void) {
    if (gettid() == getpid())
        (void)__cxa_thread_atexit_impl(first, NULL, &__dso_handle);
    (void)pthread_atfork(NULL, NULL, start_afresh);
}

static entry **find(const void *subject) {
    entry **at = &entries;
    while (*at && (*at)->job.subject != subject)
        at = &(*at)->next;
    return at;
}

bool svmx__exit_add(svmx__exit_job job) {
    pthread_mutex_lock(&lock);
    entry **at = find(job.subject);
    has_handler = has_handler || atexit(handler) == 0;
    if (!*at && has_handler && (*at = malloc(sizeof **at))) {
        **at = (entry){job};
        atomic_fetch_add(&jobs, 1);
    }
    const bool added = *at != NULL;
    pthread_mutex_unlock(&lock);
    return added;
}

void svmx__exit_suspend(const void *subject) {
    pthread_mutex_lock(&lock);
    entry *found = *find(subject);
    if (found)
        found->suspended = true;
    pthread_mutex_unlock(&lock);
}

void svmx__exit_remove(const void *subject) {
    pthread_mutex_lock(&lock);
    entry **at = find(subject);
    entry *found = *at;
    if (found) {
        *at = found->next;
        atomic_fetch_sub(&jobs, 1);
    }
    pthread_mutex_unlock(&lock);
    free(found);
}
