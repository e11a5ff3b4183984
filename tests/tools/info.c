#include "run.h"

#include <stdlib.h>
#include <string.h>

Test(info, json_matches_the_library) {
    json_t *document = run_tool_json(0, INFO, 2, "--strategy copy --contexts shared --device-memory 64M");
    const char *strategy, *reason, *name, *svm;
    json_int_t largest, memory, allocation, budget;
    cr_assert_eq(json_unpack(document, "{s:s, s:s, s:I, s:[{}, {s:s, s:s, s:I, s:I, s:I}!]}", "strategy",
                             &strategy, "reason", &reason, "largest_buffer", &largest, "devices", "name",
                             &name, "svm", &svm, "memory", &memory, "largest_allocation", &allocation,
                             "budget", &budget),
                 0);
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_context_info info;
    svmx_device_info device;
    assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
    assert_ok(svmx_device_get_info(ctx, 1, &device, sizeof device));
    cr_assert_str_eq(strategy, "copy");
    cr_assert_str_eq(reason, info.reason);
    cr_assert_str_eq(name, device.name);
    cr_assert_gt(largest, allocation);
    cr_assert(allocation > 0 && allocation <= memory);
    cr_assert_eq(budget, 64 << 20);
    cr_assert_eq(strcmp(svm, "none") != 0, test_driver_has(SVMX_STRATEGY_COARSE));
    svmx_context_release(ctx);
    json_decref(document);
}

Test(info, text_gives_the_strategy_and_each_device) {
    const char *text = run_tool(0, INFO, 3, "--strategy copy --contexts separate --device-memory 1536K");
    assert_contains(text, "copy, separate contexts");
    assert_contains(text, "Device 2: ");
    assert_contains(text, "1.5 MiB");
}

Test(info, says_why_there_is_no_analyzer) {
    setenv("SVMX_ANALYZE", "/no/such/tool", 1);
    assert_contains(run_tool(0, INFO, 1, ""), "none: SVMX_ANALYZE names /no/such/tool");
    json_t *document = run_tool_json(0, INFO, 1, "");
    cr_assert(json_is_null(json_object_get(document, "analyzer")));
    assert_contains(json_string_value(json_object_get(document, "no_analyzer")), "/no/such/tool");
    json_decref(document);
    setenv("SVMX_ANALYZE", "/bin/false", 1);
    assert_contains(run_tool(0, INFO, 1, ""), "false does not work");
}

Test(info, names_a_device_that_is_missing) {
    assert_contains(run_tool(1, INFO, 1, "--devices 99.0"), "99");
}

Test(options, help_version_and_mistakes) {
    static const char *const tools[] = {INFO, CHECK};
    for (size_t i = 0; i < 2; i++) {
        assert_contains(run_tool(0, tools[i], 1, "--help"), "--device-memory SIZE");
        assert_contains(run_tool(0, tools[i], 1, "--version"), svmx_version());
        assert_contains(run_tool(2, tools[i], 1, "--strategy best"), "not 'best'");
        assert_contains(run_tool(2, tools[i], 1, "--contexts all"), "not 'all'");
        assert_contains(run_tool(2, tools[i], 1, "--device-memory -1"), "not '-1'");
        assert_contains(run_tool(2, tools[i], 1, "--device-memory 99999999999T"), "not '99999999999T'");
        assert_contains(run_tool(2, tools[i], 1, "--unheard-of"), "--help");
        assert_contains(run_tool(2, tools[i], 1, "stray"), "'stray'");
    }
    assert_contains(run_tool(2, CHECK, 1, "--only merges,nothing"), "'nothing'");
    assert_contains(run_tool(2, CHECK, 1, "--count 0"), "not '0'");
    assert_contains(run_tool(2, CHECK, 1, "--steps 64"), "not '64'");
    assert_contains(run_tool(2, CHECK, 1, "--only fill --without fill"), "no check");
}
