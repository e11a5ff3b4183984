/* Lists whose count is any parameter, and lists that share a count. */
#include "layer/load.h"
#include "lists.h"

/* As in lists.h, a work-item makes a record unless its id is a multiple of 3. Here the capacities are
 * arguments, and the records have 4 bytes in `a` and 7 in `b`. */
static const char source[] =
    "void store(global uchar *list, uint slot, uint capacity, uint size) {\n"
    "    for (uint i = 0; i < size && slot < capacity; i++)\n"
    "        list[slot * size + i] = get_global_id(0) + i;\n"
    "}\n"
    "kernel void apart(global uchar *a, uint in_a, global uint *count, uint in_b, global uchar *b) {\n"
    "    if (get_global_id(0) % 3 == 0) return;\n"
    "    const uint slot = atomic_inc(count);\n"
    "    store(a, slot, in_a, 4);\n"
    "    store(b, slot, in_b, 7);\n"
    "}\n"
    "kernel void beside(global uchar *b, global uchar *a, global uint *count, uint in_a, uint in_b) {\n"
    "    if (get_global_id(0) % 3 == 0) return;\n"
    "    const uint slot = atomic_inc(count);\n"
    "    store(a, slot, in_a, 4);\n"
    "    store(b, slot, in_b, 7);\n"
    "}\n"
    "kernel void twice(global uchar *a, global uint *count, global uchar *b, global uint *same, uint in_a,\n"
    "                  uint in_b) {\n"
    "    if (get_global_id(0) % 3 == 0) return;\n"
    "    const uint slot = atomic_inc(get_global_id(0) % 2 ? count : same);\n"
    "    store(a, slot, in_a, 4);\n"
    "    store(b, slot, in_b, 7);\n"
    "}\n"
    "kernel void alone(global uint *count, uint capacity, uint size, global uchar *list) {\n"
    "    if (get_global_id(0) % 3) store(list, atomic_inc(count), capacity, size);\n"
    "}\n";

enum { APART, BESIDE, TWICE, ALONE, KERNELS };

typedef struct pair {
    svmx_context *ctx;
    svmx_kernel *kernels[KERNELS];
    test_list a, b;
} pair;

static pair pair_open(svmx_context *ctx) {
    static const char *const names[] = {"apart", "beside", "twice", "alone"};
    pair made = {ctx};
    svmx_program *program;
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    for (size_t i = 0; i < KERNELS; i++)
        assert_ok(svmx_kernel_create(program, names[i], &made.kernels[i]));
    svmx_program_release(program);
    return made;
}

static void pair_close(const pair *lists) {
    for (size_t i = 0; i < KERNELS; i++)
        svmx_kernel_release(lists->kernels[i]);
    svmx_context_release(lists->ctx);
}

static void make_lists(pair *lists, uint32_t in_a, uint32_t in_b) {
    lists->a = list_make(lists->ctx, NULL, in_a, 4);
    lists->b = list_make(lists->ctx, NULL, in_b, 7);
    lists->b.count = lists->a.count;
}

static svmx_arg records_of(const test_list *list) {
    return svmx_append_list(list->records, list->capacity * list->size, list->size, list->count);
}

static svmx_status emit_both(const pair *lists, size_t kernel, unsigned device, size_t first, size_t items) {
    const test_list *a = &lists->a;
    const test_list *b = &lists->b;
    const svmx_arg in_a = svmx_value(&a->capacity, 4);
    const svmx_arg in_b = svmx_value(&b->capacity, 4);
    const svmx_arg args[][5] = {
        [APART] = {records_of(a), in_a, svmx_append_count(a->count), in_b, records_of(b)},
        [BESIDE] = {records_of(b), list_arg(a), in_a, in_b},
        [TWICE] = {list_arg(a), list_arg(b), in_a, in_b}};
    return svmx_launch(lists->kernels[kernel], device, &(svmx_grid){1, {items}, {6}, {first}}, args[kernel],
                       kernel == APART ? 5 : 4, NULL);
}

static svmx_status emit_one(const pair *lists, const test_list *list, size_t first, size_t items) {
    return svmx_launch(lists->kernels[ALONE], SVMX_ALL_DEVICES, &(svmx_grid){1, {items}, {6}, {first}},
                       ARGS(svmx_append_count(list->count), svmx_value(&list->capacity, 4),
                            svmx_value(&list->size, 4), records_of(list)),
                       NULL);
}

/* list_check() of both, and that each slot has the same id in both. */
static void check_both(const pair *lists, size_t slot, size_t n, size_t first, size_t end) {
    unsigned char a[256 * 4];
    unsigned char b[256 * 7];
    list_check(&lists->a, slot, n, first, end);
    list_check(&lists->b, slot, n, first, end);
    assert_ok(svmx_copy(lists->ctx, a, lists->a.records + 4 * slot, 4 * n));
    assert_ok(svmx_copy(lists->ctx, b, lists->b.records + 7 * slot, 7 * n));
    for (size_t i = 0; i < n; i++)
        assert_that(a[4 * i] == b[7 * i], "slot %zu has the ids %d and %d", slot + i, a[4 * i], b[7 * i]);
}

static void fill_in_every_way(svmx_context *ctx, size_t first_kernel, size_t last_kernel) {
    pair lists = pair_open(ctx);
    for (size_t c = 2 * first_kernel; c < 2 * last_kernel + 2; c++) {
        make_lists(&lists, 100, 90);
        test_put(ctx, lists.a.count, &(uint32_t){5}, 4);
        assert_ok(emit_both(&lists, c / 2, 2, 0, 30));
        assert_ok(emit_both(&lists, c / 2, 0, 30, 30));
        assert_ok(emit_both(&lists, c / 2, SVMX_ALL_DEVICES, 60, 54));
        assert_ok(c % 2 ? list_join_on_devices(&lists.a) : svmx_wait(ctx, lists.b.records, 1));
        check_both(&lists, 5, 76, 0, 114);
        assert_count(&lists.a, 81);
        assert_holds(ctx, lists.b.records + 81 * 7, (char[9 * 7]){0}, 9 * 7);
    }
    assert_ok(svmx_sync(ctx));
    pair_close(&lists);
}

TEST_SETUPS(append_shared, a_slot_is_one_record_of_every_list) {
    fill_in_every_way(test_open(setup, 3), APART, BESIDE);
}

TEST_STRATEGIES(append_shared, two_parameters_may_pass_one_count) {
    fill_in_every_way(test_open(setup, 3), TWICE, TWICE);
}

Test(append_shared, checking_mode_gives_the_same) {
    fill_in_every_way(test_open_with(TEST_COPY, 3, (svmx_options){.check = SVMX_ON}), APART, TWICE);
}

TEST_STRATEGIES(append_shared, launches_may_name_different_lists) {
    pair lists = pair_open(test_open(setup, 2));
    make_lists(&lists, 100, 100);
    assert_ok(emit_both(&lists, APART, SVMX_ALL_DEVICES, 0, 30));
    assert_ok(emit_one(&lists, &lists.a, 30, 30));
    assert_ok(emit_one(&lists, &lists.b, 60, 30));
    assert_ok(emit_both(&lists, BESIDE, 1, 90, 30));
    assert_ok(emit_both(&lists, APART, 0, 120, 30));
    check_both(&lists, 0, 20, 0, 30);
    list_check(&lists.a, 20, 20, 30, 60);
    assert_holds(lists.ctx, lists.b.records + 20 * 7, (char[20 * 7]){0}, 20 * 7);
    assert_holds(lists.ctx, lists.a.records + 40 * 4, (char[20 * 4]){0}, 20 * 4);
    list_check(&lists.b, 40, 20, 60, 90);
    check_both(&lists, 60, 40, 90, 150);
    assert_count(&lists.a, 100);

    assert_ok(svmx_free(lists.ctx, lists.a.records));
    assert_ok(svmx_free(lists.ctx, lists.b.records));
    assert_ok(svmx_free(lists.ctx, lists.a.count));
    assert_ok(svmx_sync(lists.ctx));
    cr_assert_eq(test_counters(lists.ctx).device_bytes, 0);
    pair_close(&lists);
}

TEST_STRATEGIES(append_shared, each_list_keeps_what_it_has_room_for) {
    pair lists = pair_open(test_open(setup, 2));
    /* Each device has 20 records. */
    static const uint32_t capacities[][2] = {{40, 25}, {12, 40}, {30, 30}, {40, 0}};
    for (size_t c = 0; c < 2 * COUNT(capacities); c++) {
        make_lists(&lists, capacities[c / 2][0], capacities[c / 2][1]);
        assert_ok(emit_both(&lists, APART, SVMX_ALL_DEVICES, 0, 60));
        assert_ok(c % 2 ? list_join_on_devices(&lists.a) : SVMX_OK);
        assert_fails(svmx_map(lists.ctx, lists.a.records, 1, SVMX_READ), SVMX_ERROR_OVERFLOW, "got 40");
        assert_count(&lists.a, 40);
        check_both(&lists, 0, lists.a.capacity < lists.b.capacity ? lists.a.capacity : lists.b.capacity, 0,
                   60);
        for (const test_list *list = &lists.a; list; list = list == &lists.a ? &lists.b : NULL) {
            list_check(list, 0, list->capacity, 0, 60);
            assert_holds(lists.ctx, list->records + list->size * list->capacity, "", 1);
        }
        assert_ok(svmx_sync(lists.ctx));
    }
    pair_close(&lists);
}

Test(append_shared, a_stream_fills_a_list_that_is_apart_from_its_count) {
    pair lists = pair_open(test_open(TEST_COPY, 2));
    make_lists(&lists, 40, 40);
    assert_ok(svmx_stream(lists.kernels[APART], &(svmx_grid){1, {60}, {6}},
                          ARGS(records_of(&lists.a), svmx_value(&lists.a.capacity, 4),
                               svmx_append_count(lists.a.count), svmx_value(&lists.b.capacity, 4),
                               records_of(&lists.b)),
                          &(svmx_schedule){.chunk = 12}));
    assert_count(&lists.a, 40);
    /* The ids of each strip start at 0. */
    for (size_t strip = 0; strip < 5; strip++)
        check_both(&lists, 8 * strip, 8, 0, 12);
    pair_close(&lists);
}

Test(append_shared, bad_input_loses_no_record) {
    pair lists = pair_open(test_open(TEST_COPY, 2));
    make_lists(&lists, 64, 64);
    assert_ok(emit_both(&lists, APART, SVMX_ALL_DEVICES, 0, 60));
    uint32_t *count = lists.a.count;
    uint32_t *other = test_alloc(lists.ctx, 4);
    static uint32_t outside;
    const svmx_arg a = records_of(&lists.a);
    const svmx_arg b = records_of(&lists.b);
    const svmx_arg counted = svmx_append_count(count);
    const svmx_arg none = svmx_null();
    const struct {
        svmx_arg a, count, b;
        const char *words;
    } cases[] = {
        {a, none, none, "argument 0: no argument passes the count"},
        {a, svmx_write(count, 4), b, "svmx_append_count()"},
        {none, counted, none, "argument 2: no svmx_append_list()"},
        {a, counted, svmx_append_list(lists.b.records, 7, 7, other), "argument 4: no argument passes"},
        {a, svmx_append_count(NULL), b, "NULL"},
        {a, svmx_append_count(&outside), b, "no buffer"},
        {svmx_append_list(lists.a.records, 256, 0, count), counted, b, "record size"},
        {svmx_append_list(lists.a.records, 4096, 4, count), counted, b, "argument 0"},
        {counted, a, b, "not a global pointer to uint"},
        {a, counted, a, "overlap"},
        {a, counted, svmx_append_list(count, 4, 4, count), "overlap"},
        {a, counted, svmx_read(count, 4), "overlap"},
        {a, counted, svmx_update(lists.a.records, 4, SVMX_STORE, SVMX_U8), "overlap"},
        {svmx_sliced(a, 4), counted, b, "sliced"},
        {a, svmx_unordered(counted), b, "unordered"},
    };
    const svmx_arg zero = svmx_value(&(uint32_t){0}, 4);
    for (size_t c = 0; c < 3 * COUNT(cases); c++)
        assert_fails(test_launch(lists.kernels[APART], c % 3 == 1 ? SVMX_ALL_DEVICES : 0, c % 3 == 2 ? 0 : 6,
                                 cases[c / 3].a, zero, cases[c / 3].count, zero, cases[c / 3].b),
                     SVMX_ERROR_INVALID, cases[c / 3].words);
    assert_count(&lists.a, 40);
    check_both(&lists, 0, 40, 0, 60);

    assert_ok(svmx_map(lists.ctx, lists.b.records, 1, SVMX_READ));
    assert_fails(emit_both(&lists, APART, SVMX_ALL_DEVICES, 60, 30), SVMX_ERROR_BUSY, "map");
    assert_ok(svmx_unmap(lists.ctx, lists.b.records));
    assert_count(&lists.a, 40);
    pair_close(&lists);
}

Test(append_shared, a_failed_kernel_spoils_every_list) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    pair lists = pair_open(test_open(TEST_COPY, 2));
    for (int on_devices = 0; on_devices < 2; on_devices++) {
        make_lists(&lists, 64, 64);
        layer->fail_kernel("apart");
        assert_ok(emit_both(&lists, APART, SVMX_ALL_DEVICES, 0, 60));
        assert_ok(on_devices ? list_join_on_devices(&lists.a) : SVMX_OK);
        assert_fails(svmx_sync(lists.ctx), SVMX_ERROR_DEVICE, "apart");
        const void *const ranges[] = {lists.a.count, lists.a.records, lists.b.records};
        for (size_t i = 0; i < COUNT(ranges); i++)
            assert_fails(svmx_map(lists.ctx, ranges[i], 4, SVMX_READ), SVMX_ERROR_DEVICE, "apart");
    }
    pair_close(&lists);
}
