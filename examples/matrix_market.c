#include "matrix_market.h"
#include "example.h"
#include "lines.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* With their mirror images and a diagonal, this many entries still have 32-bit indices. */
enum { MOST = 1 << 30 };

typedef struct entry {
    uint32_t row, column;
    double value;
    size_t line;
    int mirrored; /* the line has row and column the other way round */
} entry;

typedef struct reader {
    lines in;
    int pattern, symmetric;
    uint32_t rows, stated;
    size_t sizes_line;
    entry *entries;
    size_t count, room;
} reader;

/* Lines */

/* The words of the next line that has any, or none at the end of the file. */
static row next_words(reader *r, int comments_too) {
    for (char *line; (line = next_line(&r->in));) {
        if (!comments_too)
            line[strcspn(line, "%")] = 0;
        row words = {0};
        char *rest;
        for (char *word; words.count < MOST_FIELDS && (word = strtok_r(line, " \t", &rest)); line = NULL)
            words.fields[words.count++] = word;
        if (words.count > 0)
            return words;
    }
    return (row){0};
}

static int is(const char *word, const char *name) {
    return strcasecmp(word, name) == 0;
}

static void read_banner(reader *r) {
    const row banner = next_words(r, 1);
    char *const *word = banner.fields;
    if (banner.count == 0)
        errx(1, "%s is empty", r->in.path);
    if (banner.count < 5 || !is(word[0] + strspn(word[0], "%"), "MatrixMarket") || !is(word[1], "matrix"))
        refuse(&r->in, word[0],
               "starts a line that should be like %%%%MatrixMarket matrix coordinate real symmetric");
    if (!is(word[2], "coordinate"))
        refuse(&r->in, word[2], "is not the sparse format; save the matrix as coordinate");
    r->pattern = is(word[3], "pattern");
    if (!r->pattern && !is(word[3], "real") && !is(word[3], "double") && !is(word[3], "integer"))
        refuse(&r->in, word[3], "entries are not supported; they must be real, integer or pattern");
    r->symmetric = is(word[4], "symmetric") || is(word[4], "hermitian");
    if (!r->symmetric && !is(word[4], "general"))
        refuse(&r->in, word[4], "matrices are not supported; it must be symmetric or general");
}

static uint32_t read_whole(const reader *r, const char *word, uint32_t least, uint32_t most,
                           const char *what) {
    const uint64_t value = strtoull(word, NULL, 10);
    if (word[strspn(word, "0123456789")] || value < least || value > most)
        refuse(&r->in, word, "is not %s from %" PRIu32 " to %" PRIu32, what, least, most);
    return (uint32_t)value;
}

static void read_sizes(reader *r) {
    const row sizes = next_words(r, 0);
    if (sizes.count == 0)
        errx(1, "%s:%zu: the file ends before the line of ROWS COLUMNS ENTRIES", r->in.path, r->in.number);
    if (sizes.count != 3)
        refuse(&r->in, sizes.fields[0], "starts a line that should be ROWS COLUMNS ENTRIES");
    r->sizes_line = r->in.number;
    r->rows = read_whole(r, sizes.fields[0], 1, MOST, "a number of rows");
    if (read_whole(r, sizes.fields[1], 1, MOST, "a number of columns") != r->rows)
        refuse(&r->in, sizes.fields[1], "columns and %" PRIu32 " rows are not a square matrix", r->rows);
    r->stated = read_whole(r, sizes.fields[2], 0, MOST, "a number of entries");
    /* This bounds memory by the file's length. */
    if (r->rows > 2 * (uint64_t)r->stated + 65536)
        refuse(&r->in, sizes.fields[0], "rows are far too many for %" PRIu32 " entries", r->stated);
}

/* Fortran writes 1.5D+02, and leaves the letter out of 1.5-102. */
static double read_value(const reader *r, const char *word) {
    const int sign = *word == '+' || *word == '-', digits = sign + (int)strspn(word + sign, "0123456789.");
    const char *power = word[digits] ? word + digits : "e0";
    const int letter = strchr("eEdD", *power) != NULL;
    const int bare = strchr(word, '.') && strchr("+-", *power) && strlen(power) == 4;
    char text[128], *end;
    const int length = snprintf(text, sizeof text, "%.*se%s", digits, word, power + letter);
    const double value = strtod(text, &end);
    if (!(letter || bare) || end - text != length || !(fabs(value) <= 1e290))
        refuse(&r->in, word, "is not a number from -1e290 to 1e290, written like 1234.5");
    return value;
}

static void add(reader *r, entry e) {
    if (r->count == r->room)
        r->entries = allocated(reallocarray(r->entries, r->room = 2 * r->room + 64, sizeof e));
    r->entries[r->count++] = e;
}

static void read_entries(reader *r) {
    uint32_t seen = 0;
    for (row words; (words = next_words(r, 0)).count > 0; seen++) {
        if (seen == r->stated)
            refuse(&r->in, words.fields[0], "starts an entry after the %" PRIu32 " that line %zu gives", seen,
                   r->sizes_line);
        if (words.count != (r->pattern ? 2u : 3u))
            refuse(&r->in, words.fields[words.count - 1], "ends a line that should be ROW COLUMN%s",
                   r->pattern ? "" : " VALUE");
        const uint32_t i = read_whole(r, words.fields[0], 1, r->rows, "a row") - 1;
        const uint32_t j = read_whole(r, words.fields[1], 1, r->rows, "a column") - 1;
        const double value = r->pattern ? -1 : read_value(r, words.fields[2]);
        add(r, (entry){i, j, value, r->in.number, 0});
        if (r->symmetric && i != j)
            add(r, (entry){j, i, value, r->in.number, 1});
    }
    if (seen < r->stated)
        errx(1, "%s:%zu: the file ends after %" PRIu32 " of the %" PRIu32 " entries that line %zu gives",
             r->in.path, r->in.number, seen, r->stated, r->sizes_line);
}

/* Entries */

static int by_place(const void *a, const void *b) {
    const entry *e = a, *f = b;
    return e->row != f->row ? (e->row > f->row) - (e->row < f->row)
                            : (e->column > f->column) - (e->column < f->column);
}

static int by_place_and_line(const void *a, const void *b) {
    const entry *e = a, *f = b;
    return by_place(a, b) ? by_place(a, b) : (e->line > f->line) - (e->line < f->line);
}

static double value_at(const reader *r, uint32_t i, uint32_t j) {
    const entry *e = bsearch(&(entry){i, j}, r->entries, r->count, sizeof *e, by_place);
    return e ? e->value : 0;
}

/* The start of a message about an entry, as its line has it. */
static const char *place(reader *r, const entry *e) {
    static char text[32];
    r->in.number = e->line;
    snprintf(text, sizeof text, "%" PRIu32 " %" PRIu32, 1 + (e->mirrored ? e->column : e->row),
             1 + (e->mirrored ? e->row : e->column));
    return text;
}

/* Sorts the entries, gives each row a diagonal, and sums those of one place, as in finite-element assembly.
 */
static void assemble(reader *r) {
    for (uint32_t i = 0; i < r->rows; i++)
        add(r, (entry){i, i, 0, SIZE_MAX, 0});
    qsort(r->entries, r->count, sizeof *r->entries, by_place_and_line);
    entry *last = r->entries;
    for (const entry *e = last + 1; e < r->entries + r->count; e++) {
        if (by_place(e, last) != 0)
            *++last = *e;
        else if (!r->pattern && e->mirrored != last->mirrored)
            refuse(&r->in, place(r, e), "mirrors line %zu; list one triangle, or call the matrix general",
                   last->line);
        else if (!r->pattern)
            last->value += e->value;
    }
    r->count = (size_t)(last - r->entries) + 1;
}

/* Makes each diagonal entry the length of its row. */
static void set_degrees(reader *r) {
    for (size_t first = 0, end = 0; first < r->count; first = end) {
        size_t diagonal = first;
        for (; end < r->count && r->entries[end].row == r->entries[first].row; end++)
            diagonal = r->entries[end].column == r->entries[end].row ? end : diagonal;
        r->entries[diagonal].value = (double)(end - first);
    }
}

/* These conditions are necessary, but not enough: only the solver finds other indefinite matrices. */
static void check_entries(reader *r) {
    for (const entry *e = r->entries; e < r->entries + r->count; e++) {
        if (e->row != e->column || e->value > 0)
            continue;
        if (e->line == SIZE_MAX)
            errx(1, "%s: row %" PRIu32 " has no diagonal entry, so the matrix is not positive definite",
                 r->in.path, e->row + 1);
        refuse(&r->in, place(r, e), "is %g, so the matrix is not positive definite", e->value);
    }
    for (const entry *e = r->entries; e < r->entries + r->count; e++) {
        const double mirror = value_at(r, e->column, e->row);
        const double bound = sqrt(value_at(r, e->row, e->row)) * sqrt(value_at(r, e->column, e->column));
        if (fabs(e->value - mirror) > 1e-12 * bound && r->pattern)
            refuse(&r->in, place(r, e), "has no mirror image, so the matrix is not symmetric");
        if (fabs(e->value - mirror) > 1e-12 * bound)
            refuse(&r->in, place(r, e),
                   "is %.15g and its mirror image is %.15g, so the matrix is not symmetric", e->value,
                   mirror);
        if (e->row != e->column && fabs(e->value) > bound)
            refuse(&r->in, place(r, e),
                   "is %g, which outweighs the diagonal, so the matrix is not positive definite", e->value);
    }
}

matrix read_matrix_market(const char *path) {
    reader r = {.in = open_lines(path)};
    read_banner(&r);
    read_sizes(&r);
    read_entries(&r);
    assemble(&r);
    if (r.pattern)
        set_degrees(&r);
    check_entries(&r);

    const matrix m = {r.rows, allocated(calloc(r.rows + 1, sizeof *m.starts)),
                      allocated(calloc(r.count, sizeof *m.columns)),
                      allocated(calloc(r.count, sizeof *m.values))};
    for (uint32_t k = 0; k < r.count; k++) {
        m.starts[r.entries[k].row + 1] = k + 1;
        m.columns[k] = r.entries[k].column, m.values[k] = r.entries[k].value;
    }
    free(r.entries);
    return m;
}
