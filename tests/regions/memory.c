/* A device holds only the span that it touches, so the devices' memories add up. */
#include "common.h"
#include "layer/load.h"

/* An item stands for a long row, and touches a word at each end of it, and the first word of the next row. */
enum { ROWS = 96, ROW = 1024, WORDS = (ROWS + 1) * ROW, BYTES = 4 * WORDS };
static const pattern ends = {0, {ROW}, 2, ROW - 1};
static const pattern next = {0, {ROW}, 2, ROW};
static const svmx_grid rows = {1, {ROWS}, {2}};

static svmx_arg rows_of(deed what, table t) {
    const svmx_arg range = range_for(what, t.words, t.count);
    return what == READS || what == UPDATES ? svmx_halo(range, 4 * ROW, 0, 4) : svmx_sliced(range, 4 * ROW);
}

static void step(rig *r, table to, table from, const svmx_schedule *schedule) {
    assert_ok(svmx_launch_split(r->blend, &rows,
                                BLEND_ARGS(rows_of(WRITES, to), &ends, rows_of(READS, from), &next, true),
                                schedule, NULL));
    model_blend(&rows, to, &ends, from, &next, true);
}

static void update(rig *r, table t, const svmx_schedule *schedule) {
    assert_ok(
        svmx_launch_split(r->scatter, &rows, SCATTER_ARGS(rows_of(UPDATES, t), &next, 3), schedule, NULL));
    model_scatter(&rows, t, &next, 3);
}

static void assert_peaks(rig *r, double most) {
    for (unsigned d = 0; d < r->devices; d++)
        cr_assert_leq(peak_of(r, d), most, "device %u held %zu bytes, above %.0f", d, peak_of(r, d), most);
}

/* Fails the test unless steps on data that is in place move only the halos. */
static void assert_settled(rig *r, table a, table b, const svmx_schedule *schedule) {
    step(r, a, b, schedule);
    step(r, b, a, schedule);
    assert_ok(svmx_sync(r->ctx));
    const uint64_t before = arrived(test_counters(r->ctx));
    step(r, a, b, schedule);
    step(r, b, a, schedule);
    assert_ok(svmx_sync(r->ctx));
    cr_assert_eq(arrived(test_counters(r->ctx)) - before, 2 * 4 * (r->devices - 1));
    assert_right(r, a);
    assert_right(r, b);
}

TEST_REPLICAS(memory, a_device_holds_its_span) {
    rig *r = rig_open(setup, 4, (svmx_options){0});
    const svmx_schedule equal = equal_shares();
    assert_settled(r, table_new(r, WORDS), table_new(r, WORDS), &equal);
    assert_peaks(r, 1.25 * 2 * BYTES / 4);
    rig_close(r);
}

TEST_REPLICAS(memory, and_a_twin_of_its_span) {
    rig *r = rig_open(setup, 3, (svmx_options){0});
    const svmx_schedule equal = equal_shares();
    const table t = table_new(r, WORDS);
    for (int round = 0; round < 3; round++)
        update(r, t, &equal);
    cr_assert_leq(arrived(counters_of(r, t, t)), 1.01 * BYTES);
    assert_peaks(r, 2.2 * BYTES / 3);
    assert_right(r, t);
    rig_close(r);
}

Test(memory, a_single_launch_holds_its_span) {
    static const pattern late = {WORDS - 3 * ROW, {ROW / 2}, 1};
    rig *r = rig_open(TEST_COPY, 1, (svmx_options){.device_memory = BYTES / 8});
    const table t = table_new(r, WORDS);
    assert_ok(svmx_launch(r->scatter, 0, LINE(4),
                          SCATTER_ARGS(region_of(WRITES, t, by_taps, &late), &late, 1), NULL));
    model_scatter(LINE(4), t, &late, 1);
    assert_right(r, t);
    assert_peaks(r, 1.25 * 4 * 1.5 * ROW);
    rig_close(r);
}

TEST_REPLICAS(memory, budgets_add_up) {
    const size_t budget = (size_t)(2 * BYTES / 0.85 / 3);
    rig *r = rig_open(setup, 3, (svmx_options){.device_memory = budget});
    const svmx_schedule equal = equal_shares();
    assert_settled(r, table_new(r, WORDS), table_new(r, WORDS), &equal);
    assert_peaks(r, (double)budget);
    rig_close(r);
}

static void exceed_the_allocation_limit(svmx_strategy strategy) {
    (void)layer_load("PROFILE=coarse MEMORY=4M MAX_ALLOC=150K");
    rig *r = rig_open((test_setup){strategy, SVMX_CONTEXTS_SHARED}, 3, (svmx_options){0});
    const svmx_schedule equal = equal_shares();
    const table a = table_new(r, WORDS);
    const table b = table_new(r, WORDS);
    assert_settled(r, a, b, &equal);
    update(r, a, &equal);
    /* One share is above the limit too, and so takes turns. */
    step(r, b, a, &(svmx_schedule){.weights = (double[]){1, 0, 8}});
    assert_right(r, a);
    assert_right(r, b);

    /* A large range's region may lie in several of its pieces. */
    static const pattern across = {5 * ROW + 3, {ROW - 5}, 2, 2};
    const svmx_arg large = svmx_large(region_of(UPDATES, a, by_taps, &across));
    svmx_kernel *kernel = rig_kernel(r, "scatter_large");
    for (way how = ON_LAST; how <= SPLIT; how++) {
        assert_ok(go(how, kernel, r->devices, LINE(90), SCATTER_ARGS(large, &across, 1)));
        model_scatter(LINE(90), a, &across, 1);
    }
    assert_right(r, a);
    rig_close(r);
}

Test(memory, ranges_above_the_allocation_limit_coarse) {
    exceed_the_allocation_limit(SVMX_STRATEGY_COARSE);
}

Test(memory, ranges_above_the_allocation_limit_copy) {
    exceed_the_allocation_limit(SVMX_STRATEGY_COPY);
}

TEST_REPLICAS(memory, only_the_difference_travels_when_borders_move) {
    static const size_t borders[][4] = {{0, 32, 64, ROWS}, {0, 36, 62, ROWS}, {0, 28, 70, ROWS}};
    static const size_t rows_moved[] = {ROWS, 4 + 2, 8 + 8};
    rig *r = rig_open(setup, 3, (svmx_options){0});
    const table t = table_new(r, WORDS);
    uint64_t before = 0;
    for (size_t i = 0; i < COUNT(borders); i++) {
        const svmx_schedule schedule = {sizeof schedule, .borders = borders[i]};
        assert_ok(svmx_launch_split(r->scatter, &rows, SCATTER_ARGS(rows_of(WRITES, t), &ends, 1), &schedule,
                                    NULL));
        model_scatter(&rows, t, &ends, 1);
        const uint64_t now = arrived(counters_of(r, t, t));
        cr_assert_eq(now - before, rows_moved[i] * 4 * ROW, "step %zu moved %zu bytes", i,
                     (size_t)(now - before));
        before = now;
    }
    assert_right(r, t);
    rig_close(r);
}

TEST_REPLICAS(memory, too_much_for_all_devices_runs_in_turns) {
    const size_t budget = BYTES / 6;
    rig *r = rig_open(setup, 2, (svmx_options){.device_memory = budget});
    const table a = table_new(r, WORDS);
    const table b = table_new(r, WORDS);
    step(r, a, b, NULL);
    assert_ok(svmx_sync(r->ctx));
    cr_assert_leq(arrived(test_counters(r->ctx)), 1.25 * 2 * BYTES);
    update(r, a, NULL);
    step(r, b, a, &(svmx_schedule){sizeof(svmx_schedule), .borders = (size_t[]){0, 10, ROWS}});
    assert_right(r, a);
    assert_right(r, b);
    assert_peaks(r, (double)budget);
    rig_close(r);
}

Test(memory, a_refusal_names_the_kernel_the_buffers_and_a_remedy) {
    rig *r = rig_open(TEST_COPY, 2, (svmx_options){.device_memory = BYTES / 2});
    const table to = table_new(r, WORDS);
    const table from = table_new(r, WORDS);
    assert_ok(svmx_set_name(r->ctx, to.words, "results"));
    assert_ok(svmx_set_name(r->ctx, from.words, "samples"));
    for (way how = 0; how < WAYS; how++) {
        const svmx_status status =
            go(how, r->blend, r->devices, &rows,
               BLEND_ARGS(rows_of(WRITES, to), &ends, svmx_read(from.words, from.size), &next, true));
        assert_fails(status, SVMX_ERROR_DEVICE_MEMORY, "kernel blend");
        assert_fails(status, SVMX_ERROR_DEVICE_MEMORY, "results");
        assert_fails(status, SVMX_ERROR_DEVICE_MEMORY, "samples");
        assert_fails(status, SVMX_ERROR_DEVICE_MEMORY, "svmx_region");
    }
    assert_right(r, to);
    rig_close(r);
}
