/* How tight the boxes are for the usual ways to make an address. generated.c shows that they are never too
 * small. */
#include "common.h"

#include <stdio.h>
#include <stdlib.h>

enum { N = 256, WORDS = N * N, PART = N / 4 };

/* A kernel's body, and the words that a quarter of an N by N grid touches. */
typedef struct row {
    const char *body;
    size_t words;
    enum { EXACT, TIGHT } how; /* or within a tenth */
    enum { FIRST_ROWS, LAST_ROWS, COLUMNS, FLAT } part;
} row;

static const row rows[] = {
    {"p[y * n + x] = 0;", PART *N},
    {"p[y * n + x] = 0;", PART *N, EXACT, COLUMNS},
    {"p[x * n + y] = 0;", PART *N},
    {"if (x < n - 56 && y < 10) p[y * n + x] = 0;", 10 * 200},
    {"int i = y * n + x; if (i >= 1000) return; p[i] = 0;", 1000},
    {"if (x > 0 && y > 0 && x < n - 1) p[(y - 1) * n + x] = p[(y + 1) * n + x] = 0;", (PART + 1) * (N - 2)},
    {"for (int d = -1; d <= 1; d++) p[clamp(y + d, 0, n - 1) * n + x] = 0;", (PART + 1) * N},
    {"p[max(y - 1, 0) * n + min(x + 1, n - 1)] = 0;", (PART - 1) * (N - 1)},
    {"p[(y + n - 1) % n * n + (x + 1) % n] = p[(y + 1) % n * n + x] = 0;", (PART + 2) * N},
    {"for (int dy = -1; dy <= 1; dy++) for (int dx = -1; dx <= 1; dx++) p[(y + dy + n) % n * n + (x + dx + "
     "n) % n] = 0;",
     (PART + 2) * N, EXACT, LAST_ROWS},
    {"p[(y ? y - 1 : n - 1) * n + x] = 0;", PART *N},
    {"p[((get_global_id(1) - 1) & (n - 1)) * n + x] = 0;", PART *N},
    {"p[x % n * n + x / n] = 0;", PART *N + 7, EXACT, FLAT},
    {"if (x % n > 0 && x / n < 100) p[x] = 0;", (100 - PART) * (N - 1) - 2, EXACT, FLAT},
    {"p[(x / n + 1) % n * n + (x + 1) % n] = 0;", PART *N + 7, EXACT, FLAT},
    {"for (int i = x; i < n * n - 5; i += get_global_size(0)) p[i] = 0;", PART *N, EXACT, COLUMNS},
    {"for (global uint *at = p + y * n; at != p + y * n + 9; at++) *at = 0;", PART * 9},
    {"for (uint i = n; i-- > 0;) p[i * n + y] = 0;", PART *N},
    {"for (int j = y; j < n; j++) p[j * n + y] = 0;", PART *(PART + 1) / 2, TIGHT, LAST_ROWS},
    {"for (int j = 0; j <= y; j++) p[y * n + j] = 0;", PART *(PART + 1) / 2, TIGHT},
    {"for (int j = y + 1; j < n; j++) for (int i = 0; i < n; i++) p[j * n + y] = p[y * n + j] = i;",
     PART *(PART - 1), TIGHT, LAST_ROWS},
    {"if (x > y) p[y * n + x] = 0;", PART *(PART - 1) / 2, TIGHT, LAST_ROWS},
    {"for (int t = 0; t < n; t += 16) p[(get_group_id(1) * 16 + get_local_id(1)) * n + t + get_local_id(0)] "
     "= 0;",
     PART *N},
    {"p[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = 0;", PART / 16 * N / 16},
    {"int2 at = (int2)(x, y) + shape.corner; shape.pitch *= 2; p[mad24(at.y, shape.pitch, at.x)] = 0;",
     PART *N},
    {"vstore4(0, y, p); p[1000 + 2 * y] = 0;", PART * 5},
    {"p[y * n + (data[x] & 15)] = 0;", PART * 16, TIGHT},
    {"p[y * n + clamp(data[x], 3, 12)] = 0;", PART * 10, TIGHT},
    {"int d = data[x]; if (d >= 0 && d < 7) p[y * n + d] = 0;", PART * 7, TIGHT},
    {"for (int i = 0, end = min(data[y], 20); i < end; i++) p[y * n + i] = 0;", PART * 20, TIGHT},
    {"p[(y + steps[x & 3]) * n + x] = 0;", (PART + 1) * N, TIGHT},
    {"int near[] = {-1, 1, 0}; for (int i = 0; i < 3; i++) p[(y + near[i]) * n + x] = 0;", (PART + 1) * N,
     TIGHT},
    {"p[data[x]] = 0;", WORDS, TIGHT},
    {"p[(uint)y + 0xfffffff0u] = 0;", PART - 16},
    {"p[(uchar)(y + 250)] = 0;", PART},
};

static svmx_grid part_of(const row *r, svmx_grid *grid) {
    *grid = r->part == FLAT ? (svmx_grid){1, {WORDS}} : (svmx_grid){2, {N, N}, {16, 16}};
    svmx_grid part = *grid;
    part.global[r->part <= LAST_ROWS] = r->part == FLAT ? PART * N + 7 : PART;
    part.offset[r->part <= LAST_ROWS] = (size_t[]){0, N - PART, PART, PART * N + 3}[r->part];
    return part;
}

static void check_rows(const char *address_bits) {
    char *source;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    assert_that(out, "no memory");
    fputs("typedef struct { int pitch; int2 corner; } layout;\nconstant int steps[] = {0, -1, 1, 0};\n", out);
    for (size_t i = 0; i < SVMX__COUNT(rows); i++)
        fprintf(out,
                "kernel void k%zu(global uint *p, int n, layout shape, global int *data) {\n"
                "int x = get_global_id(0), y = get_global_id(1); %s }\n",
                i, rows[i].body);
    fclose(out);
    const outcome ran =
        ANALYZE_TEXT(source, "--compact", "--time-limit", "600", "--address-bits", address_bits, "-");
    free(source);
    svmx__facts *facts = svmx__facts_read(ran.output, ran.size);
    assert_that(facts, "%s", ran.errors);
    const svmx__value_bytes values[] = {{0}, {&(int32_t){N}, 4}, {(int32_t[]){N, 0, 5, 7}, 16}, {0}};
    for (size_t i = 0; i < SVMX__COUNT(rows); i++) {
        /* With 32 bits, four times a large index wraps back into the range. */
        if (*address_bits == '3' && strstr(rows[i].body, "0xfffffff0u"))
            continue;
        static bool marks[4 * WORDS];
        char name[32];
        snprintf(name, sizeof name, "k%zu", i);
        svmx_grid grid;
        const svmx_grid part = part_of(&rows[i], &grid);
        bool exact;
        const size_t words = mark_boxes(&(svmx__work){kernel_in(facts, name), values, &grid, &part}, 0,
                                        SVMX__STORES, sizeof marks, marks, &exact) /
                             4;
        cr_expect(rows[i].how == EXACT ? exact && words == rows[i].words
                                       : words >= rows[i].words && 10 * words <= 11 * rows[i].words,
                  "%s\ngives %zu words, %s, for %zu", rows[i].body, words, exact ? "exact" : "not exact",
                  rows[i].words);
    }
    svmx__facts_free(facts);
}

Test(boxes, are_tight) {
    check_rows("64");
}

Test(boxes, are_tight_with_addresses_of_32_bits) {
    check_rows("32");
}

Test(boxes, need_no_local_size_for_an_id_made_of_group_and_local_id) {
    const svmx__facts *facts = facts_of("kernel void k(global uchar *p) {\n"
                                        "    int group = get_group_id(0), size = get_local_size(0);\n"
                                        "    p[group * size + get_local_id(0)] = 0;\n"
                                        "    p[get_local_id(0) + get_local_size(0) * get_group_id(0)] = 1;\n"
                                        "}\n",
                                        "");
    bool marks[1024];
    bool exact;
    const svmx__work work = {kernel_in(facts, "k"), NULL, &(svmx_grid){1, {1024}},
                             &(svmx_grid){1, {100}, .offset = {200}}};
    cr_assert_eq(mark_boxes(&work, 0, SVMX__STORES, sizeof marks, marks, &exact), 100);
    cr_assert(exact && marks[200]);
}

Test(boxes, are_the_whole_range_where_nothing_is_known) {
    const svmx__facts *facts = facts_of("kernel void k(global uchar *p, int n) { p[n] = 0; }\n"
                                        "kernel void hidden(global uchar *p) { __asm__(\"\"); }\n",
                                        "");
    bool marks[64];
    bool exact;
    const svmx_grid grid = {1, {1}};
    const svmx__work short_value = {kernel_in(facts, "k"), (svmx__value_bytes[]){{0}, {"", 1}}, &grid, &grid};
    cr_assert(mark_boxes(&short_value, 0, SVMX__STORES, sizeof marks, marks, &exact) == sizeof marks &&
              !exact);
    const svmx__work hidden = {kernel_in(facts, "hidden"), NULL, &grid, &grid};
    cr_assert(mark_boxes(&hidden, 0, SVMX__LOADS, sizeof marks, marks, &exact) == sizeof marks && !exact);
}
