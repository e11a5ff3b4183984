/* Declarations that the source disproves are refused with its line, before any data changes. */
#include "common.h"

enum { N = 256, SIZE = 4 * N };

static const char source[] =
    "typedef float real;\n"
    "kernel void sum(global real *p) { svmx_atomic_add_f32(p, 1.0f); }\n"
    "kernel void count(global uint *p) { atomic_inc(p); }\n"
    "kernel void torus(global const uint *in, global uint *out, uint n) {\n"
    "    const uint i = get_global_id(0);\n"
    "    out[i] = in[(i + 1) % n] + in[(i + n - 1) % n];\n"
    "}\n"
    "kernel void mark(global uint *out) { out[get_global_id(0)] = 7; }\n"
    "kernel void keep(global uint *count, global uint *list) {\n"
    "    const uint slot = atomic_inc(count);\n"
    "    if (slot < 256) list[slot] = get_global_id(0);\n"
    "}\n"
    "kernel void either(global uint *p, uint adds) { if (adds) atomic_add(p, 1); else atomic_xor(p, 1); }\n"
    "kernel void hit(global uint *p, global const uint *on) { if (on[get_global_id(0)]) atomic_inc(p); }\n"
    "kernel void bytes(global uchar *p) { atomic_add((global uint *)p + 1, 2); }\n";

static const uint32_t zeros[N];

typedef struct rig {
    svmx_context *ctx;
    svmx_program *program;
    uint32_t *a, *b;
} rig;

static rig open_rig(test_setup setup) {
    rig r = {open_reading(setup, 2)};
    assert_ok(svmx_program_build(r.ctx, source, NULL, &r.program));
    r.a = test_alloc(r.ctx, SIZE);
    r.b = test_alloc(r.ctx, SIZE);
    return r;
}

static void close_rig(rig r) {
    svmx_program_release(r.program);
    svmx_context_release(r.ctx);
}

/* The message stays good, since a release does not change it. */
static svmx_status split(rig r, const char *name, const svmx_grid *grid, const svmx_arg *args, size_t count) {
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, name, &kernel));
    const svmx_status status = svmx_launch(kernel, SVMX_ALL_DEVICES, grid, args, count, NULL);
    svmx_kernel_release(kernel);
    return status;
}

static void assert_untouched(rig r) {
    assert_ok(svmx_sync(r.ctx));
    cr_assert_eq(test_counters(r.ctx).launches, 0);
    assert_holds(r.ctx, r.a, zeros, SIZE);
    assert_holds(r.ctx, r.b, zeros, SIZE);
}

Test(mistakes, auto_writes_no_read_only_buffer) {
    static _Alignas(16) uint32_t fixed[N];
    const rig r = open_rig(TEST_COPY);
    assert_ok(svmx_register(r.ctx, fixed, SIZE, SVMX_READ_ONLY));
    cr_assert_eq(split(r, "mark", LINE(N), ARGS(svmx_auto(fixed, SIZE))), SVMX_ERROR_INVALID);
    cr_assert_eq(split(r, "count", LINE(N), ARGS(svmx_auto(fixed, SIZE))), SVMX_ERROR_INVALID);
    assert_untouched(r);
    close_rig(r);
}

TEST_STRATEGIES(mistakes, are_refused_with_their_lines) {
    const rig r = open_rig(setup);
    const svmx_arg out = svmx_sliced(svmx_overwrite(r.b, SIZE), 4);
    const struct {
        const char *kernel;
        svmx_grid grid;
        svmx_arg args[3];
        size_t count;
        const char *line, *words;
    } cases[] = {
        {"sum", *LINE(N), {svmx_update(r.a, 4, SVMX_ADD, SVMX_U32)}, 1, "line 2", "SVMX_ADD and SVMX_F32"},
        {"count", *LINE(N), {svmx_update(r.a, 4, SVMX_XOR, SVMX_U32)}, 1, "line 3", "with SVMX_ADD"},
        {"count", *LINE(N), {svmx_read(r.a, 4)}, 1, "line 3", "declared as a read"},
        {"torus",
         *LINE(N),
         {svmx_halo(svmx_read(r.a, SIZE), 4, 4, 4), out, svmx_value(&(uint32_t){N}, 4)},
         3,
         "line 6",
         "svmx_region()"},
        {"mark", {1, {N - 32}, {16}, {32}}, {out}, 1, "line 8", "outside its part's slices"},
        {"mark", {2, {N, 1}, {16, 1}}, {out}, 1, "line 8", "outside its part's slices"},
        {"mark",
         *LINE(N),
         {svmx_sliced(svmx_write(r.b, SIZE - 4), 4)},
         1,
         "line 8",
         "outside the 1020 bytes"},
        {"mark", *LINE(N / 2), {svmx_sliced(svmx_overwrite(r.b, SIZE), 8)}, 1, "line 8", "argument 0"},
        {"keep", *LINE(N), {svmx_append(r.a, SIZE, 4, r.b)}, 1, "line 10", "svmx_append_count()"},
        {"keep",
         *LINE(N),
         {svmx_append_count(r.b), svmx_append_list(r.a, SIZE, 8, r.b)},
         2,
         "line 11",
         "records of 4 bytes"},
        {"either", *LINE(N), {svmx_update(r.a, 4, SVMX_ADD, SVMX_U32), U32(0)}, 2, "line 13", "SVMX_XOR"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_fails(split(r, cases[i].kernel, &cases[i].grid, cases[i].args, cases[i].count),
                     SVMX_ERROR_INVALID, cases[i].line);
        assert_that(strstr(svmx_error_message(), cases[i].words), "case %zu: %s", i, svmx_error_message());
    }
    assert_untouched(r);
    close_rig(r);
}

Test(mistakes, in_a_late_chunk_or_strip_change_nothing) {
    const rig r = open_rig(TEST_COPY);
    const svmx_arg too_short = svmx_sliced(svmx_write(r.b, SIZE - 4), 4);
    const svmx_schedule chunks = {.chunk = 32};
    svmx_kernel *mark;
    assert_ok(svmx_kernel_create(r.program, "mark", &mark));
    assert_fails(svmx_launch_split(mark, LINE(N), &too_short, 1, &chunks, NULL), SVMX_ERROR_INVALID,
                 "line 8");
    assert_fails(svmx_stream(mark, LINE(N), &too_short, 1, &chunks), SVMX_ERROR_INVALID, "line 8");
    assert_fails(svmx_launch(mark, 0, LINE(N), ARGS(svmx_overwrite(r.b, SIZE / 2)), NULL), SVMX_ERROR_INVALID,
                 "outside the 512 bytes");
    assert_fails(svmx_launch(mark, 0, LINE(N / 2), ARGS(svmx_overwrite(r.b, SIZE)), NULL), SVMX_ERROR_INVALID,
                 "at most 512 of the 1024");
    assert_untouched(r);
    svmx_kernel_release(mark);
    close_rig(r);
}

/* An answer that is remembered must not outlive the value that it came from. */
Test(mistakes, depend_on_the_launch_s_values) {
    const rig r = open_rig(TEST_COPY);
    const svmx_arg sum = svmx_update(r.a, 4, SVMX_ADD, SVMX_U32);
    svmx_kernel *either;
    assert_ok(svmx_kernel_create(r.program, "either", &either));
    for (int round = 0; round < 2; round++) {
        assert_ok(svmx_launch(either, 0, LINE(N), ARGS(sum, U32(1)), NULL));
        assert_fails(svmx_launch(either, 0, LINE(N), ARGS(sum, U32(0)), NULL), SVMX_ERROR_INVALID, "line 13");
    }
    assert_holds(r.ctx, r.a, &(uint32_t){2 * N}, 4);
    svmx_kernel_release(either);
    close_rig(r);
}

TEST_STRATEGIES(mistakes, that_only_data_shows_still_give_the_right_answer) {
    const rig r = open_rig(setup);
    assert_ok(svmx_fill(r.ctx, r.b, SIZE, &(uint32_t){1}, 4));
    assert_ok(split(r, "hit", LINE(N), ARGS(svmx_update(r.a, 4, SVMX_XOR, SVMX_U32), svmx_read(r.b, SIZE))));
    assert_ok(split(r, "bytes", LINE(N), ARGS(svmx_update(r.a, 8, SVMX_ADD, SVMX_U32))));
    assert_holds(r.ctx, r.a, ((uint32_t[]){N, 2 * N}), 8);
    close_rig(r);
}
