/* Kernels whose accesses follow a pattern, the mappers of a pattern, and a host model of both. */
#ifndef TEST_REGIONS_COMMON_H
#define TEST_REGIONS_COMMON_H

#include "split/common.h"

#define VALUE(type, value) svmx_value(&(type){value}, sizeof(type))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Item (x, y, z) touches the words base + x * step[0] + y * step[1] + z * step[2] + t * tap, for t < taps. */
typedef struct pattern {
    uint32_t base, step[3], taps, tap;
} pattern;

/* Mappers of a pattern: a box for each tap; or one for each word, last first. For the former, a grid of
 * three dimensions needs a first step of 1. */
size_t by_taps(void *user, const svmx_grid *part, svmx_box *boxes, size_t room);
size_t by_words(void *user, const svmx_grid *part, svmx_box *boxes, size_t room);

/* A buffer, and what it should hold. */
typedef struct table {
    uint32_t *words, *expected;
    size_t count, size;
} table;

typedef struct rig {
    svmx_context *ctx;
    unsigned devices;
    svmx_program *program;
    svmx_kernel *kernels[16];
    size_t kernel_count;
    svmx_kernel *blend, *scatter;
    uint32_t *models[32];
    size_t table_count;
} rig;

/* Opens a context, and builds kernels.cl. */
rig *rig_open(test_setup setup, unsigned devices, svmx_options options);
/* Fails the test if the context has an error to report. */
void rig_close(rig *r);
/* A kernel of kernels.cl, which the rig releases. */
svmx_kernel *rig_kernel(rig *r, const char *name);
/* Builds a file of this folder. */
svmx_program *build_file(svmx_context *ctx, const char *name, const char *options);

/* Random words, which the host holds. */
table table_new(rig *r, size_t count);
/* The same in a buffer that exists. */
table table_in(rig *r, void *buffer, size_t count);
#define assert_right(r, t) assert_holds((r)->ctx, (t).words, (t).expected, (t).size)

typedef enum deed { READS, WRITES, OVERWRITES, UPDATES } deed;

svmx_arg range_for(deed what, uint32_t *words, size_t count);
/* All of a table, with the region of a pattern. The pattern must last as long as the argument. */
svmx_arg region_of(deed what, table t, svmx_mapper mapper, const pattern *p);

/* The arguments of the kernels `blend` and `scatter`, for a call that takes an array and a count. */
#define BLEND_ARGS(to, written, from, read, keep)                                           \
    ARGS(to, svmx_value(written, sizeof(pattern)), from, svmx_value(read, sizeof(pattern)), \
         VALUE(uint32_t, keep))
#define SCATTER_ARGS(range, p, amount) ARGS(range, svmx_value(p, sizeof(pattern)), VALUE(uint32_t, amount))

/* What those kernels do, done to `expected`. */
void model_blend(const svmx_grid *grid, table to, const pattern *written, table from, const pattern *read,
                 bool keep);
void model_scatter(const svmx_grid *grid, table t, const pattern *p, uint32_t amount);

/* A schedule with equal shares, which no timing moves. */
svmx_schedule equal_shares(void);

/* A buffer's counters, once the work on `after` is done. That wait ends no epoch. */
svmx_counters counters_of(rig *r, table t, table after);
/* The bytes that have reached devices from elsewhere. */
uint64_t arrived(svmx_counters counters);
size_t peak_of(rig *r, unsigned device);

#endif
