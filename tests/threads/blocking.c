/* Who waits for whom. A user event holds a range back for as long as the test likes, so a call that wrongly
 * waits for it hangs, and the alarm ends the test. */
#include "counting.h"

#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { SIZE = COUNTED * sizeof(uint32_t), PATIENCE_SECONDS = 300 };

typedef struct waiter {
    svmx_context *ctx;
    uint32_t *range; /* NULL to wait in a sync. */
    svmx_status status;
    atomic_bool returned;
} waiter;

static void *wait_for_the_range(void *argument) {
    waiter *w = argument;
    w->status = w->range ? svmx_map(w->ctx, w->range, SIZE, SVMX_READ) : svmx_sync(w->ctx);
    w->returned = true;
    return NULL;
}

static cl_event hold_back(svmx_context *ctx, uint32_t *range) {
    svmx_opencl cl;
    svmx_lease *lease;
    assert_ok(svmx_device_get_opencl(ctx, 0, &cl, sizeof cl));
    assert_ok(svmx_acquire(ctx, 0, svmx_write(range, SIZE), &lease));
    cl_event gate = clCreateUserEvent(cl.context, NULL);
    assert_ok(svmx_release(ctx, lease, &gate, 1));
    return gate;
}

static void launch_beside_a_waiter(svmx_context *ctx, svmx_kernel *kernel, bool in_map) {
    uint32_t *held = test_alloc(ctx, SIZE), *other = test_alloc(ctx, SIZE), ones[COUNTED];
    for (size_t i = 0; i < COUNTED; i++)
        ones[i] = 1;
    cl_event gate = hold_back(ctx, held);
    svmx_event *behind;
    assert_ok(count(kernel, 0, svmx_write(held, SIZE), &behind));

    waiter w = {.ctx = ctx, .range = in_map ? held : NULL};
    pthread_t thread;
    assert_that(pthread_create(&thread, NULL, wait_for_the_range, &w) == 0, "cannot start a thread");
    usleep(100000); /* Lets the waiter get into its call. The test holds either way. */
    assert_ok(count(kernel, 1, svmx_write(other, SIZE), NULL));
    assert_holds(ctx, other, ones, SIZE);
    int done = 1;
    assert_ok(svmx_event_query(behind, &done));
    assert_that(!done && !w.returned, "the range was not held back");

    clSetUserEventStatus(gate, CL_COMPLETE);
    pthread_join(thread, NULL);
    assert_that(w.status == SVMX_OK, "the waiter got %s", svmx_status_name(w.status));
    assert_holds(ctx, held, ones, SIZE);
    if (in_map)
        assert_ok(svmx_unmap(ctx, held));
    svmx_event_release(behind);
    clReleaseEvent(gate);
    assert_ok(svmx_sync(ctx));
}

TEST_STRATEGIES(blocking, a_waiting_thread_holds_up_no_launch) {
    test_skip_on_oclgrind("Oclgrind takes calls from one thread at a time");
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = counting_kernel(ctx);
    alarm(PATIENCE_SECONDS);
    launch_beside_a_waiter(ctx, kernel, true);
    launch_beside_a_waiter(ctx, kernel, false);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
