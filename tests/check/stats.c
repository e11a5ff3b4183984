/* The summary that a context prints at its release. */
#include "common.h"

#include <stdlib.h>
#include <string.h>

enum { WORDS = 1024, BYTES = 4 * WORDS };
enum { SIZE, TO_DEVICE, TO_HOST, LAUNCHES = 5 };
enum { BUDGET, PEAK, IN, OUT, REFETCHED, EVICTIONS };

static unsigned long cell(const char *summary, const char *name, unsigned column) {
    char *at = strstr(summary, name);
    assert_that(at, "there is no row for %s in:\n%s", name, summary);
    while (at > summary && at[-1] != '\n')
        at--;
    unsigned long value = 0;
    for (unsigned i = 0; i <= column; i++)
        value = strtoul(at, &at, 10);
    return value;
}

Test(stats, a_row_for_each_buffer) {
    svmx_context *ctx = test_open_with(TEST_COPY, 1, (svmx_options){.stats = SVMX_ON});
    uint32_t *input = counting_words(ctx, WORDS);
    uint32_t *output = test_alloc(ctx, 2 * BYTES);
    assert_ok(svmx_set_name(ctx, input, "freed early"));
    assert_ok(svmx_set_name(ctx, output, "\033]0;x\a\n\xc2\x9b\xff caf\xc3\xa9"));
    assert_ok(test_launch(kernel_named(ctx, "increment"), 0, WORDS, svmx_overwrite(output, BYTES),
                          svmx_read(input, BYTES)));
    assert_ok(svmx_free(ctx, input));
    assert_counting(ctx, output, WORDS / 2, 1);
    char *summary = close_and_listen(ctx);
    const char *escaped = "\\x1b]0;x\\x07\\x0a\\xc2\\x9b\\xff caf\xc3\xa9\n";
    cr_assert_eq(cell(summary, "freed early", TO_DEVICE), BYTES);
    cr_assert_eq(cell(summary, "freed early", LAUNCHES), 1);
    cr_assert_eq(cell(summary, escaped, SIZE), 2 * BYTES);
    cr_assert_eq(cell(summary, escaped, TO_HOST), BYTES / 2);
    cr_assert_eq(cell(summary, "(total)", SIZE), 3 * BYTES);
    free(summary);
}

Test(stats, many_buffers_keep_the_busiest) {
    svmx_context *ctx = test_open_with(TEST_COPY, 1, (svmx_options){.stats = SVMX_ON});
    for (size_t i = 1; i <= 300; i++) {
        uint32_t *words = counting_words(ctx, 4);
        if (i % 150 == 0)
            assert_ok(svmx_prefetch(ctx, words, 16, 0));
        assert_ok(svmx_free(ctx, words));
    }
    char *summary = close_and_listen(ctx);
    cr_assert_eq(cell(summary, "buffer 150\n", TO_DEVICE), 16);
    cr_assert_eq(cell(summary, "buffer 300\n", TO_DEVICE), 16);
    cr_assert_eq(cell(summary, "(200 more)", SIZE), 200 * 16);
    free(summary);
}

static void a_row_for_each_device(svmx_contexts contexts) {
    svmx_context *ctx = test_open_with((test_setup){SVMX_STRATEGY_COPY, contexts}, 2,
                                       (svmx_options){.stats = SVMX_ON, .device_memory = 16 * BYTES});
    svmx_kernel *increment = kernel_named(ctx, "increment");
    uint32_t *input = counting_words(ctx, WORDS);
    uint32_t *middle = test_alloc(ctx, BYTES);
    uint32_t *output = test_alloc(ctx, BYTES);
    assert_ok(test_launch(increment, 0, WORDS, svmx_overwrite(middle, BYTES), svmx_read(input, BYTES)));
    assert_ok(test_launch(increment, 1, WORDS / 2, svmx_overwrite(output, BYTES / 2),
                          svmx_read(middle, BYTES / 2)));
    assert_ok(svmx_evict(ctx, input, BYTES, 0));
    assert_counting(ctx, output, WORDS / 4, 2);
    char *summary = close_and_listen(ctx);
    const unsigned long expected[2][6] = {{16 * BYTES, 2 * BYTES, BYTES, BYTES / 2, 0, 1},
                                          {16 * BYTES, BYTES, BYTES / 2, BYTES / 4, 0, 0}};
    for (unsigned column = BUDGET; column <= EVICTIONS; column++)
        assert_that(cell(summary, "device 0:", column) == expected[0][column] &&
                        cell(summary, "device 1:", column) == expected[1][column],
                    "column %u is wrong in:\n%s", column, summary);
    free(summary);
}

Test(stats, a_row_for_each_device_of_one_context) {
    a_row_for_each_device(SVMX_CONTEXTS_SHARED);
}

Test(stats, a_row_for_each_device_through_the_host) {
    a_row_for_each_device(SVMX_CONTEXTS_SEPARATE);
}

enum { INPUTS = 8, ROUNDS = 10 };
typedef enum habit { PLAIN, EVICTS, REWRITES, STREAMS } habit;

/* Reads each of some inputs in turn, on a device with room for `room` of them, and gives the summary. */
static char *cycle(size_t room, size_t rounds, habit between) {
    svmx_context *ctx = test_open_with(
        TEST_COPY, 1, (svmx_options){.stats = SVMX_ON, .device_memory = (room + 1) * BYTES + BYTES / 2});
    svmx_kernel *increment = kernel_named(ctx, "increment");
    uint32_t *inputs = counting_words(ctx, INPUTS * WORDS);
    uint32_t *output = test_alloc(ctx, INPUTS * BYTES);
    assert_ok(svmx_set_name(ctx, inputs, "inputs"));
    for (size_t round = 0; round < rounds && between == STREAMS; round++)
        assert_ok(svmx_stream(increment, &(svmx_grid){1, {INPUTS * WORDS}, {64}},
                              (svmx_arg[]){svmx_sliced(svmx_overwrite(output, INPUTS * BYTES), 4),
                                           svmx_sliced(svmx_read(inputs, INPUTS * BYTES), 4)},
                              2, NULL));
    for (size_t i = 0; i < rounds * INPUTS && between != STREAMS; i++) {
        uint32_t *input = inputs + i % INPUTS * WORDS;
        if (between == REWRITES) {
            assert_ok(svmx_map(ctx, input, BYTES, SVMX_WRITE));
            assert_ok(svmx_unmap(ctx, input));
        }
        assert_ok(test_launch(increment, 0, WORDS, svmx_overwrite(output, BYTES), svmx_read(input, BYTES)));
        assert_ok(between == EVICTS ? svmx_evict(ctx, input, BYTES, 0) : SVMX_OK);
    }
    assert_ok(svmx_sync(ctx));
    return close_and_listen(ctx);
}

Test(stats, a_slightly_short_budget_is_reported) {
    char *summary = cycle(INPUTS - 1, ROUNDS, PLAIN);
    char figures[128];
    (void)snprintf(figures, sizeof figures, "received %d bytes, where %d would", ROUNDS * INPUTS * BYTES,
                   INPUTS * BYTES);
    cr_assert_eq(cell(summary, "device 0:", REFETCHED), (ROUNDS - 1) * INPUTS * BYTES);
    const char *const words[] = {"device 0 thrashed", figures, "most is inputs", "SVMX_DEVICE_MEMORY"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        assert_that(strstr(summary, words[i]), "\"%s\" is not in:\n%s", words[i], summary);
    free(summary);
}

/* Two grids that swap roles, as in a stencil. */
Test(stats, shares_that_run_in_turns_at_every_step_are_reported) {
    enum { GRID = 64 * BYTES };
    for (size_t short_by = 0; short_by <= BYTES; short_by += BYTES) {
        svmx_context *ctx =
            test_open_with(TEST_COPY, 2, (svmx_options){.stats = SVMX_ON, .device_memory = GRID - short_by});
        svmx_kernel *increment = kernel_named(ctx, "increment");
        uint32_t *grids[] = {counting_words(ctx, GRID / 4), test_alloc(ctx, GRID)};
        const size_t steps = 8;
        for (size_t step = 0; step < steps; step++)
            assert_ok(
                svmx_launch_split(increment, &(svmx_grid){1, {GRID / 4}, {64}},
                                  (svmx_arg[]){svmx_sliced(svmx_overwrite(grids[1 - step % 2], GRID), 4),
                                               svmx_sliced(svmx_read(grids[step % 2], GRID), 4)},
                                  2, &(svmx_schedule){.weights = (double[]){1, 1}}, NULL));
        assert_counting(ctx, grids[0], GRID / 4, (uint32_t)steps);
        char *summary = close_and_listen(ctx);
        assert_that(short_by ? strstr(summary, "device 0 thrashed") && strstr(summary, "device 1 thrashed")
                             : !strstr(summary, "thrashed"),
                    "a budget that is %zu bytes short gives:\n%s", short_by, summary);
        free(summary);
    }
}

Test(stats, traffic_that_the_program_asks_for_is_not_thrashing) {
    static const struct {
        size_t room, rounds;
        habit between;
        unsigned long received, refetched; /* times all of the inputs */
    } cases[] = {{INPUTS, ROUNDS, PLAIN, 1, 0},
                 {INPUTS - 1, 1, PLAIN, 1, 0},
                 {INPUTS / 2, 2, PLAIN, 2, 1},
                 {INPUTS - 1, ROUNDS, EVICTS, ROUNDS, 0},
                 {INPUTS - 1, ROUNDS, REWRITES, ROUNDS, 0},
                 {INPUTS - 1, 4, STREAMS, 4, 0}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        char *summary = cycle(cases[c].room, cases[c].rounds, cases[c].between);
        assert_that(cell(summary, "device 0:", IN) == cases[c].received * INPUTS * BYTES &&
                        cell(summary, "device 0:", REFETCHED) == cases[c].refetched * INPUTS * BYTES &&
                        !strstr(summary, "thrashed"),
                    "case %zu gives:\n%s", c, summary);
        free(summary);
    }
}

Test(stats, silent_when_off) {
    svmx_context *ctx = test_open_with(TEST_COPY, 1, (svmx_options){.stats = SVMX_OFF});
    (void)counting_words(ctx, WORDS);
    char *summary = close_and_listen(ctx);
    cr_assert_str_empty(summary);
    free(summary);
}
