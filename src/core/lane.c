#include "core/lane.h"

#include "platform/opencl.h"

/* Every so many commands are wanted, so that ended ones do not pile up while nobody waits. */
enum { SWEEP_EVERY = 128 };

void svmx__lane_watch(svmx__lane *lane) {
    if (lane->wanted++ == 0) {
        atomic_store(&lane->awake, true);
        pthread_cond_signal(&lane->wake);
    }
}

void svmx__lane_push(svmx__lane *lane, svmx__task *task) {
    svmx__link_append(&lane->tasks, &task->queue);
    if (svmx__link_alone(&lane->unflushed))
        svmx__link_append(&lane->scheduler->unflushed, &lane->unflushed);
    task->wanted |= ++lane->pushed % SWEEP_EVERY == 0;
    if (task->wanted)
        svmx__lane_watch(lane);
}

void svmx__lane_flush(svmx__lane *lane) {
    svmx__link_remove(&lane->unflushed);
    lane->flush_failed = clFlush(lane->queue) != CL_SUCCESS;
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

static svmx_status wait_for_command(svmx__task *task, bool flushed) {
    svmx__lane *lane = task->lane;
    /* Whatever fails, the command must be over before its memory is reused. */
    if (!flushed || clWaitForEvents(1, &task->event) != CL_SUCCESS)
        (void)clFinish(lane->queue);
    cl_int state = CL_COMPLETE;
    const cl_int code =
        clGetEventInfo(task->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (task->timed)
        read_times(task);
    (void)clReleaseEvent(task->event);
    SVMX__TRY(svmx__opencl_status(code, "clGetEventInfo", lane->device));
    if (state == CL_COMPLETE)
        return SVMX_OK;
    const svmx_status status =
        svmx__opencl_status(state < 0 ? state : CL_INVALID_EVENT, "a command", lane->device);
    if (task->label.reason)
        svmx__say_first("%s: ", task->label.reason);
    return status;
}

static void retire_first(svmx__lane *lane) {
    svmx__scheduler *scheduler = lane->scheduler;
    svmx__task *task = SVMX__OWNER(lane->tasks.next, svmx__task, queue);
    svmx_status status = SVMX_OK;
    if (task->event) {
        const bool flushed = !lane->flush_failed;
        if (!scheduler->serial)
            svmx__unlock(scheduler);
        status = wait_for_command(task, flushed);
        if (!scheduler->serial)
            svmx__lock(scheduler);
        task->event = NULL;
    }
    svmx__link_remove(&task->queue);
    lane->wanted -= task->wanted;
    svmx__task_finish(task, status);
    svmx__scheduler_run(scheduler);
}

static void *watch(void *argument) {
    svmx__lane *lane = argument;
    svmx__lock(lane->scheduler);
    while (!lane->stopping) {
        if (lane->wanted == 0) {
            pthread_cond_wait(&lane->wake, lane->scheduler->lock);
            continue;
        }
        retire_first(lane);
        if (lane->wanted == 0 && !lane->stopping) {
            atomic_store(&lane->awake, false);
            svmx__scheduler_spin(lane->scheduler, &lane->awake);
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
    pthread_cond_init(&lane->wake, NULL);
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
    atomic_store(&lane->awake, true);
    pthread_cond_signal(&lane->wake);
    svmx__unlock(lane->scheduler);
    pthread_join(lane->watcher, NULL);
    release(lane);
}
