/* Who waits for whom. The layer holds a device's kernels back, so a call that wrongly waits for them hangs.
 */
#include "drivers.h"

#include <pthread.h>
#include <stdatomic.h>

enum { COUNT = 4096 };

TEST_SETUPS(waiting, launches_return_while_no_kernel_can_run) {
    const layer_control *layer = driver_load("");
    const rig r = rig_open(setup, 2);
    const words a = words_alloc(r, COUNT), b = words_alloc(r, COUNT), dropped = words_alloc(r, COUNT);
    ramp_on_host(r, a, 1);
    for (unsigned device = 0; device < 2; device++)
        layer->hold(queue_of(r, device));

    for (unsigned round = 0; round < 8; round++) {
        bump(r, round % 2, a, round);
        hit(r, 0, a, 100, round);
        hit(r, 1, a, 100, ~round);
        derive(r, round % 2, words_part(a, round, 1000), words_part(b, 3 * round, 1000));
    }
    derive(r, 1, a, dropped);
    words_free(r, dropped);
    assert_ok(svmx_copy(r.ctx, b.shared + 2000, a.shared, WORDS(100)));
    memcpy(b.model + 2000, a.model, WORDS(100));
    assert_ok(svmx_fill(r.ctx, a.shared, WORDS(10), "", 1));
    memset(a.model, 0, WORDS(10));
    assert_ok(svmx_prefetch(r.ctx, b.shared, b.size, SVMX_HOST));
    assert_ok(svmx_evict(r.ctx, a.shared, a.size, 0));
    cr_assert_eq(test_counters(r.ctx).launches, 0, "a kernel was not held back");

    for (unsigned device = 0; device < 2; device++)
        layer->let_go(queue_of(r, device));
    assert_words(r, a);
    assert_words(r, b);
    words_free(r, a);
    words_free(r, b);
    driver_close(layer, r);
}

typedef struct waiter {
    svmx_context *ctx;
    words range;
    svmx_event *event;
    enum { IN_MAP, IN_SYNC, IN_WAIT, IN_EVENT, IN_COPY, WAYS } way;
    svmx_status status;
    atomic_bool returned;
} waiter;

static void *wait_in_svmx(void *argument) {
    static uint32_t host[COUNT];
    waiter *w = argument;
    const words range = w->range;
    w->status = w->way == IN_MAP     ? svmx_map(w->ctx, range.shared, range.size, SVMX_READ)
                : w->way == IN_SYNC  ? svmx_sync(w->ctx)
                : w->way == IN_WAIT  ? svmx_wait(w->ctx, range.shared, range.size)
                : w->way == IN_EVENT ? svmx_event_wait(w->event)
                                     : svmx_copy(w->ctx, host, range.shared, range.size);
    w->returned = true;
    return NULL;
}

TEST_SETUPS(waiting, one_thread_holds_up_no_other) {
    const layer_control *layer = driver_load("");
    const rig r = rig_open(setup, 2);
    const words held = words_alloc(r, COUNT), other = words_alloc(r, COUNT), queued = words_alloc(r, COUNT);
    for (int way = 0; way < WAYS; way++) {
        waiter w = {.ctx = r.ctx, .range = held, .way = way};
        pthread_t thread;
        layer->hold(queue_of(r, 0));
        assert_ok(
            run_for(&w.event, r, "ramp", 0, svmx_overwrite(held.shared, held.size), U32(COUNT), U32(way)));
        cr_assert_eq(pthread_create(&thread, NULL, wait_in_svmx, &w), 0);
        while (layer->counts().waiting_threads == 0 || layer->counts().held_kernels == 0)
            usleep(100);

        bump(r, 0, queued, 1);
        bump(r, 1, other, 1);
        assert_words(r, other);
        cr_assert(!w.returned, "the waiter did not wait");

        layer->let_go(queue_of(r, 0));
        pthread_join(thread, NULL);
        cr_assert_eq(w.status, SVMX_OK);
        if (way == IN_MAP)
            assert_ok(svmx_unmap(r.ctx, held.shared));
        svmx_event_release(w.event);
        assert_words(r, queued);
        assert_ok(svmx_sync(r.ctx));
    }
    words_free(r, held);
    words_free(r, other);
    words_free(r, queued);
    driver_close(layer, r);
}

/* The waiter has taken on both devices' downloads, and is stuck at the first. */
Test(waiting, a_merge_hides_no_kernel_that_has_ended) {
    const layer_control *layer = driver_load("");
    const rig r = rig_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2);
    const words sum = words_alloc(r, 16), other = words_alloc(r, COUNT);
    waiter w = {.ctx = r.ctx, .range = sum, .way = IN_COPY};
    pthread_t thread;
    svmx_event *event;
    layer->hold(queue_of(r, 0));
    assert_ok(run_for(&event, r, "ramp", 1, svmx_overwrite(other.shared, other.size), U32(COUNT), U32(0)));
    for (unsigned device = 0; device < 2; device++)
        hit(r, device, sum, 100, device);
    cr_assert_eq(pthread_create(&thread, NULL, wait_in_svmx, &w), 0);
    while (layer->counts().waiting_threads == 0)
        usleep(100);
    for (int done = 0; !done; usleep(100))
        assert_ok(svmx_event_query(event, &done));
    cr_assert(!w.returned, "the waiter did not wait");

    layer->let_go(queue_of(r, 0));
    pthread_join(thread, NULL);
    cr_assert_eq(w.status, SVMX_OK);
    svmx_event_release(event);
    assert_words(r, sum);
    words_free(r, sum), words_free(r, other);
    driver_close(layer, r);
}
