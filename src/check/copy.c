#include "check/copy.h"

#include "memory/command.h"
#include "memory/hostwork.h"

#include <stdlib.h>

/* As an epoch's count of leases. No user has so many, so letting go needs no borders, and cannot fail. */
enum { HELD = 1 << 16 };

static const char reason[] = "checking";

/* A trip under way. Its uses' replicas may go once the lock is let go, so it notes where their bytes are. */
typedef struct journey {
    svmx__trip trip;
    svmx__access access;
    svmx__address *pointers; /* for each use */
    bool stores;
} journey;

typedef struct trip_task {
    svmx__task task;
    const journey *job;
} trip_task;

/* The box counts from the footprint's pointer. */
static svmx_status move_box(svmx__task *parent, size_t index, svmx_box box) {
    const journey *job = ((trip_task *)parent)->job;
    const svmx__use *use = &job->access.uses[index];
    const uintptr_t address = (uintptr_t)job->trip.operands[index].footprints[0].pointer + box.offset;
    char *memory = (char *)job->trip.memory + (address - job->trip.start);
    svmx__deps none = {0};
    svmx__task *child;
    if (job->access.device == SVMX_HOST) {
        const svmx__hostwork work = {job->stores ? SVMX__HOST_WRITE : SVMX__HOST_READ,
                                     use->buffer,
                                     svmx__box_moved(box, use->reach.begin),
                                     memory,
                                     .reason = reason,
                                     .layout = svmx__box_moved(box, -box.offset)};
        return svmx__hostwork_submit(&work, &none, parent, &child);
    }
    const svmx__command command = {
        .verb = job->stores ? SVMX__UPLOAD : SVMX__DOWNLOAD,
        .queue = &job->access.context->devices[job->access.device].queues[SVMX__COMPUTE],
        .at = svmx__advance(job->pointers[index], box.offset),
        .host = memory,
        .size = svmx__box_bytes(box),
        .buffer = use->buffer,
        .reason = reason,
        .rect = svmx__rect_of(box, false, false)};
    return svmx__command_child(&command, &none, parent, &child);
}

static svmx_status move_boxes(svmx__task *task) {
    const svmx__trip *trip = &((trip_task *)task)->job->trip;
    for (size_t i = 0; i < trip->count; i++) {
        const svmx__footprint *footprint = &trip->operands[i].footprints[0];
        SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
            SVMX__TRY(move_box(task, i, box));
        }
    }
    return SVMX_OK;
}

/* They are reconciled as a launch's are, and take one replica, which no kernel will point into. */
static svmx_status find_uses(const svmx__copier *copier, journey *job) {
    svmx__call call = *copier->call;
    svmx__use *uses = job->access.uses;
    svmx__range all = {0};
    call.operands = job->trip.operands;
    call.count = job->trip.count;
    SVMX__TRY(svmx__call_uses(&call, uses, 1));
    for (size_t i = 0; i < call.count && call.count > 1; i++)
        all = svmx__hull(all, uses[i].request.range);
    for (svmx__use *use = uses; use < uses + call.count; use++) {
        use->bound = false;
        use->shared = all;
        use->request.reason = reason;
        use->request.resumes = job->stores;
    }
    const svmx__host_kind *host = uses->buffer->host.kind;
    job->access.device = host->in_place && !host->one_writer ? SVMX_HOST : call.device;
    return SVMX_OK;
}

static svmx_status travel(svmx__copier *copier, journey *job) {
    static const svmx__task_type type = {SVMX__INLINE, move_boxes, NULL};
    svmx__access *access = &job->access;
    svmx__scheduler *scheduler = &copier->context->scheduler;
    svmx__deps deps = {.failure = job->stores ? copier->failure : NULL};
    SVMX__TRY(find_uses(copier, job));
    SVMX__TRY(svmx__access_open(access));
    svmx__access_gather(access, &deps);
    for (size_t i = 0; i < access->count; i++) {
        job->pointers[i] = svmx__use_address(&access->uses[i]);
        access->uses[i].request.leases = job->stores ? 0 : HELD;
    }
    trip_task *made = svmx__task_new(scheduler, &type, sizeof *made, NULL, &deps);
    if (!made)
        return SVMX_ERROR_HOST_MEMORY;
    svmx__task *task = &made->task;
    made->job = job;
    svmx__task_submit(task, NULL);
    svmx__access_commit(access, task);
    svmx__task_retain(task);
    if (svmx__scheduler_wait(scheduler, task) != SVMX_OK && !copier->failure)
        copier->failure = svmx__failure_retain(task->failure);
    svmx__task_release(task);
    return SVMX_OK;
}

static svmx_status travel_locked(svmx__copier *copier, journey *job) {
    SVMX__RETURN_LOCKED(copier->context, travel(copier, job));
}

static svmx_status make_trip(svmx__copier *copier, svmx__trip trip, bool stores) {
    if (trip.count == 0)
        return SVMX_OK;
    journey job = {trip,
                   {copier->context, copier->call->device, calloc(trip.count, sizeof(svmx__use)), trip.count,
                    .waits = true},
                   calloc(trip.count, sizeof(svmx__address)),
                   stores};
    const svmx_status status =
        job.access.uses && job.pointers ? travel_locked(copier, &job) : SVMX__NO_MEMORY();
    free(job.access.uses);
    free(job.pointers);
    return status;
}

svmx_status svmx__copier_fetch(svmx__copier *copier, svmx__trip trip) {
    return make_trip(copier, trip, false);
}

svmx_status svmx__copier_store(svmx__copier *copier, svmx__trip trip) {
    return make_trip(copier, trip, true);
}

void svmx__copier_release_epoch(const svmx__copier *copier, const void *pointer) {
    svmx__enter(copier->context);
    svmx__buffer *buffer = svmx__buffer_at(copier->context, pointer);
    for (svmx__segment *segment = buffer ? svmx__segments_find(&buffer->directory.map, 0) : NULL; segment;
         segment = svmx__segment_after(segment))
        segment->epoch.leases %= HELD;
    svmx__unlock(&copier->context->scheduler);
}

void svmx__copier_clear(svmx__copier *copier) {
    svmx__enter(copier->context);
    svmx__failure_release(copier->failure);
    copier->failure = NULL;
    svmx__unlock(&copier->context->scheduler);
}
