/* Shared by the tests of reads by index. */
#ifndef TEST_INDEX_COMMON_H
#define TEST_INDEX_COMMON_H

#include "support/fixture.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* An array of arguments and its length, for a call's parameter list. */
#define ARGS(...) (svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg)
#define GRID(items) (&(svmx_grid){.dims = 1, .global = {items}, .local = {GROUP}})

enum { GROUP = 16, LINKS = 3 };

/* One program, so that a driver builds it once. common.c has the source. */
typedef struct kernels {
    svmx_kernel *sum, *first, *next, *feed, *add, *sum_wide, *relax, *list, *send;
} kernels;

kernels kernels_make(svmx_context *ctx);
void kernels_release(const kernels *all);

/* A sparse matrix of LINKS columns a row and two vectors, with the host's own copy of what they should hold.
 */
typedef struct sparse {
    svmx_context *ctx;
    kernels kernels;
    size_t rows;
    uint32_t *x, *y, *columns;
    uint32_t *model_x, *model_y, *model_columns;
    svmx_schedule schedule; /* equal shares */
} sparse;

/* Each row names itself and its neighbours, but one link in `rarity` goes anywhere. 0 is none. */
sparse sparse_make(svmx_context *ctx, size_t rows, unsigned rarity, uint64_t seed);
void sparse_release(sparse *job);

/* y = A x, on a device or split. The model follows if the launch is accepted. */
svmx_status sparse_multiply(sparse *job, unsigned device);
/* x = y + 1, likewise. */
svmx_status sparse_feed(sparse *job, unsigned device);
void sparse_multiply_model(sparse *job);
void sparse_assert_right(const sparse *job);

/* A buffer of seeded bytes. `*copy` gets them too; free it. */
void *alloc_random(svmx_context *ctx, size_t size, uint64_t seed, unsigned char **copy);

/* Waits for all work, and gives the bytes that have crossed a bus. */
uint64_t moved(svmx_context *ctx);
svmx_device_info device_info(svmx_context *ctx, unsigned device);

#endif
