/* The arithmetic of boxes, against a mark for each byte. */
#include "base/box.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { SPACE = 4096 };

static uint64_t state = 1;

static size_t below(size_t n) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % n;
}

/* Pitches often agree, or divide one another, as in real programs. */
static svmx_box random_box(void) {
    static const size_t pitches[] = {4, 8, 8, 8, 16, 24, 7};
    svmx_box box = {below(below(2) ? 20 : 300), 0, 1 + below(8), pitches[below(7)], 1 + below(2) * below(8)};
    box.width = 1 + below(box.pitch);
    box.plane_pitch = below(3) ? 8 * box.pitch : (box.rows - 1) * box.pitch + box.width + below(9);
    return below(4) ? svmx__box_normal(box)
                    : svmx__box_of((svmx__range){box.offset, box.offset + 1 + below(900)});
}

static void mark(unsigned char *bytes, svmx_box box, unsigned char value) {
    for (size_t plane = 0; plane < box.planes; plane++)
        for (size_t row = 0; row < box.rows; row++)
            for (size_t i = 0; i < box.width; i++)
                bytes[box.offset + plane * box.plane_pitch + row * box.pitch + i] += value;
}

static bool is_normal(svmx_box box) {
    const svmx_box normal = svmx__box_normal(box);
    return memcmp(&normal, &box, sizeof box) == 0 && box.width && (box.rows == 1 || box.width < box.pitch) &&
           (box.planes == 1 || (box.rows - 1) * box.pitch + box.width <= box.plane_pitch);
}

typedef struct pieces {
    unsigned char bytes[SPACE];
    size_t count[2]; /* outside, and inside */
} pieces;

static bool collect(void *user, svmx_box piece, bool inside) {
    pieces *all = user;
    mark(all->bytes, piece, inside ? 3 : 1);
    all->count[inside]++;
    return is_normal(piece);
}

/* Names the first wrong answer, or gives NULL. */
static const char *mistake(svmx_box a, svmx_box b) {
    unsigned char both[SPACE] = {0};
    pieces cut = {0};
    size_t common = 0;
    mark(both, a, 1);
    mark(both, b, 2);
    if (!svmx__box_cut(a, b, collect, &cut))
        return "a piece's form";
    for (size_t i = 0; i < SPACE; i++) {
        if (cut.bytes[i] != (both[i] & 1 ? both[i] : 0))
            return "the pieces";
        common += both[i] == 3;
    }
    if (svmx__box_common(a, b) != common || svmx__box_overlap(a, b) != (common > 0) ||
        svmx__box_covers(b, a) != (common == svmx__box_bytes(a)))
        return "what they share";
    if (!svmx__box_join(&a, b))
        return NULL;
    mark(both, a, 4);
    for (size_t i = 0; i < SPACE; i++)
        if (both[i] != 0 && both[i] != 5 && both[i] != 6)
            return "the join";
    return is_normal(a) ? NULL : "the join's form";
}

Test(boxes, cut_and_join_as_their_bytes_do) {
    const char *wrong = NULL;
    for (int trial = 0; trial < 30000 && !wrong; trial++) {
        const svmx_box a = random_box();
        svmx_box b = random_box();
        if (trial % 4 == 0) { /* a neighbour */
            const size_t steps[] = {a.width, a.rows * a.pitch, a.planes * a.plane_pitch};
            b = svmx__box_moved(a, steps[below(3)]);
        }
        wrong = mistake(a, b);
    }
    cr_assert_null(wrong, "wrong: %s", wrong);
}

Test(boxes, come_apart_in_order) {
    bool right = true;
    for (int trial = 0; trial < 3000 && right; trial++) {
        const svmx_box box = random_box();
        const size_t most = 1 + below(200);
        unsigned char bytes[SPACE] = {0};
        unsigned char again[SPACE] = {0};
        mark(bytes, box, 1);
        for (size_t done = 0, end = 0; done < svmx__box_bytes(box);) {
            const svmx_box piece = svmx__box_piece(box, done, most);
            right &= is_normal(piece) && svmx__box_bytes(piece) <= most && piece.offset >= end;
            mark(again, piece, 1);
            done += svmx__box_bytes(piece);
            end = svmx__box_span(piece).end;
        }
        right &= memcmp(bytes, again, SPACE) == 0;
    }
    cr_assert(right);
}

static bool count(void *counts, svmx_box piece, bool inside) {
    (void)piece;
    ((size_t *)counts)[inside]++;
    return true;
}

Test(boxes, stay_whole_however_many_rows_they_have) {
    const size_t rows = 1000000;
    const svmx_box all = svmx__box_of((svmx__range){0, 4096 * rows});
    const svmx_box column = {64, 16, rows, 4096, 1};
    const svmx_box block = {4096 + 32, 1024, 98, 4096, rows / 100, 409600};
    const svmx_box pairs[][2] = {{all, column}, {all, block}, {column, block}, {block, column}};
    for (size_t i = 0; i < SVMX__COUNT(pairs); i++) {
        size_t counts[2] = {0};
        (void)svmx__box_cut(pairs[i][0], pairs[i][1], count, counts);
        cr_expect_eq(counts[true], 1, "pair %zu has %zu pieces inside", i, counts[true]);
        cr_expect_leq(counts[false], 6, "pair %zu has %zu pieces outside", i, counts[false]);
    }
}

/* As a load and a store give them, where a guard has the id's remainder. */
Test(boxes, columns_that_are_listed_twice_become_one_run) {
    svmx__box_list list = {0};
    for (size_t i = 0; i < 64; i++)
        cr_assert(svmx__box_list_add(&list, (svmx_box){256 + i % 32 * 4, 4, 100, 128, 1}));
    svmx__range span;
    cr_assert_eq(svmx__box_list_finish(&list, &span).count, 0);
    cr_assert(span.begin == 256 && span.end == 256 + 100 * 128);
    free(list.each);
}

Test(boxes, keep_their_bytes_in_a_list) {
    bool right = true;
    for (int trial = 0; trial < 3000 && right; trial++) {
        unsigned char bytes[2][SPACE] = {0};
        svmx__box_list lists[2] = {0};
        svmx__boxes boxes[2];
        svmx__range spans[2];
        bool shared = false;
        for (int side = 0; side < 2; side++) {
            unsigned char again[SPACE] = {0};
            for (size_t left = 1 + below(4); left > 0; left--) {
                const svmx_box box = svmx__box_moved(random_box(), below(2000));
                mark(bytes[side], box, 1);
                right &= svmx__box_list_add(&lists[side], box);
            }
            boxes[side] = svmx__box_list_finish(&lists[side], &spans[side]);
            SVMX__EACH_BOX(box, spans[side], boxes[side]) {
                mark(again, box, 1);
            }
            for (size_t i = 0; i < SPACE; i++) {
                right &= !again[i] == !bytes[side][i];
                shared |= bytes[0][i] && bytes[1][i];
            }
        }
        right &= svmx__boxes_overlap(spans[0], boxes[0], spans[1], boxes[1]) == shared;
        free(lists[0].each);
        free(lists[1].each);
    }
    cr_assert(right);
}

Test(boxes, that_runs_cover_leave_one_run) {
    /* As a stencil reads its rows, without the last column and without the first; and then the next row. */
    svmx_box each[] = {
        {40, 6, 4, 8, 1}, {42, 6, 4, 8, 1}, {40, 16, 1, 0, 1}, {56, 16, 1, 0, 1}, {72, 8, 1, 0, 1}};
    svmx__box_list list = {each, SVMX__COUNT(each)};
    svmx__range span;
    cr_assert_eq(svmx__box_list_finish(&list, &span).count, 0);
    cr_assert(span.begin == 40 && span.end == 80);
}
