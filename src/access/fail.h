/* For work that takes several launches, and stopped between two of them. */
#ifndef SVMX_ACCESS_FAIL_H
#define SVMX_ACCESS_FAIL_H

#include "access/footprint.h"

/*
 * Makes a footprint's bytes report the current message until it is overwritten, as a failed command would. It
 * keeps the message. Called without the lock.
 */
void svmx__footprint_fail(svmx_context *context, const svmx__footprint *footprint, svmx_status status);

static inline void svmx__range_fail(svmx_context *context, const void *pointer, size_t size,
                                    svmx_status status) {
    const svmx__footprint all = svmx__footprint_of(pointer, size, SVMX__OVERWRITE);
    svmx__footprint_fail(context, &all, status);
}

#endif
