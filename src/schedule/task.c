#include "schedule/task.h"

#include "schedule/queue.h"
#include "schedule/scheduler.h"

#include <stdlib.h>

static svmx__edge *edges_of(svmx__deps *deps) {
    return deps->many ? deps->many : deps->few;
}

static bool grow(svmx__deps *deps) {
    const size_t capacity = deps->count * 2;
    svmx__edge *many = malloc(capacity * sizeof *many);
    if (!many)
        return false;
    memcpy(many, edges_of(deps), deps->count * sizeof *many);
    free(deps->many);
    deps->many = many;
    deps->capacity = capacity;
    return true;
}

static void add(svmx__deps *deps, svmx__task *task, bool data) {
    if (data && svmx__task_failed(task) && !deps->failure)
        deps->failure = task->failure;
    if (svmx__task_done(task))
        return;
    /* Repeats are harmless, and nearly always recent. */
    svmx__edge *edges = edges_of(deps);
    for (size_t i = deps->count; i > 0 && i + 4 > deps->count; i--) {
        if (edges[i - 1].earlier == task) {
            edges[i - 1].data |= data;
            return;
        }
    }
    if (deps->count == svmx__max(deps->capacity, SVMX__COUNT(deps->few)) && !grow(deps))
        deps->starved = true;
    else
        edges_of(deps)[deps->count++] = (svmx__edge){.earlier = task, .data = data};
}

void svmx__deps_after(svmx__deps *deps, svmx__task *task) {
    add(deps, task, false);
}

void svmx__deps_need(svmx__deps *deps, svmx__task *task) {
    add(deps, task, true);
}

svmx__task *svmx__deps_outside(svmx__deps *deps, const svmx__queue *queue) {
    for (const svmx__edge *edge = edges_of(deps); edge < edges_of(deps) + deps->count; edge++)
        if (edge->earlier->queue != queue || !edge->earlier->issued)
            return edge->earlier;
    return NULL;
}

void svmx__deps_add(svmx__deps *deps, svmx__deps *others) {
    for (const svmx__edge *edge = edges_of(others); edge < edges_of(others) + others->count; edge++)
        add(deps, edge->earlier, edge->data);
    deps->failure = deps->failure ? deps->failure : others->failure;
    deps->starved |= others->starved;
}

void svmx__deps_clear(svmx__deps *deps) {
    free(deps->many);
    deps->many = NULL;
    deps->count = deps->capacity = 0;
    deps->failure = NULL;
    deps->starved = false;
}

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
        task->edges = memcpy((char *)task + size, edges_of(deps), deps->count * sizeof(svmx__edge));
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

/* Whether the driver can keep a task behind another, once that has been issued. */
static bool can_follow(const svmx__task *earlier, const svmx__task *task) {
    const svmx__queue *queue = task->queue;
    return queue && earlier->queue &&
           (earlier->queue == queue || (queue->lists_waits && earlier->queue->domain == queue->domain &&
                                        !task->scheduler->shares_queues));
}

/* A quiet task is known to have ended only when a later one has, which may take long. */
static void single_out(svmx__task *task) {
    enum { LIKELY_AGAIN = 8 };
    atomic_store_explicit(&task->needs_event, true, memory_order_relaxed);
    if (task->keeps_events)
        *task->keeps_events = LIKELY_AGAIN;
}

static void pass(svmx__edge *edge) {
    edge->passed = true;
    edge->listed = edge->earlier->queue != edge->later->queue;
    if (edge->listed)
        svmx__task_retain(edge->earlier)->listings++;
}

static void connect(svmx__task *task, svmx__task *parent) {
    if (task->scheduler->recorder)
        task->scheduler->recorder->submitting(task, parent);
    for (svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++) {
        svmx__task *earlier = edge->earlier;
        edge->later = task;
        *earlier->last_successor = edge;
        earlier->last_successor = &edge->next;
        if (!edge->listed && !can_follow(earlier, task)) {
            svmx__task_want_alone(earlier);
        } else if (earlier->issued) {
            pass(edge);
            task->blockers--;
        }
    }
    task->parent = parent;
    if (parent) {
        svmx__link_append(&parent->children, &task->live);
        task->wanted = true;
    } else {
        task->number = ++task->scheduler->submitted;
        task->scheduler->live_count++;
        svmx__link_append(&task->scheduler->live, &task->live);
    }
    if (task->queue && task->label.work == SVMX__WORK_KERNEL)
        task->queue->newest_kernel = task->number;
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

static void inherit_failure(svmx__task *task, svmx__failure *failure) {
    if (!task->failure)
        task->failure = svmx__failure_retain(failure);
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

/* A task that enqueued nothing has its place in the queue too, so it never ends before those it follows. */
static void enter_queue(svmx__task *task) {
    /* What follows it in the queue goes next, so that a device gets a chain of commands without a break. */
    svmx__link *front = task->scheduler->ready.next;
    task->issued = true;
    for (const svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++)
        if (edge->waits)
            task->queue->behind[edge->earlier->queue->index] = edge->earlier->position;
    svmx__queue_push(task->queue, task);
    for (svmx__edge *edge = task->successors; edge; edge = edge->next) {
        if (can_follow(task, edge->later)) {
            pass(edge);
            unblock(edge->later, front);
        } else {
            svmx__task_want_alone(task);
        }
    }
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
        now &= edge->earlier->issued && can_follow(edge->earlier, task);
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
        scheduler->observer->ended(task);
        if (task->type->end)
            task->type->end(task);
        for (svmx__edge *edge = task->successors; edge; edge = edge->next) {
            edge->over = true;
            if (edge->data)
                inherit_failure(edge->later, task->failure);
            if (!edge->passed)
                unblock(edge->later, &scheduler->ready);
        }
        if (parent)
            inherit_failure(parent, task->failure);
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

svmx__task *svmx__task_obstacle(svmx__task *task) {
    enum { FARTHEST = 8 };
    for (unsigned steps = 0; steps < FARTHEST; steps++) {
        const svmx__edge *edge = task->edges;
        if (task->blockers == 0 && svmx__link_alone(&task->children))
            return task;
        while (task->blockers > 0 && (edge->passed || edge->over))
            edge++;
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
