/* Regions, and arguments that overlap. tests/regions runs right programs of both kinds in checking mode. */
#include "common.h"

#include <stdlib.h>
#include <unistd.h>

enum { WORDS = 1024, BYTES = 4 * WORDS };

#define assert_found(call, words) assert_fails(call, SVMX_ERROR_CHECK, words)
#define poke(kernel, range, index) test_launch(kernel, 1, 1, range, VALUE(int32_t, index), VALUE(uint32_t, 0))

/* Every part gets the boxes of a list, which ends with one of no width. */
static size_t listed(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const svmx_box *list = user;
    size_t count = 0;
    (void)part;
    for (; list[count].width; count++)
        if (count < room)
            boxes[count] = list[count];
    return count;
}

/* Words 100 and 101 of each 10, four times; and word 500. */
static svmx_box columns[] = {{400, 8, 4, 40}, {2000, 4}, {0}};

TEST_STRATEGIES(regions, a_write_outside_the_boxes) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke");
    uint32_t *words = counting_words(ctx, WORDS);
    const svmx_arg ranges[] = {svmx_read(words, BYTES), svmx_write(words, BYTES),
                               svmx_overwrite(words, BYTES), svmx_update(words, BYTES, SVMX_ADD, SVMX_U32)};
    const int strays[] = {0, 99, 102, 119, 132, 499, 501, WORDS - 1};
    for (size_t r = 0; r < sizeof ranges / sizeof *ranges; r++) {
        for (size_t i = r % 2; i < sizeof strays / sizeof *strays; i += 2) {
            char expected[128];
            snprintf(expected, sizeof expected,
                     "argument 0 `words`, on device 1, at offset %d (byte %d of buffer 1): it wrote outside "
                     "its region",
                     4 * strays[i], 4 * strays[i]);
            assert_found(poke(kernel, svmx_region(ranges[r], listed, columns), strays[i]), expected);
        }
        assert_found(poke(kernel, svmx_region(ranges[r], listed, &(svmx_box){0}), 7), "at offset 28");
    }
    assert_found(poke(kernel, svmx_region(ranges[0], listed, columns), 121), "declared as read");
    assert_found(
        poke(kernel, svmx_region(svmx_update(words, BYTES, SVMX_OR, SVMX_U32), listed, columns), 131),
        "at offset 524 (byte 524 of buffer 1): it cleared bits");
    assert_counting(ctx, words, WORDS, 0);
    close_all(ctx);
}

Test(regions, a_read_outside_the_boxes_sees_poison) {
    svmx_context *ctx = open_checked(TEST_COPY);
    uint32_t *words = counting_words(ctx, WORDS);
    uint32_t *seen = test_alloc(ctx, BYTES);
    assert_ok(svmx_prefetch(ctx, words, BYTES, 1));
    assert_ok(test_launch(kernel_named(ctx, "increment"), 1, WORDS, svmx_overwrite(seen, BYTES),
                          svmx_region(svmx_read(words, BYTES), listed, columns)));
    assert_ok(svmx_map(ctx, seen, BYTES, SVMX_READ));
    for (uint32_t i = 0; i < WORDS; i++) {
        const bool inside = i == 500 || (i >= 100 && i < 140 && i % 10 < 2);
        assert_that((seen[i] == i + 1) == inside, "word %u was read as %u", i, seen[i] - 1);
    }
    assert_ok(svmx_unmap(ctx, seen));
    close_all(ctx);
}

Test(regions, only_the_boxes_are_fetched_and_stored) {
    enum { IN_BOXES = 4 * 8 + 4 };
    svmx_context *ctx = open_checked(TEST_COPY);
    uint32_t *words = counting_words(ctx, WORDS);
    svmx_counters counters;
    assert_ok(poke(kernel_named(ctx, "poke"), svmx_region(svmx_write(words, BYTES), listed, columns), 110));
    assert_ok(svmx_buffer_get_counters(ctx, words, &counters, sizeof counters));
    cr_assert_eq(counters.bytes_to_host, IN_BOXES);
    cr_assert_eq(counters.bytes_to_device, 2 * IN_BOXES);
    assert_holds(ctx, words + 109, ((uint32_t[]){109, 0, 111, 112}), 16);
    close_all(ctx);
}

Test(regions, an_overwrite_must_write_all_of_its_boxes) {
    svmx_context *ctx = open_checked(TEST_COPY);
    svmx_kernel *kernel = kernel_named(ctx, "scramble");
    uint32_t *words = counting_words(ctx, WORDS);
    /* The kernel writes bytes 0 to 9 and 20 to 29. */
    svmx_box written[] = {{0, 10, 2, 20}, {0}};
    svmx_box more[] = {{0, 10, 2, 20}, {13, 1}, {0}};
    const svmx_arg range = svmx_overwrite(words, BYTES);
    const svmx_arg ten = VALUE(uint32_t, 10);
    assert_found(test_launch(kernel, 0, 30, svmx_region(range, listed, more), ten, ten),
                 "at offset 13 (byte 13 of buffer 1): it left 1 byte");
    assert_found(test_launch(kernel, 0, 27, svmx_region(range, listed, written), ten, ten),
                 "at offset 27 (byte 27 of buffer 1): it left 3 bytes");
    assert_counting(ctx, words, WORDS, 0);
    assert_ok(test_launch(kernel, 0, 30, svmx_region(range, listed, written), ten, ten));
    assert_holds(ctx, words + 3, ((uint32_t[]){3, 4}), 8);
    close_all(ctx);
}

/* A kernel that runs only once can be convicted of 8 bytes, which no row of this column has. */
Test(regions, a_narrow_column_that_is_left_unwritten) {
    svmx_context *ctx = open_checked(TEST_COPY);
    svmx_kernel *kernel =
        test_kernel(ctx,
                    "kernel void k(global uint *to, uint loud) { to[(int)sin((float)loud)] = 1;"
                    " if (loud) printf(\"loud\\n\"); }",
                    "k");
    svmx_box column[] = {{0, 4, 4, 16}, {0}};
    assert_found(test_launch(kernel, 0, 1,
                             svmx_region(svmx_overwrite(test_alloc(ctx, 64), 64), listed, column),
                             VALUE(uint32_t, 0)),
                 "at offset 16 (byte 16 of buffer 1): it left 12 bytes");
    svmx_kernel_release(kernel);
    close_all(ctx);
}

TEST_STRATEGIES(regions, a_byte_may_change_if_any_argument_lets_it) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *kernel = kernel_named(ctx, "poke_second");
    uint32_t *words = counting_words(ctx, WORDS);
    const svmx_arg write = svmx_write(words + 32, 4 * 64);
    const svmx_arg read = svmx_read(words + 64, 4 * 64);
    assert_found(
        test_launch(kernel, 0, 1, write, read, VALUE(int32_t, 32)),
        "argument 1 `second`, on device 0, at offset 128 (byte 384 of buffer 1): it wrote to a range "
        "that is declared as read");
    assert_found(test_launch(kernel, 0, 1, read, write, VALUE(int32_t, 96)),
                 "argument 1 `second`, on device 0, at offset 384 (byte 512 of buffer 1): it wrote outside");
    assert_found(test_launch(kernel, 0, 1, svmx_overwrite(words + 32, 4 * 64), read, VALUE(int32_t, 0)),
                 "argument 0 `first`, on device 0, at offset 0 (byte 128 of buffer 1): it left 128 bytes");
    assert_found(test_launch(kernel, 0, 1, svmx_write(words + 33, 4 * 64), read, VALUE(int32_t, -1000)),
                 "argument 0 `first`, on device 0, at offset -3876");
    assert_counting(ctx, words, WORDS, 0);
    assert_ok(test_launch(kernel, 0, 1, write, read, VALUE(int32_t, 31)));
    assert_holds(ctx, words + 94, ((uint32_t[]){94, 0, 96}), 12);
    close_all(ctx);
}

TEST_REPLICAS(regions, a_problem_that_fits_only_all_devices_is_checked) {
    enum { ITEMS = 64, ROW = 4096, SIZE = 4 * ITEMS * ROW };
    svmx_context *ctx =
        test_open_with(setup, 2, (svmx_options){.check = SVMX_ON, .device_memory = SIZE * 3 / 4});
    svmx_kernel *kernel = kernel_named(ctx, "spill_rows");
    uint32_t *words = counting_words(ctx, SIZE / 4);
    const svmx_grid grid = {.dims = 1, .global = {ITEMS}, .local = {4}};
    const svmx_schedule halves = {.weights = (double[]){1, 1}};
    svmx_arg args[] = {svmx_sliced(svmx_write(words, SIZE), 4 * ROW), VALUE(uint32_t, ROW),
                       VALUE(uint32_t, ITEMS / 2), VALUE(int32_t, 1)};
    const listener ear = listen_to(STDERR_FILENO);
    const svmx_status status = svmx_launch_split(kernel, &grid, args, 4, &halves, NULL);
    char *said = heard_by(ear);
    assert_ok(status);
    cr_assert_str_eq(said, "");
    free(said);
    assert_holds(ctx, words + ITEMS / 2 * ROW - 1, ((uint32_t[]){ITEMS / 2 * ROW - 1, 1, 2}), 12);

    args[3] = VALUE(int32_t, -10000);
    assert_found(svmx_launch_split(kernel, &grid, args, 4, &halves, NULL),
                 "on device 1, at offset 484288 (byte 484288 of buffer 1): it wrote outside its slice");
    close_all(ctx);
}

static size_t one_tile_often(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t count = *(size_t *)user;
    (void)part;
    for (size_t i = 0; i < count && i < room; i++)
        boxes[i] = (svmx_box){400, 8, 2, 40};
    return count;
}

/* As the particles of one cell would. The check holds the epoch open once, however many name its bytes. */
Test(regions, very_many_boxes_on_the_same_bytes) {
    size_t count = test_scale(40000, 100);
    svmx_context *ctx = open_checked(TEST_COPY);
    uint32_t *words = counting_words(ctx, WORDS);
    assert_ok(poke(kernel_named(ctx, "poke"),
                   svmx_region(svmx_update(words, BYTES, SVMX_STORE, SVMX_U32), one_tile_often, &count),
                   110));
    assert_holds(ctx, words + 109, ((uint32_t[]){109, 0, 111}), 12);
    close_all(ctx);
}
