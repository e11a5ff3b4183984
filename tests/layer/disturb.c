/* The commands that the layer puts around the program's own: waits, holds, delays and probes. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONGEST_DELAY_NS = 2000000 };

/* The queue that got the latest kernel, and the one that it was when NULL was held. */
static cl_command_queue latest, caught;

static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

static void expect(cl_int status, const char *what) {
    if (status != CL_SUCCESS)
        fatal("cannot enqueue %s: error %d", what, status);
}

/* The context, if the command is a kernel that must wait there for those of other devices; else NULL. */
static context *turn_keeper(const enqueue *e) {
    context *owner = (context *)e->queue->base.owner;
    return e->kernel && owner->device_count > 1 && device_settings_of(e->queue->device)->take_turns ? owner
                                                                                                    : NULL;
}

static void add_waits(const enqueue *e) {
    queue *target = e->queue;
    cl_event *events = layer_alloc((e->wait_count + 2) * sizeof(cl_event));
    cl_uint count = 0;
    for (; count < e->wait_count; count++)
        events[count] = ((command *)object_find(KIND_EVENT, e->waits[count]))->end;
    latest = e->kernel ? target->base.handle : latest;
    if (e->kernel && target->gate) {
        events[count++] = target->gate;
        target->held_kernels++;
        counts.held_kernels++;
    }
    const context *keeper = turn_keeper(e);
    if (keeper && keeper->last_kernel)
        events[count++] = keeper->last_kernel;
    if (count > 0)
        expect(driver->clEnqueueMarkerWithWaitList(target->base.handle, count, events, NULL), "a wait list");
    free(events);
}

static void CL_CALLBACK nap(void *arguments) {
    nanosleep(arguments, NULL);
}

/* A native kernel that sleeps needs no thread of the layer's, and no user event, which some drivers
 * mishandle. */
static void add_delay(const enqueue *e) {
    if (settings.delay_seed == 0)
        return;
    if (!e->queue->runs_native)
        fatal("SVMX_LAYER_DELAY needs a device that runs native kernels");
    const uint64_t dice = mix(mix(settings.delay_seed) + counts.chances[LAYER_FAULT_COMMAND]);
    struct timespec time = {.tv_nsec = (long)(dice / 4 % LONGEST_DELAY_NS)};
    if (dice % 4 == 0)
        expect(driver->clEnqueueNativeKernel(e->queue->base.handle, nap, &time, sizeof time, 0, NULL, NULL, 0,
                                             NULL, NULL),
               "a delay");
}

typedef struct probe {
    const unsigned char *bytes;
    size_t start, end;
    uint64_t *hash;
} probe;

/* Other devices may read at the same time; one that writes is what the probe is there to find. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void CL_CALLBACK hash(void *arguments) {
    const probe *self = arguments;
    uint64_t sum = 0;
    size_t at = self->start;
    for (uint64_t word = 0; at + sizeof word <= self->end; at += sizeof word) {
        memcpy(&word, self->bytes + at, sizeof word);
        sum = ((sum << 23 | sum >> 41) ^ word) * 0x9e3779b97f4a7c15U;
    }
    for (; at < self->end; at++)
        sum = (sum ^ self->bytes[at]) * 0x9e3779b97f4a7c15U;
    *self->hash = sum;
}

/* Hashes what a kernel may write. Returns the event of the last probe, or NULL. */
static cl_event add_probes(const enqueue *e, bool after) {
    cl_event last = NULL;
    for (size_t i = 0; i < e->command->use_count && e->queue->runs_native && !e->faulted; i++) {
        use *target = &e->command->uses[i];
        if (target->mode != USE_UNKNOWN || target->memory->image || target->memory->root->fine ||
            target->end - target->start > settings.probe_limit)
            continue;
        const object *root = &target->memory->root->base;
        probe job = {root->handle, target->start, target->end, after ? &target->after : &target->before};
        cl_mem buffer = root->handle;
        const void *place = &job.bytes;
        const bool svm = root->kind == KIND_SVM;
        if (last)
            driver->clReleaseEvent(last);
        expect(driver->clEnqueueNativeKernel(e->queue->base.handle, hash, &job, sizeof job, svm ? 0 : 1,
                                             svm ? NULL : &buffer, svm ? NULL : &place, 0, NULL,
                                             after ? &last : NULL),
               "a probe");
    }
    return last;
}

void disturb_before(enqueue *self) {
    add_waits(self);
    add_delay(self);
    add_probes(self, false);
}

void disturb_after(enqueue *self) {
    cl_event last = add_probes(self, true);
    if (last)
        self->command->end = last;
    context *keeper = turn_keeper(self);
    if (keeper && keeper->last_kernel)
        driver->clReleaseEvent(keeper->last_kernel);
    if (keeper)
        driver->clRetainEvent(keeper->last_kernel = self->event);
}

void disturb_hold(cl_command_queue handle) {
    layer_lock();
    caught = handle ? caught : latest;
    queue *self = object_get(KIND_QUEUE, handle ? handle : caught, "hold");
    if (self && !self->gate) {
        cl_int status = CL_SUCCESS;
        self->gate = driver->clCreateUserEvent(self->base.owner->handle, &status);
        expect(status, "a hold");
    }
    layer_unlock();
}

void disturb_let_go(cl_command_queue handle) {
    layer_lock();
    queue *self = object_get(KIND_QUEUE, handle ? handle : caught, "let_go");
    if (self && self->gate) {
        counts.held_kernels -= self->held_kernels;
        self->held_kernels = 0;
        driver->clSetUserEventStatus(self->gate, CL_COMPLETE);
        driver->clReleaseEvent(self->gate);
        self->gate = NULL;
    }
    layer_unlock();
}
