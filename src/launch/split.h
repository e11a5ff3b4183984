/* Launches that are divided among the devices. */
#ifndef SVMX_LAUNCH_SPLIT_H
#define SVMX_LAUNCH_SPLIT_H

#include "program/kernel.h"

/* Frees `kernel->split`. Called without the lock, perhaps after the context's release. */
void svmx__split_forget(svmx_kernel *kernel);

#endif
