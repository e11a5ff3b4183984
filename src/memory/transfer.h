/* Carries out the directory's copies and fills, by the route that memory/route.h chooses. */
#ifndef SVMX_MEMORY_TRANSFER_H
#define SVMX_MEMORY_TRANSFER_H

#include "memory/buffer.h"

/* The mover's `copy`, `fill`, `is_zero` and `relays`. */
svmx_status svmx__transfer_copy(svmx__directory *directory, svmx_box box, svmx__location from,
                                svmx__location to, const char *reason, svmx__deps *deps, svmx__task **task);
svmx_status svmx__transfer_fill(svmx__directory *directory, svmx_box box, svmx__location to, uint64_t pattern,
                                svmx__deps *deps, svmx__task **task);
bool svmx__transfer_is_zero(svmx__directory *directory, svmx__range range);
bool svmx__transfer_relays(svmx__directory *directory, size_t bytes, svmx__location from, svmx__location to);

#endif
