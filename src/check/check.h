/* Checking mode: finds the promises that a user's kernels and host code break. */
#ifndef SVMX_CHECK_CHECK_H
#define SVMX_CHECK_CHECK_H

#include "launch/launch.h"

/* Stands in for svmx__launch_plain(). */
svmx_status svmx__launch_checked(const svmx__call *call);

/* For a context that is closing. Called without the lock. */
void svmx__check_release(svmx_context *context);

/* The rest need the lock. */

/*
 * A checked launch is many steps, which other threads must see as one. If another thread is in one, this
 * waits for a while and says SVMX__AGAIN.
 */
svmx_status svmx__check_wait(svmx_context *context);

/* Makes a notice of a stray access by the host, if there has been one. */
void svmx__check_collect(svmx_context *context);

/* Opens host memory that has two views. The user's is closed, except for the pages that open maps touch. */
svmx_status svmx__check_guard(svmx__host_memory *host, size_t size);

#endif
