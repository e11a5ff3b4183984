#include "command.h"

#include <stdlib.h>

/* Only a user event can go before it is complete. Nobody could set it now, so what waits for it fails. */
static void destroy(void *object) {
    cl_event event = object;
    for (icd_callback *next; event->callbacks; event->callbacks = next) {
        next = event->callbacks->next;
        free(event->callbacks);
    }
    if (event->after_end) {
        pthread_mutex_lock(&icd_lock);
        icd_event_advance(event, CL_INVALID_EVENT);
        pthread_mutex_unlock(&icd_lock);
    }
    free(event->edges);
    icd_drop(event->queue);
    icd_drop(event->context);
}

cl_event icd_event_new(cl_context context, cl_command_queue queue, cl_command_type type) {
    cl_event event = icd_new(ICD_EVENT, sizeof *event, destroy);
    if (!event)
        return NULL;
    event->context = icd_hold(context);
    event->queue = icd_hold(queue);
    event->type = type;
    event->status = queue ? CL_QUEUED : CL_SUBMITTED;
    event->queued = icd_now();
    return event;
}

cl_event icd_clCreateUserEvent(cl_context context, cl_int *error) {
    const cl_int code = icd_check(context, ICD_CONTEXT);
    cl_event made = code ? NULL : icd_event_new(context, NULL, CL_COMMAND_USER);
    return icd_result(code || made ? code : CL_OUT_OF_HOST_MEMORY, &made, error);
}

cl_int icd_clSetUserEventStatus(cl_event event, cl_int status) {
    ICD_NEED(icd_is(event, ICD_EVENT) && !event->queue, CL_INVALID_EVENT);
    ICD_NEED(status <= CL_COMPLETE, CL_INVALID_VALUE);
    icd_hold(event); /* a callback may release it */
    pthread_mutex_lock(&icd_lock);
    const bool unset = event->status > CL_COMPLETE;
    if (unset)
        icd_event_advance(event, status);
    pthread_mutex_unlock(&icd_lock);
    icd_drop(event);
    return unset ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_int icd_clRetainEvent(cl_event event) {
    return icd_retain(event, ICD_EVENT);
}

cl_int icd_clReleaseEvent(cl_event event) {
    return icd_release(event, ICD_EVENT);
}

cl_int icd_clWaitForEvents(cl_uint count, const cl_event *events) {
    bool failed = false;
    ICD_NEED(count > 0 && events, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        ICD_TRY(icd_check(events[i], ICD_EVENT));
        ICD_NEED(events[i]->context == events[0]->context, CL_INVALID_CONTEXT);
    }
    for (cl_uint i = 0; i < count; i++)
        icd_hold(events[i]);
    pthread_mutex_lock(&icd_lock);
    for (cl_uint i = 0; i < count; i++) {
        icd_event_wait(events[i]);
        failed |= icd_event_tell(events[i]) < 0;
    }
    pthread_mutex_unlock(&icd_lock);
    for (cl_uint i = 0; i < count; i++)
        icd_drop(events[i]);
    return failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

static cl_int status_of(cl_event event) {
    pthread_mutex_lock(&icd_lock);
    if (event->issued && event->status > CL_COMPLETE)
        icd_queue_poll(event->queue);
    const cl_int status = icd_event_tell(event);
    pthread_mutex_unlock(&icd_lock);
    return status;
}

cl_int icd_clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(event, ICD_EVENT));
    switch (name) {
    case CL_EVENT_CONTEXT:
        return ICD_GIVE(out, cl_context, event->context);
    case CL_EVENT_COMMAND_QUEUE:
        return ICD_GIVE(out, cl_command_queue, event->queue);
    case CL_EVENT_COMMAND_TYPE:
        return ICD_GIVE(out, cl_command_type, event->type);
    case CL_EVENT_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, event->object.users);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        return ICD_GIVE(out, cl_int, status_of(event));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value,
                                   size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(event, ICD_EVENT));
    ICD_NEED(event->queue && (event->queue->flags & CL_QUEUE_PROFILING_ENABLE) &&
                 status_of(event) == CL_COMPLETE,
             CL_PROFILING_INFO_NOT_AVAILABLE);
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED:
        return ICD_GIVE(out, cl_ulong, event->queued);
    case CL_PROFILING_COMMAND_SUBMIT:
        return ICD_GIVE(out, cl_ulong, event->submitted);
    case CL_PROFILING_COMMAND_START:
        return ICD_GIVE(out, cl_ulong, event->start);
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE:
        return ICD_GIVE(out, cl_ulong, event->end);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clSetEventCallback(cl_event event, cl_int trigger, void (*notify)(cl_event, cl_int, void *),
                              void *user) {
    ICD_TRY(icd_check(event, ICD_EVENT));
    ICD_NEED(notify && trigger >= CL_COMPLETE && trigger <= CL_SUBMITTED, CL_INVALID_VALUE);
    icd_callback *added = malloc(sizeof *added);
    ICD_NEED(added, CL_OUT_OF_HOST_MEMORY);
    pthread_mutex_lock(&icd_lock);
    const cl_int status = event->status;
    if (status > trigger) {
        *added = (icd_callback){event->callbacks, trigger, notify, user};
        event->callbacks = added;
        if (event->queue)
            event->queue->callbacks++;
        icd_event_want(event);
    }
    pthread_mutex_unlock(&icd_lock);
    if (status <= trigger) {
        free(added);
        notify(event, status < 0 ? status : trigger, user);
    }
    return CL_SUCCESS;
}
