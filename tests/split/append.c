/* Lists that all devices append to at once. */
#include "lists.h"

#include <pthread.h>

TEST_SETUPS(append, joins_in_device_order_after_what_is_counted) {
    static const uint32_t sizes[] = {1, 4, 7, 12};
    svmx_context *ctx = test_open(setup, 3);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    for (size_t c = 0; c < 2 * COUNT(sizes); c++) {
        test_list list = list_make(ctx, emit, 150, sizes[c / 2]);
        list.records += list.size == 4; /* whole words that are not aligned */
        unsigned char old[150 * 12];
        memset(old, 0xa5, sizeof old);
        test_put(ctx, list.records, old, 150 * list.size);
        test_put(ctx, list.count, &(uint32_t){5}, 4);
        assert_ok(list_emit(&list, 2, 0, 30));
        assert_ok(list_emit(&list, 0, 30, 12));
        assert_ok(list_emit(&list, 2, 42, 0));
        assert_ok(list_emit(&list, 0, 42, 18));
        assert_ok(c % 2 ? list_join_on_devices(&list) : svmx_wait(ctx, list.records, 1));
        assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 60, 90));
        assert_ok(c % 2 ? list_join_on_devices(&list) : SVMX_OK);
        list_check(&list, 5, 8, 30, 42);
        list_check(&list, 13, 12, 42, 60);
        list_check(&list, 25, 20, 0, 30);
        list_check(&list, 45, 60, 60, 150);
        assert_count(&list, 105);
        assert_holds(ctx, list.records, old, 5 * list.size);
        assert_holds(ctx, list.records + 105 * list.size, old, 45 * list.size);
    }
    assert_ok(svmx_sync(ctx));
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(append, ends_an_epoch_in_the_part_that_gets_no_record) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    svmx_kernel *store =
        test_kernel(ctx, "kernel void store(global uchar *to, uchar v) { *to = v; }", "store");
    for (unsigned first = 0; first < 2; first++) {
        const test_list list = list_make(ctx, emit, 50, 1);
        unsigned char *last = list.records + 49;
        const svmx_arg update = svmx_update(last, 1, SVMX_STORE, SVMX_U8);
        assert_ok(test_launch(store, first, 1, update, svmx_value("a", 1)));
        assert_ok(list_emit(&list, 0, 0, 6));
        assert_count(&list, 4);
        assert_ok(test_launch(store, 1 - first, 1, update, svmx_value("b", 1)));
        assert_holds(ctx, last, "b", 1);
    }
    svmx_kernel_release(store);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(append, overflow_is_reported_once) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    /* Each device has 20 records. */
    static const uint32_t capacities[] = {40, 39, 12, 0};
    for (size_t c = 0; c < 4 * COUNT(capacities); c++) {
        const test_list list = list_make(ctx, emit, capacities[c / 4], 4);
        assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 0, 60));
        assert_ok(c & 1 ? list_join_on_devices(&list) : SVMX_OK);
        if (list.capacity < 40)
            assert_fails(c & 2 ? svmx_sync(ctx) : svmx_map(ctx, list.count, 4, SVMX_READ),
                         SVMX_ERROR_OVERFLOW, "got 40");
        assert_count(&list, 40);
        list_check(&list, 0, list.capacity, 0, 60);
        assert_holds(ctx, list.records + 4 * list.capacity, "", 1);
        assert_ok(svmx_sync(ctx));
    }
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(append, a_launch_reads_one_list_and_fills_two) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    svmx_kernel *sort = test_kernel(ctx, LIST_SOURCE, "sort");
    const test_list all = list_make(ctx, emit, 256, 1);
    test_list halves[] = {list_make(ctx, emit, 256, 1), list_make(ctx, emit, 256, 1)};
    uint32_t *counts = test_alloc(ctx, 8);
    halves[0].count = counts;
    halves[1].count = counts + 1;
    assert_ok(list_emit(&all, SVMX_ALL_DEVICES, 0, 120));
    assert_ok(svmx_launch(sort, SVMX_ALL_DEVICES, &(svmx_grid){1, {96}, {6}},
                          ARGS(svmx_read(all.records, 256), svmx_read(all.count, 4), list_arg(&halves[0]),
                               list_arg(&halves[1])),
                          NULL));
    assert_holds(ctx, counts, ((uint32_t[]){40, 40}), 8);
    for (size_t half = 0; half < 2; half++) {
        unsigned char ids[40];
        assert_ok(svmx_copy(ctx, ids, halves[half].records, sizeof ids));
        check_records(ids, 40, 1, 0, 120);
        for (size_t i = 0; i < 40; i++)
            assert_that(ids[i] % 2 == half, "%d is in the wrong list", ids[i]);
    }
    svmx_kernel_release(sort);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

/* Nothing reads the list between the joins, in which different devices fill the same slots. */
TEST_REPLICAS(append, a_reset_list_reuses_its_memory) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    const test_list list = list_make(ctx, emit, 100, 4);
    uint64_t entries = 0;
    for (size_t round = 0; round < 3; round++) {
        for (unsigned i = 0; i < 4; i++) {
            assert_ok(svmx_fill(ctx, list.count, 4, "", 1));
            assert_ok(list_emit(&list, i % 2, 30 * i, 30));
        }
        assert_ok(svmx_sync(ctx));
        assert_count(&list, 20);
        list_check(&list, 0, 20, 90, 120);
        cr_assert(round < 2 || test_counters(ctx).directory_entries == entries);
        entries = test_counters(ctx).directory_entries;
    }
    assert_ok(svmx_free(ctx, list.records));
    assert_ok(svmx_free(ctx, list.count));
    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).device_bytes, 0);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

TEST_REPLICAS(append, only_records_travel) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    for (int on_devices = 0; on_devices < 2; on_devices++) {
        const test_list list = list_make(ctx, emit, (uint32_t)test_scale(1 << 18, 1 << 13), 8);
        const uint64_t before = test_bytes_moved(ctx);
        assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 0, 60));
        assert_ok(on_devices ? list_join_on_devices(&list) : SVMX_OK);
        list_check(&list, 0, 40, 0, 60);
        assert_ok(svmx_sync(ctx));
        cr_assert_lt(test_bytes_moved(ctx) - before, on_devices ? list.capacity * 8 / 4 : 40 * 8 + 64);
    }
    cr_assert_eq(test_counters(ctx).launches, 4);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

TEST_REPLICAS(append, joins_for_the_host_take_no_room_on_devices) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    const test_list list = list_make(ctx, emit, 160, 64);
    uint64_t held = 0;
    for (size_t round = 0; round < 4; round++) {
        assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 60 * round, 60));
        held = round ? held : test_counters(ctx).device_bytes;
        list_check(&list, 40 * round, 40, 60 * round, 60 * round + 60);
        cr_assert_eq(test_counters(ctx).device_bytes, held);
    }
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

Test(append, a_list_fits_where_its_twin_does_not) {
    enum { BUDGET = 1 << 20 };
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = BUDGET});
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    const test_list list = list_make(ctx, emit, BUDGET / 6, 4);
    assert_ok(list_emit(&list, SVMX_ALL_DEVICES, 0, 60));
    assert_ok(list_join_on_devices(&list));
    assert_count(&list, 40);
    list_check(&list, 0, 40, 0, 60);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(append, registered_memory_gets_an_open_list) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    static struct {
        uint32_t count;
        unsigned char records[64 * 4];
    } mine[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(svmx_register(ctx, &mine[i], sizeof *mine, 0));
        assert_ok(list_emit(&(test_list){ctx, emit, mine[i].records, &mine[i].count, 64, 4}, SVMX_ALL_DEVICES,
                            0, 60));
    }
    assert_ok(svmx_free(ctx, &mine[0]));
    cr_assert_eq(mine[0].count, 40);
    svmx_context_release(ctx);
    svmx_kernel_release(emit);
    cr_assert_eq(mine[1].count, 40);
    for (size_t i = 0; i < 2; i++)
        check_records(mine[i].records, 40, 4, 0, 60);
}

typedef struct appender {
    const test_list *list;
    size_t first;
} appender;

/* Whatever the others do, all that the count admits is in the list. */
static void *append_and_look(void *user) {
    const appender *me = user;
    const test_list *list = me->list;
    for (size_t i = 0; i < 10; i++) {
        unsigned char records[160 * 4];
        uint32_t count;
        assert_ok(list_emit(list, i % 2, me->first + 6 * i, 6));
        assert_ok(i % 3 ? SVMX_OK : list_join_on_devices(list));
        assert_ok(svmx_copy(list->ctx, &count, list->count, 4));
        assert_that(count >= 4 * (i + 1) && count <= 160, "the count is %u", count);
        assert_ok(svmx_copy(list->ctx, records, list->records, sizeof records));
        check_records(records, count, 4, 0, 240);
    }
    return NULL;
}

TEST_STRATEGIES(append, threads_share_a_list) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *emit = test_kernel(ctx, LIST_SOURCE, "emit");
    const test_list list = list_make(ctx, emit, 160, 4);
    appender appenders[] = {{&list, 0}, {&list, 60}, {&list, 120}, {&list, 180}};
    pthread_t threads[COUNT(appenders)];
    for (size_t i = 0; i < COUNT(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, append_and_look, &appenders[i]), 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_count(&list, 160);
    list_check(&list, 0, 160, 0, 240);
    svmx_kernel_release(emit);
    svmx_context_release(ctx);
}
