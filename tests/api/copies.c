/* Fills and copies. */
#include "common.h"

enum { COUNT = 1500 };

/* Leaves parts of a buffer on the host, on each device and in an open epoch. */
static void scatter(rig r, words w, uint32_t seed) {
    ramp_on_host(r, w, seed);
    bump(r, 0, words_part(w, 101, 400), seed);
    bump(r, 1, words_part(w, 403, 400), seed);
    hit(r, 0, words_part(w, 700, 500), 300, seed);
    hit(r, 1, words_part(w, 750, 500), 300, seed);
}

static void fills(rig r, words w) {
    const char pattern[] = "a pattern of no handy length, longer than the others";
    const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16, sizeof pattern};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        const size_t first = 301 + 2 * i, repeats = 4000 / sizes[i];
        scatter(r, w, (uint32_t)i);
        assert_ok(svmx_fill(r.ctx, (char *)w.shared + first, repeats * sizes[i], pattern, sizes[i]));
        for (size_t k = 0; k < repeats; k++)
            memcpy((char *)w.model + first + k * sizes[i], pattern, sizes[i]);
        hit(r, 0, w, 200, 1);
        hit(r, 1, w, 200, 2);
        assert_all_see(r, w.shared, w.model, w.size);
        assert_words(r, w);
    }
}

static void copies(rig r, words a, words b) {
    char *const from = (char *)a.shared, *const from_model = (char *)a.model;
    char *const to = (char *)b.shared, *const to_model = (char *)b.model;
    scatter(r, a, 1);
    scatter(r, b, 2);
    assert_ok(svmx_copy(r.ctx, to + 7, from + 2, 5501));
    memcpy(to_model + 7, from_model + 2, 5501);
    scatter(r, a, 3);
    assert_ok(svmx_copy(r.ctx, from + 3001, from + 1, 2999));
    memcpy(from_model + 3001, from_model + 1, 2999);
    assert_all_see(r, b.shared, b.model, b.size);
    assert_words(r, a);

    char host[5003], again[5003];
    scatter(r, a, 4);
    assert_ok(svmx_copy(r.ctx, host + 1, from + 3, 5001));
    cr_assert_arr_eq(host + 1, from_model + 3, 5001);
    assert_ok(svmx_copy(r.ctx, again, host + 1, 5001));
    cr_assert_arr_eq(again, host + 1, 5001);
    assert_ok(svmx_copy(r.ctx, to + 5, host + 1, 5001));
    memcpy(to_model + 5, host + 1, 5001);
    memset(host, 0, sizeof host);
    assert_all_see(r, b.shared, b.model, b.size);
}

static void copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                      size_t rows) {
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
}

static void copies_2d(rig r, words a, words b) {
    char host[17 * 40] = {0}, expected[17 * 40] = {0};
    scatter(r, a, 5);
    scatter(r, b, 6);
    assert_ok(svmx_copy_2d(r.ctx, b.shared + 1, 301, a.shared + 2, 333, 37, 17));
    copy_rows(b.model + 1, 301, a.model + 2, 333, 37, 17);
    assert_ok(svmx_copy_2d(r.ctx, host + 1, 40, a.shared + 9, 350, 39, 17));
    copy_rows(expected + 1, 40, a.model + 9, 350, 39, 17);
    cr_assert_arr_eq(host, expected, sizeof host);
    /* The last row ends with the buffer, so a whole pitch after it would not fit. */
    const size_t first = b.size - 16 * 200 - 21;
    assert_ok(svmx_copy_2d(r.ctx, (char *)b.shared + first, 200, host, 40, 21, 17));
    copy_rows((char *)b.model + first, 200, host, 40, 21, 17);
    assert_all_see(r, b.shared, b.model, b.size);
    assert_words(r, b);
}

TEST_SETUPS(copies, match_the_host) {
    const rig r = rig_open(setup, 2);
    const words a = words_alloc(r, COUNT), b = words_alloc(r, COUNT);
    fills(r, a);
    copies(r, a, b);
    copies_2d(r, a, b);
    words_free(r, b);
    words_free(r, a);
    rig_close(r);
}
