#include "check/copy.h"

#include "memory/command.h"
#include "memory/hostwork.h"

/* As an epoch's count of leases. No user has so many, so letting go needs no borders, and cannot fail. */
enum { HELD = 1 << 16 };

static const char reason[] = "checking";

static svmx_status submit(svmx__access *access, bool stores, void *memory, svmx__deps *deps,
                          svmx__task **task) {
    const svmx__use *use = access->uses;
    const svmx__range range = use->request.range;
    if (access->device == SVMX_HOST) {
        const svmx__hostwork work = {stores ? SVMX__HOST_WRITE : SVMX__HOST_READ, use->buffer,
                                     svmx__box_of(range), memory, .reason = reason};
        return svmx__hostwork_submit(&work, deps, NULL, task);
    }
    const svmx__command command = {.verb = stores ? SVMX__UPLOAD : SVMX__DOWNLOAD,
                                   .queue = &access->context->devices[access->device].queues[SVMX__COMPUTE],
                                   .at =
                                       svmx__advance(svmx__use_address(use), range.begin - use->reach.begin),
                                   .host = memory,
                                   .size = svmx__length(range),
                                   .buffer = use->buffer,
                                   .reason = reason};
    return svmx__command_child(&command, deps, NULL, task);
}

static svmx_status travel(svmx__copier *copier, svmx__access *access, const svmx__footprint *range,
                          bool stores, void *memory) {
    svmx__use *use = access->uses;
    svmx__deps deps = {.failure = stores ? copier->failure : NULL};
    svmx__task *task;
    SVMX__TRY(svmx__use_of(copier->context, range, reason, use));
    const svmx__host_memory *host = &use->buffer->host;
    access->device = host->kind->in_place && !host->kind->one_writer ? SVMX_HOST : copier->device;
    use->request.resumes = stores;
    SVMX__TRY(svmx__access_open(access));
    svmx__access_gather(access, &deps);
    SVMX__TRY(submit(access, stores, memory, &deps, &task));
    use->request.leases = stores ? 0 : HELD;
    svmx__access_commit(access, task);
    svmx__task_retain(task);
    if (svmx__scheduler_wait(&copier->context->scheduler, task) != SVMX_OK && !copier->failure)
        copier->failure = svmx__failure_retain(task->failure);
    svmx__task_release(task);
    return SVMX_OK;
}

static svmx_status trip(svmx__copier *copier, const svmx__footprint *range, bool stores, void *memory) {
    svmx__use use;
    svmx__access access = {copier->context, copier->device, &use, 1, .waits = true};
    SVMX__RETURN_LOCKED(copier->context, travel(copier, &access, range, stores, memory));
}

svmx_status svmx__copier_fetch(svmx__copier *copier, const svmx__footprint *range, void *to) {
    return trip(copier, range, false, to);
}

svmx_status svmx__copier_store(svmx__copier *copier, const svmx__footprint *range, const void *from) {
    return trip(copier, range, true, svmx__unconst(from));
}

void svmx__copier_release_epoch(const svmx__copier *copier, const svmx__footprint *range) {
    svmx__enter(copier->context);
    svmx__buffer *buffer = svmx__buffer_at(copier->context, range->pointer);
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
