/* Shared by the tests of data that is larger than a device. */
#ifndef TEST_BIG_COMMON_H
#define TEST_BIG_COMMON_H

#include "support/fixture.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* An array of arguments and its length, for a call's parameter list. */
#define ARGS(...) (svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg)

/* One work-group size, because some drivers compile a kernel again for each. */
#define GRID(items) (&(svmx_grid){.dims = 1, .global = {items}, .local = {64}})

svmx_context *open_with_budget(test_setup setup, unsigned devices, size_t budget);

svmx_device_info device_info(svmx_context *ctx, unsigned device);
svmx_counters buffer_counters(svmx_context *ctx, const void *pointer);

/* `triple(in, out)`: out[i] = 3 * in[i] + 1, on words. */
svmx_kernel *triple_kernel(svmx_context *ctx);

/* Runs it over `size` bytes, a multiple of 256. */
svmx_status triple(svmx_kernel *kernel, unsigned device, const uint32_t *in, uint32_t *out, size_t size);

/* The word at an index of the test data. Neighbours differ, so that no range is a plain fill. */
static inline uint32_t sample(size_t index) {
    return (uint32_t)index * 2654435761U + 7;
}

void put_samples(svmx_context *ctx, uint32_t *range, size_t size);
uint32_t *alloc_samples(svmx_context *ctx, size_t size);

/* Fails the test unless a range holds the first samples, tripled `times` times. */
void assert_tripled(svmx_context *ctx, const uint32_t *range, size_t size, unsigned times);

/* The bytes of this process that are in RAM. */
size_t resident_bytes(void);

#endif
