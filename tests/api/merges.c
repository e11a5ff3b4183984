/* Merges that the program defines. */
#include "common.h"

/* `digits` records the order of the calls, and `count` needs the starting value. */
typedef struct element {
    uint32_t digits, count, spare;
} element;

static const char source[] = "typedef struct { uint digits, count, spare; } element;\n"
                             "element merge(element sum, element next, element start) {\n"
                             "    sum.digits = 10 * sum.digits + next.digits;\n"
                             "    sum.count += next.count - start.count;\n"
                             "    return sum;\n"
                             "}\n";

enum { DEVICES = 3, COUNT = 8 * 41 };

static void set_field(rig r, unsigned device, svmx_arg range, size_t first, size_t field, uint32_t value) {
    assert_ok(run(r, "put", device, range, U32(first * sizeof(element) + field), U32(8 * sizeof(element)),
                  U32(COUNT / 8), U32(4), U32(value)));
}

TEST_STRATEGIES(merges, combine_in_device_order) {
    const rig r = rig_open(setup, DEVICES);
    svmx_merge *merge;
    assert_ok(svmx_merge_create(r.ctx, source, sizeof(element), &merge));
    element model[COUNT], *shared = test_alloc(r.ctx, sizeof model);
    for (uint32_t i = 0; i < COUNT; i++)
        model[i] = (element){.count = 100, .spare = i};
    test_put(r.ctx, shared, model, sizeof model);

    /* Device d changes the elements whose index has bit d, so every set of devices meets somewhere. */
    const svmx_arg range = svmx_unordered(svmx_update_with(shared, sizeof model, merge));
    for (unsigned device = DEVICES; device-- > 0;)
        for (size_t first = 0; first < 8; first++)
            if (first >> device & 1) {
                set_field(r, device, range, first, offsetof(element, digits), device + 1);
                set_field(r, device, range, first, offsetof(element, count), 100 + (1u << device));
            }
    svmx_merge_release(merge);

    const uint32_t digits[8] = {0, 1, 2, 12, 3, 13, 23, 123};
    for (uint32_t i = 0; i < COUNT; i++)
        model[i] = (element){digits[i % 8], 100 + i % 8, i};
    assert_holds(r.ctx, shared, model, sizeof model);
    assert_all_see(r, shared, model, sizeof model);
    rig_close(r);
}

Test(merges, refuse_bad_input) {
    const rig r = rig_open(TEST_COPY, 2);
    svmx_merge *merge;
    assert_fails(svmx_merge_create(r.ctx, source, 0, &merge), SVMX_ERROR_INVALID, "not 0");
    assert_fails(svmx_merge_create(r.ctx, NULL, 12, &merge), SVMX_ERROR_INVALID, "source");
    assert_fails(svmx_merge_create(r.ctx, "typedef no_such_type element;", 4, &merge), SVMX_ERROR_BUILD,
                 "no_such_type");
    cr_assert_neq(svmx_merge_create(r.ctx, source, 16, &merge), SVMX_OK, "a wrong element size is taken");

    assert_ok(svmx_merge_create(r.ctx, source, sizeof(element), &merge));
    void *bytes = test_alloc(r.ctx, 120);
    const struct {
        svmx_arg range;
        const char *words;
    } cases[] = {
        {svmx_update_with(bytes, 100, merge), "element"},
        {svmx_update_with(bytes, 120, NULL), "merge"},
        {svmx_update_wide(bytes, 100, SVMX_STORE, 12), "element"},
        {svmx_update_wide(bytes, 120, SVMX_STORE, 0), "element"},
        {svmx_update_wide(bytes, 120, SVMX_ADD, 12), "store"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fails(run(r, "put", 0, cases[i].range, U32(0), U32(0), U32(1), U32(1), U32(1)),
                     SVMX_ERROR_INVALID, cases[i].words);
    assert_holds(r.ctx, bytes, (char[120]){0}, 120);
    svmx_merge_release(merge);
    rig_close(r);
}
