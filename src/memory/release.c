#include "memory/release.h"

#include <stdlib.h>

/* A thread that needs the frees waits so many rounds for a device that stays busy. Then they go ahead. */
enum { PATIENCE = 8 };

typedef struct item {
    svmx__garbage garbage;
    svmx__link link;
} item;

typedef struct collector {
    svmx__task task;
    svmx__device *device;
} collector;

static bool disturbs(const svmx__device *device, const svmx__device *other) {
    const svmx__quirks *quirks = &device->hardware.quirks;
    if (quirks->frees_race)
        return other->hardware.quirks.frees_race;
    return quirks->frees_wait && (other->cl == device->cl || other->hardware.id == device->hardware.id);
}

/* Whether a command of svmx's is in the way of a free. `deps`, if given, gets the last of each queue. */
static bool is_busy(const svmx__device *device, svmx__deps *deps) {
    svmx_context *context = device->context;
    bool busy = false;
    for (svmx__device *other = context->devices; other < context->devices + context->count; other++) {
        for (svmx__queue *queue = other->queues; queue < other->queues + SVMX__QUEUES; queue++) {
            if (!queue->handle || svmx__link_alone(&queue->tasks) || !disturbs(device, other))
                continue;
            busy = true;
            if (deps)
                svmx__deps_after(deps, SVMX__OWNER(queue->tasks.previous, svmx__task, link));
        }
    }
    return busy;
}

/* No command that is enqueued depends on one that is not, so this ends even with the lock. */
static void finish_if_frees_race(const svmx__device *device) {
    const svmx_context *context = device->context;
    for (const svmx__device *other = context->devices; other < context->devices + context->count; other++)
        for (unsigned queue = 0; queue < SVMX__QUEUES && device->hardware.quirks.frees_race; queue++)
            if (other->queues[queue].handle && disturbs(device, other))
                (void)clFinish(other->queues[queue].handle);
}

static void free_now(const svmx__device *device, const svmx__garbage *garbage) {
    if (garbage->memory)
        (void)clReleaseMemObject(garbage->memory);
    if (garbage->svm)
        clSVMFree(device->cl, garbage->svm);
    if (garbage->program)
        (void)clReleaseProgram(garbage->program);
    if (garbage->then)
        garbage->then(garbage->argument);
}

/*
 * The lock keeps new commands back. It also keeps svmx's other calls apart from clSVMFree: freeing on a
 * thread of its own gave crashes and failed allocations on NVIDIA's driver 580.
 */
static void empty(svmx__device *device) {
    SVMX__EACH(link, &device->garbage) {
        item *entry = SVMX__OWNER(link, item, link);
        svmx__link_remove(link);
        free_now(device, &entry->garbage);
        device->released++;
        free(entry);
    }
    device->releasing = (svmx__amount){0};
    device->rounds = 0;
}

static svmx_status collect(svmx__task *task) {
    svmx__device *device = ((collector *)task)->device;
    finish_if_frees_race(device); /* for the user's own commands */
    svmx__enter(device->context);
    const bool busy = is_busy(device, NULL);
    device->rounds += task->awaited;
    if (busy && device->rounds > PATIENCE)
        finish_if_frees_race(device);
    if (!busy || device->rounds > PATIENCE)
        empty(device);
    return svmx__leave(device->context, SVMX_OK);
}

static void restart_collector(svmx__task *task);

static void start_collector(svmx__device *device) {
    static const svmx__task_type type = {SVMX__ON_WAITER, collect, restart_collector};
    svmx__deps deps = {0};
    (void)is_busy(device, &deps);
    collector *job = svmx__task_new(&device->context->scheduler, &type, sizeof *job, NULL, &deps);
    if (!job) {
        finish_if_frees_race(device);
        empty(device);
        return;
    }
    job->device = device;
    job->task.label.reason = "free";
    device->collector = &job->task;
    svmx__task_submit(&job->task, NULL);
}

static void restart_collector(svmx__task *task) {
    svmx__device *device = ((collector *)task)->device;
    device->collector = NULL;
    if (!svmx__link_alone(&device->garbage))
        start_collector(device);
}

/* A free that races must also wait for the user's own commands, which are unknown. */
static bool must_wait(const svmx__device *device) {
    const svmx_context *context = device->context;
    const bool unknown = device->hardware.quirks.frees_race && context->scheduler.shares_queues;
    return !context->closed && (unknown || is_busy(device, NULL));
}

void svmx__release(svmx__device *device, svmx__garbage garbage) {
    svmx__assert_entered(device->context);
    const bool later = must_wait(device);
    item *entry = later ? malloc(sizeof *entry) : NULL;
    if (entry) {
        entry->garbage = garbage;
        svmx__link_append(&device->garbage, &entry->link);
        device->releasing.count++;
        device->releasing.bytes += garbage.bytes;
        if (!device->collector)
            start_collector(device);
        return;
    }
    if (later)
        finish_if_frees_race(device);
    free_now(device, &garbage);
}

void svmx__release_theirs(svmx__device *device, cl_mem memory) {
    cl_uint references = 0;
    if (must_wait(device))
        (void)clGetMemObjectInfo(memory, CL_MEM_REFERENCE_COUNT, sizeof references, &references, NULL);
    if (references == 1)
        svmx__release(device, (svmx__garbage){.memory = memory});
    else
        (void)clReleaseMemObject(memory);
}

bool svmx__releases_wait(svmx_context *context) {
    bool waited = false;
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++) {
        const uint64_t goal = device->released + device->releasing.count;
        for (; device->released < goal; waited = true)
            (void)svmx__scheduler_wait(&context->scheduler, device->collector);
    }
    return waited;
}
