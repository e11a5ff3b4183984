#include "schedule/queue.h"

#include "platform/opencl.h"

/* Every so many commands are wanted, so that ended ones do not pile up while nobody waits. */
enum { SWEEP_EVERY = 512, BATCH = 64 };

/* Launches this soon after a flush wait for the next. */
enum { FLUSH_NS = 100000 };

static void mark_unflushed(svmx__lane *lane) {
    if (svmx__link_alone(&lane->unflushed))
        svmx__link_append(&lane->scheduler->unflushed, &lane->unflushed);
}

static void wake(svmx__lane *lane) {
    atomic_store(&lane->awake, true);
    pthread_cond_signal(&lane->wake);
}

void svmx__lane_watch(svmx__lane *lane) {
    if (lane->owes_flush)
        mark_unflushed(lane);
    if (lane->wanted++ == 0)
        wake(lane);
}

void svmx__lane_push(svmx__lane *lane, svmx__task *task) {
    svmx__link_append(&lane->tasks, &task->queue);
    mark_unflushed(lane);
    lane->urgent |= task->label.work != SVMX__WORK_KERNEL;
    task->wanted |= ++lane->pushed % SWEEP_EVERY == 0;
    if (task->wanted)
        svmx__lane_watch(lane);
}

void svmx__lane_flush(svmx__lane *lane) {
    const uint64_t now = lane->batches ? svmx__now() : 0;
    svmx__link_remove(&lane->unflushed);
    if (lane->batches && !lane->urgent && lane->wanted == 0 && now - lane->flushed_at < FLUSH_NS) {
        if (!lane->owes_flush)
            wake(lane);
        lane->owes_flush = true;
        return;
    }
    lane->urgent = lane->owes_flush = false;
    lane->flushed_at = now;
    lane->flush_failed = clFlush(lane->queue) != CL_SUCCESS;
}

/* The watcher makes the flush that a burst ended without. */
static void flush_when_due(svmx__lane *lane) {
    const uint64_t due = lane->flushed_at + 2 * FLUSH_NS;
    const struct timespec until = svmx__timespec(due);
    if (svmx__now() >= due)
        svmx__lane_flush(lane);
    else
        (void)pthread_cond_timedwait(&lane->wake, lane->scheduler->lock, &until);
}

/* A device's clock is its own, so its times are taken from the moment of the enqueue. */
static void read_times(svmx__task *task) {
    static const cl_profiling_info names[] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
                                              CL_PROFILING_COMMAND_END};
    cl_ulong times[3];
    task->timed = task->lane->profiled;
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
        (void)clFinish(task->lane->queue);
}

static svmx_status outcome_of(const svmx__task *task) {
    cl_int state;
    SVMX__TRY(svmx__opencl_status(state_of(task, &state), "clGetEventInfo", task->lane->device));
    if (state == CL_COMPLETE)
        return SVMX_OK;
    const svmx_status status =
        svmx__opencl_status(state < 0 ? state : CL_INVALID_EVENT, "a command", task->lane->device);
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

static void retire_some(svmx__lane *lane) {
    svmx__scheduler *scheduler = lane->scheduler;
    svmx__task *tasks[BATCH];
    size_t count = 0;
    for (svmx__link *link = lane->tasks.next; count < BATCH && (count == 0 || !tasks[count - 1]->wanted);
         link = link->next)
        tasks[count++] = SVMX__OWNER(link, svmx__task, queue);
    const bool flushed = !lane->flush_failed;
    svmx_status status;
    if (!scheduler->serial)
        svmx__unlock(scheduler);
    count = wait_for_some(tasks, count, flushed, &status);
    if (!scheduler->serial)
        svmx__lock(scheduler);
    for (size_t i = 0; i < count; i++) {
        tasks[i]->event = NULL;
        svmx__link_remove(&tasks[i]->queue);
        lane->wanted -= tasks[i]->wanted;
        svmx__task_finish(tasks[i], i == 0 ? status : SVMX_OK);
    }
    svmx__scheduler_run(scheduler);
}

/* In a merge, the next command to watch comes soon. */
enum { LINGER_NS = 400000 };

static void *watch(void *argument) {
    svmx__lane *lane = argument;
    svmx__lock(lane->scheduler);
    while (!lane->stopping) {
        if (lane->wanted == 0) {
            if (lane->owes_flush)
                flush_when_due(lane);
            else
                pthread_cond_wait(&lane->wake, lane->scheduler->lock);
            continue;
        }
        retire_some(lane);
        if (lane->wanted == 0 && !lane->stopping && !lane->owes_flush) {
            atomic_store(&lane->awake, false);
            svmx__scheduler_spin(lane->scheduler, &lane->awake, LINGER_NS);
        }
    }
    svmx__unlock(lane->scheduler);
    return NULL;
}

static void release(svmx__lane *lane) {
    pthread_cond_destroy(&lane->wake);
    svmx__driver_enter(lane->scheduler);
    (void)clReleaseCommandQueue(lane->queue);
    svmx__driver_leave(lane->scheduler);
    lane->queue = NULL;
}

svmx_status svmx__lane_start(svmx__lane *lane) {
    svmx__link_init(&lane->tasks);
    svmx__link_init(&lane->unflushed);
    svmx__condition_init(&lane->wake);
    const svmx_status status = svmx__thread_start(&lane->watcher, watch, lane);
    if (status != SVMX_OK)
        release(lane);
    return status;
}

void svmx__lane_stop(svmx__lane *lane) {
    if (!lane->queue)
        return;
    svmx__lock(lane->scheduler);
    lane->stopping = true;
    wake(lane);
    svmx__unlock(lane->scheduler);
    pthread_join(lane->watcher, NULL);
    release(lane);
}
