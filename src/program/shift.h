/*
 * A kernel's pointer is the first byte of its range, which a device that holds only a part does not have. So
 * a wrapper moves each global pointer by a number of bytes, and then calls the kernel. It has the kernel's
 * parameters, and after them a `long` for each global pointer. Where a driver cannot call a kernel that
 * declares local memory, those parameters and moves are written into the kernel's own definition.
 */
#ifndef SVMX_PROGRAM_SHIFT_H
#define SVMX_PROGRAM_SHIFT_H

#include "program/kernel.h"

/*
 * Builds a kernel again from the same text, with `extra` after the prelude. If it can be shifted, what is
 * made has that form or is it, as a rule from the one build. Called without the lock.
 */
svmx_status svmx__kernel_rebuild(const svmx_kernel *original, const char *extra, svmx_kernel **made);

/* Gives a kernel its shifted form, if it can have one, without the lock; and then says SVMX__AGAIN. */
svmx_status svmx__kernel_shift(svmx_kernel *kernel);

#endif
