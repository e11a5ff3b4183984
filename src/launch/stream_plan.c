#include "launch/stream_plan.h"

#include "launch/image.h"
#include "memory/evict.h"
#include "shard/shard.h"

#include <math.h>

/* Long enough to hide the cost of a strip's commands, and short enough that the pipeline fills at once. */
static const size_t good_slice = 32 * SVMX__MIB;

enum {
    LEAST_STRIPS = 16, /* for each device, so that a short stream still overlaps and balances */
    SLACK = 132        /* that a replica may add to a range, to keep its alignment */
};

static size_t add_capped(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

static size_t multiply_capped(size_t a, size_t b) {
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

static svmx_arg slice_of(svmx_arg arg, svmx__range indices) {
    const svmx__range bytes = svmx__arg_slices(&arg, indices);
    arg.pointer = bytes.begin ? (const char *)arg.pointer + bytes.begin : arg.pointer;
    arg.size = svmx__length(bytes);
    arg.flags &= ~SVMX__SLICED;
    arg.stride = arg.before = arg.after = 0;
    return arg;
}

svmx__call svmx__stream_strip(svmx__stream *stream, unsigned device, svmx__range indices) {
    const unsigned last = stream->grid.dims - 1;
    svmx__call call = {stream->kernel, device, stream->grid, stream->strip_args, stream->count};
    call.grid.global[last] = svmx__length(indices);
    call.grid.offset[last] = 0;
    stream->strip_start = stream->grid.offset[last] + indices.begin;
    for (size_t i = 0; i < stream->count; i++) {
        const svmx_arg *arg = svmx__stream_arg(stream, i, device);
        stream->strip_args[i] = arg->flags & SVMX__SLICED ? slice_of(*arg, indices)
                                : arg->kind == SVMX__ARG_STRIP_START
                                    ? svmx_value(&stream->strip_start, sizeof stream->strip_start)
                                    : *arg;
        stream->strip_args[i] = svmx__arg_in_round(stream->strip_args[i], stream->round);
    }
    return call;
}

static svmx_status check_slicing(const svmx_arg *arg) {
    if (!(arg->flags & SVMX__SLICED) && arg->size > 0 &&
        (arg->kind == SVMX__ARG_WRITE || arg->kind == SVMX__ARG_OVERWRITE))
        return SVMX__INVALID(
            "a range that a stream writes must be sliced with svmx_sliced(), or be an update");
    return SVMX_OK;
}

/* What a stream takes of a device's memory. */
typedef struct footprint {
    size_t resident;  /* for the whole stream */
    size_t per_index; /* and `per_strip`, for each strip in flight */
    size_t per_strip, slices;
    size_t widest;   /* the largest stride */
    size_t longest;  /* the most indices whose slices each fit one allocation */
    size_t overhead; /* that can shrink when memory is short */
} footprint;

static void add_range(footprint *total, const svmx__device *device, const svmx_arg *arg, svmx__use *use) {
    const bool sliced = arg->flags & SVMX__SLICED;
    const bool update = arg->kind == SVMX__ARG_UPDATE;
    total->widest = svmx__max(total->widest, sliced ? arg->stride : 0);
    if (use->buffer->host.kind->in_place && (!update || use->request.rule.type))
        return; /* it is used in place */
    use->request.place = SVMX__DATA(device->index);
    const size_t copies = 1 + svmx__directory_needs_twin(&use->buffer->directory, &use->request);
    if (update)
        total->overhead = svmx__max(total->overhead, device->budget / 12);
    if (!sliced) {
        total->resident = add_capped(total->resident, copies * arg->size);
        return;
    }
    const size_t stride = svmx__min(arg->stride, arg->size);
    const size_t halo = svmx__min(add_capped(arg->before, arg->after), arg->size - stride);
    const size_t largest = svmx__largest_block(device, use->buffer->storage->replicas);
    total->per_index = add_capped(total->per_index, copies * stride);
    total->per_strip = add_capped(total->per_strip, halo);
    total->slices += copies;
    if (!(arg->flags & SVMX__LARGE) && arg->size + SLACK > largest)
        total->longest = svmx__min(total->longest, (largest - svmx__min(largest, halo + SLACK)) / stride);
}

/* Every strip reuses one outbox, so counting it for each strip leaves the shard most of the budget. */
static void add_outbox(footprint *total, const svmx__device *device, const svmx_grid *grid,
                       const svmx_arg *table) {
    size_t items = 1; /* for each index */
    for (unsigned i = 0; i + 1 < grid->dims; i++)
        items = multiply_capped(items, svmx__max(grid->global[i], 1));
    total->per_index = add_capped(total->per_index, multiply_capped(items, svmx__shard_item_size(table)));
    total->longest = svmx__min(total->longest, svmx__shard_most_items(device, table) / items);
    total->overhead = device->budget;
}

/* The use that all strips together make of an argument. It has no buffer if that is no range or image. */
static svmx_status use_of_all(const svmx__stream *stream, unsigned device, const svmx_arg *arg,
                              svmx__use *use) {
    svmx_arg range = svmx__arg_range(arg);
    *use = (svmx__use){0};
    if (range.flags & SVMX__SLICED) {
        const svmx__range bytes = svmx__arg_slices(arg, (svmx__range){0, svmx__stream_length(stream)});
        range = svmx__arg_part(range, bytes.begin, bytes.end);
    }
    if (!svmx__arg_is_range(&range))
        return SVMX_OK;
    range = svmx__arg_in_round(range, stream->round);
    return svmx__use_of_arg(stream->kernel->program->context, device, &range, NULL, use);
}

static svmx_status survey_arg(const svmx__stream *stream, unsigned d, size_t index, footprint *total) {
    svmx_context *context = stream->kernel->program->context;
    const svmx_arg *arg = svmx__stream_arg(stream, index, d);
    svmx__use use;
    SVMX__TRY(check_slicing(arg));
    if (arg->kind == SVMX__ARG_SCRATCH || arg->kind == SVMX__ARG_IMAGE || arg->kind == SVMX__ARG_APPEND)
        total->resident = add_capped(total->resident, arg->size);
    if (arg->kind == SVMX__ARG_SHARDED)
        add_outbox(total, &context->devices[d], &stream->grid, arg);
    SVMX__TRY(use_of_all(stream, d, arg, &use));
    if (!use.buffer)
        return SVMX_OK;
    /* A clash that only a late strip would meet is refused now. */
    for (size_t i = 0; i < index; i++) {
        svmx__use first;
        svmx__use second = use;
        SVMX__TRY(use_of_all(stream, d, svmx__stream_arg(stream, i, d), &first));
        SVMX__TRY(svmx__uses_reconcile(&first, &second));
    }
    SVMX__TRY(svmx__use_admit(&use, d, true));
    /* An image that is only read needs its range just once. */
    const svmx_arg range = arg->flags & SVMX__WRITTEN ? svmx__image_output(context, arg) : *arg;
    if (!svmx__arg_is_range(&range))
        return SVMX_OK;
    SVMX__TRY(use_of_all(stream, d, &range, &use));
    add_range(total, &context->devices[d], &range, &use);
    return SVMX_OK;
}

static svmx_status survey_all(const svmx__stream *stream, unsigned device, footprint *total) {
    *total = (footprint){.longest = SIZE_MAX};
    for (size_t i = 0; i < stream->count; i++) {
        const svmx_status status = survey_arg(stream, device, i, total);
        if (status != SVMX_OK) {
            svmx__say_first("kernel %s, argument %zu: ", stream->kernel->entries[device].name, i);
            return status;
        }
    }
    return SVMX_OK;
}

static svmx_status survey(const svmx__stream *stream, unsigned device, footprint *total) {
    SVMX__RETURN_LOCKED(stream->kernel->program->context, survey_all(stream, device, total));
}

static size_t strip_size(const footprint *needs, size_t indices) {
    return add_capped(multiply_capped(indices, needs->per_index), needs->per_strip);
}

static svmx_status check_fit(const svmx__device *device, const footprint *needs, size_t indices) {
    const size_t strip = strip_size(needs, indices);
    if (add_capped(needs->resident, strip) > device->budget)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "a strip of %zu indices needs %zu bytes on device %u, beside %zu bytes that are not "
            "sliced, but its budget is %zu bytes (SVMX_DEVICE_MEMORY)",
            indices, strip, device->index, needs->resident, device->budget);
    if (indices > needs->longest)
        return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY,
                          "a strip of %zu indices has a slice above the largest allocation of device %u, %zu "
                          "bytes, which holds %zu indices",
                          indices, device->index, device->hardware.largest_allocation, needs->longest);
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

static size_t choose_chunk(const svmx__device *device, const footprint *needs, size_t share) {
    size_t room = device->budget - needs->resident;
    room -= svmx__min(needs->overhead, room / 2);
    room /= SVMX__STREAM_DEPTH + 1; /* the first and last strips may need blocks of their own */
    room -= svmx__min(room, needs->per_strip + needs->slices * SLACK);
    size_t most = svmx__min(svmx__divide_up(share, LEAST_STRIPS), needs->longest);
    if (needs->per_index)
        most = svmx__min(most, room / needs->per_index);
    return needs->widest ? svmx__min(most, good_slice / needs->widest) : most;
}

/* The fewest indices that are whole work-groups on every device. */
static svmx_status find_unit(const svmx__stream *stream, size_t *unit) {
    svmx_context *context = stream->kernel->program->context;
    *unit = 1;
    for (unsigned d = 0; d < context->count; d++) {
        svmx_grid grid = stream->grid;
        if (stream->schedule.weights && stream->schedule.weights[d] == 0)
            continue;
        svmx__enter(context);
        SVMX__TRY(svmx__leave(context, svmx__grid_resolve(stream->kernel, d, &grid)));
        for (const size_t step = *unit; *unit % svmx__max(grid.local[grid.dims - 1], 1) != 0;)
            *unit += step;
    }
    return SVMX_OK;
}

static svmx_status sum_weights(const svmx__stream *stream, double *sum) {
    const double *weights = stream->schedule.weights;
    *sum = 0;
    for (unsigned d = 0; d < stream->kernel->program->context->count; d++) {
        if (weights && !(isfinite(weights[d]) && weights[d] >= 0))
            return SVMX__INVALID("the weight of device %u is negative, or not a finite number", d);
        *sum += weights ? weights[d] : 1;
    }
    return *sum > 0 && isfinite(*sum) ? SVMX_OK : SVMX__INVALID("the weights must have a finite sum above 0");
}

/* The footprint leaves out small things, so near the budget each strip is tried. Else one stands for all. */
static svmx_status rehearse(svmx__stream *stream, const svmx__device *device, const footprint *needs,
                            size_t chunk) {
    const size_t length = svmx__stream_length(stream);
    const bool near = needs->resident + strip_size(needs, chunk) > device->budget / 2;
    svmx__range indices = {0};
    do {
        indices = (svmx__range){indices.end, indices.end + svmx__min(chunk, length - indices.end)};
        const svmx__call call = svmx__stream_strip(stream, device->index, indices);
        SVMX__TRY(svmx__launch_rehearse(&call));
    } while (near && indices.end < length);
    return SVMX_OK;
}

static svmx_status plan_device(svmx__stream *stream, unsigned d, size_t unit, double fraction) {
    const svmx__device *device = &stream->kernel->program->context->devices[d];
    const size_t length = svmx__stream_length(stream);
    const bool spread = svmx__schedule_devices(&stream->schedule, device->context->count) > 1;
    footprint needs;
    SVMX__TRY(svmx__args_take(stream->kernel, d, spread, stream->args, stream->count,
                              svmx__stream_arg(stream, 0, d)));
    SVMX__TRY(survey(stream, d, &needs));
    if (svmx__grid_is_empty(&stream->grid)) {
        const svmx__call none = svmx__stream_strip(stream, d, (svmx__range){0});
        return svmx__launch_empty(&none);
    }
    size_t chunk = svmx__round_up(svmx__max(svmx__min(stream->schedule.chunk, length), 1), unit);
    SVMX__TRY(check_fit(device, &needs, chunk));
    if (!stream->schedule.chunk) {
        const double share = fraction * (double)length;
        chunk = choose_chunk(device, &needs, share < (double)length ? (size_t)share : length);
        chunk = even_out(chunk, length, unit);
    }
    chunk = svmx__min(chunk, length);
    const svmx__call first = svmx__stream_strip(stream, d, (svmx__range){0, chunk});
    SVMX__TRY(svmx__launch_empty(&first));
    SVMX__TRY(rehearse(stream, device, &needs, chunk));
    stream->chunks[d] = chunk;
    return SVMX_OK;
}

svmx_status svmx__stream_plan(svmx__stream *stream) {
    const double *weights = stream->schedule.weights;
    double sum;
    size_t unit;
    bool any = false;
    SVMX__TRY(sum_weights(stream, &sum));
    SVMX__TRY(find_unit(stream, &unit));
    for (unsigned d = 0; d < stream->kernel->program->context->count; d++) {
        const double weight = weights ? weights[d] : 1;
        const svmx_status status = weight > 0 ? plan_device(stream, d, unit, weight / sum) : SVMX_OK;
        /* A device that is too small sits out, unless it was asked for. */
        SVMX__TRY(status == SVMX_ERROR_DEVICE_MEMORY && !weights ? SVMX_OK : status);
        any |= status == SVMX_OK;
    }
    return any ? SVMX_OK : SVMX_ERROR_DEVICE_MEMORY;
}
