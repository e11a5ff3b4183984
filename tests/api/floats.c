/* Floats keep their bits, and all replicas end with the same ones. */
#include "ops.h"

#include <math.h>

enum { DEVICES = 3, MOST = 16, SCANNED = 1100 /* too many for a small merge */ };

/* What becomes of one element. A device whose value is ABSENT leaves it alone. */
typedef struct row {
    double start, value[DEVICES], result;
} row;

#define ABSENT 12345.0

/* NAN stands for a NaN with a payload. */
static uint64_t bits(svmx_type type, double value) {
    return float_bits(type, value) | (isnan(value) ? 0x1234 : 0);
}

/* The table has `elements`, of which the rows are the first. Whoever reads it first makes the merge. */
static void check_table(rig r, svmx_op op, svmx_type type, const row *rows, size_t count, size_t elements,
                        bool host_first) {
    const size_t size = elements * element_types[type].size;
    uint64_t array[SCANNED] = {0};
    for (size_t i = 0; i < count; i++)
        element_set(type, array, i, bits(type, rows[i].start));
    void *shared = test_alloc(r.ctx, size);
    test_put(r.ctx, shared, array, size);

    for (unsigned device = 0; device < DEVICES; device++) {
        uint32_t indices[MOST];
        uint64_t values[MOST];
        updates list = {.op = op, .type = type, .indices = indices, .values = values};
        for (uint32_t i = 0; i < count; i++)
            if (rows[i].value[device] != ABSENT) {
                indices[list.count] = i;
                values[list.count++] = bits(type, rows[i].value[device]);
            }
        launch_updates(r, device, shared, elements, list);
    }

    for (size_t i = 0; i < count; i++)
        element_set(type, array, i, bits(type, rows[i].result));
    if (host_first)
        assert_holds(r.ctx, shared, array, size);
    assert_all_see(r, shared, array, size);
    assert_holds(r.ctx, shared, array, size);
    assert_ok(svmx_free(r.ctx, shared));
}

static void check_rows(rig r, svmx_op op, svmx_type type, const row *rows, size_t count) {
    if (type == SVMX_F64 && svmx_device_supports(r.ctx, SVMX_ALL_DEVICES, op, type) != SVMX_OK)
        return;
    check_table(r, op, type, rows, count, count, true);
    check_table(r, op, type, rows, count, count, false);
    check_table(r, op, type, rows, count, SCANNED, true);
}

static const row sums[] = {
    {NAN, {ABSENT, ABSENT, ABSENT}, NAN},
    {-0.0, {ABSENT, ABSENT, ABSENT}, -0.0},
    {-0.0, {ABSENT, 0.0, ABSENT}, 0.0},
    {INFINITY, {1, 2, ABSENT}, INFINITY},
    {1, {INFINITY, 2, 3}, INFINITY},
    {1, {2, ABSENT, -INFINITY}, -INFINITY},
    {0x1p-100, {ABSENT, ABSENT, 0x1p100}, 0x1p100},
    {0x1p100, {ABSENT, -0x1p100, ABSENT}, 0.0},
    {1.5, {0.25, -4, 8}, 5.75},
};

static const row minima[] = {
    {NAN, {ABSENT, ABSENT, ABSENT}, NAN},
    {NAN, {3, ABSENT, 2}, 2},
    {1, {NAN, NAN, NAN}, 1},
    {5, {NAN, 4, NAN}, 4},
    {0.0, {ABSENT, -0.0, 0.0}, -0.0},
    {-0.0, {0.0, 0.0, 0.0}, -0.0},
    {1, {0.0, -0.0, 0.0}, -0.0},
    {-1, {-2, -INFINITY, -3}, -INFINITY},
};

static const row maxima[] = {
    {NAN, {ABSENT, ABSENT, ABSENT}, NAN},
    {NAN, {-3, ABSENT, -2}, -2},
    {1, {NAN, NAN, NAN}, 1},
    {5, {NAN, 6, NAN}, 6},
    {-0.0, {ABSENT, 0.0, -0.0}, 0.0},
    {0.0, {-0.0, -0.0, -0.0}, 0.0},
    {-1, {-0.0, 0.0, -0.0}, 0.0},
    {1, {2, INFINITY, 3}, INFINITY},
};

static const row stores[] = {
    {0.0, {-0.0, ABSENT, ABSENT}, -0.0},
    {1, {ABSENT, NAN, ABSENT}, NAN},
    {NAN, {ABSENT, ABSENT, 2}, 2},
    {NAN, {ABSENT, ABSENT, ABSENT}, NAN},
};

/* In device order the large terms cancel before the small one comes. In any order that ends otherwise, they
 * swallow it. */
static const row ordered_sums[] = {
    {0, {0x1p100, -0x1p100, 1}, 1},
    {0, {1, 0x1p100, -0x1p100}, 0},
    {0, {0x1p100, 1, -0x1p100}, 0},
};

TEST_STRATEGIES(floats, keep_their_bits) {
    const rig r = rig_on(test_open(setup, DEVICES), "ops.cl");
    for (svmx_type type = SVMX_F32; type <= SVMX_F64; type++) {
        check_rows(r, SVMX_ADD, type, sums, LENGTH(sums));
        check_rows(r, SVMX_MIN, type, minima, LENGTH(minima));
        check_rows(r, SVMX_MAX, type, maxima, LENGTH(maxima));
        check_rows(r, SVMX_STORE, type, stores, LENGTH(stores));
        /* Under fine there is one copy, and the devices reach it in any order. */
        if (setup.strategy != SVMX_STRATEGY_FINE)
            check_rows(r, SVMX_ADD, type, ordered_sums, LENGTH(ordered_sums));
    }
    rig_close(r);
}
