/* Sends a launch to the layer that takes its arguments. */
#include "append/append.h"
#include "check/check.h"
#include "large/large.h"
#include "launch/launch.h"
#include "shard/shard.h"

#include <stdlib.h>

svmx_status svmx__launch_route(const svmx__call *call) {
    unsigned kinds = 0;
    unsigned flags = 0;
    for (size_t i = 0; i < call->count; i++) {
        kinds |= 1U << call->args[i].kind;
        flags |= call->args[i].flags;
    }
    if (kinds & 1U << SVMX__ARG_SHARDED)
        return svmx__launch_sharded(call);
    if (kinds & 1U << SVMX__ARG_APPEND)
        return svmx__launch_append(call);
    if (flags & SVMX__LARGE)
        return svmx__launch_large(call);
    return call->kernel->program->context->check && !call->internal ? svmx__launch_checked(call)
                                                                    : svmx__launch_plain(call);
}

svmx_status svmx__launch_empty(const svmx__call *call) {
    svmx__call empty = *call;
    empty.grid.global[0] = 0;
    empty.internal = true;
    return svmx__launch_route(&empty);
}

/* A device's own list takes as much memory as the list itself would. */
svmx_status svmx__launch_rehearse(const svmx__call *call) {
    svmx_arg *args = calloc(call->count + 1, 2 * sizeof *args);
    if (!args)
        return SVMX__NO_MEMORY();
    svmx__call rehearsal = {call->kernel, call->device,     call->grid,
                            args,         .internal = true, .rehearsal = true};
    for (const svmx_arg *arg = call->args; arg < call->args + call->count; arg++) {
        const bool appends = arg->kind == SVMX__ARG_APPEND;
        args[rehearsal.count++] = appends ? svmx__arg_touched(arg) : *arg;
        if (appends)
            args[rehearsal.count++] = svmx_write(svmx__unconst(arg->with), sizeof(uint32_t));
    }
    const svmx_status status = svmx__launch_route(&rehearsal);
    free(args);
    return status;
}

static bool meets_output(const svmx_arg *read, const svmx_arg *args, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const svmx_arg other = svmx__arg_range(&args[i]);
        if (svmx__arg_is_range(&other) && other.kind != SVMX__ARG_READ &&
            svmx__overlap(svmx__arg_addresses(read), svmx__arg_addresses(&other)))
            return true;
    }
    return false;
}

/* One device has all of the grid's slices. It gets the rest of a read too, where that changes nothing else.
 */
static void cut_slices(const svmx_grid *grid, svmx_arg *args, size_t count) {
    const svmx__range indices = {0, grid->dims >= 1 && grid->dims <= 3 ? grid->global[grid->dims - 1] : 0};
    for (svmx_arg *arg = args; arg < args + count; arg++) {
        if (!(arg->flags & SVMX__SLICED))
            continue;
        const bool whole = arg->kind == SVMX__ARG_READ && !meets_output(arg, args, count);
        const svmx__range bytes = whole ? (svmx__range){0, arg->size} : svmx__arg_slices(arg, indices);
        *arg = svmx__arg_part(*arg, bytes.begin, bytes.end);
    }
}

svmx_status svmx_launch(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                        size_t count, svmx_event **event) {
    if (event)
        *event = NULL;
    if (device == SVMX_ALL_DEVICES)
        return svmx_launch_split(kernel, grid, args, count, NULL, event);
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    SVMX__TRY(svmx__check_device(kernel->program->context, device));
    svmx_arg few[16];
    svmx_arg *taken = count <= SVMX__COUNT(few) ? few : calloc(count, sizeof *taken);
    svmx_status status =
        taken ? svmx__args_take(kernel, device, false, args, count, taken) : SVMX__NO_MEMORY();
    if (status == SVMX_OK) {
        cut_slices(grid, taken, count);
        status = svmx__launch_route(&(svmx__call){kernel, device, *grid, taken, count, event, false});
    }
    if (taken != few)
        free(taken);
    return status;
}
