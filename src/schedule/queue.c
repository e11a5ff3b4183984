#include "schedule/queue.h"

/* Old commands are watched for every so often, so that ended ones do not pile up while nobody waits. */
enum { SWEEP_EVERY = 256 };

void svmx__queue_wake(svmx__queue *queue) {
    atomic_store(&queue->awake, true);
    svmx__condition_signal(&queue->wake);
}

bool svmx__queue_needs_watching(const svmx__queue *queue) {
    return !queue->watched && !svmx__link_alone(&queue->tasks) &&
           SVMX__OWNER(queue->tasks.next, svmx__task, link)->position <= queue->goal;
}

void svmx__queue_review(svmx__queue *queue) {
    if (svmx__link_alone(&queue->due))
        svmx__link_append(&queue->scheduler->due, &queue->due);
}

void svmx__queue_watch(svmx__queue *queue, uint64_t position) {
    if (position <= queue->goal)
        return;
    queue->goal = position;
    svmx__queue_review(queue);
}

void svmx__queue_push(svmx__queue *queue, svmx__task *task) {
    svmx__link_append(&queue->tasks, &task->link);
    queue->pushed = task->position;
    if (task->wanted)
        svmx__queue_watch(queue, task->position);
    else if (task->position % SWEEP_EVERY == 0 && task->position > SVMX__ISSUER_LAG)
        svmx__queue_watch(queue, task->position - SVMX__ISSUER_LAG);
}
