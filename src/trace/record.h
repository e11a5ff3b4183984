/* The task graph, written down for a replay on imitated cards. docs/simulation.md has the format. */
#ifndef SVMX_TRACE_RECORD_H
#define SVMX_TRACE_RECORD_H

#include "memory/context.h"

/* Called with the lock, before any task exists. */
svmx_status svmx__record_open(svmx_context *context, const char *path);

/* The context's threads have ended. */
void svmx__record_close(svmx_context *context);

#endif
