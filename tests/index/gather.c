#include "common.h"
#include "layer/load.h"

#include <stdlib.h>
#include <string.h>

/* A table, some indices into it, and room for their rows. */
typedef struct lookup {
    svmx_context *ctx;
    size_t length, row, count;
    unsigned char *table, *model, *to;
    uint32_t *indices, *model_indices;
} lookup;

static void choose_indices(lookup *job, size_t among, uint64_t seed) {
    for (size_t i = 0; i < job->count; i++)
        job->model_indices[i] = (uint32_t)(test_random(&seed) % among * (job->length / among));
    test_put(job->ctx, job->indices, job->model_indices, 4 * job->count);
}

static lookup lookup_make(svmx_context *ctx, size_t length, size_t row, size_t count) {
    lookup job = {ctx,
                  length,
                  row,
                  count,
                  .to = test_alloc(ctx, count * row),
                  test_alloc(ctx, 4 * count),
                  malloc(4 * count)};
    assert_that(job.model_indices, "no memory");
    job.table = alloc_random(ctx, length * row, row, &job.model);
    choose_indices(&job, length, count);
    return job;
}

static void lookup_free(lookup *job) {
    assert_ok(svmx_free(job->ctx, job->table));
    assert_ok(svmx_free(job->ctx, job->to));
    assert_ok(svmx_free(job->ctx, job->indices));
    free(job->model);
    free(job->model_indices);
}

static svmx_status gather(const lookup *job, unsigned device) {
    return svmx_gather(job->ctx, device, job->to, job->table, job->length * job->row, job->row, job->indices,
                       SVMX_U32, job->count);
}

static void assert_gathered(const lookup *job) {
    assert_ok(svmx_map(job->ctx, job->to, job->count * job->row, SVMX_READ));
    for (size_t i = 0; i < job->count; i++)
        assert_that(memcmp(job->to + i * job->row, job->model + job->model_indices[i] * job->row, job->row) ==
                        0,
                    "row %zu of %zu bytes is wrong", i, job->row);
    assert_ok(svmx_unmap(job->ctx, job->to));
}

static void gather_everywhere(lookup *job) {
    static const unsigned devices[] = {SVMX_HOST, 1, SVMX_ALL_DEVICES, SVMX_HOST, 0};
    for (size_t i = 0; i < COUNT(devices); i++) {
        choose_indices(job, job->length, i);
        assert_ok(gather(job, devices[i]));
        assert_gathered(job);
    }
}

TEST_SETUPS(gather, copies_rows_of_any_size_to_any_place) {
    static const size_t rows[] = {1, 3, 4, 24, 64, 1001};
    svmx_context *ctx = test_open(setup, 3);
    for (size_t i = 0; i < COUNT(rows); i++) {
        lookup job = lookup_make(ctx, 301, rows[i], i == 0 ? 2 : test_scale(200, 20));
        gather_everywhere(&job);
        lookup_free(&job);
    }
    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).device_bytes, 0);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(gather, takes_every_index_type_and_ranges_of_one_buffer) {
    static const svmx_type types[] = {SVMX_U32, SVMX_I32, SVMX_U64, SVMX_I64};
    static const size_t named[] = {99, 0, 50, 99, 7};
    enum { ROW = 8, TABLE = 3, TO = 901, INDICES = 1001, SIZE = 1100 };
    svmx_context *ctx = test_open(setup, 2);
    unsigned char *model;
    unsigned char *all = alloc_random(ctx, SIZE, 1, &model);
    for (size_t t = 0; t < COUNT(types); t++) {
        for (size_t i = 0; i < COUNT(named); i++) {
            const uint64_t wide = named[(i + t) % COUNT(named)];
            const uint32_t narrow = (uint32_t)wide;
            if (t < 2)
                memcpy(model + INDICES + 4 * i, &narrow, 4);
            else
                memcpy(model + INDICES + 8 * i, &wide, 8);
            memcpy(model + TO + ROW * i, model + TABLE + ROW * wide, ROW);
        }
        test_put(ctx, all + INDICES, model + INDICES, SIZE - INDICES);
        assert_ok(svmx_gather(ctx, SVMX_ALL_DEVICES, all + TO, all + TABLE, 100 * (size_t)ROW, ROW,
                              all + INDICES, types[t], COUNT(named)));
        assert_holds(ctx, all, model, SIZE);
    }
    free(model);
    svmx_context_release(ctx);
}

/* The bytes of the distinct rows that equal runs of indices name outside their equal share of the table. */
static size_t remote_bytes(const lookup *job, unsigned devices) {
    unsigned char *seen = calloc(job->length, 1);
    size_t count = 0;
    assert_that(seen, "no memory");
    for (size_t i = 0; i < job->count; i++) {
        const size_t device = i / (job->count / devices);
        const size_t row = job->model_indices[i];
        count += row / (job->length / devices) != device && seen[row] != device + 1;
        seen[row] = (unsigned char)(device + 1);
    }
    free(seen);
    return count * job->row;
}

TEST_REPLICAS(gather, moves_each_remote_row_once_and_leaves_the_table_spread) {
    static const unsigned counts[] = {2, 3, 8};
    for (size_t i = 0; i < COUNT(counts); i++) {
        const unsigned devices = counts[i];
        const size_t length = 48 * test_scale(512, 128);
        const size_t share = length * 64 / devices;
        svmx_context *ctx = test_open_with(setup, devices, (svmx_options){.device_memory = share * 100 / 85});
        lookup job = lookup_make(ctx, length, 64, length / 64);
        assert_ok(gather(&job, SVMX_ALL_DEVICES));
        for (unsigned repeats = 0; repeats < 2; repeats++) {
            choose_indices(&job, repeats ? 12 : length, i);
            const uint64_t before = moved(ctx);
            assert_ok(gather(&job, SVMX_ALL_DEVICES));
            const size_t ideal = (test_hops(ctx, setup) ? 2 : 1) * remote_bytes(&job, devices);
            const uint64_t bytes = moved(ctx) - before;
            /* Each index goes up, and one for each row that is packed. */
            cr_assert_geq(bytes, ideal);
            cr_assert_leq(bytes, ideal + 4 * job.count + ideal / 16);
            assert_gathered(&job);
        }
        for (unsigned d = 0; d < devices; d++)
            cr_assert_geq(device_info(ctx, d).held, share);
        cr_assert_eq(test_counters(ctx).evictions, 0);
        lookup_free(&job);
        svmx_context_release(ctx);
    }
}

TEST_REPLICAS(gather, rows_arrive_on_the_device) {
    svmx_context *ctx = test_open(setup, 2);
    lookup job = lookup_make(ctx, 500, 32, 64);
    const size_t half = job.count * job.row / 2;
    assert_ok(gather(&job, 1));
    uint64_t before = moved(ctx);
    assert_ok(svmx_prefetch(ctx, job.to, 2 * half, 1));
    cr_assert_eq(moved(ctx), before);
    assert_ok(gather(&job, SVMX_ALL_DEVICES));
    before = moved(ctx);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_prefetch(ctx, job.to + d * half, half, d));
    cr_assert_eq(moved(ctx), before);
    lookup_free(&job);
    svmx_context_release(ctx);
}

TEST_REPLICAS(gather, agrees_with_sharded_updates_on_the_owners) {
    const uint32_t stride = 512;
    svmx_context *ctx = test_open(setup, 3);
    const kernels all = kernels_make(ctx);
    lookup job = lookup_make(ctx, 2048, 64, 48);
    const size_t size = job.length * job.row;
    assert_ok(gather(&job, SVMX_ALL_DEVICES));
    for (unsigned round = 0; round < 2; round++) {
        assert_ok(svmx_launch(
            all.send, round, GRID(size / 4 / stride),
            ARGS(svmx_sharded(job.table, size, SVMX_XOR, SVMX_U32, 1), svmx_value(&stride, 4)), NULL));
        for (size_t at = 0; at < size; at += 4 * (size_t)stride) {
            uint32_t word;
            memcpy(&word, job.model + at, 4);
            word ^= 1;
            memcpy(job.model + at, &word, 4);
        }
        choose_indices(&job, 64, round);
        assert_ok(gather(&job, SVMX_ALL_DEVICES));
        assert_gathered(&job);
    }
    svmx_counters counters;
    assert_ok(svmx_buffer_get_counters(ctx, job.table, &counters, sizeof counters));
    cr_assert_eq(counters.bytes_to_device, size);
    cr_assert_eq(counters.bytes_to_host + counters.bytes_between_devices + counters.bytes_within_device, 0);
    lookup_free(&job);
    kernels_release(&all);
    svmx_context_release(ctx);
}

TEST_REPLICAS(gather, a_table_above_all_budgets_does_not_thrash) {
    svmx_context *ctx = test_open_with(setup, 2, (svmx_options){.device_memory = 128 * KIB});
    lookup job = lookup_make(ctx, 16384, 64, test_scale(256, 32));
    assert_ok(gather(&job, SVMX_ALL_DEVICES));
    for (unsigned round = 0; round < 3; round++) {
        choose_indices(&job, job.length, round);
        const uint64_t before = moved(ctx);
        assert_ok(gather(&job, SVMX_ALL_DEVICES));
        cr_assert_leq(moved(ctx) - before, job.count * job.row * 5 / 4);
        assert_gathered(&job);
    }
    cr_assert_geq(device_info(ctx, 0).held, 64 * KIB);
    cr_assert_eq(test_counters(ctx).evictions, 0);
    lookup_free(&job);
    svmx_context_release(ctx);
}

TEST_REPLICAS(gather, rows_and_results_may_exceed_a_budget) {
    svmx_context *ctx = test_open_with(setup, 2, (svmx_options){.device_memory = 8 * KIB});
    static const size_t shapes[][3] = {{40, 100, 200}, {5, 9 * KIB, 3}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        lookup job = lookup_make(ctx, shapes[i][0], shapes[i][1], shapes[i][2]);
        gather_everywhere(&job);
        lookup_free(&job);
    }
    svmx_context_release(ctx);
}

Test(gather, a_table_and_a_result_may_exceed_the_allocation_limit) {
    layer_load("PROFILE=coarse MEMORY=2M MAX_ALLOC=16K");
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO}, 2);
    lookup job = lookup_make(ctx, 5000, 100, 500);
    gather_everywhere(&job);
    for (unsigned d = 0; d < 2; d++)
        cr_assert_geq(device_info(ctx, d).held, job.length * job.row / 2);
    lookup_free(&job);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(gather, takes_files_and_buffers_with_pointers) {
    svmx_context *ctx = test_open_with(setup, 2, (svmx_options){.device_memory = 256 * KIB});
    lookup job = lookup_make(ctx, 20, 17 * KIB / (setup.strategy == SVMX_STRATEGY_COPY ? 1 : 8), 3);
    void *const plain[] = {job.table, job.to};
    const size_t sizes[] = {job.length * job.row, job.count * job.row};
    for (int pointers = 0; pointers <= (setup.strategy != SVMX_STRATEGY_COPY); pointers++) {
        void *made[2];
        for (size_t i = 0; i < 2; i++) {
            char path[] = "/tmp/svmx-gather-XXXXXX";
            cr_assert_eq(close(mkstemp(path)), 0);
            made[i] = pointers ? svmx_alloc(ctx, sizes[i], SVMX_ALLOC_POINTERS, NULL)
                               : svmx_open(ctx, path, sizes[i], SVMX_CREATE, NULL);
            unlink(path);
            assert_that(made[i], "%s", svmx_error_message());
        }
        test_put(ctx, made[0], job.model, sizes[0]);
        for (unsigned which = 1; which < 4; which++) {
            lookup other = job;
            other.table = which & 1 ? made[0] : plain[0];
            other.to = which & 2 ? made[1] : plain[1];
            gather_everywhere(&other);
        }
    }
    lookup_free(&job);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(gather, works_in_checking_mode) {
    svmx_context *ctx = test_open_with(setup, 2, (svmx_options){.check = SVMX_ON});
    lookup job = lookup_make(ctx, 300, 20, 30);
    gather_everywhere(&job);
    assert_ok(svmx_sync(ctx));
    lookup_free(&job);
    svmx_context_release(ctx);
}

/* Rows whose numbers differ only above 32 bits. */
Test(gather, reaches_rows_past_32_bits) {
    const size_t size = ((size_t)1 << 33) + 64;
    const uint64_t named[] = {((uint64_t)1 << 33) + 5, 5, ((uint64_t)1 << 32) + 5, 6};
    const unsigned char expected[] = {1, 2, 3, 4};
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.device_memory = MIB});
    unsigned char *table = test_alloc(ctx, size);
    unsigned char *to = test_alloc(ctx, sizeof expected);
    uint64_t *indices = test_alloc(ctx, sizeof named);
    test_put(ctx, indices, named, sizeof named);
    for (size_t i = 0; i < COUNT(named); i++)
        test_put(ctx, table + named[i], &expected[i], 1);
    const unsigned devices[] = {SVMX_HOST, 0, 1};
    for (size_t i = 0; i < COUNT(devices); i++) {
        assert_ok(svmx_fill(ctx, to, sizeof expected, "", 1));
        assert_ok(svmx_gather(ctx, devices[i], to, table, size, 1, indices, SVMX_U64, COUNT(named)));
        assert_holds(ctx, to, expected, sizeof expected);
    }
    svmx_context_release(ctx);
}

TEST_STRATEGIES(gather, refuses_bad_input_and_changes_nothing) {
    svmx_context *ctx = test_open(setup, 2);
    lookup job = lookup_make(ctx, 100, 8, 10);
    unsigned char *to = job.to;
    unsigned char *table = job.table;
    uint32_t *indices = job.indices;
    const svmx_status invalid = SVMX_ERROR_INVALID;
    assert_ok(gather(&job, 0));
    assert_ok(svmx_gather(ctx, 0, NULL, table, 800, 8, NULL, SVMX_U32, 0));
    assert_fails(svmx_gather(NULL, 0, to, table, 800, 8, indices, SVMX_U32, 10), invalid, "context");
    assert_fails(gather(&job, 2), invalid, "device");
    assert_fails(svmx_gather(ctx, 0, to, table, 800, 8, indices, SVMX_F32, 10), invalid, "index type");
    assert_fails(svmx_gather(ctx, 0, to, table, 800, 0, indices, SVMX_U32, 10), invalid, "whole rows");
    assert_fails(svmx_gather(ctx, 0, to, table, 799, 8, indices, SVMX_U32, 10), invalid, "whole rows");
    assert_fails(svmx_gather(ctx, 0, to, table, 800, 8, indices, SVMX_U32, SIZE_MAX / 8 + 2), invalid,
                 "overflows");
    assert_fails(svmx_gather(ctx, 0, to, table, 800, 1, indices, SVMX_U32, SIZE_MAX / 4 + 2), invalid,
                 "overflows");
    assert_fails(svmx_gather(ctx, 0, to + 1, table, 800, 8, indices, SVMX_U32, 10), invalid,
                 "`to`: the range");
    assert_fails(svmx_gather(ctx, 0, to, job.model, 800, 8, indices, SVMX_U32, 10), invalid,
                 "`table`: the pointer");
    assert_fails(svmx_gather(ctx, 0, to, table, 800, 8, NULL, SVMX_U32, 10), invalid,
                 "`indices`: the pointer");
    assert_fails(svmx_gather(ctx, 0, to, table, 0, 8, indices, SVMX_U32, 10), invalid, "whose length is 0");
    assert_fails(svmx_gather(ctx, 0, table + 8, table, 800, 8, indices, SVMX_U32, 10), invalid,
                 "overlaps `table`");
    assert_fails(svmx_gather(ctx, 0, indices + 4, table, 800, 1, indices, SVMX_U32, 10), invalid,
                 "overlaps `indices`");

    assert_ok(svmx_map(ctx, to + 79, 1, SVMX_READ));
    assert_fails(svmx_gather(ctx, SVMX_ALL_DEVICES, to + 40, table, 800, 4, indices, SVMX_U32, 10),
                 SVMX_ERROR_BUSY, "`to`");
    assert_ok(svmx_unmap(ctx, to + 79));

    test_put(ctx, indices, &(uint32_t){(job.model_indices[0] + 1) % 100}, 4);
    test_put(ctx, indices + 9, &(uint32_t){100}, 4);
    assert_fails(gather(&job, SVMX_ALL_DEVICES), invalid, "`indices`: the index 100 at position 9 ");
    test_put(ctx, indices + 9, &(int32_t){-1}, 4);
    assert_fails(svmx_gather(ctx, 1, to, table, 800, 8, indices, SVMX_I32, 10), invalid,
                 "the index -1 at position 9 ");
    assert_gathered(&job);
    assert_holds(ctx, table, job.model, 800);
    lookup_free(&job);
    svmx_context_release(ctx);
}
