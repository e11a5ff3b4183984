/* A schedule's dimension and borders. */
#include "common.h"

enum { DEVICES = 3 };

/* Each device adds its own tag to each word of its share. */
static svmx_status mark(rig *r, const svmx_grid *grid, table t, const pattern *p, svmx_schedule schedule,
                        bool streamed) {
    const svmx_arg args[] = {region_of(WRITES, t, by_taps, p), svmx_value(p, sizeof *p), device_tag()};
    schedule.size = sizeof schedule;
    return streamed ? svmx_stream(r->scatter, grid, args, 3, &schedule)
                    : svmx_launch_split(r->scatter, grid, args, 3, &schedule, NULL);
}

/* Expects that device d has marked the indices of a dimension from borders[d] to borders[d + 1]. */
static void assert_shares(rig *r, const svmx_grid *grid, table t, const pattern *p, unsigned dimension,
                          const size_t *borders) {
    for (unsigned d = 0; d < DEVICES; d++) {
        svmx_grid share = *grid;
        share.offset[dimension] += borders[d];
        share.global[dimension] = borders[d + 1] - borders[d];
        model_scatter(&share, t, p, 1U << 8 * d);
    }
    assert_right(r, t);
}

TEST_STRATEGIES(schedules, any_dimension_is_divided) {
    static const pattern block = {5, {1, 16, 256}, 1};
    const svmx_grid grid = {3, {12, 6, 18}, {2, 1, 3}, {1, 2, 3}};
    rig *r = rig_open(setup, DEVICES, (svmx_options){0});
    const table t = table_new(r, 256 * 22);
    for (svmx_dimension dimension = SVMX_DIMENSION_DEFAULT; dimension <= SVMX_DIMENSION_Z; dimension++) {
        const unsigned index = dimension ? dimension - 1 : 2;
        const size_t size = grid.global[index];
        const size_t group = grid.local[index];
        svmx_schedule schedule = equal_shares();
        schedule.dimension = dimension;
        assert_ok(mark(r, &grid, t, &block, schedule, false));
        assert_shares(r, &grid, t, &block, index, (size_t[]){0, size / 3, 2 * size / 3, size});

        const size_t uneven[] = {0, group, size - 2 * group, size};
        assert_ok(
            mark(r, &grid, t, &block, (svmx_schedule){.borders = uneven, .dimension = dimension}, false));
        assert_shares(r, &grid, t, &block, index, uneven);

        schedule =
            (svmx_schedule){.weights = (double[]){0, 1, 0}, .chunk = 2 * group, .dimension = dimension};
        assert_ok(mark(r, &grid, t, &block, schedule, true));
        assert_shares(r, &grid, t, &block, index, (size_t[]){0, 0, size, size});
    }
    rig_close(r);
}

static const pattern each = {0, {1}, 1};
static const svmx_grid line = {1, {80}, {8}};

Test(schedules, borders_move_to_work_groups_and_may_leave_a_device_out) {
    static const size_t cases[][2][DEVICES + 1] = {
        {{0, 11, 61, 80}, {0, 8, 64, 80}},  {{0, 0, 40, 80}, {0, 0, 40, 80}},
        {{0, 40, 40, 80}, {0, 40, 40, 80}}, {{0, 80, 80, 80}, {0, 80, 80, 80}},
        {{0, 1, 79, 80}, {0, 0, 80, 80}},
    };
    rig *r = rig_open(TEST_COPY, DEVICES, (svmx_options){0});
    const table t = table_new(r, 80);
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (size_t chunk = 0; chunk <= 24; chunk += 24) {
            assert_ok(
                mark(r, &line, t, &each, (svmx_schedule){.borders = cases[i][0], .chunk = chunk}, false));
            assert_shares(r, &line, t, &each, 0, cases[i][1]);
        }
    }

    /* A struct of release 0.1 ends before the borders. */
    const svmx_schedule old = {0, (double[]){0, 0, 1}, .borders = cases[0][0], .dimension = SVMX_DIMENSION_Z};
    assert_ok(svmx_launch_split(
        r->scatter, &line,
        ARGS(region_of(WRITES, t, by_taps, &each), svmx_value(&each, sizeof each), device_tag()), &old,
        NULL));
    assert_shares(r, &line, t, &each, 0, (size_t[]){0, 0, 0, 80});
    rig_close(r);
}

typedef struct watcher {
    size_t done, total, stop;
} watcher;

static int watch(void *user, size_t done, size_t total) {
    watcher *self = user;
    assert_that(done > self->done && done <= total && total == self->total, "%zu of %zu follows %zu", done,
                total, self->done);
    self->done = done;
    return done >= self->stop;
}

Test(schedules, progress_counts_the_divided_dimension) {
    static const pattern tile = {0, {1, 128}, 1};
    static const size_t borders[] = {0, 16, 56, 80};
    const svmx_grid grid = {2, {80, 6}, {8, 2}};
    rig *r = rig_open(TEST_COPY, DEVICES, (svmx_options){0});
    const table t = table_new(r, 6 * 128);
    watcher seen = {0, 80, SIZE_MAX};
    const svmx_schedule schedule = {
        .chunk = 24, .progress = watch, .user = &seen, .borders = borders, .dimension = SVMX_DIMENSION_X};
    assert_ok(mark(r, &grid, t, &tile, schedule, false));
    cr_assert_eq(seen.done, 80);
    assert_shares(r, &grid, t, &tile, 0, borders);

    seen = (watcher){0, 80, 48};
    assert_fails(mark(r, &grid, t, &tile, schedule, false), SVMX_ERROR_CANCELLED, "");
    cr_assert_eq(seen.done, 48);
    assert_shares(r, &grid, t, &tile, 0, (size_t[]){0, 16, 48, 48});
    rig_close(r);
}

Test(schedules, bad_values_are_refused) {
    const size_t *good = (size_t[]){0, 8, 16, 80};
    const struct {
        svmx_schedule schedule;
        const char *words;
        bool streamed;
    } cases[] = {
        {{.borders = (size_t[]){8, 16, 24, 80}}, "border"},
        {{.borders = (size_t[]){0, 16, 24, 72}}, "border"},
        {{.borders = (size_t[]){0, 16, 24, 88}}, "border"},
        {{.borders = (size_t[]){0, 24, 16, 80}}, "border"},
        {{.borders = (size_t[]){0, SIZE_MAX, 16, 80}}, "border"},
        {{.borders = good, .weights = (double[]){1, 1, 1}}, "weights"},
        {{.borders = good}, "border", true},
        {{.dimension = SVMX_DIMENSION_Y}, "dimension"},
        {{.dimension = SVMX_DIMENSION_Y}, "dimension", true},
        {{.dimension = (svmx_dimension)(SVMX_DIMENSION_Z + 1)}, "dimension"},
        {{.reserved = 1}, "reserved"},
    };
    rig *r = rig_open(TEST_COPY, DEVICES, (svmx_options){0});
    const table t = table_new(r, 80);
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(mark(r, &line, t, &each, cases[i].schedule, cases[i].streamed), SVMX_ERROR_INVALID,
                     cases[i].words);
    assert_right(r, t);
    rig_close(r);
}
