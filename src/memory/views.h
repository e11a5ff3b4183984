/*
 * The sub-buffers of a block that kernels have, or will have. For a driver that `stacks_sub_buffers`, a
 * kernel gets one only after the kernels with others that overlap it have ended. These calls need the lock.
 */
#ifndef SVMX_MEMORY_VIEWS_H
#define SVMX_MEMORY_VIEWS_H

#include "memory/context.h"

/* Makes a kernel that is to have a part of a block wait for that, if it must. A `size` of 0 is all of it. */
svmx_status svmx__view_order(svmx__address at, size_t size, svmx__deps *deps);
/* Counts that kernel, and gives the count to take it off when it has ended; or NULL. */
unsigned *svmx__view_take(svmx__address at, size_t size);

#endif
