/* Options, and what the library tells about itself. */
#include "common.h"

#include <stdio.h>

static svmx_context_info context_info(svmx_context *ctx) {
    svmx_context_info info;
    assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
    return info;
}

Test(info, names_and_version) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", SVMX_VERSION_MAJOR, SVMX_VERSION_MINOR, SVMX_VERSION_PATCH);
    cr_assert_str_eq(svmx_version(), version);
    cr_assert_not_null(svmx_error_message());
    cr_assert_str_eq(svmx_status_name(SVMX_OK), "SVMX_OK");
    cr_assert_str_eq(svmx_status_name(SVMX_ERROR_BUSY), "SVMX_ERROR_BUSY");
    cr_assert_str_eq(svmx_status_name(SVMX_ERROR_CHECK), "SVMX_ERROR_CHECK");
    cr_assert_not_null(svmx_status_name((svmx_status)1000));
    cr_assert_str_eq(svmx_strategy_name(SVMX_STRATEGY_AUTO), "auto");
    cr_assert_str_eq(svmx_strategy_name(SVMX_STRATEGY_COARSE), "coarse");
    cr_assert_not_null(svmx_strategy_name((svmx_strategy)1000));
}

Test(info, variables_apply_unless_an_option_is_set) {
    setenv("SVMX_DEVICES", test_devices(3), 1);
    setenv("SVMX_STRATEGY", "copy", 1);
    setenv("SVMX_CONTEXTS", "separate", 1);
    setenv("SVMX_DEVICE_MEMORY", "48M", 1);
    svmx_context *ctx;
    svmx_device_info device;
    assert_ok(svmx_context_create(NULL, &ctx));
    cr_assert_eq(svmx_device_count(ctx), 3);
    cr_assert_eq(context_info(ctx).strategy, SVMX_STRATEGY_COPY);
    cr_assert_eq(context_info(ctx).contexts, SVMX_CONTEXTS_SEPARATE);
    assert_ok(svmx_device_get_info(ctx, 2, &device, sizeof device));
    cr_assert_eq(device.budget, 48 << 20);
    svmx_context_release(ctx);

    setenv("SVMX_STRATEGY", "fine", 1);
    ctx = test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = 40 << 20});
    cr_assert_eq(svmx_device_count(ctx), 2);
    cr_assert_eq(context_info(ctx).strategy, SVMX_STRATEGY_COPY);
    cr_assert_eq(context_info(ctx).contexts, SVMX_CONTEXTS_SHARED);
    assert_ok(svmx_device_get_info(ctx, 0, &device, sizeof device));
    cr_assert_eq(device.budget, 40 << 20);
    svmx_context_release(ctx);
}

Test(info, auto_takes_what_the_driver_has_and_says_why) {
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO}, 2);
    const svmx_context_info info = context_info(ctx);
    cr_assert(info.strategy >= SVMX_STRATEGY_FINE && test_driver_has(info.strategy));
    cr_assert_eq(info.strategy == SVMX_STRATEGY_COPY, !test_driver_has(SVMX_STRATEGY_COARSE));
    cr_assert_gt(strlen(info.reason), 20);
    cr_assert_gt(info.largest_buffer, 0);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(info, describes_devices_and_buffers) {
    svmx_context *ctx = test_open(setup, 2);
    cr_assert_eq(context_info(ctx).strategy, setup.strategy);
    svmx_device_info device;
    assert_ok(svmx_device_get_info(ctx, 0, &device, sizeof device));
    char id[32];
    snprintf(id, sizeof id, "%u.%u", device.platform_index, device.device_index);
    cr_assert_str_eq(id, test_devices(1));
    cr_assert(*device.name && *device.platform && *device.driver && *device.type);
    cr_assert(strstr(device.version, "OpenCL"));
    cr_assert_eq(device.svm >= SVMX_SVM_COARSE, test_driver_has(SVMX_STRATEGY_COARSE));
    cr_assert_eq(device.svm == SVMX_SVM_ATOMICS, test_driver_has(SVMX_STRATEGY_FINE));
    cr_assert(device.largest_allocation > 0 && device.budget > 0 && device.budget <= device.memory);

    char *bytes = test_alloc(ctx, 1001), name[] = "a \"name\" with %s in it";
    assert_ok(svmx_set_name(ctx, bytes + 1000, name));
    name[0] = 'b';
    svmx_buffer_info buffer;
    assert_ok(svmx_buffer_get_info(ctx, bytes + 500, &buffer, sizeof buffer));
    cr_assert(buffer.base == bytes && buffer.size == 1001 && buffer.flags == 0);
    cr_assert_eq(buffer.strategy, setup.strategy);
    cr_assert_str_eq(buffer.name, "a \"name\" with %s in it");
    assert_fails(svmx_map(ctx, bytes, 1002, SVMX_READ), SVMX_ERROR_INVALID, "a \"name\" with %s in it");
    svmx_context_release(ctx);
}

Test(info, structs_may_be_older_or_newer) {
    struct {
        svmx_options known;
        size_t later;
    } options = {{.strategy = SVMX_STRATEGY_COPY, .devices = test_devices(1)}, 1};
    svmx_context *ctx;
    options.known.size = sizeof options;
    assert_fails(svmx_context_create(&options.known, &ctx), SVMX_ERROR_UNSUPPORTED, "member");
    options.later = 0;
    assert_ok(svmx_context_create(&options.known, &ctx));
    svmx_context_release(ctx);
    options.known.size = 0;
    assert_ok(svmx_context_create(&options.known, &ctx));
    cr_assert_eq(context_info(ctx).strategy, SVMX_STRATEGY_COPY);

    struct {
        svmx_counters known;
        uint64_t later, outside;
    } counters;
    memset(&counters, 0xff, sizeof counters);
    assert_ok(svmx_context_get_counters(ctx, &counters.known, sizeof counters - sizeof counters.outside));
    cr_assert(counters.known.launches == 0 && counters.later == 0 && counters.outside == UINT64_MAX);
    svmx_context_release(ctx);
}
