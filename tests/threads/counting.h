/* A kernel that counts, for tests that care about when and how often it runs. */
#ifndef THREADS_COUNTING_H
#define THREADS_COUNTING_H

#include "support/fixture.h"

enum { COUNTED = 16 };

svmx_kernel *counting_kernel(svmx_context *ctx);

/* Adds 1 to each of the COUNTED words that `range` names. */
svmx_status count(svmx_kernel *kernel, unsigned device, svmx_arg range, svmx_event **event);

/* count() as an update. */
svmx_status count_together(svmx_kernel *kernel, unsigned device, uint32_t *words, svmx_event **event);

#endif
