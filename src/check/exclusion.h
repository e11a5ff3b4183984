/* While a thread is in a checked launch, other threads' accesses wait. Both calls take the lock. */
#ifndef SVMX_CHECK_EXCLUSION_H
#define SVMX_CHECK_EXCLUSION_H

#include "launch/launch.h"

/* Waits for other checked launches. Refuses one that clashes with an open range, or has no room in a file. */
svmx_status svmx__exclusion_begin(svmx__exclusion *exclusion, const svmx__call *call);

void svmx__exclusion_end(svmx_context *context);

#endif
