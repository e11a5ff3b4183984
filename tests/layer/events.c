/* Flushes, waits and events: the ways in which the host learns that a command has finished. */
#include "layer.h"

#include <stdlib.h>

/* A program that asks this often about a command that nobody flushed is taken to be waiting for it. */
enum { PATIENT_POLLS = 1000 };

typedef void(CL_CALLBACK *event_notify)(cl_event, cl_int, void *);

static bool unflushed(const command *self) {
    return self->queue && self->id > self->queue->flushed;
}

/* A flush or wait that is made to fail has its effect all the same: a program could not recover otherwise. */
static cl_int or_fault(cl_int status, const char *call) {
    return fault_call(call) ? CL_OUT_OF_RESOURCES : status;
}

static cl_int CL_API_CALL flush(cl_command_queue handle) {
    layer_lock();
    queue *self = object_get(KIND_QUEUE, handle, "clFlush");
    if (self && self->last)
        self->flushed = self->last->id;
    layer_unlock();
    return self ? or_fault(driver->clFlush(handle), "clFlush") : CL_INVALID_COMMAND_QUEUE;
}

/* As OpenCL says, it does not report a failed command. */
static cl_int CL_API_CALL finish(cl_command_queue handle) {
    layer_lock();
    queue *self = object_get(KIND_QUEUE, handle, "clFinish");
    if (self && self->last)
        command_wait(self->last);
    layer_unlock();
    return self ? or_fault(CL_SUCCESS, "clFinish") : CL_INVALID_COMMAND_QUEUE;
}

static cl_int check_waits(cl_uint count, const cl_event *events) {
    const object *owner = NULL;
    for (cl_uint i = 0; i < count; i++) {
        const command *self = object_get(KIND_EVENT, events[i], "clWaitForEvents");
        if (!self)
            return CL_INVALID_EVENT;
        if (owner && owner != self->base.owner)
            return CL_INVALID_CONTEXT;
        owner = self->base.owner;
        /* OpenCL would flush here, but until then a command handed to another thread might not start. */
        if (unflushed(self) && !pthread_equal(self->thread, pthread_self()))
            violation(LAYER_UNFLUSHED, "clWaitForEvents waits for another thread's %s, which was not flushed",
                      self->call);
    }
    return CL_SUCCESS;
}

static cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event *events) {
    if (count == 0 || !events)
        return CL_INVALID_VALUE;
    layer_lock();
    const cl_int refusal = check_waits(count, events);
    cl_int status = refusal;
    for (cl_uint i = 0; i < count && refusal == CL_SUCCESS; i++) {
        command *self = object_get(KIND_EVENT, events[i], "clWaitForEvents");
        const cl_int outcome = self ? command_wait(self) : CL_INVALID_EVENT;
        if (outcome != CL_SUCCESS)
            status = outcome;
    }
    layer_unlock();
    return or_fault(status, "clWaitForEvents");
}

static cl_int execution_status(command *self) {
    if (unflushed(self) && ++self->polls < PATIENT_POLLS)
        return CL_QUEUED;
    if (unflushed(self)) {
        violation(LAYER_UNFLUSHED, "clGetEventInfo polls a %s that was not flushed", self->call);
        self->queue->flushed = self->id;
    }
    cl_int state = CL_QUEUED;
    driver->clGetEventInfo(self->end, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state > CL_COMPLETE)
        return state;
    command_seen(self);
    return command_tell(self) != CL_SUCCESS ? self->failure : state;
}

static cl_int CL_API_CALL get_event_info(cl_event handle, cl_event_info name, size_t room, void *out,
                                         size_t *size) {
    layer_lock();
    command *self = object_get(KIND_EVENT, handle, "clGetEventInfo");
    cl_int status = self ? or_fault(CL_SUCCESS, "clGetEventInfo") : CL_INVALID_EVENT;
    if (status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS) {
        const cl_int state = execution_status(self);
        status = answer(&state, sizeof state, room, out, size);
    } else if (status == CL_SUCCESS) {
        status = driver->clGetEventInfo(handle, name, room, out, size);
    }
    layer_unlock();
    return status;
}

static cl_int CL_API_CALL get_times(cl_event handle, cl_profiling_info name, size_t room, void *out,
                                    size_t *size) {
    if (fault_call("clGetEventProfilingInfo"))
        return CL_OUT_OF_HOST_MEMORY;
    const command *self = object_find(KIND_EVENT, handle);
    if (!self || !self->duration || name != CL_PROFILING_COMMAND_END)
        return driver->clGetEventProfilingInfo(handle, name, room, out, size);
    cl_ulong time = 0;
    const cl_int status =
        driver->clGetEventProfilingInfo(handle, CL_PROFILING_COMMAND_START, sizeof time, &time, NULL);
    time += self->duration;
    return status == CL_SUCCESS ? answer(&time, sizeof time, room, out, size) : status;
}

typedef struct callback {
    event_notify notify;
    void *user;
    cl_event event;
    cl_int failure;
    unsigned slot;
    uint64_t id;
} callback;

static void CL_CALLBACK call_back(cl_event end, cl_int state, void *data) {
    (void)end;
    callback *self = data;
    if (state <= CL_COMPLETE)
        command_seen_later(self->slot, self->id);
    self->notify(self->event, state == CL_COMPLETE ? self->failure : state, self->user);
    free(self);
}

static cl_int CL_API_CALL set_event_callback(cl_event handle, cl_int when, event_notify notify, void *user) {
    const command *self = object_get(KIND_EVENT, handle, "clSetEventCallback");
    if (!self || !notify)
        return self ? CL_INVALID_VALUE : CL_INVALID_EVENT;
    if (fault_call("clSetEventCallback"))
        return CL_OUT_OF_HOST_MEMORY;
    callback *data = layer_alloc(sizeof *data);
    *data = (callback){notify, user, handle, self->failure, self->slot, self->id};
    const cl_int status = driver->clSetEventCallback(self->end, when, call_back, data);
    if (status != CL_SUCCESS)
        free(data);
    return status;
}

static cl_event CL_API_CALL create_user_event(cl_context owner, cl_int *status) {
    static const char call[] = "clCreateUserEvent";
    if (fault_call(call))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    cl_event handle = driver->clCreateUserEvent(owner, status);
    if (handle) {
        command *self = object_new(sizeof *self, KIND_EVENT, handle, call, object_find(KIND_CONTEXT, owner));
        self->call = call;
        self->end = handle;
    }
    return handle;
}

static cl_int mark(const char *call, cl_command_queue handle, cl_uint count, const cl_event *waits,
                   cl_event *event) {
    enqueue e = enqueue_begin(call, handle, count, waits);
    counts.markers++;
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueMarkerWithWaitList(handle, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL marker(cl_command_queue handle, cl_uint count, const cl_event *waits,
                                 cl_event *event) {
    return mark("clEnqueueMarkerWithWaitList", handle, count, waits, event);
}

static cl_int CL_API_CALL barrier(cl_command_queue handle, cl_uint count, const cl_event *waits,
                                  cl_event *event) {
    return mark("clEnqueueBarrierWithWaitList", handle, count, waits, event);
}

void events_install(cl_icd_dispatch *table) {
    table->clFlush = flush;
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_times;
    table->clSetEventCallback = set_event_callback;
    table->clCreateUserEvent = create_user_event;
    table->clEnqueueMarkerWithWaitList = marker;
    table->clEnqueueBarrierWithWaitList = barrier;
}
