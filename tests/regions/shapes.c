/* Regions of every shape give the result of one device, for every access and in every kind of launch. */
#include "common.h"

#include <pthread.h>
#include <unistd.h>

enum { WORDS = 4096 };

/* No two items write one word. What they read and update may overlap. */
static const struct shape {
    svmx_grid grid;
    pattern written, read;
    svmx_mapper mapper;
} shapes[] = {
    /* Runs that start late and at odd words, with a halo as boxes that overlap. */
    {{1, {24}, {2}, {7}}, {1001, {1}, 1}, {2003, {1}, 3, 1}, by_taps},
    /* Planes of one buffer. */
    {{1, {24}, {2}}, {5, {1}, 19, 200}, {0, {1}, 19, 201}, by_taps},
    /* Columns. */
    {{1, {24}, {2}}, {3, {64}, 2, 9}, {70, {100}, 3, 100}, by_taps},
    /* Tiles. */
    {{2, {6, 12}, {3, 2}, {1, 2}}, {10, {1, 64}, 2, 32}, {0, {1, 50}, 3, 51}, by_taps},
    /* Words apart in rows apart, with a distance of planes that is no multiple of the rows'. */
    {{2, {4, 12}, {2, 2}}, {1, {7, 101}, 2, 2}, {2, {3, 10}, 2, 10}, by_taps},
    /* Planes that lie among each other's rows. */
    {{2, {4, 12}, {2, 2}}, {0, {100, 2}, 1}, {7, {10, 25}, 2, 1}, by_taps},
    /* Blocks. */
    {{3, {4, 3, 12}, {2, 1, 2}}, {40, {1, 16, 128}, 1}, {0, {1, 10, 35}, 2, 11}, by_taps},
    /* Hundreds of boxes, out of order: the columns of a transpose. */
    {{2, {20, 12}, {4, 2}}, {0, {30, 2}, 1}, {9, {1, 40}, 2, 1}, by_words},
    /* No boxes. */
    {{1, {24}, {2}}, {100, {1}, 1}, {0}, by_taps},
    {{1, {24}, {2}}, {0}, {100, {1}, 1}, by_taps},
};

/* Nothing is mapped between the launches of a shape, so each finds the data where the last left it. */
static void run_shape(rig *r, const struct shape *s, table a, table b) {
    const svmx_grid *grid = &s->grid;
    for (way how = 0; how < WAYS; how++) {
        for (deed what = WRITES; what <= OVERWRITES; what++) {
            const table to = what == WRITES ? a : b;
            const table from = what == WRITES ? b : a;
            assert_ok(go(how, r->blend, r->devices, grid,
                         BLEND_ARGS(region_of(what, to, s->mapper, &s->written), &s->written,
                                    region_of(READS, from, s->mapper, &s->read), &s->read, what == WRITES)));
            model_blend(grid, to, &s->written, from, &s->read, what == WRITES);
        }
        /* A merge takes a simulator a second, so there each shape has one way to update. */
        if (test_scale(0, 1) && how != (size_t)(s - shapes) % WAYS)
            continue;
        assert_ok(go(how, r->scatter, r->devices, grid,
                     SCATTER_ARGS(region_of(UPDATES, b, s->mapper, &s->read), &s->read, 1 + how)));
        model_scatter(grid, b, &s->read, 1 + how);
    }
    assert_right(r, a);
    assert_right(r, b);
}

static void run_shapes(rig *r, table a, table b) {
    for (size_t i = 0; i < COUNT(shapes); i++)
        run_shape(r, &shapes[i], a, b);
}

TEST_SETUPS(shapes, every_access_in_every_launch) {
    rig *r = rig_open(setup, 3, (svmx_options){0});
    run_shapes(r, table_new(r, WORDS), table_new(r, WORDS));
    rig_close(r);
}

Test(shapes, in_checking_mode) {
    rig *r = rig_open(TEST_COPY, 2, (svmx_options){.check = SVMX_ON});
    const table a = table_new(r, WORDS);
    const table b = table_new(r, WORDS);
    for (size_t i = 0; i < test_scale(COUNT(shapes), 3); i++)
        run_shape(r, &shapes[i], a, b);
    rig_close(r);
}

Test(shapes, in_a_file_and_in_registered_memory) {
    static uint32_t own[1 + WORDS];
    char path[] = "/tmp/svmx-regions-XXXXXX";
    test_skip_on_oclgrind("the devices do nothing new here, and are slow");
    rig *r = rig_open(TEST_COPY, 2, (svmx_options){0});
    close(mkstemp(path));
    void *file = svmx_open(r->ctx, path, 4 * WORDS, SVMX_CREATE, NULL);
    unlink(path);
    assert_ok(svmx_register(r->ctx, own + 1, 4 * WORDS, 0));
    run_shapes(r, table_in(r, file, WORDS), table_in(r, own + 1, WORDS));
    rig_close(r);
}

Test(shapes, in_buffers_with_pointers) {
    rig *r = rig_open((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED}, 2, (svmx_options){0});
    const table a = table_in(r, svmx_alloc(r->ctx, 4 * WORDS, SVMX_ALLOC_POINTERS, NULL), WORDS);
    run_shapes(r, a, table_new(r, WORDS));
    rig_close(r);
}

TEST_REPLICAS(shapes, only_the_boxes_travel) {
    enum { WIDTH = 16, ROWS = 48, PITCH = 256, BYTES = 4 * WIDTH * ROWS };
    static const pattern tile = {100, {1, PITCH}, 1};
    const svmx_grid grid = {2, {WIDTH, ROWS}, {4, 4}};
    rig *r = rig_open(setup, 3, (svmx_options){0});
    for (way how = 0; how < WAYS; how++) {
        const deed what = how % 2 ? WRITES : OVERWRITES;
        const table to = table_new(r, ROWS * PITCH);
        const table from = table_new(r, ROWS * PITCH);
        assert_ok(go(how, r->blend, r->devices, &grid,
                     BLEND_ARGS(region_of(what, to, by_taps, &tile), &tile,
                                region_of(READS, from, by_taps, &tile), &tile, what == WRITES)));
        model_blend(&grid, to, &tile, from, &tile, what == WRITES);
        /* A tile is one entry, and the bytes around it are a few. Smaller parts make more. */
        if (how <= SPLIT)
            cr_assert_leq(counters_of(r, to, to).directory_entries, 16, "way %d", how);
        assert_right(r, to);
        cr_assert_eq(arrived(counters_of(r, from, to)), BYTES, "way %d", how);
        cr_assert_eq(arrived(counters_of(r, to, to)), what == WRITES ? BYTES : 0, "way %d", how);
        cr_assert_eq(counters_of(r, to, to).bytes_to_host, BYTES, "way %d", how);
    }
    rig_close(r);
}

TEST_STRATEGIES(shapes, an_update_with_a_halo) {
    enum { ITEMS = 96, ROW = 32 };
    /* Item i adds to the first word of rows i - 1 to i + 1. The grid leaves out the rows at the edges. */
    static const pattern near = {0, {ROW}, 3, ROW};
    const svmx_grid grid = {1, {ITEMS}, {4}};
    rig *r = rig_open(setup, 3, (svmx_options){0});
    const table t = table_new(r, (ITEMS + 2) * ROW);
    const svmx_arg halo = svmx_halo(range_for(UPDATES, t.words, t.count), 4 * ROW, 0, 2 * 4 * ROW);
    for (way how = 0; how < STREAMED; how++) {
        assert_ok(go(how, r->scatter, r->devices, &grid, SCATTER_ARGS(halo, &near, 5)));
        model_scatter(&grid, t, &near, 5);
    }
    /* A strip's ids start at 0, and its pointer at the strip. */
    assert_ok(go(STREAMED, r->scatter, r->devices, &grid, SCATTER_ARGS(halo, &near, 7)));
    model_scatter(&grid, t, &near, 7);
    assert_right(r, t);

    /* With the grid's offset, ids are one row ahead of the slices, which a halo before them makes up for. */
    const svmx_grid inner = {1, {ITEMS}, {4}, {1}};
    const pattern back = {0, {ROW}, 2, (uint32_t)-ROW};
    const svmx_arg both = svmx_halo(range_for(UPDATES, t.words, t.count), 4 * ROW, 4 * ROW, 4 * ROW);
    assert_ok(go(SPLIT, r->scatter, r->devices, &inner, SCATTER_ARGS(both, &back, 1)));
    for (size_t row = 1; row <= ITEMS; row++) {
        t.expected[row * ROW] += 1;
        t.expected[(row - 1) * ROW] += 2;
    }
    assert_right(r, t);
    rig_close(r);
}

typedef struct asker {
    svmx_context *ctx;
    pattern *shared;
    pthread_t thread;
    size_t calls;
} asker;

static size_t from_a_buffer(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    asker *self = user;
    self->calls++;
    assert_that(pthread_equal(self->thread, pthread_self()), "the mapper runs on another thread");
    assert_ok(svmx_map(self->ctx, self->shared, sizeof(pattern), SVMX_READ));
    const size_t count = by_taps(self->shared, part, boxes, room);
    assert_ok(svmx_unmap(self->ctx, self->shared));
    return count;
}

/* As the mapper of a sparse matrix would, whose offsets a kernel has made. */
Test(shapes, a_mapper_may_call_svmx) {
    static const pattern first_word = {0, {1}, 1};
    for (svmx_switch check = SVMX_ON; check <= SVMX_OFF; check++) {
        rig *r = rig_open(TEST_COPY, 2, (svmx_options){.check = check});
        const table t = table_new(r, WORDS);
        pattern p = {0, {3}, 2, 1};
        asker self = {r->ctx, test_alloc(r->ctx, sizeof p), pthread_self()};
        test_put(r->ctx, self.shared, &p, sizeof p);
        for (way how = 0; how < WAYS; how++) {
            assert_ok(svmx_launch(r->scatter, 1, LINE(1),
                                  SCATTER_ARGS(svmx_write(self.shared, sizeof p), &first_word, 100), NULL));
            p.base += 100;
            const svmx_arg arg = svmx_region(range_for(UPDATES, t.words, t.count), from_a_buffer, &self);
            assert_ok(go(how, r->scatter, r->devices, LINE(16), SCATTER_ARGS(arg, &p, 1)));
            model_scatter(LINE(16), t, &p, 1);
        }
        const size_t calls = self.calls;
        assert_right(r, t);
        rig_close(r);
        cr_assert_eq(self.calls, calls, "the mapper was called after its launch");
    }
}
