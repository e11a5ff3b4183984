/*
 * Lends a range to the user's own OpenCL commands. To the directory, a lease is two accesses: one that opens
 * it, and one that ends with the user's last command. The range gets a replica of its own, so that nothing
 * else touches that memory object in between.
 */
#include "access/footprint.h"
#include "memory/notice.h"

#include <stdlib.h>

typedef struct lease_record {
    svmx_lease given;
    svmx__node node; /* among the context's leases */
    svmx__open_range opened;
    svmx__use use;
    svmx__task *opening;
    unsigned failures; /* met while it was being opened */
} lease_record;

static svmx_status mark(svmx__task *task) {
    return SVMX__CL(task->queue->device, clEnqueueMarkerWithWaitList, task->queue->handle, task->wait_count,
                    task->wait_list, &task->event);
}

static const svmx__task_type marker = {SVMX__ON_QUEUE, mark, NULL};

static svmx__queue *queue_of(const lease_record *record) {
    return &record->opened.buffer->context->devices[record->opened.device].queues[SVMX__COMPUTE];
}

static void destroy(lease_record *record) {
    if (record->given.memory)
        (void)clReleaseMemObject(record->given.memory);
    if (record->given.ready)
        (void)clReleaseEvent(record->given.ready);
    svmx__task_release(record->opening);
    free(record);
}

static void close_range(lease_record *record) {
    svmx__replica *replica = record->use.request.store;
    svmx__open_range_remove(&record->opened);
    svmx__tree_remove(&record->opened.buffer->context->leases, &record->node);
    if (replica)
        replica->leases--;
}

/* Waits until what the range needs has ended, or is in the device's own queue. */
static svmx_status wait_for_others(svmx__access *access, svmx__queue *queue, unsigned *failures) {
    svmx__scheduler *scheduler = &access->context->scheduler;
    svmx__deps deps = {0};
    svmx__scheduler_run(scheduler);
    svmx__access_gather(access, &deps);
    const svmx_status status = deps.starved ? SVMX__NO_MEMORY() : svmx__failure_report(deps.failure);
    svmx__task *task = svmx__deps_outside(&deps, queue);
    svmx__deps_clear(&deps);
    if (status != SVMX_OK || !task)
        return status;
    /* One failure may be of a task that the range only follows. A second is reported, so that this ends. */
    const svmx_status ended = svmx__scheduler_wait(scheduler, task);
    return ended == SVMX_OK || (*failures)++ == 0 ? SVMX__AGAIN : ended;
}

static svmx_status open_lease(svmx__access *access, lease_record *record) {
    svmx_context *context = access->context;
    svmx__queue *queue = queue_of(record);
    const svmx__address at = svmx__use_address(&record->use);
    svmx__deps deps = {0};
    svmx__scheduler_share_queues(&context->scheduler);
    SVMX__TRY(at.block->storage->expose(at.block, &record->given.memory));
    record->given.offset = at.offset;
    record->given.svm = at.block->svm ? at.block->svm + at.offset : NULL;
    SVMX__TRY(
        SVMX__CL(access->device, clEnqueueMarkerWithWaitList, queue->handle, 0, NULL, &record->given.ready));
    svmx__access_gather(access, &deps);
    svmx__task *task = svmx__task_new(&context->scheduler, &marker, sizeof *task, queue, &deps);
    if (!task)
        return SVMX_ERROR_HOST_MEMORY;
    SVMX__TRY(svmx__task_submit_now(task));
    record->opening = svmx__task_retain(task);
    svmx__replica *replica = record->use.request.store;
    if (replica)
        replica->leases++;

    svmx__access_commit(access, task);
    svmx__open_range_add(&record->opened);
    svmx__tree_insert(&context->leases, &record->node, svmx__addresses(&record->given, 1));
    return SVMX_OK;
}

static svmx_status acquire(svmx__access *access, const svmx__footprint *footprint, lease_record *record) {
    SVMX__TRY(svmx__use_of(access->context, footprint, "it is acquired", &record->use));
    record->use.exact = true;

    record->use.request.leases = record->use.request.mode == SVMX__UPDATE;
    record->opened =
        (svmx__open_range){SVMX__BY_LEASE, record->use.buffer, record->use.request, access->device};

    SVMX__TRY(svmx__access_open(access));
    SVMX__TRY(wait_for_others(access, queue_of(record), &record->failures));
    SVMX__TRY(svmx__notice_take(record->use.buffer, record->use.request.range, SVMX__OTHER_FAULTS));
    return open_lease(access, record);
}

svmx_status svmx__lease_open(svmx_context *context, unsigned device, const svmx__footprint *footprint,
                             svmx_lease **lease) {
    lease_record *record = calloc(1, sizeof *record);
    if (!record)
        return SVMX__NO_MEMORY();
    svmx__access access = {context, device, &record->use, 1};
    svmx_status status;
    svmx__enter(context);
    while ((status = acquire(&access, footprint, record)) == SVMX__AGAIN)
        continue;
    if (status == SVMX_OK)
        *lease = &record->given;
    else
        destroy(record);
    return svmx__leave(context, status);
}

/* Ends when the user's commands have. The driver never gets their events as a wait list, since one may fail.
 */
typedef struct ending {
    svmx__task task;
    lease_record *record;
    size_t count;
    cl_event events[];
} ending;

static svmx_status wait_for_event(cl_event event) {
    cl_command_queue queue = NULL;
    cl_int state = CL_COMPLETE;
    if (clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL) == CL_SUCCESS &&
        queue)
        (void)clFlush(queue);
    const cl_int waited = clWaitForEvents(1, &event);
    SVMX__TRY(SVMX__CL(SVMX_HOST, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                       &state, NULL));
    return svmx__opencl_status(state < 0 ? state : waited, "an event given to svmx_release", SVMX_HOST);
}

static svmx_status wait_for_events(svmx__task *task) {
    const ending *job = (ending *)task;
    svmx_status status = SVMX_OK;
    svmx__driver_enter(task->scheduler);
    for (size_t i = 0; i < job->count; i++) {
        const svmx_status ended = wait_for_event(job->events[i]);
        status = ended == SVMX_OK ? status : ended;
    }
    svmx__driver_leave(task->scheduler);
    return status;
}

static void release_events(svmx__task *task) {
    const ending *job = (ending *)task;
    for (size_t i = 0; i < job->count; i++)
        (void)clReleaseEvent(job->events[i]);
}

static void end_lease(svmx__task *task) {
    if (((ending *)task)->record)
        destroy(((ending *)task)->record);
}

static svmx_status follow_events(svmx_context *context, const cl_event *events, size_t count,
                                 svmx__task **task) {
    static const svmx__task_type type = {SVMX__ON_WAITER, wait_for_events, release_events};
    svmx__deps none = {0};
    ending *job =
        svmx__task_new(&context->scheduler, &type, sizeof *job + count * sizeof(cl_event), NULL, &none);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < count && status == SVMX_OK; i++) {
        status =
            events[i] ? SVMX__CL(SVMX_HOST, clRetainEvent, events[i]) : SVMX__INVALID("event %zu is NULL", i);
        job->events[job->count] = events[i];
        job->count += status == SVMX_OK;
    }
    *task = &job->task;
    svmx__task_submit(*task, NULL);
    return status;
}

static svmx_status close_lease(lease_record *record, const cl_event *events, size_t count) {
    static const svmx__task_type type = {SVMX__ON_QUEUE, mark, end_lease};
    svmx_context *context = record->use.buffer->context;
    svmx__directory *directory = &record->use.buffer->directory;
    svmx__access access = {context, record->opened.device, &record->use, 1};
    svmx__deps deps = {0};
    svmx__task *theirs = NULL;
    SVMX__TRY(svmx__epoch_cut(directory, svmx__box_of(record->use.request.range)));
    SVMX__TRY(count > 0 ? follow_events(context, events, count, &theirs) : SVMX_OK);
    svmx__access_gather(&access, &deps);
    svmx__deps_need(&deps, record->opening);
    svmx__deps_need(&deps, theirs);
    ending *job = svmx__task_new(&context->scheduler, &type, sizeof *job, queue_of(record), &deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    job->record = record;
    svmx__task_submit(&job->task, NULL);
    record->use.request.leases = -record->use.request.leases;
    record->use.request.resumes = true;
    close_range(record);

    svmx__buffer_touch(record->use.buffer);
    svmx__access_commit(&access, &job->task);
    return SVMX_OK;
}

static svmx_status release(svmx_context *context, const svmx_lease *given, const cl_event *events,
                           size_t count) {
    svmx__node *node = svmx__tree_overlap(&context->leases, svmx__addresses(given, 1));
    return node ? close_lease(SVMX__OWNER(node, lease_record, node), events, count)
                : SVMX__INVALID("that is not an open lease of this context");
}

svmx_status svmx_release(svmx_context *context, svmx_lease *lease, struct _cl_event *const *events,
                         size_t count) {
    SVMX__USE(context);
    SVMX__NEED(lease);
    if (count > 0)
        SVMX__NEED(events);
    SVMX__RETURN_LOCKED(context, release(context, lease, events, count));
}

void svmx__lease_abandon(svmx__open_range *opened) {
    lease_record *record = SVMX__OWNER(opened, lease_record, opened);
    if (close_lease(record, NULL, 0) == SVMX_OK)
        return;
    const svmx__queue *queue = queue_of(record);
    svmx__unlock(queue->scheduler);
    svmx__driver_enter(queue->scheduler);
    (void)clFinish(queue->handle);
    svmx__driver_leave(queue->scheduler);
    svmx__lock(queue->scheduler);
    close_range(record);
    destroy(record);
}
