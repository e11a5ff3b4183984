#include "common.h"
#include "layer/load.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "void send(SVMX_SHARDED(table), ulong k, ulong words) {\n"
    "    SVMX_SEND(u64, table, k * 2654435761u % words, k * 0x100000001ul);\n"
    "}\n"
    "/* The last work-item sends `last` updates, and the others two. */\n"
    "kernel void scatter(ulong first, SVMX_SHARDED(table), ulong words, uint last) {\n"
    "    const uint count = get_global_id(0) + 1 == get_global_size(0) ? last : 2;\n"
    "    for (uint i = 0; i < count; i++)\n"
    "        send(SVMX_PASS_SHARDED(table), 2 * (first + get_global_id(0)) + i, words);\n"
    "}\n"
    "/* Sends the bits of values[i] to element i % 97, in a grid of two dimensions with an offset. */\n"
    "kernel void typed(SVMX_SHARDED(table), global const ulong *values, uint type, uint count) {\n"
    "    const uint i = (get_global_id(1) - 7) * 64 + get_global_id(0) - 5;\n"
    "    const ulong v = values[i];\n"
    "    switch (i < count ? type : 0) {\n"
    "    case 1: SVMX_SEND(u8, table, i % 97, v); break;\n"
    "    case 2: SVMX_SEND(i8, table, i % 97, v); break;\n"
    "    case 3: SVMX_SEND(u16, table, i % 97, v); break;\n"
    "    case 4: SVMX_SEND(i16, table, i % 97, v); break;\n"
    "    case 5: SVMX_SEND(u32, table, i % 97, v); break;\n"
    "    case 6: SVMX_SEND(i32, table, i % 97, v); break;\n"
    "    case 7: SVMX_SEND(u64, table, i % 97, v); break;\n"
    "    case 8: SVMX_SEND(i64, table, i % 97, v); break;\n"
    "    case 9: SVMX_SEND(f32, table, i % 97, as_float((uint)v)); break;\n"
    "#ifdef SVMX_HAS_F64\n"
    "    case 10: SVMX_SEND(f64, table, i % 97, as_double(v)); break;\n"
    "#endif\n"
    "    }\n"
    "}\n"
    "kernel void two(SVMX_SHARDED(sums), SVMX_SHARDED(peaks)) {\n"
    "    SVMX_SEND(u32, sums, get_global_id(0) % 2, 1);\n"
    "    SVMX_SEND(i16, peaks, 1, get_global_id(0));\n"
    "}\n"
    "kernel void store(global uint *word, uint value) { if (get_global_id(0) == 0) *word = value; }\n";

/* A table of 64-bit words, and what it should hold. XOR needs no 64-bit atomics. */
typedef struct table_rig {
    svmx_context *ctx;
    svmx_kernel *kernel;
    uint64_t *table, *expected;
    size_t size;
    uint64_t words;
} table_rig;

static table_rig rig_up(svmx_context *ctx, size_t size) {
    table_rig made = {ctx,
                      test_kernel(ctx, source, "scatter"),
                      (uint64_t *)alloc_samples(ctx, size),
                      malloc(size),
                      size,
                      size / 8};
    assert_ok(svmx_copy(ctx, made.expected, made.table, size));
    return made;
}

static void rig_down(table_rig *of) {
    assert_holds(of->ctx, of->table, of->expected, of->size);
    free(of->expected);
    svmx_kernel_release(of->kernel);
    svmx_context_release(of->ctx);
}

static svmx_arg table_of(const table_rig *of) {
    return svmx_sharded(of->table, of->size, SVMX_XOR, SVMX_U64, 2);
}

static svmx_status scatter(const table_rig *of, unsigned device, uint64_t first, size_t items, svmx_arg table,
                           uint32_t last, svmx_event **event) {
    return svmx_launch(of->kernel, device, GRID(items),
                       ARGS(svmx_value(&first, 8), table, svmx_value(&of->words, 8), svmx_value(&last, 4)),
                       event);
}

static void expect(table_rig *of, uint64_t first, size_t items) {
    for (uint64_t k = 2 * first; k < 2 * (first + items); k++)
        of->expected[k * 2654435761U % of->words] ^= k * 0x100000001U;
}

static void scatter_on_each(table_rig *of, size_t items, uint64_t *first) {
    for (unsigned d = 0; d < svmx_device_count(of->ctx); d++, *first += items) {
        assert_ok(scatter(of, d, *first, items, table_of(of), 2, NULL));
        expect(of, *first, items);
    }
    assert_ok(svmx_sync(of->ctx));
}

TEST_SETUPS(sharded, memories_add_up_and_only_updates_travel) {
    const size_t budget = test_scale(4 * MIB, 256 * KIB);
    const size_t items = test_scale(4160, 128);
    table_rig rig = rig_up(open_with_budget(setup, 3, budget), 9 * budget / 4 + 8);
    uint64_t first = 0;
    scatter_on_each(&rig, items, &first);
    const svmx_counters warm = buffer_counters(rig.ctx, rig.table);
    const uint64_t moved = test_bytes_moved(rig.ctx);
    scatter_on_each(&rig, items, &first);
    const svmx_counters now = buffer_counters(rig.ctx, rig.table);
    cr_assert(now.bytes_to_device == warm.bytes_to_device && now.bytes_to_host == 0 &&
              now.bytes_between_devices == 0 && now.bytes_within_device == 0 && now.evictions == 0);
    /* A record is 12 bytes, and crosses at most twice. */
    cr_assert_leq(test_bytes_moved(rig.ctx) - moved, 3 * items * 2 * 12 * 2);
    cr_assert_eq(test_counters(rig.ctx).launches, 6);
    for (unsigned d = 0; d < 3; d++)
        cr_assert_leq(device_info(rig.ctx, d).peak, budget);
    rig_down(&rig);
}

Test(sharded, shards_follow_unequal_budgets_and_limits) {
    const layer_control *layer =
        layer_load("PROFILE=coarse VENDOR=nvidia MEMORY=256K,1M MAX_ALLOC=16K,128K DELAY=1");
    table_rig rig = rig_up(test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO}, 2), 800 * KIB);
    uint64_t first = 0;
    for (int round = 0; round < 3; round++)
        scatter_on_each(&rig, 448, &first);
    cr_assert_eq(buffer_counters(rig.ctx, rig.table).bytes_to_device, rig.size);
    cr_assert(device_info(rig.ctx, 0).held >= 160 * KIB && device_info(rig.ctx, 1).held >= 640 * KIB);
    cr_assert_eq(layer->counts().out_of_memory, 0);
    rig_down(&rig);
}

/* This has more pieces than a work-group counts in local memory. */
Test(sharded, a_table_above_all_budgets_takes_turns) {
    const size_t budget = 32 * KIB;
    table_rig rig = rig_up(open_with_budget(TEST_COPY, 2, budget), test_scale(280, 4) * budget);
    uint64_t first = 0;
    scatter_on_each(&rig, 256, &first);
    cr_assert(device_info(rig.ctx, 0).peak <= budget && device_info(rig.ctx, 1).peak <= budget);
    rig_down(&rig);
}

Test(sharded, a_stream_runs_a_grid_whose_outbox_is_too_large) {
    const size_t items = 4096;
    const uint32_t last = 2;
    table_rig rig = rig_up(open_with_budget(TEST_COPY, 2, 128 * KIB), 128 * KIB);
    assert_fails(scatter(&rig, 0, 0, items, table_of(&rig), 2, NULL), SVMX_ERROR_DEVICE_MEMORY,
                 "budget of 131072");
    assert_ok(svmx_stream(
        rig.kernel, GRID(items),
        ARGS(svmx_strip_start(), table_of(&rig), svmx_value(&rig.words, 8), svmx_value(&last, 4)), NULL));
    expect(&rig, 0, items);
    rig_down(&rig);
}

Test(sharded, a_mistake_changes_nothing) {
    table_rig rig = rig_up(test_open(TEST_COPY, 2), 4 * KIB);
    svmx_context *ctx = rig.ctx;
    uint64_t *table = rig.table;
    assert_fails(scatter(&rig, 0, 0, 128, table_of(&rig), 5, NULL), SVMX_ERROR_OVERFLOW, "sent 5 updates");
    const struct {
        svmx_arg table;
        const char *words;
    } cases[] = {
        {svmx_sharded(table, rig.size / 2, SVMX_XOR, SVMX_U64, 2), "outside the table's 256"},
        {svmx_sharded(table, 0, SVMX_XOR, SVMX_U64, 2), "outside the table's 0"},
        {svmx_sharded(table, rig.size, SVMX_XOR, SVMX_U32, 2), "another type"},
        {svmx_sharded(table, rig.size, SVMX_XOR, SVMX_F32, 2), "xor"},
        {svmx_sharded(table, rig.size, SVMX_XOR, SVMX_U64, 0), "per_item"},
        {svmx_sharded(table, rig.size - 1, SVMX_XOR, SVMX_U64, 2), "whole"},
        {svmx_sharded(table, rig.size + 8, SVMX_XOR, SVMX_U64, 2), "argument 1"},
        {svmx_sliced(table_of(&rig), 8), "sliced"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(scatter(&rig, 1, 0, 128, cases[i].table, 2, NULL), SVMX_ERROR_INVALID, cases[i].words);
    assert_fails(
        scatter(&rig, 0, 0, 128, svmx_sharded_total(table, rig.size, SVMX_XOR, SVMX_U64, SIZE_MAX), 2, NULL),
        SVMX_ERROR_DEVICE_MEMORY, "outbox");
    svmx_kernel *typed = test_kernel(ctx, source, "typed");
    const svmx_arg zero = svmx_value(&(uint32_t){0}, 4);
    assert_fails(test_launch(typed, 0, 64, table_of(&rig), svmx_read(table + 9, 8), zero, zero),
                 SVMX_ERROR_INVALID, "overlaps");
    svmx_kernel_release(typed);
    assert_ok(svmx_map(ctx, table + 9, 8, SVMX_READ));
    assert_fails(scatter(&rig, 0, 0, 128, table_of(&rig), 2, NULL), SVMX_ERROR_BUSY, "map");
    assert_ok(svmx_unmap(ctx, table + 9));
    assert_ok(scatter(&rig, 0, 0, 0, table_of(&rig), 2, NULL));
    assert_ok(svmx_sync(ctx));
    assert_holds(ctx, table, rig.expected, rig.size);

    svmx_event *event;
    uint64_t start, end;
    assert_ok(scatter(&rig, 0, 0, 128, table_of(&rig), 2, &event));
    assert_ok(svmx_event_times(event, &start, &end));
    cr_assert(start > 0 && start < end);
    svmx_event_release(event);
    expect(&rig, 0, 128);
    rig_down(&rig);
}

Test(sharded, a_failed_step_spoils_the_table) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    table_rig rig = rig_up(test_open(TEST_COPY, 2), 4 * KIB);
    const char *const steps[] = {"scatter", "count_sends", "bin_sends", "apply_sends"};
    for (size_t i = 0; i < COUNT(steps); i++) {
        svmx_event *event;
        layer->fail_kernel(steps[i]);
        assert_ok(scatter(&rig, 0, 0, 128, table_of(&rig), 2, &event));
        assert_fails(svmx_event_wait(event), SVMX_ERROR_DEVICE, steps[i]);
        svmx_event_release(event);
        assert_fails(svmx_map(rig.ctx, rig.table, rig.size, SVMX_READ), SVMX_ERROR_DEVICE, steps[i]);
        assert_fails(svmx_sync(rig.ctx), SVMX_ERROR_DEVICE, steps[i]);
        test_put(rig.ctx, rig.table, rig.expected, rig.size);
    }
    uint64_t first = 0;
    scatter_on_each(&rig, 128, &first);
    rig_down(&rig);
}

Test(sharded, two_tables_in_a_launch_that_keeps_an_earlier_conflict) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *store = test_kernel(ctx, source, "store");
    svmx_kernel *two = test_kernel(ctx, source, "two");
    uint32_t *word = test_alloc(ctx, 4);
    uint32_t *sums = test_alloc(ctx, 8);
    int16_t *peaks = test_alloc(ctx, 4);
    for (uint32_t value = 1; value <= 2; value++)
        assert_ok(svmx_launch(store, value - 1, GRID(64),
                              ARGS(svmx_update(word, 4, SVMX_STORE, SVMX_U32), svmx_value(&value, 4)), NULL));
    /* This merge finds the conflict, and an event does not return it. */
    svmx_event *merged;
    assert_ok(
        svmx_launch(store, 0, GRID(64), ARGS(svmx_write(word, 4), svmx_value(&(uint32_t){3}, 4)), &merged));
    assert_ok(svmx_event_wait(merged));
    svmx_event_release(merged);
    assert_ok(svmx_launch(
        two, 1, GRID(128),
        ARGS(svmx_sharded(sums, 8, SVMX_ADD, SVMX_U32, 1), svmx_sharded(peaks, 4, SVMX_MAX, SVMX_I16, 3)),
        NULL));
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CONFLICT, "offset 0");
    assert_holds(ctx, sums, ((uint32_t[]){64, 64}), 8);
    assert_holds(ctx, peaks, ((int16_t[]){0, 127}), 4);
    svmx_kernel_release(two);
    svmx_kernel_release(store);
    svmx_context_release(ctx);
}

enum { THREADS = 4, ROUNDS = 5 };

typedef struct sender {
    const table_rig *rig;
    unsigned index;
    svmx_status status;
} sender;

static void *keep_sending(void *argument) {
    sender *self = argument;
    for (unsigned round = 0; round < ROUNDS && self->status == SVMX_OK; round++)
        self->status = scatter(self->rig, self->index % 2, 128 * (self->index * ROUNDS + round), 128,
                               table_of(self->rig), 2, NULL);
    return NULL;
}

Test(sharded, threads_send_at_once) {
    table_rig rig = rig_up(open_with_budget(TEST_COPY, 2, 64 * KIB), 64 * KIB);
    pthread_t threads[THREADS];
    sender senders[THREADS];
    for (unsigned t = 0; t < THREADS; t++) {
        senders[t] = (sender){&rig, t, SVMX_OK};
        cr_assert_eq(pthread_create(&threads[t], NULL, keep_sending, &senders[t]), 0);
    }
    for (unsigned t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        cr_assert_eq(senders[t].status, SVMX_OK);
    }
    expect(&rig, 0, 128 * THREADS * ROUNDS);
    rig_down(&rig);
}

static size_t size_of(svmx_type type) {
    return type == SVMX_F32 ? 4 : type == SVMX_F64 ? 8 : (size_t)1 << (type - SVMX_U8) / 2;
}

/* Floats are small whole numbers, so that their sums are exact in any order. */
static uint64_t bits_of(svmx_type type, int64_t value) {
    uint64_t bits = (uint64_t)value;
    if (type == SVMX_F32)
        memcpy(&bits, &(float){(float)value}, 4);
    if (type == SVMX_F64)
        memcpy(&bits, &(double){(double)value}, 8);
    return bits;
}

static int64_t random_value(svmx_type type, uint64_t *seed) {
    const unsigned unused = type >= SVMX_F32 ? 48 : 64 - 8 * (unsigned)size_of(type);
    const uint64_t bits = test_random(seed);
    return type >= SVMX_F32 || type % 2 == 0 ? (int64_t)bits >> unused : (int64_t)(bits >> unused);
}

static int64_t combine(svmx_op op, svmx_type type, int64_t a, int64_t b) {
    const bool less = type == SVMX_U64 ? (uint64_t)a < (uint64_t)b : a < b;
    const int64_t results[] = {[SVMX_ADD] = (int64_t)((uint64_t)a + (uint64_t)b),
                               [SVMX_XOR] = a ^ b,
                               [SVMX_AND] = a & b,
                               [SVMX_OR] = a | b,
                               [SVMX_MIN] = less ? a : b,
                               [SVMX_MAX] = less ? b : a,
                               [SVMX_STORE] = b,
                               [SVMX_STORE_ANY] = b};
    return results[op];
}

enum { ELEMENTS = 97, SENDS = 128 };

static void try_rule(svmx_context *ctx, svmx_kernel *kernel, char *table, uint64_t *sent, svmx_op op,
                     svmx_type type) {
    const size_t element = size_of(type);
    const uint32_t count = op >= SVMX_STORE ? ELEMENTS - 1 : SENDS; /* one launch stores to an element once */
    uint64_t seed = op * 16 + type;
    int64_t values[ELEMENTS];
    char bytes[8 * ELEMENTS];
    for (size_t i = 0; i < ELEMENTS; i++) {
        values[i] = random_value(type, &seed);
        memcpy(bytes + i * element, &(uint64_t){bits_of(type, values[i])}, element);
    }
    test_put(ctx, table, bytes, ELEMENTS * element);
    for (unsigned d = 0; d < 2; d++) {
        assert_ok(svmx_map(ctx, sent, 8 * SENDS, SVMX_WRITE));
        for (size_t i = 0; i < count; i++) {
            const int64_t value = random_value(type, &seed);
            sent[i] = bits_of(type, value);
            values[i % ELEMENTS] = combine(op, type, values[i % ELEMENTS], value);
        }
        assert_ok(svmx_unmap(ctx, sent));
        assert_ok(
            svmx_launch(kernel, d, &(svmx_grid){2, {64, SENDS / 64}, {64, 1}, {5, 7}},
                        ARGS(svmx_sharded(table, ELEMENTS * element, op, type, 1), svmx_read(sent, 8 * SENDS),
                             svmx_value(&(uint32_t){type}, 4), svmx_value(&count, 4)),
                        NULL));
    }
    assert_ok(svmx_copy(ctx, bytes, table, ELEMENTS * element));
    for (size_t i = 0; i < ELEMENTS; i++)
        assert_that(memcmp(bytes + i * element, &(uint64_t){bits_of(type, values[i])}, element) == 0,
                    "op %d on type %d is wrong at element %zu", op, type, i);
}

TEST_STRATEGIES(sharded, every_op_and_type_is_exact) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "typed");
    char *table = test_alloc(ctx, KIB);
    uint64_t *sent = test_alloc(ctx, 8 * SENDS);
    unsigned tried = 0;
    for (svmx_op op = SVMX_ADD; op <= SVMX_STORE_ANY; op++) {
        for (svmx_type type = SVMX_U8; type <= SVMX_F64; type++) {
            if (svmx_device_supports(ctx, SVMX_ALL_DEVICES, op, type) == SVMX_OK) {
                try_rule(ctx, kernel, table + size_of(type), sent, op, type);
                tried++;
            }
        }
    }
    cr_assert_geq(tried, 63, "only doubles and 64-bit arithmetic are optional");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
