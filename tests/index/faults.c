/* What takes the strict layer to see: who waits for whom, and what follows a failed command. */
#include "common.h"
#include "layer/load.h"

static const test_setup separate = {SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE};

static cl_command_queue queue_of(svmx_context *ctx, unsigned device) {
    svmx_opencl objects;
    assert_ok(svmx_device_get_opencl(ctx, device, &objects, sizeof objects));
    return objects.queue;
}

/* A launch that waited would hang here. */
Test(index_faults, a_repeated_launch_does_not_wait, .timeout = 120) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    sparse job = sparse_make(test_open(separate, 2), 4096, 20, 1);
    for (unsigned round = 0; round < 4; round++) {
        if (round == 2) {
            assert_ok(svmx_sync(job.ctx));
            for (unsigned d = 0; d < 2; d++)
                layer->hold(queue_of(job.ctx, d));
        }
        assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
        assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
    }
    for (unsigned d = 0; d < 2; d++)
        layer->let_go(queue_of(job.ctx, d));
    sparse_assert_right(&job);
    sparse_release(&job);
}

Test(index_faults, gathers_that_run_ahead_share_their_memory, .timeout = 120) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    sparse job = sparse_make(test_open(separate, 2), 4096, 1, 3);
    size_t held[2];
    for (unsigned d = 0; d < 2; d++)
        layer->hold(queue_of(job.ctx, d));
    for (unsigned round = 0; round < 12; round++) {
        assert_ok(svmx_gather(job.ctx, SVMX_ALL_DEVICES, job.y, job.x, 4 * job.rows, 4, job.columns + round,
                              SVMX_U32, job.rows));
        held[round > 0] = device_info(job.ctx, 0).held;
    }
    for (unsigned d = 0; d < 2; d++)
        layer->let_go(queue_of(job.ctx, d));
    cr_assert_leq(held[1], 2 * held[0]);
    for (size_t i = 0; i < job.rows; i++)
        job.model_y[i] = job.model_x[job.model_columns[11 + i]];
    sparse_assert_right(&job);
    sparse_release(&job);
}

/* Whether it holds them, or says that it cannot. */
static bool holds_or_fails(svmx_context *ctx, const void *range, const void *expected, size_t size) {
    if (svmx_map(ctx, range, size, SVMX_READ) != SVMX_OK)
        return false;
    assert_that(memcmp(range, expected, size) == 0, "wrong data was passed off as good");
    assert_ok(svmx_unmap(ctx, range));
    return true;
}

static bool multiply(sparse *job) {
    (void)sparse_multiply(job, SVMX_ALL_DEVICES);
    return holds_or_fails(job->ctx, job->y, job->model_y, 4 * job->rows);
}

static bool gather(sparse *job) {
    if (svmx_gather(job->ctx, SVMX_ALL_DEVICES, job->y, job->x, 4 * job->rows, 4, job->columns, SVMX_U32,
                    job->rows) == SVMX_OK)
        for (size_t i = 0; i < job->rows; i++)
            job->model_y[i] = job->model_x[job->model_columns[i]];
    return holds_or_fails(job->ctx, job->y, job->model_y, 4 * job->rows);
}

/* The table does not change between the failure and the next try, so nothing else makes svmx pack again. */
Test(index_faults, a_failure_is_reported_and_the_next_try_is_right) {
    static const layer_fault kinds[] = {LAYER_FAULT_COMMAND, LAYER_FAULT_ENQUEUE, LAYER_FAULT_ALLOCATION};
    static bool (*const steps[])(sparse *) = {multiply, gather};
    const layer_control *layer = layer_load("PROFILE=1.2");
    sparse job = sparse_make(test_open(separate, 2), 4096, 20, 2);
    size_t failures = 0;
    cr_assert(multiply(&job));
    for (size_t i = 0; i < COUNT(kinds) * COUNT(steps); i++) {
        bool hit = true;
        for (uint64_t nth = 1; hit; nth++) {
            test_put(job.ctx, job.columns, job.model_columns, 4);
            assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
            assert_ok(svmx_sync(job.ctx));
            const uint64_t faults = layer->counts().faults;
            layer->fail(kinds[i / COUNT(steps)], nth);
            failures += !steps[i % COUNT(steps)](&job);
            (void)svmx_sync(job.ctx);
            layer->fail(kinds[i / COUNT(steps)], 0);
            hit = layer->counts().faults > faults;
            assert_that(steps[i % COUNT(steps)](&job), "after fault %zu of case %zu: %s", (size_t)nth, i,
                        svmx_error_message());
        }
    }
    cr_assert_gt(failures, 20);
    sparse_release(&job);
}
