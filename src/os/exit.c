#include "os/exit.h"

#include "os/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS_WITH_FILES = 10, SECONDS_WITHOUT = 2 };

typedef struct entry {
    svmx__exit_job job;
    bool suspended;
    struct entry *next;
} entry;

static svmx__mutex lock = SVMX__MUTEX;
static entry *entries;
static bool has_handler;
static char first_tag;
static atomic_uint jobs, beats;
static atomic_int files;
static atomic_bool stuck;
static _Thread_local bool watched, withdrawing;

/* These serve C++'s destructors. exit() runs those of its thread's own objects before any handler. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
int __cxa_atexit(void (*destructor)(void *), void *object, void *library);
void __cxa_finalize(void *library);
extern __attribute__((visibility("hidden"))) void *__dso_handle;

void svmx__exit_beat(void) {
    atomic_fetch_add(&beats, 1);
}

void svmx__exit_count_files(int change) {
    atomic_fetch_add(&files, change);
}

static bool any_suspended(void) {
    const entry *at = entries;
    while (at && !at->suspended)
        at = at->next;
    return at != NULL;
}

static void *run_jobs(void *stage) {
    svmx__mutex_lock(&lock);
    for (entry *at = entries; at; at = at->next)
        if (!at->suspended)
            at->job.run(&at->job, *(const svmx__exit_stage *)stage);
    while (any_suspended()) {
        svmx__mutex_unlock(&lock);
        svmx__sleep(1000000);
        svmx__mutex_lock(&lock);
    }
    svmx__mutex_unlock(&lock);
    return NULL;
}

static bool ends(svmx__thread thread) {
    for (unsigned seen = atomic_load(&beats), idle = 0;
         idle < (atomic_load(&files) > 0 ? SECONDS_WITH_FILES : SECONDS_WITHOUT);) {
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
    svmx__thread thread;
    if (atomic_load(&jobs) == 0 || atomic_load(&stuck))
        return;
    if (svmx__thread_start(&thread, run_jobs, &stages[stage]) != SVMX_OK) {
        (void)run_jobs(&stages[stage]);
    } else if (!ends(thread)) {
        atomic_store(&stuck, true);
        if (atomic_load(&files) > 0)
            (void)!write(STDERR_FILENO, regret, sizeof regret - 1);
    }
}

static void first(void *unused) {
    (void)unused;
    if (!withdrawing)
        run_stage(SVMX__EXIT_FIRST);
}

/* A handler is withdrawn by running it. */
static void withdraw_first(void) {
    withdrawing = true;
    __cxa_finalize(&first_tag);
    withdrawing = false;
}

/* A thread cannot tell its own end from an exit. Either way, it makes `first` the newest handler. */
static void renew_first(void *unused) {
    withdraw_first();
    (void)__cxa_atexit(first, unused, &first_tag);
}

/* This also keeps dlclose() from unloading the library while the thread lives. */
void svmx__exit_watch_thread(void) {
    if (!watched)
        watched = __cxa_thread_atexit_impl(renew_first, NULL, &__dso_handle) == 0;
}

static void handler(void) {
    run_stage(SVMX__EXIT_HANDLER);
}

__attribute__((destructor)) static void last(void) {
    withdraw_first(); /* this may be a dlclose() */
    run_stage(SVMX__EXIT_LAST);
}

static void start_afresh(void) {
    lock = (svmx__mutex)SVMX__MUTEX;
    entries = NULL;
    atomic_store(&jobs, 0);
    atomic_store(&files, 0);
}

__attribute__((constructor)) static void set_up(void) {
    if (gettid() == getpid())
        svmx__exit_watch_thread();
    svmx__on_fork(start_afresh);
}

static entry **find(const void *subject) {
    entry **at = &entries;
    while (*at && (*at)->job.subject != subject)
        at = &(*at)->next;
    return at;
}

bool svmx__exit_add(svmx__exit_job job) {
    svmx__mutex_lock(&lock);
    entry **at = find(job.subject);
    has_handler = has_handler || atexit(handler) == 0;
    if (!*at && has_handler && (*at = malloc(sizeof **at))) {
        **at = (entry){job};
        atomic_fetch_add(&jobs, 1);
    }
    const bool added = *at != NULL;
    svmx__mutex_unlock(&lock);
    return added;
}

void svmx__exit_suspend(const void *subject) {
    svmx__mutex_lock(&lock);
    entry *found = *find(subject);
    if (found)
        found->suspended = true;
    svmx__mutex_unlock(&lock);
}

void svmx__exit_remove(const void *subject) {
    svmx__mutex_lock(&lock);
    entry **at = find(subject);
    entry *found = *at;
    if (found) {
        *at = found->next;
        atomic_fetch_sub(&jobs, 1);
    }
    svmx__mutex_unlock(&lock);
    free(found);
}
