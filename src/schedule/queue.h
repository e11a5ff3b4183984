/* An in-order OpenCL queue, with the thread that sees its commands end. */
#ifndef SVMX_SCHEDULE_QUEUE_H
#define SVMX_SCHEDULE_QUEUE_H

#include "schedule/scheduler.h"

enum { SVMX__MOST_QUEUES = 4 * SVMX_MAX_DEVICES };

/* Events are released without the lock, since the driver may be busy with another thread's call. */
typedef struct svmx__spent {
    size_t count;
    void (*release)(struct _cl_event *event); /* if there are any */
    struct _cl_event *events[512];
} svmx__spent;

static inline void svmx__spent_release(svmx__spent *spent) {
    while (spent->count > 0)
        spent->release(spent->events[--spent->count]);
}

/* The driver's calls, so that the task graph links without OpenCL. */
typedef struct svmx__queue_driver {
    bool (*flush)(svmx__queue *queue);
    /* Gives an event that follows all of a queue, and a wait list. If it cannot, it waits for them. */
    struct _cl_event *(*mark)(svmx__queue *queue, unsigned count, struct _cl_event *const *events);
    void (*release)(struct _cl_event *event);
    /* Does its watcher's work once: waits, without the lock, for some of its first tasks, and ends them. */
    void (*retire)(svmx__queue *queue, svmx__spent *events);
} svmx__queue_driver;

struct svmx__queue {
    svmx__scheduler *scheduler;
    struct _cl_command_queue *handle;
    const char *name;
    unsigned device;
    unsigned index;     /* among the scheduler's queues */
    const void *domain; /* if not NULL, its events may be in the wait lists of queues with the same */
    bool profiled;
    bool bursts;      /* its commands may go to the issuer's thread */
    bool eager;       /* they need no prompt flush */
    bool lists_waits; /* they take wait lists. One that waits holds up all behind it */

    bool watched; /* a thread is waiting for its first task */
    const svmx__queue_driver *driver;
    svmx__link tasks;       /* that have not been seen to end, in the queue's order */
    svmx__link seen;        /* that have, but must end after tasks of other queues */
    svmx__link attention;   /* among the scheduler's queues that have such tasks, or have them to be seen */
    svmx__link due;         /* among those whose watchers may have to be woken */
    uint64_t pushed;        /* the position of its last task */
    uint64_t goal;          /* it is watched up to this one */
    uint64_t swept;         /* the last goal that nobody asked for */
    uint64_t implied;       /* that later commands of other queues have shown to be over */
    uint64_t newest_kernel; /* the `number` of the last launch that was submitted to it */
    size_t kernels;         /* launches that have not ended */
    uint64_t behind[SVMX__MOST_QUEUES]; /* the last position of each that a wait list of its own has named */
    /* The issuer's lock guards these. */
    char gap[64];
    uint64_t enqueued;
    _Atomic uint64_t flushed;
    svmx__link unflushed;
    atomic_bool flush_failed;

    /* The watcher polls this, so it keeps away from what each launch writes. */
    char second_gap[64];
    atomic_bool awake;
    bool stopping;
    svmx__condition wake;
    svmx__thread watcher;
};

/* For a task's `run`: makes an OpenCL call on the queue of `task`, a variable of the caller's. */
#define SVMX__ENQUEUE(function, ...)                                                            \
    SVMX__CL(task->queue->device, function, task->queue->handle, __VA_ARGS__, task->wait_count, \
             task->wait_list, task->quiet ? NULL : &task->event)

/* Set the members up to `lists_waits` first. The queue owns its handle from here on, even if this fails. */
svmx_status svmx__queue_start(svmx__queue *queue);

/* The queue is empty, and the lock is not held. A queue that never started is ignored. */
void svmx__queue_stop(svmx__queue *queue);

/* The task has its position, and has been issued or offered. */
void svmx__queue_push(svmx__queue *queue, svmx__task *task);

/* Has the queue watched up to a task's position, from the next svmx__scheduler_run() on. */
void svmx__queue_watch(svmx__queue *queue, uint64_t position);

/* Whether a thread should wait for its first task, and none does. */
bool svmx__queue_needs_watching(const svmx__queue *queue);

/* Whether it is watched only for one download, and only that task waits for it. */
bool svmx__queue_serves_only(const svmx__queue *queue, const svmx__task *task);

/* Has its watcher woken at the next svmx__scheduler_run(), if it then needs one. */
void svmx__queue_review(svmx__queue *queue);
void svmx__queue_wake(svmx__queue *queue);

#endif
