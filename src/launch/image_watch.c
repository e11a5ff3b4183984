/*
 * A binary may not tell whether its kernel writes an image. If the range cannot be written, the launch goes
 * ahead as a read, and the host compares the pixels before and after.
 */
#include "launch/image.h"

#include <stdio.h>
#include <stdlib.h>

struct svmx__watch {
    size_t references;
    svmx__replica *image; /* good only while the launch is being made */
    cl_mem memory;
    size_t region[3], size, argument;
    char kernel[128];
    char pixels[]; /* before, then after */
};

typedef struct step {
    svmx__task task;
    svmx__watch *watch;
    char *to;
} step;

void svmx__watch_release(svmx__watch *watch) {
    if (watch && --watch->references == 0)
        free(watch);
}

static void end(svmx__task *task) {
    svmx__watch_release(((step *)task)->watch);
}

static svmx_status download(svmx__task *task) {
    const step *job = (step *)task;
    const size_t origin[3] = {0};
    return SVMX__ENQUEUE(clEnqueueReadImage, job->watch->memory, CL_FALSE, origin, job->watch->region, 0, 0,
                         job->to);
}

static svmx_status compare(svmx__task *task) {
    const svmx__watch *watch = ((step *)task)->watch;
    if (memcmp(watch->pixels, watch->pixels + watch->size, watch->size) == 0)
        return SVMX_OK;
    return SVMX__INVALID(
        "kernel %s, argument %zu: it wrote to an image whose range is read-only, is mapped or "
        "lent, or overlaps another argument; the range has not changed",
        watch->kernel, watch->argument);
}

/* The step follows the image's last writer. */
static step *step_new(svmx__watch *watch, const svmx__task_type *type, svmx__queue *queue) {
    svmx__hazard *hazard = &watch->image->block->hazard;
    svmx__deps deps = {0};
    svmx__deps_need(&deps, hazard->writer);
    svmx__hazard_order(hazard, true, &deps);
    step *job = svmx__task_new(&watch->image->device->context->scheduler, type, sizeof *job, queue, &deps);
    if (job) {
        job->watch = watch;
        watch->references++;
    }
    return job;
}

static svmx_status read_pixels(svmx__watch *watch, svmx__queue *queue, size_t offset) {
    static const svmx__task_type type = {SVMX__ON_QUEUE, download, end};
    step *job = step_new(watch, &type, queue);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    job->task.label = (svmx__label){SVMX__WORK_TO_HOST, "image", watch->image->buffer, watch->size};
    job->to = watch->pixels + offset;
    svmx__task_submit(&job->task, NULL);
    svmx__hazard_record(&watch->image->block->hazard, true, &job->task);
    return SVMX_OK;
}

svmx_status svmx__watch_begin(svmx__replica *image, svmx__queue *queue, svmx__watch **watch) {
    const size_t size = svmx__length(image->range);
    *watch = malloc(sizeof **watch + 2 * size);
    if (!*watch)
        return SVMX__NO_MEMORY();
    **watch = (svmx__watch){1, image, image->block->memory, .size = size};
    svmx__image_region(&image->format, (*watch)->region);
    return read_pixels(*watch, queue, 0);
}

svmx_status svmx__watch_end(svmx__watch *watch, const svmx__task *kernel, size_t argument,
                            svmx__task **verdict) {
    static const svmx__task_type type = {SVMX__ON_WORKER, compare, end};
    svmx__deps deps = {0};
    (void)snprintf(watch->kernel, sizeof watch->kernel, "%s", kernel->label.reason);
    watch->argument = argument;
    SVMX__TRY(read_pixels(watch, kernel->queue, watch->size));
    step *job = step_new(watch, &type, NULL);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    svmx__task_submit(&job->task, NULL);
    /* An event needs times, which a worker's task does not have. */
    svmx__deps_need(&deps, &job->task);
    SVMX__TRY(svmx__task_join(kernel->scheduler, &deps, NULL, verdict));
    (*verdict)->timed = kernel->timed;
    return SVMX_OK;
}
