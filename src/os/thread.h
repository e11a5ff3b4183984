/* Threads, their locks, and the clock. All times are in nanoseconds. */
#ifndef SVMX_OS_THREAD_H
#define SVMX_OS_THREAD_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* A clock that never goes back. */
uint64_t svmx__now(void);
void svmx__sleep(uint64_t duration);
void svmx__yield(void);

typedef pthread_t svmx__thread;

/* Starts a thread that takes no signals. */
svmx_status svmx__thread_start(svmx__thread *thread, void *(*body)(void *), void *argument);
void svmx__thread_join(svmx__thread thread);
svmx__thread svmx__thread_self(void);
bool svmx__thread_is_self(svmx__thread thread);

typedef struct svmx__mutex {
    pthread_mutex_t handle;
    _Atomic(svmx__thread) holder;
} svmx__mutex;

/* A mutex starts as one of these. Its holder may lock a recursive one again. */
/* clang-format off */
#define SVMX__MUTEX {.handle = PTHREAD_MUTEX_INITIALIZER}
#define SVMX__RECURSIVE_MUTEX {.handle = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP}
/* clang-format on */

void svmx__mutex_destroy(svmx__mutex *mutex);
void svmx__mutex_lock(svmx__mutex *mutex);
void svmx__mutex_unlock(svmx__mutex *mutex);

/* These give whether they got the mutex. The first polls, and never sleeps. */
bool svmx__mutex_spin(svmx__mutex *mutex, uint64_t duration);
bool svmx__mutex_lock_within(svmx__mutex *mutex, uint64_t duration);

/* Whether the calling thread holds a mutex that is not recursive. */
bool svmx__mutex_held(const svmx__mutex *mutex);

typedef pthread_cond_t svmx__condition;

void svmx__condition_init(svmx__condition *condition);
void svmx__condition_destroy(svmx__condition *condition);
void svmx__condition_signal(svmx__condition *condition);
void svmx__condition_broadcast(svmx__condition *condition);
void svmx__condition_wait(svmx__condition *condition, svmx__mutex *mutex);

/* Gives false if svmx__now() has reached the deadline. */
bool svmx__condition_wait_until(svmx__condition *condition, svmx__mutex *mutex, uint64_t deadline);

/* Polls for that long, or until the flag is set. */
void svmx__spin_until(const atomic_bool *flag, uint64_t duration);

#endif
