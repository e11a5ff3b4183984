/* Updates to a table that is spread over all devices. None of this is called with the lock. */
#ifndef SVMX_SHARD_SHARD_H
#define SVMX_SHARD_SHARD_H

#include "memory/context.h"

/* For a context that is closing. */
void svmx__shard_release(svmx_context *context);

#endif
