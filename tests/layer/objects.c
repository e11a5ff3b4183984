/* A record of every live object: reference counts, use after release, and leaks. */
#include "layer.h"

#include <search.h>
#include <stdlib.h>

static void *trees[KIND_EVENT + 1];

/* Overlap counts as equal, so that any address inside an SVM allocation finds it. */
static int compare(const void *left, const void *right) {
    const object *a = left;
    const object *b = right;
    if ((uintptr_t)a->handle + a->extent <= (uintptr_t)b->handle)
        return -1;
    return (uintptr_t)b->handle + b->extent <= (uintptr_t)a->handle;
}

static void count_live(const object *self, int change) {
    counts.live_objects += (uint64_t)change;
    if (self->kind == KIND_EVENT)
        counts.live_events += (uint64_t)change;
}

void object_add(object *self, object_kind kind, void *handle, const char *maker, object *owner) {
    static uint64_t serial;
    layer_lock();
    self->kind = kind;
    self->handle = handle;
    self->extent = self->extent ? self->extent : 1;
    self->serial = ++serial;
    self->maker = maker;
    self->refs = 1;
    self->owner = owner;
    if (owner)
        object_hold(owner);
    object *const *found = tsearch(self, &trees[kind], compare);
    if (!found || *found != self)
        fatal("cannot record the object from %s", maker);
    count_live(self, 1);
    layer_unlock();
}

void *object_new(size_t size, object_kind kind, void *handle, const char *maker, object *owner) {
    object *self = layer_alloc(size);
    object_add(self, kind, handle, maker, owner);
    return self;
}

void *object_find(object_kind kind, const void *handle) {
    const object key = {.handle = (void *)handle, .extent = 1};
    layer_lock();
    object *const *found = tfind(&key, &trees[kind], compare);
    object *self = found ? *found : NULL;
    layer_unlock();
    return self;
}

void *object_get(object_kind kind, const void *handle, const char *call) {
    layer_lock();
    object *self = object_find(kind, handle);
    /* A context or program may be reached again through the objects that keep it alive. */
    if (self && self->refs == 0 && kind != KIND_CONTEXT && kind != KIND_PROGRAM)
        self = NULL;
    if (!self)
        violation(LAYER_INVALID, "%s was given %p, which is released or was never made", call, handle);
    layer_unlock();
    return self;
}

static cl_int forward(const object *self, bool retain) {
    void *handle = self->handle;
    switch (self->kind) {
    case KIND_CONTEXT:
        return (retain ? driver->clRetainContext : driver->clReleaseContext)(handle);
    case KIND_QUEUE:
        return (retain ? driver->clRetainCommandQueue : driver->clReleaseCommandQueue)(handle);
    case KIND_MEMORY:
        return (retain ? driver->clRetainMemObject : driver->clReleaseMemObject)(handle);
    case KIND_SAMPLER:
        return (retain ? driver->clRetainSampler : driver->clReleaseSampler)(handle);
    case KIND_PROGRAM:
        return (retain ? driver->clRetainProgram : driver->clReleaseProgram)(handle);
    case KIND_KERNEL:
        return (retain ? driver->clRetainKernel : driver->clReleaseKernel)(handle);
    case KIND_EVENT:
        return (retain ? driver->clRetainEvent : driver->clReleaseEvent)(handle);
    case KIND_SVM:
        break;
    }
    return CL_SUCCESS;
}

/* The driver's last reference goes with the record, which may in turn be the last to hold its owner. */
static void collect(object *self) {
    while (self && self->refs == 0 && self->holds == 0) {
        object *owner = self->owner;
        tdelete(self, &trees[self->kind], compare);
        if (self->destroy)
            self->destroy(self);
        forward(self, false);
        free(self);
        if (owner)
            owner->holds--;
        self = owner;
    }
}

void object_hold(object *self) {
    self->holds++;
}

void object_drop(object *self) {
    self->holds--;
    collect(self);
}

static const cl_int invalid[] = {
    [KIND_CONTEXT] = CL_INVALID_CONTEXT,   [KIND_QUEUE] = CL_INVALID_COMMAND_QUEUE,
    [KIND_MEMORY] = CL_INVALID_MEM_OBJECT, [KIND_SVM] = CL_INVALID_VALUE,
    [KIND_SAMPLER] = CL_INVALID_SAMPLER,   [KIND_PROGRAM] = CL_INVALID_PROGRAM,
    [KIND_KERNEL] = CL_INVALID_KERNEL,     [KIND_EVENT] = CL_INVALID_EVENT};

static cl_int object_retain(object_kind kind, void *handle, const char *call) {
    layer_lock();
    object *self = object_get(kind, handle, call);
    if (self && self->refs == 0 && kind == KIND_PROGRAM && settings.forgets_programs)
        self = NULL;
    cl_int status = self ? CL_SUCCESS : invalid[kind];
    if (self && self->refs++ > 0)
        status = forward(self, true);
    else if (self)
        count_live(self, 1);
    layer_unlock();
    return status;
}

cl_int object_release(object_kind kind, void *handle, const char *call) {
    layer_lock();
    object *self = object_find(kind, handle);
    cl_int status = CL_SUCCESS;
    if (!self || self->refs == 0) {
        violation(LAYER_INVALID, "%s was given %p, which is released or was never made", call, handle);
        status = invalid[kind];
    } else if (--self->refs > 0) {
        status = forward(self, false);
    } else {
        count_live(self, -1);
        collect(self);
    }
    layer_unlock();
    return status;
}

static size_t leaked;
static const object *oldest_leak;

static void note_leak(const void *node, VISIT visit, int depth) {
    (void)depth;
    const object *self = *(object *const *)node;
    if ((visit == postorder || visit == leaf) && self->refs > 0) {
        if (leaked++ == 0 || self->serial < oldest_leak->serial)
            oldest_leak = self;
    }
}

void objects_check_leaks(void) {
    layer_lock();
    for (size_t kind = 0; kind <= KIND_EVENT; kind++) {
        leaked = 0;
        twalk(trees[kind], note_leak);
        if (leaked > 0)
            violation(LAYER_LEAK, "%p, from %s, and %zu more of its kind were not released",
                      oldest_leak->handle, oldest_leak->maker, leaked - 1);
    }
    if (counts.live_objects > 0 && !settings.keep_going)
        abort();
    layer_unlock();
}

#define COUNTING(call, handle_type, action, kind)               \
    static cl_int CL_API_CALL wrap_##call(handle_type handle) { \
        return action(kind, handle, #call);                     \
    }

COUNTING(clRetainContext, cl_context, object_retain, KIND_CONTEXT)
COUNTING(clRetainCommandQueue, cl_command_queue, object_retain, KIND_QUEUE)
COUNTING(clRetainMemObject, cl_mem, object_retain, KIND_MEMORY)
COUNTING(clRetainSampler, cl_sampler, object_retain, KIND_SAMPLER)
COUNTING(clRetainProgram, cl_program, object_retain, KIND_PROGRAM)
COUNTING(clRetainKernel, cl_kernel, object_retain, KIND_KERNEL)
COUNTING(clRetainEvent, cl_event, object_retain, KIND_EVENT)
COUNTING(clReleaseContext, cl_context, object_release, KIND_CONTEXT)
COUNTING(clReleaseSampler, cl_sampler, object_release, KIND_SAMPLER)
COUNTING(clReleaseProgram, cl_program, object_release, KIND_PROGRAM)
COUNTING(clReleaseKernel, cl_kernel, object_release, KIND_KERNEL)
COUNTING(clReleaseEvent, cl_event, object_release, KIND_EVENT)

void objects_install(cl_icd_dispatch *table) {
    table->clRetainContext = wrap_clRetainContext;
    table->clRetainCommandQueue = wrap_clRetainCommandQueue;
    table->clRetainMemObject = wrap_clRetainMemObject;
    table->clRetainSampler = wrap_clRetainSampler;
    table->clRetainProgram = wrap_clRetainProgram;
    table->clRetainKernel = wrap_clRetainKernel;
    table->clRetainEvent = wrap_clRetainEvent;
    table->clReleaseContext = wrap_clReleaseContext;
    table->clReleaseSampler = wrap_clReleaseSampler;
    table->clReleaseProgram = wrap_clReleaseProgram;
    table->clReleaseKernel = wrap_clReleaseKernel;
    table->clReleaseEvent = wrap_clReleaseEvent;
}
