/*
 * A launch passes through layers. Each rewrites the arguments that are its own into simpler ones and routes
 * the call again, until a plain launch is left. None of this is called with the lock.
 */
#ifndef SVMX_LAUNCH_LAUNCH_H
#define SVMX_LAUNCH_LAUNCH_H

#include "access/access.h"
#include "launch/args.h"
#include "program/kernel.h"

typedef struct svmx__call {
    svmx_kernel *kernel;
    unsigned device; /* one that exists */
    svmx_grid grid;
    const svmx_arg *args;
    size_t count;
    svmx_event **event; /* or NULL */
    bool internal;      /* svmx's own kernel: not counted as a launch, and not checked in checking mode */
    bool rehearsal;     /* it only finds out whether it would fit, and changes no data */
} svmx__call;

/*
 * The way in for a user's arguments: checks each by itself, and gives those that a device gets. Nothing after
 * this has to doubt their members. `spread` if other devices run the same launch.
 */
svmx_status svmx__args_take(const svmx_kernel *kernel, unsigned device, bool spread, const svmx_arg *given,
                            size_t count, svmx_arg *taken);

svmx_status svmx__launch_route(const svmx__call *call);

/* Has every layer check a call's arguments, and runs nothing. */
svmx_status svmx__launch_empty(const svmx__call *call);

/* Refuses a call, whose arguments have passed, that does not fit its device. */
svmx_status svmx__launch_rehearse(const svmx__call *call);

/* Takes ranges, tracked or in part, images, values, local memory, null, scratch, cl_mems and samplers. */
svmx_status svmx__launch_plain(const svmx__call *call);

/* Refuses all that svmx__launch_plain() would refuse as bad input, and does nothing else. */
svmx_status svmx__launch_validate(const svmx__call *call);

/* Makes all that a launch could have written report the current message. */
void svmx__launch_fail(const svmx__call *call, svmx_status status);

/* The first parameter that an argument fills, in a call that fits its kernel. */
const svmx__parameter *svmx__parameter_of(const svmx__call *call, size_t argument);

/* How many of a context's devices a schedule gives work to. */
static inline unsigned svmx__schedule_devices(const svmx_schedule *schedule, unsigned devices) {
    unsigned used = 0;
    for (unsigned d = 0; d < devices; d++)
        used += !schedule->weights || schedule->weights[d] > 0;
    return used;
}

static inline bool svmx__grid_is_empty(const svmx_grid *grid) {
    return !grid->global[0] || (grid->dims > 1 && !grid->global[1]) || (grid->dims > 2 && !grid->global[2]);
}

/* The rest need the lock. */

/* Checks a grid against a kernel on a device, and gives it the local size that it will run with, if any. */
svmx_status svmx__grid_resolve(const svmx_kernel *kernel, unsigned device, svmx_grid *grid);

/* Checks the arguments against the kernel's parameters. */
svmx_status svmx__signature_check(const svmx__call *call);

/* The use that a range argument makes on a device. Its request's range may be empty. */
svmx_status svmx__use_of_arg(svmx_context *context, unsigned device, const svmx_arg *arg, const char *reason,
                             svmx__use *use);

/* Refuses a use that clashes with a map, a lease or another owner. */
svmx_status svmx__use_admit(const svmx__use *use, unsigned device, bool waits);

/* Refuses two uses of one launch that cannot both hold. Two updates from one address become one range. */
svmx_status svmx__uses_reconcile(svmx__use *a, svmx__use *b);

#endif
