/* Only slices and halos travel. */
#include "common.h"

static const char stencil_source[] =
    "kernel void advance(global const uint *in, global uint *out, uint width, uint height) {\n"
    "    size_t x = get_global_id(0), y = get_global_id(1), at = y * width + x;\n"
    "    out[at] = 3 * in[at] + (y > 0 ? in[at - width] : 1) + (y + 1 < height ? 5 * in[at + width] : 2);\n"
    "}\n";

TEST_SETUPS(slices, a_stencil_moves_only_its_halos) {
    enum { WIDTH = 32, HEIGHT = 47, N = WIDTH * HEIGHT, ROW = 4 * WIDTH, STEPS = 8, SETTLED = 2 };
    static uint32_t host[2][N];
    svmx_context *ctx = test_open(setup, 3);
    svmx_kernel *kernel = test_kernel(ctx, stencil_source, "advance");
    uint32_t *grids[] = {test_alloc(ctx, sizeof *host), test_alloc(ctx, sizeof *host)};
    uint64_t seed = 2;
    for (size_t i = 0; i < N; i++)
        host[0][i] = (uint32_t)test_random(&seed);
    test_put(ctx, grids[0], host[0], sizeof *host);
    uint64_t moved = 0;
    for (size_t s = 0; s < STEPS; s++) {
        const uint32_t *in = host[s % 2];
        for (size_t i = 0; i < N; i++)
            host[1 - s % 2][i] =
                3 * in[i] + (i >= WIDTH ? in[i - WIDTH] : 1) + (i + WIDTH < N ? 5 * in[i + WIDTH] : 2);
        if (s == SETTLED) {
            assert_ok(svmx_sync(ctx));
            moved = test_bytes_moved(ctx);
        }
        assert_ok(
            svmx_launch_split(kernel, &(svmx_grid){2, {WIDTH, HEIGHT}},
                              ARGS(svmx_halo(svmx_read(grids[s % 2], sizeof *host), ROW, ROW, ROW),
                                   svmx_sliced(svmx_overwrite(grids[1 - s % 2], sizeof *host), ROW),
                                   svmx_value(&(uint32_t){WIDTH}, 4), svmx_value(&(uint32_t){HEIGHT}, 4)),
                              &(svmx_schedule){.weights = (double[]){1, 2, 1}}, NULL));
    }
    assert_ok(svmx_sync(ctx));
    /* Two borders, each crossed both ways. Through the host, the last step's are also downloaded early. */
    const uint64_t halos = setup.strategy == SVMX_STRATEGY_FINE ? 0 : (STEPS - SETTLED) * 4 * ROW;
    cr_assert_eq(test_bytes_moved(ctx) - moved, test_hops(ctx, setup) ? 2 * halos + 4 * ROW : halos);
    assert_holds(ctx, grids[STEPS % 2], host[STEPS % 2], sizeof *host);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(slices, are_clipped_and_cover_nothing_else) {
    static const char source[] = "kernel void k(global uint *out, uint first, uint n) {\n"
                                 "    size_t i = get_global_id(0) - first;\n"
                                 "    if (i < n) out[i] = i + 1;\n"
                                 "}\n";
    enum { N = 64, FIRST = 500 };
    /* The range is longer than the grid; then shorter, with nothing for the last device. */
    static const uint32_t cases[][2] = {{24, N - 2}, {48, 13}};
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "k");
    uint32_t *out = test_alloc(ctx, 4 * N);
    for (size_t c = 0; c < 3 * COUNT(cases); c++) {
        const uint32_t items = cases[c / 3][0];
        const uint32_t n = cases[c / 3][1];
        uint32_t expected[N];
        memset(expected, 0x5a, sizeof expected);
        test_put(ctx, out, expected, sizeof expected);
        for (uint32_t i = 0; i < items && i < n; i++)
            expected[1 + i] = i + 1;
        const svmx_arg ranges[] = {svmx_overwrite(out + 1, 4 * n), svmx_write(out + 1, 4 * n),
                                   svmx_update(out + 1, 4 * n, SVMX_STORE, SVMX_U32)};
        assert_ok(svmx_launch(
            kernel, SVMX_ALL_DEVICES, &(svmx_grid){1, {items}, {4}, {FIRST}},
            ARGS(svmx_sliced(ranges[c % 3], 4), svmx_value(&(uint32_t){FIRST}, 4), svmx_value(&n, 4)), NULL));
        assert_holds(ctx, out, expected, sizeof expected);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static void keep_the_rest(svmx_context *ctx) {
    static const char source[] =
        "#define AT ((get_global_id(1) - get_global_offset(1)) * 2 + get_global_id(0))\n"
        "kernel void plain(global uint *out) { out[AT] = 7; }\n"
        "kernel void large(SVMX_LARGE(out)) { SVMX_AT(uint, out, AT) = 7; }\n";
    enum { N = 128, ROWS = 16 };
    const unsigned devices = svmx_device_count(ctx);
    svmx_program *program;
    svmx_kernel *kernels[2];
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    assert_ok(svmx_kernel_create(program, "plain", &kernels[0]));
    assert_ok(svmx_kernel_create(program, "large", &kernels[1]));
    uint32_t *out = test_alloc(ctx, 4 * N);
    const svmx_arg sliced = svmx_sliced(svmx_overwrite(out, 4 * N), 8);
    const svmx_arg each[] = {sliced, sliced};
    const svmx_arg forms[] = {sliced, svmx_per_device(each), svmx_sliced(svmx_write(out, 4 * N), 8),
                              svmx_large(sliced)};
    for (uint32_t c = 0; c < 2 * WAYS * COUNT(forms); c++) {
        const size_t form = c / 2 / WAYS;
        const size_t rows = c % 2 * ROWS;
        uint32_t expected[N];
        for (uint32_t i = 0; i < N; i++)
            expected[i] = 42 + c;
        test_put(ctx, out, expected, sizeof expected);
        for (size_t i = 0; i < 2 * rows; i++)
            expected[i] = 7;
        assert_ok(go(c / 2 % WAYS, kernels[form == 3], devices, &(svmx_grid){2, {2, rows}, {2, 1}, {0, 9}},
                     &forms[form], 1));
        assert_holds(ctx, out, expected, sizeof expected);
    }
    svmx_kernel_release(kernels[0]);
    svmx_kernel_release(kernels[1]);
    svmx_program_release(program);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(slices, keep_the_rest_in_every_kind_of_launch) {
    keep_the_rest(test_open(setup, 2));
}

Test(slices, keep_the_rest_in_a_context_of_one_device) {
    keep_the_rest(test_open(TEST_COPY, 1));
}

Test(slices, keep_the_rest_in_checking_mode) {
    keep_the_rest(test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON}));
}

Test(slices, have_the_same_rules_on_one_device) {
    static const char source[] = "kernel void k(global uint *out, global const uint *in, uint skip) {\n"
                                 "    out[get_global_id(0)] = in[get_global_id(0) + skip] + 1;\n"
                                 "}\n";
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "k");
    uint32_t *words = test_alloc(ctx, 32);
    const svmx_arg all = svmx_sliced(svmx_read(words, 32), 4);
    const svmx_arg zero = svmx_value(&(uint32_t){0}, 4);
    const svmx_arg each[] = {svmx_overwrite(words, 32), svmx_overwrite(words, 32)};
    test_put(ctx, words, (uint32_t[]){1, 2, 3, 4, 5, 6, 7, 8}, 32);
    for (way how = 0; how < WAYS; how++) {
        assert_fails(go(how, kernel, 2, LINE(2), ARGS(svmx_sliced(each[0], 0), svmx_null(), zero)),
                     SVMX_ERROR_INVALID, "stride");
        assert_fails(
            go(how, kernel, 2, LINE(2), ARGS(svmx_sliced(svmx_per_device(each), 4), svmx_null(), zero)),
            SVMX_ERROR_INVALID, "can be sliced");
    }
    /* Ranges may overlap, and the host may have them mapped, outside their slices. */
    assert_ok(svmx_map(ctx, words + 7, 4, SVMX_WRITE));
    for (way how = 0; how < WAYS; how++)
        assert_ok(
            go(how, kernel, 2, LINE(2), ARGS(svmx_sliced(svmx_overwrite(words + 4, 16), 4), all, zero)));
    assert_ok(svmx_unmap(ctx, words + 7));
    assert_holds(ctx, words, ((uint32_t[]){1, 2, 3, 4, 2, 3, 7, 8}), 32);
    /* One device has all of a read. */
    uint32_t *out = test_alloc(ctx, 8);
    assert_ok(test_launch(kernel, 0, 2, svmx_overwrite(out, 8), all, svmx_value(&(uint32_t){6}, 4)));
    assert_holds(ctx, out, ((uint32_t[]){8, 9}), 8);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(slices, a_range_for_each_device_needs_none) {
    enum { N = 32 };
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *marks[] = {test_alloc(ctx, 4 * N), test_alloc(ctx, 4 * N)};
    const svmx_arg each[] = {svmx_write(marks[0], 4 * N), svmx_write(marks[1], 4 * N)};
    assert_ok(test_launch(kernel, SVMX_ALL_DEVICES, N, svmx_per_device(each), device_tag()));
    for (size_t d = 0; d < 2; d++) {
        size_t counts[3];
        count_marks(ctx, marks[d], N, counts);
        cr_assert(counts[d] == N / 2 && counts[1 - d] == 0);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(slices, compound_arguments_pass_through) {
    static const char source[] =
        "kernel void k(SVMX_LARGE(out), SVMX_TRACKED(u32, groups), SVMX_SHARDED(table), global uint *list,\n"
        "              global uint *count) {\n"
        "    const uint i = get_global_id(0);\n"
        "    SVMX_AT(uint, out, i) = get_global_size(0) - i;\n"
        "    SVMX_UPDATE(add, u32, groups, get_group_id(0), 1);\n"
        "    SVMX_SEND(u32, table, i % 4, i);\n"
        "    if (i % 16 == 15) list[atomic_inc(count)] = i;\n"
        "}\n";
    enum { N = 32 };
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "k");
    uint32_t expected[N];
    for (uint32_t i = 0; i < N; i++)
        expected[i] = N - i;
    uint32_t *out = test_alloc(ctx, sizeof expected);
    uint32_t *groups = test_alloc(ctx, 16);
    uint32_t *table = test_alloc(ctx, 16);
    uint32_t *list = test_alloc(ctx, 12);
    assert_ok(
        svmx_launch(kernel, SVMX_ALL_DEVICES, &(svmx_grid){1, {N}, {8}},
                    ARGS(svmx_sliced(svmx_large(svmx_overwrite(out, sizeof expected)), 4),
                         svmx_tracked(groups, 16, SVMX_ADD, SVMX_U32),
                         svmx_sharded(table, 16, SVMX_ADD, SVMX_U32, 1), svmx_append(list, 8, 4, list + 2)),
                    NULL));
    assert_holds(ctx, out, expected, sizeof expected);
    assert_holds(ctx, groups, ((uint32_t[]){8, 8, 8, 8}), 16);
    assert_holds(ctx, table, ((uint32_t[]){112, 120, 128, 136}), 16);
    assert_holds(ctx, list, ((uint32_t[]){15, 31, 2}), 12);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
