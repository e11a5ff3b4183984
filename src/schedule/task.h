/*
 * The task graph. All that svmx does is a task that starts when the tasks before it have ended.
 *
 * A command is enqueued only once each dependency has ended, or sits earlier in the same in-order queue. So
 * no driver ever sees a wait list or a user event, dependencies cross contexts freely, and no command waits
 * in a driver for one that failed.
 *
 * The scheduler's lock guards everything here. Submitting starts nothing: tasks start in
 * svmx__scheduler_run(), so the graph holds still while a call plans its work.
 */
#ifndef SVMX_SCHEDULE_TASK_H
#define SVMX_SCHEDULE_TASK_H

#include "os/thread.h"

typedef struct svmx__scheduler svmx__scheduler;
typedef struct svmx__queue svmx__queue;
typedef struct svmx__task svmx__task;

typedef struct svmx__task_type {
    enum {
        SVMX__ON_QUEUE,  /* `run` enqueues at most one command on the task's queue, and sets `event` */
        SVMX__ON_WORKER, /* `run` is called on a worker, without the lock */
        SVMX__ON_WAITER, /* likewise, but it may sleep for long, so it takes no worker from others */
        SVMX__INLINE     /* `run`, if any, is called with the lock; the task ends when its children have */
    } where;
    svmx_status (*run)(svmx__task *task); /* skipped if a task whose data it needs has failed */
    void (*end)(svmx__task *task);        /* if any, always called, with the lock */
} svmx__task_type;

/* What a task counts as, in counters and on the timeline. */
typedef enum svmx__work_kind {
    SVMX__WORK_NONE,
    SVMX__WORK_KERNEL,
    SVMX__WORK_TO_DEVICE,
    SVMX__WORK_TO_HOST,
    SVMX__WORK_BETWEEN,
    SVMX__WORK_WITHIN,
    SVMX__WORK_FILL,
    SVMX__WORK_DIFF,
    SVMX__WORK_APPLY,
    SVMX__WORK_MERGE
} svmx__work_kind;

typedef struct svmx__label {
    svmx__work_kind work;
    const char *reason;          /* outlives the task */
    struct svmx__buffer *buffer; /* or NULL */
    size_t bytes;
    unsigned source; /* the device that a copy between devices leaves; it runs in a queue of the other */
} svmx__label;

typedef struct svmx__edge {
    svmx__task *task;
    struct svmx__edge *next;
    bool data;   /* a failure travels along it */
    bool passed; /* the queue's order has taken over from it */
} svmx__edge;

struct svmx__task {
    const svmx__task_type *type;
    svmx__scheduler *scheduler;
    svmx__queue *queue;
    svmx__label label;
    svmx__failure *failure;
    struct _cl_event *event;
    svmx__task *parent;
    svmx__edge *successors, **last_successor;
    svmx__link link; /* in the scheduler's `ready` or `jobs`, or its queue's `tasks` */
    svmx__link live; /* among the parentless tasks that have not ended */
    size_t references, blockers, children;
    uint64_t number, ended; /* its rank among those submitted, and among those that have ended */
    uint64_t id;            /* in a recording */
    uint64_t start, stop;   /* by svmx__now(), if `timed` */
    bool issued, wanted, awaited, timed;
    bool outcome; /* for its creator to interpret */
    atomic_bool done;
};

/* The tasks that a new one follows. Start from {0}; svmx__task_new() or svmx__deps_clear() empties it. */
typedef struct svmx__deps {
    svmx__edge few[12], *many;
    size_t count, capacity;
    svmx__failure *failure; /* of a needed task that has already ended */
    bool starved;           /* memory ran out, so svmx__task_new() will fail */
} svmx__deps;

/* Follow `task`, whatever becomes of it. NULL is ignored. */
void svmx__deps_after(svmx__deps *deps, svmx__task *task);

/* Follow `task`, and fail if it does. NULL is ignored. */
void svmx__deps_need(svmx__deps *deps, svmx__task *task);

/* One that a command enqueued on `queue` now would not follow, or NULL. */
svmx__task *svmx__deps_outside(svmx__deps *deps, const svmx__queue *queue);

void svmx__deps_clear(svmx__deps *deps);

/*
 * Makes a zeroed struct of `size` bytes that starts with a task, or returns NULL with the error set. Submit
 * or discard it before the lock is released.
 */
void *svmx__task_new(svmx__scheduler *scheduler, const svmx__task_type *type, size_t size, svmx__queue *queue,
                     svmx__deps *deps);

/* Hands a task to the scheduler, which keeps it until it ends. `parent` is a running inline task, or NULL. */
void svmx__task_submit(svmx__task *task, svmx__task *parent);

/*
 * Submits a queue's task, and enqueues it now if nothing is in its way. If the driver refuses it then, the
 * task is discarded, as if it had never been made.
 */
svmx_status svmx__task_submit_now(svmx__task *task);

/* Makes and submits a task that only gathers `deps`. */
svmx_status svmx__task_join(svmx__scheduler *scheduler, svmx__deps *deps, svmx__task *parent,
                            svmx__task **task);

/* Asks for a task's end to be noticed promptly. Queues are not watched while nobody cares. */
void svmx__task_want(svmx__task *task);

svmx__task *svmx__task_retain(svmx__task *task);
void svmx__task_release(svmx__task *task);

/* Makes `slot` hold `task`, which may be NULL. */
void svmx__task_assign(svmx__task **slot, svmx__task *task);

static inline bool svmx__task_done(const svmx__task *task) {
    return !task || atomic_load_explicit(&task->done, memory_order_acquire);
}

static inline bool svmx__task_failed(const svmx__task *task) {
    return task && task->failure;
}

/* For the scheduler's threads. */
void svmx__task_start(svmx__task *task);
void svmx__task_finish(svmx__task *task, svmx_status status);

#endif
