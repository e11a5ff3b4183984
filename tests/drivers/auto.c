/* What `auto` picks on each vendor's GPUs, and that the pick works there. */
#include "drivers.h"

typedef struct pick {
    const char *driver;
    svmx_strategy strategy;
    svmx_contexts contexts;
    const char *why;
} pick;

static void assert_pick(svmx_context *ctx, pick wanted) {
    const svmx_context_info info = info_of(ctx);
    assert_that(info.strategy == wanted.strategy && info.contexts == wanted.contexts &&
                    strstr(info.reason, wanted.why),
                "on %s, auto took %s in %s contexts: %s", wanted.driver, svmx_strategy_name(info.strategy),
                info.contexts == SVMX_CONTEXTS_SHARED ? "shared" : "separate", info.reason);
}

Test(auto, keeps_a_cards_data_on_the_card) {
    static const pick picks[] = {
        {"", SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED, "atomics"},
        {"PROFILE=fine", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED, "atomics"},
        {"PROFILE=native,coarse", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED, "device 1"},
        {"PROFILE=native,1.2", SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SHARED, "device 1"},
        {"PROFILE=no-svm", SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SHARED, "SVM"},
        {"PROFILE=1.2", SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SHARED, "SVM"},
        {"VENDOR=amd", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE, "host memory"},
        {"VENDOR=amd PROFILE=native", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE, "bus"},
        {"VENDOR=amd INTEGRATED=1", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED, "atomics"},
        {"VENDOR=intel", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE, "host memory"},
        {"VENDOR=intel INTEGRATED=1,0", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE, "host memory"},
        {"VENDOR=intel PROFILE=no-svm", SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE, "host memory"},
        {"VENDOR=nvidia", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED, "atomics"},
    };
    for (size_t i = 0; i < LENGTH(picks); i++) {
        const layer_control *layer = driver_load(picks[i].driver);
        svmx_context *ctx = test_open(TEST_AUTO, 2);
        assert_pick(ctx, picks[i]);
        svmx_context_release(ctx);
        layer->check_leaks();
    }
}

Test(auto, avoids_svm_that_a_shared_context_would_put_on_the_host) {
    driver_load("VENDOR=amd");
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED}, 2);
    assert_pick(ctx, (pick){"AMD", SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SHARED, "host memory"});
    svmx_context_release(ctx);
    ctx = test_open(TEST_AUTO, 1);
    assert_pick(ctx, (pick){"one AMD GPU", SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED, "atomics"});
    svmx_context_release(ctx);
}

/* PoCL 3.1 advertises atomics of all-devices scope, and cannot compile them. Later versions can. */
Test(auto, takes_fine_on_an_integrated_gpu_only_if_its_atomics_build) {
    const layer_control *layer = driver_load("VENDOR=intel INTEGRATED=1 PROFILE=native");
    const rig r = rig_open(TEST_AUTO, 2);
    const svmx_context_info info = info_of(r.ctx);
    cr_assert(info.strategy == SVMX_STRATEGY_FINE || strstr(info.reason, "scope"), "%s", info.reason);
    const words bins = words_alloc(r, 100);
    for (unsigned device = 0; device < 2; device++)
        hit(r, device, bins, 5000, device);
    assert_words(r, bins);
    words_free(r, bins);
    driver_close(layer, r);
}

Test(auto, prefers_a_gpu_to_a_cpu) {
    driver_load("VENDOR=native,nvidia");
    svmx_context *ctx = NULL;
    svmx_device_info device;
    assert_ok(svmx_context_create(NULL, &ctx));
    assert_ok(svmx_device_get_info(ctx, 0, &device, sizeof device));
    cr_assert(svmx_device_count(ctx) == 1 && device.device_index == 1 && strcmp(device.type, "gpu") == 0);
    svmx_context_release(ctx);
}

static void run_on(const char *driver) {
    const layer_control *layer = driver_load(driver);
    const rig r = rig_open(TEST_AUTO, 2);
    /* Large enough for pinned transfers. */
    const words a = words_alloc(r, 3 << 18), b = words_alloc(r, 1000);
    ramp_on_host(r, a, 7);
    for (unsigned round = 0; round < 3; round++) {
        bump(r, round % 2, words_part(a, 33 * round, 1000), round);
        for (unsigned device = 0; device < 2; device++)
            hit(r, device, a, round == 1 ? 1 << 19 : 100, round + device);
        derive(r, round % 2, words_part(a, 64 + round, b.count), b);
    }
    assert_words(r, a);
    assert_words(r, b);
    words_free(r, a);
    words_free(r, b);
    driver_close(layer, r);
}

Test(auto, works_on_nvidia) {
    run_on("VENDOR=nvidia DELAY=1");
}

Test(auto, works_on_intel) {
    run_on("VENDOR=intel DELAY=2");
}

Test(auto, works_on_cards_of_two_kinds) {
    run_on("VENDOR=nvidia,amd PROFILE=1.2,fine DELAY=3");
}

/* NVIDIA's driver fails a launch that has a cl_mem where the kernel once had SVM. */
Test(auto, mixes_svm_and_buffers_in_one_argument_on_nvidia) {
    const layer_control *layer = driver_load("VENDOR=nvidia");
    const rig r = rig_open(TEST_AUTO, 2);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "ramp", &kernel));
    const words buffers[] = {{svmx_alloc(r.ctx, WORDS(1), SVMX_ALLOC_POINTERS, NULL)}, words_alloc(r, 1000)};
    for (uint32_t round = 0; round < 4; round++) {
        const words w = buffers[round % 2];
        svmx_buffer_info info;
        assert_ok(svmx_buffer_get_info(r.ctx, w.shared, &info, sizeof info));
        cr_assert_eq(info.strategy, round % 2 ? SVMX_STRATEGY_COPY : SVMX_STRATEGY_COARSE);
        assert_ok(test_launch(kernel, 0, ITEMS, svmx_overwrite(w.shared, WORDS(1)), U32(1), U32(round)));
        assert_holds(r.ctx, w.shared, &round, sizeof round);
    }
    svmx_kernel_release(kernel);
    words_free(r, buffers[0]);
    words_free(r, buffers[1]);
    driver_close(layer, r);
}
