/*
 * Carries bytes between ordinary memory and one device's own view of some boxes, and waits. To the directory,
 * each trip is an access by that device, just as a kernel is. These calls take the lock.
 */
#ifndef SVMX_CHECK_COPY_H
#define SVMX_CHECK_COPY_H

#include "launch/launch.h"

typedef struct svmx__copier {
    svmx_context *context;
    const svmx__call *call; /* that is being checked */
    svmx__failure *failure; /* of the first trip that failed after it was queued */
} svmx__copier;

/* Ranges of one buffer, which travel as one access. In ordinary memory their bytes are just as far apart. */
typedef struct svmx__trip {
    svmx__operand *operands; /* each touches some bytes */
    size_t count;
    unsigned char *memory;
    uintptr_t start; /* the address in the buffer that `memory` stands for */
} svmx__trip;

/* Of reads and updates. An update joins its epoch, and holds it open until svmx__copier_release_epoch(). */
svmx_status svmx__copier_fetch(svmx__copier *copier, svmx__trip trip);

/* Of overwrites and updates. If a trip has failed, this fails their boxes instead. */
svmx_status svmx__copier_store(svmx__copier *copier, svmx__trip trip);

/* For all of the buffer that holds `pointer`. */
void svmx__copier_release_epoch(const svmx__copier *copier, const void *pointer);

/* Forgets the failure. */
void svmx__copier_clear(svmx__copier *copier);

#endif
