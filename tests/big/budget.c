/* The bound on a device's memory, and what is given up to keep it. */
#include "common.h"
#include "layer/load.h"

#include <string.h>

static const char count_source[] = "kernel void count(global uint *words, uint by) {\n"
                                   "    atomic_add(&words[get_global_id(0)], by);\n"
                                   "}\n";

static svmx_status count(svmx_kernel *kernel, unsigned device, uint32_t *range, size_t size, uint32_t by) {
    return svmx_launch(kernel, device, GRID(size / 4),
                       ARGS(svmx_update(range, size, SVMX_ADD, SVMX_U32), svmx_value(&by, sizeof by)), NULL);
}

/* Three devices update every part of a table twice, with no access between that would end the epoch. */
static void update_in_parts(svmx_context *ctx, size_t part) {
    const size_t size = 8 * part;
    svmx_kernel *kernel = test_kernel(ctx, count_source, "count");
    uint32_t *table = alloc_samples(ctx, size);
    for (size_t at = 0; at < 2 * size; at += part)
        for (unsigned d = 0; d < 3; d++)
            assert_ok(count(kernel, d, table + (at + d * part) % size / 4, part, 1U << 8 * d));
    assert_ok(svmx_map(ctx, table, size, SVMX_READ));
    for (size_t i = 0; i < size / 4; i++)
        assert_that(table[i] == sample(i) + 0x020202, "word %zu grew by 0x%x", i, table[i] - sample(i));
    assert_ok(svmx_unmap(ctx, table));
    cr_assert_gt(test_counters(ctx).evictions, 0);
    svmx_kernel_release(kernel);
}

TEST_REPLICAS(budget, eviction_inside_an_epoch_loses_no_update) {
    const size_t part = test_scale(32 * KIB, 2 * KIB);
    svmx_context *ctx = open_with_budget(setup, 3, 5 * part);
    update_in_parts(ctx, part);
    for (unsigned d = 0; d < 3; d++)
        cr_assert_leq(device_info(ctx, d).peak, 5 * part);
    svmx_context_release(ctx);
}

Test(budget, the_driver_sees_no_more_with_twins_and_scratch) {
    const layer_control *layer = layer_load("PROFILE=1.2 DELAY=1");
    const size_t budget = 160 * KIB;
    svmx_context *ctx = open_with_budget((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 3, budget);
    update_in_parts(ctx, 32 * KIB);
    /* The first of the two devices is named twice. */
    cr_assert_leq(layer->peak_memory(0), 2 * budget);
    cr_assert(layer->peak_memory(1) <= budget && layer->peak_memory(1) > 64 * KIB);
    svmx_context_release(ctx);
}

static void outlast_the_driver(const layer_control *layer) {
    const size_t part = 32 * KIB, size = 16 * part;
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    for (size_t at = 0; at < size / 4; at += part / 4)
        assert_ok(triple(kernel, 0, in + at, out + at, part));
    assert_fails(triple(kernel, 0, out, in, size), SVMX_ERROR_DEVICE_MEMORY, "out of memory");
    assert_tripled(ctx, out, size, 1);
    assert_tripled(ctx, in, size, 0);
    cr_assert_gt(layer->counts().out_of_memory, 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(budget, evicts_when_the_driver_runs_out_first) {
    outlast_the_driver(layer_load("PROFILE=1.2 MEMORY=16M FREE_MEMORY=150K"));
}

Test(budget, evicts_when_the_driver_runs_out_at_first_use) {
    outlast_the_driver(layer_load("PROFILE=1.2 MEMORY=16M FREE_MEMORY=150K LAZY=1"));
}

static bool was_evicted(svmx_context *ctx, const void *buffer) {
    return buffer_counters(ctx, buffer).evictions > 0;
}

TEST_REPLICAS(budget, the_least_recently_used_goes_first_and_clean_before_dirty) {
    const size_t size = 4 * KIB;
    svmx_context *ctx = open_with_budget(setup, 1, 4 * size);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *clean[5];
    for (size_t i = 0; i < COUNT(clean); i++)
        clean[i] = alloc_samples(ctx, size);
    uint32_t *dirty = test_alloc(ctx, size);
    assert_ok(triple(kernel, 0, clean[0], dirty, size));
    assert_ok(svmx_sync(ctx));
    const size_t order[] = {1, 2, 0, 3};
    for (size_t i = 0; i < COUNT(order); i++)
        assert_ok(svmx_prefetch(ctx, clean[order[i]], size, 0));
    cr_assert(was_evicted(ctx, clean[1]) && test_counters(ctx).evictions == 1);
    assert_ok(svmx_prefetch(ctx, clean[4], size, 0));
    assert_ok(svmx_sync(ctx));
    cr_assert(was_evicted(ctx, clean[2]) && test_counters(ctx).evictions == 2);
    cr_assert_eq(test_counters(ctx).bytes_to_host, 0);

    /* Only now must the dirty one go, and it is saved. */
    uint32_t *whole = alloc_samples(ctx, 4 * size);
    assert_ok(svmx_prefetch(ctx, whole, 4 * size, 0));
    assert_ok(svmx_sync(ctx));
    cr_assert(was_evicted(ctx, dirty) && test_counters(ctx).bytes_to_host == size);
    assert_tripled(ctx, dirty, size, 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_REPLICAS(budget, prefetch_and_evict_move_a_range_ahead_of_need) {
    const size_t size = 4 * KIB;
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    assert_ok(svmx_prefetch(ctx, in, size, 1));
    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_bytes_moved(ctx), size);
    assert_ok(triple(kernel, 1, in, out, size));
    assert_ok(svmx_evict(ctx, in, size, 1));
    assert_ok(svmx_evict(ctx, out, size, SVMX_ALL_DEVICES));
    assert_ok(svmx_sync(ctx));
    cr_assert(test_bytes_moved(ctx) == 2 * size && test_counters(ctx).device_bytes == 0);
    assert_tripled(ctx, out, size, 1);
    cr_assert_eq(test_bytes_moved(ctx), 2 * size);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(budget, what_can_never_fit_is_refused_with_the_sizes) {
    const size_t size = 40 * KIB;
    svmx_context *ctx = open_with_budget(TEST_COPY, 2, 64 * KIB);
    svmx_kernel *kernel = triple_kernel(ctx);
    svmx_kernel *counter = test_kernel(ctx, count_source, "count");
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    assert_ok(triple(kernel, 0, in, out, KIB));
    assert_fails(triple(kernel, 0, in, out, size), SVMX_ERROR_DEVICE_MEMORY, "81920 bytes");
    cr_assert_not_null(strstr(svmx_error_message(), "65536 bytes"));
    assert_fails(count(counter, 0, in, size, 1), SVMX_ERROR_DEVICE_MEMORY, "with its twin");
    cr_assert_eq(test_counters(ctx).evictions, 0);
    assert_tripled(ctx, out, KIB, 1);
    assert_tripled(ctx, in, size, 0);
    svmx_kernel_release(counter);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

typedef struct gauge {
    svmx_context *ctx;
    uint64_t most;
} gauge;

static int read_pinned(void *user, size_t done, size_t total) {
    gauge *pinned = user;
    (void)done, (void)total;
    const uint64_t now = test_counters(pinned->ctx).pinned_bytes;
    pinned->most = now > pinned->most ? now : pinned->most;
    return 0;
}

Test(budget, pinned_memory_is_bounded) {
    layer_load("VENDOR=nvidia PROBE_LIMIT=0");
    const size_t size = 96 * MIB, limit = 48 * MIB;
    svmx_context *ctx = test_open_with((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO}, 2,
                                       (svmx_options){.pinned_memory = limit});
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = test_alloc(ctx, size);
    gauge pinned = {ctx, 0};
    assert_ok(
        svmx_stream(kernel, GRID(size / 4),
                    ARGS(svmx_sliced(svmx_read(in, size), 4), svmx_sliced(svmx_overwrite(out, size), 4)),
                    &(svmx_schedule){.chunk = 2 * MIB, .progress = read_pinned, .user = &pinned}));
    cr_assert(pinned.most > 0 && pinned.most <= limit, "%zu bytes were pinned", (size_t)pinned.most);
    assert_tripled(ctx, out, size, 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
