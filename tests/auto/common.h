/* What the tests of reading kernels share. */
#ifndef TEST_AUTO_COMMON_H
#define TEST_AUTO_COMMON_H

#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ARGS(...) (svmx_arg[]){__VA_ARGS__}, COUNT(((svmx_arg[]){__VA_ARGS__}))
#define U32(number) svmx_value(&(uint32_t){number}, 4)
#define LINE(items) (&(svmx_grid){1, {items}, {16}})

/* Opens devices, and skips the test if svmx was built without svmx-analyze. */
svmx_context *open_reading(test_setup setup, unsigned devices);

/* Fails the test unless svmx_explain() has these words for a launch. */
#define assert_explains(words, kernel, device, grid, ...) \
    explains(words, kernel, device, grid, __VA_ARGS__, __FILE__, __LINE__)
void explains(const char *words, svmx_kernel *kernel, unsigned device, const svmx_grid *grid,
              const svmx_arg *args, size_t count, const char *file, int line);

#endif
