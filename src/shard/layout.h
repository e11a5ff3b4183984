/* Which device owns each element of a sharded table. It depends only on the table's size and the devices. */
#ifndef SVMX_SHARD_LAYOUT_H
#define SVMX_SHARD_LAYOUT_H

#include "memory/context.h"

typedef struct svmx__layout {
    uint32_t pieces;
    uint32_t ends[SVMX_MAX_DEVICES]; /* a device owns the pieces from the one before's end to its own */
    uint64_t *borders;               /* each piece's first element, and then the table's length. Free it */
} svmx__layout;

svmx_status svmx__layout_make(const svmx_context *context, size_t size, size_t element, svmx__layout *layout);

/* The most that one argument can name on a device, wherever it starts. */
size_t svmx__shard_largest(const svmx__device *device);

#endif
