#include "launch/partition.h"

#include "launch/args.h"
#include "launch/infer.h"

#include <math.h>
#include <stdlib.h>

/* The operands of a part that depend on its grid. */
typedef struct svmx__shaped {
    svmx_grid grid;
    unsigned dim;
    uint64_t used; /* by `parts_made`; 0 if it holds nothing */
    bool verified;
    svmx__operand *operands;
    svmx__box_list *lists;
} shaped;

static svmx_status weigh_borders(const svmx__partition *partition, double *weights) {
    const size_t *borders = partition->schedule.borders;
    const unsigned count = partition->context->count;
    const size_t total = svmx__all_indices(partition).end;
    if (partition->schedule.weights)
        return SVMX__INVALID("a schedule has weights or borders, not both");
    if (borders[0] != 0 || borders[count] != total)
        return SVMX__INVALID(
            "the %u borders of %u devices go from 0 to the grid's size, %zu, but these go from %zu to %zu",
            count + 1, count, total, borders[0], borders[count]);
    for (unsigned d = 0; d < count; d++) {
        if (borders[d] > borders[d + 1])
            return SVMX__INVALID("border %u, %zu, is above the next, %zu", d, borders[d], borders[d + 1]);
        weights[d] = total ? (double)(borders[d + 1] - borders[d]) : 1;
    }
    return SVMX_OK;
}

static svmx_status weigh(svmx__partition *partition) {
    const unsigned count = partition->context->count;
    double *weights = partition->fractions;
    double largest = 0;
    double sum = 0;
    for (unsigned d = 0; d < count; d++)
        weights[d] = partition->schedule.weights ? partition->schedule.weights[d] : 1;
    SVMX__TRY(partition->schedule.borders ? weigh_borders(partition, weights) : SVMX_OK);
    for (unsigned d = 0; d < count; d++) {
        if (!isfinite(weights[d]) || weights[d] < 0)
            return SVMX__INVALID("a weight is finite and not negative, but that of device %u is %g", d,
                                 weights[d]);
        largest = weights[d] > largest ? weights[d] : largest;
        partition->idle |= (uint32_t)(weights[d] == 0) << d;
        partition->devices += weights[d] > 0;
    }
    if (largest == 0)
        return SVMX__INVALID("every weight is 0, so no device would run the grid");
    for (unsigned d = 0; d < count; d++)
        sum += weights[d] /= largest;
    for (unsigned d = 0; d < count; d++)
        weights[d] /= sum;
    return SVMX_OK;
}

svmx_status svmx__schedule_take(svmx_schedule *schedule, const svmx_schedule *given) {
    SVMX__TRY(
        svmx__struct_take(schedule, sizeof *given, given, offsetof(svmx_schedule, borders), "svmx_schedule"));
    if (schedule->reserved)
        return SVMX__INVALID("the schedule's `reserved` is not 0");
    return SVMX_OK;
}

static svmx_status take_schedule(svmx__partition *partition, const svmx_schedule *given, bool streams) {
    const svmx_schedule *schedule = &partition->schedule;
    const unsigned dims = partition->grid.dims;
    SVMX__TRY(svmx__schedule_take(&partition->schedule, given));
    SVMX__TRY(svmx__check_dims(&partition->grid));
    if ((unsigned)schedule->dimension > dims)
        return SVMX__INVALID("the schedule's dimension is %d, but the grid has %u; SVMX_DIMENSION_X is 1",
                             (int)schedule->dimension, dims);
    if (streams && schedule->borders)
        return SVMX__INVALID("a stream deals its strips as it goes, so it takes weights, but no borders");
    partition->dim = partition->counted = (schedule->dimension ? (unsigned)schedule->dimension : dims) - 1;
    return weigh(partition);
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
    for (size_t i = 0; i < call.count; i++) {
        partition->shaped |= svmx__is_shaped(&call.operands[i]);
        partition->indexed |= call.operands[i].kind->by_index;
        partition->mapped |= call.operands[i].region.mapper || call.operands[i].automatic;
        partition->sliced |= svmx__is_shaped(&call.operands[i]) && !call.operands[i].inferred;
        partition->serial |= call.operands[i].serial;
        /* Records of earlier launches come first, as on one device. */
        if (call.operands[i].automatic && call.operands[i].kind->indirect && !call.operands[i].extra &&
            call.operands[i].footprints[0].size)
            SVMX__TRY(partition->context->hooks->join_lists(partition->context,
                                                            call.operands[i].footprints[0].pointer,
                                                            call.operands[i].footprints[0].size, false));
    }
    return SVMX_OK;
}

/* Whether a device is given a range to write alone, and that is not its own by svmx_per_device(). */
static bool writes_shared(const svmx__partition *partition, unsigned device, size_t index) {
    const svmx__operand *operand = &operands_of(partition, device)[index];
    const svmx__footprint *written = &operand->footprints[0];
    if ((written->mode != SVMX__WRITE && written->mode != SVMX__OVERWRITE) || written->size == 0 ||
        svmx__is_shaped(operand) || operand->serial || operand->kind->indirect ||
        operand->kind == &svmx__kind_image)
        return false;
    for (unsigned d = 0; d < partition->context->count; d++)
        if (d != device &&
            svmx__overlap(svmx__footprint_addresses(written),
                          svmx__footprint_addresses(operands_of(partition, d)[index].footprints)))
            return true;
    return !operand->per_device;
}

static svmx_status validate(svmx__partition *partition, unsigned device) {
    svmx__call whole;
    size_t bytes = 0;
    SVMX__TRY(svmx__part(partition, device, svmx__all_indices(partition), &whole));
    for (const svmx__operand *operand = whole.operands; operand < whole.operands + whole.count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        if (svmx__is_shaped(operand))
            bytes += svmx__length(footprint->touched) * (1 + (footprint->mode == SVMX__UPDATE));
    }
    partition->bytes = svmx__max(partition->bytes, bytes);
    for (size_t i = 0; i < partition->count; i++)
        if (writes_shared(partition, device, i))
            return svmx__blame(
                &whole, i,
                SVMX__INVALID("one range cannot be given to every part of a grid to write. It must be "
                              "sliced with svmx_sliced() or svmx_region(); or use svmx_auto(), or declare "
                              "scattered writes with svmx_update() and SVMX_STORE"));
    return svmx__call_validate(&whole);
}

svmx_status svmx__partition_open(svmx__partition *partition, svmx_kernel *kernel, const svmx_grid *grid,
                                 const svmx_arg *args, size_t count, const svmx_schedule *schedule,
                                 bool streams) {

    svmx_context *context = kernel->program->context;
    *partition = (svmx__partition){
        context, kernel, .grid = *grid, .count = count, .units = {1, 1, 1}, .round = svmx__new_round()};
    SVMX__TRY(take_schedule(partition, schedule, streams));
    partition->operands = calloc(svmx__max(count, 1), (context->count + 1) * sizeof *partition->operands);
    partition->part_count = context->count * SVMX__KEPT_PARTS;
    partition->parts = calloc(partition->part_count, sizeof *partition->parts);
    if (!partition->operands || !partition->parts)
        return SVMX__NO_MEMORY();
    svmx__call call = {kernel,
                       .grid = *grid,
                       .count = count,
                       .spread = partition->devices > 1,
                       .round = partition->round,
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
    for (size_t i = 0; partition->parts && i < partition->part_count; i++) {
        free(partition->parts[i].operands);
        svmx__box_lists_free(partition->parts[i].lists, partition->count);
    }
    free(partition->parts);
    svmx_kernel_release(partition->rebuilt.kernel);
}

bool svmx__partition_economise(svmx__partition *partition) {
    const bool changed =
        svmx__infer_without_twins(partition->operands, partition->context->count * partition->count);
    partition->serial |= changed;
    svmx__parts_forget(partition);
    return changed;
}

void svmx__partition_renew(svmx__partition *partition, const svmx_arg *args) {
    const uint64_t round = svmx__new_round();
    for (svmx__operand *operand = partition->operands;
         operand < operands_of(partition, partition->context->count); operand++) {
        svmx__arg arg;
        if (operand->footprints[0].round == partition->round)
            operand->footprints[0].round = round;
        if (operand->kind != &svmx__kind_value)
            continue;
        memcpy(&arg, &args[operand->index], sizeof arg);
        operand->binding.value = arg.pointer;
    }
    partition->round = round;
    memset(partition->started, 0, sizeof partition->started);
}

size_t svmx__whole_chunk(const svmx__partition *partition, size_t indices) {
    const size_t unit = partition->units[partition->dim];
    const size_t total = svmx__all_indices(partition).end;
    return indices >= total ? total : svmx__min(svmx__max(indices - indices % unit, unit), total);
}

void svmx__parts_forget(svmx__partition *partition) {
    for (size_t i = 0; i < partition->part_count; i++)
        partition->parts[i].used = 0;
}

static bool same_grid(const svmx_grid *a, const svmx_grid *b) {
    return memcmp(a->global, b->global, sizeof a->global) == 0 &&
           memcmp(a->local, b->local, sizeof a->local) == 0 &&
           memcmp(a->offset, b->offset, sizeof a->offset) == 0;
}

static svmx_status shape(const svmx__partition *partition, const svmx__call *call, svmx__range indices,
                         shaped *part) {
    const unsigned last = partition->grid.dims - 1;
    const svmx__range slices =
        partition->dim == last ? indices : (svmx__range){0, partition->grid.global[last]};
    part->operands = part->operands ? part->operands : calloc(call->count + 1, sizeof *part->operands);
    part->lists = part->lists ? part->lists : calloc(call->count + 1, sizeof *part->lists);
    *part = (shaped){call->grid, partition->dim, .operands = part->operands, .lists = part->lists};
    if (!part->operands || !part->lists)
        return SVMX__NO_MEMORY();
    for (size_t i = 0; i < call->count; i++) {
        part->operands[i] = call->operands[i];
        SVMX__TRY(svmx__is_shaped(&call->operands[i])
                      ? svmx__operand_shape(call, &part->operands[i], slices, &part->lists[i])
                      : SVMX_OK);
    }
    return SVMX_OK;
}

/* A launch asks for each part several times, and so does its repeat. */
static svmx_status find_shaped(svmx__partition *partition, const svmx__call *call, svmx__range indices,
                               shaped **found) {
    shaped *kept = &partition->parts[call->device * SVMX__KEPT_PARTS];
    shaped *oldest = kept;
    for (*found = kept; *found < kept + SVMX__KEPT_PARTS; ++*found) {
        if ((*found)->used && (*found)->dim == partition->dim && same_grid(&(*found)->grid, &call->grid))
            return SVMX_OK;
        oldest = (*found)->used < oldest->used ? *found : oldest;
    }
    return shape(partition, call, indices, *found = oldest);
}

svmx_status svmx__part(svmx__partition *partition, unsigned device, svmx__range indices, svmx__call *call) {
    shaped *part;
    *call = (svmx__call){partition->kernel, device,
                         partition->grid,   operands_of(partition, partition->context->count),
                         partition->count,  .round = partition->round};
    memcpy(call->grid.local, partition->locals[device], sizeof call->grid.local);
    call->seen = call->grid;
    call->grid.offset[partition->dim] += indices.begin;
    call->grid.global[partition->dim] = svmx__length(indices);
    call->rebuilt = partition->rebuilt.kernel ? &partition->rebuilt : NULL;
    memcpy(call->operands, operands_of(partition, device), call->count * sizeof *call->operands);
    SVMX__TRY(find_shaped(partition, call, indices, &part));
    part->used = ++partition->parts_made;
    call->verified = &part->verified;
    for (size_t i = 0; i < call->count; i++) {
        svmx__operand *operand = &call->operands[i];
        const uint64_t round = operand->footprints[0].round;
        if (svmx__is_shaped(operand))
            *operand = part->operands[i];
        else if (operand->footprints[0].mode == SVMX__OVERWRITE && partition->started[device])
            operand->footprints[0].mode = SVMX__WRITE; /* to keep what the device's earlier parts wrote */
        operand->footprints[0].round = round;
    }
    return SVMX_OK;
}

svmx_status svmx__part_try(svmx__partition *partition, unsigned device, svmx__range indices,
                           enum svmx__purpose purpose) {
    svmx__call call;
    if (svmx__length(indices) == 0 || !svmx__takes_part(partition, device))
        return SVMX_OK;
    SVMX__TRY(svmx__part(partition, device, indices, &call));
    call.purpose = purpose;
    call.announced = true;
    return svmx__launch(&call);
}

svmx_status svmx__partition_describe(FILE *out, void *subject) {
    svmx__partition *partition = subject;
    const unsigned first = (unsigned)__builtin_ctz(~partition->idle);
    svmx__call call;
    SVMX__TRY(svmx__part(partition, first, svmx__all_indices(partition), &call));
    unsigned used = 0;
    for (unsigned d = 0; d < partition->context->count; d++)
        used += partition->fractions[d] > 0;
    (void)fprintf(out, "kernel %s, ", partition->kernel->entries[0].name);
    if (partition->confined)
        (void)fprintf(out, "on device %u alone, since %s\n", first, partition->confined);
    else if (partition->devices == 1)
        (void)fputs("on one device\n", out);
    else if (used < partition->devices && !partition->schedule.weights && !partition->schedule.borders)
        (void)fprintf(out, "on %u of %u devices, since the latest launches would have been slower on more\n",
                      used, partition->devices);
    else
        (void)fprintf(out, "with dimension %u divided among %u devices%s\n", partition->dim,
                      partition->devices, partition->serial ? ", which take turns" : "");
    svmx__explain_accesses(out, &call);
    return SVMX_OK;
}

void svmx__partition_note(svmx__partition *partition) {
    svmx__explain_note(partition->context, svmx__partition_describe, partition);
}

static svmx_status admit(const svmx__call *call, bool waits) {
    SVMX__RETURN_LOCKED(svmx__call_context(call), svmx__call_admit(call, waits));
}

svmx_status svmx__partition_admit(svmx__partition *partition, bool waits) {
    for (unsigned d = 0; d < partition->context->count; d++) {
        svmx__call whole;
        if (!svmx__takes_part(partition, d))
            continue;
        SVMX__TRY(svmx__part(partition, d, svmx__all_indices(partition), &whole));
        SVMX__TRY(admit(&whole, waits));
    }
    return SVMX_OK;
}

svmx_status svmx__partition_report(const svmx__partition *partition, size_t done, size_t started) {
    const svmx_schedule *schedule = &partition->schedule;
    const size_t total = partition->grid.global[partition->counted];
    done = done == svmx__all_indices(partition).end ? total : done;
    if (!schedule->progress || schedule->progress(schedule->user, done, total) == 0 || done == total)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_CANCELLED,
                      "the progress callback cancelled kernel %s after the first %zu of %zu indices",
                      partition->kernel->entries[0].name, started, total);
}
