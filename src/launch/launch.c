/* The plain launch: one kernel on one device. */
#include "launch/launch.h"

#include "access/event.h"

#include "launch/image.h"
#include "launch/spans.h"
#include "memory/block.h"
#include "memory/evict.h"
#include "program/variables.h"

#include <stdlib.h>

/* What a launch knows of one operand. */
typedef struct slot {
    const svmx__operand *operand;
    svmx__use use;      /* of its footprint */
    svmx__use *placed;  /* in the access, unless the range is empty or a wider use stands for it */
    svmx__block *block; /* scratch memory, or an image */
    uint64_t at;        /* where its pointer is, from the first byte of its block. It may wrap below that */
    svmx__replica *image;
    bool unsure;        /* nobody knows whether the kernel writes the image */
    svmx__watch *watch; /* if so, and the image cannot be stored */
} slot;

typedef struct launch {
    const svmx__call *call;
    svmx__device *device;

    svmx__access access;
    slot *slots;
    svmx__binding *bindings;
    svmx__reach reach;
    void *heap;
    bool shifts; /* the kernel's wrapper runs in its place */
    bool queued; /* the kernel is */
} launch;

enum { FEW = 12, BINDINGS = 5 /* of a tracked range, with its shifts */ };

typedef struct room {
    slot slots[FEW];
    svmx__use uses[FEW];
    svmx__binding bindings[BINDINGS * FEW];
    void *pointers[FEW];
} room;

static bool is_image(const slot *here) {
    return here->operand->kind == &svmx__kind_image;
}

/* Sets `*can` to whether the launch would be allowed to write an image that it so far reads. */
static svmx_status can_store(const launch *job, const slot *image, bool *can) {
    svmx__buffer *buffer = image->use.buffer;
    svmx__use write = image->use;
    write.request.mode = SVMX__WRITE;
    *can = !(buffer->flags & SVMX_READ_ONLY);
    for (const slot *other = job->slots; other < job->slots + job->call->count; other++)
        *can &= other == image || other->use.buffer != buffer ||
                !svmx__overlap(other->use.request.range, write.reach);
    if (!*can)
        return SVMX_OK;
    const svmx_status status = svmx__use_admit(&write, job->call->device, false);
    SVMX__TRY(status == SVMX_ERROR_BUSY || status == SVMX_ERROR_INVALID ? SVMX_OK : status);
    *can = status == SVMX_OK && svmx__buffer_admit(buffer, write.reach, true) == SVMX_OK;
    return SVMX_OK;
}

/* Gives each image that the kernel might write the use that stores it. */
static svmx_status find_outputs(launch *job) {
    for (slot *here = job->slots; here < job->slots + job->call->count; here++) {
        bool stores = false;
        here->unsure = svmx__image_is_unsure(here->operand);
        SVMX__TRY(here->unsure ? can_store(job, here, &stores) : SVMX_OK);
        if (!stores)
            continue;
        const svmx__footprint output = svmx__image_output(here->operand);
        SVMX__TRY(svmx__use_of(job->access.context, &output, "a launch writes it", &here->use));
    }
    return SVMX_OK;
}

static bool points(const slot *arg) {
    return arg->use.buffer && (arg->use.buffer->flags & SVMX_ALLOC_POINTERS);
}

/* The use that says what a launch does to all of a buffer, if there is one and no other disagrees. */
static const svmx__use *whole_use(const launch *job, const svmx__buffer *buffer) {
    const svmx__use *found = NULL;
    unsigned modes = 0;
    for (const slot *arg = job->slots; arg < job->slots + job->call->count; arg++) {
        const svmx__request *request = &arg->use.request;
        if (arg->use.buffer != buffer || !arg->use.bound)
            continue;
        modes |= 1U << request->mode;
        if (svmx__length(request->range) == buffer->host.size && !request->boxes.count)
            found = &arg->use;
    }
    return found && modes == 1U << found->request.mode ? found : NULL;
}

/* A launch that names a buffer with pointers may reach all such buffers, and the rest of that one. */
static void add_pointed_at(launch *job, svmx__mode mode) {
    svmx__access *access = &job->access;
    SVMX__EACH(link, &access->context->pointing) {
        svmx__buffer *buffer = SVMX__OWNER(link, svmx__buffer, pointing);
        const svmx__range whole = {0, buffer->host.size};
        const svmx__use *named = whole_use(job, buffer);
        const svmx__use reached = {
            buffer, {.range = whole, .mode = mode, .reason = "a launch reaches it by pointers"}, whole};
        access->uses[access->count++] = named ? *named : reached;
        job->reach.pointers[job->reach.count++] = buffer->host.base;
    }
}

static void collect_uses(launch *job) {
    svmx__access *access = &job->access;
    unsigned pointer_modes = 0;
    access->count = access->extra = job->reach.count = 0;
    for (slot *here = job->slots; here < job->slots + job->call->count; here++) {
        access->extra += svmx__min(here->operand->extra, SIZE_MAX / 1024);
        if (is_image(here) && here->use.request.mode == SVMX__READ) {
            here->use.bound = false;
        } else if (points(here) && !is_image(here)) {
            pointer_modes |= 1U << here->use.request.mode;
        } else if (svmx__length(here->use.request.range) > 0) {
            here->placed = &access->uses[access->count++];
            *here->placed = here->use;
        }
    }
    if (pointer_modes)
        add_pointed_at(job, pointer_modes == 1U << SVMX__READ ? SVMX__READ : SVMX__WRITE);
}

static svmx_status claim_image(const launch *job, slot *here) {
    const svmx_image_format *format = &here->operand->format;
    SVMX__TRY(svmx__open_ranges_check(here->use.buffer, &here->use.request, job->call->device, false));
    svmx_status status =
        svmx__image_find(job->device, format, &here->use, here->placed || here->unsure, &here->image);
    /* No kernel writes such a format. */
    if (status == SVMX_ERROR_UNSUPPORTED && here->unsure)
        status = svmx__image_find(job->device, format, &here->use, false, &here->image);
    SVMX__TRY(status);
    assert(here->image);
    here->block = here->image->block;
    /* An image that is read is filled ahead, since that takes room for its range too. */
    if (job->call->purpose != SVMX__TO_RUN && here->placed)
        return SVMX_OK;
    return svmx__image_refresh(here->image, &here->use, job->access.tight);
}

static svmx_status claim_scratch(const launch *job, slot *here) {
    /* Scratch never travels, and a cl_mem is the cheapest to make. */
    const svmx__storage *storage = job->access.context->plain;
    const size_t size = here->operand->extra;
    const size_t largest = svmx__largest_block(job->device, storage);
    if (size > largest)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "scratch memory of %zu bytes is above the largest allocation of device %u, %zu bytes", size,
            job->device->index, largest);
    if (job->call->purpose != SVMX__TO_RUN)
        return SVMX_OK;
    return svmx__block_claim(job->device, storage, svmx__round_up(size, 4),
                             job->access.tight ? SVMX__CLAIM_EXACT : SVMX__CLAIM_QUEUED, &here->block);
}

static svmx_status claim_extras(const launch *job) {
    for (slot *here = job->slots; here < job->slots + job->call->count; here++)
        if (here->operand->extra)
            SVMX__TRY(is_image(here) ? claim_image(job, here) : claim_scratch(job, here));
    return SVMX_OK;
}

static bool is_shifted(const launch *job, const slot *arg) {
    return job->shifts && arg->placed && arg->placed->request.store &&
           svmx__parameter_of(job->call, arg->operand)->kind == SVMX__IS_GLOBAL;
}

/* A kernel gets the block itself unless that would start elsewhere, or stand beside a sub-buffer of it. */
static svmx__binding bind_range(const launch *job, const slot *arg) {
    if (!arg->placed)
        return (svmx__binding){SVMX__BIND_BLOCK,
                               points(arg) ? svmx__use_address(&arg->use) : (svmx__address){0}};
    const svmx__address at = svmx__use_address(arg->placed);
    if (is_shifted(job, arg))
        return (svmx__binding){SVMX__BIND_BLOCK, {at.block}};
    size_t size = 0;
    bool whole = at.offset == 0 && (arg->placed->request.mode != SVMX__READ ||
                                    at.block->size <= job->device->hardware.constant_memory ||
                                    svmx__length(arg->use.reach) > job->device->hardware.constant_memory);
    for (const slot *other = job->slots; other < job->slots + job->call->count; other++) {
        if (!other->placed)
            continue;
        const svmx__address there = svmx__use_address(other->placed);
        if (there.block == at.block && there.offset == at.offset)
            size = svmx__max(size, other->placed->request.range.end - other->placed->reach.begin);
        whole &= there.block != at.block || there.offset == 0;
    }
    return (svmx__binding){SVMX__BIND_BLOCK, at, whole ? 0 : size};
}

/* The wrapper takes a shift for each global pointer, also for those that need none. */
static svmx__binding *bind_shifts(const launch *job, svmx__binding *binding) {
    static const uint64_t none = 0;
    const svmx__parameter *parameter = job->call->kernel->entries[job->call->device].parameters;
    for (const slot *here = job->slots; here < job->slots + job->call->count; here++)
        for (unsigned i = 0; i < here->operand->kind->parameters; i++)
            if (parameter++->kind == SVMX__IS_GLOBAL)
                *binding++ = (svmx__binding){SVMX__BIND_VALUE, .size = sizeof none,
                                             .value = i == 0 && is_shifted(job, here) ? &here->at : &none};
    return binding;
}

static size_t bind_all(launch *job, const svmx_kernel *form) {
    svmx__binding *binding = job->bindings;
    for (slot *here = job->slots; here < job->slots + job->call->count; here++) {
        if (here->block)
            *binding = (svmx__binding){SVMX__BIND_BLOCK, {here->block}};
        else
            *binding = here->operand->footprints[0].mode ? bind_range(job, here) : here->operand->binding;
        here->at = here->placed ? svmx__use_address(here->placed).offset : 0;
        binding++;
        if (here->operand->kind == &svmx__kind_tracked) {
            const svmx__replica *replica =
                here->placed && here->placed->request.tracked ? here->placed->request.store : NULL;
            *binding++ = (svmx__binding){SVMX__BIND_BLOCK, {replica ? replica->cards : NULL}};
            *binding++ = (svmx__binding){SVMX__BIND_VALUE, .size = sizeof here->at, .value = &here->at};
        }
    }
    return (size_t)((form->takes_shifts ? bind_shifts(job, binding) : binding) - job->bindings);
}

/* Orders the kernel on its images and scratch if `deps` is given, else records it. */
static void touch_extras(const launch *job, svmx__deps *deps, svmx__task *task) {
    for (size_t i = 0; i < job->call->count; i++) {
        const slot *here = &job->slots[i];
        const bool writes = !here->image || here->placed || here->unsure;
        if (here->image && deps)
            svmx__deps_need(deps, here->block->hazard.writer);
        if (here->image && task)
            here->image->stale |= writes;
        svmx__block_touch(here->block, writes, deps, task);
    }
}

/* Queues what must follow the kernel for its images, and ends the access with the last of it. */
static svmx_status conclude(launch *job, svmx__task *kernel, svmx_event *event) {
    slot *end = job->slots + job->call->count;
    svmx__task *last = kernel;
    svmx_status status = SVMX_OK;
    for (slot *here = job->slots; here < end && status == SVMX_OK; here++) {
        svmx__task *verdict = NULL;
        if (here->image && here->placed)
            status = svmx__image_store(here->image, here->placed, &last);
        if (here->watch)
            status = svmx__watch_end(here->watch, kernel, here->operand->index, &verdict);
        if (event && verdict)
            svmx__event_add(event, verdict);
    }
    svmx__access_commit(&job->access, last);
    SVMX__TRY(status);
    for (const svmx__use *use = job->access.uses; use < job->access.uses + job->access.count; use++)
        if (use->request.store && (use->request.mode == SVMX__WRITE || use->request.mode == SVMX__OVERWRITE))
            svmx__hops_start(use->buffer, &use->request, job->call->kernel, last);
    for (slot *here = job->slots; here < end; here++)
        if (here->image && here->placed)
            here->image->stale = here->use.request.mode == SVMX__UPDATE;
    if (event)
        svmx__event_add(event, kernel);
    if (event && last != kernel)
        svmx__event_add(event, last);
    return SVMX_OK;
}

static svmx_status submit(launch *job, svmx__task **task) {
    const svmx__call *call = job->call;
    svmx_context *context = job->access.context;
    const bool timed = call->event && !call->untimed;
    svmx__queue *queue = timed ? job->device->timed : &job->device->queues[SVMX__COMPUTE];
    svmx__deps deps = {0};
    for (slot *here = job->slots; here < job->slots + call->count; here++)
        SVMX__TRY(here->unsure && !here->placed ? svmx__watch_begin(here->image, queue, &here->watch)
                                                : SVMX_OK);
    /* Fills and twins go into the queue first, so that the kernel can follow them at once. */
    svmx__scheduler_run(&context->scheduler);

    svmx__access_gather(&job->access, &deps);
    touch_extras(job, &deps, NULL);
    svmx__task **last = call->internal ? NULL : svmx__variables_user(call->kernel, call->device);
    svmx__deps_after(&deps, last ? *last : NULL);
    svmx_kernel *kernel = svmx__call_form(call, job->shifts);
    const svmx_grid grid = call->rebuilt ? svmx__rebuilt_grid(call->rebuilt, call->grid) : call->grid;
    SVMX__TRY(svmx__kernel_task(kernel, queue, &grid, job->bindings, bind_all(job, kernel), job->reach, &deps,
                                task));
    (*task)->label = (svmx__label){call->internal ? SVMX__WORK_APPLY : SVMX__WORK_KERNEL,
                                   kernel->entries[call->device].name};
    (*task)->timed = timed;
    SVMX__TRY(svmx__task_submit_now(*task));
    touch_extras(job, NULL, *task);
    if (last)
        svmx__task_assign(last, *task);
    for (const svmx__use *use = job->access.uses;
         use < job->access.uses + job->access.count && !call->internal; use++) {
        const svmx__use *first = job->access.uses;
        while (first->buffer != use->buffer)
            first++;
        use->buffer->counters.launches += first == use;
    }
    job->queued = true;
    return SVMX_OK;
}

static svmx_status make_slots(launch *job, room *few) {
    const svmx__call *call = job->call;
    size_t uses = call->count;
    SVMX__EACH(link, &job->access.context->pointing) {
        uses++;
    }
    job->slots = few->slots;
    job->access.uses = few->uses;
    job->bindings = few->bindings;
    job->reach.pointers = few->pointers;
    if (uses > FEW) {
        free(job->heap);
        job->heap = job->slots = malloc(uses * (sizeof(room) / FEW));
        if (!job->heap)
            return SVMX__NO_MEMORY();
        job->access.uses = (svmx__use *)(job->slots + uses);
        job->bindings = (svmx__binding *)(job->access.uses + uses);
        job->reach.pointers = (void **)(job->bindings + BINDINGS * uses);
    }
    SVMX__TRY(svmx__call_uses(call, job->access.uses, 1));
    SVMX__TRY(svmx__spans_choose(call, job->access.uses, &job->shifts));
    for (size_t i = 0; i < call->count; i++)
        job->slots[i] = (slot){&call->operands[i], job->access.uses[i]};
    return SVMX_OK;
}

static svmx_status attempt(launch *job, room *few, svmx_event *event) {
    SVMX__TRY(make_slots(job, few));
    SVMX__TRY(find_outputs(job));
    collect_uses(job);
    svmx__task *task;
    svmx__access_begin(job->access.context);
    SVMX__TRY(job->call->purpose == SVMX__TO_RUN ? SVMX_OK : svmx__access_fits(&job->access));
    svmx_status status = claim_extras(job);
    status =
        status == SVMX_OK && job->call->purpose != SVMX__TO_FIT ? svmx__access_prepare(&job->access) : status;
    if (job->call->purpose != SVMX__TO_RUN)
        return svmx__access_retry(&job->access, status);
    status = status == SVMX_OK ? submit(job, &task) : status;
    status = status == SVMX_OK ? conclude(job, task, event) : status;
    for (slot *here = job->slots; here < job->slots + job->call->count; here++) {
        svmx__block_spare(here->image ? NULL : here->block);
        svmx__watch_release(here->watch);
    }
    return svmx__access_retry(&job->access, status);
}

static svmx_status run(launch *job, room *few, svmx_event *event) {
    SVMX__RETURN_LOCKED(job->access.context, attempt(job, few, event));
}

svmx_status svmx__launch_plain(const svmx__call *call) {
    launch job = {call, svmx__call_device(call), .access = {svmx__call_context(call), call->device}};
    svmx_event *event = NULL;
    room few;
    SVMX__TRY(call->event ? svmx__event_new(job.access.context, call->count + 1, &event) : SVMX_OK);
    const svmx_status status = run(&job, &few, event);
    free(job.heap);
    if (status == SVMX_ERROR_DEVICE_MEMORY && !job.queued)
        svmx__spans_explain(call, job.shifts);
    if (status != SVMX_OK && job.queued)
        svmx__launch_fail(call, status);
    if (status == SVMX_OK && event)
        *call->event = event;
    else
        svmx_event_release(event);
    return status;
}
