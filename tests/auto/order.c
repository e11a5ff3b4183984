/* Epochs stay open only where nobody can tell, and tickets take turns. */
#include "common.h"

enum { N = 512, SIZE = 4 * N };

static const char source[] =
    "kernel void blind(global uint *p) { atomic_inc(&p[get_global_id(0) % 4]); }\n"
    "kernel void looks(global uint *p) { atomic_add(&p[1], p[0]); }\n"
    "kernel void ticket(global uint *next, global uint *seats) { seats[atomic_inc(next)] += 1; }\n"
    "kernel void insert(global uint *keys) {\n"
    "    const uint key = get_global_id(0) + 1;\n"
    "    for (uint slot = key % 7; atomic_cmpxchg(&keys[slot], 0, key) != 0;)\n"
    "        slot++;\n"
    "}\n";

static svmx_arg sum(uint32_t *words, bool automatic) {
    return automatic ? svmx_auto(words, 16) : svmx_update(words, 16, SVMX_ADD, SVMX_U32);
}

TEST_REPLICAS(order, launches_that_cannot_tell_share_an_epoch) {
    svmx_context *ctx = open_reading(setup, 2);
    svmx_kernel *blind = test_kernel(ctx, source, "blind");
    svmx_kernel *looks = test_kernel(ctx, source, "looks");
    for (int automatic = 0; automatic < 2; automatic++) {
        uint32_t *words = test_alloc(ctx, 16);
        const uint64_t before = test_counters(ctx).merges;
        for (unsigned round = 0; round < 6; round++)
            assert_ok(svmx_launch(blind, round % 3 == 2 ? SVMX_ALL_DEVICES : round % 3, LINE(64),
                                  ARGS(sum(words, automatic)), NULL));
        assert_ok(svmx_wait(ctx, words, 16));
        cr_assert_eq(test_counters(ctx).merges, before);
        assert_ok(svmx_launch(looks, 1, LINE(16), ARGS(sum(words, automatic)), NULL));
        assert_holds(ctx, words, ((uint32_t[]){96, 96 + 16 * 96, 96, 96}), 16);
    }
    svmx_kernel_release(blind);
    svmx_kernel_release(looks);
    svmx_context_release(ctx);
}

/* One launch on each device, and then a split one with weights, so that no device sits out. */
static void launch_everywhere(svmx_kernel *kernel, const svmx_arg *args, size_t count) {
    const svmx_schedule even = {.weights = (double[]){1, 1}};
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_launch(kernel, d, &(svmx_grid){1, {N / 4}, {16}, {d * N / 4}}, args, count, NULL));
    assert_ok(svmx_launch_split(kernel, &(svmx_grid){1, {N / 2}, {16}, {N / 2}}, args, count, &even, NULL));
}

TEST_STRATEGIES(order, tickets_are_unique_among_devices) {
    svmx_context *ctx = open_reading(setup, 2);
    svmx_kernel *ticket = test_kernel(ctx, source, "ticket");
    uint32_t ones[N];
    for (size_t i = 0; i < N; i++)
        ones[i] = 1;
    for (int automatic = 0; automatic < 2; automatic++) {
        uint32_t *next = test_alloc(ctx, 16);
        uint32_t *seats = test_alloc(ctx, SIZE);
        launch_everywhere(
            ticket, ARGS(sum(next, automatic), automatic ? svmx_auto(seats, SIZE)
                                                         : svmx_update(seats, SIZE, SVMX_STORE, SVMX_U32)));
        assert_holds(ctx, seats, ones, SIZE);
        assert_holds(ctx, next, &(uint32_t){N}, 4);
    }
    svmx_kernel_release(ticket);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(order, insertion_loses_no_key) {
    svmx_context *ctx = open_reading(setup, 2);
    svmx_kernel *insert = test_kernel(ctx, source, "insert");
    for (int automatic = 0; automatic < 2; automatic++) {
        uint32_t *keys = test_alloc(ctx, 2 * SIZE);
        size_t found = 0;
        launch_everywhere(insert, ARGS(automatic ? svmx_auto(keys, 2 * SIZE)
                                                 : svmx_update(keys, 2 * SIZE, SVMX_STORE_ANY, SVMX_U32)));
        assert_ok(svmx_map(ctx, keys, 2 * SIZE, SVMX_READ));
        for (size_t i = 0; i < 2 * N; i++)
            found += keys[i] != 0;
        cr_assert_eq(found, N);
        assert_ok(svmx_unmap(ctx, keys));
    }
    svmx_kernel_release(insert);
    svmx_context_release(ctx);
}

Test(order, an_unordered_update_keeps_each_device_s_own_tickets) {
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *ticket = test_kernel(ctx, source, "ticket");
    uint32_t *next = test_alloc(ctx, 16);
    uint32_t *seats = test_alloc(ctx, SIZE);
    const svmx_arg all = svmx_update(seats, SIZE, SVMX_STORE_ANY, SVMX_U32);
    assert_explains("one device at a time, since an atomic hands out tickets or claims a slot (line 3)",
                    ticket, 0, LINE(N), ARGS(sum(next, false), all));
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_launch(ticket, d, LINE(16), ARGS(svmx_unordered(sum(next, false)), all), NULL));
    assert_holds(ctx, next, &(uint32_t){32}, 4);
    assert_holds(ctx, seats + 15, ((uint32_t[]){1, 0}), 8);
    svmx_kernel_release(ticket);
    svmx_context_release(ctx);
}
