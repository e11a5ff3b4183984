/* A bad region gives an error that names its argument, and changes no data. */
#include "common.h"

enum { ITEMS = 40, WORDS = 256, BYTES = 4 * WORDS };

static const pattern each = {0, {1}, 1};
static const svmx_grid grid = {1, {ITEMS}, {2}};

/* The part's own words. The part with the last item, which a launch comes to last, also gives `*user`. */
static size_t with_extra(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t count = 1 + (part->offset[0] + part->global[0] == ITEMS);
    const svmx_box all[] = {{4 * part->offset[0], 4 * part->global[0]}, *(svmx_box *)user};
    memcpy(boxes, all, (count < room ? count : room) * sizeof *boxes);
    return count;
}

static void assert_untouched(rig *r, table a, table b) {
    assert_ok(svmx_sync(r->ctx));
    cr_assert_eq(test_counters(r->ctx).launches, 0);
    assert_right(r, a);
    assert_right(r, b);
}

TEST_STRATEGIES(refusals, bad_boxes) {
    const size_t half = SIZE_MAX / 2 + 1;
    struct {
        svmx_box box;
        const char *words;
    } cases[] = {
        {{BYTES, 4}, "range"},
        {{BYTES - 4, 8}, "range"},
        {{400, 4, 8, 100}, "range"},
        {{400, 4, 2, 8, 3, 400}, "range"},
        {{SIZE_MAX - 3, 8}, "overflow"},
        {{400, SIZE_MAX - 3}, "overflow"},
        {{400, 4, 3, half}, "overflow"},
        {{400, 4, half + 1, 8}, "overflow"},
        {{400, 4, 2, 8, 3, half}, "overflow"},
        {{400, 8, 2, 4}, "pitch"},
        {{400, 8, 2, 0}, "pitch"},
        {{400, 8, 3, 16, 2, 4}, "pitch"},
    };
    rig *r = rig_open(setup, 3, (svmx_options){0});
    const table a = table_new(r, WORDS);
    const table b = table_new(r, WORDS);
    for (way how = 0; how < WAYS; how++) {
        for (size_t i = 0; i < COUNT(cases); i++) {
            const svmx_arg read = svmx_region(svmx_read(b.words, BYTES), with_extra, &cases[i].box);
            svmx_status status =
                go(how, r->blend, 3, &grid,
                   BLEND_ARGS(region_of(WRITES, a, by_taps, &each), &each, read, &each, true));
            assert_fails(status, SVMX_ERROR_INVALID, "argument 2");
            assert_fails(status, SVMX_ERROR_INVALID, cases[i].words);
            const svmx_arg changed =
                svmx_region(range_for(WRITES + i % 3, a.words, WORDS), with_extra, &cases[i].box);
            assert_fails(go(how, r->scatter, 3, &grid, SCATTER_ARGS(changed, &each, 1)), SVMX_ERROR_INVALID,
                         "argument 0");
        }
        svmx_box partial[] = {{402, 4}, {400, 6}, {400, 4, 2, 10}, {400, 4, 2, 8, 2, 18}};
        for (size_t i = 0; i < COUNT(partial); i++) {
            const svmx_arg update = svmx_region(range_for(UPDATES, a.words, WORDS), with_extra, &partial[i]);
            const svmx_status status = go(how, r->scatter, 3, &grid, SCATTER_ARGS(update, &each, 1));
            assert_fails(status, SVMX_ERROR_INVALID, "argument 0");
            assert_fails(status, SVMX_ERROR_INVALID, "elements");
        }
    }
    assert_untouched(r, a, b);
    rig_close(r);
}

static int carry_on(void *user, size_t done, size_t total) {
    (void)user;
    return done > total;
}

TEST_STRATEGIES(refusals, writes_of_two_parts_that_overlap) {
    /* A byte of the first item; one of a middle item; a column through the other parts. */
    svmx_box extras[] = {{3, 1}, {4 * 17, 4}, {2, 1, 3, 48}};
    static const pattern next = {1, {1}, 1};
    setenv("SVMX_ANALYZE", "off", 1); /* which would first find that the extra bytes are not overwritten */
    rig *r = rig_open(setup, 3, (svmx_options){0});
    const table a = table_new(r, WORDS);
    const table b = table_new(r, WORDS);
    const svmx_schedule watched = {.chunk = 6, .progress = carry_on};
    for (deed what = WRITES; what <= OVERWRITES; what++) {
        for (size_t i = 0; i < COUNT(extras); i++) {
            const svmx_arg arg = svmx_region(range_for(what, a.words, WORDS), with_extra, &extras[i]);
            for (way how = SPLIT; how < WAYS; how++) {
                const svmx_status status = go(how, r->scatter, 3, &grid, SCATTER_ARGS(arg, &each, 1));
                assert_fails(status, SVMX_ERROR_INVALID, "argument 0");
                assert_fails(status, SVMX_ERROR_INVALID, "overlap");
            }
            assert_fails(svmx_launch_split(r->scatter, &grid, SCATTER_ARGS(arg, &each, 1), &watched, NULL),
                         SVMX_ERROR_INVALID, "argument 0");
        }
        /* One part writes through one argument what its neighbour writes through another. */
        for (way how = SPLIT; how < WAYS; how++) {
            const svmx_status status = go(how, r->blend, 3, &grid,
                                          BLEND_ARGS(region_of(what, a, by_taps, &each), &each,
                                                     region_of(WRITES, a, by_taps, &next), &next, false));
            assert_fails(status, SVMX_ERROR_INVALID, "argument 0");
            assert_fails(status, SVMX_ERROR_INVALID, "argument 2");
        }
    }
    assert_untouched(r, a, b);
    rig_close(r);
}

Test(refusals, misused_calls) {
    rig *r = rig_open(TEST_COPY, 2, (svmx_options){0});
    const table t = table_new(r, WORDS);
    svmx_box none = {0};
    const svmx_arg args[] = {
        svmx_region(svmx_write(t.words, BYTES), NULL, NULL),
        svmx_region(svmx_scratch(BYTES), with_extra, &none),
        svmx_region(svmx_null(), with_extra, &none),
        svmx_halo(svmx_write(t.words, BYTES), 4, 4, 4),
        svmx_halo(range_for(UPDATES, t.words, WORDS), 4, 2, 0),
        svmx_halo(range_for(UPDATES, t.words, WORDS), 4, 0, 6),
    };
    for (way how = 0; how < WAYS; how++)
        for (size_t i = 0; i < COUNT(args); i++)
            assert_fails(go(how, r->scatter, 2, &grid, SCATTER_ARGS(args[i], &each, 1)), SVMX_ERROR_INVALID,
                         "argument 0");
    svmx_lease *lease;
    assert_fails(svmx_acquire(r->ctx, 0, region_of(WRITES, t, by_taps, &each), &lease), SVMX_ERROR_INVALID,
                 "region");
    assert_untouched(r, t, t);
    rig_close(r);
}
