#include "memory/hostwork.h"

static const size_t little = 128 * SVMX__KIB;
static const size_t share = 4 * SVMX__MIB;

typedef struct host_task {
    svmx__task task;
    svmx__hostwork work;
    svmx__range part; /* of the box's bytes, counted in order */
} host_task;

static svmx_status perform(svmx__task *task) {
    const host_task *job = (host_task *)task;
    const svmx__hostwork *work = &job->work;
    const svmx__host_memory *host = &work->buffer->host;
    for (size_t done = job->part.begin, size; done < job->part.end; done += size) {
        svmx__range row = svmx__box_row(work->box, done);
        const svmx__range other = svmx__box_row(work->layout, done);
        size = svmx__min(svmx__min(svmx__length(row), svmx__length(other)), job->part.end - done);
        row.end = row.begin + size;
        if (work->verb == SVMX__HOST_READ)
            SVMX__TRY(svmx__host_read(host, row, work->memory + other.begin));
        else if (work->verb == SVMX__HOST_WRITE)
            SVMX__TRY(svmx__host_write(host, row, work->memory + other.begin));
        else
            SVMX__TRY(svmx__host_fill(host, row, work->pattern));
    }
    return SVMX_OK;
}

/* A row costs a cache miss, however short it is. */
static size_t cost_of_byte(const svmx__hostwork *work) {
    const size_t width = svmx__min(work->box.width, work->layout.width);
    return svmx__divide_up(256, width);
}

static svmx_status divide(svmx__task *task);

static svmx_status submit(const svmx__hostwork *work, svmx__range part, svmx__deps *deps, svmx__task *parent,
                          svmx__task **task) {
    static const svmx__task_type at_once = {SVMX__INLINE, perform, NULL};
    static const svmx__task_type on_worker = {SVMX__ON_WORKER, perform, NULL};
    static const svmx__task_type anywhere = {SVMX__ON_WORKER, perform, .anywhere = true};
    static const svmx__task_type divided = {SVMX__INLINE, divide, NULL};
    const size_t size = svmx__length(part);
    const svmx__task_type *type = &at_once;
    if (size > share / cost_of_byte(work))
        type = &divided;
    else if (work->buffer->host.kind->on_disk)
        type = &on_worker;
    else if (size > little / cost_of_byte(work))
        type = &anywhere;
    host_task *made = svmx__task_new(&work->buffer->context->scheduler, type, sizeof *made, NULL, deps);
    if (!made)
        return SVMX_ERROR_HOST_MEMORY;
    made->work = *work;
    made->part = part;
    made->task.label =
        (svmx__label){type == &divided ? SVMX__WORK_NONE : work->work, work->reason, work->buffer, size};
    svmx__task_submit(&made->task, parent);
    *task = &made->task;
    return SVMX_OK;
}

static svmx_status divide(svmx__task *task) {
    const host_task *whole = (host_task *)task;
    const svmx__range all = whole->part;
    if (whole->work.verb != SVMX__HOST_READ)
        svmx__host_expect_box(&whole->work.buffer->host,
                              svmx__box_piece(whole->work.box, all.begin, svmx__length(all)));
    /* Each part is at most a share, or is divided again. */
    const size_t most = share / cost_of_byte(&whole->work);
    const size_t step = svmx__max(most, svmx__round_up(svmx__length(all) / 256, most));
    for (size_t begin = all.begin; begin < all.end; begin += step) {
        svmx__deps none = {0};
        svmx__task *child;
        SVMX__TRY(submit(&whole->work, (svmx__range){begin, svmx__min(begin + step, all.end)}, &none, task,
                         &child));
    }
    return SVMX_OK;
}

svmx_status svmx__hostwork_submit(const svmx__hostwork *work, svmx__deps *deps, svmx__task *parent,
                                  svmx__task **task) {
    const svmx__range all = {0, svmx__box_bytes(work->box)};
    svmx__hostwork whole = *work;
    whole.layout = work->layout.width ? work->layout : svmx__box_of(all);
    return submit(&whole, all, deps, parent, task);
}
