#include "access/event.h"

#include <stdlib.h>

struct svmx_event {
    svmx_context *context;
    uint64_t made;
    size_t count;
    svmx__task *tasks[];
};

svmx_status svmx__event_new(svmx_context *context, size_t capacity, svmx_event **event) {
    *event = malloc(sizeof **event + capacity * sizeof(svmx__task *));
    if (!*event)
        return SVMX__NO_MEMORY();
    **event = (svmx_event){context, svmx__now(), 0};
    svmx__enter(context);
    context->references++;
    return svmx__leave(context, SVMX_OK);
}

void svmx__event_add(svmx_event *event, svmx__task *task) {
    svmx__assert_entered(event->context);
    event->tasks[event->count++] = svmx__task_retain(task);
}

void svmx__event_needed(const svmx_event *event, svmx__deps *deps) {
    for (size_t i = 0; i < event->count; i++)
        svmx__deps_need(deps, event->tasks[i]);
}

svmx_status svmx__event_join(svmx_context *context, svmx_event *const *events, size_t count,
                             svmx_event **event) {
    size_t tasks = 0;
    for (size_t i = 0; i < count; i++)
        tasks += events[i] ? events[i]->count : 0;
    SVMX__TRY(svmx__event_new(context, tasks, event));
    svmx__enter(context);
    for (size_t i = 0; i < count; i++)
        for (size_t t = 0; events[i] && t < events[i]->count; t++)
            svmx__event_add(*event, events[i]->tasks[t]);
    return svmx__leave(context, SVMX_OK);
}

static bool want_all(const svmx_event *event) {
    bool done = true;
    for (size_t i = 0; i < event->count; i++) {
        svmx__task_want(event->tasks[i]);
        done &= svmx__task_done(event->tasks[i]);
    }
    return done;
}

static svmx_status outcome(const svmx_event *event) {
    for (size_t i = 0; i < event->count; i++)
        SVMX__TRY(svmx__failure_report(event->tasks[i]->failure));
    return SVMX_OK;
}

svmx_status svmx_event_wait(svmx_event *event) {
    SVMX__USE(event);
    svmx__enter(event->context);
    (void)want_all(event);
    for (size_t i = 0; i < event->count; i++)
        (void)svmx__scheduler_wait(&event->context->scheduler, event->tasks[i]);
    return svmx__leave(event->context, outcome(event));
}

svmx_status svmx_event_query(svmx_event *event, int *done) {
    SVMX__USE(event);
    SVMX__NEED(done);
    svmx__enter(event->context);
    *done = want_all(event);
    return svmx__leave(event->context, *done ? outcome(event) : SVMX_OK);
}

svmx_status svmx_event_times(svmx_event *event, uint64_t *start, uint64_t *end) {
    SVMX__NEED(start);
    SVMX__NEED(end);
    SVMX__TRY(svmx_event_wait(event));
    uint64_t first = event->count ? UINT64_MAX : event->made;
    uint64_t last = event->made;
    for (size_t i = 0; i < event->count; i++) {
        const svmx__task *task = event->tasks[i];
        if (!task->timed)
            return SVMX__FAIL(
                SVMX_ERROR_UNSUPPORTED,
                "the launch has no times: it was untimed, or its queue lacks CL_QUEUE_PROFILING_ENABLE");
        first = task->start < first ? task->start : first;
        last = task->stop > last || i == 0 ? task->stop : last;
    }
    *start = first;
    *end = last;
    return SVMX_OK;
}

void svmx_event_release(svmx_event *event) {
    if (!event || svmx__forked)
        return;
    svmx_context *context = event->context;
    svmx__enter(context);
    for (size_t i = 0; i < event->count; i++)
        svmx__task_release(event->tasks[i]);
    free(event);
    svmx__context_leave_and_release(context);
}
