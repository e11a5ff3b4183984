/* Updates to a table that is spread over all devices. None of this is called with the lock. */
#ifndef SVMX_SHARD_SHARD_H
#define SVMX_SHARD_SHARD_H

#include "launch/launch.h"

svmx_status svmx__launch_sharded(const svmx__call *call);

/* The bytes of its device that each work-item's sends take. */
size_t svmx__shard_item_size(const svmx_arg *table);

/* The most work-items whose outbox fits one allocation. */
size_t svmx__shard_most_items(const svmx__device *device, const svmx_arg *table);

/* For a context that is closing. */
void svmx__shard_release(svmx_context *context);

#endif
