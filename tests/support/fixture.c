#include "fixture.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void test_fail(const char *file, int line, const char *format, ...) {
    char text[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    cr_assert_fail("%s:%d: %s", file, line, text);
    abort();
}

void test_status(svmx_status status, svmx_status expected, const char *words, const char *call,
                 const char *file, int line) {
    if (status == SVMX_OK && expected == SVMX_OK)
        return;
    char message[2048];
    snprintf(message, sizeof message, "%s", status == SVMX_OK ? "" : svmx_error_message());
    if (status != expected)
        test_fail(file, line, "%s gave %s, not %s: %s", call, svmx_status_name(status),
                  svmx_status_name(expected), message);
    if (!*message || !strcasestr(message, words))
        test_fail(file, line, "the message of %s does not mention \"%s\": %s", call, words, message);
}

svmx_context *test_open_with(test_setup setup, unsigned devices, svmx_options options) {
    if (!test_driver_has(setup.strategy))
        cr_skip_test("the driver lacks the %s strategy", svmx_strategy_name(setup.strategy));
    options.size = sizeof options;
    options.strategy = setup.strategy;
    options.contexts = setup.contexts;
    options.devices = test_devices(devices);
    svmx_context *ctx = NULL;
    assert_ok(svmx_context_create(&options, &ctx));
    return ctx;
}

svmx_context *test_open(test_setup setup, unsigned devices) {
    return test_open_with(setup, devices, (svmx_options){0});
}

void test_need_analyzer(svmx_context *ctx) {
    svmx_context_info info;
    assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
    if (!*info.analyzer) {
        svmx_context_release(ctx);
        cr_skip_test("there is no svmx-analyze");
    }
}

size_t test_scale(size_t full, size_t small) {
    const char *value = getenv("SVMX_TEST_SMALL");
    return value && strcmp(value, "1") == 0 ? small : full;
}

svmx_kernel *test_kernel(svmx_context *ctx, const char *source, const char *name) {
    svmx_program *program;
    svmx_kernel *kernel;
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    assert_ok(svmx_kernel_create(program, name, &kernel));
    svmx_program_release(program);
    return kernel;
}

void *test_alloc(svmx_context *ctx, size_t size) {
    void *pointer = svmx_alloc(ctx, size, 0, NULL);
    assert_that(pointer, "svmx_alloc of %zu bytes failed: %s", size, svmx_error_message());
    return pointer;
}

void test_put(svmx_context *ctx, void *range, const void *bytes, size_t size) {
    assert_ok(svmx_map(ctx, range, size, SVMX_OVERWRITE));
    memcpy(range, bytes, size);
    assert_ok(svmx_unmap(ctx, range));
}

void test_holds(svmx_context *ctx, const void *range, const void *expected, size_t size, const char *file,
                int line) {
    const unsigned char *got = range, *wanted = expected;
    test_status(svmx_map(ctx, range, size, SVMX_READ), SVMX_OK, "", "svmx_map", file, line);
    if (memcmp(got, wanted, size) != 0) {
        size_t first = 0, wrong = 0;
        while (got[first] == wanted[first])
            first++;
        for (size_t i = first; i < size; i++)
            wrong += got[i] != wanted[i];
        test_fail(file, line, "%zu of %zu bytes are wrong; byte %zu is 0x%02x, not 0x%02x", wrong, size,
                  first, got[first], wanted[first]);
    }
    test_status(svmx_unmap(ctx, range), SVMX_OK, "", "svmx_unmap", file, line);
}

svmx_counters test_counters(svmx_context *ctx) {
    svmx_counters counters;
    assert_ok(svmx_context_get_counters(ctx, &counters, sizeof counters));
    return counters;
}

uint64_t test_bytes_moved(svmx_context *ctx) {
    const svmx_counters counters = test_counters(ctx);
    return counters.bytes_to_device + counters.bytes_to_host + counters.bytes_between_devices;
}

bool test_hops(svmx_context *ctx, test_setup setup) {
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, 0, &info, sizeof info));
    return setup.contexts == SVMX_CONTEXTS_SEPARATE || !info.host_memory;
}

/* SplitMix64. */
uint64_t test_random(uint64_t *state) {
    uint64_t x = *state += 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}
