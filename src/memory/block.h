/* The life of a device's memory objects, and the count of what it holds. */
#ifndef SVMX_MEMORY_BLOCK_H
#define SVMX_MEMORY_BLOCK_H

#include "memory/context.h"

/* Allocates a block, or gives SVMX_ERROR_DEVICE_MEMORY if the budget or the driver has no room. */
svmx_status svmx__block_new(svmx__device *device, const svmx__storage *storage, size_t size,
                            svmx__block **made);

/* Counts `size` more bytes against the budget, or fewer. */
void svmx__device_count(svmx__device *device, size_t size, bool held);

/* Frees a block once its tasks have ended. NULL is ignored. */
void svmx__block_free(svmx__block *block);

/* Likewise, for the block of a replica that a newer one takes over from. */
void svmx__block_supersede(svmx__block *block);

/* Keeps a block for reuse, until the next sync or until its room is needed. Freeing stalls a GPU. */
void svmx__block_spare(svmx__block *block);

/* The oldest spare of `size` to `most` bytes, or NULL. */
svmx__block *svmx__block_reuse(svmx__device *device, const svmx__storage *storage, size_t size, size_t most,
                               bool even_busy);

/* Frees the spares that are smaller than `size`. */
void svmx__blocks_free_spares(svmx__device *device, size_t size);

/* Releases the freed blocks that are idle. Returns a task that one of the others waits for, or NULL. */
svmx__task *svmx__blocks_reap(svmx__device *device);

#endif
