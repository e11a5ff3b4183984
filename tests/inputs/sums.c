/* Float sums at the ends of the range. The host and the devices merge to the same bits. */
#include "base/base.h"
#include "base/floats.h"
#include "merge/combine.h"
#include "support/fixture.h"

#include <math.h>

enum { DEVICES = 4, SPARSE = 512, DENSE = 80 };

static const char source[] =
    "#define ADD(T) kernel void add_##T(global svmx_##T *sums, global const svmx_##T *terms, \\\n"
    "                                  uint stride) { \\\n"
    "    const size_t i = get_global_id(0); \\\n"
    "    svmx_atomic_add_##T(&sums[i * stride], terms[i]); \\\n"
    "    svmx_atomic_add_##T(&sums[i * stride], terms[i]); \\\n"
    "}\n"
    "ADD(f32)\n"
    "#ifdef SVMX_HAS_F64\n"
    "ADD(f64)\n"
    "#endif\n"
    "kernel void copy(global const uint *from, global uint *to) {\n"
    "    to[get_global_id(0)] = from[get_global_id(0)];\n"
    "}\n";

/* In units of which 16 overflow. Each device adds its change in two halves, and none overflows by itself. */
static const struct {
    double start, change[DEVICES], result;
} rows[] = {
    {-14, {1, 20, 0, 0}, 7},
    {14, {0, -1, 0, -28}, -15},
    {-15, {30, 30, -0.5, 0}, INFINITY},
    {0, {15, 15, -15, 0}, 15},
    {0, {-15, -15, 15, 14}, -1},
    {8, {7, 7, 7, -23}, 6},
    {0, {15, 15, 15, -15}, INFINITY},
    {0, {-8, 0, -8, 0}, -INFINITY},
    {0, {15, 15, -INFINITY, 1}, -INFINITY},
    {0, {INFINITY, -15, -15, -15}, INFINITY},
    {0, {INFINITY, 1, -INFINITY, 1}, NAN},
    {INFINITY, {-15, -15, 1, 0}, INFINITY},
    {-INFINITY, {1, INFINITY, INFINITY, 1}, NAN},
    {NAN, {1, 2, 0, INFINITY}, NAN},
};
enum { ROWS = SVMX__COUNT(rows) };

static void put(void *array, size_t i, size_t size, double units) {
    if (size == 4)
        ((float *)array)[i] = (float)units * 0x1p124F;
    else
        ((double *)array)[i] = units * 0x1p1020;
}

static double get(const void *array, size_t i, size_t size) {
    return size == 4 ? ((const float *)array)[i] / 0x1p124F : ((const double *)array)[i] / 0x1p1020;
}

/* The table has the rows so many `times`. Whoever reads it first makes the merge. */
static void check_rows(svmx_context *ctx, svmx_program *program, size_t size, uint32_t stride, size_t times,
                       bool device_first) {
    static double values[ROWS * SPARSE];
    const size_t count = ROWS * times, bytes = count * size * stride;
    svmx_kernel *add, *copy;
    assert_ok(svmx_kernel_create(program, size == 4 ? "add_f32" : "add_f64", &add));
    assert_ok(svmx_kernel_create(program, "copy", &copy));
    void *sums = test_alloc(ctx, bytes), *seen = test_alloc(ctx, bytes), *terms[DEVICES];
    memset(values, 0, sizeof values);
    for (size_t i = 0; i < count; i++)
        put(values, i * stride, size, rows[i % ROWS].start);
    test_put(ctx, sums, values, bytes);
    for (unsigned d = 0; d < DEVICES; d++) {
        for (size_t i = 0; i < count; i++)
            put(values, i, size, rows[i % ROWS].change[d] / 2);
        test_put(ctx, terms[d] = test_alloc(ctx, count * size), values, count * size);
    }
    for (unsigned d = 0; d < DEVICES; d++)
        assert_ok(test_launch(add, d, count,
                              svmx_update(sums, bytes, SVMX_ADD, size == 4 ? SVMX_F32 : SVMX_F64),
                              svmx_read(terms[d], count * size), svmx_value(&stride, sizeof stride)));

    if (device_first)
        assert_ok(test_launch(copy, 0, bytes / 4, svmx_read(sums, bytes), svmx_overwrite(seen, bytes)));
    assert_ok(svmx_map(ctx, sums, bytes, SVMX_READ));
    memcpy(values, sums, bytes);
    assert_ok(svmx_unmap(ctx, sums));
    for (size_t i = 0; i < count; i++) {
        const double sum = get(values, i * stride, size);
        cr_assert(isnan(rows[i % ROWS].result) ? isnan(sum) : sum == rows[i % ROWS].result,
                  "row %zu of %zu-byte floats is %g, not %g", i, size, sum, rows[i % ROWS].result);
    }
    assert_ok(svmx_sync(ctx));
    for (unsigned d = 0; d < DEVICES; d++) {
        assert_ok(test_launch(copy, d, bytes / 4, svmx_read(sums, bytes), svmx_overwrite(seen, bytes)));
        assert_holds(ctx, seen, values, bytes);
    }
    svmx_kernel_release(add);
    svmx_kernel_release(copy);
}

TEST_REPLICAS(sums, overflow_only_if_the_total_does) {
    svmx_context *ctx = test_open(setup, DEVICES);
    svmx_program *program;
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    for (size_t size = 4; size <= 8; size += 4) {
        if (size == 8 && svmx_device_supports(ctx, SVMX_ALL_DEVICES, SVMX_ADD, SVMX_F64) != SVMX_OK)
            continue;
        for (int device_first = 0; device_first < 2; device_first++)
            check_rows(ctx, program, size, 1, 1, device_first);
        check_rows(ctx, program, size, 1, DENSE, false);
        check_rows(ctx, program, size, SPARSE, 1, false);
    }
    svmx_program_release(program);
    svmx_context_release(ctx);
}

/* A double, rounded to a float's 24 bits. */
static double rounded(double value) {
    return (float)(value / 0x1p16) * 0x1p16;
}

/* Doubles stand in for floats whose exponents have no limit. */
Test(sums, of_the_most_devices_round_as_wider_floats_do) {
    uint64_t seed = 7;
    unsigned recovered = 0;
    for (unsigned trial = 0; trial < 20000; trial++) {
        const uint32_t type = SVMX_F32 | (trial % 2 ? SVMX__FLUSH : 0);
        uint64_t start = 0, sum = 0, excess = 0;
        double wide = 0;
        bool overflowed = false;
        for (unsigned d = 0; d <= SVMX_MAX_DEVICES; d++) {
            const uint64_t r = test_random(&seed);
            const uint64_t exponent = r >> 32 & 3 ? 254 - (r >> 34 & 1) : 200 + (r >> 35) % 55;
            const uint64_t next = (r & 0x807fffffU) | exponent << 23;
            start = d == 0 ? next : start;
            wide = d == 0 || wide == svmx__float(start)
                       ? svmx__float(next)
                       : rounded(wide + rounded((double)svmx__float(next) - svmx__float(start)));
            sum = d == 0 ? next : svmx__accumulate(sum, &excess, next, start, SVMX_ADD, type, 4);
            const float expected = fabs(wide) < 0x1p128 ? (float)wide : wide < 0 ? -INFINITY : INFINITY;
            assert_that(svmx__float(sum) == expected, "trial %u, device %u: %a, not %a", trial, d,
                        svmx__float(sum), expected);
            overflowed |= excess != 0;
        }
        recovered += overflowed && excess == 0;
    }
    cr_assert_gt(recovered, 100);
}

/* The program rounds upwards, and so do the threads that svmx starts. */
Test(sums, ignore_the_programs_floating_point_mode) {
#if defined(__x86_64__)
    const uint64_t upwards = SVMX__FLOATS_DEFAULT | 0x4000U;
#else
    const uint64_t upwards = 0;
    cr_skip_test("it sets the mode of x86-64");
#endif
    const float terms[] = {0.5F, 0x1p-41F}, expected = 1;
    svmx_context *ctx = test_open(TEST_COPY, 2); /* the driver's threads start with the default */
    svmx_context_release(ctx);
    const uint64_t mode = svmx__floats_set(upwards);
    ctx = test_open(TEST_COPY, 2);
    svmx_kernel *add = test_kernel(ctx, source, "add_f32");
    float *sum = test_alloc(ctx, sizeof *sum), *each = test_alloc(ctx, sizeof terms);
    test_put(ctx, each, terms, sizeof terms);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(test_launch(add, d, 1, svmx_update(sum, sizeof *sum, SVMX_ADD, SVMX_F32),
                              svmx_read(each + d, sizeof *each), svmx_value(&(uint32_t){1}, 4)));
    assert_holds(ctx, sum, &expected, sizeof expected);
    cr_assert_eq(svmx__floats_set(mode) & 0x6000U, 0x4000U);
    svmx_kernel_release(add);
    svmx_context_release(ctx);
}
