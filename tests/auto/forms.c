/* Each form that svmx_auto() can take gives one device's result. */
#include "common.h"

enum { N = 1536, SIZE = 4 * N, DEVICES = 3 };

static const char source[] =
    "#define KERNEL(name) kernel void name(global uint *a, global uint *b, global uint *c, uint n)\n"
    "#define I ((uint)get_global_id(0))\n"
    "KERNEL(halo) { b[I] = a[max(I, 1u) - 1] + a[min(I + 1, n - 1)]; }\n"
    "KERNEL(some) { if (a[I] % 2) b[I] += a[I]; }\n"
    "KERNEL(odd) { if (I % 2 && I + 1 < n) b[I] = b[I - 1] + b[I + 1]; }\n"
    "KERNEL(scatter) { b[a[I]] = I; }\n"
    "KERNEL(mixed_sizes) { if (I % 2) b[a[I]] = I; else ((global uchar *)b)[4 * a[I] + 1] = I; }\n"
    "KERNEL(atomics) { atomic_max(&b[a[I] % 9], I); atomic_xor(&c[I % 5], a[I]); }\n"
    "KERNEL(floats) {\n"
    "    global uint *p = b + 3;\n"
    "    for (uint old = 0, seen; (seen = atomic_cmpxchg(p, old, as_uint(as_float(old) + 1))) != old;)\n"
    "        old = seen;\n"
    "}\n"
    "KERNEL(append) { if (a[I] % 3 == 0) { const uint slot = atomic_inc(c); if (slot < n) b[slot] = 5; } }\n"
    "KERNEL(full) { const uint slot = atomic_inc(c); if (slot < n / 4) b[slot] = 5; }\n"
    "KERNEL(last) { if (atomic_inc(c) == n - 1) b[0] = 9; }\n"
    "KERNEL(two_ops) { atomic_inc(c); atomic_or(c + 1, 1u << I % 32); }\n"
    "KERNEL(null_test) { c[I] = b != 0; }\n"
    "KERNEL(escapes) {\n"
    "    global uint *hidden = (global uint *)((size_t)b ^ (a[I] >> 31));\n"
    "    hidden[I] = a[I];\n"
    "}\n";

static const struct {
    const char *kernel, *words;
} cases[] = {
    {"halo", "`b`, automatic: overwrite; line 3 stores"},
    {"some", "`b`, automatic: write; line 4 stores"},
    {"odd", "`b`, automatic: update by SVMX_STORE_ANY of SVMX_U32, since several devices"},
    {"scatter", "`b`, automatic: update by SVMX_STORE_ANY of SVMX_U32"},
    {"mixed_sizes", "`b`, automatic: write, one device at a time"},
    {"atomics", "`c`, automatic: unordered update by SVMX_XOR"},
    {"floats", "update by SVMX_ADD of SVMX_F32"},
    {"append", "`b`, automatic: append list"},
    {"full", "`b`, automatic: append list"},
    {"last", "one device at a time, since the kernel uses what an atomic returns (line 16)"},
    {"two_ops", "one device at a time, since no one op"},
    {"null_test", "`c`, automatic: "},
    {"escapes", "`b`, automatic: write, one device at a time"},
};

/* `a` is a permutation, and the others start as zeros. */
static void reset(svmx_context *ctx, uint32_t *all) {
    uint32_t words[3 * N] = {0};
    for (uint32_t i = 0; i < N; i++)
        words[i] = (i * 7 + 3) % N;
    for (uint32_t i = 8; i < N; i++)
        words[N + i] = i;
    test_put(ctx, all, words, sizeof words);
}

static void try_all(svmx_context *ctx, bool analysed) {
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    const svmx_schedule chunks = {.chunk = N / 4};
    uint32_t *all = test_alloc(ctx, 3 * SIZE);
    const uint32_t n = N;
    const svmx_arg declared[] = {svmx_write(all, SIZE), svmx_write(all + N, SIZE),
                                 svmx_write(all + 2 * N, SIZE), svmx_value(&n, 4)};
    const svmx_arg args[] = {svmx_auto(all, SIZE), svmx_auto(all + N, SIZE), svmx_auto(all + 2 * N, SIZE),
                             svmx_value(&n, 4)};
    uint32_t expected[3 * N];
    svmx_program *program;
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    for (size_t i = 0; i < COUNT(cases); i++) {
        svmx_kernel *kernel;
        assert_ok(svmx_kernel_create(program, cases[i].kernel, &kernel));
        assert_explains(analysed ? cases[i].words : "`a`, automatic: write, one device at a time, since",
                        kernel, SVMX_ALL_DEVICES, LINE(N), args, 4);
        reset(ctx, all);
        assert_ok(svmx_launch(kernel, 0, LINE(N), declared, 4, NULL));
        assert_ok(svmx_copy(ctx, expected, all, sizeof expected));
        for (int way = 0; way < 4; way++) {
            reset(ctx, all);
            if (way == 0)
                assert_ok(svmx_launch(kernel, 1, LINE(N), args, 4, NULL));
            else if (way == 3)
                assert_ok(svmx_stream(kernel, LINE(N), args, 4, &chunks));
            else
                assert_ok(svmx_launch_split(kernel, LINE(N), args, 4, way == 1 ? &even : &chunks, NULL));
            assert_ok(svmx_map(ctx, all, sizeof expected, SVMX_READ));
            assert_that(memcmp(all, expected, sizeof expected) == 0, "%s is wrong in way %d", cases[i].kernel,
                        way);
            assert_ok(svmx_unmap(ctx, all));
        }
        svmx_kernel_release(kernel);
    }
    svmx_program_release(program);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(forms, give_one_device_s_result) {
    try_all(open_reading(setup, DEVICES), true);
}

Test(forms, are_safe_without_the_analyser) {
    setenv("SVMX_ANALYZE", "off", 1);
    try_all(test_open(TEST_COPY, DEVICES), false);
}

Test(forms, pass_checking_mode) {
    setenv("SVMX_CHECK", "1", 1);
    try_all(open_reading(TEST_COPY, DEVICES), true);
}

Test(forms, hold_when_arguments_share_a_buffer) {
    svmx_context *ctx = open_reading(TEST_COPY, DEVICES);
    svmx_kernel *kernel = test_kernel(ctx, source, "atomics");
    uint32_t *all = test_alloc(ctx, 3 * SIZE);
    const svmx_arg both = svmx_auto(all + N, SIZE);
    uint32_t expected[3 * N];
    reset(ctx, all);
    assert_ok(svmx_launch(
        kernel, 0, LINE(N),
        ARGS(svmx_read(all, SIZE), svmx_write(all + N, SIZE), svmx_write(all + N + 16, 20), U32(N)), NULL));
    assert_ok(svmx_copy(ctx, expected, all, sizeof expected));
    reset(ctx, all);
    assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES, LINE(N),
                          ARGS(svmx_auto(all, 3 * SIZE), both, svmx_auto(all + N + 16, 20), U32(N)), NULL));
    assert_holds(ctx, all, expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(forms, are_explained_with_each_device_s_bytes) {
    svmx_context *ctx = open_reading(TEST_COPY, DEVICES);
    svmx_kernel *kernel = test_kernel(ctx, source, "halo");
    uint32_t *all = test_alloc(ctx, 3 * SIZE);
    const uint32_t n = N;
    const svmx_arg args[] = {svmx_auto(all, SIZE), svmx_auto(all + N, SIZE), svmx_auto(all + 2 * N, SIZE),
                             svmx_value(&n, 4)};
    char *text;
    assert_explains("device 1 touches 2056 of 6144 bytes of `a`, 2048 of 6144 bytes of `b`, 0 of", kernel,
                    SVMX_ALL_DEVICES, LINE(N), args, 4);
    assert_explains("`c`, automatic: untouched", kernel, 0, LINE(N), args, 4);
    assert_fails(svmx_explain(kernel, 0, LINE(N), args, 3, NULL, &text), SVMX_ERROR_INVALID, "4 arguments");
    cr_assert_null(text);
    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).launches + test_bytes_moved(ctx), 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(forms, an_update_of_boxes_that_cross_leaves_few_pieces) {
    static const char combs[] =
        "#define AT(stride, first) atomic_inc(&out[stride * get_global_id(0) + first]);\n"
        "#define COMBS(stride) AT(stride, 0) AT(stride, 11) AT(stride, 23)\n"
        "kernel void combs(global uint *out) { COMBS(3) COMBS(4) COMBS(5) COMBS(7) }\n";
    enum { ITEMS = 256 };
    static const size_t strides[] = {3, 4, 5, 7}, firsts[] = {0, 11, 23};
    static uint32_t expected[8 * ITEMS];
    svmx_context *ctx = open_reading(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, combs, "combs");
    uint32_t *out = test_alloc(ctx, sizeof expected);
    assert_ok(
        svmx_launch(kernel, SVMX_ALL_DEVICES, LINE(ITEMS), ARGS(svmx_auto(out, sizeof expected)), NULL));
    const uint64_t pieces = test_counters(ctx).directory_entries;
    cr_assert_leq(pieces, 8, "%ju pieces", (uintmax_t)pieces);
    for (size_t i = 0; i < 12 * ITEMS; i++)
        expected[strides[i % 4] * (i / 12) + firsts[i % 3]]++;
    assert_holds(ctx, out, expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
