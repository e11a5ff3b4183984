/* What the other files of this folder share with open.c. */
#ifndef SVMX_CONTEXT_OPEN_H
#define SVMX_CONTEXT_OPEN_H

#include "memory/context.h"

/* Loads the machine's topology, once. That is slow, so it waits until a card or a question needs it. */
void svmx__context_locate(svmx_context *context);

/* Counts tasks, and feeds the timeline. */
extern const svmx__observer svmx__accountant;

#endif
