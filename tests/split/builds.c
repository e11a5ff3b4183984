/* When a split launch builds its kernel again, and from what. */
#include "counted.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { N = 64, ROW = 1024 /* words, so that a late share is worth shifting */ };

static const svmx_schedule halves = {.weights = (const double[]){1, 1}};

/* Expects that the kernel sets the first word of each of `n` rows to `value`. */
static void expect_rows(svmx_context *ctx, svmx_kernel *kernel, size_t n, const svmx_schedule *schedule,
                        uint32_t value) {
    const size_t size = n * ROW * 4;
    uint32_t *out = test_alloc(ctx, size);
    assert_ok(svmx_launch_split(kernel, &(svmx_grid){1, {n}, {4}},
                                ARGS(svmx_sliced(svmx_write(out, size), ROW * 4)), schedule, NULL));
    assert_ok(svmx_map(ctx, out, size, SVMX_READ));
    for (size_t i = 0; i < n; i++)
        assert_that(out[i * ROW] == value, "row %zu of %zu has %u, not %u", i, n, out[i * ROW], value);
    assert_ok(svmx_unmap(ctx, out));
    assert_ok(svmx_free(ctx, out));
}

static size_t peak(svmx_context *ctx, unsigned device) {
    svmx_device_info info;
    assert_ok(svmx_sync(ctx));
    assert_ok(svmx_device_get_info(ctx, device, &info, sizeof info));
    return info.peak;
}

#define PLAIN(value) "kernel void k(global uint *out) { out[get_global_id(0) * 1024] = " value "; }\n"
#define TILED(value)                                                  \
    "kernel void k(global uint *out) {\n"                             \
    "    local uint tile[4];\n"                                       \
    "    tile[get_local_id(0)] = " value ";\n"                        \
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"                             \
    "    out[get_global_id(0) * 1024] = tile[3 - get_local_id(0)];\n" \
    "}\n"

Test(builds, one_serves_the_whole_grid_and_shifts) {
    static const char *const sources[] = {PLAIN("get_global_size(0)"), TILED("get_num_groups(0) * 4")};
    for (size_t i = 0; i < COUNT(sources); i++) {
        svmx_context *ctx = test_open(TEST_COPY, 2);
        svmx_kernel *kernel = counted_kernel(ctx, sources[i], NULL, "k");
        for (uint32_t n = N; n > 0; n -= 8)
            expect_rows(ctx, kernel, n, &halves, n);
        cr_assert_eq(later_builds(), 1);
        cr_assert_lt(peak(ctx, 1), N * ROW * 4);
        svmx_kernel_release(kernel);
        svmx_context_release(ctx);
    }
}

Test(builds, none_for_a_kernel_that_asks_nothing) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    test_need_analyzer(ctx);
    svmx_kernel *kernel = counted_kernel(
        ctx, MARK_SOURCE "kernel void other(global uint *p) { *p = get_num_groups(0); }\n", NULL, "mark");
    uint32_t *marks = test_alloc(ctx, 4 * N);
    size_t counts[3];
    assert_ok(svmx_launch_split(kernel, LINE(N), ARGS(svmx_sliced(svmx_write(marks, 4 * N), 4), device_tag()),
                                &halves, NULL));
    count_marks(ctx, marks, N, counts);
    cr_assert(counts[0] == N / 2 && counts[1] == N / 2);
    cr_assert_eq(later_builds(), 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* With no facts, the compiler still tells whether the source counts work-groups. */
Test(builds, local_sizes_may_differ_without_the_analyzer) {
    setenv("SVMX_ANALYZE", "off", 1);
    svmx_context *ctx = test_open(TEST_COPY, 2);
    uint32_t *out = test_alloc(ctx, 16 * ROW * 4);
    const svmx_arg arg = svmx_sliced(svmx_write(out, 16 * ROW * 4), ROW * 4);
    for (int counts = 0; counts < 2; counts++) {
        svmx_kernel *kernel =
            test_kernel(ctx, counts ? PLAIN("get_group_id(0)") : PLAIN("get_local_size(0)"), "k");
        assert_ok(svmx_kernel_set_local(kernel, 0, (size_t[3]){4}));
        assert_ok(svmx_kernel_set_local(kernel, 1, (size_t[3]){8}));
        assert_fails(svmx_launch_split(kernel, LINE(16), &arg, 1, &halves, NULL),
                     counts ? SVMX_ERROR_INVALID : SVMX_OK, counts ? "different local sizes" : "");
        assert_holds(ctx, out, &(uint32_t){4}, 4);
        assert_holds(ctx, out + 15 * ROW, &(uint32_t){8}, 4);
        svmx_kernel_release(kernel);
    }
    svmx_context_release(ctx);
}

static char folder[] = "/tmp/svmx-builds-XXXXXX";

static void put_file(const char *name, const char *text) {
    FILE *file = fopen(name, "w");
    assert_that(file, "cannot write %s", name);
    fputs(text, file);
    fclose(file);
}

/* outer.h, in the working directory or by -I, includes sub/inner.h. */
static void enter_folder(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0 && mkdir("sub", 0700) == 0);
    put_file("outer.h", "#include \"sub/inner.h\"\n");
}

static void leave_folder(void) {
    cr_assert_eq(chdir(folder), 0);
    unlink("sub/inner.h");
    cr_assert(unlink("outer.h") == 0 && rmdir("sub") == 0 && rmdir(folder) == 0);
}

enum change { NONE, EDITED, REMOVED, MOVED_AWAY, CHANGES };

/* Builds a kernel that gives 3, from a header that then changes. */
static svmx_kernel *outdated(svmx_context *ctx, const char *source, const char *options, enum change change) {
    cr_assert_eq(chdir(folder), 0);
    put_file("sub/inner.h", "#define VALUE 3\n" TILED("VALUE * get_global_size(0) / 64"));
    svmx_kernel *kernel = counted_kernel(ctx, source, options, "k");
    if (change == EDITED)
        put_file("sub/inner.h", "#define VALUE 5\n" TILED("VALUE * get_global_size(0) / 64"));
    cr_assert(change != REMOVED || unlink("sub/inner.h") == 0);
    cr_assert(change != MOVED_AWAY || chdir("/") == 0);
    return kernel;
}

static uint64_t launches(svmx_context *ctx) {
    assert_ok(svmx_sync(ctx));
    return test_counters(ctx).launches;
}

static const struct {
    const char *source, *options;
} ways[] = {{"#include \"outer.h\"\n", "-I ."},
            {"", "-include outer.h"},
            {"#include NAME\n", "-I. -DNAME=<outer.h>"}};

Test(builds, later_ones_have_the_first_text, .init = enter_folder, .fini = leave_folder) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    test_need_analyzer(ctx);
    for (size_t i = 0; i < COUNT(ways) * (CHANGES - 1); i++) {
        const size_t w = i % COUNT(ways);
        svmx_kernel *kernel = outdated(ctx, ways[w].source, ways[w].options, EDITED + i / COUNT(ways));
        const uint64_t before = launches(ctx);
        expect_rows(ctx, kernel, N, &halves, 3);
        cr_assert_eq(launches(ctx) - before, 2, "case %zu", i);
        cr_assert_lt(peak(ctx, 1), N * ROW * 4, "case %zu was not shifted", i);
        svmx_kernel_release(kernel);
    }
    svmx_context_release(ctx);
}

Test(builds, without_the_analyzer_a_change_keeps_the_first, .init = enter_folder, .fini = leave_folder) {
    setenv("SVMX_ANALYZE", "off", 1);
    svmx_context *ctx = test_open(TEST_COPY, 2);
    for (size_t i = 0; i < COUNT(ways) * CHANGES; i++) {
        const size_t w = i % COUNT(ways);
        const bool same = i / COUNT(ways) == NONE && !strstr(ways[w].source, "NAME");
        svmx_kernel *kernel = outdated(ctx, ways[w].source, ways[w].options, i / COUNT(ways));
        const uint64_t before = launches(ctx);
        expect_rows(ctx, kernel, N, &halves, 3);
        cr_assert_eq(launches(ctx) - before, same ? 2 : 1, "case %zu", i);
        cr_assert_eq(later_builds(), same, "case %zu", i);

        /* The build that is kept outlives the files. */
        cr_assert_eq(chdir(folder), 0);
        put_file("sub/inner.h", "#error\n");
        expect_rows(ctx, kernel, N, &halves, 3);
        cr_assert_eq(launches(ctx) - before, same ? 4 : 2, "case %zu", i);
        svmx_kernel_release(kernel);
    }
    svmx_context_release(ctx);
}

static size_t late_rows(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    (void)user;
    if (room > 0)
        *boxes = (svmx_box){part->offset[0] * ROW * 4, part->global[0] * ROW * 4};
    return 1;
}

Test(builds, without_the_analyzer_changed_text_never_runs, .init = enter_folder, .fini = leave_folder) {
    enum { SIZE = 4 * N * ROW * 4 };
    setenv("SVMX_ANALYZE", "off", 1);
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = SIZE * 3 / 4});
    svmx_kernel *kernel = outdated(ctx, ways[0].source, ways[0].options, EDITED);
    uint32_t *out = test_alloc(ctx, SIZE);
    const svmx_arg arg = svmx_region(svmx_write(out, SIZE), late_rows, NULL);
    assert_fails(svmx_launch_split(kernel, &(svmx_grid){1, {4 * N}, {4}}, &arg, 1, &halves, NULL),
                 SVMX_ERROR_DEVICE_MEMORY, "has changed");
    assert_ok(svmx_launch(kernel, 1, &(svmx_grid){1, {N}, {4}, {N}}, &arg, 1, NULL));
    assert_holds(ctx, out + N * ROW, &(uint32_t){3}, 4);
    cr_assert_eq(later_builds(), 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
