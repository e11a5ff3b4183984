/* Back-pressure: a program may run only so far ahead of its devices. */
#ifndef SVMX_MEMORY_BACKLOG_H
#define SVMX_MEMORY_BACKLOG_H

#include "memory/context.h"

/* Waits a while, and says SVMX__AGAIN, if too many tasks or too much freed memory wait for the devices. */
svmx_status svmx__backlog_limit(svmx_context *context);

#endif
