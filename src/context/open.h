/* What open.c shares with the other files of this folder. */
#ifndef SVMX_CONTEXT_OPEN_H
#define SVMX_CONTEXT_OPEN_H

#include "memory/context.h"

/* Loads the machine's topology, once. That is slow, so it waits until a card or a question needs it. */
void svmx__context_locate(svmx_context *context);

/* Counts tasks, and feeds the timeline. */
extern const svmx__observer svmx__accountant;

extern const svmx__hooks svmx__context_hooks;

/* From now on, an exit writes the context's files back and prints its notices. Called without the lock. */
svmx_status svmx__finish_at_exit(svmx_context *context);

#endif
