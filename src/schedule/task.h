/*
 * The task graph. All that svmx does is a task that starts when the tasks before it have ended.
 *
 * A command is enqueued once each dependency has ended, or sits earlier in the same in-order queue. Where the
 * driver can be trusted with a wait list, it may also sit in another queue of the cl_context. So dependencies
 * cross contexts freely, no driver sees a user event, and none waits for a command that it has not been
 * given.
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
        SVMX__ON_QUEUE,  /* `run` enqueues at most one command on its queue, by SVMX__ENQUEUE */
        SVMX__ON_WORKER, /* `run` is called on a worker, without the lock */
        SVMX__ON_WAITER, /* likewise, but it may sleep for long, so it takes no worker from others */
        SVMX__INLINE     /* `run`, if any, is called with the lock; the task ends when its children have */
    } where;
    svmx_status (*run)(svmx__task *task); /* skipped if a task whose data it needs has failed */
    void (*end)(svmx__task *task);        /* if any, always called, with the lock */
    bool anywhere; /* in place of a worker, a thread that waits for it may run it, with its own signal mask
                      and rounding */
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

/* It is kept with the later task. */
typedef struct svmx__edge {
    svmx__task *earlier, *later;
    struct svmx__edge *next; /* among the earlier's successors */
    bool waits;              /* if listed: no earlier wait list of its queue has made that needless */
    bool data;               /* a failure travels along it */
    bool passed;             /* the driver's order has taken over from it */
    bool put_off; /* the earlier task is not watched for until a newer one of its device has ended */
    bool leads;   /* the earlier task is such a newer one */
    bool over;    /* the earlier task has ended, and may be gone */
    bool listed;  /* by a wait list, for which it holds the earlier task and its event */
} svmx__edge;

struct svmx__task {
    const svmx__task_type *type;
    svmx__scheduler *scheduler;
    svmx__queue *queue;
    svmx__label label;
    svmx__failure *failure;
    svmx__failure *refusal; /* what the driver has said of it, until that can become its `failure` */
    struct _cl_event *event;
    struct _cl_event **wait_list; /* while it is being enqueued */
    unsigned wait_count;
    svmx__edge *edges; /* from the tasks that it follows */
    size_t edge_count;
    size_t listings;   /* edges that hold its event */
    uint64_t position; /* in its queue, from 1 */
    svmx__task *parent;
    svmx__edge *successors, **last_successor;
    svmx__link link; /* in the scheduler's `ready` or `jobs`, or its queue's `tasks` or `seen` */
    svmx__link live; /* until it ends: among its parent's children, or the tasks that have none */
    svmx__link children;
    size_t references, blockers;
    uint64_t number, ended; /* its rank among those submitted, and among those that have ended */
    uint64_t id;            /* in a recording */
    uint64_t start, stop;   /* by svmx__now(), if `timed` */
    bool issued, wanted, awaited, timed;
    bool routine; /* set by its creator: `run` needs no lock, and the driver is not expected to refuse it */
    unsigned *keeps_events;         /* if not NULL, how many more tasks like it must not be quiet */
    atomic_bool quiet, needs_event; /* it was enqueued with no event; it must not be */
    bool outcome;                   /* for its creator to interpret */
    atomic_bool done;
};

/* The tasks that a new one follows. Start from {0}; svmx__task_new() or svmx__deps_clear() empties it. */
typedef struct svmx__deps {
    svmx__edge few[12], *many;
    size_t count, capacity;
    svmx__failure *failure; /* of a needed task that has already ended */
    bool starved;           /* memory ran out, so svmx__task_new() will fail */
} svmx__deps;

static inline svmx__edge *svmx__deps_edges(svmx__deps *deps) {
    return deps->many ? deps->many : deps->few;
}

/* Follow `task`, whatever becomes of it. NULL is ignored. */
void svmx__deps_after(svmx__deps *deps, svmx__task *task);

/* Follow `task`, and fail if it does. NULL is ignored. */
void svmx__deps_need(svmx__deps *deps, svmx__task *task);

/* One that a command enqueued on `queue` now would not follow, or NULL. */
svmx__task *svmx__deps_outside(svmx__deps *deps, const svmx__queue *queue);

/* Follow all that `others` do, as they do. */
void svmx__deps_add(svmx__deps *deps, svmx__deps *others);

void svmx__deps_clear(svmx__deps *deps);

/*
 * Makes a zeroed struct of `size` bytes that starts with a task, or returns NULL with the error set. Submit
 * or discard it before the lock is released.
 */
void *svmx__task_new(svmx__scheduler *scheduler, const svmx__task_type *type, size_t size, svmx__queue *queue,
                     svmx__deps *deps);

void svmx__task_discard(svmx__task *task);

/* Hands a task to the scheduler, which keeps it until it ends. `parent` is a running inline task, or NULL. */
void svmx__task_submit(svmx__task *task, svmx__task *parent);

/*
 * Submits a queue's task. Unless it is routine, it is enqueued now if nothing is in its way; if the driver
 * refuses it then, the task is discarded, as if it had never been made.
 */
svmx_status svmx__task_submit_now(svmx__task *task);

/* A task whose only edge is from one that has not ended comes to need `instead`, which may be NULL. */
void svmx__task_hasten(svmx__task *task, svmx__task *instead);

/* Makes and submits a task that only gathers `deps`. */
svmx_status svmx__task_join(svmx__scheduler *scheduler, svmx__deps *deps, svmx__task *parent,
                            svmx__task **task);

/* Asks for a task's end to be noticed promptly. Queues are not watched while nobody cares. */
void svmx__task_want(svmx__task *task);

/* Likewise, for one that is waited for apart from those after it in its queue. */
void svmx__task_want_alone(svmx__task *task);

/* A task that has started and has no children, and must end before this one can: perhaps itself. NULL if none
 * is near. `*blocked` is the last task on the way there that has yet to start, or NULL. */
svmx__task *svmx__task_obstacle(svmx__task *task, svmx__task **blocked);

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

/* A task keeps its first failure. NULL is ignored. */
static inline void svmx__task_inherit(svmx__task *task, svmx__failure *failure) {
    if (!task->failure)
        task->failure = svmx__failure_retain(failure);
}

/* For the scheduler's threads. */
svmx_status svmx__task_call(svmx__task *task); /* its `run`, if any */
void svmx__task_start(svmx__task *task);
void svmx__task_finish(svmx__task *task, svmx_status status);

#endif
