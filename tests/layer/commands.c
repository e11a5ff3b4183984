/* The life of a command, from its enqueue until the host has seen it finish.
 *
 * One command is ordered before another if it is earlier in the same queue, if a chain of wait lists leads
 * to it, or if the host saw it finish before the other was enqueued. The first two are kept as vector clocks.
 * For the third, a command that has been seen simply leaves its queue's list.
 */
#include "layer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static bool is_nvidia(const queue *self) {
    return device_settings_of(self->device)->vendor == VENDOR_NVIDIA;
}

static _Atomic uint64_t seen_by_callback[MAX_QUEUES];

void command_destroy(object *base) {
    const command *self = (command *)base;
    if (self->end != base->handle)
        driver->clReleaseEvent(self->end);
}

static void set_busy(const command *self, bool busy) {
    for (size_t i = 0; i < self->use_count; i++) {
        memory *target = self->uses[i].memory;
        if (target && busy)
            object_hold(&target->base);
        if (target && !self->uses[i].by_host && (busy ? target->root->busy++ : --target->root->busy) == 0)
            guard_update(target->root);
        if (target && !busy)
            object_drop(&target->base);
    }
}

static void retire_first(queue *owner) {
    command *self = owner->first;
    owner->first = self->next;
    if (!owner->first)
        owner->last = NULL;
    hazards_check_finished(self);
    set_busy(self, false);
    free(self->uses);
    free(self->clock);
    self->uses = NULL;
    self->clock = NULL;
    self->queue = NULL;
    object_drop(&self->base);
    object_drop(&owner->base);
}

void command_seen(command *self) {
    if (!self->queue)
        return;
    uint64_t clock[MAX_QUEUES];
    memcpy(clock, self->clock, sizeof clock);
    for (unsigned slot = 0; slot < queue_slots; slot++)
        while (queues[slot] && queues[slot]->first && queues[slot]->first->id <= clock[slot])
            retire_first(queues[slot]);
}

void command_seen_later(unsigned slot, uint64_t id) {
    uint64_t known = atomic_load(&seen_by_callback[slot]);
    while (known < id && !atomic_compare_exchange_weak(&seen_by_callback[slot], &known, id)) {
    }
}

void commands_catch_up(void) {
    for (unsigned slot = 0; slot < queue_slots; slot++)
        while (queues[slot] && queues[slot]->first && queues[slot]->first->id <= seen_by_callback[slot])
            command_seen(queues[slot]->first);
}

cl_int command_tell(const command *self) {
    if (self->failure != CL_SUCCESS && queues[self->slot])
        queues[self->slot]->failed_unseen = false;
    return self->failure;
}

cl_int command_wait(command *self) {
    object_hold(&self->base);
    if (self->queue)
        self->queue->flushed = self->queue->last->id;
    counts.waiting_threads++;
    layer_unlock();
    layer_blocks(self->call);
    cl_int status = driver->clWaitForEvents(1, &self->end);
    layer_lock();
    counts.waiting_threads--;
    command_seen(self);
    if (command_tell(self) != CL_SUCCESS)
        status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    object_drop(&self->base);
    return status;
}

static void follow(command *self, const command *earlier) {
    for (unsigned slot = 0; earlier && earlier->clock && slot < queue_slots; slot++)
        if (self->clock[slot] < earlier->clock[slot])
            self->clock[slot] = earlier->clock[slot];
}

static cl_int follow_wait_list(const enqueue *e) {
    command *self = e->command;
    if ((e->wait_count == 0) != (e->waits == NULL))
        return CL_INVALID_EVENT_WAIT_LIST;
    for (cl_uint i = 0; i < e->wait_count; i++) {
        const command *earlier = object_get(KIND_EVENT, e->waits[i], self->call);
        if (!earlier)
            return CL_INVALID_EVENT_WAIT_LIST;
        if (earlier->base.owner != e->queue->base.owner)
            return CL_INVALID_CONTEXT;
        if (earlier->queue && earlier->queue != e->queue && earlier->id > earlier->queue->flushed &&
            !is_nvidia(e->queue))
            violation(LAYER_UNFLUSHED, "%s waits for a %s in another queue, which was not flushed",
                      self->call, earlier->call);
        if (earlier->failure != CL_SUCCESS)
            self->failure = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        if (!is_nvidia(e->queue) || !strstr(earlier->call, "Migrate"))
            follow(self, earlier);
    }
    return CL_SUCCESS;
}

enqueue enqueue_begin(const char *call, cl_command_queue handle, cl_uint wait_count, const cl_event *waits) {
    static uint64_t next_id;
    layer_lock();
    command *self = layer_alloc(sizeof *self);
    *self = (command){.call = call,
                      .id = ++next_id,
                      .thread = pthread_self(),
                      .clock = layer_alloc(MAX_QUEUES * sizeof *self->clock)};
    enqueue e = {.command = self,
                 .queue = object_get(KIND_QUEUE, handle, call),
                 .status = CL_INVALID_COMMAND_QUEUE,
                 .wait_count = wait_count,
                 .waits = waits};
    if (e.queue) {
        self->slot = e.queue->slot;
        self->clock[self->slot] = self->id;
        follow(self, e.queue->last);
        e.status = follow_wait_list(&e);
    }
    return e;
}

void enqueue_needs_svm(enqueue *self) {
    if (self->status == CL_SUCCESS && !device_has(self->queue->device, PROFILE_COARSE, self->command->call))
        self->status = CL_INVALID_OPERATION;
}

/* A transfer reads its source on the device that holds it. All else must be on the queue's device. */
static cl_int find_room(const enqueue *e) {
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; i < e->command->use_count && status == CL_SUCCESS; i++) {
        const use *range = &e->command->uses[i];
        if (range->memory && (e->kernel || range->mode != USE_READ || !range->memory->root->charged))
            status = capacity_charge(range->memory->root, e->queue->device);
    }
    return status;
}

bool enqueue_admit(enqueue *self) {
    command *c = self->command;
    if (self->status != CL_SUCCESS)
        return false;
    const bool call_fails = fault_call(c->call);
    self->faulted = fault(LAYER_FAULT_ENQUEUE, c->call) || call_fails;
    self->status = self->faulted ? CL_OUT_OF_RESOURCES : habits_refusal(self);
    if (self->status == CL_SUCCESS)
        self->status = find_room(self);
    if (self->status != CL_SUCCESS)
        return false;
    if (fault(LAYER_FAULT_COMMAND, c->call) || (self->kernel && fault_kernel(self->kernel)))
        c->failure = CL_OUT_OF_RESOURCES;
    self->faulted = c->failure != CL_SUCCESS;
    self->admitted = true;
    hazards_check(c);
    habits_track(self);
    set_busy(c, true);
    disturb_before(self);
    return !self->faulted;
}

static void add_to_queue(enqueue *e) {
    command *self = e->command;
    self->refused = e->status != CL_SUCCESS;
    /* A failed command is only a marker: PoCL hangs on commands behind an event that really failed. */
    if ((self->refused || !e->event) &&
        driver->clEnqueueMarkerWithWaitList(e->queue->base.handle, 0, NULL, &e->event) != CL_SUCCESS)
        fatal("cannot enqueue a marker in place of %s", self->call);
    self->end = e->event;
    disturb_after(e);
    object_add(&self->base, KIND_EVENT, e->event, self->call, e->queue->base.owner);
    self->base.destroy = command_destroy;
    object_hold(&self->base);
    object_hold(&e->queue->base);
    self->queue = e->queue;
    *(e->queue->last ? &e->queue->last->next : &e->queue->first) = self;
    e->queue->last = self;
    if (!self->refused && !e->faulted && e->total)
        *e->total += e->amount;
}

/* A failure ends NVIDIA's context. Here, it shows in the queue's later commands until the host has heard of
 * one. */
static void pass_failure_on(enqueue *self) {
    command *c = self->command;
    self->queue->failed_unseen |= c->failure != CL_SUCCESS;
    if (self->queue->failed_unseen && c->failure == CL_SUCCESS)
        c->failure = CL_OUT_OF_RESOURCES;
}

cl_int enqueue_end(enqueue *self, cl_bool blocking, cl_event *event) {
    command *c = self->command;
    if (self->admitted) {
        add_to_queue(self);
        if (is_nvidia(self->queue) && self->status == CL_SUCCESS && !blocking)
            pass_failure_on(self);
        if (self->status == CL_SUCCESS && blocking)
            self->status = command_wait(c);
        if (self->status == CL_SUCCESS && event)
            *event = self->event;
        else
            object_release(KIND_EVENT, self->event, c->call);
    } else {
        free(c->uses);
        free(c->clock);
        free(c);
    }
    layer_unlock();
    return self->status;
}
