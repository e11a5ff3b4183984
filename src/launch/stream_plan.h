/* What a stream does on each device, worked out before any data changes. */
#ifndef SVMX_LAUNCH_STREAM_PLAN_H
#define SVMX_LAUNCH_STREAM_PLAN_H

#include "launch/partition.h"

/* Strips in flight on a device: one going up, one running, one coming down, and one to cover host delays. */
enum { SVMX__STREAM_DEPTH = 4 };

/* Gives each device's indices in a strip; 0 if it takes none. Called without the lock. */
svmx_status svmx__stream_plan(svmx__partition *partition, size_t *chunks);

/* Whether a stream's kernel sees the whole grid and whole ranges, as that of a split launch does. */
static inline bool svmx__stream_is_whole(const svmx__partition *partition) {
    return partition->mapped || partition->counted != partition->grid.dims - 1;
}

/* svmx__part(), but otherwise for a kernel whose ids and pointers start at the part. */
svmx_status svmx__strip(svmx__partition *partition, unsigned device, svmx__range indices, svmx__call *call);

#endif
