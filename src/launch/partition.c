#include "launch/partition.h"

#include <math.h>
#include <stdlib.h>

static svmx_status weigh(svmx__partition *partition) {
    const double *weights = partition->schedule.weights;
    const unsigned count = partition->context->count;
    double largest = weights ? 0 : 1;
    double sum = 0;
    for (unsigned d = 0; d < count && weights; d++) {
        if (!isfinite(weights[d]) || weights[d] < 0)
            return SVMX__INVALID("a weight is finite and not negative, but that of device %u is %g", d,
                                 weights[d]);
        largest = weights[d] > largest ? weights[d] : largest;
    }
    if (largest == 0)
        return SVMX__INVALID("every weight is 0, so no device would run the grid");
    for (unsigned d = 0; d < count; d++) {
        sum += partition->fractions[d] = weights ? weights[d] / largest : 1;
        partition->devices += svmx__takes_part(partition, d);
    }
    for (unsigned d = 0; d < count; d++)
        partition->fractions[d] /= sum;
    return SVMX_OK;
}

static svmx__operand *operands_of(const svmx__partition *partition, unsigned device) {
    return partition->operands + device * partition->count;
}

static svmx_status parse_for(svmx__partition *partition, svmx__call call, const svmx_arg *args) {
    SVMX__TRY(svmx__parse(&call, args));
    for (unsigned i = 0; i < call.grid.dims; i++) {
        const size_t local = partition->locals[call.device][i] = call.grid.local[i];
        /* Each divides the global size, so this cannot overflow. */
        for (const size_t step = partition->units[i];
             local && call.grid.global[i] && partition->units[i] % local != 0;)
            partition->units[i] += step;
    }
    for (size_t i = 0; i < call.count; i++)
        partition->sliced |= call.operands[i].slicing.stride > 0;
    return SVMX_OK;
}

/* Whether a device is given a range to write alone, and that is not its own by svmx_per_device(). */
static bool writes_shared(const svmx__partition *partition, unsigned device, size_t index) {
    const svmx__operand *operand = &operands_of(partition, device)[index];
    const svmx__footprint *written = &operand->footprints[0];
    if ((written->mode != SVMX__WRITE && written->mode != SVMX__OVERWRITE) || written->size == 0 ||
        operand->slicing.stride || operand->kind->indirect || operand->kind == &svmx__kind_image)
        return false;
    for (unsigned d = 0; d < partition->context->count; d++)
        if (d != device &&
            svmx__overlap(svmx__footprint_addresses(written),
                          svmx__footprint_addresses(operands_of(partition, d)[index].footprints)))
            return true;
    return !operand->per_device;
}

static svmx_status validate(svmx__partition *partition, unsigned device) {
    const svmx__call whole = svmx__part(partition, device, svmx__all_indices(partition));
    for (size_t i = 0; i < partition->count; i++)
        if (writes_shared(partition, device, i))
            return svmx__blame(
                &whole, i,
                SVMX__INVALID("one range cannot be given to every part of a grid to write. It must be "
                              "sliced with svmx_sliced(); or declare scattered writes with svmx_update() and "
                              "SVMX_STORE"));
    return svmx__call_validate(&whole);
}

svmx_status svmx__partition_open(svmx__partition *partition, svmx_kernel *kernel, const svmx_grid *grid,
                                 const svmx_arg *args, size_t count, const svmx_schedule *schedule,
                                 bool streams) {
    static _Atomic uint64_t rounds;
    svmx_context *context = kernel->program->context;
    *partition = (svmx__partition){context, kernel, *grid, count, .units = {1, 1, 1}, .dim = grid->dims - 1};
    SVMX__TRY(svmx__struct_take(&partition->schedule, sizeof *schedule, schedule,
                                offsetof(svmx_schedule, user) + sizeof(void *), "svmx_schedule"));
    SVMX__TRY(weigh(partition));
    partition->operands = calloc(svmx__max(count, 1), (context->count + 1) * sizeof *partition->operands);
    if (!partition->operands)
        return SVMX__NO_MEMORY();
    svmx__call call = {kernel,
                       .grid = *grid,
                       .count = count,
                       .spread = partition->devices > 1,
                       .round = ++rounds,
                       .strip_start = streams ? &partition->strip_start : NULL};
    for (; call.device < context->count; call.device++) {
        call.operands = operands_of(partition, call.device);
        SVMX__TRY(svmx__takes_part(partition, call.device) ? parse_for(partition, call, args) : SVMX_OK);
    }
    for (unsigned d = 0; d < context->count; d++)
        SVMX__TRY(svmx__takes_part(partition, d) ? validate(partition, d) : SVMX_OK);
    return SVMX_OK;
}

void svmx__partition_close(svmx__partition *partition) {
    free(partition->operands);
}

size_t svmx__whole_chunk(const svmx__partition *partition, size_t indices) {
    const size_t unit = partition->units[partition->dim];
    const size_t total = svmx__all_indices(partition).end;
    return indices >= total ? total : svmx__min(svmx__max(indices - indices % unit, unit), total);
}

svmx__call svmx__part(svmx__partition *partition, unsigned device, svmx__range indices) {
    svmx__call call = {partition->kernel, device, partition->grid,
                       operands_of(partition, partition->context->count), partition->count};
    for (size_t i = 0; i < call.count; i++) {
        svmx__operand *operand = &call.operands[i];
        svmx__footprint *footprint = &operand->footprints[0];
        *operand = operands_of(partition, device)[i];
        if (operand->slicing.stride)
            footprint->touched = svmx__slices_of(operand, indices);
        else if (footprint->mode == SVMX__OVERWRITE && partition->started[device])
            footprint->mode = SVMX__WRITE; /* to keep what the device's earlier parts wrote */
    }
    memcpy(call.grid.local, partition->locals[device], sizeof call.grid.local);
    call.grid.offset[partition->dim] += indices.begin;
    call.grid.global[partition->dim] = svmx__length(indices);
    return call;
}

static svmx_status admit(svmx__partition *partition, bool waits) {
    for (unsigned d = 0; d < partition->context->count; d++) {
        const svmx__call whole = svmx__part(partition, d, svmx__all_indices(partition));
        SVMX__TRY(svmx__takes_part(partition, d) ? svmx__call_admit(&whole, waits) : SVMX_OK);
    }
    return SVMX_OK;
}

svmx_status svmx__partition_admit(svmx__partition *partition, bool waits) {
    SVMX__RETURN_LOCKED(partition->context, admit(partition, waits));
}

svmx_status svmx__partition_report(const svmx__partition *partition, size_t done, size_t started) {
    const svmx_schedule *schedule = &partition->schedule;
    /* The callback counts in the last dimension. If another is cut, all of it is one chunk. */
    const size_t total = partition->grid.global[partition->grid.dims - 1];
    done = done == svmx__all_indices(partition).end ? total : done;
    if (!schedule->progress || schedule->progress(schedule->user, done, total) == 0 || done == total)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_CANCELLED,
                      "the progress callback cancelled kernel %s after the first %zu of %zu indices",
                      partition->kernel->entries[0].name, started, total);
}
