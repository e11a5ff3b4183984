/* Tests whether two cards work at the same time when they share a cl_context. */
#ifndef SVMX_CONTEXT_OVERLAP_H
#define SVMX_CONTEXT_OVERLAP_H

#include "memory/context.h"

/*
 * Sets `*serial` if the two run one at a time in the cl_context that they have, and do not in one each. It
 * waits for the devices, and needs no scheduler.
 */
svmx_status svmx__overlap_measure(const svmx__device *a, const svmx__device *b, bool *serial);

#endif
