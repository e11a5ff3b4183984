/* Hidden buffers for lists and packed rows. The host may fill one directly, before any move uses it. */
#ifndef SVMX_INDEX_TEMPORARY_H
#define SVMX_INDEX_TEMPORARY_H

#include "memory/buffer.h"

/* Unless it is to be used `in_place`, where the strategy allows, it has replicas. Called without the lock. */
svmx_status svmx__temporary_make(svmx_context *context, size_t size, bool in_place, const char *name,
                                 char **made);

/* Frees it without waiting, and gives its blocks to `dispose`. NULL is ignored. Needs the lock. */
void svmx__temporary_drop(svmx_context *context, const char *pointer, void (*dispose)(svmx__block *block));

#endif
