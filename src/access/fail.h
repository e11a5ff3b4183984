/* For work that takes several launches, and stopped between two of them. */
#ifndef SVMX_ACCESS_FAIL_H
#define SVMX_ACCESS_FAIL_H

#include "memory/context.h"

/*
 * Makes a range report the current message until it is overwritten, as a failed command would. It keeps the
 * message. Called without the lock.
 */
void svmx__range_fail(svmx_context *context, const void *pointer, size_t size, svmx_status status);

#endif
