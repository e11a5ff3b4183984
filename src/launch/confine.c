/* Keeps a launch on one device, with the original build, where more would change its result or only cost. */
#include "launch/split.h"
#include "program/variables.h"

static bool has_own_arguments(const svmx__partition *partition) {
    bool any = false;
    for (size_t i = 0; i < partition->context->count * partition->count; i++)
        any |= partition->operands[i].per_device;
    return any;
}

static void give_all(svmx__partition *partition, unsigned device, bool in_strips, const char *why) {
    for (unsigned d = 0; d < partition->context->count; d++) {
        partition->fractions[d] = d == device;
        partition->idle |= (uint32_t)(d != device) << d;
    }
    partition->devices = 1;
    partition->schedule.weights = partition->fractions;
    partition->schedule.borders = NULL;
    partition->confined = why;
    /* No chunk, turn or strip is shorter than a unit. */
    if (!in_strips)
        partition->units[partition->dim] = svmx__all_indices(partition).end;
}

/* Refuses a launch whose arguments or schedule need another device, or that does not fit this one. */
static svmx_status admit(svmx__partition *partition, unsigned device, bool in_strips) {
    const svmx_schedule *schedule = &partition->schedule;
    if (!svmx__takes_part(partition, device))
        return SVMX__INVALID("the schedule leaves that device out; give it a share, or use svmx_launch()");
    /* Such arguments may be made for just those shares. */
    if (partition->devices > 1 && (schedule->weights || schedule->borders) && has_own_arguments(partition))
        return SVMX__INVALID("it has svmx_per_device() arguments and fixed shares; give that device all");
    const svmx__range most = {0, in_strips ? svmx__whole_chunk(partition, schedule->chunk)
                                           : svmx__all_indices(partition).end};
    return svmx__part_try(partition, device, most, SVMX__TO_FIT);
}

static svmx_status insist(svmx__partition *partition, unsigned device, bool in_strips, const char *why) {
    const svmx_status status = admit(partition, device, in_strips);
    if (status == SVMX_OK)
        give_all(partition, device, in_strips, why);
    else if (status == SVMX_ERROR_INVALID || status == SVMX_ERROR_DEVICE_MEMORY)
        svmx__say_first("kernel %s must run%s on device %u, since %s; but ",
                        partition->kernel->entries[0].name, in_strips ? "" : " in one piece", device, why);
    return status;
}

/* Most such programs have no variables, so nothing but their speed may change. */
static svmx_status prefer(svmx__partition *partition, bool in_strips) {
    const svmx_schedule *schedule = &partition->schedule;
    if (!svmx__takes_part(partition, 0) || has_own_arguments(partition) ||
        (!in_strips && (schedule->chunk || schedule->progress)))
        return SVMX_OK;
    const svmx_status status = admit(partition, 0, in_strips);
    if (status == SVMX_OK)
        give_all(partition, 0, in_strips,
                 "its program may have program-scope variables, which neither svmx-analyze nor the driver "
                 "rules out");
    return status == SVMX_ERROR_DEVICE_MEMORY ? SVMX_OK : status;
}

/* Without facts, the question may cost builds. A context's only device runs what fits in one piece anyway. */
static bool needs_no_answer(svmx__partition *partition) {
    return partition->context->count == 1 && !partition->kernel->entries[0].facts &&
           !partition->schedule.chunk && !partition->schedule.progress &&
           admit(partition, 0, false) == SVMX_OK;
}

svmx_status svmx__confine_variables(svmx__partition *partition, bool in_strips) {
    if (svmx__grid_is_empty(&partition->grid) || (!in_strips && needs_no_answer(partition)))
        return SVMX_OK;
    const enum svmx__variables variables = svmx__variables_of(partition->kernel);
    if (variables == SVMX__USES_VARIABLES)
        return insist(partition, 0, in_strips, "it uses program-scope variables that the program writes");
    return variables == SVMX__MAY_USE_VARIABLES ? prefer(partition, in_strips) : SVMX_OK;
}

svmx_status svmx__confine_unbuilt(svmx__partition *partition) {
    const bool parts = partition->devices > 1 || partition->schedule.chunk || partition->schedule.progress;
    const char *why =
        parts && !svmx__grid_is_empty(&partition->grid) ? svmx__split_obstacle(partition) : NULL;
    return why ? insist(partition, (unsigned)__builtin_ctz(~partition->idle), false, why) : SVMX_OK;
}

void svmx__confine_serial(svmx__partition *partition) {
    const svmx_schedule *schedule = &partition->schedule;
    if (partition->serial && !partition->shaped && partition->devices > 1 && !schedule->weights &&
        !schedule->borders && !has_own_arguments(partition))
        give_all(partition, 0, true, "devices that took turns would only hand whole ranges on");
}
