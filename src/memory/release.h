/*
 * Gives objects back to the driver, without waiting under the lock. Where a free would wait for the running
 * commands, or would race with them, it is put off until the device's queues are empty. All calls need the
 * lock.
 */
#ifndef SVMX_MEMORY_RELEASE_H
#define SVMX_MEMORY_RELEASE_H

#include "memory/context.h"

typedef struct svmx__garbage {
    cl_mem memory; /* one of these three */
    void *svm;
    cl_program program;
    size_t bytes;                 /* that it takes on the device */
    void (*then)(void *argument); /* if any, called with the lock once the object has gone */
    void *argument;
} svmx__garbage;

void svmx__release(svmx__device *device, svmx__garbage garbage);

/* Drops a reference to the user's memory object, which may be the last. */
void svmx__release_theirs(svmx__device *device, cl_mem memory);

/* Waits, without the lock, for the frees that have been put off so far. Says whether there were any. */
bool svmx__releases_wait(svmx_context *context);

#endif
