/* The summary that a context prints at its release. */
#include "common.h"

#include <stdlib.h>
#include <string.h>

enum { WORDS = 1024, BYTES = 4 * WORDS };
enum { SIZE, TO_DEVICE, TO_HOST, LAUNCHES = 5 };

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

Test(stats, silent_when_off) {
    svmx_context *ctx = test_open_with(TEST_COPY, 1, (svmx_options){.stats = SVMX_OFF});
    (void)counting_words(ctx, WORDS);
    char *summary = close_and_listen(ctx);
    cr_assert_str_empty(summary);
    free(summary);
}
