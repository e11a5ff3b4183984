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
    "kernel void looks(global uint *p, uint from) { atomic_add(&p[1 - from], p[from] + 1); }\n"
    "kernel void leans(global uint *p, uint by) { p[get_global_id(0)] = p[get_global_id(0) + by] + 1; }\n"
    "kernel void corner(global uint *p, uint k) { p[(k + get_global_id(1)) * 512 + k + get_global_id(0)]++; "
    "}\n";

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

Test(layers, a_race_between_groups_is_no_split) {
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *leans = test_kernel(ctx, source, "leans");
    const svmx_arg p = svmx_auto(test_alloc(ctx, SIZE), SIZE);
    assert_ok(svmx_prove(leans, SVMX_CAN_SPLIT, LINE(64), ARGS(p, U32(0))));
    assert_ok(svmx_prove(leans, SVMX_CAN_SPLIT, LINE(64), ARGS(p, U32(64))));
    assert_fails(svmx_prove(leans, SVMX_CAN_SPLIT, LINE(64), ARGS(p, U32(1))), SVMX_ERROR_UNSUPPORTED,
                 "line 8, `p`: work-groups may load what others store");
    svmx_kernel_release(leans);
    svmx_context_release(ctx);
}

Test(layers, a_whole_range_is_read_or_written_as_the_kernel_does) {
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *pass = test_kernel(ctx, source, "pass");
    uint32_t *to = test_alloc(ctx, 8);
    uint32_t *p = test_alloc(ctx, SIZE);
    const svmx_arg args[] = {svmx_auto_whole(p, SIZE), svmx_auto_whole(to, 8), U32(0)};
    assert_explains("automatic: read", pass, 1, LINE(16), args, 3);
    assert_explains("touches 2048 of 2048 bytes of `p`, 8 of 8 bytes of `to`", pass, 1, LINE(16), args, 3);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_launch(pass, d, &(svmx_grid){1, {1}}, args, 3, NULL));
    assert_holds(ctx, p, &(uint32_t){2}, 4);
    svmx_kernel_release(pass);
    svmx_context_release(ctx);
}

Test(layers, shrinking_boxes_leave_a_bounded_directory) {
    const size_t side = test_scale(200, 8);
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *corner = test_kernel(ctx, source, "corner");
    uint32_t *p = test_alloc(ctx, side * SIZE);
    for (uint32_t k = 0; k < side; k++) {
        assert_ok(svmx_launch(corner, k % 2, &(svmx_grid){2, {side - k, side - k}, {1, 1}},
                              ARGS(svmx_auto(p, side * SIZE), U32(k)), NULL));
        assert_ok(svmx_wait(ctx, p, side * SIZE));
        cr_assert_lt(test_counters(ctx).directory_entries, 300);
    }
    assert_ok(svmx_map(ctx, p, side * SIZE, SVMX_READ));
    for (size_t i = 0; i < side * N; i++)
        assert_that(p[i] == (i % N < side ? 1 + (i / N < i % N ? i / N : i % N) : 0), "word %zu is %u", i,
                    p[i]);
    assert_ok(svmx_unmap(ctx, p));
    svmx_kernel_release(corner);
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
