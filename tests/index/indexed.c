#include "common.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whole work-groups for 2, 3 and 8 equal shares. */
enum { UNIT = 24 * GROUP };

static size_t usual_rows(void) {
    return test_scale(32, 2) * UNIT;
}

static void iterate(sparse *job, unsigned device, unsigned times) {
    for (unsigned i = 0; i < times; i++) {
        assert_ok(sparse_feed(job, device));
        assert_ok(sparse_multiply(job, device));
    }
}

/* The bytes of x that equal shares name and do not own, each once for each share. */
static size_t remote_bytes(const sparse *job, unsigned devices) {
    const size_t share = job->rows / devices;
    unsigned char *seen = calloc(job->rows, 1);
    size_t count = 0;
    assert_that(seen, "no memory");
    for (size_t j = 0; j < LINKS * job->rows; j++) {
        const size_t device = j / LINKS / share;
        const size_t column = job->model_columns[j];
        count += column / share != device && seen[column] != device + 1;
        seen[column] = (unsigned char)(device + 1);
    }
    free(seen);
    return count * sizeof(uint32_t);
}

static void set_column(sparse *job, size_t position, uint32_t value) {
    job->model_columns[position] = value;
    test_put(job->ctx, job->columns + position, &value, sizeof value);
}

TEST_SETUPS(indexed, gives_the_same_result_on_one_device_split_and_in_chunks) {
    static const unsigned rarities[] = {0, 1, 20};
    for (size_t i = 0; i < COUNT(rarities); i++) {
        sparse job = sparse_make(test_open(setup, 3), usual_rows(), rarities[i], i);
        assert_ok(sparse_multiply(&job, 1));
        sparse_assert_right(&job);
        iterate(&job, SVMX_ALL_DEVICES, 2);
        iterate(&job, 2, 1);
        job.schedule = (svmx_schedule){sizeof job.schedule, .chunk = job.rows / 3};
        iterate(&job, SVMX_ALL_DEVICES, 2);
        sparse_assert_right(&job);
        sparse_release(&job);
    }
}

TEST_REPLICAS(indexed, moves_only_the_remote_elements) {
    static const unsigned counts[] = {2, 3, 8};
    /* At a simulator's size, an eighth of x is too short to be a run. */
    for (size_t i = 0; i < test_scale(COUNT(counts), 2); i++) {
        const unsigned devices = counts[i];
        sparse job =
            sparse_make(test_open(setup, devices), 4 * usual_rows(), (unsigned)test_scale(1000, 100), i);
        assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
        iterate(&job, SVMX_ALL_DEVICES, 1);
        const uint64_t before = moved(job.ctx);
        iterate(&job, SVMX_ALL_DEVICES, 3);
        const uint64_t after = moved(job.ctx);
        const size_t ideal = 3 * remote_bytes(&job, devices) * (test_hops(job.ctx, setup) ? 2 : 1);
        cr_assert_geq(after - before, ideal);
        cr_assert_leq(after - before, ideal + ideal / 10, "%u devices moved %zu, not %zu", devices,
                      (size_t)(after - before), ideal);
        /* All of x; and a share of y and of the matrix. The device's own share of x is there twice. */
        const size_t spans = 4 * job.rows + 4 * job.rows * (1 + LINKS) / devices;
        for (unsigned d = 0; d < devices; d++)
            cr_assert_leq(device_info(job.ctx, d).held, spans + spans / 4,
                          "device %u of %u holds %zu for spans of %zu", d, devices,
                          device_info(job.ctx, d).held, spans);

        assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
        cr_assert_eq(moved(job.ctx), after, "a table that has not changed travelled again");
        sparse_assert_right(&job);
        sparse_release(&job);
    }
}

TEST_REPLICAS(indexed, runs_that_wrap_need_no_second_copy) {
    sparse job = sparse_make(test_open(setup, 3), usual_rows(), 0, 1);
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    iterate(&job, SVMX_ALL_DEVICES, 1);
    const uint64_t before = moved(job.ctx);
    iterate(&job, SVMX_ALL_DEVICES, 1);
    cr_assert_eq(moved(job.ctx) - before, remote_bytes(&job, 3) * (test_hops(job.ctx, setup) ? 2 : 1));
    cr_assert_leq(device_info(job.ctx, 1).held, 4 * job.rows * (2 + LINKS) / 3 * 17 / 16 + KIB);
    sparse_assert_right(&job);
    sparse_release(&job);
}

TEST_REPLICAS(indexed, the_host_packs_what_only_it_has) {
    sparse job = sparse_make(test_open(setup, 2), usual_rows(), 1, 2);
    const size_t items = 2 * (size_t)GROUP;
    assert_ok(
        svmx_launch(job.kernels.sum, 0, GRID(items),
                    ARGS(svmx_indexed(svmx_read(job.x, 4 * job.rows), 4, 1, SVMX_U32),
                         svmx_sliced(svmx_read(job.columns, 4 * items * LINKS), LINKS * sizeof(uint32_t)),
                         svmx_overwrite(job.y, 4 * items)),
                    NULL));
    /* The indices, the list, and the elements. */
    cr_assert_leq(moved(job.ctx), 3 * items * LINKS * 4);
    sparse_multiply_model(&job);
    assert_holds(job.ctx, job.y, job.model_y, 4 * items);
    sparse_release(&job);
}

static void multiply_and_check(sparse *job) {
    assert_ok(sparse_multiply(job, SVMX_ALL_DEVICES));
    sparse_assert_right(job);
}

TEST_STRATEGIES(indexed, sees_every_change_to_the_indices_and_the_table) {
    sparse job = sparse_make(test_open(setup, 2), usual_rows(), 20, 3);
    svmx_context *ctx = job.ctx;
    const uint32_t far = (uint32_t)job.rows - 77;
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    iterate(&job, SVMX_ALL_DEVICES, 1);

    set_column(&job, 4, far);
    multiply_and_check(&job);

    job.model_x[far] = 12345;
    test_put(ctx, job.x + far, &job.model_x[far], 4);
    multiply_and_check(&job);

    job.model_columns[5] = job.model_columns[6] = far - 9;
    assert_ok(svmx_fill(ctx, job.columns + 5, 8, &job.model_columns[5], 4));
    multiply_and_check(&job);

    job.model_x[far] = 0;
    assert_ok(svmx_fill(ctx, job.x + far, 4, &job.model_x[far], 4));
    multiply_and_check(&job);

    /* A kernel copies the last columns but some, plus 1, over the first. */
    const size_t from = LINKS * (job.rows - 200);
    for (size_t i = 0; i < GROUP; i++)
        set_column(&job, from + i, far - 30 - 2 * (uint32_t)i);
    multiply_and_check(&job);
    assert_ok(svmx_launch(job.kernels.feed, 1, GRID(GROUP),
                          ARGS(svmx_read(job.columns + from, 4 * (size_t)GROUP),
                               svmx_overwrite(job.columns, 4 * (size_t)GROUP)),
                          NULL));
    for (size_t i = 0; i < GROUP; i++)
        job.model_columns[i] = job.model_columns[from + i] + 1;
    multiply_and_check(&job);

    /* An append list changes them only when it is joined. */
    uint32_t *count = test_alloc(ctx, 4);
    const uint32_t value = far - 100;
    assert_ok(svmx_launch(job.kernels.list, 0, GRID(GROUP),
                          ARGS(svmx_append(job.columns, 4 * (size_t)GROUP, 4, count), svmx_value(&value, 4)),
                          NULL));
    for (size_t i = 0; i < GROUP; i++)
        job.model_columns[i] = value;
    multiply_and_check(&job);
    sparse_release(&job);
}

TEST_SETUPS(indexed, reads_a_table_that_is_in_an_open_epoch) {
    sparse job = sparse_make(test_open(setup, 3), usual_rows(), 10, 4);
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    for (unsigned round = 0; round < 2; round++) {
        /* First all devices are members, and then only two. */
        static const double two[] = {1, 0, 1};
        const svmx_schedule schedule = {sizeof schedule, round ? two : job.schedule.weights};
        iterate(&job, SVMX_ALL_DEVICES, 1);
        assert_ok(svmx_launch_split(
            job.kernels.add, GRID(job.rows),
            ARGS(svmx_update(job.x, 4 * job.rows, SVMX_ADD, SVMX_U32),
                 svmx_sliced(svmx_read(job.columns, 4 * job.rows * LINKS), LINKS * sizeof(uint32_t))),
            &schedule, NULL));
        for (size_t i = 0; i < job.rows; i++)
            job.model_x[job.model_columns[LINKS * i]] += 7;
        multiply_and_check(&job);
    }
    sparse_release(&job);
}

TEST_STRATEGIES(indexed, takes_two_tables_of_any_element_at_any_address) {
    static const uint32_t sizes[] = {1, 3, 8, 48};
    enum { LENGTH = 3000, ITEMS = 6 * GROUP };
    svmx_context *ctx = test_open(setup, 2);
    const kernels all = kernels_make(ctx);
    int64_t *rows = test_alloc(ctx, ITEMS * sizeof *rows);
    uint32_t *y = test_alloc(ctx, ITEMS * sizeof *y);
    int64_t model[ITEMS];
    uint32_t expected[ITEMS];
    uint64_t seed = 5;
    for (size_t i = 0; i < ITEMS; i++)
        model[i] = i == 7 ? LENGTH - 1 : (int64_t)(test_random(&seed) % LENGTH);
    test_put(ctx, rows, model, sizeof model);
    for (size_t s = 0; s < COUNT(sizes); s++) {
        const size_t size = (size_t)LENGTH * sizes[s];
        unsigned char *bytes;
        unsigned char *a = alloc_random(ctx, 2 * size + 5, s, &bytes);
        /* The border falls inside an element. */
        assert_ok(svmx_prefetch(ctx, a, size / 2 + 1, 0));
        assert_ok(svmx_prefetch(ctx, a + size / 2 + 1, size, 1));
        assert_ok(
            svmx_launch(all.sum_wide, SVMX_ALL_DEVICES, GRID(ITEMS),
                        ARGS(svmx_sliced(svmx_read(rows, sizeof model), 8),
                             svmx_indexed(svmx_read(a, size), sizes[s], 0, SVMX_I64),
                             svmx_indexed(svmx_read(a + size + 5, size), sizes[s], 0, SVMX_U64),
                             svmx_sliced(svmx_overwrite(y, sizeof expected), 4), svmx_value(&sizes[s], 4)),
                        NULL));
        for (size_t i = 0; i < ITEMS; i++) {
            const unsigned char *row = bytes + model[i] * sizes[s];
            expected[i] = 0;
            for (size_t k = 0; k < sizes[s]; k++)
                expected[i] = 31 * expected[i] + row[k] + 256U * row[size + 5 + k];
        }
        assert_holds(ctx, y, expected, sizeof expected);
        assert_ok(svmx_free(ctx, a));
        free(bytes);
    }
    kernels_release(&all);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(indexed, a_bad_index_in_any_part_changes_nothing) {
    sparse job = sparse_make(test_open(setup, 3), usual_rows(), 20, 6);
    const size_t size = 4 * job.rows;
    const size_t last = LINKS * job.rows - 1;
    const uint32_t good = job.model_columns[last];
    char words[160];
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
    set_column(&job, last, (uint32_t)job.rows);
    snprintf(words, sizeof words,
             "kernel sum, argument 0: the index %zu at position %zu (byte %zu of columns)", job.rows, last,
             4 * last);
    assert_fails(sparse_multiply(&job, 0), SVMX_ERROR_INVALID, words);
    assert_fails(sparse_multiply(&job, SVMX_ALL_DEVICES), SVMX_ERROR_INVALID, words);
    job.schedule.chunk = job.rows / 2;
    assert_fails(sparse_multiply(&job, SVMX_ALL_DEVICES), SVMX_ERROR_INVALID, words);
    set_column(&job, last, (uint32_t)-2);
    const svmx_arg args[] = {svmx_indexed(svmx_read(job.x, size), 4, 1, SVMX_I32),
                             svmx_sliced(svmx_read(job.columns, LINKS * size), LINKS * sizeof(uint32_t)),
                             svmx_sliced(svmx_overwrite(job.y, size), 4)};
    assert_fails(svmx_launch(job.kernels.sum, 1, GRID(job.rows), args, 3, NULL), SVMX_ERROR_INVALID,
                 "the index -2 ");
    assert_fails(svmx_stream(job.kernels.sum, GRID(job.rows), args, 3, NULL), SVMX_ERROR_INVALID,
                 "the index -2 ");
    sparse_assert_right(&job);

    /* It counts only if it is in the grid's slices. */
    assert_ok(svmx_launch(job.kernels.sum, 1, GRID(job.rows - GROUP), args, 3, NULL));
    set_column(&job, last, good);
    multiply_and_check(&job);
    sparse_release(&job);
}

Test(indexed, refuses_arguments_that_make_no_sense) {
    setenv("SVMX_ANALYZE", "off", 1); /* which would first find that the kernel leaves these ranges */
    sparse job = sparse_make(test_open(TEST_COPY, 2), GROUP, 0, 7);
    const size_t size = 4 * job.rows;
    const svmx_arg x = svmx_read(job.x, size);
    const svmx_arg columns = svmx_read(job.columns, LINKS * size);
    const svmx_arg good = svmx_indexed(x, 4, 1, SVMX_U32);
    const struct {
        svmx_arg table, indices;
        const char *words;
    } cases[] = {
        {svmx_indexed(svmx_write(job.x, size), 4, 1, SVMX_U32), columns, "only svmx_read() itself"},
        {svmx_indexed(svmx_sliced(x, 4), 4, 1, SVMX_U32), columns, "only svmx_read() itself"},
        {svmx_indexed(svmx_large(x), 4, 1, SVMX_U32), columns, "only svmx_read() itself"},
        {svmx_indexed(good, 4, 1, SVMX_U32), columns, "only svmx_read() itself"},
        {svmx_sliced(good, 4), columns, "argument 0: only a read"},
        {svmx_indexed(x, 0, 1, SVMX_U32), columns, "whole elements of 0 bytes"},
        {svmx_indexed(x, 12, 1, SVMX_U32), columns, "whole elements of 12 bytes"},
        {svmx_indexed(x, 4, 3, SVMX_U32), columns, "only 3 arguments"},
        {svmx_indexed(x, 4, 0, SVMX_U32), columns, "argument 0, must come from svmx_read()"},
        {svmx_indexed(x, 4, 2, SVMX_U32), columns, "argument 2, must come from svmx_read()"},
        {good, svmx_null(), "argument 1, must come from svmx_read()"},
        {good, svmx_indexed(columns, 4, 0, SVMX_U32), "not be indexed too"},
        {svmx_indexed(x, 4, 1, SVMX_F32), columns, "index type"},
        {svmx_indexed(x, 4, 1, SVMX_U16), columns, "index type"},
        {good, svmx_read(job.columns, 10), "not whole indices"},
        {svmx_indexed(svmx_read(job.x, 0), 4, 1, SVMX_U32), columns, "whose length is 0"},
        {svmx_indexed(svmx_read(job.model_x, size), 4, 1, SVMX_U32), columns, "in no buffer"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(
            test_launch(job.kernels.sum, 0, GROUP, cases[i].table, cases[i].indices, svmx_write(job.y, size)),
            SVMX_ERROR_INVALID, cases[i].words);
    assert_fails(test_launch(job.kernels.sum, 0, GROUP, svmx_indexed(x, 4, 1, SVMX_U64), columns,
                             svmx_write(job.y, size)),
                 SVMX_ERROR_INVALID, "the index type is");
    svmx_lease *lease;
    assert_fails(svmx_acquire(job.ctx, 0, good, &lease), SVMX_ERROR_INVALID, "svmx_acquire");
    sparse_assert_right(&job);

    /* A list that is kept must not get past an open map. */
    assert_ok(sparse_multiply(&job, 0));
    uint32_t *buffers[] = {job.x, job.columns};
    for (size_t i = 0; i < COUNT(buffers); i++) {
        assert_ok(svmx_map(job.ctx, buffers[i], 4, SVMX_WRITE));
        assert_fails(sparse_multiply(&job, 0), SVMX_ERROR_BUSY, "open write map");
        assert_ok(svmx_unmap(job.ctx, buffers[i]));
    }
    sparse_release(&job);
}

TEST_REPLICAS(indexed, lists_go_with_either_buffer) {
    for (unsigned table = 0; table < 2; table++) {
        sparse job = sparse_make(test_open(setup, 2), usual_rows(), 20, 8);
        assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
        iterate(&job, SVMX_ALL_DEVICES, 1);
        assert_ok(svmx_free(job.ctx, table ? job.x : job.columns));
        assert_ok(svmx_evict(job.ctx, table ? job.columns : job.x, (table ? LINKS : 1) * job.rows * 4,
                             SVMX_ALL_DEVICES));
        assert_ok(svmx_free(job.ctx, job.y));
        assert_ok(svmx_sync(job.ctx));
        cr_assert_eq(test_counters(job.ctx).device_bytes, 0);
        sparse_release(&job);
    }
}

static uint64_t hidden_entries(const sparse *job) {
    const void *buffers[] = {job->x, job->y, job->columns};
    uint64_t entries = test_counters(job->ctx).directory_entries;
    for (size_t i = 0; i < COUNT(buffers); i++) {
        svmx_counters counters;
        assert_ok(svmx_buffer_get_counters(job->ctx, buffers[i], &counters, sizeof counters));
        entries -= counters.directory_entries;
    }
    return entries;
}

/* More lists than are kept, each of which would otherwise stay for good. */
Test(indexed, keeps_a_bounded_number_of_lists) {
    test_skip_on_oclgrind("it takes thousands of launches");
    sparse job = sparse_make(test_open(TEST_COPY, 1), 1200 * (size_t)GROUP, 1, 9);
    uint64_t entries[2];
    assert_ok(svmx_prefetch(job.ctx, job.columns, 4 * job.rows * LINKS, 0));
    for (size_t i = 0; i < 1200; i++) {
        const size_t size = 4 * (size_t)GROUP;
        assert_ok(svmx_launch(job.kernels.sum, 0, GRID(GROUP),
                              ARGS(svmx_indexed(svmx_read(job.x, 4 * job.rows), 4, 1, SVMX_U32),
                                   svmx_read(job.columns + i * GROUP * LINKS, LINKS * size),
                                   svmx_overwrite(job.y, size)),
                              NULL));
        if (i % 600 == 599) {
            assert_ok(svmx_sync(job.ctx));
            entries[i / 600] = hidden_entries(&job);
        }
    }
    cr_assert_leq(entries[1], entries[0] + entries[0] / 4, "%zu entries, then %zu", (size_t)entries[0],
                  (size_t)entries[1]);
    sparse_multiply_model(&job);
    assert_holds(job.ctx, job.y, job.model_y + job.rows - GROUP, 4 * (size_t)GROUP);
    sparse_release(&job);
}

/* The first and the last quarter of each part's rows, and only the first column of the rest. */
static size_t some_columns(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t row = LINKS * sizeof(uint32_t);
    const size_t quarter = part->global[0] / 4;
    const size_t first = part->offset[0] * row;
    (void)user;
    if (room >= 3) {
        boxes[0] = (svmx_box){first, quarter * row};
        boxes[1] = (svmx_box){first + quarter * row, sizeof(uint32_t), 2 * quarter, row};
        boxes[2] = (svmx_box){first + 3 * quarter * row, quarter * row};
    }
    return 3;
}

TEST_STRATEGIES(indexed, only_the_indices_of_a_region_count) {
    sparse job = sparse_make(test_open(setup, 2), usual_rows(), 5, 13);
    const size_t size = 4 * job.rows;
    const size_t outside = LINKS * job.rows / 4 + 1;
    const svmx_arg args[] = {svmx_indexed(svmx_read(job.x, size), 4, 1, SVMX_U32),
                             svmx_region(svmx_read(job.columns, LINKS * size), some_columns, NULL),
                             svmx_sliced(svmx_overwrite(job.y, size), 4)};
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
    set_column(&job, outside, UINT32_MAX);
    for (unsigned round = 0; round < 2; round++) {
        /* Nor does a map between the rows matter. */
        if (round == 1)
            assert_ok(svmx_map(job.ctx, job.columns + outside, 4, SVMX_WRITE));
        set_column(&job, outside - 1, (uint32_t)job.rows - 50 - round);
        assert_ok(svmx_launch_split(job.kernels.first, GRID(job.rows), args, 3, &job.schedule, NULL));
        for (size_t i = 0; i < job.rows; i++)
            job.model_y[i] = job.model_x[job.model_columns[LINKS * i]];
        sparse_assert_right(&job);
    }
    assert_ok(svmx_unmap(job.ctx, job.columns + outside));
    set_column(&job, outside - 1, UINT32_MAX);
    assert_fails(svmx_launch_split(job.kernels.first, GRID(job.rows), args, 3, &job.schedule, NULL),
                 SVMX_ERROR_INVALID, "the index 4294967295 ");
    sparse_release(&job);
}

TEST_STRATEGIES(indexed, a_kernel_that_writes_its_table_sees_its_own_writes) {
    enum { ITEMS = 2 * GROUP };
    sparse job = sparse_make(test_open(setup, 2), 2 * (size_t)UNIT, 0, 14);
    const size_t size = 4 * job.rows;
    for (uint32_t i = 0; i < ITEMS; i++) {
        set_column(&job, i, 20 * i);
        job.model_x[20 * (size_t)i] = 20 * i + 1;
    }
    assert_ok(svmx_launch(job.kernels.relax, 1, GRID(ITEMS),
                          ARGS(svmx_indexed(svmx_read(job.x, size), 4, 1, SVMX_U32),
                               svmx_read(job.columns, 4 * (size_t)ITEMS), svmx_write(job.x, size)),
                          NULL));
    assert_holds(job.ctx, job.x, job.model_x, size);
    sparse_release(&job);
}

TEST_REPLICAS(indexed, works_in_turns) {
    const size_t rows = usual_rows();
    sparse job =
        sparse_make(test_open_with(setup, 2, (svmx_options){.device_memory = 8 * rows}), rows, 50, 15);
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    iterate(&job, SVMX_ALL_DEVICES, 1);
    assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
    set_column(&job, LINKS * rows - 1, (uint32_t)rows);
    assert_fails(sparse_multiply(&job, SVMX_ALL_DEVICES), SVMX_ERROR_INVALID, "outside the table");
    sparse_assert_right(&job);
    sparse_release(&job);
}

TEST_STRATEGIES(indexed, works_in_a_stream) {
    sparse job = sparse_make(test_open(setup, 2), usual_rows(), 20, 10);
    const size_t size = 4 * job.rows;
    for (unsigned i = 0; i < 2; i++) {
        assert_ok(
            svmx_stream(job.kernels.sum, GRID(job.rows),
                        ARGS(svmx_indexed(svmx_read(job.x, size), 4, 1, SVMX_U32),
                             svmx_sliced(svmx_read(job.columns, LINKS * size), LINKS * sizeof(uint32_t)),
                             svmx_sliced(svmx_overwrite(job.y, size), 4)),
                        &(svmx_schedule){sizeof(svmx_schedule), .chunk = job.rows / 6}));
        sparse_multiply_model(&job);
        sparse_assert_right(&job);
        assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
    }
    sparse_release(&job);
}

TEST_REPLICAS(indexed, a_table_above_the_budget_works_if_each_span_fits) {
    const size_t rows = 2 * usual_rows();
    const size_t size = 4 * rows;
    sparse job =
        sparse_make(test_open_with(setup, 2, (svmx_options){.device_memory = 3 * rows}), rows, 0, 16);
    for (size_t j = 0; j < LINKS * rows; j++)
        job.model_columns[j] = (uint32_t)(j / LINKS / 128 * 128 + j * 7 % 32 * 4);
    test_put(job.ctx, job.columns, job.model_columns, LINKS * size);
    assert_ok(svmx_stream(job.kernels.sum, GRID(rows),
                          ARGS(svmx_indexed(svmx_read(job.x, size), 4, 1, SVMX_U32),
                               svmx_sliced(svmx_read(job.columns, LINKS * size), LINKS * sizeof(uint32_t)),
                               svmx_sliced(svmx_overwrite(job.y, size), 4)),
                          NULL));
    sparse_multiply_model(&job);
    sparse_assert_right(&job);
    iterate(&job, SVMX_ALL_DEVICES, 1);
    sparse_assert_right(&job);
    assert_fails(sparse_multiply(&job, 0), SVMX_ERROR_DEVICE_MEMORY, "of buffer 1");
    sparse_release(&job);
}

TEST_STRATEGIES(indexed, works_in_checking_mode) {
    sparse job =
        sparse_make(test_open_with(setup, 2, (svmx_options){.check = SVMX_ON}), 4 * (size_t)UNIT, 20, 11);
    assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
    iterate(&job, SVMX_ALL_DEVICES, 2);
    sparse_assert_right(&job);

    /* A read of an element that is not named shows. The last index only widens the span. */
    uint32_t ones[GROUP];
    memset(ones, 0xff, sizeof ones);
    for (uint32_t i = 0; i <= GROUP; i++)
        set_column(&job, i, 90 * i);
    assert_ok(svmx_launch(job.kernels.next, 0, GRID(GROUP),
                          ARGS(svmx_indexed(svmx_read(job.x, 4 * job.rows), 4, 1, SVMX_U32),
                               svmx_read(job.columns, sizeof ones + 4), svmx_overwrite(job.y, sizeof ones)),
                          NULL));
    assert_holds(job.ctx, job.y, ones, sizeof ones);
    sparse_release(&job);
}

TEST_REPLICAS(indexed, works_under_tight_budgets) {
    const size_t rows = usual_rows();
    /* From just enough for the spans, to enough for everything. */
    for (size_t tenths = 31; tenths < 46; tenths += 4) {
        const svmx_options options = {.device_memory = 4 * rows * tenths / 10 + KIB};
        sparse job = sparse_make(test_open_with(setup, 2, options), rows, 10, tenths);
        assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
        iterate(&job, SVMX_ALL_DEVICES, 2);
        sparse_assert_right(&job);
        cr_assert_leq(device_info(job.ctx, 0).peak, options.device_memory);
        sparse_release(&job);
    }
}

typedef struct worker {
    sparse *job;
    unsigned device;
    uint32_t *y;
    pthread_t thread;
} worker;

static void *multiply_often(void *user) {
    const worker *self = user;
    const sparse *job = self->job;
    const size_t size = 4 * job->rows;
    for (unsigned i = 0; i < 4; i++) {
        assert_ok(svmx_launch(job->kernels.sum, self->device, GRID(job->rows),
                              ARGS(svmx_indexed(svmx_read(job->x, 2 * size), 4, 1, SVMX_U32),
                                   svmx_read(job->columns, LINKS * size), svmx_overwrite(self->y, size)),
                              NULL));
        assert_holds(job->ctx, self->y, job->model_y, size);
        assert_ok(
            svmx_gather(job->ctx, self->device, self->y, job->x, size, 4, job->columns + 1, SVMX_U32, 1));
    }
    return NULL;
}

TEST_REPLICAS(indexed, threads_share_a_table_and_its_indices) {
    sparse job = sparse_make(test_open(setup, 2), 2 * (size_t)UNIT, 0, 12);
    worker workers[4];
    /* Only the first half of the rows run, and they name every third element of all. */
    for (size_t j = 0; j < LINKS * job.rows; j++)
        job.model_columns[j] = (uint32_t)(3 * j % job.rows);
    test_put(job.ctx, job.columns, job.model_columns, 4 * job.rows * LINKS);
    for (unsigned round = 0; round < 3; round++) {
        assert_ok(sparse_multiply(&job, SVMX_ALL_DEVICES));
        assert_ok(sparse_feed(&job, SVMX_ALL_DEVICES));
        sparse_multiply_model(&job);
        sparse half = job;
        half.rows /= 2;
        for (unsigned i = 0; i < COUNT(workers); i++) {
            workers[i] = (worker){&half, i % 2, test_alloc(job.ctx, 4 * half.rows)};
            cr_assert_eq(pthread_create(&workers[i].thread, NULL, multiply_often, &workers[i]), 0);
        }
        for (unsigned i = 0; i < COUNT(workers); i++)
            cr_assert_eq(pthread_join(workers[i].thread, NULL), 0);
    }
    sparse_release(&job);
}
