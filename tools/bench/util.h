#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include "common/options.h"

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t round_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit * unit;
}

/* Zeroed memory for the tool's own bookkeeping. */
static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(larger(count, 1), size);
    if (!memory)
        tool_fail("out of memory");
    return memory;
}

#endif
