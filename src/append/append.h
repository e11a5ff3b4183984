/* Lists that all devices append to at once. Called without the lock, unless a call says otherwise. */
#ifndef SVMX_APPEND_APPEND_H
#define SVMX_APPEND_APPEND_H

#include "access/open_range.h"
#include "access/save.h"

/*
 * Joins the open lists that overlap a range, or all of them if `pointer` is NULL, and removes their open
 * ranges. `waits` tells whether the caller is about to wait for the devices and report a notice.
 */
svmx_status svmx__append_settle(svmx_context *context, const void *pointer, size_t size, bool waits);

/* Whether the calling thread is joining the list that has this open range, and so may pass it. Needs the
 * lock. */
bool svmx__append_is_joining(const svmx__open_range *opened);

/*
 * For an exit: joins the open lists that are in files, or else the rest, but none that involves registered
 * memory. Returns false if it `prints`, and has printed that a file lost records.
 */
bool svmx__append_at_exit(svmx_context *context, bool files, bool prints, svmx__waiter wait);

/* For a context that is closing. It leaves no open range. */
void svmx__append_release(svmx_context *context);

#endif
