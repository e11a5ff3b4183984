#include "schedule/queue.h"

/*
 * Old commands are watched for every so often, so that ended ones do not pile up while nobody waits. Ending
 * many at once would hold up the thread that plans.
 */
enum { SWEEP_EVERY = 64 };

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
    queue->goal = position > queue->goal ? position : queue->goal;
    svmx__queue_review(queue);
}

bool svmx__queue_serves_only(const svmx__queue *queue, const svmx__task *task) {
    enum { FARTHEST = 16 };
    const svmx__task *first = NULL;
    const svmx__link *link = queue->tasks.next;
    for (unsigned i = 0; i < FARTHEST && link != &queue->tasks && !(first && first->wanted);
         i++, link = link->next)
        first = SVMX__OWNER(link, svmx__task, link);
    bool only =
        first && first->wanted && first->position == queue->goal && first->label.work == SVMX__WORK_TO_HOST;
    for (const svmx__edge *edge = only ? first->successors : NULL; edge; edge = edge->next)
        only &= edge->passed || edge->later == task;
    return only && !first->awaited;
}

void svmx__queue_push(svmx__queue *queue, svmx__task *task) {
    svmx__link_append(&queue->tasks, &task->link);
    queue->pushed = task->position;
    if (task->wanted) {
        svmx__queue_watch(queue, task->position);
    } else if (task->position % SWEEP_EVERY == 0) {
        /* That one has an event, and needs nothing from the issuer. */
        queue->swept = queue->flushed / SVMX__EVENT_EVERY * SVMX__EVENT_EVERY;
        svmx__queue_watch(queue, queue->swept);
    }
}
