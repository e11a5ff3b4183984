/* Context options, from the caller's struct and the environment. */
#ifndef SVMX_CORE_OPTIONS_H
#define SVMX_CORE_OPTIONS_H

#include "core/error.h"

/* Leaves no enum at its default. Sizes stay 0, and strings NULL, where nobody set them. */
svmx_status svmx__options_resolve(const svmx_options *given, svmx_options *options);

/* Copies a caller's struct that starts with its size. `first_size` is its size in release 0.1. */
svmx_status svmx__struct_take(void *to, size_t size, const void *from, size_t first_size, const char *name);

#endif
