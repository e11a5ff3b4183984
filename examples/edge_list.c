#include "edge_list.h"
#include "example.h"

#include <string.h>
#include <strings.h>

enum { FROM, TO, WEIGHT, ROLES };

typedef struct reader {
    const char *path;
    size_t line;
    size_t columns;  /* 0 until the first row has set it */
    int role[ROLES]; /* of each column */
    int more;        /* whether the header names further columns, which are ignored */
} reader;

static _Noreturn void refuse(const reader *r, const char *value, const char *why) {
    errx(1, "%s:%zu: \"%.60s\" %s", r->path, r->line, value, why);
}

static char *trim(char *text) {
    text += strspn(text, " \t");
    size_t n = strlen(text);
    while (n > 0 && strchr(" \t", text[n - 1]))
        n--;
    if (n >= 2 && text[0] == '"' && text[n - 1] == '"')
        text++, n -= 2;
    text[n] = 0;
    return text;
}

static int role_of(const char *name) {
    static const char *const names[ROLES][4] = {{"from", "source", "src", "u"},
                                                {"to", "target", "dst", "v"},
                                                {"weight", "cost", "length", "distance"}};
    for (int role = 0; role < ROLES; role++)
        for (size_t i = 0; i < COUNT(names[role]); i++)
            if (strcasecmp(name, names[role][i]) == 0)
                return role;
    return -1;
}

/* A line has one kind of separator, so that a decimal comma is refused and never starts another field. */
static size_t split(reader *r, char *line, char *fields[ROLES]) {
    const char *separator = strchr(line, ';')    ? ";"
                            : strchr(line, '\t') ? "\t"
                            : strchr(line, ',')  ? ","
                                                 : " ";
    size_t count = 0, gaps = 0;
    for (char *field; (field = strsep(&line, separator));) {
        field = trim(field);
        if (count == ROLES && *field && r->columns == 0)
            r->more = role_of(fields[0]) >= 0;
        if (count == ROLES && r->more)
            break;
        if (!*field)
            gaps += *separator != ' ';
        else if (gaps > 0)
            refuse(r, field, "follows an empty field");
        else if (count == ROLES)
            refuse(r, field, "is a fourth field; an edge is FROM TO [WEIGHT], and a comment starts with #");
        else
            fields[count++] = field;
    }
    return count;
}

static void read_header(reader *r, char *const *fields) {
    unsigned seen = 0;
    for (size_t i = 0; i < r->columns; i++) {
        const int role = r->role[i] = role_of(fields[i]);
        if (role < 0 || (size_t)role >= r->columns || seen & 1u << role)
            refuse(r, fields[i], "does not fit the header; name the columns from, to and weight");
        seen |= 1u << role;
    }
}

static uint64_t read_vertex(const reader *r, const char *field) {
    errno = 0;
    const uint64_t label = strtoull(field, NULL, 10);
    if (field[strspn(field, "0123456789")] || errno)
        refuse(r, field, "is not a vertex, which is a whole number from 0; start a title or comment with #");
    return label;
}

/* The upper bound keeps every path's length finite. */
static double read_weight(const reader *r, const char *field) {
    char *end;
    const double weight = strtod(field, &end);
    if (*end || !(weight >= 0 && weight <= 1e290))
        refuse(r, field, "is not a weight, which is a number from 0 to 1e290, written like 1234.5");
    return weight;
}

/* Returns whether the line holds an edge. */
static int read_line(reader *r, char *line, edge *e) {
    char *fields[ROLES];
    /* Any other # may start a value, such as a spreadsheet's #N/A. */
    char *comment = line[strspn(line, " \t")] == '#' ? line : strstr(line, " #");
    if (comment)
        *comment = 0;
    const size_t count = split(r, line, fields);
    if (count == 0)
        return 0;
    if (count == 1)
        refuse(r, fields[0], "stands alone; an edge is FROM TO [WEIGHT], and a comment starts with #");
    if (r->columns == 0) {
        r->columns = count;
        if (role_of(fields[0]) >= 0)
            return read_header(r, fields), 0;
    }
    *e = (edge){.weight = 1};
    for (size_t i = 0; i < count; i++) {
        if (r->role[i] == WEIGHT)
            e->weight = read_weight(r, fields[i]);
        else
            *(r->role[i] == FROM ? &e->from : &e->to) = read_vertex(r, fields[i]);
    }
    if (count != r->columns)
        refuse(r, fields[count - 1],
               count < r->columns ? "ends the line, but earlier lines have three fields"
                                  : "is a third field, but earlier lines have two");
    return 1;
}

static int by_value(const void *a, const void *b) {
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

size_t find_vertex(const graph *g, uint64_t label) {
    const uint64_t *found = bsearch(&label, g->labels, g->vertex_count, sizeof label, by_value);
    return found ? (size_t)(found - g->labels) : SIZE_MAX;
}

/* A file's numbers can be far apart, and the table of distances should have no gaps. */
static void renumber(graph *g) {
    g->labels = allocated(calloc(2 * g->edge_count, sizeof *g->labels));
    for (size_t i = 0; i < g->edge_count; i++)
        g->labels[2 * i] = g->edges[i].from, g->labels[2 * i + 1] = g->edges[i].to;
    qsort(g->labels, 2 * g->edge_count, sizeof *g->labels, by_value);
    for (size_t i = 0; i < 2 * g->edge_count; i++)
        if (i == 0 || g->labels[i] != g->labels[g->vertex_count - 1])
            g->labels[g->vertex_count++] = g->labels[i];
    for (edge *e = g->edges; e < g->edges + g->edge_count; e++)
        e->from = find_vertex(g, e->from), e->to = find_vertex(g, e->to);
}

graph read_edge_list(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    reader r = {.path = path, .role = {FROM, TO, WEIGHT}};
    graph g = {0};
    char *text = NULL;
    size_t text_room = 0, room = 0;
    for (ssize_t length; (length = getline(&text, &text_room, file)) >= 0;) {
        r.line++;
        if (strlen(text) != (size_t)length)
            errx(1, "%s:%zu: a zero byte; the file must be text in UTF-8 or ASCII", path, r.line);
        char *rest = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        for (char *line; (line = strsep(&rest, "\r\n"));) {
            if (g.edge_count == room)
                g.edges = allocated(reallocarray(g.edges, room = 2 * room + 64, sizeof *g.edges));
            g.edge_count += read_line(&r, line, &g.edges[g.edge_count]);
        }
    }
    if (!feof(file))
        err(1, "%s", path);
    fclose(file);
    free(text);
    if (g.edge_count == 0)
        errx(1, "%s has no edges", path);
    renumber(&g);
    return g;
}
