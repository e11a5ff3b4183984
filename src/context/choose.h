/* The choice of a strategy, and of how devices are grouped into cl_contexts. */
#ifndef SVMX_CONTEXT_CHOOSE_H
#define SVMX_CONTEXT_CHOOSE_H

#include "memory/context.h"

/* Sets the context's storage and reason, and gives a cl_context to each device, unless the user has. */
svmx_status svmx__choose(svmx_context *context, const svmx_options *options);

/* Whether all devices are in one cl_context. */
bool svmx__one_context(const svmx_context *context);

#endif
