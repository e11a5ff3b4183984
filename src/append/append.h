/* Lists that all devices append to at once. None of this is called with the lock. */
#ifndef SVMX_APPEND_APPEND_H
#define SVMX_APPEND_APPEND_H

#include "core/launch.h"

svmx_status svmx__launch_append(const svmx__call *call);

/*
 * Joins the open lists that overlap a range, or all of them if `pointer` is NULL, and removes their holds.
 * `waits` tells whether the caller is about to wait for the devices and report a notice.
 */
svmx_status svmx__append_settle(svmx_context *context, const void *pointer, size_t size, bool waits);

/* For a context that is closing. It leaves no hold. */
void svmx__append_release(svmx_context *context);

#endif
