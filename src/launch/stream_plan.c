#include "launch/stream_plan.h"

#include "launch/split.h"
#include "memory/evict.h"

#include <stdio.h>
#include <stdlib.h>

/* Long enough to hide the cost of a strip's commands, and short enough that the pipeline fills at once. */
static const size_t good_slice = 32 * SVMX__MIB;

enum {
    LEAST_STRIPS = 16, /* for each device, so that a short stream still overlaps and balances */
    SLACK = 132        /* that a replica may add to a range, to keep its alignment */
};

svmx_status svmx__strip(svmx__partition *partition, unsigned device, svmx__range indices, svmx__call *call) {
    SVMX__TRY(svmx__part(partition, device, indices, call));
    if (svmx__stream_is_whole(partition))
        return SVMX_OK;
    partition->strip_start = call->grid.offset[partition->dim];
    call->grid.offset[partition->dim] = 0;
    call->seen.dims = 0;
    call->verified = NULL;
    call->strip_start = &partition->strip_start;
    for (svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        svmx__footprint *footprint = &operand->footprints[0];
        if (footprint->touched.begin)
            footprint->pointer += footprint->touched.begin;
        footprint->size = svmx__length(footprint->touched);
        footprint->touched = (svmx__range){0, footprint->size};
    }
    return SVMX_OK;
}

/* What a stream takes of a device's memory. */
typedef struct demand {
    size_t resident;  /* for the whole stream */
    size_t per_index; /* and `per_strip`, for each strip in flight */
    size_t per_strip, slices;
    size_t widest;     /* the largest stride */
    size_t longest;    /* the most indices whose slices each fit one allocation or constant buffer */
    size_t overhead;   /* that can shrink when memory is short */
    char buffers[384]; /* for a refusal */
} demand;

static void add_range(demand *total, const svmx__device *device, const svmx__operand *operand,
                      svmx__use *use) {
    const svmx__slicing *slicing = &operand->slicing;
    const size_t size = svmx__length(use->reach);
    const size_t stride = svmx__min(slicing->stride, size);
    const size_t halo = svmx__min(svmx__add_capped(slicing->before, slicing->after), size - stride);
    const size_t constant = device->hardware.constant_memory;
    const bool update = use->request.mode == SVMX__UPDATE;
    total->widest = svmx__max(total->widest, slicing->stride);
    if (stride && operand->parameter->kind == SVMX__IS_CONSTANT && size > constant)
        total->longest = svmx__min(total->longest, (constant - svmx__min(constant, halo)) / stride);
    if (svmx__use_in_place(use))
        return;
    use->request.place = SVMX__DATA(device->index);
    const size_t copies = 1 + svmx__directory_needs_twin(&use->buffer->directory, &use->request);
    const size_t at = strlen(total->buffers);
    (void)snprintf(total->buffers + at, sizeof total->buffers - at, "%s %s of %.128s%s", at ? "," : "",
                   stride ? "slices" : "all", svmx__buffer_name(use->buffer),
                   copies > 1 ? " with its twin" : "");
    if (update)
        total->overhead = svmx__max(total->overhead, device->budget / 12);
    if (!stride) {
        total->resident = svmx__add_capped(total->resident, copies * size);
        return;
    }
    const size_t largest = svmx__largest_block(device, use->buffer->storage->replicas);
    total->per_index = svmx__add_capped(total->per_index, copies * stride);
    total->per_strip = svmx__add_capped(total->per_strip, copies * halo);
    total->slices += copies;
    if (!operand->kind->in_pieces && size + SLACK > largest)
        total->longest = svmx__min(total->longest, (largest - svmx__min(largest, halo + SLACK)) / stride);
}

/* Every strip reuses this memory, so counting it for each strip leaves the operand most of the budget. */
static void add_per_item(demand *total, const svmx__call *call, const svmx__operand *operand) {
    const svmx__device *device = svmx__call_device(call);
    size_t items = 1; /* for each index */
    for (unsigned i = 0; i + 1 < call->grid.dims; i++)
        items = svmx__multiply_capped(items, call->grid.global[i]);
    total->per_index =
        svmx__add_capped(total->per_index, svmx__multiply_capped(items, operand->extra_per_item));
    total->longest =
        svmx__min(total->longest, operand->kind->most_items(device, operand) / svmx__max(items, 1));
    total->overhead = device->budget;
}

/* Needs the lock. */
static svmx_status add_all(const svmx__call *call, demand *total) {
    *total = (demand){.longest = SIZE_MAX};
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        svmx__use use;
        SVMX__TRY(svmx__use_of(svmx__call_context(call), &operand->footprints[0], NULL, &use));
        total->resident = svmx__add_capped(total->resident, operand->extra);
        if (operand->extra_per_item)
            add_per_item(total, call, operand);
        if (operand->kind->by_index && operand->footprints[0].size > svmx__call_device(call)->budget)
            continue; /* each strip's span of it may still fit */
        /* What is read into extra memory needs its range just once. */
        if (use.buffer && !operand->kind->indirect && !(operand->extra && use.request.mode == SVMX__READ))
            add_range(total, svmx__call_device(call), operand, &use);
    }
    return SVMX_OK;
}

static svmx_status survey(svmx__partition *partition, unsigned device, demand *total) {
    svmx__call whole;
    SVMX__TRY(svmx__part(partition, device, svmx__all_indices(partition), &whole));
    SVMX__RETURN_LOCKED(partition->context, add_all(&whole, total));
}

static size_t strip_size(const demand *needs, size_t indices) {
    return svmx__add_capped(svmx__multiply_capped(indices, needs->per_index), needs->per_strip);
}

static svmx_status check_fit(const svmx__device *device, const demand *needs, size_t indices) {
    const size_t strip = strip_size(needs, indices);
    if (svmx__add_capped(needs->resident, strip) > device->budget)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "a strip of %zu indices needs %zu bytes on device %u, beside %zu bytes that are not "
            "sliced, but its budget is %zu bytes. It takes%s; raise SVMX_DEVICE_MEMORY, shorten the chunk, "
            "or name less with svmx_sliced() or svmx_region()",
            indices, strip, device->index, needs->resident, device->budget,
            *needs->buffers ? needs->buffers : " no buffer");
    if (indices > needs->longest)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "a strip of %zu indices has a slice above the largest allocation of device %u, %zu bytes, "
            "or above its constant buffer of %zu; %zu indices would fit",
            indices, device->index, device->hardware.largest_allocation, device->hardware.constant_memory,
            needs->longest);
    return SVMX_OK;
}

/*
 * A strip reuses the blocks of an earlier one only if it is about as long and aligned alike, and allocating
 * stalls a GPU. So strips are round, and the last is not left short.
 */
static size_t even_out(size_t most, size_t length, size_t unit) {
    for (unsigned i = 0; i < 10 && unit <= most / 16; i++)
        unit *= 2;
    most = svmx__max(most / unit, 1) * unit;
    const size_t strips = svmx__max(svmx__divide_up(length, most), 1);
    return svmx__round_up(svmx__divide_up(length, strips), unit);
}

static size_t choose_chunk(const svmx__device *device, const demand *needs, size_t share) {
    size_t room = device->budget - needs->resident;
    room -= svmx__min(needs->overhead, room / 2);
    room /= SVMX__STREAM_DEPTH + 1; /* the first and last strips may need blocks of their own */
    room -= svmx__min(room, needs->per_strip + needs->slices * SLACK);
    size_t most = svmx__min(svmx__divide_up(share, LEAST_STRIPS), needs->longest);
    if (needs->per_index)
        most = svmx__min(most, room / needs->per_index);
    return needs->widest ? svmx__min(most, good_slice / needs->widest) : most;
}

static svmx_status plan_device(svmx__partition *partition, unsigned d, size_t *planned) {
    const svmx__device *device = &partition->context->devices[d];
    const size_t length = svmx__all_indices(partition).end;
    const double share = partition->fractions[d] * (double)length;
    size_t chunk = svmx__whole_chunk(partition, partition->schedule.chunk);
    demand needs;
    SVMX__TRY(survey(partition, d, &needs));
    if (check_fit(device, &needs, chunk) != SVMX_OK) {
        svmx__say_first("kernel %s: ", partition->kernel->entries[d].name);
        return SVMX_ERROR_DEVICE_MEMORY;
    }
    if (!partition->schedule.chunk) {
        chunk = choose_chunk(device, &needs, share < (double)length ? (size_t)share : length);
        chunk = svmx__min(even_out(chunk, length, partition->units[partition->dim]), length);
    }
    /* The demand leaves out small things, so near the budget each strip is tried, as it is to be verified.
     * Else one stands for all. */
    const bool near = partition->kernel->entries[d].facts || partition->indexed ||
                      needs.resident + strip_size(&needs, chunk) > device->budget / 2;
    svmx__range indices = {0};
    do {
        indices = svmx__next_indices(partition, indices, chunk);
        svmx__call call;
        SVMX__TRY(svmx__strip(partition, d, indices, &call));
        call.purpose = SVMX__TO_FIT;
        SVMX__TRY(svmx__launch(&call));
    } while (near && indices.end < length);
    *planned = chunk;
    return SVMX_OK;
}

/* Only trying tells what a mapper's strips need. */
static svmx_status plan_by_trial(svmx__partition *partition, unsigned d, size_t *planned) {
    const svmx__range all = svmx__all_indices(partition);
    size_t length;
    if (partition->schedule.chunk) {
        *planned = svmx__whole_chunk(partition, partition->schedule.chunk);
        return SVMX_OK;
    }
    SVMX__TRY(svmx__turn_length(partition, d, all, &length));
    const size_t strips = svmx__max(LEAST_STRIPS * partition->devices, partition->bytes / good_slice);
    length = svmx__min(length / (SVMX__STREAM_DEPTH + 1), all.end / strips);
    *planned = svmx__whole_chunk(partition, length);
    return SVMX_OK;
}

/* All devices take strips of one length, so that those are known, and can be checked, before the first runs.
 */
static svmx_status check_strips(svmx__partition *partition, size_t *chunks, svmx__writes *writes) {
    const bool may_meet = svmx__writes_may_meet(partition);
    size_t length = SIZE_MAX;
    unsigned any = 0;
    for (unsigned d = 0; d < partition->context->count; d++) {
        length = chunks[d] ? svmx__min(length, chunks[d]) : length;
        any = chunks[d] ? d : any;
    }
    for (svmx__range strip = {0}; svmx__length(strip = svmx__next_indices(partition, strip, length)) > 0;) {
        for (unsigned d = 0; d < partition->context->count; d++) {
            chunks[d] = chunks[d] ? length : 0;
            SVMX__TRY(chunks[d] ? svmx__part_try(partition, d, strip, SVMX__TO_FIT) : SVMX_OK);
        }
        SVMX__TRY(may_meet ? svmx__writes_add(writes, partition, any, strip, strip.begin) : SVMX_OK);
    }
    return svmx__writes_check(writes, partition);
}

static svmx_status prepare_whole(svmx__partition *partition) {
    for (size_t i = 0; i < partition->context->count * partition->count; i++) {
        const svmx__operand *operand = &partition->operands[i];
        const unsigned device = (unsigned)(i / partition->count);
        if (operand->slicing.stride && operand->parameter->kind == SVMX__IS_CONSTANT)
            SVMX__TRY(svmx__blame(
                &(svmx__call){partition->kernel}, operand->index,
                svmx__check_constant(&partition->context->devices[device], operand->footprints[0].size)));
    }
    SVMX__TRY(svmx__split_remember(partition->kernel));
    SVMX__TRY(svmx__split_shape(partition));
    return svmx__split_whole(partition);
}

svmx_status svmx__stream_plan(svmx__partition *partition, size_t *chunks) {
    const bool whole = svmx__stream_is_whole(partition);
    bool any = false;
    SVMX__TRY(svmx__partition_admit(partition, true));
    SVMX__TRY(whole ? prepare_whole(partition) : svmx__confine_variables(partition, true));
    for (unsigned d = 0; d < partition->context->count; d++) {
        if (!svmx__takes_part(partition, d))
            continue;
        const svmx_status status = (whole ? plan_by_trial : plan_device)(partition, d, &chunks[d]);
        /* A device that is too small sits out, unless it was asked for. */
        SVMX__TRY(status == SVMX_ERROR_DEVICE_MEMORY && !partition->schedule.weights ? SVMX_OK : status);
        any |= status == SVMX_OK;
    }
    if (!any || !whole)
        return any ? SVMX_OK : SVMX_ERROR_DEVICE_MEMORY;
    svmx__writes writes = {0};
    const svmx_status status = check_strips(partition, chunks, &writes);
    free(writes.each);
    return status;
}
