/* Decides how much of each range a launch's device holds. */
#ifndef SVMX_LAUNCH_SPANS_H
#define SVMX_LAUNCH_SPANS_H

#include "launch/launch.h"

/* The first parameter of an operand that the plain launch takes. Unlike `parameter`, svmx's own have one too.
 */
const svmx__parameter *svmx__parameter_of(const svmx__call *call, const svmx__operand *operand);

/* The build that runs a call, with its pointers shifted or not. NULL if there is none that shifts. */
static inline svmx_kernel *svmx__call_form(const svmx__call *call, bool shifts) {
    svmx_kernel *kernel = call->rebuilt ? call->rebuilt->kernel : call->kernel;
    return shifts && !kernel->takes_shifts ? kernel->shifted : kernel;
}

/*
 * Sets where the replica of each operand's use must start, and whether the kernel then needs its pointers
 * shifted. Needs the lock, and says SVMX__AGAIN after it has built the wrapper for that.
 */
svmx_status svmx__spans_choose(const svmx__call *call, svmx__use *uses, bool *shifts);

/* Adds the kernel to the message of a refusal for memory, and why it needed more than its spans, if it did.
 */
void svmx__spans_explain(const svmx__call *call, bool shifts);

#endif
