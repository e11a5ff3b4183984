/* What a stream does on each device, worked out before any data changes. */
#ifndef SVMX_LAUNCH_STREAM_PLAN_H
#define SVMX_LAUNCH_STREAM_PLAN_H

#include "launch/launch.h"

/* Strips in flight on a device: one going up, one running, one coming down, and one to cover host delays. */
enum { SVMX__STREAM_DEPTH = 4 };

typedef struct svmx__stream {
    svmx_kernel *kernel;
    svmx_grid grid;
    const svmx_arg *args;
    size_t count;
    uint64_t round;
    svmx_schedule schedule;
    svmx_arg *taken;                 /* `count` for each device */
    svmx_arg *strip_args;            /* room for `count` */
    uint64_t strip_start;            /* what svmx_strip_start() points at */
    size_t chunks[SVMX_MAX_DEVICES]; /* indices in a strip; 0 for a device that takes none */
} svmx__stream;

static inline size_t svmx__stream_length(const svmx__stream *stream) {
    return stream->grid.global[stream->grid.dims - 1];
}

/* An argument as the user gave it for a device. */
static inline svmx_arg *svmx__stream_arg(const svmx__stream *stream, size_t index, unsigned device) {
    return &stream->taken[device * stream->count + index];
}

/* Refuses bad input, and fills in `chunks`. Called without the lock. */
svmx_status svmx__stream_plan(svmx__stream *stream);

/* The launch of some indices of the last dimension. It is good until the next is made. */
svmx__call svmx__stream_strip(svmx__stream *stream, unsigned device, svmx__range indices);

#endif
