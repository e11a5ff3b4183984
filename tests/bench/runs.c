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

Test(suites, rounds_on_two_devices) {
    settings given = start(2, test_scale(256 * KIB, 4 * KIB));
    given.patterns = LIST(PATTERN_UNIFORM, PATTERN_ZIPF, PATTERN_CLUSTERED);
    given.patterns.count = test_scale(3, 1);
    given.split = true;
    json_t *rows = run(suite_rounds, &given, "rounds", 7 * test_scale(4, 1), "vs_whole");
    for (size_t i = 0; i < json_array_size(rows); i++)
        check_round(json_array_get(rows, i));
    json_decref(rows);
    stop();
}

/* Shards of unequal size, and parcels of several pieces. */
Test(suites, baselines_on_three_devices) {
    settings given = start(3, test_scale(4 * MIB, 4 * KIB) + 4 * KIB);
    given.methods = LIST(M_WHOLE, M_PIPELINED, M_SPARSE, M_LOGGED);
    json_decref(run(suite_rounds, &given, "rounds", 4 * given.updates.count, "median_ms"));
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

Test(suites, sharded) {
    settings given = start(2, test_scale(16 * MIB, 256 * KIB));
    given.updates = LIST(1000);
    json_t *rows = run(suite_sharded, &given, "sharded", 2, "m_updates_s");
    cr_assert(number(json_array_get(rows, 1), "held_over_size") < 1);
    json_decref(rows);
    stop();
}

/* With three devices, one has two neighbours, and the bands are unequal. Every tactic runs and is checked. */
static void run_app(unsigned which, size_t versions, double plain_commands) {
    settings given = start(3, 0);
    given.apps = LIST(which);
    given.sides = LIST(64);
    given.steps = (unsigned)test_scale(12, 2);
    given.contexts = LIST(SVMX_CONTEXTS_SEPARATE, SVMX_CONTEXTS_SHARED);
    given.contexts.count = test_scale(2, 1);
    given.versions = LIST(V_PLAIN, V_HAND, V_DEEP, V_SVMX, V_PROGRAM);
    given.versions.count -= which != A_STENCIL;
    json_t *rows = run(suite_apps, &given, "apps", 1 + versions * given.contexts.count, "step_us");
    cr_assert_eq(number(json_array_get(rows, 0), "commands"), plain_commands);
    for (size_t i = 1; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        cr_assert(number(row, "over_plain") > 0 && number(row, "bytes") > 0 && number(row, "commands") >= 3);
        if (!is(row, "version", "svmx"))
            continue;
        cr_assert(number(row, "over_hand") > 0);
        /* Far less than an array travels, so the arguments are tight. */
        assert_that(number(row, "bytes") < 64 * 64 * 4, "%s", json_dumps(row, 0));
    }
    json_decref(rows);
    stop();
}

Test(suites, stencil) {
    run_app(A_STENCIL, 3, 1);
}

Test(suites, conjugate_gradients) {
    run_app(A_CG, 2, 5);
}

Test(suites, particle_in_cell) {
    run_app(A_PIC, 2, 3);
}

Test(suites, search) {
    run_app(A_BFS, 2, 4);
}

Test(suites, scaling_needs_devices_that_compute_side_by_side) {
    settings given = start(2, 8 * KIB);
    given.apps = LIST(A_STENCIL);
    given.counts = LIST(2);
    given.steps = 2;
    report_start(false);
    suite_scaling(&given);
    json_t *rows = report_finish();
    cr_assert_eq(json_array_size(rows), 4);
    const bool two = machine_physical_count(2) == 2;
    for (size_t i = 0; i < 4; i++) {
        const json_t *row = json_array_get(rows, i);
        assert_that(is(row, "status", i < 2 || two ? "ok" : "skipped"), "%s", json_dumps(row, 0));
        if (i < 2 || two)
            cr_assert_float_eq(number(row, "efficiency") * number(row, "step_us") /
                                   number(json_array_get(rows, i % 2), "step_us"),
                               1, 1e-9);
    }
    json_decref(rows);
    stop();
}

Test(suites, a_lone_card_gets_a_simulated_plot) {
    layer_load("VENDOR=nvidia");
    setenv("SVMX_TEST_DEVICES", "0.0", 1);
    settings given = start(1, 64 * KIB);
    given.apps = LIST(A_STENCIL);
    given.contexts = LIST(SVMX_CONTEXTS_SHARED);
    given.counts = LIST(2);
    given.steps = 4;
    given.plot = "unused.svg";
    json_t *rows = run(suite_apps, &given, "simulated", 6, "step_ms");
    for (size_t i = 0; i < 6; i++) {
        const json_t *row = json_array_get(rows, i);
        const double step = number(row, "step_ms");
        cr_assert_float_eq(number(row, "kernels_ms") + number(row, "own_ms") + number(row, "transfers_ms") +
                               number(row, "host_ms") + number(row, "latency_ms"),
                           step, step * 1e-9);
        if (is(row, "link", "real"))
            cr_assert_float_eq(number(row, "error") + 1, step / number(row, "measured_ms"), 1e-9);
        else
            cr_assert_float_eq(number(row, "efficiency"),
                               number(json_array_get(rows, i % 3), "step_ms") / step, 1e-9);
    }
    json_decref(rows);
    stop();
}
