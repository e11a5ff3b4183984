/* Settings as people type them. */
#include "base/base.h"
#include "context/options.h"
#include "support/fixture.h"

#include <stdlib.h>
#include <unistd.h>

static const size_t gib = 1024 * SVMX__MIB;

static svmx_status resolve(const char *name, const char *value, svmx__settings *settings) {
    setenv(name, value, 1);
    const svmx_status status = svmx__options_resolve(NULL, settings);
    unsetenv(name);
    return status;
}

Test(settings, sizes) {
    const struct {
        const char *text;
        size_t bytes; /* where 100% is 8 GiB */
    } cases[] = {
        {"4096", 4096},        {"4096 bytes", 4096},
        {"4096B", 4096},       {"4k", 4096},
        {"512MB", gib / 2},    {"512 MiB", gib / 2},
        {"512mb", gib / 2},    {"1.5G", gib / 2 * 3},
        {"2 G", 2 * gib},      {".25g", gib / 4},
        {"2.G", 2 * gib},      {"0.1K", 102},
        {"1T", 1024 * gib},    {" 2G\r\n", 2 * gib},
        {"\"2 GB\"", 2 * gib}, {" ' 2G ' ", 2 * gib},
        {"50%", 4 * gib},      {"12.5 %", gib},
        {"100%", 8 * gib},     {" ", 0},
        {"\"\"", 0},           {"18446744073709551615", SIZE_MAX},
    };
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        svmx__settings settings;
        assert_ok(resolve("SVMX_DEVICE_MEMORY", cases[i].text, &settings));
        cr_assert_eq(svmx__size_of(settings.device_memory, 8 * gib), cases[i].bytes, "%s", cases[i].text);
    }
}

Test(settings, bad_sizes_are_refused_with_the_fix) {
    static const char *const cases[][2] = {
        {"1,5G", "with a point"},
        {"1,500M", "with a point"},
        {"0.5", "50%"},
        {"1.000", "512M"},
        {"1.000.000", "512M"},
        {"1 000M", "512M"},
        {"2G2", "512M"},
        {"G", "512M"},
        {".G", "512M"},
        {"%", "50%"},
        {"-1G", "512M"},
        {"\"2G", "512M"},
        {"0x10", "512M"},
        {"inf", "512M"},
        {"0", "above 0"},
        {"0.0001K", "above 0"},
        {"0%", "above 0%"},
        {"100.5%", "at most 100%"},
        {"16777216T", "more than"},
        {"18446744073709551616", "more than"},
    };
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        svmx__settings settings;
        assert_fails(resolve("SVMX_PINNED_MEMORY", cases[i][0], &settings), SVMX_ERROR_INVALID, cases[i][1]);
        cr_assert(strstr(svmx_error_message(), "SVMX_PINNED_MEMORY") &&
                  strstr(svmx_error_message(), cases[i][0]));
    }
}

Test(settings, switches_and_words) {
    static const char *const pairs[][2] = {{"0", "1"},    {"off", "ON"},     {"False", "true"},
                                           {"no", "Yes"}, {" 0 ", "\"on\""}, {"", "enabled"}};
    svmx__settings settings;
    for (size_t i = 0; i < SVMX__COUNT(pairs); i++) {
        for (int on = 0; on < 2; on++) {
            assert_ok(resolve("SVMX_STATS", pairs[i][on], &settings));
            cr_assert_eq(settings.options.stats, on ? SVMX_ON : SVMX_OFF, "%s", pairs[i][on]);
        }
    }
    assert_ok(resolve("SVMX_STRATEGY", " 'Fine'\r", &settings));
    cr_assert_eq(settings.options.strategy, SVMX_STRATEGY_FINE);
    assert_ok(resolve("SVMX_DEVICES", " \"0.0,0.1\" ", &settings));
    cr_assert_str_eq(settings.options.devices, "0.0,0.1");
}

Test(settings, an_option_wins_over_its_variable) {
    svmx__settings settings;
    setenv("SVMX_CHECK", "maybe", 1);
    setenv("SVMX_DEVICE_MEMORY", "50%", 1);
    setenv("SVMX_TRACE", "off", 1);
    assert_ok(svmx__options_resolve(&(svmx_options){.check = SVMX_ON, .device_memory = 7, .trace = "0"},
                                    &settings));
    cr_assert_eq(settings.options.check, SVMX_ON);
    cr_assert_eq(svmx__size_of(settings.device_memory, gib), 7);
    cr_assert_str_eq(settings.options.trace, "0");
}

Test(settings, a_trace_set_like_a_switch_makes_no_file) {
    static const char *const off[] = {"0", "off", "FALSE", " no", "none"}, *const on[] = {"1", "on", "true",
                                                                                          "2"};
    char folder[] = "/tmp/svmx-settings-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    for (size_t i = 0; i < SVMX__COUNT(off); i++) {
        setenv("SVMX_TRACE", off[i], 1);
        svmx_context_release(test_open(TEST_COPY, 1));
    }
    for (size_t i = 0; i < SVMX__COUNT(on); i++) {
        svmx_context *ctx;
        setenv("SVMX_TRACE", on[i], 1);
        assert_fails(svmx_context_create(NULL, &ctx), SVMX_ERROR_INVALID, "trace.json");
    }
    setenv("SVMX_TRACE", "\"./1\" ", 1);
    svmx_context_release(test_open(TEST_COPY, 1));
    cr_assert_eq(unlink("1"), 0);
    cr_assert_eq(rmdir(folder), 0, "another file was made in %s", folder);
}

Test(settings, a_share_is_of_the_devices_memory) {
    setenv("SVMX_DEVICE_MEMORY", "25%", 1);
    svmx_context *ctx = test_open(TEST_COPY, 2);
    for (unsigned d = 0; d < 2; d++) {
        svmx_device_info info;
        assert_ok(svmx_device_get_info(ctx, d, &info, sizeof info));
        cr_assert_eq(info.budget, info.memory / 4);
    }
    svmx_context_release(ctx);
}
