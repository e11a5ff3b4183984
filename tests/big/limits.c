/* Buffers past the allocation limit, and memory that is the user's own. */
#include "common.h"
#include "layer/load.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const test_setup automatic = {SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO};

static svmx_strategy stored_as(svmx_context *ctx, const void *pointer) {
    svmx_buffer_info info;
    assert_ok(svmx_buffer_get_info(ctx, pointer, &info, sizeof info));
    return info.strategy;
}

static void mix_with_svm(svmx_strategy strategy) {
    const size_t size = 16 * KIB;
    svmx_context *ctx = test_open(automatic, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *small = alloc_samples(ctx, size);
    uint32_t *huge = test_alloc(ctx, 16 * MIB);
    cr_assert(stored_as(ctx, small) == strategy && stored_as(ctx, huge) == SVMX_STRATEGY_COPY);
    /* Each parameter takes both kinds of memory in turn. */
    for (unsigned d = 0; d < 2; d++) {
        assert_ok(triple(kernel, d, small, huge + 3 * MIB, size));
        assert_ok(triple(kernel, 1 - d, huge + 3 * MIB, small, size));
    }
    assert_tripled(ctx, huge + 3 * MIB, size, 3);
    assert_tripled(ctx, small, size, 4);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(limits, a_buffer_past_the_limit_joins_fine_svm_in_a_launch) {
    layer_load("MEMORY=1M MAX_ALLOC=64K");
    mix_with_svm(SVMX_STRATEGY_FINE);
}

Test(limits, a_buffer_past_the_limit_joins_coarse_svm_in_a_launch) {
    layer_load("PROFILE=coarse MEMORY=1M MAX_ALLOC=64K");
    mix_with_svm(SVMX_STRATEGY_COARSE);
}

Test(limits, each_device_works_to_its_own_limit) {
    layer_load("PROFILE=coarse MEMORY=256K,8M MAX_ALLOC=16K,1M");
    svmx_context *ctx = test_open(automatic, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, MIB);
    uint32_t *out = test_alloc(ctx, MIB);
    assert_ok(triple(kernel, 1, in, out, MIB));
    assert_fails(triple(kernel, 0, out, in, 32 * KIB), SVMX_ERROR_DEVICE_MEMORY, "32768 bytes");
    cr_assert_not_null(strstr(svmx_error_message(), "16384 bytes"));
    for (size_t at = 0; at < MIB / 4; at += 4 * KIB)
        assert_ok(triple(kernel, 0, out + at, in + at, 16 * KIB));
    assert_tripled(ctx, in, MIB, 2);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* Each range would alias the first if an offset were cut to 32 bits. */
TEST_REPLICAS(limits, a_huge_buffer_costs_only_what_is_touched) {
    const size_t size = 4 * KIB;
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *warm = alloc_samples(ctx, 2 * size);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(triple(kernel, d, warm, warm + size / 4, size));
    assert_ok(svmx_free(ctx, warm));
    assert_ok(svmx_sync(ctx));

    const size_t before = resident_bytes();
    uint32_t *huge = test_alloc(ctx, 64 * GIB);
    put_samples(ctx, huge, size);
    assert_ok(triple(kernel, 0, huge, huge + GIB, size));
    assert_ok(triple(kernel, 1, huge + GIB, huge + 15 * GIB, size));
    assert_tripled(ctx, huge + 15 * GIB, size, 2);
    assert_tripled(ctx, huge + GIB, size, 1);
    assert_tripled(ctx, huge, size, 0);
    assert_holds(ctx, huge + 2 * GIB, &(uint32_t){0}, 4);
    cr_assert_leq(test_counters(ctx).device_bytes, 4 * size);
    cr_assert_lt(resident_bytes(), before + 64 * MIB);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(registered, memory_is_used_where_it_lies_and_is_current_after_free) {
    const size_t size = 64 * KIB;
    svmx_context *ctx = open_with_budget(setup, 2, 16 * KIB);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = malloc(size + 8);
    uint32_t *out = calloc(1, size + 8);
    assert_that(in && out, "out of memory");
    for (size_t i = 0; i < size / 4; i++)
        in[1 + i] = sample(i);
    assert_ok(svmx_register(ctx, in + 1, size, SVMX_READ_ONLY));
    assert_ok(svmx_register(ctx, out + 1, size, 0));
    assert_fails(svmx_register(ctx, out, 8, 0), SVMX_ERROR_INVALID, "overlap");
    assert_fails(triple(kernel, 0, out + 1, in + 1, 256), SVMX_ERROR_INVALID, "read-only");
    for (size_t at = 0; at < size / 4; at += KIB)
        assert_ok(triple(kernel, at / KIB % 2, in + 1 + at, out + 1 + at, 4 * KIB));
    assert_ok(svmx_free(ctx, in + 1));
    assert_ok(svmx_free(ctx, out + 1));
    for (size_t i = 0; i < size / 4; i++)
        assert_that(out[1 + i] == 3 * sample(i) + 1, "word %zu is wrong", i);
    cr_assert(out[0] == 0 && out[1 + size / 4] == 0);
    free(in);
    free(out);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(registered, registering_touches_nothing) {
    const size_t size = 16 * GIB;
    svmx_context *ctx = test_open(TEST_COPY, 1);
    void *sealed = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(sealed, MAP_FAILED);
    assert_ok(svmx_register(ctx, sealed, size, 0));
    assert_ok(svmx_free(ctx, sealed));
    cr_assert_eq(test_bytes_moved(ctx), 0);
    munmap(sealed, size);
    svmx_context_release(ctx);
}
