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
        if (edges[i - 1].task == task) {
            edges[i - 1].data |= data;
            return;
        }
    }
    if (deps->count == svmx__max(deps->capacity, SVMX__COUNT(deps->few)) && !grow(deps))
        deps->starved = true;
    else
        edges_of(deps)[deps->count++] = (svmx__edge){.task = task, .data = data};
}

void svmx__deps_after(svmx__deps *deps, svmx__task *task) {
    add(deps, task, false);
}

void svmx__deps_need(svmx__deps *deps, svmx__task *task) {
    add(deps, task, true);
}

svmx__task *svmx__deps_outside(svmx__deps *deps, const svmx__queue *queue) {
    for (const svmx__edge *edge = edges_of(deps); edge < edges_of(deps) + deps->count; edge++)
        if (edge->task->queue != queue || !edge->task->issued)
            return edge->task;
    return NULL;
}

void svmx__deps_clear(svmx__deps *deps) {
    free(deps->many);
    deps->many = NULL;
    deps->count = deps->capacity = 0;
    deps->failure = NULL;
    deps->starved = false;
}

/*
 * Until it is submitted, a task keeps its edges in `successors`, with their number in `blockers`, and each
 * edge points at the earlier task.
 */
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
        task->successors = memcpy((char *)task + size, edges_of(deps), deps->count * sizeof(svmx__edge));
        task->blockers = deps->count;
        svmx__link_init(&task->link);
        svmx__link_init(&task->live);
        scheduler->tasks++;
    } else {
        (void)SVMX__NO_MEMORY();
    }
    svmx__deps_clear(deps);
    return task;
}

static bool queued_before(const svmx__task *earlier, const svmx__task *task) {
    return task->queue && earlier->queue == task->queue;
}

static void connect(svmx__task *task, svmx__task *parent) {
    if (task->scheduler->recorder)
        task->scheduler->recorder->submitting(task, parent);
    svmx__edge *edges = task->successors;
    const size_t count = task->blockers;
    task->successors = NULL;
    task->last_successor = &task->successors;
    for (svmx__edge *edge = edges; edge < edges + count; edge++) {
        svmx__task *earlier = edge->task;
        edge->task = task;
        *earlier->last_successor = edge;
        earlier->last_successor = &edge->next;
        edge->passed = queued_before(earlier, task) && earlier->issued;
        task->blockers -= edge->passed;
        if (!queued_before(earlier, task))
            svmx__task_want(earlier);
    }
    task->parent = parent;
    if (parent) {
        parent->children++;
        task->wanted = true;
    } else {
        task->number = ++task->scheduler->submitted;
        task->scheduler->live_count++;
        svmx__link_append(&task->scheduler->live, &task->live);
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

static void inherit_failure(svmx__task *task, svmx__failure *failure) {
    if (!task->failure)
        task->failure = svmx__failure_retain(failure);
}

static svmx_status run(svmx__task *task) {
    task->timed |= task->scheduler->timing;
    if (task->timed)
        task->start = task->stop = svmx__now();
    if (task->failure || !task->type->run)
        return SVMX_OK;
    return task->scheduler->recorder ? task->scheduler->recorder->run(task) : task->type->run(task);
}

/* A task that enqueued nothing has its place in the queue too, so it never ends before those it follows. */
static void enter_queue(svmx__task *task) {
    /* What follows it in the queue goes next, so that a device gets a chain of commands without a break. */
    svmx__link *front = task->scheduler->ready.next;
    task->issued = true;
    svmx__queue_push(task->queue, task);
    for (svmx__edge *edge = task->successors; edge; edge = edge->next) {
        if (queued_before(task, edge->task)) {
            edge->passed = true;
            unblock(edge->task, front);
        }
    }
}

svmx_status svmx__task_submit_now(svmx__task *task) {
    for (size_t i = 0; i < task->blockers; i++) {
        const svmx__task *earlier = task->successors[i].task;
        if (!queued_before(earlier, task) || !earlier->issued) {
            svmx__task_submit(task, NULL);
            return SVMX_OK;
        }
    }
    const svmx_status status = run(task);
    if (status != SVMX_OK) {
        if (task->type->end)
            task->type->end(task);
        svmx__task_release(task);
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
        fail(task, run(task));
        enter_queue(task);
    } else if (task->type->where != SVMX__INLINE && !task->failure) {
        task->timed = task->scheduler->timing;
        svmx__scheduler_hand_over(task->scheduler, task);
    } else {
        fail(task, run(task));
        if (task->children == 0)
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
        assert(!svmx__task_done(task) && task->blockers == 0 && task->children == 0);
        if (task->timed && task->type->where == SVMX__INLINE)
            task->stop = svmx__now();
        task->ended = ++scheduler->ended;
        scheduler->observer->ended(task);
        if (task->type->end)
            task->type->end(task);
        for (svmx__edge *edge = task->successors; edge; edge = edge->next) {
            if (edge->data)
                inherit_failure(edge->task, task->failure);
            if (!edge->passed)
                unblock(edge->task, &scheduler->ready);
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
        task = parent && --parent->children == 0 ? parent : NULL;
    }
}

void svmx__task_want(svmx__task *task) {
    if (svmx__task_done(task) || task->wanted)
        return;
    svmx__assert_locked(task->scheduler);
    task->wanted = true;
    if (task->issued)
        svmx__queue_watch(task->queue);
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
