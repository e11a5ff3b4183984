#include "run.h"

#include <stdlib.h>
#include <string.h>

#define ONE_COLUMN "--strategy copy --contexts shared --largest 2K "

static const char *result_of(json_t *document, const char *check) {
    const char *result = "missing";
    json_unpack(document, "{s:[{s:{s:{s:s}}}]}", "configurations", "checks", check, "result", &result);
    return result;
}

static const char *failure_text(json_t *document, const char *key) {
    const json_t *failures = json_object_get(document, "failures");
    const char *text = json_string_value(json_object_get(json_array_get(failures, 0), key));
    assert_that(text && json_array_size(failures) == 1, "there is not one failure with a %s", key);
    return text;
}

Test(check, passes_every_check) {
    /* Oclgrind reports a wait for an event that was failed on purpose as misuse, which would fail the run. */
    json_t *document =
        run_tool_json(0, CHECK, 2,
                      test_scale(true, false)
                          ? "--contexts shared --strategy auto --largest 2K --count 2"
                          : "--contexts shared --strategy auto --largest 2K --count 1 --without failures");
    json_t *checks, *cell;
    const char *name;
    cr_assert_eq(
        json_unpack(document, "{s:[{s:o}!], s:[!]}", "configurations", "checks", &checks, "failures"), 0);
    cr_assert_gt(json_object_size(checks), 30);
    json_object_foreach(checks, name, cell) {
        bool optional = strstr("atomics pointers images huge", name) != NULL;
        const char *result = result_of(document, name);
        cr_assert(strcmp(result, "passed") == 0 || (optional && json_object_get(cell, "reason")), "%s: %s",
                  name, result);
    }
    json_decref(document);
}

Test(check, shares_programs_among_jobs) {
    const char *text = run_tool(0, CHECK, 2, ONE_COLUMN "--only basics --count 5 --jobs 2");
    assert_contains(text, "| basics     | ok (5)");
    assert_contains(text, "Passed. 5 seeded programs");
}

Test(check, fails_if_nothing_could_run) {
    assert_contains(run_tool(1, CHECK, 2, "--strategy fine --contexts separate"), "none of the strategies");
}

Test(check, shrinks_a_failure_and_gives_a_command_that_repeats_it) {
    setenv("FAULT", "merge", 1);
    json_t *found = run_tool_json(1, FAULTY_CHECK, 2, ONE_COLUMN "--only basics --count 1000");
    assert_contains(failure_text(found, "cause"), "bytes are wrong");
    assert_contains(failure_text(found, "program"), "XOR");
    const char *options = failure_text(found, "repeat") + strlen("svmx-check "),
               *steps = strstr(options, "--steps ");
    assert_that(steps, "no steps in %s", options);
    cr_assert_leq(strlen(steps), strlen("--steps 10,20,30,40"), "not shrunk: %s", steps);

    json_t *again = run_tool_json(1, FAULTY_CHECK, 2, options);
    cr_assert_str_eq(failure_text(again, "program"), failure_text(found, "program"));
    json_decref(again);
    json_decref(found);
}

Test(check, outlives_a_crash) {
    setenv("FAULT", "crash", 1);
    json_t *document = run_tool_json(1, FAULTY_CHECK, 2, ONE_COLUMN "--only hints,fill --count 8");
    assert_contains(failure_text(document, "cause"), "crashed");
    assert_contains(failure_text(document, "program"), "prefetch");
    cr_assert_str_eq(result_of(document, "hints"), "failed");
    cr_assert_str_eq(result_of(document, "fill"), "passed");
    json_decref(document);
}

Test(check, ends_a_hang) {
    /* On a slow machine the timeout may strike before the fault does, which the report shows in the same way.
     */
    setenv("FAULT", "hang", 1);
    assert_contains(run_tool(1, FAULTY_CHECK, 2, ONE_COLUMN "--only hints --count 8 --timeout 5"), "it hung");
}

Test(check, fails_a_driver_that_claims_atomics_and_loses_updates) {
    if (!test_driver_has(SVMX_STRATEGY_FINE))
        cr_skip_test("the driver claims no atomics across devices");
    setenv("FAULT", "atomics", 1);
    assert_contains(run_tool(1, FAULTY_CHECK, 2, ONE_COLUMN "--only atomics"),
                    "claims atomics across devices");
}
