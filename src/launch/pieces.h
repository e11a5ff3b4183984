/*
 * Deals a kernel's first launch over unequal devices while it runs. Each device goes through its share in
 * pieces, and then takes the ends of slower devices' shares. The caller queues the first pieces, and a worker
 * the rest. A call that needs the launch's ranges first has them all queued.
 */
#ifndef SVMX_LAUNCH_PIECES_H
#define SVMX_LAUNCH_PIECES_H

#include "launch/plan.h"

/* Whether a launch of this plan would be dealt so. */
bool svmx__pieces_suit(const svmx__plan *plan);

/*
 * Runs shares that have been staged, unless another launch is being dealt. If it has left anything for later,
 * it takes the plan, and sets `*plan` to NULL. It adds the parts that it has queued to `*launched`.
 */
svmx_status svmx__pieces_launch(svmx__plan **plan, const svmx__range *shares, size_t *launched,
                                svmx_event **event);

/* The hook `settle_pieces`. */
svmx_status svmx__pieces_settle(svmx_context *context, const svmx__buffer *buffer, svmx__range range,
                                bool writes, enum svmx__haste haste);

/* Call it, without the lock, before a kernel's `split` is freed. */
void svmx__pieces_forget(const svmx_kernel *kernel);

#endif
