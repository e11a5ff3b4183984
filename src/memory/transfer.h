/* Carries out the directory's copies and fills, by the best route between two places. */
#ifndef SVMX_MEMORY_TRANSFER_H
#define SVMX_MEMORY_TRANSFER_H

#include "memory/buffer.h"

extern const svmx__mover svmx__transfers;

/* Whether `size` bytes of a block should go straight to another device, and not through the host. */
bool svmx__transfer_is_direct(const svmx__block *from, const svmx__device *to, size_t size);

#endif
