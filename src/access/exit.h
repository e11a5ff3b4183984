/* What a normal exit does for a context that was not released. */
#ifndef SVMX_ACCESS_EXIT_H
#define SVMX_ACCESS_EXIT_H

#include "memory/context.h"

/* From now on, an exit writes the context's files back and prints its notices. Called without the lock. */
svmx_status svmx__finish_at_exit(svmx_context *context);

#endif
