#include "common.h"
#include "layer/load.h"

static const char source[] =
    "uint fetch(SVMX_LARGE(from), ulong i) { return SVMX_AT(uint, from, i); }\n"
    "/* Mode 0 writes samples, 1 triples them, 2 adds a word from elsewhere to each, and 3 sums them. */\n"
    "kernel void walk(SVMX_LARGE(data), global uint *sum, ulong words, uint mode) {\n"
    "    const ulong share = (words + get_global_size(0) - 1) / get_global_size(0);\n"
    "    const ulong first = get_global_id(0) * share, end = min(first + share, words);\n"
    "    uint total = 0;\n"
    "    for (ulong i = first; i < end; i++) {\n"
    "        if (mode == 0) SVMX_AT(uint, data, i) = (uint)i * 2654435761u + 7;\n"
    "        if (mode == 1) SVMX_AT(uint, data, words - 1 - i) = 3 * SVMX_AT(uint, data, words - 1 - i) + "
    "1;\n"
    "        if (mode == 2) atomic_add(&SVMX_AT(uint, data, words - 1 - i), (uint)i);\n"
    "        if (mode == 3) total += fetch(SVMX_PASS_LARGE(data), i) ^ (uint)i;\n"
    "    }\n"
    "    if (mode == 3) atomic_add(sum, total);\n"
    "}\n"
    "kernel void plain(global uint *data) {}\n";

enum { SAMPLE, TRIPLE, ADD, SUM };

static svmx_status walk(svmx_kernel *kernel, unsigned device, svmx_arg range, size_t size, uint32_t mode,
                        uint32_t *sum) {
    const uint64_t words = size / 4;
    return svmx_launch(kernel, device, GRID(256),
                       ARGS(svmx_large(range), svmx_write(sum, sum ? 4 : 0), svmx_value(&words, sizeof words),
                            svmx_value(&mode, sizeof mode)),
                       NULL);
}

static void use_every_access(svmx_context *ctx, svmx_kernel *kernel, uint32_t *data, size_t size) {
    uint32_t *sum = test_alloc(ctx, 4);
    assert_ok(walk(kernel, 0, svmx_overwrite(data, size), size, SAMPLE, NULL));
    assert_ok(walk(kernel, 1, svmx_write(data, size), size, TRIPLE, NULL));
    for (unsigned d = 0; d < 2; d++)
        assert_ok(walk(kernel, d, svmx_update(data, size, SVMX_ADD, SVMX_U32), size, ADD, NULL));
    assert_ok(walk(kernel, 0, svmx_read(data, size), size, SUM, sum));
    uint32_t total = 0;
    assert_ok(svmx_map(ctx, data, size, SVMX_READ));
    for (size_t i = 0; i < size / 4; i++) {
        const uint32_t expected = 3 * sample(i) + 1 + 2 * (uint32_t)(size / 4 - 1 - i);
        assert_that(data[i] == expected, "word %zu is %u, not %u", i, data[i], expected);
        total += expected ^ (uint32_t)i;
    }
    assert_ok(svmx_unmap(ctx, data));
    assert_holds(ctx, sum, &total, 4);
}

TEST_STRATEGIES(large, a_small_range_is_one_piece) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "walk");
    use_every_access(ctx, kernel, test_alloc(ctx, 4000), 4000);
    assert_ok(walk(kernel, 0, svmx_read(NULL, 0), 0, SAMPLE, NULL));
    assert_ok(svmx_sync(ctx));
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(large, each_device_cuts_it_to_its_own_limit) {
    layer_load("PROFILE=coarse MEMORY=4M MAX_ALLOC=16K,100K DELAY=1");
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED}, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "walk");
    uint32_t *data = test_alloc(ctx, 300 * KIB);
    use_every_access(ctx, kernel, data, 256 * KIB);
    use_every_access(ctx, kernel, data + 3, 120 * KIB + 4);
    assert_fails(walk(kernel, 0, svmx_write(data, 300 * KIB), 300 * KIB, TRIPLE, NULL),
                 SVMX_ERROR_DEVICE_MEMORY, "16 pieces of 16384");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(large, reaches_500_mb_past_a_limit_of_256_mib) {
    layer_load("PROFILE=coarse MEMORY=1G MAX_ALLOC=256M");
    const size_t size = 500000000;
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED}, 1);
    cr_assert(device_info(ctx, 0).memory == GIB && device_info(ctx, 0).largest_allocation == 256 * MIB);
    svmx_kernel *kernel = test_kernel(ctx, source, "walk");
    uint32_t *data = alloc_samples(ctx, size);
    assert_ok(walk(kernel, 0, svmx_write(data, size), size, TRIPLE, NULL));
    assert_tripled(ctx, data, size, 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(large, refuses_what_it_cannot_reach) {
    svmx_context *ctx = open_with_budget(TEST_COPY, 1, 16 * KIB);
    svmx_kernel *kernel = test_kernel(ctx, source, "walk");
    svmx_kernel *plain = test_kernel(ctx, source, "plain");
    uint32_t *data = alloc_samples(ctx, 32 * KIB);
    assert_fails(walk(kernel, 0, svmx_write(data, 32 * KIB), 32 * KIB, TRIPLE, NULL),
                 SVMX_ERROR_DEVICE_MEMORY, "budget is 16384");
    assert_fails(walk(kernel, 0, svmx_write(data, 33 * KIB), 4, TRIPLE, NULL), SVMX_ERROR_INVALID,
                 "argument 0");
    assert_fails(walk(kernel, 0, svmx_update(data, 4, SVMX_ADD, SVMX_U32), 4, SUM, data), SVMX_ERROR_INVALID,
                 "overlap");
    assert_fails(walk(kernel, 0, svmx_scratch(4), 4, TRIPLE, NULL), SVMX_ERROR_INVALID, "can be large");
    assert_fails(walk(kernel, 0, svmx_tracked(data, 4, SVMX_ADD, SVMX_U32), 4, ADD, NULL), SVMX_ERROR_INVALID,
                 "untracked");
    assert_fails(test_launch(plain, 0, 1, svmx_large(svmx_write(data, 4))), SVMX_ERROR_INVALID, "SVMX_LARGE");
    assert_tripled(ctx, data, 32 * KIB, 0);

    svmx_program *program;
    assert_fails(svmx_program_build(ctx,
                                    "typedef struct { float x, y, z; } point;\n"
                                    "kernel void k(SVMX_LARGE(p)) { SVMX_AT(point, p, 0).x = 1; }\n",
                                    NULL, &program),
                 SVMX_ERROR_BUILD, "power_of_two");
    svmx_kernel_release(plain);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
