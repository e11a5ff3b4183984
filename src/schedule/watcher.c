/*
 * Sees a queue's commands end, on its own thread or on one that waits. Of this layer, only this file calls
 * OpenCL.
 *
 * A task ends in svmx only after those in its wait list. Once it has been seen to end, so have they, in the
 * driver. So its watcher goes through their queues too, and need not wake their threads.
 */
#include "platform/opencl.h"
#include "schedule/queue.h"

static bool flush(svmx__queue *queue) {
    return clFlush(queue->handle) == CL_SUCCESS;
}

static cl_event mark(svmx__queue *queue, unsigned count, const cl_event *events) {
    cl_event marker;
    if (clEnqueueMarkerWithWaitList(queue->handle, count, events, &marker) == CL_SUCCESS)
        return marker;
    for (unsigned i = 0; i < count; i++)
        (void)clWaitForEvents(1, &events[i]);
    (void)clFinish(queue->handle);
    return NULL;
}

static void release_event(cl_event event) {
    (void)clReleaseEvent(event);
}

/* A device's clock is its own, so its times are taken from the moment of the enqueue. */
static void read_times(svmx__task *task) {
    static const cl_profiling_info names[] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
                                              CL_PROFILING_COMMAND_END};
    cl_ulong times[3];
    task->timed = task->queue->profiled;
    for (size_t i = 0; i < 3 && task->timed; i++)
        task->timed = clGetEventProfilingInfo(task->event, names[i], sizeof *times, &times[i], NULL) == 0;
    if (task->timed) {
        task->start += times[1] > times[0] ? times[1] - times[0] : 0;
        task->stop = task->start + (times[2] > times[1] ? times[2] - times[1] : 0);
    }
}

static cl_int state_of(const svmx__task *task, cl_int *state) {
    *state = CL_COMPLETE;
    return task->event
               ? clGetEventInfo(task->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof *state, state, NULL)
               : CL_SUCCESS;
}

/* Whatever fails, the command must be over before its memory is reused. */
static void wait_for(svmx__task *task, bool flushed) {
    if (task->event && (!flushed || clWaitForEvents(1, &task->event) != CL_SUCCESS))
        (void)clFinish(task->queue->handle);
}

static svmx_status outcome_of(const svmx__task *task) {
    cl_int state;
    /* Even a marker was refused, as it may be once a quiet command's failure has ended the cl_context. */
    if (!task->event && task->queue->domain)
        return SVMX__CL(task->queue->device, clFinish, task->queue->handle);
    SVMX__TRY(svmx__opencl_status(state_of(task, &state), "clGetEventInfo", task->queue->device));
    if (state == CL_COMPLETE)
        return SVMX_OK;
    const svmx_status status =
        svmx__opencl_status(state < 0 ? state : CL_INVALID_EVENT, "a command", task->queue->device);
    if (task->label.reason)
        svmx__say_first(task->label.work == SVMX__WORK_KERNEL ? "kernel %s: " : "%s: ", task->label.reason);
    return status;
}

static bool has_succeeded(const svmx__task *task) {
    cl_int state;
    return task->event && state_of(task, &state) == CL_SUCCESS && state == CL_COMPLETE;
}

/*
 * In a queue with a domain, no command succeeds after one that has failed, so the last tells for all. A wait
 * for it would hide the ends of the others, so they must be few.
 */
static bool all_succeed(svmx__task **tasks, size_t count, bool waits, bool flushed) {
    svmx__task *last = tasks[count - 1];
    if (count < 2 || !last->queue->domain || (!waits && !has_succeeded(last)))
        return false;
    wait_for(last, flushed);
    return !waits || has_succeeded(last);
}

/*
 * Waits for the first of `tasks` that is not quiet, and takes along those after it that have succeeded.
 * Returns how many. If that first has failed, `*failure` is set, and it is the last.
 */
static size_t wait_for_some(svmx__task **tasks, size_t count, bool flushed, svmx__failure **failure) {
    size_t first = 0;
    while (first + 1 < count && tasks[first]->quiet)
        first++;
    wait_for(tasks[first], flushed);
    const svmx_status status = outcome_of(tasks[first]);
    *failure = status == SVMX_OK ? NULL : svmx__failure_new(status);
    size_t ended = first + 1;
    for (size_t i = ended; i < count && !*failure && (tasks[i]->quiet || has_succeeded(tasks[i])); i++)
        ended = tasks[i]->quiet ? ended : i + 1;
    if (ended > first + 1) /* a query is no synchronisation point */
        wait_for(tasks[ended - 1], flushed);
    return ended;
}

static void spend(svmx__spent *events, svmx__task *task) {
    if (!task->event || task->listings > 0)
        return;
    if (events->count == SVMX__COUNT(events->events))
        svmx__spent_release(events);
    events->release = release_event;
    if (!svmx__issuer_discard(&task->scheduler->issuer, task->queue, task->event))
        events->events[events->count++] = task->event;
    task->event = NULL;
}

static void attend(svmx__queue *queue) {
    if (svmx__link_alone(&queue->attention))
        svmx__link_append(&queue->scheduler->attention, &queue->attention);
}

static svmx__task *first_of(const svmx__link *tasks) {
    return svmx__link_alone(tasks) ? NULL : SVMX__OWNER(tasks->next, svmx__task, link);
}

static void take_failure(svmx__task *task, svmx__failure *failure) {
    if (task->failure)
        svmx__failure_release(failure);
    else
        task->failure = failure;
}

enum { BATCH = 2 * SVMX__EVENT_EVERY, FEW = 8 };

/* The first tasks of a queue, up to one that somebody cares about. The last is not quiet. */
static size_t choose_some(svmx__queue *queue, svmx__task **tasks) {
    size_t count = 0;
    bool due = false;
    for (svmx__link *link = queue->tasks.next; count < BATCH; link = link->next) {
        svmx__task *task = tasks[count++] = SVMX__OWNER(link, svmx__task, link);
        if (task->position > queue->flushed)
            svmx__issuer_catch_up(&queue->scheduler->issuer);
        if (task->quiet && link->next == &queue->tasks)
            svmx__issuer_mark(&queue->scheduler->issuer, task);
        due |= task->wanted || task->position >= queue->goal;
        if (due && !task->quiet)
            break;
    }
    while (count > 1 && tasks[count - 1]->quiet)
        count--;
    return count;
}

static void see_some(svmx__queue *queue, svmx__spent *events) {
    svmx__scheduler *scheduler = queue->scheduler;
    svmx__task *tasks[BATCH];
    size_t count = choose_some(queue, tasks);
    svmx__failure *failure = NULL;
    const bool waits = count <= FEW && tasks[count - 1]->wanted && !scheduler->shares_queues;
    queue->watched = true;
    const bool may_block = tasks[count - 1]->position > queue->implied;
    if (!scheduler->serial)
        svmx__unlock(scheduler);
    if (may_block)
        svmx__spent_release(events);
    const bool flushed = !queue->flush_failed;
    count =
        all_succeed(tasks, count, waits, flushed) ? count : wait_for_some(tasks, count, flushed, &failure);
    for (size_t i = 0; i < count; i++)
        if (tasks[i]->event && tasks[i]->timed)
            read_times(tasks[i]);
    if (!scheduler->serial)
        svmx__lock(scheduler);
    queue->watched = false;
    svmx__queue_review(queue);
    attend(queue);
    for (size_t i = 0; i < count; i++) {
        svmx__task *task = tasks[i];
        take_failure(task, task->refusal);
        svmx__link_remove(&task->link);
        svmx__link_append(&queue->seen, &task->link);
        task->refusal = svmx__failure_retain(failure);
        for (const svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++) {
            if (edge->listed && !svmx__task_done(edge->earlier)) {
                edge->earlier->queue->implied =
                    svmx__max(edge->earlier->queue->implied, edge->earlier->position);
                attend(edge->earlier->queue);
            }
        }
    }
    svmx__failure_release(failure);
}

/* Ends the first task that has been seen, unless it must wait for another queue's. */
static bool end_first(svmx__queue *queue, svmx__spent *events) {
    svmx__task *task = first_of(&queue->seen);
    if (!task)
        return false;
    svmx__edge *end = task->edges + task->edge_count;
    for (const svmx__edge *edge = task->edges; edge < end; edge++)
        if (edge->listed && !svmx__task_done(edge->earlier))
            return false;
    for (svmx__edge *edge = task->edges; edge < end; edge++) {
        if (!edge->listed)
            continue;
        if (task->refusal && !task->failure) /* the driver says only that its wait list failed */
            task->failure = svmx__failure_retain(edge->earlier->failure);
        edge->earlier->listings--;
        spend(events, edge->earlier);
        svmx__task_release(edge->earlier);
    }
    spend(events, task);
    take_failure(task, task->refusal);
    svmx__link_remove(&task->link);
    svmx__task_finish(task, SVMX_OK);
    return true;
}

/* Ends all that can end. Gives a queue with tasks that are known to be over, and that nobody watches. */
static svmx__queue *end_seen(svmx__scheduler *scheduler, svmx__spent *events) {
    svmx__queue *next = NULL;
    for (bool progress = true; progress;) {
        progress = false;
        SVMX__EACH(link, &scheduler->attention) {
            while (end_first(SVMX__OWNER(link, svmx__queue, attention), events))
                progress = true;
        }
    }
    SVMX__EACH(link, &scheduler->attention) {
        svmx__queue *queue = SVMX__OWNER(link, svmx__queue, attention);
        const svmx__task *first = first_of(&queue->tasks);
        const bool behind = first && first->position <= queue->implied;
        svmx__queue_watch(queue, queue->implied);
        next = behind && !queue->watched ? queue : next;
        if (!behind && svmx__link_alone(&queue->seen))
            svmx__link_remove(link);
    }
    return next;
}

static void retire_some(svmx__queue *own, svmx__spent *events) {
    for (svmx__queue *queue = own; queue; queue = end_seen(own->scheduler, events))
        see_some(queue, events);
}

/* In a merge, the next command to watch comes soon. */
enum { LINGER_NS = 400000 };

static void *watch(void *argument) {
    svmx__queue *queue = argument;
    svmx__scheduler *scheduler = queue->scheduler;
    svmx__spent events = {.count = 0};
    svmx__lock(scheduler);
    while (!queue->stopping) {
        if (!svmx__queue_needs_watching(queue)) {
            svmx__condition_wait(&queue->wake, scheduler->lock);
            continue;
        }
        while (svmx__queue_needs_watching(queue)) {
            if (!scheduler->recorder || !scheduler->recorder->holds(scheduler))
                retire_some(queue, &events);
            svmx__scheduler_run(scheduler);
        }
        const bool lingers = scheduler->spin && !scheduler->serial && queue->goal > queue->swept;
        atomic_store(&queue->awake, false);
        if (!scheduler->serial)
            svmx__unlock(scheduler);
        svmx__spent_release(&events);
        if (lingers)
            svmx__spin_until(&queue->awake, LINGER_NS);
        if (!scheduler->serial)
            svmx__lock(scheduler);
    }
    svmx__unlock(scheduler);
    return NULL;
}

static void release(svmx__queue *queue) {
    svmx__condition_destroy(&queue->wake);
    svmx__driver_enter(queue->scheduler);
    (void)clReleaseCommandQueue(queue->handle);
    svmx__driver_leave(queue->scheduler);
    queue->handle = NULL;
}

svmx_status svmx__queue_start(svmx__queue *queue) {
    static const svmx__queue_driver driver = {flush, mark, release_event, retire_some};
    queue->driver = &driver;
    svmx__link_init(&queue->seen);
    svmx__link_init(&queue->attention);
    svmx__link_init(&queue->due);
    svmx__link_init(&queue->tasks);
    svmx__link_init(&queue->unflushed);
    svmx__condition_init(&queue->wake);
    const svmx_status status = svmx__thread_start(&queue->watcher, watch, queue);
    if (status != SVMX_OK)
        release(queue);
    return status;
}

void svmx__queue_stop(svmx__queue *queue) {
    if (!queue->handle)
        return;
    svmx__lock(queue->scheduler);
    queue->stopping = true;
    svmx__queue_wake(queue);
    svmx__unlock(queue->scheduler);
    svmx__thread_join(queue->watcher);
    release(queue);
}
