/* Launches that OpenCL would run, and that would corrupt data silently. */
#include "common.h"

static void wrong_kinds(rig r, words w) {
    const svmx_arg range = svmx_write(w.shared, w.size), value = svmx_value(&(uint64_t){0}, 8);
    assert_ok(run(r, "floats", 0, range, value));
    /* A pointer and a ulong have one size, so the driver cannot tell them apart. */
    assert_fails(run(r, "floats", 0, range, range), SVMX_ERROR_INVALID, "argument 1");
    assert_fails(run(r, "floats", 0, range, svmx_null()), SVMX_ERROR_INVALID, "argument 1");
    assert_fails(run(r, "floats", 0, svmx_value(&w.shared, sizeof w.shared), value), SVMX_ERROR_INVALID,
                 "argument 0");
    assert_fails(run(r, "floats", 0, svmx_local(64), value), SVMX_ERROR_INVALID, "local");
    assert_fails(run(r, "reads", 0, svmx_overwrite(w.shared, w.size)), SVMX_ERROR_INVALID, "const");
    assert_fails(run(r, "with_local", 0, range), SVMX_ERROR_INVALID, "local");
    assert_fails(run(r, "tracked", 0, svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32)), SVMX_ERROR_INVALID,
                 "tracked");
}

static void wrong_types(rig r, words w) {
    const svmx_arg value = svmx_value(&(uint64_t){0}, 8);
    assert_fails(run(r, "floats", 0, svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32), value),
                 SVMX_ERROR_INVALID, "float");
    const svmx_arg others[] = {svmx_update(w.shared, w.size, SVMX_ADD, SVMX_F32),
                               svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U16),
                               svmx_update(w.shared, w.size, SVMX_MIN, SVMX_I32)};
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_fails(run(r, "pair", 0, others[i], svmx_null(), U32(0)), SVMX_ERROR_INVALID, "uint");
    assert_fails(run(r, "tracked", 0, svmx_tracked(w.shared, w.size, SVMX_ADD, SVMX_F32)), SVMX_ERROR_INVALID,
                 "F32");

    assert_ok(run(r, "opaque", 0, svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32)));
    w.model[0] += ITEMS;
}

static void overlaps(rig r, words w) {
    uint32_t *const a = w.shared, *const b = w.shared + 1;
    const svmx_arg clashes[][2] = {
        {svmx_read(a, 7), svmx_update(b, 8, SVMX_ADD, SVMX_U32)},
        {svmx_update(a, 8, SVMX_ADD, SVMX_U32), svmx_overwrite(b, 8)},
        {svmx_update(a, 8, SVMX_ADD, SVMX_U32), svmx_write(b, 8)},
        {svmx_update(a, 8, SVMX_ADD, SVMX_U32), svmx_unordered(svmx_update(a, 8, SVMX_XOR, SVMX_U32))},
    };
    for (size_t i = 0; i < LENGTH(clashes); i++) {
        assert_fails(run(r, "pair", 0, clashes[i][0], clashes[i][1], U32(1)), SVMX_ERROR_INVALID, "overlap");
        assert_fails(run(r, "pair", 0, clashes[i][1], clashes[i][0], U32(1)), SVMX_ERROR_INVALID, "overlap");
    }

    assert_ok(run(r, "pair", 0, svmx_read(a, 8), svmx_read(b, 8), U32(0)));
    assert_ok(run(r, "pair", 0, svmx_read(a, 4), svmx_write(b, 8), U32(0)));
    /* Both pointers reach one range, and neither's additions may be lost. */
    for (unsigned device = 0; device < 2; device++)
        assert_ok(run(r, "pair", device, svmx_update(a, 8, SVMX_ADD, SVMX_U32),
                      svmx_update(a, 4, SVMX_ADD, SVMX_U32), U32(1)));
    w.model[0] += 2 * ITEMS;
    w.model[1] += 2 * ITEMS;
}

TEST_STRATEGIES(mistakes, are_refused) {
    const rig r = rig_on(test_open(setup, 2), "mistakes.cl");
    const words w = words_alloc(r, 16);
    ramp_on_host(r, w, 1);
    wrong_kinds(r, w);
    wrong_types(r, w);
    overlaps(r, w);
    assert_words(r, w);
    words_free(r, w);
    rig_close(r);
}
