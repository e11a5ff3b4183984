/* Weights, measured speed, chunks, progress and cancel. */
#include "common.h"

#include <pthread.h>

enum { N = 240 };

static const svmx_grid line = {1, {N}, {4}};

Test(schedules, shares_follow_weights) {
    static const struct {
        double weights[3];
        size_t chunk, counts[3];
    } cases[] = {
        {{1, 2, 3}, 0, {40, 80, 120}},         {{0, 5, 0}, 0, {0, N, 0}},
        {{1e308, 0, 1e308}, 0, {120, 0, 120}}, {{1e-9, 1, 1}, 0, {0, 120, 120}},
        {{1, 2, 3}, 1, {40, 80, 120}},         {{0, 1, 3}, 30, {0, 60, 180}},
        {{1, 1, 1}, SIZE_MAX, {80, 80, 80}},
    };
    svmx_context *ctx = test_open(TEST_COPY, 3);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *marks = test_alloc(ctx, 4 * N);
    for (size_t c = 0; c < COUNT(cases); c++) {
        size_t counts[3];
        assert_ok(
            svmx_launch_split(kernel, &line, ARGS(svmx_sliced(svmx_write(marks, 4 * N), 4), device_tag()),
                              &(svmx_schedule){.weights = cases[c].weights, .chunk = cases[c].chunk}, NULL));
        count_marks(ctx, marks, N, counts);
        cr_assert_arr_eq(counts, cases[c].counts, sizeof counts, "case %zu: %zu, %zu, %zu", c, counts[0],
                         counts[1], counts[2]);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* One device does thousands of times the other's work, so no load on the machine can hide which is slower. */
Test(schedules, shares_start_equal_and_leave_a_slow_device) {
    static const char source[] = "kernel void mark(global uint *out, uint tag, uint work) {\n"
                                 "    uint x = tag;\n"
                                 "    for (uint i = 0; i < work; i++) x = (x ^ x >> 7) * 2654435761u;\n"
                                 "    out[get_global_id(0)] += x ? tag : 0;\n"
                                 "}\n";
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "mark");
    uint32_t *marks = test_alloc(ctx, 4 * N);
    const uint32_t work[] = {(uint32_t)test_scale(200000, 300), 0};
    const svmx_arg each[] = {svmx_value(&work[0], 4), svmx_value(&work[1], 4)};
    size_t counts[3] = {N};
    for (int i = 0; i < 50 && counts[0] > N / 4; i++) {
        assert_ok(svmx_launch(
            kernel, SVMX_ALL_DEVICES, &line,
            ARGS(svmx_sliced(svmx_write(marks, 4 * N), 4), device_tag(), svmx_per_device(each)), NULL));
        count_marks(ctx, marks, N, counts);
        cr_assert_eq(counts[0] + counts[1], N);
        cr_assert(i >= 3 || counts[0] == N / 2, "a border moved after %d launches", i);
    }
    cr_assert(counts[0] > 0 && counts[0] <= N / 4, "the slow device has %zu items", counts[0]);
    svmx_context_release(ctx);
    svmx_kernel_release(kernel);
}

typedef struct watcher {
    svmx_context *ctx;
    size_t done, calls, stop_at;
    uint32_t *marks;
} watcher;

static int watch(void *user, size_t done, size_t total) {
    watcher *seen = user;
    uint32_t last;
    assert_that(total == N && done > seen->done && done <= N, "%zu of %zu after %zu", done, total,
                seen->done);
    assert_ok(svmx_copy(seen->ctx, &last, seen->marks + done - 1, sizeof last));
    assert_that(last != 0, "index %zu is not finished", done - 1);
    seen->done = done;
    return ++seen->calls == seen->stop_at;
}

TEST_STRATEGIES(schedules, progress_is_exact_and_can_cancel) {
    static const struct {
        size_t chunk, stop_at, calls, done;
    } cases[] = {{100, 0, 3, N}, {50, 2, 2, 96}, {0, 0, 30, N}, {120, 2, 2, N}};
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *marks = test_alloc(ctx, 4 * N);
    for (size_t c = 0; c < COUNT(cases); c++) {
        watcher seen = {ctx, .stop_at = cases[c].stop_at, .marks = marks};
        svmx_event *event;
        const svmx_status status = svmx_launch_split(
            kernel, &line, ARGS(svmx_sliced(svmx_write(marks, 4 * N), 4), device_tag()),
            &(svmx_schedule){.chunk = cases[c].chunk, .progress = watch, .user = &seen}, &event);
        if (cases[c].done == N) {
            int done;
            assert_ok(status);
            assert_ok(svmx_event_query(event, &done));
            cr_assert(done);
            svmx_event_release(event);
        } else {
            assert_fails(status, SVMX_ERROR_CANCELLED, "96 of 240");
            cr_assert_null(event);
        }
        size_t counts[3];
        count_marks(ctx, marks, N, counts);
        cr_assert(seen.calls == cases[c].calls && seen.done == cases[c].done, "case %zu", c);
        cr_assert_eq(counts[0] + counts[1], seen.done);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

typedef struct worker {
    svmx_context *ctx;
    svmx_kernel *kernel;
    uint32_t items;
} worker;

static void *launch_many(void *user) {
    enum { ROUNDS = 20 };
    const worker *me = user;
    uint32_t *sum = test_alloc(me->ctx, 4);
    for (int i = 0; i < ROUNDS; i++)
        assert_ok(svmx_launch(me->kernel, SVMX_ALL_DEVICES, &(svmx_grid){1, {me->items}, {4}},
                              ARGS(svmx_update(sum, 4, SVMX_ADD, SVMX_U32)), NULL));
    assert_holds(me->ctx, sum, &(uint32_t){ROUNDS * me->items * me->items}, 4);
    return NULL;
}

Test(schedules, threads_share_a_kernel) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel =
        test_kernel(ctx, "kernel void k(global uint *p) { atomic_add(p, get_global_size(0)); }", "k");
    worker workers[] = {{ctx, kernel, 16}, {ctx, kernel, 16}, {ctx, kernel, 24}};
    pthread_t threads[COUNT(workers)];
    for (size_t i = 0; i < COUNT(workers); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, launch_many, &workers[i]), 0);
    for (size_t i = 0; i < COUNT(workers); i++)
        pthread_join(threads[i], NULL);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
