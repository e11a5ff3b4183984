#include "memory/hostwork.h"

static const size_t little = 128 * SVMX__KIB;
static const size_t share = 4 * SVMX__MIB;

typedef struct host_task {
    svmx__task task;
    svmx__hostwork work;
} host_task;

static svmx_status perform(svmx__task *task) {
    const svmx__hostwork *work = &((host_task *)task)->work;
    const svmx__host_memory *host = &work->buffer->host;
    if (work->verb == SVMX__HOST_READ)
        return svmx__host_read(host, work->range, work->memory);
    if (work->verb == SVMX__HOST_WRITE)
        return svmx__host_write(host, work->range, work->memory);
    return svmx__host_fill(host, work->range, work->pattern);
}

static svmx_status divide(svmx__task *task) {
    const svmx__hostwork *whole = &((host_task *)task)->work;
    if (whole->verb != SVMX__HOST_READ)
        svmx__host_expect(&whole->buffer->host, whole->range);
    /* Each part is at most a share, or is divided again. */
    const size_t step = svmx__max(share, svmx__round_up(svmx__length(whole->range) / 256, share));
    for (size_t done = 0; done < svmx__length(whole->range); done += step) {
        svmx__hostwork part = *whole;
        svmx__deps none = {0};
        svmx__task *child;
        part.range.begin += done;
        part.range.end = svmx__min(part.range.begin + step, whole->range.end);
        part.memory = whole->memory ? whole->memory + done : NULL;
        SVMX__TRY(svmx__hostwork_submit(&part, &none, task, &child));
    }
    return SVMX_OK;
}

svmx_status svmx__hostwork_submit(const svmx__hostwork *work, svmx__deps *deps, svmx__task *parent,
                                  svmx__task **task) {
    static const svmx__task_type at_once = {SVMX__INLINE, perform, NULL};
    static const svmx__task_type on_worker = {SVMX__ON_WORKER, perform, NULL};
    static const svmx__task_type divided = {SVMX__INLINE, divide, NULL};
    const size_t size = svmx__length(work->range);
    const svmx__task_type *type = &at_once;
    if (size > share)
        type = &divided;
    else if (size > little || work->buffer->host.kind->on_disk)
        type = &on_worker;
    host_task *made = svmx__task_new(&work->buffer->context->scheduler, type, sizeof *made, NULL, deps);
    if (!made)
        return SVMX_ERROR_HOST_MEMORY;
    made->work = *work;
    made->task.label =
        (svmx__label){type == &divided ? SVMX__WORK_NONE : work->work, work->reason, work->buffer, size};
    svmx__task_submit(&made->task, parent);
    *task = &made->task;
    return SVMX_OK;
}
