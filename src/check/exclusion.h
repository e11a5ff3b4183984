/* While a thread is in a checked launch, other threads' accesses wait. Both calls take the lock. */
#ifndef SVMX_CHECK_EXCLUSION_H
#define SVMX_CHECK_EXCLUSION_H

#include "launch/launch.h"

typedef struct svmx__checker {
    pthread_t thread;
} svmx__turn;

/* Waits for the turn. Refuses, without it, a launch that clashes with a hold or has no room in a file. */
svmx_status svmx__turn_take(svmx__turn *turn, const svmx__call *call);

void svmx__turn_end(svmx_context *context);

#endif
