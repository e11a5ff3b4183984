/* Changes go only to the devices that read them, and data for several devices is downloaded once. */
#include "common.h"

enum { DEVICES = 4, WORDS = 1 << 14, BYTES = 4 * WORDS, CHANGES = 64 };

typedef struct scene {
    rig *r;
    table t, out;
} scene;

static scene scene_open(test_setup setup) {
    rig *r = rig_open(setup, DEVICES, (svmx_options){0});
    const scene s = {r, table_new(r, WORDS), table_new(r, CHANGES)};
    assert_ok(svmx_prefetch(r->ctx, s.t.words, BYTES, SVMX_ALL_DEVICES));
    assert_ok(svmx_sync(r->ctx));
    return s;
}

/* The bytes of the table that have reached devices so far. */
static uint64_t traffic(scene s) {
    return arrived(counters_of(s.r, s.t, s.out));
}

/* Each device adds to words all over the table, some its own and some that all share. */
static void update_everywhere(scene s) {
    for (unsigned d = 0; d < DEVICES; d++) {
        const pattern spread = {0, {WORDS / CHANGES}, 2, 1 + d};
        assert_ok(svmx_launch(s.r->scatter, d, LINE(CHANGES),
                              SCATTER_ARGS(range_for(UPDATES, s.t.words, WORDS), &spread, 1 + d), NULL));
        model_scatter(LINE(CHANGES), s.t, &spread, 1 + d);
    }
}

/* A device names the table's first `count` words, and reads some that changed. Returns the traffic. */
static uint64_t read_on(scene s, unsigned device, size_t count) {
    static const pattern each = {0, {1}, 1};
    static const pattern changed = {0, {WORDS / CHANGES}, 1 + DEVICES, 1};
    const svmx_grid grid = {1, {CHANGES * count / WORDS}};
    const uint64_t before = traffic(s);
    assert_ok(svmx_launch(s.r->blend, device, &grid,
                          BLEND_ARGS(svmx_write(s.out.words, s.out.size), &each,
                                     svmx_read(s.t.words, 4 * count), &changed, true),
                          NULL));
    model_blend(&grid, s.out, &each, s.t, &changed, true);
    assert_right(s.r, s.out);
    return traffic(s) - before;
}

/* One reader needs three devices' changes. A change is a word and its place; the rest is for headers. */
static const uint64_t for_one_reader = (DEVICES - 1) * 2 * CHANGES * 12;

TEST_REPLICAS(merges, each_reader_pulls_its_own) {
    const scene s = scene_open(setup);
    update_everywhere(s);
    uint64_t moved = read_on(s, 0, WORDS);
    cr_assert(moved > 0 && moved <= for_one_reader, "one reader moved %zu bytes", (size_t)moved);
    cr_assert_eq(read_on(s, 0, WORDS), 0);
    moved = read_on(s, 1, WORDS);
    cr_assert_gt(moved, 0, "the changes had gone where nobody asked");
    for (unsigned d = 2; d < DEVICES; d++)
        moved += read_on(s, d, WORDS);
    cr_assert_leq(moved, (DEVICES - 1) * for_one_reader, "the later readers moved %zu bytes", (size_t)moved);

    update_everywhere(s);
    moved = read_on(s, 2, WORDS / 16);
    cr_assert_leq(moved, for_one_reader / 8, "a sixteenth of the table moved %zu bytes", (size_t)moved);
    /* The next round starts from a table that only some have merged. */
    update_everywhere(s);
    read_on(s, 1, WORDS);
    assert_right(s.r, s.t);
    rig_close(s.r);
}

TEST_REPLICAS(merges, a_fill_or_an_overwrite_drops_the_rest_and_a_sync_delivers_it) {
    const scene s = scene_open(setup);
    update_everywhere(s);
    read_on(s, 0, WORDS / 2);
    assert_ok(svmx_sync(s.r->ctx));
    for (unsigned d = 0; d < DEVICES; d++)
        cr_assert_eq(read_on(s, d, WORDS), 0, "the sync did not reach device %u", d);

    update_everywhere(s);
    read_on(s, 0, WORDS / 2);
    const uint64_t before = traffic(s);
    memset(s.t.expected, 7, BYTES);
    assert_ok(svmx_fill(s.r->ctx, s.t.words, BYTES / 4 * 3, "\7", 1));
    test_put(s.r->ctx, s.t.words + WORDS / 4 * 3, s.t.expected, BYTES / 4);
    assert_ok(svmx_sync(s.r->ctx));
    cr_assert_eq(traffic(s), before);
    read_on(s, 3, WORDS);
    assert_right(s.r, s.t);
    rig_close(s.r);
}

TEST_REPLICAS(merges, a_conflict_that_nobody_reads_is_reported) {
    enum { SYNC, FILL, FREE, ENDS };
    static const pattern last = {WORDS - 1, {0}, 1};
    const scene s = scene_open(setup);
    svmx_kernel *store = rig_kernel(s.r, "store");
    for (uint32_t end = SYNC; end < ENDS; end++) {
        for (unsigned d = 1; d <= 2; d++)
            assert_ok(svmx_launch(
                store, d, LINE(1),
                SCATTER_ARGS(svmx_update(s.t.words, BYTES, SVMX_STORE, SVMX_U32), &last, 10 * end + d),
                NULL));
        read_on(s, 0, WORDS / 2);
        if (end == FILL)
            assert_ok(svmx_fill(s.r->ctx, &s.t.words[WORDS - 16], 64, "", 1));
        assert_fails(end == FREE ? svmx_free(s.r->ctx, s.t.words) : svmx_sync(s.r->ctx), SVMX_ERROR_CONFLICT,
                     "offset 65532");
    }
    rig_close(s.r);
}

Test(merges, data_for_several_devices_is_downloaded_once) {
    enum { PREFETCH, LAUNCHES, ONE_SPLIT, ASKS };
    static const pattern one = {77, {0}, 1};
    static const pattern each = {0, {1}, 1};
    const scene s = scene_open((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE});
    const svmx_schedule equal = equal_shares();
    for (int ask = PREFETCH; ask < ASKS; ask++) {
        const svmx_counters before = counters_of(s.r, s.t, s.t);
        assert_ok(
            svmx_launch(s.r->scatter, 1, LINE(1), SCATTER_ARGS(svmx_write(s.t.words, BYTES), &one, 1), NULL));
        model_scatter(LINE(1), s.t, &one, 1);
        if (ask == PREFETCH)
            assert_ok(svmx_prefetch(s.r->ctx, s.t.words, BYTES, SVMX_ALL_DEVICES));
        if (ask == ONE_SPLIT) {
            assert_ok(svmx_launch_split(s.r->blend, &(svmx_grid){1, {CHANGES}, {4}},
                                        BLEND_ARGS(region_of(OVERWRITES, s.out, by_taps, &each), &each,
                                                   svmx_read(s.t.words, BYTES), &one, false),
                                        &equal, NULL));
            model_blend(LINE(CHANGES), s.out, &each, s.t, &one, false);
        }
        for (unsigned d = 0; d < DEVICES; d++)
            read_on(s, d, WORDS);
        const svmx_counters after = counters_of(s.r, s.t, s.out);
        cr_assert_eq(after.bytes_to_host - before.bytes_to_host, BYTES, "way %d", ask);
        cr_assert_eq(after.bytes_to_device - before.bytes_to_device, (DEVICES - 1) * BYTES, "way %d", ask);
    }
    assert_right(s.r, s.t);
    rig_close(s.r);
}
