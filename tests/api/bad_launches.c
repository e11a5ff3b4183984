/* Bad launches are refused by name, and change no data. */
#include "common.h"

static void bad_calls(svmx_kernel *kernel, words w) {
    const svmx_grid grid = {.dims = 1, .global = {ITEMS}};
    const svmx_arg args[] = {svmx_overwrite(w.shared, w.size), U32(w.count), U32(0), U32(0)};
    assert_fails(svmx_launch(kernel, 2, &grid, args, 3, NULL), SVMX_ERROR_INVALID, "device");
    assert_fails(svmx_launch(kernel, SVMX_HOST, &grid, args, 3, NULL), SVMX_ERROR_INVALID, "device");
    assert_fails(svmx_launch(kernel, 0, &grid, args, 2, NULL), SVMX_ERROR_INVALID, "argument");
    assert_fails(svmx_launch(kernel, 0, &grid, args, 4, NULL), SVMX_ERROR_INVALID, "argument");
    assert_fails(svmx_launch(kernel, 0, &grid, NULL, 3, NULL), SVMX_ERROR_INVALID, "null");
    assert_fails(svmx_launch(kernel, 0, NULL, args, 3, NULL), SVMX_ERROR_INVALID, "grid");
    assert_fails(svmx_launch(NULL, 0, &grid, args, 3, NULL), SVMX_ERROR_INVALID, "kernel");

    const struct {
        svmx_grid grid;
        const char *cause;
    } grids[] = {
        {{.dims = 0, .global = {ITEMS}}, "dim"},
        {{.dims = 4, .global = {ITEMS, 1, 1}}, "dim"},
        {{.dims = 1, .global = {ITEMS}, .local = {7}}, "divide"},
        {{.dims = 2, .global = {ITEMS, 2}, .local = {8, 0}}, "local"},
        {{.dims = 1, .global = {1 << 20}, .local = {1 << 20}}, "group"},
        {{.dims = 1, .global = {ITEMS}, .offset = {SIZE_MAX - 3}}, "offset"},
    };
    for (size_t i = 0; i < LENGTH(grids); i++)
        assert_fails(svmx_launch(kernel, 0, &grids[i].grid, args, 3, NULL), SVMX_ERROR_INVALID,
                     grids[i].cause);
}

static void bad_ranges(rig r, words w) {
    char *const bytes = (char *)w.shared;
    uint32_t foreign[4];
    const struct {
        svmx_arg range;
        const char *cause;
    } cases[] = {
        {svmx_overwrite(bytes, w.size + 1), "past"},
        {svmx_write(bytes + 4, SIZE_MAX), "past"},
        {svmx_write(foreign, sizeof foreign), "buffer"},
        {svmx_write(NULL, 4), "buffer"},
        {svmx_update(bytes, 6, SVMX_ADD, SVMX_U32), "element"},
        {svmx_update(bytes + 2, 8, SVMX_ADD, SVMX_U32), "element"},
        {svmx_update(bytes + 4, 8, SVMX_XOR, SVMX_U64), "element"},
        {svmx_update(bytes, 8, (svmx_op)0, SVMX_U32), "op"},
        {svmx_update(bytes, 8, (svmx_op)(0x10000 + SVMX_ADD), SVMX_U32), "op"},
        {svmx_update(bytes, 8, SVMX_ADD, (svmx_type)11), "type"},
        {(svmx_arg){0}, "argument 0"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fails(run(r, "put", 1, cases[i].range, U32(0), U32(0), U32(1), U32(4), U32(0)),
                     SVMX_ERROR_INVALID, cases[i].cause);

    /* A good argument before the bad one must not take effect. */
    assert_fails(run(r, "ramp", 1, svmx_overwrite(bytes, w.size), U32(w.count), svmx_value(NULL, 4)),
                 SVMX_ERROR_INVALID, "argument 2");
    assert_fails(run(r, "ramp", 1, svmx_overwrite(bytes, w.size), U32(w.count), svmx_value(foreign, 8)),
                 SVMX_ERROR_INVALID, "argument 2");
}

static void senseless_pairs(rig r, words w) {
    static const char *const names[] = {[SVMX_XOR] = "XOR", [SVMX_AND] = "AND", [SVMX_OR] = "OR"};
    for (svmx_op op = SVMX_XOR; op <= SVMX_OR; op++) {
        const svmx_status status = svmx_device_supports(r.ctx, 0, op, SVMX_F32);
        cr_assert_neq(status, SVMX_OK);
        assert_fails(status, status, names[op]);
        assert_fails(
            run(r, "put", 0, svmx_update(w.shared, 8, op, SVMX_F32), U32(0), U32(0), U32(1), U32(4), U32(0)),
            status, "F32");
    }
}

TEST_STRATEGIES(bad_launches, change_nothing) {
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 100);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "ramp", &kernel));
    ramp(r, 1, w, 1);
    hit(r, 0, w, 50, 1);
    hit(r, 1, w, 50, 2);
    bad_calls(kernel, w);
    bad_ranges(r, w);
    senseless_pairs(r, w);
    assert_ok(svmx_sync(r.ctx));
    cr_assert_eq(test_counters(r.ctx).launches, 3);
    assert_words(r, w);
    svmx_kernel_release(kernel);
    words_free(r, w);
    rig_close(r);
}
