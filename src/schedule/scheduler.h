/* A context's one lock, and the threads that move its task graph along. */
#ifndef SVMX_SCHEDULE_SCHEDULER_H
#define SVMX_SCHEDULE_SCHEDULER_H

#include "os/thread.h"
#include "schedule/issuer.h"
#include "schedule/recorder.h"

typedef struct svmx__observer {
    void (*submitted)(svmx__task *task);
    void (*ended)(svmx__task *task);
} svmx__observer;

struct svmx__scheduler {
    svmx__mutex *lock, own_lock;
    svmx__condition progress; /* an awaited task has ended */
    svmx__condition work;     /* for workers */
    const svmx__observer *observer;
    svmx__recorder *recorder; /* or NULL */
    svmx__link ready, live, jobs;
    svmx__link attention, due; /* queues; see queue.h */
    svmx__failure *failure;    /* the first since the last sync */
    uint64_t submitted, ended;
    size_t tasks; /* in memory */
    size_t live_count;
    unsigned latest;           /* the device whose command was the last to end */
    unsigned stalls;           /* waits for the backlog that saw no progress, since it was last small */
    atomic_bool shares_queues; /* the user may put commands in a queue, which can wait for the user in turn */
    svmx__thread *workers;
    size_t worker_count, worker_limit, idle_workers, job_count;
    bool serial; /* the driver allows one call at a time in the whole process */
    bool spin;   /* cores are spare, so short waits skip the cost of sleeping */
    bool timing; /* time every task */
    bool stopping;
    svmx__issuer issuer;
};

/* Set `serial`, `spin` and `timing` first. `cores` are those that the process may use. */
void svmx__scheduler_init(svmx__scheduler *scheduler, const svmx__observer *observer, size_t cores);

/* Starts one worker. Up to `workers` follow as they are needed. */
svmx_status svmx__scheduler_start(svmx__scheduler *scheduler, size_t workers);

/* Ends the workers. No task may be left, and the lock is not held. */
void svmx__scheduler_stop(svmx__scheduler *scheduler);
void svmx__scheduler_destroy(svmx__scheduler *scheduler);

void svmx__lock(svmx__scheduler *scheduler);

static inline void svmx__assert_locked(const svmx__scheduler *scheduler) {
    assert(svmx__mutex_held(scheduler->lock));
    (void)scheduler;
}

/* The user may put commands in the queues from here on, behind all of svmx's. Needs no lock. */
void svmx__scheduler_share_queues(svmx__scheduler *scheduler);

/* Starts what is ready, then unlocks. */
void svmx__unlock(svmx__scheduler *scheduler);

/* Starts what is ready, and wakes the watchers that have work. */
void svmx__scheduler_run(svmx__scheduler *scheduler);

/* Waits without the lock, and reports the task's failure. Anything may change meanwhile. */
svmx_status svmx__scheduler_wait(svmx__scheduler *scheduler, svmx__task *task);

/* Waits likewise, but for no longer than that. */
void svmx__scheduler_wait_at_most(svmx__scheduler *scheduler, svmx__task *task, uint64_t nanoseconds);

/* Waits for all tasks submitted so far. */
void svmx__scheduler_drain(svmx__scheduler *scheduler);

/* With `spin`, polls without the lock for that long, or until `flag` is set. */
void svmx__scheduler_spin(svmx__scheduler *scheduler, const atomic_bool *flag, uint64_t nanoseconds);

void svmx__scheduler_hand_over(svmx__scheduler *scheduler, svmx__task *task);

/* Bracket OpenCL calls that are made without the lock. They do nothing unless `serial`. */
void svmx__driver_enter(svmx__scheduler *scheduler);
void svmx__driver_leave(svmx__scheduler *scheduler);

/* The lock that all serial contexts share. Discovery holds it too, since it cannot know the driver yet. */
extern svmx__mutex svmx__driver_lock;

#endif
