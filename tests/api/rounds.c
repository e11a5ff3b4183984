/* An epoch is one launch of each device, or one split launch or stream. The next launch sees all of it. */
#include "common.h"

enum { ROWS = 8, WIDTH = 256 };

static const char source[] = "kernel void next_row(global uint *m, uint row, ulong first) {\n"
                             "    const uint i = first + get_global_id(0);\n"
                             "    m[row * 256 + i] = m[(row - 1) * 256 + (i * 5 + 77) % 256] + i;\n"
                             "}\n";

typedef enum way { SPLIT, CHUNKED, STREAMED, BY_HAND, SPLIT_THEN_ONE, WAYS } way;

static void store_row(svmx_kernel *kernel, way how, uint32_t *matrix, uint32_t row) {
    uint64_t first = 0;
    const svmx_grid grid = {.dims = 1, .global = {how == BY_HAND ? WIDTH / 2 : WIDTH}, .local = {16}};
    const svmx_schedule schedule = {.chunk = how == SPLIT ? 0 : 64};
    const svmx_arg args[] = {svmx_update(matrix, WORDS(ROWS * WIDTH), SVMX_STORE, SVMX_U32), U32(row),
                             how == STREAMED ? svmx_strip_start() : svmx_value(&first, sizeof first)};
    if (how == STREAMED) {
        assert_ok(svmx_stream(kernel, &grid, args, 3, &schedule));
    } else if (how == BY_HAND) {
        for (unsigned device = 0; device < 2; device++, first += WIDTH / 2)
            assert_ok(svmx_launch(kernel, device, &grid, args, 3, NULL));
    } else if (how == SPLIT_THEN_ONE && row % 2 == 0) {
        assert_ok(svmx_launch(kernel, row % 3, &grid, args, 3, NULL));
    } else {
        assert_ok(svmx_launch_split(kernel, &grid, args, 3, &schedule, NULL));
    }
}

TEST_SETUPS(rounds, a_launch_reads_what_the_launch_before_it_stored) {
    svmx_context *ctx = test_open(setup, 3);
    svmx_kernel *kernel = test_kernel(ctx, source, "next_row");
    static uint32_t model[ROWS][WIDTH];
    for (uint32_t row = 0; row < ROWS; row++)
        for (uint32_t i = 0; i < WIDTH; i++)
            model[row][i] = row ? model[row - 1][(i * 5 + 77) % WIDTH] + i : 1000 + i;
    for (way how = SPLIT; how < WAYS; how++) {
        uint32_t *matrix = test_alloc(ctx, sizeof model);
        test_put(ctx, matrix, model, sizeof *model);
        for (uint32_t row = 1; row < ROWS; row++)
            store_row(kernel, how, matrix, row);
        assert_holds(ctx, matrix, model, sizeof model);
        assert_ok(svmx_free(ctx, matrix));
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* Adds 1 to a word on each device in turn, and gives what the last launch saw. A dash is an eviction. */
static uint32_t last_seen(rig r, const char *devices, bool unordered) {
    const words w = words_alloc(r, 1), seen = words_alloc(r, 1);
    const svmx_arg sum = svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32);
    for (const char *device = devices; *device; device++) {
        if (*device == '-') {
            assert_ok(svmx_evict(r.ctx, w.shared, w.size, SVMX_ALL_DEVICES));
            continue;
        }
        w.model[0]++;
        assert_ok(run(r, "add_and_tell", (unsigned)(*device - '0'), unordered ? svmx_unordered(sum) : sum,
                      svmx_overwrite(seen.shared, seen.size), U32(1), U32(1)));
    }
    uint32_t value;
    assert_ok(svmx_copy(r.ctx, &value, seen.shared, sizeof value));

    assert_words(r, w);
    words_free(r, seen);
    words_free(r, w);
    return value;
}

TEST_REPLICAS(rounds, a_device_sees_every_earlier_round_unless_unordered) {
    const rig r = rig_open(setup, 3);
    cr_assert_eq(last_seen(r, "010", false), 2);
    cr_assert_eq(last_seen(r, "01201", false), 3);
    cr_assert_geq(last_seen(r, "0001", false), 2);
    cr_assert_geq(last_seen(r, "0112", false), 2);
    cr_assert_eq(last_seen(r, "0010", false), 3);
    cr_assert_eq(last_seen(r, "0-10", false), 2);
    const uint64_t merges = test_counters(r.ctx).merges;
    cr_assert_eq(last_seen(r, "0101010", true), 3);
    cr_assert_eq(test_counters(r.ctx).merges, merges + 1);
    assert_fails(run(r, "ramp", 0, svmx_unordered(svmx_write(NULL, 0)), U32(0), U32(0)), SVMX_ERROR_INVALID,
                 "unordered");
    rig_close(r);
}

TEST_REPLICAS(rounds, an_open_lease_refuses_a_launch_that_would_miss_another) {
    setenv("SVMX_ANALYZE", "off", 1); /* which would prove that this kernel misses nothing */
    const rig r = rig_open(setup, 3);
    const words w = words_alloc(r, 100);
    const svmx_arg sum = svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32);
    svmx_lease *lease;
    assert_ok(svmx_acquire(r.ctx, 0, sum, &lease));
    hit(r, 1, w, 50, 1);
    hit(r, 2, w, 50, 2);
    assert_fails(run(r, "hit", 1, sum, U32(w.count), U32(0), U32(0)), SVMX_ERROR_BUSY, "lease");
    assert_ok(run(r, "hit", 1, svmx_unordered(sum), U32(w.count), U32(0), U32(0)));
    assert_ok(svmx_release(r.ctx, lease, NULL, 0));
    hit(r, 1, w, 50, 3);
    assert_words(r, w);
    words_free(r, w);
    rig_close(r);
}
