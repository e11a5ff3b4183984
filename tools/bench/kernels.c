#include "kernels.h"

#include "kernels_source.h"
#include "machine.h"

#define CPU_SPAN 512
#define GPU_SPAN 16
#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)

const char *kernels_source(source_id id) {
    static const char *const sources[SOURCE_COUNT] = {ROUNDS_SOURCE, STENCIL_SOURCE, CG_SOURCE,
                                                      PIC_SOURCE,    BFS_SOURCE,     EXCHANGE_SOURCE};
    return sources[id];
}

const char *kernels_options(void) {
    return machine_is_cpu() ? "-DCPU_SHAPE=1 -DSPAN=" TEXT(CPU_SPAN) : "-DCPU_SHAPE=0 -DSPAN=" TEXT(GPU_SPAN);
}

const char *kernel_name(kernel_id id) {
    static const char *const names[KERNEL_COUNT] = {
        [K_SCATTER] = "scatter",
        [K_SCATTER_TRACKED] = "scatter_tracked",
        [K_SCATTER_SHARDED] = "scatter_sharded",
        [K_SCATTER_LOGGED] = "scatter_logged",
        [K_IDLE] = "idle",
        [K_EXPECT] = "expect",
        [K_DIGEST] = "digest",
        [K_SCAN] = "scan",
        [K_COMBINE] = "combine",
        [K_REDUCE_SHARD] = "reduce_shard",
        [K_PACK_CHANGES] = "pack_changes",
        [K_APPLY_RECORDS] = "apply_records",
    };
    return names[id];
}

size_t walkers(uint64_t words) {
    uint64_t span = machine_is_cpu() ? CPU_SPAN : GPU_SPAN;
    return (words + span - 1) / span;
}

size_t whole_groups(size_t items) {
    return (items + GROUP_SIZE - 1) / GROUP_SIZE * GROUP_SIZE;
}
