/* Each broken promise of a kernel is found, named, and changes no data. */
#include "common.h"

#include <stdio.h>

enum { WORDS = 1024, BYTES = 4 * WORDS };

#define assert_found(call, words) assert_fails(call, SVMX_ERROR_CHECK, words)
#define poke(kernel, device, range, index, value) \
    test_launch(kernel, device, 1, range, VALUE(int32_t, index), VALUE(uint32_t, value))

TEST_SETUPS(faulty, writes_to_a_read) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    uint32_t *words = counting_words(ctx, WORDS);
    assert_ok(svmx_set_name(ctx, words, "input"));
    assert_found(
        poke(kernel, 1, svmx_read(words + 100, 400), 7, 0),
        "kernel poke, argument 0 `words`, on device 1, at offset 28 (byte 428 of input): it wrote to a "
        "range that is declared as read");
    assert_ok(svmx_sync(ctx));
    assert_counting(ctx, words, WORDS, 0);
    close_all(ctx);
}

TEST_STRATEGIES(faulty, writes_past_the_end) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    uint32_t *words = counting_words(ctx, WORDS);
    const svmx_arg ranges[] = {svmx_read(words + 3, 40),
                               svmx_write(words + 3, 40),
                               svmx_overwrite(words + 3, 40),
                               svmx_update(words + 3, 40, SVMX_ADD, SVMX_U32),
                               svmx_scratch(40),
                               svmx_write(words + WORDS - 10, 40)};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        assert_found(poke(kernel, 0, ranges[i], 10, 0), "on device 0, at offset 40");
        assert_found(poke(kernel, 1, ranges[i], 10000, ~0U), "past the end of its 40 bytes");
    }
    assert_found(
        poke(kernel_named(ctx, "poke_tracked"), 0, svmx_tracked(words, 40, SVMX_XOR, SVMX_U32), 10, 1),
        "argument 0 `table`, on device 0, at offset 40");
    assert_counting(ctx, words, WORDS, 0);
    close_all(ctx);
}

TEST_STRATEGIES(faulty, writes_before_the_start) {
    if (test_scale(0, 1))
        cr_skip_test("a simulator stops this write itself");
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    uint32_t *words = counting_words(ctx, WORDS);
    assert_found(poke(kernel, 0, svmx_write(words, BYTES), -1, 0), "at offset -4");
    assert_found(poke(kernel, 1, svmx_write(words + 5, 40), -2, 0), "before the start");
    assert_counting(ctx, words, WORDS, 0);
    close_all(ctx);
}

Test(faulty, writes_outside_its_slice) {
    svmx_context *ctx = open_checked(TEST_COPY);
    uint32_t *words = counting_words(ctx, WORDS);
    const svmx_arg args[] = {svmx_sliced(svmx_write(words, BYTES), 4), VALUE(uint32_t, 0),
                             VALUE(uint32_t, WORDS - 1)};
    const svmx_grid grid = {.dims = 1, .global = {WORDS}, .local = {16}};
    const svmx_schedule halves = {.weights = (double[]){1, 1}};
    assert_found(svmx_launch_split(kernel_named(ctx, "spill"), &grid, args, 3, &halves, NULL),
                 "at offset 4092 (byte 4092 of buffer 1): it wrote outside its slice");
    close_all(ctx);
}

TEST_STRATEGIES(faulty, leaves_bytes_unwritten) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "scramble");
    uint32_t *words = counting_words(ctx, WORDS);
    const uint32_t gaps[][2] = {{0, 1}, {777, 1}, {BYTES - 1, 1}, {1000, 500}};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        char expected[128];
        snprintf(expected, sizeof expected,
                 "on device 1, at offset %u (byte %u of buffer 1): it left %u byte", gaps[i][0], gaps[i][0],
                 gaps[i][1]);
        assert_found(test_launch(kernel, 1, BYTES, svmx_overwrite(words, BYTES), VALUE(uint32_t, gaps[i][0]),
                                 VALUE(uint32_t, gaps[i][1])),
                     expected);
    }
    assert_counting(ctx, words, WORDS, 0);
    close_all(ctx);
}

Test(faulty, changes_what_its_op_cannot) {
    static const struct {
        svmx_op op;
        svmx_type type;
        int size;
        uint64_t from, allowed, forbidden;
        const char *deed;
    } cases[] = {
        {SVMX_OR, SVMX_U8, 1, 0x0f, 0x1f, 0x1e, "cleared bits, which SVMX_OR cannot"},
        {SVMX_AND, SVMX_U64, 8, 0x0f, 0x03, 0x100000003, "set bits, which SVMX_AND cannot"},
        {SVMX_MIN, SVMX_U32, 4, 5, 4, 0xffffffff, "raised a value, which SVMX_MIN cannot"},
        {SVMX_MIN, SVMX_I32, 4, 5, 0xffffffff, 6, "raised a value"},
        {SVMX_MAX, SVMX_I16, 2, 0xffff, 1, 0xfffe, "lowered a value, which SVMX_MAX cannot"},
        {SVMX_MIN, SVMX_F32, 4, 0x80000000, 0xbf800000, 0, "raised a value"},
        {SVMX_MAX, SVMX_F32, 4, 0x7fc00000, 0x3f800000, 0x7fc00000, "made a NaN"},
    };
    svmx_context *ctx = open_checked(TEST_COPY);
    svmx_kernel *kernel = kernel_named(ctx, "poke_bytes");
    char *table = test_alloc(ctx, 64);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const svmx_arg update = svmx_update(table, 64, cases[i].op, cases[i].type);
        const svmx_arg size = VALUE(int32_t, cases[i].size);
        test_put(ctx, table + 16, &cases[i].from, 8);
        assert_ok(
            test_launch(kernel, 0, 1, update, VALUE(int32_t, 16), VALUE(uint64_t, cases[i].allowed), size));
        const svmx_status status =
            test_launch(kernel, 0, 1, update, VALUE(int32_t, 16), VALUE(uint64_t, cases[i].forbidden), size);
        assert_found(status, cases[i].deed);
        assert_found(status, "on device 0, at offset 16");
        assert_holds(ctx, table + 16, &cases[i].allowed, 8);
    }
    close_all(ctx);
}

/* Without checking mode, fine has one copy of the buffer, and cannot tell. */
TEST_SETUPS(faulty, stores_on_two_devices) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    uint32_t *words = counting_words(ctx, WORDS);
    const svmx_arg store = svmx_update(words, BYTES, SVMX_STORE, SVMX_U32);
    assert_ok(poke(kernel, 0, store, 8, 100));
    assert_ok(poke(kernel, 1, store, 9, 200));
    assert_ok(svmx_sync(ctx));
    assert_ok(poke(kernel, 0, store, 10, 100));
    assert_ok(poke(kernel, 1, store, 10, 200));
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CONFLICT, "offset 40");
    close_all(ctx);
}

static void break_promises_among_pointers(test_setup setup) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    uint32_t *words = svmx_alloc(ctx, BYTES, SVMX_ALLOC_POINTERS, NULL);
    assert_that(words, "%s", svmx_error_message());
    assert_ok(poke(kernel, 0, svmx_update(words, BYTES, SVMX_OR, SVMX_U32), 2, 7));
    assert_found(poke(kernel, 1, svmx_update(words, BYTES, SVMX_OR, SVMX_U32), 2, 8), "cleared bits");
    assert_found(poke(kernel, 1, svmx_read(words + 1, 40), 3, 1), "at offset 12 (byte 16 of");
    close_all(ctx);
}

Test(faulty, among_pointers_fine) {
    break_promises_among_pointers((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED});
}

Test(faulty, among_pointers_coarse) {
    break_promises_among_pointers((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED});
}

Test(faulty, near_the_budget) {
    enum { BUDGET = 256 << 10, SIZE = BUDGET - (8 << 10) };
    svmx_context *ctx =
        test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON, .device_memory = BUDGET});
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    char *bytes = test_alloc(ctx, 2 * BUDGET);
    assert_found(poke(kernel, 0, svmx_write(bytes, SIZE), SIZE / 4, 0), "past the end");
    assert_found(poke(kernel, 0, svmx_read(bytes, BUDGET), 1, 1), "declared as read");
    assert_fails(poke(kernel, 0, svmx_write(bytes, BUDGET + 4), 1, 1), SVMX_ERROR_DEVICE_MEMORY, "budget");
    close_all(ctx);
}
