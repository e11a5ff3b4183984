/* Chooses the path that bytes take from one place to another. It moves none. */
#ifndef SVMX_MEMORY_ROUTE_H
#define SVMX_MEMORY_ROUTE_H

#include "memory/buffer.h"

typedef enum svmx__route {
    /* Between devices. The first three are one copy by the driver. */
    SVMX__ROUTE_WITHIN,       /* one logical device */
    SVMX__ROUTE_ONE_CARD,     /* two logical devices on one piece of hardware */
    SVMX__ROUTE_PEER,         /* two cards in one cl_context, or that the driver joins across two */
    SVMX__ROUTE_THROUGH_HOST, /* down to staging, and up again */
    /* Between a device and the host. */
    SVMX__ROUTE_DIRECT, /* the driver reads or writes host memory where it lies */
    SVMX__ROUTE_PINNED, /* likewise for the chunks that get pinned; the rest is staged */
    SVMX__ROUTE_STAGED, /* the host's threads copy to or from staging */
    /* On the host. */
    SVMX__ROUTE_THREADS, /* loads and stores */
    SVMX__ROUTE_MAPPED   /* likewise, between the storage's map and unmap */
} svmx__route;

/* One end of a route: a device, or else a buffer's host memory, or else ordinary memory. */
typedef struct svmx__end {
    const svmx__device *device;
    const svmx__block *block; /* of that device, if it is known yet */
    const svmx__buffer *buffer;
    bool in_rows; /* the bytes are not one run */
} svmx__end;

svmx__route svmx__route_choose(svmx__end from, svmx__end to, size_t size);

/* Whether a transfer between two devices, which has that route, goes better as a hop. */
bool svmx__route_hops(svmx__route route, const svmx__device *from, size_t size);

/* The mover's `cost`. */
unsigned svmx__route_cost(svmx__directory *directory, unsigned from, unsigned to, size_t bytes);

/* Who copies between two buffers: the device that has the source, and best the target too; or SVMX_HOST. */
unsigned svmx__route_copier(svmx__buffer *from, svmx_box source, svmx__buffer *to, svmx_box target);

#endif
