/* Copies between the cards of separate contexts, on the imitation of ROCm. */
#include "drivers.h"

/* More than a short transfer, which may go through the host for its own reasons. */
enum { COUNT = 1 << 18 };

/* What the driver moved for one device to read another's buffer. */
static layer_counts hand_over(const layer_control *layer, rig r, unsigned from, unsigned to) {
    const words a = words_alloc(r, COUNT), b = words_alloc(r, COUNT);
    ramp(r, from, a, 7);
    layer->reset();
    derive(r, to, words_part(a, 128, COUNT - 128), words_part(b, 0, COUNT - 128));
    assert_ok(svmx_sync(r.ctx));
    const layer_counts moved = layer->counts();
    assert_words(r, b);
    words_free(r, a);
    words_free(r, b);
    return moved;
}

static void assert_route(const layer_control *layer, rig r, unsigned from, unsigned to, bool direct) {
    const layer_counts moved = hand_over(layer, r, from, to);
    const size_t size = WORDS(COUNT - 128);
    cr_assert(moved.bytes_on_devices == (direct ? size : 0) && moved.bytes_to_host == (direct ? 0 : size),
              "from %u to %u, %ju bytes went between the cards and %ju to the host", from, to,
              (uintmax_t)moved.bytes_on_devices, (uintmax_t)moved.bytes_to_host);
}

Test(peers, copy_directly_and_others_through_the_host) {
    setenv("POCL_DEVICES", "pthread pthread pthread", 1);
    const layer_control *layer = driver_load("VENDOR=amd PEERS=1,1,0");
    const rig r = rig_open(TEST_AUTO, 3);
    cr_assert_eq(info_of(r.ctx).contexts, SVMX_CONTEXTS_SEPARATE);
    for (unsigned from = 0; from < 3; from++)
        for (unsigned to = 0; to < 3; to++)
            if (from != to)
                assert_route(layer, r, from, to, from < 2 && to < 2);
    cr_assert_eq(test_counters(r.ctx).bytes_between_devices, 2 * WORDS(COUNT - 128));
    driver_close(layer, r);
}

Test(peers, exchange_the_packs_of_a_merge) {
    const layer_control *layer = driver_load("VENDOR=amd DELAY=3");
    const rig r = rig_open(TEST_AUTO, 2);
    const words w = words_alloc(r, COUNT);
    layer->reset();
    for (unsigned device = 0; device < 2; device++)
        hit(r, device, w, 4 * COUNT, device);
    assert_ok(svmx_sync(r.ctx));
    cr_assert_geq(test_counters(r.ctx).bytes_between_devices, w.size);
    cr_assert_lt(layer->counts().bytes_to_host, w.size / 4);
    assert_all_see(r, w.shared, w.model, w.size);
    words_free(r, w);
    driver_close(layer, r);
}

Test(peers, send_rectangles_through_the_host) {
    enum { PITCH = 512, WIDTH = 384 };
    const layer_control *layer = driver_load("VENDOR=amd");
    const rig r = rig_open(TEST_AUTO, 2);
    const words a = words_alloc(r, COUNT), b = words_alloc(r, COUNT);
    ramp(r, 0, a, 1);
    ramp(r, 1, b, 2);
    assert_ok(svmx_prefetch(r.ctx, b.shared, b.size, 0));
    assert_ok(
        svmx_copy_2d(r.ctx, b.shared, WORDS(PITCH), a.shared, WORDS(PITCH), WORDS(WIDTH), COUNT / PITCH));
    for (size_t row = 0; row < COUNT; row += PITCH)
        memcpy(b.model + row, a.model + row, WORDS(WIDTH));
    assert_ok(svmx_sync(r.ctx));
    layer->reset();
    bump(r, 1, b, 1);
    assert_ok(svmx_sync(r.ctx));
    cr_assert_eq(layer->counts().bytes_to_host, b.size / PITCH * WIDTH);
    assert_words(r, b);
    words_free(r, a);
    words_free(r, b);
    driver_close(layer, r);
}

Test(peers, are_not_used_where_that_cannot_work) {
    static const struct {
        const char *driver;
        test_setup setup;
    } cases[] = {
        {"VENDOR=amd LOSES_PEER_COPIES=1"},
        {"VENDOR=amd", {SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE}},
        {"VENDOR=amd,nvidia PLATFORM=0,1"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const layer_control *layer = driver_load(cases[i].driver);
        svmx_context *ctx;
        assert_ok(svmx_context_create(&(svmx_options){.strategy = cases[i].setup.strategy,
                                                      .contexts = cases[i].setup.contexts,
                                                      .devices = "all"},
                                      &ctx));
        const rig r = rig_on(ctx, "words.cl");
        assert_route(layer, r, 0, 1, false);
        driver_close(layer, r);
    }
}

Test(peers, a_failed_trial_loses_nothing) {
    const layer_control *layer = driver_load("VENDOR=amd");
    for (layer_fault kind = LAYER_FAULT_ALLOCATION; kind <= LAYER_FAULT_COMMAND; kind++) {
        for (uint64_t nth = 1; nth <= 2; nth++) {
            layer->fail(kind, nth);
            const rig r = rig_open(TEST_AUTO, 2);
            assert_route(layer, r, 1, 0, false);
            assert_route(layer, r, 0, 1, true);
            driver_close(layer, r);
        }
    }
}

Test(peers, report_a_failed_copy) {
    const layer_control *layer = driver_load("VENDOR=amd");
    const rig r = rig_open(TEST_AUTO, 2);
    const words w = words_alloc(r, COUNT);
    ramp(r, 1, w, 1);
    ramp(r, 0, w, 2);
    assert_ok(svmx_sync(r.ctx));
    layer->fail(LAYER_FAULT_COMMAND, 1);
    assert_ok(svmx_prefetch(r.ctx, w.shared, w.size, 1));
    cr_assert_eq(svmx_sync(r.ctx), SVMX_ERROR_DEVICE);
    cr_assert_str_eq(layer->counts().last_fault, "clEnqueueCopyBufferP2PAMD");
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}
