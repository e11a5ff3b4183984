/* Tells whether a later build would get the same text as the first, where svmx-analyze has not kept that. */
#ifndef SVMX_PROGRAM_INCLUDES_H
#define SVMX_PROGRAM_INCLUDES_H

#include "program/kernel.h"

/* A hash of the files that a build might include now. `options` may be NULL. */
uint64_t svmx__includes_hash(const char *source, const char *options);

/* Why a program cannot be built again, as a clause; or NULL. It reads files, so call it without the lock. */
const char *svmx__includes_obstacle(const svmx_program *program);

#endif
