/* An in-order OpenCL queue, with the thread that sees its commands end. */
#ifndef SVMX_SCHEDULE_QUEUE_H
#define SVMX_SCHEDULE_QUEUE_H

#include "schedule/scheduler.h"

struct svmx__lane {
    svmx__scheduler *scheduler;
    struct _cl_command_queue *queue;
    const char *name;
    unsigned device;
    bool profiled;
    bool batches; /* a burst of launches shares a flush, which on a GPU costs half as much as an enqueue */
    bool urgent, owes_flush, flush_failed;
    uint64_t flushed_at;
    svmx__link tasks;     /* in the queue's order */
    svmx__link unflushed; /* in the scheduler's list */
    size_t pushed, wanted;
    /* The watcher polls this, so it keeps away from what each launch writes. */
    char gap[64];
    atomic_bool awake;
    pthread_cond_t wake;
    pthread_t watcher;
    bool stopping;
};

/* Set the members up to `batches` first. The lane owns the queue from here on, even if this fails. */
svmx_status svmx__lane_start(svmx__lane *lane);

/* The lane is empty, and the lock is not held. A lane that never started is ignored. */
void svmx__lane_stop(svmx__lane *lane);

void svmx__lane_push(svmx__lane *lane, svmx__task *task);
void svmx__lane_flush(svmx__lane *lane);

/* One more of the lane's tasks is wanted. */
void svmx__lane_watch(svmx__lane *lane);

#endif
