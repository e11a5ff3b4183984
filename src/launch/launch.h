/*
 * The steps of a launch: parse, validate, and then launch, in which each kind that needs it expands into
 * plain operands. These calls take the lock themselves, unless they say otherwise.
 */
#ifndef SVMX_LAUNCH_LAUNCH_H
#define SVMX_LAUNCH_LAUNCH_H

#include "launch/kind.h"

static inline svmx_context *svmx__call_context(const svmx__call *call) {
    return call->kernel->program->context;
}

static inline svmx__device *svmx__call_device(const svmx__call *call) {
    return &svmx__call_context(call)->devices[call->device];
}

static inline bool svmx__grid_is_empty(const svmx_grid *grid) {
    return !grid->global[0] || (grid->dims > 1 && !grid->global[1]) || (grid->dims > 2 && !grid->global[2]);
}

/* Unless `status` is SVMX_OK or SVMX__AGAIN, says which argument the message is about. */
svmx_status svmx__blame(const svmx__call *call, size_t argument, svmx_status status);

svmx_status svmx__check_dims(const svmx_grid *grid);
svmx_status svmx__check_constant(const svmx__device *device, size_t size);
/* Gives a grid the local size that it will run with, if any, or refuses it. Needs the lock. */
svmx_status svmx__grid_resolve(const svmx_kernel *kernel, unsigned device, svmx_grid *grid);

/*
 * Fills in the call's operands, and resolves its grid. It refuses an argument that does not suit the kernel
 * on that device.
 */
svmx_status svmx__parse(svmx__call *call, const svmx_arg *args);

/*
 * Limits the footprint of an operand that is shaped to what the call's grid touches, which has these `slices`
 * of the whole. The footprint's boxes stay in `list`. Called without the lock, since a mapper is the user's.
 */
svmx_status svmx__operand_shape(const svmx__call *call, svmx__operand *operand, svmx__range slices,
                                svmx__box_list *list);

/* Whether another operand may change bytes of an operand's range. */
bool svmx__meets_output(const svmx__call *call, const svmx__operand *operand);

/* A number for a round that no other launch shares. */
uint64_t svmx__new_round(void);

/* Refuses footprints that are not in buffers, or that overlap in a way that cannot hold. */
svmx_status svmx__call_validate(const svmx__call *call);

/* The same with the lock. It gives the uses: `stride` for each operand, of which the first come in turn. */
svmx_status svmx__call_uses(const svmx__call *call, svmx__use *uses, size_t stride);

/* Refuses footprints that clash with a map, a lease or another owner. Needs the lock, and may say
 * SVMX__AGAIN. */
svmx_status svmx__call_admit(const svmx__call *call, bool waits);

/* Tells the directory of a call's reads, ahead of them. */
svmx_status svmx__call_announce(const svmx__call *call);

/* The grid is not empty. Unless the plain launch takes all its operands, the call has been validated. */
svmx_status svmx__launch(const svmx__call *call);

/* svmx__launch() with `parts`, as many as an operand has parameters, in its place. */
svmx_status svmx__launch_expanded(const svmx__call *call, const svmx__operand *operand,
                                  const svmx__operand *parts);

/* For operands of kinds that have no `launch`, and past checking mode. */
svmx_status svmx__launch_plain(const svmx__call *call);

/* Makes all that a launch could have written report the current message. */
void svmx__launch_fail(const svmx__call *call, svmx_status status);

#endif
