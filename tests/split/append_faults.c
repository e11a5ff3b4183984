/* Append lists with bad input, with devices that stall, and with commands that fail. */
#include "layer/load.h"
#include "lists.h"

Test(append_faults, bad_input_loses_no_record) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    svmx_kernel *sort = test_kernel(ctx, LIST_SOURCE, "sort");
    const test_list list = list_make(ctx, emit, 64, 4);
    const test_list other = list_make(ctx, emit, 64, 4);
    static uint32_t outside;
    static uint32_t fixed;
    assert_ok(svmx_register(ctx, &fixed, 4, SVMX_READ_ONLY));
    assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 0, 60));
    const struct {
        svmx_arg arg;
        const char *words;
    } cases[] = {
        {svmx_append(list.records, 256, 0, list.count), "record size"},
        {svmx_append(list.records, 256, 4, NULL), "count"},
        {svmx_append(list.records, 256, 4, (void *)(other.records + 1)), "aligned"},
        {svmx_append(list.records, 256, 4, &outside), "no buffer"},
        {svmx_append(list.records, 256, 4, &fixed), "read-only"},
        {svmx_append(list.records, 256, 4, (void *)list.records), "overlap"},
        {svmx_append(list.records, 4096, 4, list.count), "argument 0"},
        {svmx_sliced(list_arg(&list), 4), "sliced"},
    };
    const svmx_arg four = svmx_value(&list.size, 4);
    for (size_t c = 0; c < 2 * COUNT(cases); c++)
        assert_fails(test_launch(emit, c % 2 ? SVMX_ALL_DEVICES : 0, 6, cases[c / 2].arg, four, four),
                     SVMX_ERROR_INVALID, cases[c / 2].words);
    const svmx_arg none = svmx_null();
    assert_fails(test_launch(sort, 0, 6, none, none, list_arg(&list), list_arg(&list)), SVMX_ERROR_INVALID,
                 "overlap");
    assert_fails(test_launch(sort, 0, 6, none, svmx_read(list.count, 4), list_arg(&list), list_arg(&other)),
                 SVMX_ERROR_INVALID, "overlap");
    assert_ok(svmx_map(ctx, other.count, 4, SVMX_READ));
    assert_fails(list_emit(&other, SVMX_ALL_DEVICES, 0, 60), SVMX_ERROR_BUSY, "map");
    assert_ok(svmx_unmap(ctx, other.count));
    assert_ok(svmx_sync(ctx));
    assert_count(&other, 0);
    assert_count(&list, 40);
    list_check(&list, 0, 40, 0, 60);
    svmx_kernel_release(sort);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

Test(append_faults, launches_and_joins_do_not_wait_for_devices) {
    const layer_control *layer = layer_load("PROFILE=coarse");
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED}, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    const test_list list = list_make(ctx, emit, 100, 4);
    svmx_opencl cl;
    assert_ok(svmx_device_get_opencl(ctx, 0, &cl, sizeof cl));
    layer->hold(cl.queue);
    for (size_t i = 0; i < 4; i++) {
        assert_ok(list_emit(&list, i % 2, 30 * i, 30));
        assert_ok(i % 2 ? list_join_on_devices(&list) : SVMX_OK);
    }
    cr_assert_gt(layer->counts().held_kernels, 0);
    layer->let_go(cl.queue);
    assert_count(&list, 80);
    for (size_t i = 0; i < 4; i++)
        list_check(&list, 20 * i, 20, 30 * i, 30 * i + 30);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

Test(append_faults, a_failed_kernel_spoils_list_and_count_until_they_are_reset) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    const test_list list = list_make(ctx, emit, 100, 4);
    for (int on_devices = 0; on_devices < 2; on_devices++) {
        layer->fail_kernel("emit");
        assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 0, 60));
        assert_ok(on_devices ? list_join_on_devices(&list) : SVMX_OK);
        assert_fails(svmx_sync(ctx), SVMX_ERROR_DEVICE, "");
        assert_fails(svmx_map(ctx, list.count, 4, SVMX_READ), SVMX_ERROR_DEVICE, "");
        assert_fails(svmx_map(ctx, list.records, 4, SVMX_READ), SVMX_ERROR_DEVICE, "");
        assert_ok(svmx_fill(ctx, list.count, 4, "", 1));
        assert_ok(svmx_fill(ctx, list.records, 400, "", 1));
        assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 60, 60));
        assert_count(&list, 40);
        list_check(&list, 0, 40, 60, 120);
    }
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

/* Tells whether the fault was met. */
static bool survives(const layer_control *layer, svmx_context *ctx, svmx_kernel *emit, layer_fault kind,
                     uint64_t nth, bool on_devices) {
    const test_list list = list_make(ctx, emit, 64, 4);
    const uint64_t faults = layer->counts().faults;
    layer->fail(kind, nth);
    size_t n = 0;
    for (unsigned d = 0; d < 2; d++)
        n += list_emit(&list, d, 30 * d, 30) == SVMX_OK ? 20 : 0;
    (void)(on_devices ? list_join_on_devices(&list) : SVMX_OK);
    (void)svmx_sync(ctx);
    layer->fail(kind, 0);
    const bool met = layer->counts().faults > faults;
    unsigned char records[64 * 4];
    uint32_t count = 0;
    const bool counted = svmx_copy(ctx, &count, list.count, 4) == SVMX_OK;
    const bool listed = svmx_copy(ctx, records, list.records, sizeof records) == SVMX_OK;
    assert_that(!counted || count == n, "fault %d/%d: the count is %u, not %zu", kind, (int)nth, count, n);
    check_records(records, listed ? n : 0, 4, 0, 60);
    cr_assert(met || (counted && listed && n == 40));
    assert_ok(svmx_free(ctx, list.records));
    assert_ok(svmx_free(ctx, list.count));
    (void)svmx_sync(ctx);
    return met;
}

Test(append_faults, any_fault_leaves_the_right_list_or_an_error) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    for (int on_devices = 0; on_devices < 2; on_devices++) {
        (void)survives(layer, ctx, emit, LAYER_FAULT_CALL, 0, on_devices); /* builds what the join needs */
        for (layer_fault kind = 0; kind < LAYER_FAULT_KINDS; kind++) {
            uint64_t nth = 1;
            while (survives(layer, ctx, emit, kind, nth, on_devices))
                nth++;
            cr_assert_gt(nth, 1);
        }
    }
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
    cr_assert_eq(layer->counts().live_objects, 0);
}
