/* The plain launch: one kernel on one device. */
#include "launch/launch.h"

#include "access/event.h"
#include "access/fail.h"
#include "launch/image.h"
#include "memory/block.h"
#include "memory/evict.h"

#include <stdlib.h>

/* What a launch knows of one argument. */
typedef struct slot {
    svmx__use use;      /* of a range or an image */
    svmx__use *placed;  /* in the access, unless the range is empty or a wider use stands for it */
    svmx__block *block; /* scratch memory, or an image */
    uint64_t at;        /* a tracked range's offset in its replica */
    svmx__replica *image;
    bool unsure;        /* nobody knows whether the kernel writes the image */
    svmx__watch *watch; /* if so, and the image cannot be stored */
} slot;

typedef struct launch {
    const svmx__call *call;
    svmx__device *device;
    svmx_grid grid;
    svmx__access access;
    slot *slots;
    svmx__binding *bindings;
    svmx__reach reach;
    void *heap;
    bool queued; /* the kernel is */
} launch;

enum { FEW = 12 };

typedef struct room {
    slot slots[FEW];
    svmx__use uses[FEW];
    svmx__binding bindings[3 * FEW];
    void *pointers[FEW];
} room;

static const char *reason_for(const svmx_arg *arg) {
    return arg->kind == SVMX__ARG_READ     ? "a launch reads it"
           : arg->kind == SVMX__ARG_UPDATE ? "a launch updates it"
                                           : "a launch writes it";
}

static svmx_status find_ranges(launch *job) {
    const svmx__call *call = job->call;
    const char *name = call->kernel->entries[call->device].name;
    for (size_t i = 0; i < call->count; i++) {
        const svmx_arg *arg = &call->args[i];
        const svmx_arg range = svmx__arg_range(arg);
        svmx__use *use = &job->slots[i].use;
        job->slots[i] = (slot){0};
        svmx_status status = svmx__arg_is_range(&range) ? svmx__use_of_arg(job->access.context, call->device,
                                                                           &range, reason_for(&range), use)
                                                        : SVMX_OK;
        if (status != SVMX_OK) {
            svmx__say_first("kernel %s, argument %zu: ", name, i);
            return status;
        }
        for (size_t other = 0; other < i && use->buffer; other++) {
            status = svmx__uses_reconcile(&job->slots[other].use, use);
            if (status != SVMX_OK) {
                svmx__say_first("kernel %s, arguments %zu and %zu: ", name, other, i);
                return status;
            }
        }
    }
    return SVMX_OK;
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

/* Gives each image that the kernel may write the use that stores it. */
static svmx_status find_outputs(launch *job) {
    const svmx__call *call = job->call;
    for (size_t i = 0; i < call->count; i++) {
        const svmx_arg *arg = &call->args[i];
        slot *here = &job->slots[i];
        bool stores = arg->flags & SVMX__WRITTEN;
        here->unsure = arg->kind == SVMX__ARG_IMAGE && here->use.buffer &&
                       svmx__parameter_of(call, i)->image == SVMX__MAY_WRITE;
        SVMX__TRY(here->unsure ? can_store(job, here, &stores) : SVMX_OK);
        if (!stores)
            continue;
        const svmx_arg output = svmx__image_output(job->access.context, arg);
        SVMX__TRY(
            svmx__use_of_arg(job->access.context, call->device, &output, reason_for(&output), &here->use));
    }
    return SVMX_OK;
}

static bool points(const slot *arg) {
    return arg->use.buffer && (arg->use.buffer->flags & SVMX_ALLOC_POINTERS);
}

/* A launch that names a buffer with pointers may reach all such buffers, and the rest of that one. */
static void add_pointed_at(launch *job, svmx__mode mode) {
    svmx__access *access = &job->access;
    SVMX__EACH(link, &access->context->pointing) {
        svmx__buffer *buffer = SVMX__OWNER(link, svmx__buffer, pointing);
        const svmx__range whole = {0, buffer->host.size};
        svmx__use use = {
            buffer, {.range = whole, .mode = mode, .reason = "a launch reaches it by pointers"}, whole};
        for (const slot *arg = job->slots; arg < job->slots + job->call->count; arg++)
            if (arg->use.buffer == buffer && arg->use.bound && svmx__covers(arg->use.request.range, whole))
                use = arg->use;
        access->uses[access->count++] = use;
        job->reach.pointers[job->reach.count++] = buffer->host.base;
    }
}

static void collect_uses(launch *job) {
    svmx__access *access = &job->access;
    unsigned pointer_modes = 0;
    access->count = access->extra = job->reach.count = 0;
    for (size_t i = 0; i < job->call->count; i++) {
        const svmx_arg *arg = &job->call->args[i];
        slot *here = &job->slots[i];
        const bool extra = arg->kind == SVMX__ARG_IMAGE || arg->kind == SVMX__ARG_SCRATCH;
        access->extra += extra ? svmx__min(arg->size, SIZE_MAX / 1024) : 0;
        if (extra && (!here->use.buffer || here->use.request.mode == SVMX__READ)) {
            here->use.bound = false;
        } else if (points(here) && !extra) {
            pointer_modes |= 1U << here->use.request.mode;
        } else if (svmx__length(here->use.request.range) > 0) {
            here->placed = &access->uses[access->count++];
            *here->placed = here->use;
        }
    }
    if (pointer_modes)
        add_pointed_at(job, pointer_modes == 1U << SVMX__READ ? SVMX__READ : SVMX__WRITE);
}

static svmx_status claim_image(const launch *job, const svmx_arg *arg, slot *here) {
    SVMX__TRY(svmx__open_ranges_check(here->use.buffer, &here->use.request, job->call->device, false));
    svmx_status status =
        svmx__image_find(job->device, arg, &here->use, here->placed || here->unsure, &here->image);
    /* No kernel writes such a format. */
    if (status == SVMX_ERROR_UNSUPPORTED && here->unsure)
        status = svmx__image_find(job->device, arg, &here->use, false, &here->image);
    SVMX__TRY(status);
    here->block = here->image->block;
    /* An image that is read is filled ahead, since that takes room for its range too. */
    if (job->call->rehearsal && here->placed)
        return SVMX_OK;
    return svmx__image_refresh(here->image, &here->use, job->access.tight);
}

static svmx_status claim_extras(launch *job) {
    for (size_t i = 0; i < job->call->count; i++) {
        const svmx_arg *arg = &job->call->args[i];
        /* Scratch never travels, and a cl_mem is the cheapest to make. */
        const svmx__storage *storage = job->access.context->plain;
        if (arg->kind == SVMX__ARG_IMAGE) {
            SVMX__TRY(claim_image(job, arg, &job->slots[i]));
        } else if (arg->kind == SVMX__ARG_SCRATCH && arg->size > 0) {
            if (arg->size > svmx__largest_block(job->device, storage))
                return SVMX__FAIL(
                    SVMX_ERROR_DEVICE_MEMORY,
                    "scratch memory of %zu bytes is above the largest allocation of device %u, %zu bytes",
                    arg->size, job->device->index, svmx__largest_block(job->device, storage));
            if (job->call->rehearsal)
                continue;
            SVMX__TRY(svmx__block_claim(job->device, storage, svmx__round_up(arg->size, 4),
                                        job->access.tight ? SVMX__CLAIM_EXACT : SVMX__CLAIM_QUEUED,
                                        &job->slots[i].block));
        }
    }
    return SVMX_OK;
}

/* A kernel gets the block itself unless that would start elsewhere, or stand beside a sub-buffer of it. */
static svmx__binding bind_range(const launch *job, const slot *arg) {
    if (!arg->placed)
        return (svmx__binding){SVMX__BIND_BLOCK,
                               points(arg) ? svmx__use_address(&arg->use) : (svmx__address){0}};
    const svmx__address at = svmx__use_address(arg->placed);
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

static size_t bind_all(launch *job) {
    svmx__binding *binding = job->bindings;
    for (size_t i = 0; i < job->call->count; i++) {
        const svmx_arg *arg = &job->call->args[i];
        slot *here = &job->slots[i];
        if (svmx__arg_is_range(arg))
            *binding = bind_range(job, here);
        else if (arg->kind == SVMX__ARG_VALUE || arg->kind == SVMX__ARG_LOCAL)
            *binding = (svmx__binding){arg->kind == SVMX__ARG_VALUE ? SVMX__BIND_VALUE : SVMX__BIND_LOCAL,
                                       .size = arg->size, .value = arg->pointer};
        else if (arg->kind == SVMX__ARG_MEM || arg->kind == SVMX__ARG_SAMPLER)
            *binding = (svmx__binding){arg->kind == SVMX__ARG_MEM ? SVMX__BIND_MEM : SVMX__BIND_SAMPLER,
                                       .value = arg->pointer};
        else
            *binding = (svmx__binding){SVMX__BIND_BLOCK, {here->block}};
        here->at = binding++->at.offset;
        if (arg->flags & SVMX__TRACKED) {
            const svmx__replica *replica =
                here->placed && here->placed->request.tracked ? here->placed->request.store : NULL;
            *binding++ = (svmx__binding){SVMX__BIND_BLOCK, {replica ? replica->cards : NULL}};
            *binding++ = (svmx__binding){SVMX__BIND_VALUE, .size = sizeof here->at, .value = &here->at};
        }
    }
    return (size_t)(binding - job->bindings);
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
            status = svmx__watch_end(here->watch, kernel, (size_t)(here - job->slots), &verdict);
        if (event && verdict)
            svmx__event_add(event, verdict);
    }
    svmx__access_commit(&job->access, last);
    SVMX__TRY(status);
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
    svmx__queue *queue = call->event ? job->device->timed : &job->device->queues[SVMX__COMPUTE];
    svmx__deps deps = {0};
    for (slot *here = job->slots; here < job->slots + call->count; here++)
        SVMX__TRY(here->unsure && !here->placed ? svmx__watch_begin(here->image, queue, &here->watch)
                                                : SVMX_OK);
    /* Fills and twins go into the queue first, so that the kernel can follow them at once. */
    svmx__scheduler_run(&context->scheduler);

    svmx__access_gather(&job->access, &deps);
    touch_extras(job, &deps, NULL);
    SVMX__TRY(svmx__kernel_task(call->kernel, queue, &job->grid, job->bindings, bind_all(job), job->reach,
                                &deps, task));
    (*task)->label = (svmx__label){call->internal ? SVMX__WORK_APPLY : SVMX__WORK_KERNEL,
                                   call->kernel->entries[call->device].name};
    (*task)->timed = call->event != NULL;
    SVMX__TRY(svmx__task_submit_now(*task));
    touch_extras(job, NULL, *task);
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

static svmx_status validate(launch *job, room *few) {
    const svmx__call *call = job->call;
    job->grid = call->grid;
    SVMX__TRY(svmx__grid_resolve(call->kernel, call->device, &job->grid));
    SVMX__TRY(svmx__signature_check(call));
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
        job->reach.pointers = (void **)(job->bindings + 3 * uses);
    }
    return find_ranges(job);
}

static svmx_status rehearse(launch *job) {
    SVMX__TRY(svmx__access_fits(&job->access));
    return svmx__access_retry(&job->access, claim_extras(job));
}

static svmx_status attempt(launch *job, room *few, svmx_event *event) {
    SVMX__TRY(validate(job, few));
    if (svmx__grid_is_empty(&job->grid))
        return SVMX_OK;
    SVMX__TRY(find_outputs(job));
    collect_uses(job);
    svmx__task *task;
    svmx__access_begin(job->access.context);
    if (job->call->rehearsal)
        return rehearse(job);
    svmx_status status = claim_extras(job);
    status = status == SVMX_OK ? svmx__access_prepare(&job->access) : status;
    status = status == SVMX_OK ? submit(job, &task) : status;
    status = status == SVMX_OK ? conclude(job, task, event) : status;
    for (slot *here = job->slots; here < job->slots + job->call->count; here++) {
        svmx__block_spare(here->image ? NULL : here->block);
        svmx__watch_release(here->watch);
    }
    return svmx__access_retry(&job->access, status);
}

static svmx_status run(const svmx__call *call, bool for_real, svmx_event *event) {
    svmx_context *context = call->kernel->program->context;
    launch job = {call, &context->devices[call->device], .access = {context, call->device}};
    room few;
    svmx_status status;
    svmx__enter(context);
    while ((status = for_real ? attempt(&job, &few, event) : validate(&job, &few)) == SVMX__AGAIN)
        continue;
    free(job.heap);
    (void)svmx__leave(context, status);
    if (status != SVMX_OK && job.queued)
        svmx__launch_fail(call, status);
    return status;
}

void svmx__launch_fail(const svmx__call *call, svmx_status status) {
    svmx_context *context = call->kernel->program->context;
    for (const svmx_arg *arg = call->args; arg < call->args + call->count; arg++) {
        const svmx_arg range = svmx__arg_touched(arg);
        if (range.kind != SVMX__ARG_READ)
            svmx__range_fail(context, range.pointer, range.size, status);
        if (arg->kind == SVMX__ARG_APPEND)
            svmx__range_fail(context, arg->with, sizeof(uint32_t), status);
    }
}

svmx_status svmx__launch_validate(const svmx__call *call) {
    return run(call, false, NULL);
}

svmx_status svmx__launch_plain(const svmx__call *call) {
    svmx_event *event = NULL;
    SVMX__TRY(call->event ? svmx__event_new(call->kernel->program->context, call->count + 1, &event)
                          : SVMX_OK);
    const svmx_status status = run(call, true, event);
    if (status == SVMX_OK && event)
        *call->event = event;
    else
        svmx_event_release(event);
    return status;
}
