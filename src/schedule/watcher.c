/* The thread that sees a queue's commands end. Of this layer, only this file calls OpenCL. */
#include "platform/opencl.h"
#include "schedule/queue.h"

static bool flush(svmx__queue *queue) {
    return clFlush(queue->handle) == CL_SUCCESS;
}

/* The watcher makes the flush that a burst ended without. */
static void flush_when_due(svmx__queue *queue) {
    const uint64_t due = queue->flushed_at + 2 * SVMX__FLUSH_NS;
    if (svmx__now() >= due)
        svmx__queue_flush(queue);
    else
        (void)svmx__condition_wait_until(&queue->wake, queue->scheduler->lock, due);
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
    SVMX__TRY(svmx__opencl_status(state_of(task, &state), "clGetEventInfo", task->queue->device));
    if (state == CL_COMPLETE)
        return SVMX_OK;
    const svmx_status status =
        svmx__opencl_status(state < 0 ? state : CL_INVALID_EVENT, "a command", task->queue->device);
    if (task->label.reason)
        svmx__say_first(task->label.work == SVMX__WORK_KERNEL ? "kernel %s: " : "%s: ", task->label.reason);
    return status;
}

/* Waits for the first of `tasks`, and takes along those after it that have succeeded. Returns how many. */
static size_t wait_for_some(svmx__task **tasks, size_t count, bool flushed, svmx_status *first) {
    wait_for(tasks[0], flushed);
    *first = outcome_of(tasks[0]);
    size_t ended = 1;
    for (cl_int state; ended < count && tasks[ended]->event && state_of(tasks[ended], &state) == CL_SUCCESS &&
                       state == CL_COMPLETE;)
        ended++;
    if (ended > 1) /* a query is no synchronisation point */
        wait_for(tasks[ended - 1], flushed);
    for (size_t i = 0; i < ended; i++) {
        if (tasks[i]->event && tasks[i]->timed)
            read_times(tasks[i]);
        if (tasks[i]->event)
            (void)clReleaseEvent(tasks[i]->event);
    }
    return ended;
}

static void retire_some(svmx__queue *queue) {
    enum { BATCH = 64 };
    svmx__scheduler *scheduler = queue->scheduler;
    svmx__task *tasks[BATCH];
    size_t count = 0;
    for (svmx__link *link = queue->tasks.next; count < BATCH && (count == 0 || !tasks[count - 1]->wanted);
         link = link->next)
        tasks[count++] = SVMX__OWNER(link, svmx__task, link);
    const bool flushed = !queue->flush_failed;
    svmx_status status;
    if (!scheduler->serial)
        svmx__unlock(scheduler);
    count = wait_for_some(tasks, count, flushed, &status);
    if (!scheduler->serial)
        svmx__lock(scheduler);
    for (size_t i = 0; i < count; i++) {
        tasks[i]->event = NULL;
        svmx__link_remove(&tasks[i]->link);
        queue->wanted -= tasks[i]->wanted;
        svmx__task_finish(tasks[i], i == 0 ? status : SVMX_OK);
    }
    svmx__scheduler_run(scheduler);
}

/* In a merge, the next command to watch comes soon. */
enum { LINGER_NS = 400000 };

static void *watch(void *argument) {
    svmx__queue *queue = argument;
    svmx__lock(queue->scheduler);
    while (!queue->stopping) {
        if (queue->wanted == 0) {
            if (queue->owes_flush)
                flush_when_due(queue);
            else
                svmx__condition_wait(&queue->wake, queue->scheduler->lock);
            continue;
        }
        if (queue->scheduler->recorder && queue->scheduler->recorder->holds(queue->scheduler))
            continue;
        retire_some(queue);
        if (queue->wanted == 0 && !queue->stopping && !queue->owes_flush) {
            atomic_store(&queue->awake, false);
            svmx__scheduler_spin(queue->scheduler, &queue->awake, LINGER_NS);
        }
    }
    svmx__unlock(queue->scheduler);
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
    queue->flush = flush;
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
