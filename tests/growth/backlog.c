/* A program that runs ahead of its devices is held back, unless they are waiting for it. */
#include "common.h"

#include <CL/cl.h>

enum { LAUNCHES = 12000, MOST_IN_FLIGHT = 4500 };

/* So that the host is ahead. */
static const char slow[] = "kernel void slow(global uint *p, uint loops) {\n"
                           "    uint x = p[1];\n"
                           "    for (uint i = 0; i < loops; i++)\n"
                           "        x = (x ^ x >> 15) * 2654435761u + i;\n"
                           "    p[1] = x;\n"
                           "    p[0]++;\n"
                           "}\n";

static void run_slow(svmx_kernel *kernel, void *pointer, size_t size, uint32_t loops) {
    assert_ok(test_launch(kernel, 0, 1, svmx_write(pointer, size), svmx_value(&loops, sizeof loops)));
}

TEST_STRATEGIES(backlog, of_launches_is_bounded_while_a_map_is_open) {
    test_skip_on_oclgrind("it runs each kernel as it is queued");
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, slow, "slow");
    uint32_t *words = test_alloc(ctx, 64);
    assert_ok(svmx_map(ctx, words + 8, 4, SVMX_WRITE));
    for (size_t i = 0; i < LAUNCHES; i++) {
        run_slow(kernel, words, 8, i ? 0 : 200000000);
        assert_that(test_counters(ctx).live_events <= MOST_IN_FLIGHT, "launch %zu is too far ahead", i);
    }
    assert_ok(svmx_unmap(ctx, words + 8));
    cr_assert_eq(word_at(ctx, words), LAUNCHES);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(backlog, of_freed_buffers_is_bounded) {
    test_skip_on_oclgrind("it runs each kernel as it is queued");
    svmx_context *ctx = test_open(setup, 1);
    svmx_kernel *kernel = test_kernel(ctx, slow, "slow");
    for (size_t i = 0; i < 24; i++) {
        void *words = test_alloc(ctx, 16 * MIB);
        assert_that(i - test_counters(ctx).launches <= 5, "buffer %zu is too far ahead", i);
        run_slow(kernel, words, 16 * MIB, i ? 0 : 200000000);
        assert_ok(svmx_free(ctx, words));
    }
    cr_assert_leq(peak_of(ctx, 0), 6 * 16 * MIB);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* Every launch follows a lease that ends with a user event, which is set only after the last. */
TEST_STRATEGIES(backlog, gives_way_to_a_user_event) {
    test_skip_on_oclgrind("its clFlush blocks on a user event");
    svmx_context *ctx = test_open(setup, 1);
    svmx_kernel *bump = bump_kernel(ctx);
    uint32_t *word = test_alloc(ctx, 4);
    svmx_opencl cl;
    svmx_lease *lease;
    assert_ok(svmx_device_get_opencl(ctx, 0, &cl, sizeof cl));
    cl_event gate = clCreateUserEvent(cl.context, NULL);
    assert_ok(svmx_acquire(ctx, 0, svmx_write(word, 4), &lease));
    assert_ok(svmx_release(ctx, lease, &gate, 1));
    for (size_t i = 0; i < LAUNCHES; i++)
        assert_ok(test_launch(bump, 0, 1, svmx_write(word, 4)));
    cr_assert_eq(test_counters(ctx).launches, 0);
    cr_assert_eq(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    cr_assert_eq(word_at(ctx, word), LAUNCHES);
    clReleaseEvent(gate);
    svmx_kernel_release(bump);
    svmx_context_release(ctx);
}
