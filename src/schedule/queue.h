/* An in-order OpenCL queue, with the thread that sees its commands end. */
#ifndef SVMX_SCHEDULE_QUEUE_H
#define SVMX_SCHEDULE_QUEUE_H

#include "schedule/scheduler.h"

/* Launches this soon after a flush wait for the next. */
enum { SVMX__FLUSH_NS = 100000 };

struct svmx__queue {
    svmx__scheduler *scheduler;
    struct _cl_command_queue *handle;
    const char *name;
    unsigned device;
    bool profiled;
    bool batches; /* a burst of launches shares a flush, which on a GPU costs half as much as an enqueue */
    bool (*flush)(svmx__queue *queue); /* the driver's, so that the task graph links without OpenCL */
    bool urgent, owes_flush, flush_failed;
    uint64_t flushed_at;
    svmx__link tasks;     /* in the queue's order */
    svmx__link unflushed; /* in the scheduler's list */
    size_t pushed, wanted;
    /* The watcher polls this, so it keeps away from what each launch writes. */
    char gap[64];
    atomic_bool awake;
    svmx__condition wake;
    svmx__thread watcher;
    bool stopping;
};

/* Set the members up to `batches` first. The queue owns its handle from here on, even if this fails. */
svmx_status svmx__queue_start(svmx__queue *queue);

/* The queue is empty, and the lock is not held. A queue that never started is ignored. */
void svmx__queue_stop(svmx__queue *queue);

void svmx__queue_push(svmx__queue *queue, svmx__task *task);
void svmx__queue_flush(svmx__queue *queue);

/* One more of the queue's tasks is wanted. */
void svmx__queue_watch(svmx__queue *queue);
void svmx__queue_wake(svmx__queue *queue);

#endif
