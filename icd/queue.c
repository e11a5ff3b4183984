/* Command queues, and the commands that only order others. */
#include "command.h"

#include <stdlib.h>

static void destroy(void *object) {
    cl_command_queue queue = object;
    free(queue->properties);
    icd_drop(queue->context);
}

static cl_int read_properties(const cl_queue_properties *properties, cl_command_queue_properties *flags) {
    for (const cl_queue_properties *pair = properties; pair && *pair; pair += 2) {
        ICD_NEED(*pair != CL_QUEUE_SIZE, CL_INVALID_QUEUE_PROPERTIES);
        ICD_NEED(*pair == CL_QUEUE_PROPERTIES && pair == properties, CL_INVALID_VALUE);
        *flags = pair[1];
    }
    return CL_SUCCESS;
}

static cl_int create(cl_context context, cl_device_id device, const cl_queue_properties *properties,
                     cl_command_queue_properties flags, cl_command_queue *made) {
    const cl_command_queue_properties ours =
        CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_NEED(icd_context_has(context, device), CL_INVALID_DEVICE);
    ICD_TRY(read_properties(properties, &flags));
    ICD_NEED(!(flags & ~(ours | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)), CL_INVALID_VALUE);
    ICD_NEED(!(flags & ~ours), CL_INVALID_QUEUE_PROPERTIES);
    cl_command_queue queue = *made = icd_new(ICD_QUEUE, sizeof *queue, destroy);
    ICD_NEED(queue, CL_OUT_OF_HOST_MEMORY);
    queue->context = icd_hold(context);
    queue->device = device;
    queue->flags = flags;
    pthread_mutex_lock(&icd_lock);
    icd_queue_init(queue);
    const bool served = icd_pool_prepare();
    pthread_mutex_unlock(&icd_lock);
    ICD_NEED(served, CL_OUT_OF_HOST_MEMORY);
    return icd_copy_properties(properties, sizeof *properties, &queue->properties, &queue->properties_size);
}

cl_command_queue icd_clCreateCommandQueue(cl_context context, cl_device_id device,
                                          cl_command_queue_properties flags, cl_int *error) {
    cl_command_queue made = NULL;
    return icd_result(create(context, device, NULL, flags, &made), &made, error);
}

cl_command_queue icd_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                        const cl_queue_properties *properties,
                                                        cl_int *error) {
    cl_command_queue made = NULL;
    return icd_result(create(context, device, properties, 0, &made), &made, error);
}

cl_int icd_clRetainCommandQueue(cl_command_queue queue) {
    return icd_retain(queue, ICD_QUEUE);
}

/* The last release waits for what can run, so that the devices are not closed on another thread while the
 * program exits. A callback must not wait. */
cl_int icd_clReleaseCommandQueue(cl_command_queue queue) {
    ICD_TRY(icd_check(queue, ICD_QUEUE));
    if (queue->object.users == 1) {
        pthread_mutex_lock(&icd_lock);
        if (!icd_in_pool())
            icd_queue_settle(queue);
        queue->eager = true;
        if (queue->flights > 0)
            icd_event_want(TAILQ_LAST(&queue->flying, icd_events));
        pthread_mutex_unlock(&icd_lock);
    }
    return icd_release(queue, ICD_QUEUE);
}

cl_int icd_clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room, void *value,
                                 size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(queue, ICD_QUEUE));
    switch (name) {
    case CL_QUEUE_CONTEXT:
        return ICD_GIVE(out, cl_context, queue->context);
    case CL_QUEUE_DEVICE:
        return ICD_GIVE(out, cl_device_id, queue->device);
    case CL_QUEUE_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, queue->object.users);
    case CL_QUEUE_PROPERTIES:
        return ICD_GIVE(out, cl_command_queue_properties, queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY:
        return icd_give(out, queue->properties, queue->properties_size);
    case CL_QUEUE_DEVICE_DEFAULT:
        return ICD_GIVE(out, cl_command_queue, NULL);
    case CL_QUEUE_SIZE:
        return CL_INVALID_COMMAND_QUEUE;
    default:
        return CL_INVALID_VALUE;
    }
}

/* Every command is issued as soon as it can be. */
cl_int icd_clFlush(cl_command_queue queue) {
    return icd_check(queue, ICD_QUEUE);
}

static cl_int enqueue_nothing(icd_request request) {
    ICD_TRY(icd_request_check(&request));
    return icd_enqueue(&request, icd_work_new(sizeof(icd_work), 0, NULL));
}

cl_int icd_clFinish(cl_command_queue queue) {
    return enqueue_nothing((icd_request){queue, CL_COMMAND_MARKER, .blocking = true});
}

cl_int icd_clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *list,
                                       cl_event *event) {
    return enqueue_nothing((icd_request){queue, CL_COMMAND_MARKER, count, list, event});
}

cl_int icd_clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *list,
                                        cl_event *event) {
    return enqueue_nothing((icd_request){queue, CL_COMMAND_BARRIER, count, list, event});
}

cl_int icd_clEnqueueMarker(cl_command_queue queue, cl_event *event) {
    ICD_TRY(icd_check(queue, ICD_QUEUE));
    return event ? icd_clEnqueueMarkerWithWaitList(queue, 0, NULL, event) : CL_INVALID_VALUE;
}

cl_int icd_clEnqueueBarrier(cl_command_queue queue) {
    return icd_clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL);
}

cl_int icd_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *list) {
    ICD_TRY(icd_check(queue, ICD_QUEUE));
    ICD_NEED(count > 0 && list, CL_INVALID_VALUE);
    const cl_int code = icd_clEnqueueBarrierWithWaitList(queue, count, list, NULL);
    return code == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : code;
}
