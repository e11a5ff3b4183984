/* Events and waits. */
#include "common.h"

#include <time.h>

static uint64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec;
}

Test(events, of_untimed_launches_end_with_them) {
    const rig r = rig_open(TEST_COPY, 2);
    svmx_kernel *kernel =
        test_kernel(r.ctx, "kernel void k(global uint *a) { a[get_global_id(0)] += 1; }", "k");
    const unsigned devices[] = {1, SVMX_ALL_DEVICES};
    const words w = words_alloc(r, 256);
    for (size_t i = 0; i < LENGTH(devices); i++) {
        svmx_event *event;
        const svmx_arg all = svmx_sliced(svmx_write(w.shared, w.size), WORDS(1));
        assert_ok(svmx_launch_untimed(kernel, devices[i], &(svmx_grid){1, {256}, {16}}, &all, 1, &event));
        assert_ok(svmx_event_wait(event));
        cr_assert_eq(test_counters(r.ctx).launches, 1 + 2 * i);
        svmx_event_release(event);
    }
    for (size_t i = 0; i < w.count; i++)
        w.model[i] = 2;
    assert_words(r, w);
    svmx_kernel_release(kernel);
    words_free(r, w);
    rig_close(r);
}

TEST_STRATEGIES(events, tell_when_launches_ran) {
    const rig r = rig_on(test_open_with(setup, 2, (svmx_options){.timing = SVMX_ON}), "words.cl");
    const words w = words_alloc(r, 3);
    const uint64_t before = now();
    svmx_event *events[2];
    for (unsigned i = 0; i < 2; i++)
        assert_ok(run_for(&events[i], r, "spin", i, svmx_read(w.shared + i, 4),
                          svmx_overwrite(w.shared + i + 1, 4), U32(test_scale(10000000, 10000))));
    assert_ok(svmx_wait(r.ctx, w.shared + 2, 4));

    uint64_t start[2], end[2];
    for (unsigned i = 0; i < 2; i++) {
        int done = 0;
        assert_ok(svmx_event_query(events[i], &done));
        cr_assert(done);
        assert_ok(svmx_event_wait(events[i]));
        assert_ok(svmx_event_times(events[i], &start[i], &end[i]));
        cr_assert_lt(start[i], end[i]);
        svmx_event_release(events[i]);
    }
    /* Device clocks are only aligned with the host's, so a second either way still shows the right clock. */
    cr_assert(start[0] + 1000000000 > before && end[1] < now() + 1000000000);
    cr_assert(start[0] < start[1] && end[0] < end[1]);

    hit(r, 0, w, 10, 1);
    hit(r, 1, w, 10, 2);
    assert_ok(svmx_sync(r.ctx));
    const svmx_counters counters = test_counters(r.ctx);
    cr_assert_eq(counters.launches, 4);
    cr_assert_gt(counters.kernel_ns, 0);
    if (setup.strategy != SVMX_STRATEGY_FINE)
        cr_assert(counters.diff_ns > 0 && counters.transfer_ns > 0 && counters.apply_ns > 0);
    words_free(r, w);
    rig_close(r);
}

Test(events, of_an_empty_grid_end) {
    const rig r = rig_open(TEST_COPY, 1);
    const words w = words_alloc(r, 8);
    svmx_kernel *kernel;
    svmx_event *event;
    assert_ok(svmx_kernel_create(r.program, "ramp", &kernel));
    ramp(r, 0, w, 1);
    const svmx_arg args[] = {svmx_overwrite(w.shared, w.size), U32(8), U32(50)};
    assert_ok(svmx_launch(kernel, 0, &(svmx_grid){.dims = 2, .global = {8, 0}}, args, 3, &event));
    assert_ok(svmx_event_wait(event));
    assert_words(r, w);
    svmx_event_release(event);
    svmx_kernel_release(kernel);
    words_free(r, w);
    rig_close(r);
}
