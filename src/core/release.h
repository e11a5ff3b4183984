/* Gives memory back to the driver. */
#ifndef SVMX_CORE_RELEASE_H
#define SVMX_CORE_RELEASE_H

#include "core/context.h"

/* Frees a memory object of svmx's own. On some drivers that first waits for every queue. */
void svmx__memory_release(const svmx_context *context, cl_mem memory);

#endif
