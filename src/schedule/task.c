#include "schedule/task.h"

#include "schedule/edge.h"
#include "schedule/queue.h"
#include "schedule/scheduler.h"

#include <stdlib.h>

void *svmx__task_new(svmx__scheduler *scheduler, const svmx__task_type *type, size_t size, svmx__queue *queue,
                     svmx__deps *deps) {
    svmx__assert_locked(scheduler);
    assert((type->where == SVMX__ON_QUEUE) == (queue != NULL));
    size = svmx__round_up(size, _Alignof(svmx__edge));
    svmx__task *task = deps->starved ? NULL : malloc(size + deps->count * sizeof(svmx__edge));
    if (task) {
        memset(task, 0, size);
        task->type = type;
        task->scheduler = scheduler;
        task->queue = queue;
        task->references = 1;
        task->failure = svmx__failure_retain(deps->failure);
        task->edges = memcpy((char *)task + size, svmx__deps_edges(deps), deps->count * sizeof(svmx__edge));
        task->edge_count = task->blockers = deps->count;
        task->last_successor = &task->successors;
        svmx__link_init(&task->link);
        svmx__link_init(&task->live);
        svmx__link_init(&task->children);
        scheduler->tasks++;
    } else {
        (void)SVMX__NO_MEMORY();
    }
    svmx__deps_clear(deps);
    return task;
}

void svmx__task_discard(svmx__task *task) {
    if (task->type->end)
        task->type->end(task);
    svmx__task_release(task);
}

/* A quiet task is known to have ended only when a later one has, which may take long. */
static void single_out(svmx__task *task) {
    enum { LIKELY_AGAIN = 8 };
    atomic_store_explicit(&task->needs_event, true, memory_order_relaxed);
    if (task->keeps_events)
        *task->keeps_events = LIKELY_AGAIN;
}

static void connect(svmx__task *task, svmx__task *parent) {
    if (task->scheduler->recorder)
        task->scheduler->recorder->submitting(task, parent);
    if (task->edge_count > 1)
        svmx__edges_put_off(task);
    for (svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++)
        task->blockers -= svmx__edge_attach(edge, task);
    task->parent = parent;
    if (parent) {
        svmx__link_append(&parent->children, &task->live);
        task->wanted = true;
    } else {
        task->number = ++task->scheduler->submitted;
        task->scheduler->live_count++;
        svmx__link_append(&task->scheduler->live, &task->live);
    }
    if (task->queue && task->label.work == SVMX__WORK_KERNEL) {
        task->queue->newest_kernel = task->number;
        task->queue->kernels++;
    }
    task->scheduler->observer->submitted(task);
}

void svmx__task_submit(svmx__task *task, svmx__task *parent) {
    connect(task, parent);
    if (task->blockers == 0)
        svmx__link_append(&task->scheduler->ready, &task->link);
}

/* Joins the ready list just before `place`. */
static void unblock(svmx__task *task, svmx__link *place) {
    assert(task->blockers > 0);
    if (--task->blockers == 0)
        svmx__link_append(place, &task->link);
}

static void fail(svmx__task *task, svmx_status status) {
    if (status != SVMX_OK && !task->failure)
        task->failure = svmx__failure_new(status);
}

void svmx__task_hasten(svmx__task *task, svmx__task *instead) {
    svmx__edge *edge = task->edges;
    svmx__edge **link = &edge->earlier->successors;
    assert(task->edge_count == 1 && task->blockers == 1);
    while (*link != edge)
        link = &(*link)->next;
    *link = edge->next;
    if (!*link)
        edge->earlier->last_successor = link;
    *edge = (svmx__edge){.earlier = instead, .data = true, .over = svmx__task_done(instead)};
    if (edge->over && instead)
        svmx__task_inherit(task, instead->failure);
    if (edge->over || svmx__edge_attach(edge, task))
        unblock(task, &task->scheduler->ready);
}

svmx_status svmx__task_call(svmx__task *task) {
    const svmx__recorder *recorder = task->scheduler->recorder;
    return !task->type->run ? SVMX_OK : recorder ? recorder->run(task) : task->type->run(task);
}

static svmx_status run(svmx__task *task) {
    task->timed |= task->scheduler->timing;
    if (task->timed)
        task->start = task->stop = svmx__now();
    return task->failure ? SVMX_OK : svmx__task_call(task);
}

/*
 * What follows a task goes next, so that a device gets a chain of commands without a break. But it overtakes
 * nothing of its queue: that may be a download which another device waits for.
 */
static svmx__link *next_in_line(const svmx__queue *queue) {
    enum { FARTHEST = 16 };
    const svmx__link *ready = &queue->scheduler->ready;
    svmx__link *link = ready->next;
    for (unsigned i = 0; i < FARTHEST && link != ready && SVMX__OWNER(link, svmx__task, link)->queue == queue;
         i++)
        link = link->next;
    return link;
}

/* A task that enqueued nothing has its place in the queue too, so it never ends before those it follows. */
static void enter_queue(svmx__task *task) {
    svmx__link *front = next_in_line(task->queue);
    task->issued = true;
    for (const svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++)
        if (edge->waits)
            task->queue->behind[edge->earlier->queue->index] = edge->earlier->position;
    svmx__queue_push(task->queue, task);
    for (svmx__edge *edge = task->successors; edge; edge = edge->next)
        if (svmx__edge_offer(edge))
            unblock(edge->later, front);
}

static void take_position(svmx__task *task) {
    task->timed |= task->scheduler->timing;
    task->position = task->queue->pushed + 1;
    /* Of the tasks in one queue, the last stands for all. */
    svmx__edge *end = task->edges + task->edge_count;
    for (svmx__edge *edge = task->edges; edge < end; edge++) {
        svmx__task *earlier = edge->earlier;
        edge->waits = edge->listed && !svmx__task_done(earlier) &&
                      earlier->position > task->queue->behind[earlier->queue->index];
        for (const svmx__edge *other = task->edges; other < end && edge->waits; other++)
            edge->waits = !other->listed || other->earlier->queue != earlier->queue ||
                          other->earlier->position < earlier->position + (other >= edge);
        if (edge->waits)
            single_out(earlier);
    }
}

svmx_status svmx__task_submit_now(svmx__task *task) {
    bool now = !task->routine || !task->queue->bursts;
    for (svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++)
        now &= edge->earlier->issued && svmx__can_follow(edge->earlier, task);
    if (!now) {
        svmx__task_submit(task, NULL);
        return SVMX_OK;
    }
    for (svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++)
        edge->listed = edge->earlier->queue != task->queue;
    take_position(task);
    const svmx_status status = svmx__issuer_try(&task->scheduler->issuer, task);
    if (status != SVMX_OK) {
        svmx__task_discard(task);
        return status;
    }
    connect(task, NULL);
    enter_queue(task);
    return SVMX_OK;
}

svmx_status svmx__task_join(svmx__scheduler *scheduler, svmx__deps *deps, svmx__task *parent,
                            svmx__task **task) {
    static const svmx__task_type type = {SVMX__INLINE, NULL, NULL};
    *task = svmx__task_new(scheduler, &type, sizeof **task, NULL, deps);
    if (!*task)
        return SVMX_ERROR_HOST_MEMORY;
    svmx__task_submit(*task, parent);
    return SVMX_OK;
}

void svmx__task_start(svmx__task *task) {
    if (task->queue) {
        take_position(task);
        fail(task, svmx__issuer_enter(&task->scheduler->issuer, task));
        enter_queue(task);
    } else if (task->type->where != SVMX__INLINE && !task->failure) {
        task->timed = task->scheduler->timing;
        svmx__scheduler_hand_over(task->scheduler, task);
    } else {
        fail(task, run(task));
        if (svmx__link_alone(&task->children))
            svmx__task_finish(task, SVMX_OK);
    }
}

/* A sync hears of a failure once, and again only if it has cost the user another launch. */
static void tell_sync(svmx__task *task) {
    svmx__failure *failure = task->failure;
    if (!task->scheduler->failure && (!failure->told || task->label.work == SVMX__WORK_KERNEL))
        task->scheduler->failure = svmx__failure_retain(failure);
    if (failure->references > 0) /* not the one that stands for any failure that could not be kept */
        failure->told = true;
}

/*
 * A card that has kept the others waiting is the first to get more work. A CPU is the last: this thread has
 * probably been woken on one of its cores, and would lose that to the new command.
 */
static bool goes_first(const svmx__task *task) {
    return task->queue && (task->queue->device == task->scheduler->latest) == task->queue->bursts;
}

void svmx__task_finish(svmx__task *task, svmx_status status) {
    svmx__assert_locked(task->scheduler);
    fail(task, status);
    while (task) {
        svmx__scheduler *scheduler = task->scheduler;
        svmx__task *parent = task->parent;
        assert(!svmx__task_done(task) && task->blockers == 0 && svmx__link_alone(&task->children));
        if (task->timed && task->type->where == SVMX__INLINE)
            task->stop = svmx__now();
        task->ended = ++scheduler->ended;
        if (task->queue && task->label.work == SVMX__WORK_KERNEL)
            task->queue->kernels--;
        scheduler->observer->ended(task);
        if (task->type->end)
            task->type->end(task);

        svmx__link *front = scheduler->ready.next;
        scheduler->latest = task->queue ? task->queue->device : scheduler->latest;
        for (svmx__edge *edge = task->successors; edge; edge = edge->next) {
            svmx__edge_end(edge);
            if (edge->data)
                svmx__task_inherit(edge->later, task->failure);
            if (!edge->passed)
                unblock(edge->later, goes_first(edge->later) ? front : &scheduler->ready);
        }
        if (parent)
            svmx__task_inherit(parent, task->failure);
        else if (task->failure)
            tell_sync(task);
        scheduler->live_count -= !parent;
        svmx__link_remove(&task->live);
        atomic_store_explicit(&task->done, true, memory_order_release);
        if (task->awaited)
            svmx__condition_broadcast(&scheduler->progress);
        svmx__task_release(task);
        task = parent && svmx__link_alone(&parent->children) ? parent : NULL;
    }
}

void svmx__task_want(svmx__task *task) {
    if (svmx__task_done(task) || task->wanted)
        return;
    svmx__assert_locked(task->scheduler);
    task->wanted = true;
    if (!task->issued)
        return;
    task->scheduler->issuer.owes = true;
    svmx__queue_watch(task->queue, task->position);
}

void svmx__task_want_alone(svmx__task *task) {
    if (!svmx__task_done(task))
        single_out(task);
    svmx__task_want(task);
}

svmx__task *svmx__task_obstacle(svmx__task *task, svmx__task **blocked) {
    enum { FARTHEST = 8 };
    *blocked = NULL;
    for (unsigned steps = 0; steps < FARTHEST; steps++) {
        const svmx__edge *edge = task->edges;
        if (task->blockers == 0 && svmx__link_alone(&task->children))
            return task;
        while (task->blockers > 0 && (edge->passed || edge->over || edge->put_off))
            edge++;
        *blocked = task->blockers > 0 ? task : *blocked;
        task = task->blockers > 0 ? edge->earlier : SVMX__OWNER(task->children.next, svmx__task, live);
    }
    return NULL;
}

svmx__task *svmx__task_retain(svmx__task *task) {
    if (task)
        task->references++;
    return task;
}

void svmx__task_release(svmx__task *task) {
    if (!task || --task->references > 0)
        return;
    task->scheduler->tasks--;
    svmx__failure_release(task->failure);
    free(task);
}

void svmx__task_assign(svmx__task **slot, svmx__task *task) {
    svmx__task *old = *slot;
    *slot = svmx__task_retain(task);
    svmx__task_release(old);
}
