/* Bad sizes, pointers and ranges are refused by name, and change no data. */
#include "common.h"

#include <stdio.h>

static svmx_status try_alloc(svmx_context *ctx, size_t size, unsigned flags) {
    svmx_status status = SVMX_OK;
    cr_assert_null(svmx_alloc(ctx, size, flags, &status));
    return status;
}

static void bad_sizes(svmx_context *ctx) {
    assert_fails(try_alloc(ctx, 0, 0), SVMX_ERROR_INVALID, "size");
    assert_fails(try_alloc(ctx, 64, 1u << 20), SVMX_ERROR_INVALID, "flag");
    assert_fails(try_alloc(NULL, 64, 0), SVMX_ERROR_INVALID, "null");
    cr_assert_null(svmx_alloc(ctx, 0, 0, NULL));
    const size_t huge[] = {SIZE_MAX, SIZE_MAX - 100, SIZE_MAX / 2 + 1};
    for (size_t i = 0; i < LENGTH(huge); i++) {
        cr_assert_neq(try_alloc(ctx, huge[i], 0), SVMX_OK);
        char size[32];
        snprintf(size, sizeof size, "%zu", huge[i]);
        cr_assert(strstr(svmx_error_message(), size), "%s", svmx_error_message());
    }
}

static void bad_frees(svmx_context *ctx, char *bytes) {
    int foreign;
    char *freed = test_alloc(ctx, 64);
    assert_ok(svmx_free(ctx, freed));
    assert_fails(svmx_free(ctx, freed), SVMX_ERROR_INVALID, "buffer");
    assert_fails(svmx_map(ctx, freed, 64, SVMX_READ), SVMX_ERROR_INVALID, "buffer");
    assert_fails(svmx_free(ctx, &foreign), SVMX_ERROR_INVALID, "buffer");
    assert_fails(svmx_free(ctx, bytes + 1), SVMX_ERROR_INVALID, "interior");
    assert_ok(svmx_free(ctx, NULL));

    svmx_context *other = test_open(TEST_COPY, 1);
    assert_fails(svmx_free(other, bytes), SVMX_ERROR_INVALID, "buffer");
    svmx_context_release(other);
}

static void bad_ranges(svmx_context *ctx, char *bytes, size_t size) {
    char host[2048] = {0};
    const size_t ranges[][2] = {{0, size + 1}, {size - 1, 2}, {1, SIZE_MAX}, {8, SIZE_MAX - 7}};
    for (size_t i = 0; i < LENGTH(ranges); i++) {
        char *const start = bytes + ranges[i][0];
        const size_t length = ranges[i][1];
        assert_fails(svmx_map(ctx, start, length, SVMX_OVERWRITE), SVMX_ERROR_INVALID, "past");
        assert_fails(svmx_wait(ctx, start, length), SVMX_ERROR_INVALID, "past");
        assert_fails(svmx_prefetch(ctx, start, length, 0), SVMX_ERROR_INVALID, "past");
        assert_fails(svmx_fill(ctx, start, length, host, 1), SVMX_ERROR_INVALID, "past");
        assert_fails(svmx_copy(ctx, start, host, length), SVMX_ERROR_INVALID, "");
        assert_fails(svmx_copy(ctx, host, start, length), SVMX_ERROR_INVALID, "");
    }
    assert_fails(svmx_map(ctx, host, 8, SVMX_READ), SVMX_ERROR_INVALID, "buffer");
    assert_fails(svmx_map(ctx, bytes, 8, (svmx_access)0), SVMX_ERROR_INVALID, "access");
    assert_fails(svmx_unmap(ctx, bytes), SVMX_ERROR_INVALID, "map");
    assert_fails(svmx_prefetch(ctx, bytes, 8, 2), SVMX_ERROR_INVALID, "device");
    assert_fails(svmx_set_name(ctx, host, "host"), SVMX_ERROR_INVALID, "buffer");

    assert_fails(svmx_fill(ctx, bytes, 10, host, 4), SVMX_ERROR_INVALID, "pattern");
    assert_fails(svmx_fill(ctx, bytes, 8, host, 0), SVMX_ERROR_INVALID, "pattern");
    assert_fails(svmx_fill(ctx, bytes, 8, NULL, 4), SVMX_ERROR_INVALID, "pattern");
    assert_fails(svmx_copy(ctx, bytes + 7, bytes, 8), SVMX_ERROR_INVALID, "overlap");
    assert_fails(svmx_copy(ctx, bytes, NULL, 8), SVMX_ERROR_INVALID, "null");
    assert_fails(svmx_copy_2d(ctx, bytes, 4, host, 8, 8, 2), SVMX_ERROR_INVALID, "pitch");
    /* Only the last row is out of bounds, and the others must not be written. */
    assert_fails(svmx_copy_2d(ctx, bytes, 100, host, 8, 8, size / 100 + 1), SVMX_ERROR_INVALID, "past");
    assert_fails(svmx_copy_2d(ctx, bytes, SIZE_MAX / 2 + 1, host, 8, 8, 3), SVMX_ERROR_INVALID, "");
}

TEST_STRATEGIES(bad_buffers, change_nothing) {
    svmx_context *ctx = test_open(setup, 2);
    char model[1000], *bytes = test_alloc(ctx, sizeof model);
    memset(model, 'x', sizeof model);
    test_put(ctx, bytes, model, sizeof model);
    bad_sizes(ctx);
    bad_frees(ctx, bytes);
    bad_ranges(ctx, bytes, sizeof model);
    svmx_device_info info;
    assert_fails(svmx_device_get_info(ctx, 2, &info, sizeof info), SVMX_ERROR_INVALID, "device");
    assert_ok(svmx_sync(ctx));
    assert_holds(ctx, bytes, model, sizeof model);
    svmx_context_release(ctx);
}
