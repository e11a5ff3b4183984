/* svmx_copy_2d() of very many short rows is a few entries and a few commands. */
#include "common.h"
#include "layer/load.h"

/* In words. */
enum { WIDTH = 2, PITCH = 5, OTHER_PITCH = 3 };

/* Ordinary memory, or a buffer that the host or one of two devices holds. */
typedef enum home { ORDINARY, ON_HOST, ON_0, ON_1 } home;

static void settle(rig *r, table t, home where) {
    static const pattern first = {0, {1}, 1};
    if (where == ON_HOST) {
        assert_ok(svmx_map(r->ctx, t.words, t.size, SVMX_WRITE));
        assert_ok(svmx_unmap(r->ctx, t.words));
    } else if (where != ORDINARY) {
        assert_ok(svmx_launch(r->scatter, where - ON_0, LINE(1),
                              SCATTER_ARGS(svmx_write(t.words, t.size), &first, 1), NULL));
        model_scatter(LINE(1), t, &first, 1);
    }
    assert_ok(svmx_sync(r->ctx));
}

static void copy_rows(rig *r, table to, size_t at, size_t pitch, table from, size_t from_at, size_t rows) {
    assert_ok(
        svmx_copy_2d(r->ctx, to.words + at, 4 * pitch, from.words + from_at, 4 * PITCH, 4 * WIDTH, rows));
    for (size_t i = 0; i < rows; i++)
        memcpy(to.expected + at + i * pitch, from.expected + from_at + i * PITCH, 4 * WIDTH);
}

static uint64_t commands(const layer_control *layer) {
    return layer ? layer->counts().chances[LAYER_FAULT_COMMAND] : 0;
}

/* The layer, if there is one, counts the commands. Staging cuts a transfer into some. */
static void in_every_direction(test_setup setup, const layer_control *layer, size_t rows) {
    static const home cases[][2] = {{ON_0, ORDINARY}, {ORDINARY, ON_0}, {ON_HOST, ON_0},
                                    {ON_0, ON_HOST},  {ON_1, ON_0},     {ON_0, ON_0}};
    rig *r = rig_open(setup, 2, (svmx_options){0});
    const table buffers[] = {table_new(r, rows * OTHER_PITCH), table_new(r, rows * PITCH)};
    const table plain = {calloc(rows * PITCH, 4), calloc(rows * PITCH, 4), rows * PITCH, 4 * rows * PITCH};
    assert_that(plain.words && plain.expected, "no memory");
    for (size_t i = 0; i <= COUNT(cases); i++) {
        /* The last is from one column of a buffer to another. */
        const bool within = i == COUNT(cases);
        const home *homes = cases[within ? i - 1 : i];
        const table from = homes[1] == ORDINARY ? plain : buffers[1];
        const table to = homes[0] == ORDINARY ? plain : buffers[within];
        settle(r, to, homes[0]);
        settle(r, from, homes[1]);
        const uint64_t moved = test_bytes_moved(r->ctx);
        const uint64_t queued = commands(layer);
        copy_rows(r, to, 1, within ? PITCH : OTHER_PITCH, from, within ? 3 : i % 3, rows);
        assert_ok(svmx_sync(r->ctx));
        cr_assert_leq(test_counters(r->ctx).directory_entries, 16, "case %zu", i);
        cr_assert_leq(test_bytes_moved(r->ctx) - moved, 4 * WIDTH * rows, "case %zu", i);
        if (homes[0] == ORDINARY) {
            cr_assert_eq(memcmp(plain.words, plain.expected, plain.size), 0);
        } else {
            /* The rows and the gaps come together on a device, and then on the host. */
            assert_ok(svmx_prefetch(r->ctx, to.words, to.size, 1));
            assert_right(r, to);
            settle(r, to, ON_1);
            assert_right(r, to);
        }
        cr_assert_leq(commands(layer) - queued, 100, "case %zu took %zu commands", i,
                      (size_t)(commands(layer) - queued));
    }
    free(plain.words);
    free(plain.expected);
    rig_close(r);
}

TEST_STRATEGIES(copies, of_many_rows) {
    in_every_direction(setup, NULL, test_scale(50000, 2000));
}

Test(copies, of_a_million_rows_coarse) {
    in_every_direction((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED}, layer_load("PROFILE=coarse"),
                       1000000);
}

Test(copies, of_a_million_rows_copy_separate) {
    in_every_direction((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, layer_load("PROFILE=1.2"),
                       1000000);
}
