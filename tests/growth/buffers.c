/* Very many buffers and open maps. */
#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t mapping_count(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    size_t lines = 0;
    assert_that(maps, "the process has no list of mappings");
    for (int c; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

TEST_STRATEGIES(buffers, with_holes_between_them_take_few_mappings) {
    enum { COUNT = 20000 };
    static uint32_t *buffers[COUNT];
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *bump = bump_kernel(ctx);
    const size_t before = mapping_count();
    for (uint32_t i = 0; i < COUNT; i++) {
        buffers[i] = test_alloc(ctx, i % 1000 < 2 ? 200000 : 100);
        assert_that((uintptr_t)buffers[i] % 128 == 0, "buffer %u is not aligned", i);
        buffers[i][0] = buffers[i][24] = i;
    }
    for (size_t i = 0; i < COUNT; i += 2)
        assert_ok(svmx_free(ctx, buffers[i]));
    cr_assert_leq(mapping_count(), before + COUNT / 10);

    for (size_t i = 0; i < COUNT; i += 2) {
        buffers[i] = test_alloc(ctx, i % 1000 < 2 ? 200000 : 100);
        assert_that(word_at(ctx, buffers[i] + 24) == 0, "buffer %zu does not start as zeros", i);
    }
    for (uint32_t i = 1; i < COUNT; i += 250) {
        assert_ok(test_launch(bump, i / 250 % 2, 1, svmx_write(buffers[i], 4)));
        cr_assert_eq(word_at(ctx, buffers[i]), i + 1);
        cr_assert_eq(word_at(ctx, buffers[i] + 24), i);
    }
    svmx_kernel_release(bump);
    svmx_context_release(ctx);
}

static size_t most_ever_mapped(void) {
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    size_t peak = 0;
    assert_that(status, "the process has no status");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmPeak:", 7) == 0)
            peak = strtoull(line + 7, NULL, 10) * KIB;
    fclose(status);
    return peak;
}

Test(buffers, the_largest_is_found_without_mapping_it) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_context_info info;
    const size_t before = most_ever_mapped();
    if (before == 0)
        cr_skip_test("the system does not tell the peak");
    assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
    cr_assert_leq(most_ever_mapped(), before + 1024 * MIB);
    cr_assert_gt(info.largest_buffer, 1024 * MIB);
    assert_ok(svmx_free(ctx, test_alloc(ctx, info.largest_buffer)));
    svmx_context_release(ctx);
}

TEST_STRATEGIES(buffers, many_open_maps_leave_the_directory_small) {
    enum { MAPS = 20000 };
    svmx_context *ctx = test_open(setup, 1);
    char *bytes = test_alloc(ctx, MIB);
    for (size_t i = 0; i < MAPS; i++) {
        assert_ok(svmx_map(ctx, bytes + 8 * i, MIB / 2, SVMX_READ));
        assert_ok(svmx_map(ctx, bytes, i + 1, SVMX_READ));
    }
    cr_assert_leq(test_counters(ctx).directory_entries, 3);
    for (size_t i = 0; i < MAPS; i++) {
        assert_ok(svmx_unmap(ctx, bytes));
        assert_fails(svmx_fill(ctx, bytes + 8 * (MAPS - 1), 1, "", 1), SVMX_ERROR_BUSY, "read map");
        assert_ok(svmx_unmap(ctx, bytes + 8 * i));
    }
    assert_fails(svmx_unmap(ctx, bytes), SVMX_ERROR_INVALID, "no open map");
    assert_ok(svmx_free(ctx, bytes));
    svmx_context_release(ctx);
}
