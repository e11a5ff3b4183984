/* The timeline and the statistics. All of this needs the lock. */
#ifndef SVMX_TRACE_TRACE_H
#define SVMX_TRACE_TRACE_H

#include "memory/buffer.h"

/* Called before any task exists. */
svmx_status svmx__trace_open(svmx_context *context, const char *path);

/* A task has ended. Called only if `context->trace` is set. */
void svmx__trace_task(svmx_context *context, const svmx__task *task);

/* A device has given up a replica of `bytes` bytes. Does nothing if there is no timeline. */
void svmx__trace_eviction(const svmx__buffer *buffer, unsigned device, size_t bytes);

void svmx__trace_close(svmx_context *context);

/* A buffer is going, and its counters are final. */
void svmx__stats_keep(const svmx__buffer *buffer);

/* Takes over a text from malloc() that says how a launch ran, to print it once. */
void svmx__stats_decision(svmx_context *context, char *text);

/* The context is closing, and every buffer has gone. */
void svmx__stats_print(svmx_context *context);

#endif
