/* Every suite runs to the end at a small size, and passes its own checks. Times are not judged. */
#include "layer/load.h"
#include "machine.h"
#include "report.h"
#include "suites.h"
#include "support/fixture.h"
#include "util.h"

#include <string.h>

static settings start(unsigned devices, size_t size) {
    json_decref(machine_open(test_devices(devices)));
    return (settings){.strategies = LIST(SVMX_STRATEGY_COPY),
                      .contexts = LIST(SVMX_CONTEXTS_SEPARATE),
                      .counts = LIST(devices),
                      .sizes = LIST(size),
                      .updates = {test_scale(2, 1), {100, EVERY_ELEMENT}},
                      .work = LIST(4),
                      .live = LIST(20),
                      .repeats = 1};
}

static void stop(void) {
    starpu_method_stop();
    session_close_all();
    machine_close();
}

static bool is(const json_t *row, const char *key, const char *text) {
    const char *value = json_string_value(json_object_get(row, key));
    return value && strcmp(value, text) == 0;
}

static double number(const json_t *row, const char *key) {
    const json_t *value = json_object_get(row, key);
    assert_that(json_is_number(value), "no %s in %s", key, json_dumps(row, 0));
    return json_number_value(value);
}

/* Returns the `count` rows of the suite `name`, each of which has the figure `key`. No row may have a
 * problem. */
static json_t *run(void (*suite)(const settings *), const settings *given, const char *name, size_t count,
                   const char *key) {
    report_start(false);
    suite(given);
    json_t *all = report_finish();
    json_t *own = json_array();
    size_t i;
    json_t *row;
    json_array_foreach(all, i, row) {
        assert_that(is(row, "status", "ok"), "%s", json_dumps(row, 0));
        if (is(row, "suite", name)) {
            number(row, key);
            json_array_append(own, row);
        }
    }
    json_decref(all);
    cr_assert_eq(json_array_size(own), count, "%zu rows of %s", json_array_size(own), name);
    return own;
}

static void check_round(const json_t *row) {
    double size = number(row, "size");
    if (is(row, "method", "single"))
        return;
    cr_assert(number(row, "bytes") > 0 && number(row, "floor_bytes") > 0 && number(row, "floor_ms") > 0);
    cr_assert_null(json_object_get(row, "late_bytes"));
    if (is(row, "method", "whole") || is(row, "method", "pipelined"))
        cr_assert_eq(number(row, "bytes"), 4 * size);
    if (is(row, "method", "logged"))
        cr_assert_eq(number(row, "bytes"), 4 * RECORD_BYTES * number(row, "updates"));
    if (is(row, "method", "scanned") || is(row, "method", "tracked")) {
        cr_assert(number(row, "held_over_size") >= 1);
        cr_assert(number(row, "kernel_ms") >= 0);
    }
    if (is(row, "pattern", "every"))
        cr_assert_eq(number(row, "floor_bytes"), 4 * size);
}

static void check_targets(settings given) {
    given.only = LIST(T_EXCHANGE, T_TRACKED, T_SCALING, T_LAUNCH);
    json_t *rows = run(suite_targets, &given, "targets", 8 + 2 + 2 + 5, "scale");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double excess = number(row, "measured") - number(row, "target");
        bool met = is(row, "relation", ">=") ? excess >= 0 : excess <= 0;
        cr_assert(is(row, "verdict", met ? "met" : "missed"));
    }
    json_decref(rows);
}

/* One test, because each new context builds the program again. */
Test(suites, on_two_devices) {
    settings given = start(2, test_scale(256 * KIB, 4 * KIB));
    given.patterns = LIST(PATTERN_UNIFORM, PATTERN_ZIPF, PATTERN_CLUSTERED);
    given.patterns.count = test_scale(3, 1);
    given.split = true;
    json_t *rows = run(suite_rounds, &given, "rounds", 7 * test_scale(4, 1), "vs_whole");
    for (size_t i = 0; i < json_array_size(rows); i++)
        check_round(json_array_get(rows, i));
    json_decref(rows);

    given.patterns = LIST(PATTERN_UNIFORM);
    rows = run(suite_transfer, &given, "transfer", TRANSFER_COUNT, "of_pinned");
    for (size_t i = 0; i < TRANSFER_COUNT; i++)
        cr_assert(number(json_array_get(rows, i), "bytes") >= (double)given.sizes.values[0]);
    json_decref(rows);

    json_decref(run(suite_accumulate, &given, "accumulate", given.updates.count, "vs_by_hand"));
    given.updates = LIST(100);
    json_decref(run(suite_small, &given, "small", 1, "launches"));
    json_decref(run(suite_arithmetic, &given, "arithmetic", 1, "projected_ms"));

    /* These are thousands of launches, which would take a simulator minutes. */
    if (test_scale(1, 0))
        check_targets(given);
    stop();
}

/* Shards of unequal size, and parcels of several pieces. */
Test(suites, baselines_on_three_devices) {
    settings given = start(3, test_scale(4 * MIB, 4 * KIB) + 4 * KIB);
    given.methods = LIST(M_WHOLE, M_PIPELINED, M_SPARSE, M_LOGGED);
    json_decref(run(suite_rounds, &given, "rounds", 4 * given.updates.count, "median_ms"));
    stop();
}

Test(suites, fine) {
    if (!test_driver_has(SVMX_STRATEGY_FINE))
        cr_skip_test("the driver lacks fine-grained SVM with atomics");
    settings given = start(2, 64 * KIB);
    json_decref(run(suite_fine, &given, "fine", given.updates.count, "over_raw"));
    stop();
}

Test(suites, starpu) {
    if (!HAVE_STARPU)
        cr_skip_test("built without StarPU");
    /* Where it keeps its measurements of the bus. */
    setenv("STARPU_HOME", WORK_DIR, 1);
    settings given = start(2, 64 * KIB);
    if (machine_device_id(0) == machine_device_id(1))
        cr_skip_test("StarPU needs two distinct devices");
    given.methods = LIST(M_STARPU);
    json_decref(run(suite_rounds, &given, "rounds", given.updates.count, "median_ms"));
    stop();
}

Test(suites, growth) {
    enum { PATTERNS = 7 };
    settings given = start(2, 4 * KIB);
    given.items = test_scale(true, false) ? LIST(3, 12) : LIST(1, 2);
    json_t *rows = run(suite_growth, &given, "growth", PATTERNS * given.items.count, "item_us");
    const json_t *window = json_array_get(rows, 1);
    cr_assert(is(window, "pattern", "window") && number(window, "peak_bytes") >= 4 * MIB);
    json_decref(rows);
    stop();
}

Test(suites, past_the_budget) {
    settings given = start(2, test_scale(16 * MIB, 256 * KIB));
    given.budget = given.sizes.values[0] / 4;
    json_t *rows = run(suite_stream, &given, "stream", 1, "over_slowest");
    cr_assert(number(json_array_get(rows, 0), "bytes") >= 2 * (double)given.sizes.values[0]);
    cr_assert(number(json_array_get(rows, 0), "held_bytes") <= (double)given.budget);
    json_decref(rows);

    given.budget = 0;
    given.updates = LIST(1000);
    rows = run(suite_sharded, &given, "sharded", 2, "m_updates_s");
    cr_assert(number(json_array_get(rows, 1), "held_over_size") < 1);
    json_decref(rows);
    stop();
}

Test(suites, past_the_allocation_limit) {
    layer_load("PROFILE=1.2 MEMORY=64M MAX_ALLOC=8M");
    settings given = start(2, 4 * KIB);
    given.only = LIST(T_LARGE);
    json_t *rows = run(suite_targets, &given, "targets", 1, "measured");
    cr_assert(is(json_array_get(rows, 0), "verdict", "met"));
    json_decref(rows);
    stop();
}
