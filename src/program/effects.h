/* What a program's kernels can do besides changing their arguments. */
#ifndef SVMX_PROGRAM_EFFECTS_H
#define SVMX_PROGRAM_EFFECTS_H

#include "program/kernel.h"

/*
 * Whether it is certain that they neither print nor keep variables on a device. The first call builds the
 * program again. Called without the lock.
 */
bool svmx__has_no_effects(svmx_program *program, unsigned device);

#endif
