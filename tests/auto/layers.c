/* What a layer that launches other people's kernels needs: proofs, and rounds of its own. */
#include "common.h"

enum { N = 512, SIZE = 4 * N };

static const char source[] =
    "kernel void own(global uint *p) { p[get_global_id(0)] = 1; }\n"
    "kernel void ticket(global uint *next, global uint *seats) { seats[atomic_inc(next)] += 1; }\n"
    "kernel void follows(global ulong *p) { *(global uint *)p[0] = 1; }\n"
    "kernel void prints(global uint *p) { printf(\"%u\", p[get_group_id(0)]); }\n"
    "kernel void behind(global uint *p, int by) { p[(long)get_global_id(0) + by] = 1; }\n"
    "kernel void pass(global uint *p, constant uint *to, uint from) { p[to[from]] = p[from] + 1; }\n"
    "kernel void looks(global uint *p, uint from) { atomic_add(&p[1 - from], p[from] + 1); }\n";

Test(layers, each_property_is_proved_or_has_its_cause) {
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *own = test_kernel(ctx, source, "own");
    svmx_kernel *ticket = test_kernel(ctx, source, "ticket");
    svmx_kernel *follows = test_kernel(ctx, source, "follows");
    svmx_kernel *prints = test_kernel(ctx, source, "prints");
    uint32_t *p = test_alloc(ctx, SIZE);
    uint32_t *q = test_alloc(ctx, SIZE);
    const svmx_status no = SVMX_ERROR_UNSUPPORTED;
    for (svmx_property each = SVMX_CAN_SPLIT; each <= SVMX_ONLY_GLOBAL_IDS; each++)
        assert_ok(svmx_prove(own, each, LINE(64), ARGS(svmx_auto(p + 1, SIZE - 4))));
    assert_fails(svmx_prove(own, SVMX_CAN_SPLIT, LINE(16), ARGS(svmx_auto(p, SIZE))), no, "one work-group");
    assert_fails(svmx_prove(ticket, SVMX_CAN_SPLIT, LINE(64), ARGS(svmx_auto(p, 4), svmx_auto(q, SIZE))), no,
                 "line 2, `next`: an atomic hands out tickets");
    assert_fails(svmx_prove(follows, SVMX_NO_ADDRESSES, NULL, NULL, 0), no,
                 "line 3, `p`: the kernel follows a pointer");
    assert_fails(svmx_prove(prints, SVMX_NO_SIDE_EFFECTS, NULL, NULL, 0), no, "may print");
    assert_fails(svmx_prove(prints, SVMX_ONLY_GLOBAL_IDS, NULL, NULL, 0), no, "more of its grid");
    assert_fails(svmx_prove(own, (svmx_property)0, NULL, NULL, 0), SVMX_ERROR_INVALID, "no svmx_property");
    assert_fails(svmx_prove(own, SVMX_CAN_SPLIT, NULL, NULL, 0), SVMX_ERROR_INVALID, "grid");
    assert_fails(svmx_prove(own, SVMX_NO_UNDERRUN, LINE(64), NULL, 0), SVMX_ERROR_INVALID,
                 "takes 1 arguments");
    cr_assert_eq(test_counters(ctx).launches, 0);
    svmx_kernel_release(own);
    svmx_kernel_release(ticket);
    svmx_kernel_release(follows);
    svmx_kernel_release(prints);
    svmx_context_release(ctx);
}

Test(layers, an_underrun_depends_on_the_values) {
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *behind = test_kernel(ctx, source, "behind");
    uint32_t *p = test_alloc(ctx, SIZE);
    const svmx_arg inside = svmx_auto(p + 8, SIZE - 32);
    assert_ok(svmx_prove(behind, SVMX_NO_UNDERRUN, LINE(64), ARGS(inside, U32(0))));
    assert_fails(svmx_prove(behind, SVMX_NO_UNDERRUN, LINE(64), ARGS(inside, U32(-1U))),
                 SVMX_ERROR_UNSUPPORTED, "line 5, `p`: an access may lie before");
    svmx_kernel_release(behind);
    svmx_context_release(ctx);
}

/* Each launch passes on what it sees of the other's word, so the words tell which saw which. */
TEST_REPLICAS(layers, launches_of_one_round_merge_and_the_next_sees_them) {
    svmx_context *ctx = open_reading(setup, 2);
    svmx_kernel *pass = test_kernel(ctx, source, "pass");
    svmx_kernel *looks = test_kernel(ctx, source, "looks");
    uint32_t *to = test_alloc(ctx, 8);
    uint32_t *stored = test_alloc(ctx, SIZE);
    uint32_t *summed = test_alloc(ctx, SIZE);
    const svmx_grid one = {1, {1}};
    test_put(ctx, to, (uint32_t[]){1, 0}, 8);
    for (uint32_t round = 0; round < 3; round++) {
        for (uint32_t d = 0; d < 2; d++) {
            assert_ok(svmx_launch(
                pass, d, &one,
                ARGS(svmx_auto_in_round(stored, SIZE, round), svmx_auto_in_round(to, 8, round), U32(d)),
                NULL));
            assert_ok(
                svmx_launch(looks, d, &one, ARGS(svmx_auto_in_round(summed, SIZE, round), U32(d)), NULL));
        }
    }
    assert_holds(ctx, stored, ((uint32_t[]){3, 3}), 8);
    assert_holds(ctx, summed, ((uint32_t[]){7, 7}), 8);
    for (uint32_t d = 0; d < 2; d++)
        assert_ok(svmx_launch(pass, d, &one,
                              ARGS(svmx_auto_in_round(stored, SIZE, 3 + d), svmx_auto(to, 8), U32(d)), NULL));
    assert_holds(ctx, stored, ((uint32_t[]){5, 4}), 8);
    svmx_kernel_release(pass);
    svmx_kernel_release(looks);
    svmx_context_release(ctx);
}

TEST_REPLICAS(layers, tickets_take_turns_in_a_round_too) {
    svmx_context *ctx = open_reading(setup, 2);
    svmx_kernel *ticket = test_kernel(ctx, source, "ticket");
    uint32_t *next = test_alloc(ctx, 4);
    uint32_t *seats = test_alloc(ctx, SIZE);
    uint32_t ones[N];
    for (size_t i = 0; i < N; i++)
        ones[i] = 1;
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_launch(ticket, d, LINE(N / 2),
                              ARGS(svmx_auto_in_round(next, 4, 0), svmx_auto_in_round(seats, SIZE, 0)),
                              NULL));
    assert_holds(ctx, seats, ones, SIZE);
    svmx_kernel_release(ticket);
    svmx_context_release(ctx);
}
