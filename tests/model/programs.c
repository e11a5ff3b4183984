/* Seeded random programs, compared with the host model. svmx-check runs any number of the same ones. */
#include "layer/load.h"
#include "model/run.h"
#include "support/fixture.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct results {
    model_shape shape;
    model_tally tally;
    svmx_counters counters;
} results;

/* Runs `count` programs, and releases the context. Each test has seeds of its own. */
static results run_programs(svmx_context *ctx, unsigned features, size_t count) {
    static model_program program;
    static model_outcome outcome;
    model_rig rig;
    assert_ok(model_rig_open(&rig, ctx, "", test_scale((size_t)6 << 20, 2048)));
    model_u32 first = 0;
    for (const char *letter = criterion_current_test->name; *letter; letter++)
        first = model_hash(first, (model_u32)*letter);
    for (uint64_t seed = first; seed < first + count; seed++) {
        uint64_t steps = MODEL_ALL_STEPS;
        model_generate(&rig.shape, features, seed, &program);
        if (!model_run(&rig, &program, steps, &outcome)) {
            model_shrink(&rig, &program, &steps, &outcome);
            cr_assert_fail("seed %" PRIu64 ": %s%s", seed, outcome.cause, outcome.listing);
        }
    }
    results found = {rig.shape, outcome.tally, test_counters(ctx)};
    model_rig_close(&rig);
    svmx_context_release(ctx);
    return found;
}

static void assert_mostly_fitted(const results *found) {
    cr_assert_lt(found->tally.too_large * 10, found->tally.calls[MODEL_LAUNCH],
                 "so many launches were refused as too large that little was tested");
}

/* Fine has the fewest states, and is the one set-up that every run of the tests includes. */
TEST_SETUPS(programs, on_four_devices) {
    const size_t count = setup.strategy == SVMX_STRATEGY_FINE ? 100 : 250;
    results found = run_programs(test_open(setup, 4), MODEL_ALL_FEATURES, test_scale(count, 20));
    assert_mostly_fitted(&found);
    for (int call = 0; call < MODEL_CALLS && test_scale(true, false); call++) {
        bool absent = (call == MODEL_CHASE && !(found.shape.features & MODEL_BIT(MODEL_WITH_POINTERS))) ||
                      (call == MODEL_IMAGE && !(found.shape.features & MODEL_BIT(MODEL_WITH_IMAGES)));
        cr_assert(absent || found.tally.calls[call], "no program made call %d", call);
    }
    cr_assert((found.tally.conflicts && found.tally.overflows) || test_scale(false, true),
              "no program had a conflict, or none an overflow");
}

/* A program picks its own devices from the four above, but a sync and a split launch involve all there are.
 */
Test(programs, on_one_device) {
    run_programs(test_open(TEST_COPY, 1), MODEL_ALL_FEATURES, test_scale(60, 6));
}

Test(programs, on_two_devices) {
    run_programs(test_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2), MODEL_ALL_FEATURES,
                 test_scale(60, 6));
}

/* Some of the registered buffers are read-only. */
Test(programs, without_the_analyzer) {
    setenv("SVMX_ANALYZE", "off", 1);
    const unsigned features = MODEL_BIT(MODEL_WITH_AUTO) | MODEL_BIT(MODEL_WITH_REGISTER);
    const results found = run_programs(test_open(TEST_COPY, 2), features, test_scale(500, 6));
    cr_assert_gt(found.tally.calls[MODEL_AUTO], 0);
}

TEST_REPLICAS(programs, on_three_devices_with_a_tiny_budget) {
    svmx_context *ctx = test_open_with(setup, 3, (svmx_options){.device_memory = (size_t)256 << 10});
    results found = run_programs(ctx, MODEL_ALL_FEATURES & ~MODEL_BIT(MODEL_WITH_HINTS), test_scale(150, 6));
    assert_mostly_fitted(&found);
    cr_assert(found.counters.evictions || test_scale(false, true), "the budget forced no eviction");
}

/* The programs keep their promises, so checking must neither report anything nor change a result. */
TEST_STRATEGIES(programs, in_checking_mode) {
    svmx_context *ctx = test_open_with(setup, 2, (svmx_options){.check = SVMX_ON});
    results found = run_programs(ctx, MODEL_ALL_FEATURES, test_scale(60, 4));
    assert_mostly_fitted(&found);
}

Test(programs, with_pointers_in_checking_mode) {
    const test_setup fine = {SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED};
    results found = run_programs(test_open_with(fine, 2, (svmx_options){.check = SVMX_ON}),
                                 MODEL_BIT(MODEL_WITH_POINTERS), 30);
    cr_assert_gt(found.tally.calls[MODEL_CHASE], 0);
}

/* Tiny, unequal devices under the strict layer, which also delays commands and aborts on a missing wait. */
static void run_on_small_devices(const char *settings, test_setup setup) {
    const layer_control *layer = layer_load(settings);
    results found = run_programs(test_open(setup, 2), MODEL_ALL_FEATURES & ~MODEL_BIT(MODEL_WITH_HINTS), 80);
    assert_mostly_fitted(&found);
    cr_assert_gt(found.counters.evictions, 0);
    layer->check_leaks();
}

#define SMALL_DEVICES "DELAY=1 MEMORY=400K,1M MAX_ALLOC=64K,100K "

Test(programs, on_small_devices_without_svm) {
    run_on_small_devices(SMALL_DEVICES "PROFILE=1.2 NO_INT64_ATOMICS=1 NO_FP64=1",
                         (test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE});
}

/* Buffers above the allocation limit use copy, beside coarse ones. */
Test(programs, on_small_cards_with_coarse_svm) {
    run_on_small_devices(SMALL_DEVICES "VENDOR=nvidia",
                         (test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED});
}

/* With room for inboxes, their small merges are kernels. */
Test(programs, on_three_cards_with_wait_lists) {
    const layer_control *layer = layer_load("DELAY=1 VENDOR=nvidia");
    const results found = run_programs(test_open(TEST_COPY, 3), MODEL_ALL_FEATURES, test_scale(80, 20));
    assert_mostly_fitted(&found);
    layer->check_leaks();
}

Test(programs, on_small_cards_that_have_less_than_they_report) {
    run_on_small_devices("MEMORY=4M FREE_MEMORY=1M MAX_ALLOC=64K LAZY=1 VENDOR=amd",
                         (test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO});
}
