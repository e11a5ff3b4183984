/* Ranges that a kernel reaches through several allocations. */
#ifndef SVMX_LARGE_LARGE_H
#define SVMX_LARGE_LARGE_H

#include "launch/launch.h"

svmx_status svmx__launch_large(const svmx__call *call);

#endif
