/* What each share of a split launch gets of the arguments. */
#include "launch/split_plan.h"

#include <stdlib.h>

static svmx_arg *args_on(const svmx__plan *plan, unsigned device) {
    return plan->taken + device * plan->count;
}

static bool writes_alone(const svmx_arg *arg) {
    return arg->kind == SVMX__ARG_WRITE || arg->kind == SVMX__ARG_OVERWRITE;
}

/* Whether another device is given some of a range that `device` writes. */
static bool is_shared(const svmx__plan *plan, size_t index, unsigned device) {
    const svmx__range written = svmx__arg_addresses(&args_on(plan, device)[index]);
    for (unsigned d = 0; d < plan->context->count; d++) {
        const svmx_arg *other = &args_on(plan, d)[index];
        if (d != device && svmx__arg_is_range(other) && svmx__overlap(written, svmx__arg_addresses(other)))
            return true;
    }
    return false;
}

static svmx_status check_arg(const svmx__plan *plan, size_t index, unsigned device) {
    const svmx_arg *arg = &args_on(plan, device)[index];
    if (writes_alone(arg) && !(arg->flags & SVMX__SLICED) && arg->size > 0 &&
        (plan->args[index].kind != SVMX__ARG_PER_DEVICE || is_shared(plan, index, device)))
        return SVMX__INVALID(
            "kernel %s, argument %zu: a split launch cannot give one range to every device to "
            "write. Declare each index's slice with svmx_sliced(), or scattered writes with "
            "svmx_update() and SVMX_STORE",
            plan->kernel->entries[device].name, index);
    return SVMX_OK;
}

svmx_status svmx__split_take_args(svmx__plan *plan, bool *sliced) {
    const unsigned devices = plan->context->count;
    plan->taken = calloc(svmx__max(plan->count, 1), (devices + 1) * sizeof *plan->taken);
    if (!plan->taken)
        return SVMX__NO_MEMORY();
    plan->room = args_on(plan, devices);
    const bool spread = svmx__schedule_devices(&plan->schedule, devices) > 1;
    for (unsigned d = 0; d < devices; d++)
        if (svmx__split_uses(plan, d))
            SVMX__TRY(svmx__args_take(plan->kernel, d, spread, plan->args, plan->count, args_on(plan, d)));
    *sliced = false;
    for (size_t i = 0; i < plan->count; i++) {
        for (unsigned d = 0; d < devices; d++) {
            *sliced |= (args_on(plan, d)[i].flags & SVMX__SLICED) != 0;
            SVMX__TRY(check_arg(plan, i, d));
        }
    }
    return SVMX_OK;
}

static svmx_arg slice(svmx_arg arg, svmx__share share) {
    const svmx__range bytes = svmx__arg_slices(&arg, share);
    return svmx__arg_part(arg, bytes.begin, bytes.end);
}

svmx__call svmx__split_call(const svmx__plan *plan, unsigned device, svmx__share share, bool again) {
    for (size_t i = 0; i < plan->count; i++) {
        svmx_arg arg = args_on(plan, device)[i];
        if (arg.flags & SVMX__SLICED)
            arg = slice(arg, share);
        else if (arg.kind == SVMX__ARG_OVERWRITE && again)
            arg.kind = SVMX__ARG_WRITE; /* to keep what the device's earlier chunks wrote */
        plan->room[i] = svmx__arg_in_round(arg, plan->round);
    }
    svmx__call call = {plan->kernel, device, plan->shape.grid, plan->room, plan->count};
    memcpy(call.grid.local, plan->shape.locals[device], sizeof call.grid.local);
    call.grid.offset[plan->shape.dim] += share.begin;
    call.grid.global[plan->shape.dim] = svmx__length(share);
    return call;
}

static svmx_status admit(svmx_context *context, const svmx__call *call) {
    for (size_t i = 0; i < call->count; i++) {
        /* A list's ranges are the same for all shares, so the first one is refused before anything runs. */
        if (call->args[i].kind == SVMX__ARG_APPEND || call->args[i].kind == SVMX__ARG_SHARDED)
            continue;
        const svmx_arg range = svmx__arg_touched(&call->args[i]);
        svmx__use use;
        SVMX__TRY(svmx__use_of_arg(context, call->device, &range, NULL, &use));
        SVMX__TRY(svmx__use_admit(&use, call->device, false));
    }
    return SVMX_OK;
}

svmx_status svmx__split_admit(const svmx__call *call) {
    svmx_context *context = call->kernel->program->context;
    SVMX__RETURN_LOCKED(context, admit(context, call));
}

bool svmx__split_stages_all(const svmx__plan *plan) {
    for (const svmx_arg *arg = plan->taken; arg < plan->room; arg++)
        if (arg->kind == SVMX__ARG_APPEND || arg->kind == SVMX__ARG_SHARDED || arg->kind == SVMX__ARG_IMAGE ||
            arg->kind == SVMX__ARG_SCRATCH || (arg->flags & SVMX__LARGE))
            return false;
    return true;
}

static svmx_status stage(const svmx__call *call, svmx__access *access) {
    access->count = access->extra = 0;
    for (const svmx_arg *arg = call->args; arg < call->args + call->count; arg++) {
        svmx__use *use = &access->uses[access->count];
        if (arg->kind == SVMX__ARG_SCRATCH || arg->kind == SVMX__ARG_IMAGE)
            access->extra += svmx__min(arg->size, SIZE_MAX / 1024);
        if (!svmx__arg_is_range(arg) || (arg->flags & SVMX__LARGE))
            continue;
        SVMX__TRY(svmx__use_of_arg(access->context, call->device, arg, "a split launch needs it", use));
        if (svmx__length(use->request.range) == 0 || (use->buffer->flags & SVMX_ALLOC_POINTERS))
            continue;
        for (svmx__use *other = access->uses; other < use; other++)
            SVMX__TRY(svmx__uses_reconcile(other, use));
        access->count++;
    }
    return svmx__access_open(access);
}

svmx_status svmx__split_stage(const svmx__call *call) {
    svmx_context *context = call->kernel->program->context;
    svmx__access access = {context, call->device, malloc((call->count + 1) * sizeof(svmx__use))};
    if (!access.uses)
        return SVMX__NO_MEMORY();
    svmx_status status;
    svmx__enter(context);
    while ((status = stage(call, &access)) == SVMX__AGAIN)
        continue;
    free(access.uses);
    return svmx__leave(context, status);
}
