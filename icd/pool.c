#include "pool.h"

#include <signal.h>
#include <unistd.h>

pthread_mutex_t icd_lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, icd_job) jobs = STAILQ_HEAD_INITIALIZER(jobs);
static size_t threads, unfinished;
static _Thread_local bool inside;

static void *serve(void *unused) {
    inside = true;
    pthread_mutex_lock(&icd_lock);
    for (;; unfinished--) {
        while (STAILQ_EMPTY(&jobs))
            pthread_cond_wait(&work, &icd_lock);
        icd_job *job = STAILQ_FIRST(&jobs);
        job->waits = false;
        STAILQ_REMOVE_HEAD(&jobs, link);
        job->run(job->subject);
    }
    return unused;
}

/* The program's signals are for its own threads. */
static void grow(void) {
    sigset_t all;
    sigset_t old;
    pthread_t thread;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    if (pthread_create(&thread, NULL, serve, NULL) == 0) {
        pthread_detach(thread);
        threads++;
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

bool icd_pool_prepare(void) {
    if (threads == 0)
        grow();
    return threads > 0;
}

void icd_pool_run(icd_job *job) {
    STAILQ_INSERT_TAIL(&jobs, job, link);
    job->waits = true;
    if (++unfinished > threads)
        grow();
    pthread_cond_signal(&work);
}

bool icd_pool_withdraw(icd_job *job) {
    if (!job->waits)
        return false;
    STAILQ_REMOVE(&jobs, job, icd_job, link);
    job->waits = false;
    unfinished--;
    return true;
}

void icd_pool_before_exit(void) {
    bool busy = true;
    for (unsigned milliseconds = 0; busy && milliseconds < 1000; milliseconds++) {
        pthread_mutex_lock(&icd_lock);
        busy = unfinished > inside;
        pthread_mutex_unlock(&icd_lock);
        if (busy)
            usleep(1000);
    }
}

bool icd_in_pool(void) {
    return inside;
}
