/* Carries out the directory's copies and fills, by the route that memory/route.h chooses. */
#ifndef SVMX_MEMORY_TRANSFER_H
#define SVMX_MEMORY_TRANSFER_H

#include "memory/buffer.h"

/* The mover's `copy`, `fill` and `is_zero`. */
svmx_status svmx__transfer_copy(svmx__directory *directory, svmx__range range, svmx__site from, svmx__site to,
                                const char *reason, svmx__deps *deps, svmx__task **task);
svmx_status svmx__transfer_fill(svmx__directory *directory, svmx__range range, svmx__site to,
                                uint64_t pattern, svmx__deps *deps, svmx__task **task);
bool svmx__transfer_is_zero(svmx__directory *directory, svmx__range range);

#endif
