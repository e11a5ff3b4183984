/* svmx on the drivers of cards, each with the habits that its source shows. */
#include "drivers.h"

enum { COUNT = 1 << 16 };

static const test_setup coarse_shared = {SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED};

static words pointer_words(rig r, size_t count) {
    svmx_status status;
    const words w = {svmx_alloc(r.ctx, WORDS(count), SVMX_ALLOC_POINTERS, &status), calloc(count, WORDS(1)),
                     count, WORDS(count)};
    assert_ok(status);
    return w;
}

static svmx_strategy strategy_of(rig r, words w) {
    svmx_buffer_info info;
    assert_ok(svmx_buffer_get_info(r.ctx, w.shared, &info, sizeof info));
    return info.strategy;
}

static void overwrite_on_host(rig r, words w, uint32_t base) {
    assert_ok(svmx_map(r.ctx, w.shared, w.size, SVMX_OVERWRITE));
    for (uint32_t i = 0; i < w.count; i++)
        w.shared[i] = w.model[i] = base + i;
    assert_ok(svmx_unmap(r.ctx, w.shared));
}

/* The host and the devices take turns with parts of a buffer, which this frees. */
static void pass_around(rig r, words w) {
    const words middle = words_part(w, 1001, 3000), tail = words_part(w, COUNT - 5000, 5000);
    overwrite_on_host(r, middle, 1);
    for (uint32_t round = 0; round < 3; round++) {
        bump(r, round % r.devices, w, round);
        bump(r, (round + 1) % r.devices, w, round);
        assert_words(r, middle);
        overwrite_on_host(r, tail, round);
        assert_ok(svmx_map(r.ctx, middle.shared, middle.size, SVMX_WRITE));
        assert_ok(svmx_fill(r.ctx, w.shared + 8, WORDS(100), "", 1));
        assert_ok(svmx_wait(r.ctx, w.shared + 8, WORDS(100)));
        memset(w.model + 8, 0, WORDS(100));
        middle.shared[7] = middle.model[7] = round;
        assert_ok(svmx_unmap(r.ctx, middle.shared));
        for (unsigned device = 0; device < r.devices; device++)
            hit(r, device, w, 500, round + device);
    }
    assert_words(r, w);
    words_free(r, w);
}

static void use_svm(const char *driver, test_setup setup, unsigned devices) {
    const layer_control *layer = driver_load(driver);
    const rig r = rig_open(setup, devices);
    pass_around(r, words_alloc(r, COUNT));
    pass_around(r, pointer_words(r, COUNT));
    driver_close(layer, r);
}

Test(cards, an_apu_takes_parts_of_buffers) {
    use_svm("VENDOR=amd INTEGRATED=1", TEST_AUTO, 2);
}

Test(cards, rusticl_keeps_what_the_host_wrote) {
    use_svm("VENDOR=rusticl INTEGRATED=1", TEST_AUTO, 1);
    use_svm("VENDOR=rusticl", TEST_AUTO, 1);
    use_svm("VENDOR=rusticl", coarse_shared, 2);
}

/* Registered memory is pinned without the pages that it shares. */
Test(cards, nvidia_takes_short_rows_across_the_end_of_a_pin) {
    enum { LARGE = 1 << 20, ROWS = 64, PITCH = 32 };
    const layer_control *layer = driver_load("VENDOR=nvidia");
    const rig r = rig_open(TEST_COPY, 1);
    uint32_t *memory = aligned_alloc(1 << 16, WORDS(LARGE + (1 << 14)));
    const words w = {memory, calloc(LARGE + 2 * PITCH, WORDS(1)), LARGE + 2 * PITCH,
                     WORDS(LARGE + 2 * PITCH)};
    const words tail = words_part(w, w.count - ROWS * PITCH, ROWS * PITCH);
    const uint32_t column[ROWS] = {0};
    assert_ok(svmx_register(r.ctx, memory, w.size, 0));
    ramp_on_host(r, w, 1);
    bump(r, 0, w, 2);
    assert_ok(svmx_copy_2d(r.ctx, tail.shared, WORDS(PITCH), column, WORDS(1), WORDS(1), ROWS));
    for (size_t row = 0; row < ROWS; row++)
        tail.model[row * PITCH] = 0;
    bump(r, 0, w, 4);
    cr_assert_geq(test_counters(r.ctx).pinned_bytes, WORDS(LARGE) / 2);
    assert_words(r, w);
    words_free(r, w);
    free(memory);
    driver_close(layer, r);
}

/* The second buffer is allocated behind the first one's upload, in the same queue. */
Test(cards, nvidia_waits_for_an_upload_that_an_allocation_follows) {
    const layer_control *layer = driver_load("VENDOR=nvidia");
    const rig r = rig_open(TEST_COPY, 1);
    const words busy = words_alloc(r, 64), from = words_alloc(r, 1024), to = words_alloc(r, 1024);
    ramp_on_host(r, from, 1);
    ramp(r, 0, busy, 0);
    layer->hold(NULL);
    bump(r, 0, busy, 1);
    assert_ok(svmx_prefetch(r.ctx, from.shared, from.size, 0));
    derive(r, 0, from, to);
    layer->let_go(NULL);
    assert_words(r, to);
    words_free(r, busy), words_free(r, from), words_free(r, to);
    driver_close(layer, r);
}

/* The hold keeps the first launch, and so its sub-buffer, alive while the others are queued. */
Test(cards, nvidia_takes_overlapping_ranges_of_one_replica) {
    const layer_control *layer = driver_load("VENDOR=nvidia");
    const rig r = rig_open(TEST_COPY, 1);
    const words w = words_alloc(r, COUNT);
    bump(r, 0, w, 1);
    assert_ok(svmx_sync(r.ctx));
    layer->hold(queue_of(r, 0));
    for (uint32_t i = 1; i <= 3; i++)
        bump(r, 0, words_part(w, 1024 * i, 4096), i);
    layer->let_go(queue_of(r, 0));
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}

Test(cards, old_rusticl_is_right_in_a_shared_context) {
    static const char *const drivers[] = {"VENDOR=old-rusticl", "VENDOR=old-rusticl INTEGRATED=1"};
    for (size_t i = 0; i < LENGTH(drivers); i++) {
        const layer_control *layer = driver_load(drivers[i]);
        const rig r = rig_open(TEST_COPY, 2);
        pass_around(r, words_alloc(r, COUNT));
        driver_close(layer, r);
    }
}

Test(cards, rusticl_cards_do_not_pay_for_each_other) {
    static const size_t budgets[] = {[SVMX_CONTEXTS_AUTO] = 32 << 20, [SVMX_CONTEXTS_SHARED] = 4 << 20};
    driver_load("VENDOR=rusticl MEMORY=10M,40M");
    for (svmx_contexts contexts = SVMX_CONTEXTS_AUTO; contexts <= SVMX_CONTEXTS_SHARED; contexts++) {
        svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, contexts}, 2);
        svmx_device_info second;
        assert_ok(svmx_device_get_info(ctx, 1, &second, sizeof second));
        cr_assert_eq(second.budget, budgets[contexts]);
        cr_assert(strstr(info_of(ctx).reason, "on every device"));
        svmx_context_release(ctx);
    }
}

static void step_down(const char *driver, const char *why) {
    const layer_control *layer = driver_load(driver);
    const rig r = rig_open(TEST_AUTO, 1);
    const svmx_context_info info = info_of(r.ctx);
    cr_assert(info.largest_svm == 0 && strstr(info.reason, why), "%s", info.reason);
    const words plain = words_alloc(r, COUNT);
    ramp_on_host(r, plain, 1);
    hit(r, 0, plain, 100, 1);
    assert_words(r, plain);
    cr_assert_eq(strategy_of(r, plain), SVMX_STRATEGY_COPY);
    cr_assert(layer->counts().hidden_bytes == 0 && layer->counts().bytes_restaged == 0);
    const words pointers = pointer_words(r, COUNT);
    cr_assert_eq(strategy_of(r, pointers), SVMX_STRATEGY_COARSE);
    pass_around(r, pointers);
    pass_around(r, plain);
    driver_close(layer, r);

    const rig forced = rig_open(coarse_shared, 1);
    const words w = words_alloc(forced, COUNT);
    cr_assert_eq(strategy_of(forced, w), SVMX_STRATEGY_COARSE);
    pass_around(forced, w);
    driver_close(layer, forced);
}

Test(cards, auto_steps_down_where_svm_costs_more) {
    step_down("VENDOR=nvidia", "pins as much host memory");
    step_down("VENDOR=amd", "stages each SVM copy");
    step_down("VENDOR=intel", "as much host memory again");
}

Test(cards, all_that_arc_takes_is_counted) {
    const layer_control *layer = driver_load("VENDOR=intel MEMORY=65536G");
    const rig r = rig_open(coarse_shared, 1);
    const words w = words_alloc(r, COUNT);
    svmx_device_info device;
    ramp_on_host(r, w, 1);
    bump(r, 0, w, 1);
    assert_words(r, w);
    assert_ok(svmx_device_get_info(r.ctx, 0, &device, sizeof device));
    cr_assert_geq(layer->counts().hidden_bytes, w.size);
    cr_assert_eq(test_counters(r.ctx).pinned_bytes, layer->counts().hidden_bytes);
    cr_assert_eq(layer->peak_memory(0), device.peak, "staging took memory on the card");
    cr_assert_lt(device.budget, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE));
    words_free(r, w);
    driver_close(layer, r);
}

Test(cards, that_lock_each_other_out_get_a_context_each) {
    const layer_control *layer = driver_load("VENDOR=nvidia TAKE_TURNS=1 PROBE_LIMIT=0");
    rig r = rig_open(TEST_AUTO, 2);
    svmx_status status;
    cr_assert(info_of(r.ctx).contexts == SVMX_CONTEXTS_SEPARATE &&
                  strstr(info_of(r.ctx).reason, "one at a time"),
              "%s", info_of(r.ctx).reason);
    const words held = words_alloc(r, COUNT), other = words_alloc(r, COUNT);
    layer->hold(queue_of(r, 0));
    ramp(r, 0, held, 1);
    ramp(r, 1, other, 2);
    assert_words(r, other);
    layer->let_go(queue_of(r, 0));
    pass_around(r, held);
    words_free(r, other);
    cr_assert_null(svmx_alloc(r.ctx, 4, SVMX_ALLOC_POINTERS, &status));
    assert_fails(status, SVMX_ERROR_UNSUPPORTED, "set SVMX_CONTEXTS=shared");
    driver_close(layer, r);

    r = rig_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED}, 2);
    pass_around(r, pointer_words(r, COUNT));
    driver_close(layer, r);
}

Test(cards, the_setting_that_an_error_names_gives_pointers) {
    const layer_control *layer = driver_load("VENDOR=amd");
    svmx_context *ctx = test_open(TEST_AUTO, 2);
    svmx_status status;
    cr_assert_null(svmx_alloc(ctx, 4, SVMX_ALLOC_POINTERS, &status));
    assert_fails(status, SVMX_ERROR_UNSUPPORTED, "SVMX_STRATEGY=coarse and SVMX_CONTEXTS=shared");
    svmx_context_release(ctx);
    const rig r = rig_open(coarse_shared, 2);
    pass_around(r, pointer_words(r, COUNT));
    driver_close(layer, r);
}

Test(cards, are_tried_only_where_it_can_matter) {
    static const struct {
        const char *driver;
        svmx_options options;
    } cases[] = {
        {"VENDOR=nvidia", {.devices = "0.0,0.0"}},
        {"VENDOR=nvidia", {.contexts = SVMX_CONTEXTS_SHARED}},
        {"VENDOR=nvidia", {.contexts = SVMX_CONTEXTS_SEPARATE}},
        {"VENDOR=nvidia PLATFORM=0,1"},
        {"VENDOR=nvidia,native", {.devices = "all"}},
        {"VENDOR=amd"},
        {"VENDOR=intel INTEGRATED=1"},
        {"PROFILE=coarse"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const layer_control *layer = driver_load(cases[i].driver);
        svmx_context *ctx;
        assert_ok(svmx_context_create(&cases[i].options, &ctx));
        cr_assert_eq(layer->counts().kernels, 0, "case %zu ran a trial", i);
        svmx_context_release(ctx);
    }
}

Test(cards, stay_together_if_the_trial_fails) {
    const layer_control *layer = driver_load("VENDOR=nvidia TAKE_TURNS=1");
    for (uint64_t nth = 1; nth < 9; nth++) {
        layer->fail(LAYER_FAULT_ENQUEUE, nth);
        svmx_context *ctx = test_open(TEST_AUTO, 2);
        cr_assert(info_of(ctx).contexts == SVMX_CONTEXTS_SHARED && strstr(info_of(ctx).reason, "failed"));
        svmx_context_release(ctx);
        layer->check_leaks();
    }
}

/* The first card's pack goes to the reader beside the merge, which also clears a report of conflicts there.
 */
Test(cards, apply_compared_stores_only_once_they_have_arrived) {
    enum { STORES = 100, GAP = 37 };
    const layer_control *layer = driver_load("VENDOR=nvidia DELAY=1");
    const rig r = rig_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2);
    const words w = words_alloc(r, STORES * GAP), seen = words_alloc(r, w.count);
    for (uint32_t round = 1; round <= 8; round++) {
        memset(w.model, 0, w.size);
        assert_ok(svmx_fill(r.ctx, w.shared, w.size, "", 1));
        for (unsigned device = 2; device-- > 0;) {
            assert_ok(run(r, "put", device, svmx_update(w.shared, w.size, SVMX_STORE, SVMX_U8),
                          U32(4 * device), U32(4 * GAP), U32(STORES), U32(1), U32(round)));
            for (size_t i = 0; i < STORES; i++)
                w.model[i * GAP + device] = round;
        }
        derive(r, 1, w, seen);
        assert_words(r, seen);
    }
    words_free(r, w);
    words_free(r, seen);
    driver_close(layer, r);
}
