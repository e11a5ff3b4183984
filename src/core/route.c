/* Sends a launch to the layer that takes its arguments. */
#include "append/append.h"
#include "check/check.h"
#include "core/launch.h"
#include "large/large.h"
#include "shard/shard.h"

#include <stdlib.h>

static svmx_status launch_per_device(const svmx__call *call) {
    svmx_arg *args = malloc(call->count * sizeof *args);
    if (!args)
        return SVMX__NO_MEMORY();
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < call->count; i++) {
        const svmx_arg *each = call->args[i].pointer;
        args[i] = call->args[i].kind == SVMX__ARG_PER_DEVICE && each ? each[call->device] : call->args[i];
        if (args[i].kind == SVMX__ARG_PER_DEVICE)
            status = SVMX__INVALID("argument %zu: svmx_per_device() takes an array of other arguments", i);
    }
    svmx__call chosen = *call;
    chosen.args = args;
    status = status == SVMX_OK ? svmx__launch_route(&chosen) : status;
    free(args);
    return status;
}

svmx_status svmx__launch_route(const svmx__call *call) {
    unsigned kinds = 0;
    unsigned flags = 0;
    for (size_t i = 0; i < call->count; i++) {
        kinds |= 1U << call->args[i].kind % 32;
        flags |= call->args[i].flags;
    }
    if (kinds & 1U << SVMX__ARG_PER_DEVICE)
        return launch_per_device(call);
    if (kinds & 1U << SVMX__ARG_SHARDED)
        return svmx__launch_sharded(call);
    if (kinds & 1U << SVMX__ARG_APPEND)
        return svmx__launch_append(call);
    if (flags & SVMX__LARGE)
        return svmx__launch_large(call);
    return call->kernel->program->context->check && !call->internal ? svmx__launch_checked(call)
                                                                    : svmx__launch_plain(call);
}

svmx_status svmx_launch(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                        size_t count, svmx_event **event) {
    if (event)
        *event = NULL;
    if (device == SVMX_ALL_DEVICES)
        return svmx_launch_split(kernel, grid, args, count, NULL, event);
    SVMX__NEED(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    SVMX__TRY(svmx__check_device(kernel->program->context, device));
    return svmx__launch_route(&(svmx__call){kernel, device, *grid, args, count, event, false});
}
