#include "os/thread.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

enum { SECOND = 1000000000 };

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static struct timespec timespec_of(uint64_t time) {
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

uint64_t svmx__now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

void svmx__sleep(uint64_t duration) {
    const struct timespec time = timespec_of(duration);
    nanosleep(&time, NULL);
}

void svmx__yield(void) {
    sched_yield();
}

/* Leaves the core to its other hardware thread for a moment. */
static void relax(void) {
#ifdef __x86_64__
    for (int i = 0; i < 8; i++)
        __builtin_ia32_pause();
#endif
}

void svmx__spin_until(const atomic_bool *flag, uint64_t duration) {
    for (const uint64_t until = svmx__now() + duration; !atomic_load(flag) && svmx__now() < until;)
        relax();
}

svmx_status svmx__thread_start(svmx__thread *thread, void *(*body)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    /* A driver may run kernels on the thread that calls it, and handle their faults. */
    sigdelset(&all, SIGFPE);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? SVMX__FAIL(SVMX_ERROR_HOST_MEMORY, "the host has no memory or threads left for a thread")
                 : SVMX_OK;
}

void svmx__thread_join(svmx__thread thread) {
    pthread_join(thread, NULL);
}

svmx__thread svmx__thread_self(void) {
    return pthread_self();
}

bool svmx__thread_is_self(svmx__thread thread) {
    return pthread_equal(thread, pthread_self());
}

/* Only the holder writes this, so a thread sees itself there just when it holds the mutex. */
static void set_holder(svmx__mutex *mutex, svmx__thread holder) {
    atomic_store_explicit(&mutex->holder, holder, memory_order_relaxed);
}

bool svmx__mutex_held(const svmx__mutex *mutex) {
    return svmx__thread_is_self(atomic_load_explicit(&mutex->holder, memory_order_relaxed));
}

void svmx__mutex_destroy(svmx__mutex *mutex) {
    pthread_mutex_destroy(&mutex->handle);
}

void svmx__mutex_lock(svmx__mutex *mutex) {
    pthread_mutex_lock(&mutex->handle);
    set_holder(mutex, pthread_self());
}

void svmx__mutex_unlock(svmx__mutex *mutex) {
    set_holder(mutex, 0);
    pthread_mutex_unlock(&mutex->handle);
}

static bool try_lock(svmx__mutex *mutex) {
    if (pthread_mutex_trylock(&mutex->handle) != 0)
        return false;
    set_holder(mutex, pthread_self());
    return true;
}

bool svmx__mutex_spin(svmx__mutex *mutex, uint64_t duration) {
    if (try_lock(mutex))
        return true;
    for (const uint64_t until = svmx__now() + duration; svmx__now() < until; relax())
        if (try_lock(mutex))
            return true;
    return false;
}

bool svmx__mutex_lock_within(svmx__mutex *mutex, uint64_t duration) {
    const struct timespec deadline = timespec_of(read_clock(CLOCK_REALTIME) + duration);
    if (pthread_mutex_timedlock(&mutex->handle, &deadline) != 0)
        return false;
    set_holder(mutex, pthread_self());
    return true;
}

void svmx__condition_init(svmx__condition *condition) {
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &clock);
    pthread_condattr_destroy(&clock);
}

void svmx__condition_destroy(svmx__condition *condition) {
    pthread_cond_destroy(condition);
}

void svmx__condition_signal(svmx__condition *condition) {
    pthread_cond_signal(condition);
}

void svmx__condition_broadcast(svmx__condition *condition) {
    pthread_cond_broadcast(condition);
}

void svmx__condition_wait(svmx__condition *condition, svmx__mutex *mutex) {
    assert(svmx__mutex_held(mutex));
    set_holder(mutex, 0);
    pthread_cond_wait(condition, &mutex->handle);
    set_holder(mutex, pthread_self());
}

bool svmx__condition_wait_until(svmx__condition *condition, svmx__mutex *mutex, uint64_t deadline) {
    const struct timespec until = timespec_of(deadline);
    assert(svmx__mutex_held(mutex));
    set_holder(mutex, 0);
    const bool woken = pthread_cond_timedwait(condition, &mutex->handle, &until) == 0;
    set_holder(mutex, pthread_self());
    return woken;
}
