/* How split launches choose their shares and their devices, with kernel times that the layer makes up. */
#include "drivers.h"

enum { GROUP = 64, SHORT = 1024, LONG = 1 << 17 };

/* More than it takes to leave a device out. */
enum { MANY = 3 * 128 + 4 };

static const char source[] = "kernel void add(global const uint *in, global uint *out, uint by) {\n"
                             "    out[get_global_id(0)] = in[get_global_id(0)] + by;\n"
                             "}\n"
                             "kernel void count(global uint *bins, uint by) {\n"
                             "    atomic_add(&bins[get_global_id(0) % 2048], by);\n"
                             "}\n";

typedef struct bench {
    const layer_control *layer;
    svmx_context *ctx;
    svmx_kernel *add;
    uint32_t *in, *out;
    size_t items;
} bench;

static bench bench_open(const char *driver, svmx_options options, size_t items) {
    setenv("POCL_MAX_PTHREAD_COUNT", "2", 1); /* A first piece has work for every compute unit. */
    bench b = {driver_load(driver), .items = items};
    options.size = sizeof options;
    options.devices = "all";
    options.contexts = SVMX_CONTEXTS_SEPARATE;
    assert_ok(svmx_context_create(&options, &b.ctx));
    b.add = test_kernel(b.ctx, source, "add");
    b.in = test_alloc(b.ctx, WORDS(LONG));
    b.out = test_alloc(b.ctx, WORDS(LONG));
    for (uint32_t i = 0; i < LONG; i++)
        b.in[i] = 3 * i;
    return b;
}

static void bench_close(bench b) {
    svmx_kernel_release(b.add);
    svmx_context_release(b.ctx);
    b.layer->check_leaks();
}

#define GRID(b) (&(svmx_grid){1, {(b).items}, {GROUP}})
#define ADD_ARGS(b, by)                                                                            \
    (svmx_arg[]){svmx_sliced(svmx_read((b).in, WORDS((b).items)), 4),                              \
                 svmx_sliced(svmx_overwrite((b).out, WORDS((b).items)), 4), svmx_value(&(by), 4)}, \
        3

/* The value is gone when this returns. */
static void add(bench b, uint32_t by, const svmx_schedule *schedule, svmx_event **event) {
    uint32_t *value = memcpy(malloc(sizeof by), &by, sizeof by);
    assert_ok(svmx_launch_split(b.add, GRID(b), ADD_ARGS(b, *value), schedule, event));
    *value = 0;
    free(value);
}

static void assert_added(bench b, uint32_t by) {
    static uint32_t expected[LONG];
    for (uint32_t i = 0; i < b.items; i++)
        expected[i] = 3 * i + by;
    assert_holds(b.ctx, b.out, expected, WORDS(b.items));
}

static bool explains(bench b, const char *phrase) {
    const uint32_t by = 1;
    char *text;
    assert_ok(svmx_explain(b.add, SVMX_ALL_DEVICES, GRID(b), ADD_ARGS(b, by), NULL, &text));
    const bool found = strstr(text, phrase);
    free(text);
    return found;
}

/* What evicting the output from a device brings to the host. */
static size_t items_on(bench b, unsigned device) {
    assert_ok(svmx_sync(b.ctx));
    const uint64_t before = test_counters(b.ctx).bytes_to_host;
    assert_ok(svmx_evict(b.ctx, b.out, WORDS(b.items), device));
    assert_ok(svmx_sync(b.ctx));
    return (test_counters(b.ctx).bytes_to_host - before) / WORDS(1);
}

#define UNEQUAL "VENDOR=nvidia,amd PLATFORM=0,1 "

/* The slow device is held until the other has run dry, so no load on the machine can change who is first. */
static void release_when_alone(bench b, unsigned slow, uint64_t items) {
    cl_command_queue queue = opencl_of(b.ctx, slow).queue;
    while (b.layer->counts().items < items)
        usleep(1000);
    b.layer->let_go(queue);
}

static bench unequal_open(const char *times, unsigned slow) {
    char driver[128];
    snprintf(driver, sizeof driver, UNEQUAL "%s", times);
    /* With timing, a device has one queue for its kernels. */
    const bench b = bench_open(driver, (svmx_options){.timing = SVMX_ON}, LONG);
    b.layer->hold(opencl_of(b.ctx, slow).queue);
    return b;
}

Test(balance, one_launch_leaves_little_to_a_slow_device) {
    for (unsigned slow = 0; slow < 2; slow++) {
        const bench b = unequal_open(slow ? "ITEM_NS=10,100000" : "ITEM_NS=100000,10", slow);
        svmx_event *event;
        int done;
        cr_assert(explains(b, "dealt as it runs"));
        add(b, 5, NULL, &event);
        assert_ok(svmx_event_query(event, &done));
        cr_assert_not(done);
        release_when_alone(b, slow, LONG);
        assert_ok(svmx_event_wait(event));
        uint64_t start, end;
        assert_ok(svmx_event_times(event, &start, &end));
        cr_assert_lt(start, end);
        svmx_event_release(event);
        const size_t first = items_on(b, slow);
        cr_assert(first > 0 && first < LONG / 3, "the slow device ran %zu items", first);
        assert_added(b, 5);

        cr_assert_not(explains(b, "dealt as it runs"));
        const uint64_t before = test_counters(b.ctx).launches;
        add(b, 6, NULL, NULL);
        cr_assert_lt(items_on(b, slow), LONG / 8);
        cr_assert_eq(test_counters(b.ctx).launches - before, 2);
        assert_added(b, 6);
        bench_close(b);
    }
}

Test(balance, automatic_ranges_and_updates_are_dealt_too) {
    enum { BINS = 2048 };
    static uint32_t expected[BINS];
    const uint32_t by = 3;
    setenv("POCL_MAX_PTHREAD_COUNT", "2", 1);
    driver_load("");
    svmx_context *trial = test_open(TEST_COPY, 1);
    test_need_analyzer(trial);
    svmx_context_release(trial);
    const bench b = unequal_open("ITEM_NS=10,100000", 1);
    assert_ok(svmx_launch(b.add, SVMX_ALL_DEVICES, GRID(b),
                          (svmx_arg[]){svmx_auto(b.in, WORDS(LONG)), svmx_auto(b.out, WORDS(LONG)), U32(by)},
                          3, NULL));
    release_when_alone(b, 1, LONG);
    cr_assert_lt(items_on(b, 1), LONG / 3);
    assert_added(b, by);

    svmx_kernel *count = test_kernel(b.ctx, source, "count");
    b.layer->reset();
    b.layer->hold(opencl_of(b.ctx, 1).queue);
    assert_ok(svmx_fill(b.ctx, b.out, WORDS(BINS), "", 1));
    assert_ok(svmx_launch(count, SVMX_ALL_DEVICES, GRID(b),
                          (svmx_arg[]){svmx_update(b.out, WORDS(BINS), SVMX_ADD, SVMX_U32), U32(by)}, 2,
                          NULL));
    svmx_kernel_release(count);
    release_when_alone(b, 1, LONG);
    for (size_t i = 0; i < BINS; i++)
        expected[i] = LONG / BINS * by;
    assert_holds(b.ctx, b.out, expected, sizeof expected);
    bench_close(b);
}

/* On devices that are held, no more can follow. */
static void await_first_pieces(bench b) {
    while (b.layer->counts().kernels < 2)
        usleep(1000);
    cr_assert_eq(b.layer->counts().kernels, 2);
}

/* Both devices are held, so any call that waited for one would never return. */
Test(balance, later_calls_neither_wait_nor_move_the_shares) {
    enum { LAUNCH, FILL, COPY, PREFETCH, FREE, CALLS };
    for (int call = 0; call < CALLS; call++) {
        bench b = unequal_open("ITEM_NS=10,100000", 0);
        b.layer->hold(opencl_of(b.ctx, 1).queue);
        uint32_t *other = test_alloc(b.ctx, WORDS(LONG));
        add(b, 1, NULL, NULL);
        test_put(b.ctx, other, "word", 4);
        await_first_pieces(b);
        if (call == LAUNCH)
            add(b, 1, NULL, NULL);
        assert_ok(call == FILL       ? svmx_fill(b.ctx, b.in, WORDS(LONG), "", 1)
                  : call == COPY     ? svmx_copy(b.ctx, other, b.out, WORDS(LONG))
                  : call == PREFETCH ? svmx_prefetch(b.ctx, b.out, WORDS(1), 0)
                  : call == FREE     ? svmx_free(b.ctx, b.in)
                                     : SVMX_OK);
        for (unsigned d = 0; d < 2; d++)
            b.layer->let_go(opencl_of(b.ctx, d).queue);
        assert_ok(svmx_sync(b.ctx));
        cr_assert_eq(test_counters(b.ctx).launches, call == LAUNCH ? 6 : 4, "call %d", call);
        cr_assert_eq(test_counters(b.ctx).bytes_to_device, WORDS(LONG), "call %d", call);
        cr_assert(call == COPY || b.layer->peak_memory(1) < 1.25 * WORDS(LONG), "call %d", call);
        b.out = call == COPY ? other : b.out;
        assert_added(b, 1);
        bench_close(b);
    }
}

Test(balance, a_release_ends_the_dealing) {
    const bench b = bench_open(UNEQUAL "ITEM_NS=1000,100000", (svmx_options){0}, LONG);
    add(b, 1, NULL, NULL);
    bench_close(b);
    cr_assert_eq(b.layer->counts().items, LONG);
}

Test(balance, a_piece_that_fails_is_reported) {
    for (layer_fault kind = LAYER_FAULT_ALLOCATION; kind <= LAYER_FAULT_COMMAND; kind++) {
        const bench b = unequal_open("ITEM_NS=10,100000", 0);
        svmx_event *event;
        b.layer->hold(opencl_of(b.ctx, 1).queue);
        add(b, 1, NULL, &event);
        await_first_pieces(b);
        b.layer->fail(kind, 1);
        for (unsigned d = 0; d < 2; d++)
            b.layer->let_go(opencl_of(b.ctx, d).queue);
        const svmx_status status = svmx_event_wait(event);
        svmx_event_release(event);
        cr_assert(status != SVMX_OK || kind == LAYER_FAULT_ALLOCATION);
        b.layer->fail(kind, 0);
        cr_assert_eq(svmx_sync(b.ctx), status);
        if (status == SVMX_OK)
            assert_added(b, 1);
        else
            cr_assert_eq(svmx_map(b.ctx, b.out, WORDS(LONG), SVMX_READ), status);
        add(b, 2, NULL, NULL);
        assert_added(b, 2);
        bench_close(b);
    }
}

Test(balance, fixed_shares_and_equal_devices_run_whole) {
    static const double weights[] = {1, 1};
    static const size_t borders[] = {0, LONG / 2, LONG};
    const svmx_schedule schedules[] = {
        {.weights = weights}, {sizeof(svmx_schedule), .borders = borders}, {0}};
    for (size_t i = 0; i < LENGTH(schedules); i++) {
        const bench b = bench_open(i < 2 ? UNEQUAL "ITEM_NS=10,100000" : "VENDOR=nvidia ITEM_NS=10,100000",
                                   (svmx_options){0}, LONG);
        add(b, 1, &schedules[i], NULL);
        cr_assert_eq(items_on(b, 1), LONG / 2);
        cr_assert_eq(test_counters(b.ctx).launches, 2);
        bench_close(b);
    }
}

/* Gives the parts that the last one had. */
static uint64_t repeat(bench b, unsigned launches, const svmx_schedule *schedule) {
    uint64_t before = 0;
    for (unsigned i = 0; i < launches; i++) {
        if (i < 3 || i == launches - 1) {
            assert_ok(svmx_sync(b.ctx));
            before = test_counters(b.ctx).launches;
        }
        add(b, i, schedule, NULL);
    }
    assert_added(b, launches - 1);
    assert_ok(svmx_sync(b.ctx));
    return test_counters(b.ctx).launches - before;
}

Test(balance, short_launches_use_one_device_until_more_would_pay) {
    static const double weights[] = {1, 1};
    bench b = bench_open("VENDOR=nvidia ITEM_NS=4,2 PROBE_LIMIT=0", (svmx_options){0}, SHORT);
    cr_assert_eq(repeat(b, 200, NULL), 2);
    cr_assert_eq(repeat(b, MANY - 200, NULL), 1);
    cr_assert(explains(b, "on 1 of 2 devices") && explains(b, "device 1 touches") &&
              !explains(b, "device 0"));

    b.items = LONG;
    cr_assert_eq(repeat(b, 60, NULL), 1);
    cr_assert_eq(repeat(b, 70, NULL), 2);
    b.items = SHORT;
    cr_assert_eq(repeat(b, MANY, NULL), 2);
    cr_assert_eq(repeat(b, MANY, NULL), 1);

    cr_assert_eq(repeat(b, 1, &(svmx_schedule){.weights = weights}), 2);
    cr_assert_eq(repeat(b, 1, NULL), 2);
    bench_close(b);
}

Test(balance, devices_come_back_at_once_for_memory_or_an_unknown_kernel) {
    for (int memory = 0; memory < 2; memory++) {
        bench b = bench_open("VENDOR=nvidia ITEM_NS=2 PROBE_LIMIT=0",
                             (svmx_options){.device_memory = 2 * WORDS(LONG)}, SHORT);
        cr_assert_eq(repeat(b, MANY, NULL), 1);
        if (memory) {
            b.items = LONG;
        } else {
            svmx_kernel_release(b.add);
            b.add = test_kernel(b.ctx, source, "add");
        }
        cr_assert_eq(repeat(b, 1, NULL), 2);
        bench_close(b);
    }
}

Test(balance, short_launches_stay_with_long_ones_and_with_fixed_shares) {
    static const double weights[] = {1, 1};
    for (int fixed = 0; fixed < 2; fixed++) {
        const bench b = bench_open("VENDOR=nvidia ITEM_NS=8 PROBE_LIMIT=0", (svmx_options){0}, SHORT);
        bench other = b;
        other.items = fixed ? SHORT : LONG;
        for (int i = 0; i < MANY; i += 16) {
            add(other, 0, fixed ? &(svmx_schedule){.weights = weights} : NULL, NULL);
            cr_assert_eq(repeat(b, 15, NULL), 2, "after %d launches", i);
        }
        bench_close(b);
    }
}
