/* No call that waits for a device or a compiler is made under the context's lock. */
#include "drivers.h"

#include <pthread.h>
#include <stdatomic.h>

static svmx_context *watched;
static atomic_uint waits;

static void *take_the_lock(void *unused) {
    svmx_buffer_info info;
    (void)svmx_buffer_get_info(watched, &waits, &info, sizeof info);
    return unused;
}

/* Another thread can take the lock unless this one has it. */
static void expect_no_lock(const char *what) {
    pthread_t thread;
    const struct timespec until = {.tv_sec = time(NULL) + 30};
    assert_that(pthread_create(&thread, NULL, take_the_lock, NULL) == 0, "no thread");
    if (pthread_timedjoin_np(thread, NULL, &until) != 0) {
        fprintf(stderr, "a thread waits for a %s under the lock\n", what);
        abort();
    }
    waits++;
}

/* Outgrows staging, pins, merges, and frees memory and a program while a kernel cannot end. */
static void work(const char *driver, test_setup setup) {
    const layer_control *layer = driver_load(driver);
    const rig r = rig_open(setup, 2);
    watched = r.ctx;
    layer->on_block(expect_no_lock);
    const words held = words_alloc(r, 100);
    for (size_t count = 1000; count < 2000000; count *= 10) {
        const words w = words_alloc(r, count);
        svmx_kernel *unused = test_kernel(r.ctx, "kernel void unused(void) {}", "unused");
        ramp_on_host(r, w, 1);
        for (unsigned device = 0; device < 2; device++)
            hit(r, device, w, 1000, device);
        bump(r, 1, w, 1);
        assert_words(r, w);
        assert_ok(svmx_sync(r.ctx));

        layer->hold(queue_of(r, 0));
        bump(r, 0, held, 1);
        while (layer->counts().held_kernels == 0)
            usleep(100);
        words_free(r, w);
        svmx_kernel_release(unused);
        cr_assert_gt(layer->counts().held_kernels, 0);
        layer->let_go(queue_of(r, 0));
    }
    assert_words(r, held);
    words_free(r, held);
    assert_ok(svmx_sync(r.ctx));
    layer->on_block(NULL);
    cr_assert_gt(waits, 0);
    driver_close(layer, r);
}

Test(lock, is_free_while_nvidia_frees) {
    work("VENDOR=nvidia FREES_WAIT=1 PROBE_LIMIT=0", TEST_COPY);
    work("VENDOR=nvidia FREES_WAIT=1 PROBE_LIMIT=0",
         (test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED});
}

Test(lock, is_free_while_rocm_maps_staging) {
    work("VENDOR=amd PROBE_LIMIT=0 DELAY=1", TEST_AUTO);
}

Test(lock, is_free_on_arc) {
    work("VENDOR=intel PROBE_LIMIT=0", TEST_AUTO);
}

Test(lock, is_free_while_remote_queues_run_dry) {
    work("VENDOR=remote DRIVER_VERSION=10.0 PROBE_LIMIT=0", TEST_COPY);
}

Test(lock, frees_that_are_put_off_stay_within_the_budget) {
    enum { BUDGET = 256 << 10, BUFFERS = 24 };
    const layer_control *layer = driver_load("VENDOR=nvidia FREES_WAIT=1 DELAY=1 PROBE_LIMIT=0");
    const rig r = rig_on(test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = BUDGET}), "words.cl");
    words w[BUFFERS];
    for (unsigned i = 0; i < 3 * BUFFERS; i++) {
        if (i < BUFFERS)
            w[i] = words_alloc(r, 3000 + 7919 * i % 30000);
        bump(r, i % 5 == 0, w[i % BUFFERS], i);
    }
    for (unsigned i = 0; i < BUFFERS; i++) {
        assert_words(r, w[i]);
        words_free(r, w[i]);
    }
    cr_assert(layer->peak_memory(0) <= BUDGET && layer->peak_memory(1) <= BUDGET);
    driver_close(layer, r);
}

typedef struct gate {
    const layer_control *layer;
    cl_command_queue queue;
} gate;

static void *let_go_once_awaited(void *argument) {
    const gate *self = argument;
    while (self->layer->counts().waiting_threads == 0)
        usleep(100);
    usleep(20000);
    self->layer->let_go(self->queue);
    return NULL;
}

Test(lock, registered_memory_is_unpinned_when_it_is_handed_back) {
    enum { COUNT = 1 << 20 };
    const layer_control *layer = driver_load("VENDOR=nvidia FREES_WAIT=1 PROBE_LIMIT=0");
    const rig r = rig_open(TEST_COPY, 1);
    const words w = {calloc(COUNT, WORDS(1)), calloc(COUNT, WORDS(1)), COUNT, WORDS(COUNT)};
    const words held = words_alloc(r, 100);
    gate shut = {layer, queue_of(r, 0)};
    pthread_t thread;
    bump(r, 0, held, 1);
    assert_ok(svmx_register(r.ctx, w.shared, w.size, 0));
    bump(r, 0, w, 1);
    assert_words(r, w);
    assert_ok(svmx_evict(r.ctx, w.shared, w.size, 0));
    assert_ok(svmx_sync(r.ctx));
    layer->hold(shut.queue);
    bump(r, 0, held, 1);
    cr_assert_eq(pthread_create(&thread, NULL, let_go_once_awaited, &shut), 0);
    const layer_counts before = layer->counts();
    assert_ok(svmx_free(r.ctx, w.shared));
    const layer_counts after = layer->counts();
    cr_assert_lt(after.live_objects - after.live_events, before.live_objects - before.live_events);
    pthread_join(thread, NULL);
    words_free(r, held);
    free(w.shared);
    free(w.model);
    driver_close(layer, r);
}
