/*
 * Pins host memory where it lies, a chunk at a time, as large transfers reach it. A card then reads and
 * writes it at the speed of the bus, with no copy on the host. What the budget does not cover goes through
 * staging.
 */
#ifndef SVMX_MEMORY_PINS_H
#define SVMX_MEMORY_PINS_H

#include "memory/buffer.h"

/* A smaller transfer pins nothing. */
#define SVMX__LEAST_PIN SVMX__MIB

/*
 * Cuts `range` down to its first part that is all pinned, or all not. If it is pinned, or will be by a task
 * that this adds to `deps`, sets `*pinned`. `parent` is the transfer that asks.
 */
void svmx__pins_cover(svmx__buffer *buffer, svmx__device *device, svmx__task *parent, svmx__range *range,
                      svmx__deps *deps, bool *pinned);

/* Unpins an idle buffer, and says whether that is done. Until it is, the buffer counts as having tasks. */
bool svmx__pins_release(svmx__buffer *buffer);

#endif
