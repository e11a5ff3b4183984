/* Carries bytes between the baselines' devices, through pinned host memory. */
#ifndef BENCH_ROUTE_H
#define BENCH_ROUTE_H

#include "plain.h"

#include <svmx.h>

typedef struct inboxes {
    cl_mem on[SVMX_MAX_DEVICES];
} inboxes;

typedef struct parcel {
    unsigned from;
    unsigned to; /* A device, or SVMX_ALL_DEVICES for all but the sender. */
    cl_mem source;
    size_t offset, size;
    const inboxes *targets; /* One set, or one for each batch. */
    size_t target_offset;
} parcel;

typedef struct route {
    plain_device *devices; /* Each has staging memory for all that it sends. */
    unsigned device_count;
    /* Downloads and uploads overlap in pieces of this size. With 0, no upload starts until all is down. */
    size_t piece;
    /* 0, or whole pieces. Each batch of a parcel has a buffer of its own, because OpenCL does not let a
     * kernel use one while it is being written. `arriving` is told that a batch is there once `uploaded`
     * completes. */
    size_t batch;
    void (*arriving)(void *user, unsigned to, cl_mem batch, size_t size, cl_event uploaded);
    void *user;
    svmx_counters *counters;
} route;

/* Follows the work in the run queues. The last uploads may still be in flight until route_finish(). */
void route_send(const route *self, const parcel *parcels, size_t count);

/* Waits for the uploads, and for the run queues. */
void route_finish(const route *self);

/* A piece size for parcels of about `size` bytes. It is whole words and whole records. */
size_t route_piece(size_t size);

#endif
