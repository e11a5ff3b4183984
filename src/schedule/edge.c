#include "schedule/edge.h"

#include "schedule/queue.h"
#include "schedule/scheduler.h"

bool svmx__can_follow(const svmx__task *earlier, const svmx__task *task) {
    const svmx__queue *queue = task->queue;
    return queue && earlier->queue &&
           (earlier->queue == queue || (queue->lists_waits && earlier->queue->domain == queue->domain &&
                                        !task->scheduler->shares_queues));
}

/* What is known to have failed goes ahead, so that no kernel runs on the bytes of a refused command. */
static void pass(svmx__edge *edge) {
    if (edge->data)
        svmx__task_inherit(edge->later, edge->earlier->failure);
    edge->passed = true;
    edge->listed = edge->earlier->queue != edge->later->queue;
    if (edge->listed)
        svmx__task_retain(edge->earlier)->listings++;
}

/* Whether the end of `newer` is likely to show that of `older` too. */
static bool tells_of(const svmx__task *newer, const svmx__task *older) {
    const svmx__queue *queue = older->queue;
    return queue && newer->queue && older->number > 0 && newer->number > older->number &&
           (newer->queue == queue ||
            (queue->domain && newer->queue->lists_waits && newer->queue->device == queue->device));
}

void svmx__edges_put_off(svmx__task *task) {
    svmx__edge *newest[SVMX_MAX_DEVICES] = {0};
    svmx__edge *end = task->edges + task->edge_count;
    for (svmx__edge *edge = task->edges; edge < end; edge++) {
        const svmx__task *earlier = edge->earlier;
        svmx__edge **slot = earlier->queue && !edge->listed && !svmx__can_follow(earlier, task)
                                ? &newest[earlier->queue->device]
                                : NULL;
        if (slot && (!*slot || (*slot)->earlier->number < earlier->number))
            *slot = edge;
    }
    for (svmx__edge *edge = task->edges; edge < end; edge++) {
        svmx__edge *leader = edge->earlier->queue ? newest[edge->earlier->queue->device] : NULL;
        edge->put_off = leader && tells_of(leader->earlier, edge->earlier);
        if (edge->put_off)
            leader->leads = true;
    }
}

static void watch_for(const svmx__edge *edge) {
    if (!edge->put_off)
        svmx__task_want_alone(edge->earlier);
}

void svmx__edge_end(svmx__edge *edge) {
    svmx__task *task = edge->later;
    edge->over = true;
    for (svmx__edge *older = task->edges; edge->leads && older < task->edges + task->edge_count; older++) {
        if (older->put_off && !older->over && !older->passed &&
            older->earlier->queue->device == edge->earlier->queue->device) {
            older->put_off = false;
            watch_for(older);
        }
    }
}

bool svmx__edge_offer(svmx__edge *edge) {
    if (svmx__can_follow(edge->earlier, edge->later)) {
        pass(edge);
        return true;
    }
    watch_for(edge);
    return false;
}

bool svmx__edge_attach(svmx__edge *edge, svmx__task *task) {
    svmx__task *earlier = edge->earlier;
    edge->later = task;
    *earlier->last_successor = edge;
    earlier->last_successor = &edge->next;
    if (!edge->listed && !svmx__can_follow(earlier, task))
        watch_for(edge);
    else if (earlier->issued)
        pass(edge);
    return edge->passed;
}
