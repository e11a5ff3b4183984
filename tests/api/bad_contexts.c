/* Contexts and programs that cannot be made. */
#include "common.h"

#include <unistd.h>

static void assert_not_created(const svmx_options *options, svmx_status status, const char *cause) {
    svmx_context *ctx = NULL;
    assert_fails(svmx_context_create(options, &ctx), status, cause);
    cr_assert_null(ctx);
}

Test(bad_contexts, no_platform) {
    char empty[] = "/tmp/svmx-no-drivers-XXXXXX";
    cr_assert_not_null(mkdtemp(empty));
    setenv("OCL_ICD_VENDORS", empty, 1);
    unsetenv("OCL_ICD_FILENAMES");
    svmx_context *ctx;
    const svmx_status status = svmx_context_create(NULL, &ctx);
    rmdir(empty);
    assert_fails(status, SVMX_ERROR_NO_DEVICE, "platform");
}

Test(bad_contexts, no_matching_device) {
    assert_not_created(&(svmx_options){.devices = "0.97"}, SVMX_ERROR_NO_DEVICE, "0.97");
    assert_not_created(&(svmx_options){.devices = "0.0,97.0"}, SVMX_ERROR_NO_DEVICE, "97.0");
    assert_not_created(&(svmx_options){.devices = test_devices(SVMX_MAX_DEVICES + 1)}, SVMX_ERROR_INVALID,
                       "31");
}

Test(bad_contexts, no_gpu) {
    svmx_context *ctx;
    assert_ok(svmx_context_create(&(svmx_options){.devices = "all"}, &ctx));
    bool has_gpu = false;
    for (unsigned i = 0; i < svmx_device_count(ctx); i++) {
        svmx_device_info info;
        assert_ok(svmx_device_get_info(ctx, i, &info, sizeof info));
        has_gpu |= strcmp(info.type, "gpu") == 0;
    }
    svmx_context_release(ctx);
    if (has_gpu)
        cr_skip_test("the driver has a GPU");
    assert_not_created(&(svmx_options){.devices = "gpu"}, SVMX_ERROR_NO_DEVICE, "gpu");
}

Test(bad_contexts, absent_strategy) {
    svmx_options options = {.strategy = SVMX_STRATEGY_FINE, .devices = test_devices(2)};
    /* No driver shares one allocation between contexts. */
    if (test_driver_has(SVMX_STRATEGY_FINE))
        options.contexts = SVMX_CONTEXTS_SEPARATE;
    assert_not_created(&options, SVMX_ERROR_UNSUPPORTED, "fine");
    options.strategy = SVMX_STRATEGY_COARSE;
    if (!test_driver_has(SVMX_STRATEGY_COARSE))
        assert_not_created(&options, SVMX_ERROR_UNSUPPORTED, "coarse");
}

Test(bad_contexts, bad_variables) {
    static const char *const cases[][2] = {
        {"SVMX_STRATEGY", "fastest"},   {"SVMX_CONTEXTS", "both"},     {"SVMX_DEVICES", "tpu"},
        {"SVMX_DEVICES", "0."},         {"SVMX_DEVICES", ",0.0"},      {"SVMX_DEVICES", "0.0x"},
        {"SVMX_DEVICES", "-1.0"},       {"SVMX_DEVICES", "0.0,,0.0"},  {"SVMX_DEVICE_MEMORY", "lots"},
        {"SVMX_DEVICE_MEMORY", "-1"},   {"SVMX_DEVICE_MEMORY", "12Q"}, {"SVMX_DEVICE_MEMORY", "99999999999G"},
        {"SVMX_PINNED_MEMORY", "1..5"}, {"SVMX_CHECK", "maybe"},       {"SVMX_STATS", "2"},
        {"SVMX_TIMING", "%s%n"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        assert_not_created(NULL, SVMX_ERROR_INVALID, cases[i][0]);
        assert_not_created(NULL, SVMX_ERROR_INVALID, cases[i][1]);
        unsetenv(cases[i][0]);
    }
}

Test(bad_contexts, bad_options) {
    assert_not_created(&(svmx_options){.strategy = (svmx_strategy)9}, SVMX_ERROR_INVALID, "strategy");
    assert_not_created(&(svmx_options){.contexts = (svmx_contexts)9}, SVMX_ERROR_INVALID, "contexts");
    assert_not_created(&(svmx_options){.check = (svmx_switch)9}, SVMX_ERROR_INVALID, "check");
    assert_not_created(&(svmx_options){.size = 3}, SVMX_ERROR_INVALID, "size");
    assert_fails(svmx_context_create(NULL, NULL), SVMX_ERROR_INVALID, "null");
    assert_fails(svmx_sync(NULL), SVMX_ERROR_INVALID, "null");
    svmx_context_release(NULL);
    svmx_program_release(NULL);
    svmx_kernel_release(NULL);
    svmx_merge_release(NULL);
    svmx_event_release(NULL);
}

Test(bad_contexts, bad_programs) {
    const rig r = rig_open(TEST_COPY, 2);
    svmx_program *program = NULL;
    svmx_kernel *kernel = NULL;
    const char *const source = "kernel void k(global int *p) {\n\n    *p = no_such_name;\n}\n";
    assert_fails(svmx_program_build(r.ctx, source, NULL, &program), SVMX_ERROR_BUILD, "no_such_name");
    cr_assert(strstr(svmx_error_message(), ":3:"), "the log has the wrong line: %s", svmx_error_message());
    assert_fails(svmx_program_build(r.ctx, NULL, NULL, &program), SVMX_ERROR_INVALID, "source");
    assert_fails(svmx_kernel_create(r.program, "no_such_kernel", &kernel), SVMX_ERROR_INVALID,
                 "no_such_kernel");
    assert_fails(svmx_kernel_create(r.program, NULL, &kernel), SVMX_ERROR_INVALID, "name");
    cr_assert(!program && !kernel);
    rig_close(r);
}
