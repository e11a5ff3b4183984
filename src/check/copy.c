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
        const svmx__hostwork work = {stores ? SVMX__HOME_WRITE : SVMX__HOME_READ, use->buffer, range, memory,
                                     .reason = reason};
        return svmx__hostwork_submit(&work, deps, NULL, task);
    }
    const svmx__command command = {.verb = stores ? SVMX__UPLOAD : SVMX__DOWNLOAD,
                                   .lane = &access->context->devices[access->device].lanes[SVMX__COMPUTE],
                                   .at =
                                       svmx__advance(svmx__use_address(use), range.begin - use->reach.begin),
                                   .host = memory,
                                   .size = svmx__length(range),
                                   .buffer = use->buffer,
                                   .reason = reason};
    return svmx__command_child(&command, deps, NULL, task);
}

static svmx_status travel(svmx__ferry *ferry, svmx__access *access, const svmx_arg *range, bool stores,
                          void *memory) {
    svmx__use *use = access->uses;
    svmx__deps deps = {.failure = stores ? ferry->failure : NULL};
    svmx__task *task;
    SVMX__TRY(svmx__use_of_arg(ferry->context, ferry->device, range, reason, use));
    const svmx__home *home = &use->buffer->home;
    access->device = home->block && !svmx__home_takes_turns(home) ? SVMX_HOST : ferry->device;
    use->request.tracked = false;
    use->request.resumes = stores;
    SVMX__TRY(svmx__access_open(access));
    svmx__access_gather(access, &deps);
    SVMX__TRY(submit(access, stores, memory, &deps, &task));
    use->request.leases = stores ? 0 : HELD;
    svmx__access_commit(access, task);
    svmx__task_retain(task);
    if (svmx__scheduler_wait(&ferry->context->scheduler, task) != SVMX_OK && !ferry->failure)
        ferry->failure = svmx__failure_retain(task->failure);
    svmx__task_release(task);
    return SVMX_OK;
}

static svmx_status trip(svmx__ferry *ferry, const svmx_arg *range, bool stores, void *memory) {
    svmx__use use;
    svmx__access access = {ferry->context, ferry->device, &use, 1, .waits = true};
    SVMX__RETURN_LOCKED(ferry->context, travel(ferry, &access, range, stores, memory));
}

svmx_status svmx__ferry_fetch(svmx__ferry *ferry, const svmx_arg *range, void *to) {
    return trip(ferry, range, false, to);
}

svmx_status svmx__ferry_store(svmx__ferry *ferry, const svmx_arg *range, const void *from) {
    return trip(ferry, range, true, svmx__unconst(from));
}

void svmx__ferry_let_go(const svmx__ferry *ferry, const svmx_arg *range) {
    svmx__enter(ferry->context);
    svmx__buffer *buffer = svmx__buffer_at(ferry->context, range->pointer);
    for (svmx__segment *segment = buffer ? svmx__segments_find(&buffer->directory.map, 0) : NULL; segment;
         segment = segment->next)
        segment->epoch.leases %= HELD;
    svmx__unlock(&ferry->context->scheduler);
}

void svmx__ferry_clear(svmx__ferry *ferry) {
    svmx__enter(ferry->context);
    svmx__failure_release(ferry->failure);
    ferry->failure = NULL;
    svmx__unlock(&ferry->context->scheduler);
}
