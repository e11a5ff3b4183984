/* Threads for work that may wait. There are as many as have been needed at once. */
#ifndef ICD_POOL_H
#define ICD_POOL_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

/* Guards the pool, queues and events. */
extern pthread_mutex_t icd_lock;

typedef struct icd_job {
    STAILQ_ENTRY(icd_job) link;
    void (*run)(void *subject); /* is called with the lock */
    void *subject;
    bool waits; /* for a thread */
} icd_job;

/* These need the lock. */

/* Whether there is a thread, which it starts if need be. After that, every job will run. */
bool icd_pool_prepare(void);
void icd_pool_run(icd_job *job);
/* Takes a job back if no thread has started it. */
bool icd_pool_withdraw(icd_job *job);

/* Gives jobs that are under way a moment to end, as the last may close the devices. Takes the lock. */
void icd_pool_before_exit(void);

/* Whether the caller is one of its threads. */
bool icd_in_pool(void);

#endif
