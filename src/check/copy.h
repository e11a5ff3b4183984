/*
 * Carries bytes between ordinary memory and one device's own view of a range, and waits. To the directory,
 * each trip is an access by that device, just as a kernel is. These calls take the lock.
 */
#ifndef SVMX_CHECK_COPY_H
#define SVMX_CHECK_COPY_H

#include "launch/launch.h"

typedef struct svmx__ferry {
    svmx_context *context;
    unsigned device;
    svmx__failure *failure; /* of the first trip that failed after it was queued */
} svmx__ferry;

/* Fetching an update joins its epoch, and holds that open until svmx__ferry_let_go(). */
svmx_status svmx__ferry_fetch(svmx__ferry *ferry, const svmx_arg *range, void *to);

/* `range` is an overwrite or an update. If a trip has failed, this spoils the range instead. */
svmx_status svmx__ferry_store(svmx__ferry *ferry, const svmx_arg *range, const void *from);

void svmx__ferry_let_go(const svmx__ferry *ferry, const svmx_arg *range);

/* Forgets the failure. */
void svmx__ferry_clear(svmx__ferry *ferry);

#endif
