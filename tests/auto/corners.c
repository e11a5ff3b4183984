/* Kernels that are legal, and unusual in a way that could mislead svmx. */
#include "common.h"

enum { N = 384, WORDS = 4 * N, SIZE = 4 * WORDS, ALL = 3 * SIZE, DEVICES = 3, WAYS = 5 };

static const char source[] =
    "#define KERNEL(name) kernel void name(global uint *a, global uint *b, global uint *c, uint n)\n"
    "#define I ((uint)get_global_id(0))\n"
    "#define AS(type, p) ((global type *)(p))\n"
    "typedef struct __attribute__((packed)) { uchar tag; uint value; } packed;\n"
    "typedef struct { uint sum, most; } pair;\n"
    "typedef struct { uchar tag; uint value; } padded;\n"
    "KERNEL(unaligned) { AS(packed, b)[a[I]].value = ~I; }\n"
    "KERNEL(unaligned_tail) { AS(packed, b)[n - 1 - I].value = ~I; }\n"
    "KERNEL(bytes) { AS(uchar, b)[a[I]] = I | 1; }\n"
    "KERNEL(own_bytes) { AS(uchar, b)[3 * I + 1] = I | 1; }\n"
    "KERNEL(halves) { vstore_half((float)(I % 64), a[I], AS(half, b)); }\n"
    "KERNEL(vectors) { vstore3((uint3)(I, 1, 2), a[I], b + 1); vstore3((uchar3)(7, 8, 9), I, AS(uchar, c)); "
    "}\n"
    "KERNEL(longs) { AS(ulong, b)[a[I]] = (ulong)I << 32 | 1; }\n"
    "KERNEL(lane) { AS(uint4, b)[I].y = I; }\n"
    "KERNEL(padding) { AS(padded, b)[I].tag = 1; AS(padded, b)[I].value = I; }\n"
    "KERNEL(fields) { atomic_add(&AS(pair, b)[I % 3].sum, 1); atomic_max(&AS(pair, b)[I % 3].most, I); }\n"
    "KERNEL(widths) { atomic_add(b, 0x1000001u); svmx_atomic_add_u8(AS(uchar, b) + 5, 3); }\n"
    "KERNEL(small) { svmx_atomic_add_u8(AS(uchar, b) + 1 + I % 6, 3); }\n"
    "KERNEL(signs) { atomic_min(AS(int, b), -(int)I); atomic_min(b + 1, I + 5); }\n"
    "KERNEL(either) { atomic_add((a[I] & 1 ? b : c) + I % 2, I); }\n"
    "KERNEL(backward) { global uint *end = b + n; end[-1 - (int)I] = (a + n)[-1 - (int)I]; }\n"
    "KERNEL(restores) { const uint old = b[a[I]]; b[a[I]] = 0; if (I % 2) b[a[I]] = old; }\n"
    "KERNEL(both) { b[2 * I] = I; c[2 * I + 1] = a[I]; }\n"
    "KERNEL(both_add) { atomic_add(b + a[I] % 5, 1); atomic_add(c + I % 7, 2); }\n"
    "KERNEL(sees_own) { b[a[I]] = I; c[n + I] = c[a[I]] + 1; }\n"
    "KERNEL(keep) { if (I % 3) { const uint s = atomic_inc(c); if (s < n) b[s] = 5; } }\n"
    "KERNEL(keep_signed) { const int s = atomic_inc(AS(int, c)); if (s < (int)n - 500) b[s] = 5; }\n"
    "KERNEL(keep_part) { const uint s = atomic_inc(c); if (s < (uint)(n * 0.5f)) b[s] = 5; }\n"
    "KERNEL(keep_field) { const uint s = atomic_inc(c); if (s < n) AS(pair, b)[s].most = 5; }\n"
    "KERNEL(keep_twice) { for (int k = 0; k < 2; k++) { const uint s = atomic_inc(c); if (s <= n) b[s] = 5; "
    "} }\n"
    "KERNEL(locked) {\n"
    "    for (bool done = get_local_id(0) != 0; !done;)\n"
    "        if ((done = atomic_cmpxchg(c, 0, 1) == 0)) {\n"
    "            mem_fence(CLK_GLOBAL_MEM_FENCE);\n"
    "            *(volatile global uint *)b += 1;\n"
    "            mem_fence(CLK_GLOBAL_MEM_FENCE);\n"
    "            atomic_xchg(c, 0);\n"
    "        }\n"
    "}\n"
    "KERNEL(peeks) { c[I] = atomic_or(a + I, 0) + atomic_add(b + 1, 0); atomic_max(b, I); }\n"
    "KERNEL(capped) {\n"
    "    for (uint old = 0, seen; (seen = atomic_cmpxchg(b, old, add_sat(old, 3u))) != old;)\n"
    "        old = seen;\n"
    "}\n"
    "KERNEL(optional) { c[I] = b ? b[I] : 7; }\n"
    "KERNEL(rows) { const uint i = I % 16 + I / 16 * 32 + 33; b[i] = a[i - 32] + a[i - 1] + a[i + 1] + a[i + "
    "32]; }\n"
    "KERNEL(look) { b[I] = c[a[I]]; }\n";

typedef struct rig {
    svmx_context *ctx;
    svmx_program *program;
    uint32_t *a, *b, *c; /* in one buffer */
    uint32_t count;      /* the first word of `c` */
} rig;

static rig open_rig(svmx_context *ctx) {
    rig r = {ctx};
    assert_ok(svmx_program_build(ctx, source, NULL, &r.program));
    r.a = test_alloc(ctx, ALL);
    r.b = r.a + WORDS;
    r.c = r.b + WORDS;
    return r;
}

static void close_rig(rig r) {
    svmx_program_release(r.program);
    svmx_context_release(r.ctx);
}

/* `a` starts with a permutation of the ids. */
static void reset(rig r) {
    uint32_t words[3 * WORDS] = {0};
    for (uint32_t i = 0; i < WORDS; i++) {
        words[i] = (i * 133 + 3) % N;
        words[WORDS + i] = i < 8 ? 0 : 0x01010101U * (i % 200);
    }
    words[2 * WORDS] = r.count;
    test_put(r.ctx, r.a, words, ALL);
}

/* One launch or two, alone, split, in chunks or streamed, give what they give on one device with plain
 * writes. */
static void assert_like_one_device(rig r, const char *name, const svmx_arg *plain, const svmx_arg *args,
                                   size_t count) {
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    const svmx_schedule chunks = {.weights = even.weights, .chunk = N / 4};
    uint32_t expected[3 * WORDS];
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, name, &kernel));
    for (unsigned trial = 0; trial < 2 * WAYS; trial++) {
        const unsigned way = trial % WAYS;
        reset(r);
        for (unsigned round = 0; round <= trial / WAYS; round++) {
            const svmx_status status = way == 0   ? svmx_launch(kernel, 0, LINE(N), plain, count, NULL)
                                       : way == 1 ? svmx_launch(kernel, round + 1, LINE(N), args, count, NULL)
                                       : way == 4 ? svmx_stream(kernel, LINE(N), args, count, &chunks)
                                                  : svmx_launch_split(kernel, LINE(N), args, count,
                                                                      way == 2 ? &even : &chunks, NULL);
            assert_that(status == SVMX_OK, "%s fails in way %u: %s", name, way, svmx_error_message());
        }
        assert_ok(svmx_map(r.ctx, r.a, ALL, SVMX_READ));
        if (way == 0)
            memcpy(expected, r.a, ALL);
        assert_that(memcmp(r.a, expected, ALL) == 0, "%s is wrong in way %u", name, way);
        assert_ok(svmx_unmap(r.ctx, r.a));
    }
    svmx_kernel_release(kernel);
}

static void try_with(rig r, const char *name, uint32_t *c, svmx_arg for_b, svmx_arg for_c) {
    const uint32_t n = N;
    const svmx_arg plain[] = {svmx_write(r.a, SIZE), svmx_write(r.b, SIZE), svmx_write(c, SIZE),
                              svmx_value(&n, 4)};
    assert_like_one_device(r, name, plain, ARGS(svmx_auto(r.a, SIZE), for_b, for_c, plain[3]));
}

static void try_auto(rig r, const char *name, uint32_t *c) {
    try_with(r, name, c, svmx_auto(r.b, SIZE), svmx_auto(c, SIZE));
}

Test(corners, of_stores_and_atomics) {
    static const char *const names[] = {
        "unaligned", "unaligned_tail", "bytes",  "own_bytes", "halves", "vectors", "longs",    "lane",
        "padding",   "fields",         "widths", "small",     "signs",  "either",  "backward", "restores"};
    const rig r = open_rig(open_reading(TEST_COPY, DEVICES));
    for (size_t i = 0; i < COUNT(names); i++)
        try_auto(r, names[i], r.c);
    close_rig(r);
}

Test(corners, of_lists) {
    static const char *const names[] = {"keep", "keep_signed", "keep_part", "keep_field", "keep_twice"};
    static const uint32_t counts[] = {0, 100, 2 * N};
    rig r = open_rig(open_reading(TEST_COPY, DEVICES));
    for (size_t i = 0; i < COUNT(names) * COUNT(counts); i++) {
        r.count = counts[i % COUNT(counts)];
        try_auto(r, names[i / COUNT(counts)], r.c);
    }
    close_rig(r);
}

static void try_overlaps(rig r) {
    const svmx_arg sum = svmx_update(r.b, SIZE, SVMX_ADD, SVMX_U32);
    try_auto(r, "both", r.b);
    try_auto(r, "both_add", r.b + 2);
    try_auto(r, "sees_own", r.b);
    try_with(r, "both_add", r.b + 2, sum, svmx_auto(r.b + 2, SIZE));
    try_with(r, "look", r.b + N, svmx_update(r.b, SIZE, SVMX_STORE, SVMX_U32), svmx_auto(r.b + N, 4 * N + 1));
    close_rig(r);
}

TEST_STRATEGIES(corners, of_arguments_that_overlap) {
    try_overlaps(open_rig(open_reading(setup, DEVICES)));
}

Test(corners, of_arguments_that_overlap_without_the_analyser) {
    setenv("SVMX_ANALYZE", "off", 1);
    try_overlaps(open_rig(test_open(TEST_COPY, DEVICES)));
}

Test(corners, of_declarations_are_not_refused) {
    rig r = open_rig(open_reading(TEST_COPY, DEVICES));
    const uint32_t n = N;
    const svmx_arg a = svmx_read(r.a, SIZE), b = svmx_write(r.b, SIZE), c = svmx_write(r.c, SIZE);
    const svmx_arg out = svmx_auto(r.c, SIZE), size = svmx_value(&n, 4);
    assert_like_one_device(r, "peeks", (svmx_arg[]){svmx_write(r.a, SIZE), b, c, size},
                           ARGS(a, svmx_update(r.b, SIZE, SVMX_MAX, SVMX_U32), out, size));
    assert_like_one_device(r, "capped", (svmx_arg[]){a, b, c, size},
                           ARGS(a, svmx_update(r.b, SIZE, SVMX_ADD, SVMX_U32), svmx_null(), size));
    assert_like_one_device(r, "optional", (svmx_arg[]){a, svmx_null(), c, size},
                           ARGS(a, svmx_read(r.b, 0), svmx_auto(r.c, SIZE), size));
    assert_like_one_device(r, "optional", (svmx_arg[]){a, svmx_null(), c, size},
                           ARGS(a, svmx_auto(r.b, 0), svmx_auto(r.c, SIZE), size));
    assert_like_one_device(r, "look", (svmx_arg[]){a, b, c, size},
                           ARGS(svmx_auto(r.a, SIZE), svmx_auto(r.b, SIZE),
                                svmx_indexed(svmx_read(r.c, SIZE), 4, 0, SVMX_U32), size));
    close_rig(r);
}

Test(corners, every_kind_of_update_can_take_turns) {
    static const char kinds[] = "kernel void tracked(SVMX_TRACKED(u32, p), global uint *q) {\n"
                                "    SVMX_UPDATE(add, u32, p, 0, 1);\n"
                                "    if (q) atomic_inc(q);\n"
                                "}\n"
                                "kernel void seats(global uint *p) { p[2 + atomic_inc(p + 1)] += 1; }\n";
    static const char sums[] =
        "typedef uint element;\n"
        "element merge(element sum, element next, element start) { return sum + next - start; }\n";
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    svmx_context *ctx = open_reading(TEST_COPY, DEVICES);
    svmx_kernel *tracked = test_kernel(ctx, kinds, "tracked"), *seats = test_kernel(ctx, kinds, "seats");
    uint32_t *p = test_alloc(ctx, SIZE), expected[WORDS] = {4 * N, 2 * N};
    svmx_merge *merge;
    assert_ok(svmx_merge_create(ctx, sums, 4, &merge));
    for (size_t round = 0; round < 3; round++)
        assert_ok(svmx_launch_split(
            tracked, LINE(N), ARGS(svmx_tracked(p, SIZE, SVMX_ADD, SVMX_U32), svmx_auto(p, round % 2 * 4)),
            &even, NULL));
    assert_ok(svmx_launch_split(seats, LINE(N), ARGS(svmx_update_with(p, SIZE, merge)), &even, NULL));
    assert_ok(svmx_stream(seats, LINE(N), ARGS(svmx_update_wide(p, SIZE, SVMX_STORE, 8)), &even));
    for (size_t i = 0; i < 2 * N; i++)
        expected[2 + i] = 1;
    assert_holds(ctx, p, expected, SIZE);
    svmx_merge_release(merge);
    svmx_kernel_release(tracked);
    svmx_kernel_release(seats);
    svmx_context_release(ctx);
}

Test(corners, a_buffer_of_pointers_is_written_in_turns) {
    static const char links[] = "kernel void link(global ulong *links, global uint *to) { "
                                "links[get_global_id(0)] = (ulong)(to + get_global_id(0) % 2); }\n"
                                "kernel void follow(global const ulong *links) { atomic_inc((global uint "
                                "*)links[get_global_id(0)]); }\n";
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    svmx_context *ctx = open_reading((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED}, DEVICES);
    svmx_kernel *link = test_kernel(ctx, links, "link"), *follow = test_kernel(ctx, links, "follow");
    uint64_t *table = svmx_alloc(ctx, 8 * N, SVMX_ALLOC_POINTERS, NULL);
    uint32_t *sums = svmx_alloc(ctx, 8, SVMX_ALLOC_POINTERS, NULL);
    assert_ok(
        svmx_launch_split(link, LINE(N), ARGS(svmx_auto(table, 8 * N), svmx_auto(sums, 8)), &even, NULL));
    assert_ok(svmx_launch_split(follow, LINE(N), ARGS(svmx_auto(table, 8 * N)), &even, NULL));
    assert_holds(ctx, sums, ((uint32_t[]){N / 2, N / 2}), 8);
    svmx_kernel_release(link);
    svmx_kernel_release(follow);
    svmx_context_release(ctx);
}

/* One device uses what its atomic returns, and the others merge. */
Test(corners, devices_with_their_own_options) {
    static const char counts[] = "kernel void count(global uint *p) {\n"
                                 "#ifdef LOOKS\n"
                                 "    if (atomic_inc(p) == 0) p[1] = 1;\n"
                                 "#else\n"
                                 "    atomic_inc(p);\n"
                                 "#endif\n"
                                 "}\n";
    svmx_context *ctx = open_reading(TEST_COPY, DEVICES);
    uint32_t *p = test_alloc(ctx, 8);
    svmx_program *program;
    svmx_kernel *kernel;
    assert_ok(svmx_program_build_each(ctx, counts, (const char *[]){NULL, "-DLOOKS", NULL}, &program));
    assert_ok(svmx_kernel_create(program, "count", &kernel));
    assert_ok(svmx_launch_split(kernel, LINE(N), ARGS(svmx_auto(p, 8)),
                                &(svmx_schedule){.weights = (double[]){1, 1, 1}}, NULL));
    assert_holds(ctx, p, ((uint32_t[]){N, 0}), 8);
    svmx_kernel_release(kernel);
    svmx_program_release(program);
    svmx_context_release(ctx);
}

/* Signed integers order positive floats, and unsigned ones order negative floats in reverse. */
Test(corners, float_extremes_by_integer_atomics) {
    static const char greatest[] = "kernel void greatest(global float *p) {\n"
                                   "    const uint i = get_global_id(0);\n"
                                   "    atomic_max((global int *)p, 0x3f800000 + i);\n"
                                   "    atomic_min((global uint *)p + 1, 0xbf800000 + i);\n"
                                   "}\n";
    svmx_context *ctx = open_reading(TEST_COPY, DEVICES);
    svmx_kernel *kernel = test_kernel(ctx, greatest, "greatest");
    float *p = test_alloc(ctx, 8);
    test_put(ctx, p, (float[]){-9, -9}, 8);
    assert_ok(
        svmx_launch(kernel, SVMX_ALL_DEVICES, LINE(N), ARGS(svmx_update(p, 8, SVMX_MAX, SVMX_F32)), NULL));
    assert_holds(ctx, p, ((uint32_t[]){0x3f800000 + N - 1, 0xbf800000}), 8);
    assert_fails(svmx_launch(kernel, 0, LINE(N), ARGS(svmx_update(p, 8, SVMX_MIN, SVMX_F32)), NULL),
                 SVMX_ERROR_INVALID, "line 3");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* The lock is used in place, and what it guards has replicas. */
Test(corners, a_declared_lock_guards_automatic_data) {
    const rig r = open_rig(open_reading((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED}, DEVICES));
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    uint32_t *guarded = svmx_alloc(r.ctx, 4, SVMX_ALLOC_REPLICAS, NULL);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "locked", &kernel));
    assert_ok(svmx_launch_split(
        kernel, &(svmx_grid){1, {DEVICES}, {1}},
        ARGS(svmx_null(), svmx_auto(guarded, 4), svmx_update(r.c, 4, SVMX_STORE_ANY, SVMX_U32), U32(0)),
        &even, NULL));
    assert_holds(r.ctx, guarded, &(uint32_t){DEVICES}, 4);
    svmx_kernel_release(kernel);
    close_rig(r);
}

Test(corners, a_range_with_no_room_for_a_twin_takes_turns) {
    enum { BUDGET = 1 << 20, BIG = BUDGET / 8 * 5 };
    static const char scatter[] =
        "kernel void mark(global uint *p, global uint *at) { p[at[get_global_id(0)]] = 7; }\n"
        "kernel void count(global uint *p, global uint *at) { atomic_inc(p + at[get_global_id(0)]); }\n";
    svmx_context *ctx = test_open_with(TEST_COPY, DEVICES, (svmx_options){.device_memory = BUDGET});
    test_need_analyzer(ctx);
    svmx_kernel *kernels[] = {test_kernel(ctx, scatter, "mark"), test_kernel(ctx, scatter, "count")};
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    uint32_t *p = test_alloc(ctx, BIG), *at = test_alloc(ctx, 4 * N);
    static uint32_t expected[BIG / 4];
    for (uint32_t i = 0; i < BIG / 4; i++)
        p[i] = expected[i] = i;
    for (uint32_t i = 0; i < N; i++)
        expected[at[i] = 400 * i] = 7 + 3;
    const svmx_arg args[] = {svmx_auto(p, BIG), svmx_auto(at, 4 * N)};
    for (size_t k = 0; k < COUNT(kernels); k++) {
        assert_ok(svmx_launch(kernels[k], 1, LINE(N), args, 2, NULL));
        assert_ok(svmx_launch_split(kernels[k], LINE(N), args, 2, &even, NULL));
        assert_ok(svmx_stream(kernels[k], LINE(N), args, 2, &even));
        svmx_kernel_release(kernels[k]);
    }
    assert_holds(ctx, p, expected, BIG);
    svmx_context_release(ctx);
}

Test(corners, an_automatic_range_that_is_too_short_is_refused) {
    const rig r = open_rig(open_reading(TEST_COPY, DEVICES));
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "own_bytes", &kernel));
    for (unsigned device = 0; device != SVMX_ALL_DEVICES - 1; device--) {
        assert_ok(svmx_launch(kernel, device, LINE(N),
                              ARGS(svmx_null(), svmx_auto(r.b, 3 * N), svmx_null(), U32(N)), NULL));
        assert_fails(svmx_launch(kernel, device, LINE(N),
                                 ARGS(svmx_null(), svmx_auto(r.b, N), svmx_null(), U32(N)), NULL),
                     SVMX_ERROR_INVALID, "outside the 384 bytes that it is given; use a range that has");
    }
    svmx_kernel_release(kernel);
    close_rig(r);
}

/* The four boxes of 24 rows overlap. Together they have 18 words of each row, and 16 above and below. */
Test(corners, explained_bytes_count_once) {
    const rig r = open_rig(open_reading(TEST_COPY, DEVICES));
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "rows", &kernel));
    assert_explains("touches 1856 of", kernel, 0, LINE(N),
                    ARGS(svmx_auto(r.a, SIZE), svmx_auto(r.b, SIZE), svmx_null(), U32(N)));
    svmx_kernel_release(kernel);
    close_rig(r);
}
