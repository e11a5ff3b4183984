/* What the tests of growth share. They assert on counters, which must not follow the length of a loop. */
#ifndef GROWTH_COMMON_H
#define GROWTH_COMMON_H

#include "support/fixture.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Adds 1 to the first word of its argument. */
static inline svmx_kernel *bump_kernel(svmx_context *ctx) {
    return test_kernel(ctx, "kernel void bump(global uint *p) { atomic_inc(p); }", "bump");
}

static inline size_t peak_of(svmx_context *ctx, unsigned device) {
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, device, &info, sizeof info));
    return info.peak;
}

static inline uint32_t word_at(svmx_context *ctx, const void *pointer) {
    uint32_t word = 0;
    assert_ok(svmx_copy(ctx, &word, pointer, sizeof word));
    return word;
}

#endif
