#ifndef TEST_CHECK_COMMON_H
#define TEST_CHECK_COMMON_H

#include "support/fixture.h"

#include <stdio.h>

#define VALUE(type, value) svmx_value(&(type){value}, sizeof(type))

/* Two devices, in checking mode. */
svmx_context *open_checked(test_setup setup);

/* A kernel of kernels.cl, released with the others by close_all(). */
svmx_kernel *kernel_named(svmx_context *ctx, const char *name);

void close_all(svmx_context *ctx);

/* `count` words that each hold their index. */
uint32_t *counting_words(svmx_context *ctx, size_t count);

/* Fails the test unless word i holds i + `added`. */
void assert_counting(svmx_context *ctx, const uint32_t *words, size_t count, uint32_t added);

typedef struct listener {
    FILE *file;
    int descriptor, saved;
} listener;

/* Collects what is written to a descriptor until heard_by() returns it, for the caller to free. */
listener listen_to(int descriptor);
char *heard_by(listener ear);

/* Releases a context as close_all() does, and returns what that printed, for the caller to free. */
char *close_and_listen(svmx_context *ctx);

#endif
