/* The programs that both svmx and the baselines build. */
#ifndef BENCH_KERNELS_H
#define BENCH_KERNELS_H

#include "kernels/job.h"

#include <stddef.h>

typedef enum source_id { S_ROUNDS, S_STENCIL, S_CG, S_PIC, S_BFS, S_EXCHANGE, SOURCE_COUNT } source_id;

/* The kernels of S_ROUNDS, which all suites but the apps use. */
typedef enum kernel_id {
    K_SCATTER,
    K_SCATTER_TRACKED,
    K_SCATTER_SHARDED,
    K_SCATTER_LOGGED,
    K_IDLE,
    K_EXPECT,
    K_DIGEST,
    K_SCAN,
    K_COMBINE,
    K_REDUCE_SHARD,
    K_PACK_CHANGES,
    K_APPLY_RECORDS,
    KERNEL_COUNT
} kernel_id;

/* What the checking kernels add to. */
typedef struct tally {
    uint32_t low, high, sum, spare;
} tally;

static inline uint64_t tally_bits(tally counted) {
    return (uint64_t)counted.high << 32 | counted.low;
}

const char *kernels_source(source_id id);
const char *kernels_options(void);
const char *kernel_name(kernel_id id);

/* The work-items that walk a table. */
size_t walkers(uint64_t words);

/* `items` rounded up to whole work-groups. */
size_t whole_groups(size_t items);

#endif
