/* Every op and type against a reference on the host. */
#include "ops.h"

#include <stdio.h>

const element_type element_types[SVMX_F64 + 1] = {
    [SVMX_U8] = {"u8", 1},
    [SVMX_I8] = {"i8", 1, true},
    [SVMX_U16] = {"u16", 2},
    [SVMX_I16] = {"i16", 2, true},
    [SVMX_U32] = {"u32", 4},
    [SVMX_I32] = {"i32", 4, true},
    [SVMX_U64] = {"u64", 8},
    [SVMX_I64] = {"i64", 8, true},
    [SVMX_F32] = {"f32", 4, true, true},
    [SVMX_F64] = {"f64", 8, true, true},
};

uint64_t element_get(svmx_type type, const void *array, size_t index) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + index * element_types[type].size, element_types[type].size);
    return bits;
}

void element_set(svmx_type type, void *array, size_t index, uint64_t bits) {
    memcpy((char *)array + index * element_types[type].size, &bits, element_types[type].size);
}

uint64_t float_bits(svmx_type type, double value) {
    return type == SVMX_F32 ? element_get(type, &(float){(float)value}, 0) : element_get(type, &value, 0);
}

double float_value(svmx_type type, uint64_t bits) {
    float narrow = 0;
    double wide = 0;
    element_set(type, type == SVMX_F32 ? (void *)&narrow : &wide, 0, bits);
    return type == SVMX_F32 ? narrow : wide;
}

void launch_updates(rig r, unsigned device, void *range, size_t elements, updates list) {
    const size_t size = element_types[list.type].size;
    void *indices = test_alloc(r.ctx, WORDS(list.count)), *values = test_alloc(r.ctx, list.count * size);
    test_put(r.ctx, indices, list.indices, WORDS(list.count));
    assert_ok(svmx_map(r.ctx, values, list.count * size, SVMX_OVERWRITE));
    for (size_t i = 0; i < list.count; i++)
        element_set(list.type, values, i, list.values[i]);
    assert_ok(svmx_unmap(r.ctx, values));

    char name[32];
    snprintf(name, sizeof name, "%s_%s", list.tracked ? "tracked" : "plain", element_types[list.type].name);
    const svmx_arg table =
        (list.tracked ? svmx_tracked : svmx_update)(range, elements * size, list.op, list.type);
    assert_ok(run(r, name, device, table, svmx_read(indices, WORDS(list.count)),
                  svmx_read(values, list.count * size), U32(list.count), U32(list.op)));
    assert_ok(svmx_free(r.ctx, indices));
    assert_ok(svmx_free(r.ctx, values));
}

static bool less(svmx_type type, uint64_t a, uint64_t b) {
    if (element_types[type].is_float)
        return float_value(type, a) < float_value(type, b);
    const unsigned spare = 64 - 8 * (unsigned)element_types[type].size;
    const uint64_t sign = (uint64_t)element_types[type].is_signed << 63;
    return (a << spare ^ sign) < (b << spare ^ sign);
}

static uint64_t reference(svmx_op op, svmx_type type, uint64_t a, uint64_t b) {
    switch (op) {
    case SVMX_ADD:
        return element_types[type].is_float ? float_bits(type, float_value(type, a) + float_value(type, b))
                                            : a + b;
    case SVMX_XOR:
        return a ^ b;
    case SVMX_AND:
        return a & b;
    case SVMX_OR:
        return a | b;
    case SVMX_MIN:
        return less(type, b, a) ? b : a;
    case SVMX_MAX:
        return less(type, a, b) ? b : a;
    default:
        return b;
    }
}

/* Integers take all their bits, so sums wrap. Floats are small whole numbers, so sums are exact in any order.
 */
static uint64_t random_element(svmx_type type, uint64_t *seed) {
    const uint64_t bits = test_random(seed);
    return element_types[type].is_float ? float_bits(type, (double)(bits % 2001) - 1000) : bits;
}

enum { LARGEST_SMALL = 4096, MOST_ELEMENTS = 3 * LARGEST_SMALL + 3, FEW_ELEMENTS = 67 };

typedef struct table {
    svmx_type type;
    bool tracked;
    size_t count;
    char *shared;
    uint64_t model[MOST_ELEMENTS];
    uint64_t seed;
} table;

/* Each device updates a range of its own choice, and all of the ranges hold the middle of the table. */
static void epoch(rig r, table *t, svmx_op op, size_t count) {
    static uint32_t indices[MOST_ELEMENTS];
    static uint64_t values[MOST_ELEMENTS];
    for (unsigned device = 0; device < r.devices; device++) {
        const size_t first = test_random(&t->seed) % (t->count / 3) | 1;
        const size_t length = t->count - first - test_random(&t->seed) % (t->count / 3);
        const uint64_t salt = test_random(&t->seed);
        for (size_t i = 0; i < count; i++) {
            size_t at = first + test_random(&t->seed) % (length - r.devices);
            values[i] = random_element(t->type, &t->seed);
            if (op == SVMX_STORE || op == SVMX_STORE_ANY) {
                /* One device and one value for each element, so that there is one right result. */
                while (at % r.devices != device)
                    at++;
                values[i] = random_element(t->type, &(uint64_t){salt + at});
            }
            indices[i] = (uint32_t)(at - first);
            const uint64_t old = element_get(t->type, t->model, at);
            element_set(t->type, t->model, at, reference(op, t->type, old, values[i]));
        }
        launch_updates(r, device, t->shared + first * element_types[t->type].size, length,
                       (updates){op, t->type, t->tracked, count, indices, values});
    }
}

static void compare(rig r, const table *t, const char *after) {
    const size_t size = t->count * element_types[t->type].size;
    assert_ok(svmx_map(r.ctx, t->shared, size, SVMX_READ));
    for (size_t i = 0; i < t->count; i++) {
        const unsigned long long got = element_get(t->type, t->shared, i);
        const unsigned long long wanted = element_get(t->type, t->model, i);
        assert_that(got == wanted, "%s, after %s: element %zu is 0x%llx, not 0x%llx",
                    element_types[t->type].name, after, i, got, wanted);
    }
    assert_ok(svmx_unmap(r.ctx, t->shared));
}

static void check_type(rig r, svmx_type type, bool tracked, size_t count) {
    static const char *const op_names[] = {"", "add", "xor", "and", "or", "min", "max", "store", "store_any"};
    static table t;
    t = (table){.type = type, .tracked = tracked, .count = count, .seed = type};
    const size_t size = t.count * element_types[type].size, sparse = t.count / 100 + 2;
    for (size_t i = 0; i < t.count; i++)
        element_set(type, t.model, i, random_element(type, &t.seed));
    t.shared = test_alloc(r.ctx, size);
    test_put(r.ctx, t.shared, t.model, size);

    svmx_op ops[SVMX_STORE_ANY];
    size_t op_count = 0;
    for (svmx_op op = SVMX_ADD; op <= SVMX_STORE_ANY; op++)
        if (svmx_device_supports(r.ctx, SVMX_ALL_DEVICES, op, type) == SVMX_OK)
            ops[op_count++] = op;
    /* Only 64-bit types rest on optional features. */
    if (element_types[type].size < 8)
        cr_assert_eq(op_count, element_types[type].is_float ? 5 : 8, "%s lacks an op",
                     element_types[type].name);

    /* One op at a time, since a later op can hide what an earlier one got wrong. */
    for (size_t i = 0; i < op_count; i++) {
        epoch(r, &t, ops[i], sparse);
        compare(r, &t, op_names[ops[i]]);
        epoch(r, &t, ops[i], t.count);
        if (count == FEW_ELEMENTS) /* so that the devices merge, where they can */
            assert_all_see(r, t.shared, t.model, size);
        compare(r, &t, op_names[ops[i]]);
    }
    /* Then with nothing between them but the change of op. */
    for (size_t i = op_count; i-- > 0;)
        epoch(r, &t, ops[i], i % 2 ? sparse : t.count / 4);
    assert_all_see(r, t.shared, t.model, size);
    compare(r, &t, "changing ops");
    assert_ok(svmx_free(r.ctx, t.shared));
}

static void check_types(test_setup setup, unsigned devices, bool tracked) {
    const rig r = rig_on(test_open(setup, devices), "ops.cl");
    for (svmx_type type = SVMX_U8; type <= SVMX_F64; type++) {
        /* A device's range is at least a third of the table, and should be too large for a small merge. */
        const size_t scanned = 3 * LARGEST_SMALL / element_types[type].size + 3;
        check_type(r, type, tracked, test_scale(scanned > 5003 ? scanned : 5003, scanned / 2));
        if (!tracked)
            check_type(r, type, tracked, FEW_ELEMENTS);
    }
    rig_close(r);
}

TEST_STRATEGIES(ops, match_the_host) {
    check_types(setup, 3, false);
}

TEST_STRATEGIES(ops, match_the_host_when_tracked) {
    check_types(setup, 2, true);
}

Test(ops, match_the_host_across_contexts) {
    check_types((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 2, false);
}
