/*
 * Carries bytes between ordinary memory and one device's own view of a range, and waits. To the directory,
 * each trip is an access by that device, just as a kernel is. These calls take the lock.
 */
#ifndef SVMX_CHECK_COPY_H
#define SVMX_CHECK_COPY_H

#include "access/footprint.h"

typedef struct svmx__copier {
    svmx_context *context;
    unsigned device;
    svmx__failure *failure; /* of the first trip that failed after it was queued */
} svmx__copier;

/* Fetching an update joins its epoch, and holds that open until svmx__copier_release_epoch(). */
svmx_status svmx__copier_fetch(svmx__copier *copier, const svmx__footprint *range, void *to);

/* `range` is an overwrite or an update. If a trip has failed, this fails the range instead. */
svmx_status svmx__copier_store(svmx__copier *copier, const svmx__footprint *range, const void *from);

void svmx__copier_release_epoch(const svmx__copier *copier, const svmx__footprint *range);

/* Forgets the failure. */
void svmx__copier_clear(svmx__copier *copier);

#endif
