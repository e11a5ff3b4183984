/* Program-scope variables, of which each build has its own on each device. */
#ifndef SVMX_PROGRAM_VARIABLES_H
#define SVMX_PROGRAM_VARIABLES_H

#include "program/kernel.h"

enum svmx__variables { SVMX__USES_NO_VARIABLES = 1, SVMX__MAY_USE_VARIABLES, SVMX__USES_VARIABLES };

/*
 * Whether a kernel touches variables of a program that writes any. One with no source is taken on trust.
 * Called without the lock, since it may build.
 */
enum svmx__variables svmx__variables_of(const svmx_kernel *kernel);

/*
 * Launches that may share variables keep their order, though no argument links them. Gives the place of the
 * last such launch on a device, or NULL if this kernel has no part in that. Needs the lock.
 */
svmx__task **svmx__variables_user(const svmx_kernel *kernel, unsigned device);

#endif
