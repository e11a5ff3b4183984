/* A short program on one card asks no more of the driver than a plain one would. */
#include "drivers.h"

enum { COUNT = 1 << 16, STEPS = 3 };

static const char source[] = "kernel void twice(global const uint *in, global uint *out) {\n"
                             "    out[get_global_id(0)] = 2 * in[get_global_id(0)] + get_group_id(1);\n"
                             "}\n"
                             "kernel void count(global const uint *in, global uint *bins) {\n"
                             "    atomic_add(&bins[in[get_global_id(0)] % get_global_size(0)], 1);\n"
                             "}\n";

static void short_program(const char *name, bool updates) {
    static uint32_t expected[COUNT];
    const layer_control *layer = driver_load("VENDOR=nvidia");
    svmx_context *ctx = test_open(TEST_AUTO, 1);
    layer_counts made = layer->counts();
    cr_assert(made.builds == 0 && made.chances[LAYER_FAULT_ALLOCATION] == 0 &&
              made.chances[LAYER_FAULT_ENQUEUE] == 0);

    svmx_kernel *kernel = test_kernel(ctx, source, name);
    uint32_t *in = test_alloc(ctx, WORDS(COUNT)), *out = test_alloc(ctx, WORDS(COUNT));
    for (uint32_t i = 0; i < COUNT; i++) {
        in[i] = out[i] = i;
        expected[i] = updates ? i + STEPS : 2 * i;
    }
    cr_assert_eq(layer->counts().chances[LAYER_FAULT_ALLOCATION], 0);
    for (int step = 0; step < STEPS; step++)
        assert_ok(test_launch(kernel, SVMX_ALL_DEVICES, COUNT, svmx_sliced(svmx_read(in, WORDS(COUNT)), 4),
                              updates ? svmx_update(out, WORDS(COUNT), SVMX_ADD, SVMX_U32)
                                      : svmx_sliced(svmx_overwrite(out, WORDS(COUNT)), 4)));
    assert_holds(ctx, out, expected, sizeof expected);
    cr_assert_leq(test_counters(ctx).pinned_bytes, 3 * WORDS(COUNT));
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);

    made = layer->counts();
    cr_assert_eq(made.builds, 1);
    cr_assert_eq(made.kernels, STEPS);
    cr_assert_eq(layer->peak_memory(0), 2 * WORDS(COUNT));
    cr_assert(made.bytes_to_device == (1 + updates) * WORDS(COUNT) && made.bytes_to_host == WORDS(COUNT) &&
              made.bytes_on_devices == 0);
    layer->check_leaks();
}

Test(first_run, builds_and_holds_only_what_the_user_asked_for) {
    short_program("twice", false);
    short_program("count", true);
}

Test(first_run, likewise_without_the_analyzer) {
    setenv("SVMX_ANALYZE", "off", 1);
    short_program("twice", false);
    short_program("count", true);
}

Test(first_run, one_device_merges_once_downloads_have_cost_more_than_a_build) {
    enum { LARGE = 4 << 20, WHOLE_ROUNDS = 16 };
    const layer_control *layer = driver_load("VENDOR=nvidia PROBE_LIMIT=0");
    const rig r = rig_open(TEST_AUTO, 1);
    const words w = words_alloc(r, LARGE);
    for (uint32_t round = 0; round < WHOLE_ROUNDS + 2; round++) {
        layer->reset();
        hit(r, 0, w, 10, round);
        assert_ok(svmx_map(r.ctx, w.shared, w.size, SVMX_READ));
        assert_ok(svmx_unmap(r.ctx, w.shared));
        const layer_counts made = layer->counts();
        cr_assert_eq(made.builds, round == WHOLE_ROUNDS, "round %u", round);
        cr_assert(round < WHOLE_ROUNDS ? made.bytes_to_host == w.size : made.bytes_to_host < w.size / 64);
    }
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}
