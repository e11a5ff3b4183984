#include "schedule/queue.h"

/* Every so many commands are wanted, so that ended ones do not pile up while nobody waits. */
enum { SWEEP_EVERY = 512 };

static void mark_unflushed(svmx__queue *queue) {
    if (svmx__link_alone(&queue->unflushed))
        svmx__link_append(&queue->scheduler->unflushed, &queue->unflushed);
}

void svmx__queue_wake(svmx__queue *queue) {
    atomic_store(&queue->awake, true);
    svmx__condition_signal(&queue->wake);
}

void svmx__queue_watch(svmx__queue *queue) {
    if (queue->owes_flush)
        mark_unflushed(queue);
    if (queue->wanted++ == 0)
        svmx__queue_wake(queue);
}

void svmx__queue_push(svmx__queue *queue, svmx__task *task) {
    svmx__link_append(&queue->tasks, &task->link);
    mark_unflushed(queue);
    queue->urgent |= task->label.work != SVMX__WORK_KERNEL;
    task->wanted |= ++queue->pushed % SWEEP_EVERY == 0;
    if (task->wanted)
        svmx__queue_watch(queue);
}

void svmx__queue_flush(svmx__queue *queue) {
    const uint64_t now = queue->batches ? svmx__now() : 0;
    svmx__link_remove(&queue->unflushed);
    if (queue->batches && !queue->urgent && queue->wanted == 0 && now - queue->flushed_at < SVMX__FLUSH_NS) {
        if (!queue->owes_flush)
            svmx__queue_wake(queue);
        queue->owes_flush = true;
        return;
    }
    queue->urgent = queue->owes_flush = false;
    queue->flushed_at = now;
    queue->flush_failed = !queue->flush(queue);
}
