/* What crosses the bus, by the counters. */
#include "common.h"

static uint64_t moved_since(rig r, uint64_t *mark) {
    assert_ok(svmx_sync(r.ctx));
    const uint64_t before = *mark;
    *mark = test_bytes_moved(r.ctx);
    return *mark - before;
}

TEST_REPLICAS(traffic, of_a_sparse_round_is_small) {
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, test_scale(128 << 20, 256 << 10) / 4), out = words_alloc(r, 1);
    const uint32_t hits = (uint32_t)test_scale(1000, 20);
    uint64_t mark = 0;
    ramp_on_host(r, w, 1);
    hit(r, 0, w, hits, 0);
    hit(r, 1, w, hits, hits);
    cr_assert_geq(moved_since(r, &mark), w.size);

    const svmx_counters warm = test_counters(r.ctx);
    hit(r, 0, w, hits, 2 * hits);
    hit(r, 1, w, hits, 3 * hits);
    const uint64_t round = moved_since(r, &mark);
    cr_assert(round >= WORDS(hits) && round < test_scale(1 << 20, 32 << 10), "%llu bytes moved",
              (unsigned long long)round);
    const svmx_counters after = test_counters(r.ctx);
    cr_assert_gt(after.merges, warm.merges);
    cr_assert_eq(after.launches, warm.launches + 2);
    /* Two hits may fall on one word. */
    const uint64_t changed = after.changed_elements - warm.changed_elements;
    cr_assert(changed <= 2 * hits && changed >= 2 * hits - 2, "%llu changes", (unsigned long long)changed);

    /* The sync left both devices current. */
    for (unsigned device = 0; device < 2; device++)
        assert_ok(
            run(r, "derive", device, svmx_read(w.shared, w.size), svmx_overwrite(out.shared, 4), U32(1)));
    cr_assert_eq(moved_since(r, &mark), 0);
    assert_words(r, w);
    words_free(r, out);
    words_free(r, w);
    rig_close(r);
}

static void a_current_copy_is_not_sent_again(rig r, words w, words out, uint64_t *mark) {
    ramp_on_host(r, w, 1);
    moved_since(r, mark);
    derive(r, 0, w, out);
    cr_assert_eq(moved_since(r, mark), w.size);
    derive(r, 0, w, out);
    assert_words(r, w);
    cr_assert_eq(moved_since(r, mark), 0);

    ramp_on_host(r, words_part(w, 1001, 33), 7);
    derive(r, 0, w, out);
    cr_assert_eq(moved_since(r, mark), WORDS(33));
    assert_words(r, out);
    cr_assert_eq(moved_since(r, mark), out.size);
    assert_words(r, out);
    cr_assert_eq(moved_since(r, mark), 0);
}

static void what_is_overwritten_or_filled_stays_put(rig r, words w, words out, uint64_t *mark) {
    ramp(r, 1, w, 2);
    ramp(r, 0, w, 3);
    ramp_on_host(r, w, 4);
    assert_ok(svmx_fill(r.ctx, w.shared, w.size, &(uint32_t){9}, 4));
    for (size_t i = 0; i < w.count; i++)
        w.model[i] = 9;
    derive(r, 1, w, out);
    assert_ok(svmx_wait(r.ctx, out.shared, out.size));
    cr_assert_eq(moved_since(r, mark), 0);
    assert_words(r, out);
}

static void a_prefetch_moves_it_early(rig r, words w, words out, uint64_t *mark) {
    ramp_on_host(r, w, 5);
    moved_since(r, mark);
    assert_ok(svmx_prefetch(r.ctx, w.shared, w.size, SVMX_ALL_DEVICES));
    cr_assert_geq(moved_since(r, mark), 2 * w.size);
    derive(r, 0, w, out);
    derive(r, 1, w, out);
    cr_assert_eq(moved_since(r, mark), 0);
    assert_ok(svmx_prefetch(r.ctx, out.shared, out.size, SVMX_HOST));
    cr_assert_eq(moved_since(r, mark), out.size);
    assert_words(r, out);
    cr_assert_eq(moved_since(r, mark), 0);
}

static void counters_tell_the_way_and_the_buffer(rig r, test_setup setup) {
    const words w = words_alloc(r, 2048);
    ramp_on_host(r, w, 1);
    bump(r, 0, w, 1);
    bump(r, 1, w, 2);
    assert_words(r, w);
    assert_ok(svmx_sync(r.ctx));
    svmx_counters c;
    assert_ok(svmx_buffer_get_counters(r.ctx, w.shared + 5, &c, sizeof c));
    const bool direct = !test_hops(r.ctx, setup);
    cr_assert_eq(c.bytes_between_devices, direct ? w.size : 0);
    cr_assert_eq(c.bytes_to_device, direct ? w.size : 2 * w.size);
    cr_assert_eq(c.bytes_to_host, direct ? w.size : 2 * w.size);
    cr_assert_eq(c.merges, 0);
    cr_assert_geq(c.device_bytes, w.size);
    cr_assert_geq(test_counters(r.ctx).device_bytes, c.device_bytes);
    words_free(r, w);
}

TEST_REPLICAS(traffic, is_only_what_is_missing) {
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 4099), out = words_alloc(r, 4099);
    uint64_t mark = 0;
    a_current_copy_is_not_sent_again(r, w, out, &mark);
    what_is_overwritten_or_filled_stays_put(r, w, out, &mark);
    a_prefetch_moves_it_early(r, w, out, &mark);
    counters_tell_the_way_and_the_buffer(r, setup);
    words_free(r, out);
    words_free(r, w);
    rig_close(r);
}

Test(traffic, is_nothing_under_fine) {
    const rig r = rig_open((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED}, 2);
    const words w = words_alloc(r, 4099);
    ramp_on_host(r, w, 1);
    hit(r, 0, w, 1000, 1);
    hit(r, 1, w, 1000, 2);
    bump(r, 0, w, 1);
    assert_words(r, w);
    cr_assert_eq(moved_since(r, &(uint64_t){0}), 0);
    words_free(r, w);
    rig_close(r);
}

/* A merge plans by the one before it, so each size of pack here follows a smaller, an equal and a larger one.
 */
TEST_SETUPS(traffic, follows_the_changes_as_they_grow_and_shrink) {
    /* In 4,096ths of the words: records that come with the scan or are fetched, bitmaps, and raw packs. */
    static const uint32_t rounds[][3] = {{1, 1, 1},     {48, 48, 0},   {48, 1, 48},  {0, 48, 1},
                                         {60, 56, 56},  {100, 96, 96}, {48, 800, 1}, {800, 800, 800},
                                         {24000, 1, 0}, {48, 48, 48},  {1, 0, 1},    {24000, 24000, 800}};
    const rig r = rig_open(setup, 3);
    const words w = words_alloc(r, test_scale(1 << 20, 1 << 11) + 5);
    uint64_t mark = 0;
    uint32_t seed = 0;
    ramp_on_host(r, w, 1);
    assert_all_see(r, w.shared, w.model, w.size);
    for (size_t round = 0; round < LENGTH(rounds); round++) {
        uint64_t changes = 0;
        (void)moved_since(r, &mark);
        for (unsigned device = 0; device < 3; device++) {
            const uint32_t hits = (uint32_t)(rounds[round][device] * w.count / 4096);
            hit(r, device, w, hits, seed);
            seed += hits;
            changes += hits;
        }
        /* A record goes down once and up twice. The rest is for counts and a wrong guess. */
        const uint64_t moved = moved_since(r, &mark);
        cr_assert_leq(moved, 3 * 8 * changes + (512 << 10), "round %zu moved %llu bytes", round,
                      (unsigned long long)moved);
        if (round % 3 == 2)
            assert_all_see(r, w.shared, w.model, w.size);
    }
    assert_words(r, w);
    words_free(r, w);
    rig_close(r);
}
