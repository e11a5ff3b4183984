#include "edge_list.h"
#include "example.h"
#include "lines.h"

#include <string.h>
#include <strings.h>

enum { FROM, TO, WEIGHT, DIRECTION, ROLES, ABSENT = MOST_FIELDS };

typedef struct reader {
    lines in;
    enum { PLAIN, HEADED, MATRIX_MARKET, DIMACS } format;
    int undirected;
    size_t column[ROLES];
    size_t columns; /* 0 until a header or the first edge has set it */
    size_t rows;    /* of edges */
    uint64_t lowest, highest;
    /* The line before the edges. In a plain file it is only a guess until they have all been read. */
    struct {
        size_t line, count;
        int apart; /* a line has just one of them */
        uint64_t values[3];
        char text[72];
    } sizes;
    struct {
        size_t line;
        char text[64];
    } first_end; /* the last field of the first edge */
    graph g;
    size_t room;
} reader;

static const char edge_form[] = "an edge is FROM TO [WEIGHT], and a comment starts with #";
static const char no_metis[] =
    ". Rewrite a METIS file, or another adjacency list or matrix, as one edge a line";

/* Whether `word` is in a list that has a space before and after each word. */
static int among(const char *word, const char *list) {
    char spaced[32];
    return snprintf(spaced, sizeof spaced, " %s ", word) < (int)sizeof spaced && !strchr(word, ' ') &&
           strcasestr(list, spaced);
}

static int is_whole(const char *field, uint64_t *value) {
    errno = 0;
    *value = strtoull(field, NULL, 10);
    return *field && !field[strspn(field, "0123456789")] && !errno;
}

/* Edges */

/* A table of floats has 12.0 or 1.20e+01. But 12.000 may be thousands, and 1.2E+11 may have lost digits. */
static int is_whole_float(const char *field, uint64_t *value) {
    char *end;
    const double number = strtod(field, &end);
    const char *point = strchr(field, '.'), *power = strpbrk(field, "eE");
    const long decimals = point ? (power ? power : end) - point - 1 : 0;
    if (*end || field[strspn(field, "0123456789.eE+")] || !(number < 0x1p53) ||
        (power ? strtol(power + 1, NULL, 10) > decimals : decimals == 3))
        return 0;
    *value = (uint64_t)number;
    return (double)*value == number;
}

static void add_edge(reader *r, edge e) {
    if (r->g.edge_count == r->room)
        r->g.edges = allocated(reallocarray(r->g.edges, r->room = 2 * r->room + 64, sizeof e));
    r->g.edges[r->g.edge_count++] = e;
}

static uint64_t read_vertex(reader *r, const char *field) {
    uint64_t label;
    if (!is_whole(field, &label) && !is_whole_float(field, &label))
        refuse(&r->in, field,
               "is not a vertex, which is a whole number from 0; start a title or comment with #");
    if (r->format >= MATRIX_MARKET && (label < 1 || label > r->sizes.values[0]))
        refuse(&r->in, field, "is not one of the vertices 1 to %" PRIu64 " that line %zu gives",
               r->sizes.values[0], r->sizes.line);
    r->lowest = label < r->lowest ? label : r->lowest;
    r->highest = label > r->highest ? label : r->highest;
    return label;
}

/* The upper bound keeps every path's length finite. */
static double read_weight(const reader *r, const char *field) {
    char *end;
    const double weight = strtod(field, &end);
    if (*end || !(weight >= 0 && weight <= 1e290))
        refuse(&r->in, field, "is not a weight, which is a number from 0 to 1e290, written like 1234.5");
    return weight;
}

static _Noreturn void refuse_width(const reader *r, const char *last, size_t count, size_t wanted) {
    const char *hint = r->format == PLAIN && r->sizes.count > 0 ? no_metis : "";
    if (count == 1)
        refuse(&r->in, last, "stands alone; %s%s", edge_form, hint);
    if (count < wanted)
        refuse(&r->in, last, "ends the line, but earlier lines call for %zu fields%s", wanted, hint);
    if (count == 3)
        refuse(&r->in, last, "is a third field, but earlier lines call for two%s", hint);
    if (wanted > 3)
        refuse(&r->in, last, "is past the header's last column; quote a field that has a comma in it");
    refuse(&r->in, last, "is a fourth field; %s%s", edge_form, hint);
}

static void read_edge(reader *r, char *const *fields, size_t count) {
    if (r->columns == 0) {
        r->columns = count < 3 ? 2 : 3;
        r->first_end.line = r->in.number;
        snprintf(r->first_end.text, sizeof r->first_end.text, "%s", fields[count < 3 ? count - 1 : 2]);
    }
    if (count == 1 || count > r->columns)
        refuse_width(r, fields[count == 1 ? 0 : r->columns], count == 1 ? 1 : r->columns + 1, r->columns);
    const char *values[ROLES] = {[WEIGHT] = "1", [DIRECTION] = ""};
    for (int role = 0; role < ROLES; role++) {
        const size_t at = r->column[role];
        if (at < count)
            values[role] = fields[at];
        if (role == DIRECTION || at >= r->columns)
            continue;
        if (at >= count)
            refuse_width(r, fields[count - 1], count, r->columns);
        if (!*fields[at])
            refuse(&r->in, fields[count - 1], "follows an empty field");
    }
    edge e = {.from = read_vertex(r, values[FROM])};
    e.to = read_vertex(r, values[TO]);
    e.weight = read_weight(r, values[WEIGHT]);
    add_edge(r, e);
    if (strcasecmp(values[DIRECTION], "undirected") == 0)
        add_edge(r, (edge){e.to, e.from, e.weight});
    r->rows++;
}

/* What comes before the edges */

static int role_of(const char *name) {
    static const char *const names[ROLES] = {
        " from source src u start node1 node_1 id1 id_1 FromNodeId ",
        " to target dst v end node2 node_2 id2 id_2 ToNodeId dest destination ",
        " weight cost length distance w ", " type "};
    int role = 0;
    while (role < ROLES && !among(name, names[role]))
        role++;
    return role;
}

/* Returns whether the row is a header. Of several columns for one role, the first counts. */
static int read_header(reader *r, const row *header) {
    size_t column[ROLES + 1] = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};
    const size_t count = header->count;
    for (size_t i = count; i-- > 0;)
        if (*header->fields[i])
            column[role_of(header->fields[i])] = i;
    if (column[FROM] == ABSENT && column[TO] == ABSENT && column[WEIGHT] == ABSENT)
        return 0;
    /* With no column for the weight, any other might be that. */
    if (column[FROM] == ABSENT || column[TO] == ABSENT ||
        (column[WEIGHT] == ABSENT && column[ROLES] != ABSENT))
        refuse(&r->in, header->fields[column[ROLES] == ABSENT ? count - 1 : column[ROLES]],
               "does not fit the header; name the columns from, to and weight, or start a title with #");
    memcpy(r->column, column, sizeof r->column);
    r->columns = count;
    r->format = HEADED;
    return 1;
}

/* Returns whether they are all whole numbers. */
static int read_sizes(reader *r, char *const *fields, size_t count) {
    uint64_t value;
    for (size_t i = 0; i < count; i++)
        if (r->sizes.count + count > 3 || !is_whole(fields[i], &value))
            return 0;
    for (size_t i = 0; i < count; i++) {
        const size_t used = strlen(r->sizes.text);
        is_whole(fields[i], &r->sizes.values[r->sizes.count++]);
        snprintf(r->sizes.text + used, sizeof r->sizes.text - used, "%s%s", used ? " " : "", fields[i]);
    }
    r->sizes.line = r->in.number;
    r->sizes.apart = count == 1;
    return 1;
}

static row words_of(char *line) {
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return split(line);
}

static void read_banner(reader *r, char *line) {
    static const char *const allowed[] = {" matrix ", " coordinate ", " pattern integer real double ",
                                          " general symmetric "};
    const row banner = words_of(line);
    for (size_t i = 0; i < COUNT(allowed); i++)
        if (i + 1 >= banner.count || !among(banner.fields[i + 1], allowed[i]))
            refuse(&r->in, banner.fields[i + 1 < banner.count ? i + 1 : i],
                   "does not describe a graph; save the matrix as coordinate, with pattern, integer or real "
                   "entries, and general or symmetric");
    r->format = MATRIX_MARKET;
    r->columns = among(banner.fields[3], " pattern ") ? 2 : 3;
    r->undirected = among(banner.fields[4], " symmetric ");
}

/* Matrix Market, SNAP and KONECT say in a comment what kind of graph follows. */
static void read_comment(reader *r, char *line) {
    char *text = line + strspn(line, "#% \t");
    if (*line == '%' && strncasecmp(text, "MatrixMarket", 12) == 0 && r->format == PLAIN)
        read_banner(r, text);
    else if (*line == '%' && strncmp(text, "bip ", 4) == 0 && r->format == PLAIN)
        refuse(&r->in, line, "numbers two sets of vertices from 1; give each vertex a number of its own");
    else if (r->format == PLAIN)
        r->undirected |=
            *line == '#' ? strncmp(text, "Undirected graph", 16) == 0 : strncmp(text, "sym ", 4) == 0;
}

/* Lines */

static void read_matrix_market(reader *r, char *line) {
    const row words = words_of(line);
    if (r->sizes.count > 0)
        read_edge(r, words.fields, words.count);
    else if (words.count != 3 || !read_sizes(r, words.fields, 3))
        refuse(&r->in, words.fields[0], "starts a line that should be ROWS COLUMNS ENTRIES");
    else if (r->sizes.values[0] != r->sizes.values[1])
        refuse(&r->in, r->sizes.text, "is not a square matrix, so it is not a graph's");
}

static void read_dimacs(reader *r, char *line) {
    const row words = words_of(line);
    if (r->sizes.count > 0) {
        if (words.count < 2 || strcmp(words.fields[0], r->undirected ? "e" : "a") != 0)
            refuse(&r->in, words.fields[0], "starts a line that should be %s",
                   r->undirected ? "e FROM TO" : "a FROM TO WEIGHT");
        read_edge(r, words.fields + 1, words.count - 1);
        return;
    }
    if (words.count != 4 || !among(words.fields[1], " sp edge col ") || !read_sizes(r, words.fields + 2, 2))
        refuse(&r->in, words.fields[words.count > 1],
               "is in a line that should be p sp VERTICES EDGES, or p edge VERTICES EDGES");
    r->undirected = !among(words.fields[1], " sp ");
}

static void read_plain(reader *r, char *line) {
    const row fields = split(line);
    if (fields.count == 0)
        return;
    const int first = r->format == PLAIN && r->rows == 0;
    if (first && r->sizes.count == 0 && read_header(r, &fields))
        return;
    /* The two sizes may have a line each. */
    if (first && (r->sizes.count == 0 || (r->sizes.count == 1 && fields.count == 1)) &&
        read_sizes(r, fields.fields, fields.count))
        return;
    /* A note in the last column may have spaces. Too many commas may be a decimal comma. */
    const int note = fields.count > r->columns && fields.separator != ',' && r->columns > 3 &&
                     r->column[WEIGHT] != r->columns - 1;
    read_edge(r, fields.fields, note ? r->columns : fields.count);
}

static void read_line(reader *r, char *line) {
    char *text = line + strspn(line, " \t");
    const int early = r->rows == 0 && r->sizes.count == 0;
    const int letter =
        (r->format == DIMACS || (r->format == PLAIN && early)) && *text && strchr(" \t", text[1]) ? *text : 0;
    if (early && (*text == '#' || *text == '%'))
        read_comment(r, text);
    /* A # may also start a spreadsheet's error, and that spreadsheet may name its separator first. */
    char word[16];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(text, " \t,;"), text);
    const int remark = (*text == '#' && !among(word, " #N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! ")) ||
                       *text == '%' || letter == 'c' || (early && strcmp(word, "sep=") == 0);
    char *comment = remark ? text : strstr(text, " #");
    if (comment)
        *comment = 0;
    if (!text[strspn(text, " \t,;\"")])
        return;
    r->format = letter == 'p' ? DIMACS : r->format;
    (r->format == DIMACS          ? read_dimacs
     : r->format == MATRIX_MARKET ? read_matrix_market
                                  : read_plain)(r, line);
}

/* What the first line was */

static void check_edge_count(const reader *r) {
    const uint64_t stated = r->sizes.values[r->sizes.count - 1];
    /* Many files of DIMACS's colouring format count each edge twice. */
    if (stated != r->rows && !(r->format == DIMACS && r->undirected && stated == 2 * r->rows))
        refuse(&r->in, r->sizes.text,
               "gives %" PRIu64 " edges, but %zu follow; correct it, or get the whole file%s", stated,
               r->rows, r->format == PLAIN ? no_metis : "");
}

/* In METIS, line i has the neighbours of vertex i. Only a file of rings has the shape of an edge list too. */
static int could_be_metis(const reader *r) {
    const edge *lists = r->g.edges;
    int mutual = r->sizes.count == 2 && r->columns == 2 && r->rows == r->sizes.values[0] && r->lowest > 0;
    for (size_t i = 0; i < r->rows && mutual; i++) {
        const edge a = lists[lists[i].from - 1], b = lists[lists[i].to - 1];
        mutual = lists[i].from != lists[i].to && lists[i].from != i + 1 && lists[i].to != i + 1 &&
                 (a.from == i + 1 || a.to == i + 1) && (b.from == i + 1 || b.to == i + 1);
    }
    return mutual;
}

/* Whether a plain file's first line is N, N M or N N M, and not an edge. It stops the program if it cannot
 * tell. */
static int starts_with_sizes(const reader *r) {
    static const char fix[] = "If it is an edge, put the line \"from to\" or \"from to weight\" above it";
    const size_t count = r->sizes.count;
    const uint64_t *values = r->sizes.values, vertices = values[0], edges = values[count - 1];
    const int fit = r->rows > 0 && r->highest <= vertices && r->highest - r->lowest < vertices;
    if (r->sizes.apart && !fit && (count > 1 || edges != r->rows))
        refuse(&r->in, r->sizes.text, "stands alone, and does not count the vertices that follow; %s",
               edge_form);
    if (count == 1 || !fit)
        return count == 1;
    if (could_be_metis(r))
        refuse(&r->in, r->sizes.text, "may start a METIS file. If not, put # before it%s", no_metis);
    const int shaped = count == 2 || values[1] == vertices, tight = r->highest >= vertices - 1;
    if (r->sizes.apart || (count != r->columns && shaped)) {
        check_edge_count(r);
        return 1;
    }
    if (shaped && edges == r->rows && r->highest >= (vertices - 1) / 2) {
        warnx("%s:%zu: taking \"%s\" for the numbers of vertices and edges. %s", r->in.path, r->sizes.line,
              r->sizes.text, fix);
        return 1;
    }
    const uint64_t stated = shaped ? edges : values[1];
    if (stated == r->rows ||
        (shaped && tight && (2 * stated == r->rows || (stated > 1 && stated - 1 > vertices))))
        refuse(&r->in, r->sizes.text,
               "may be an edge, or may count the vertices and the %zu edges that follow. %s; if not, put # "
               "before it",
               r->rows, fix);
    if ((shaped && tight) || (count == 2 && vertices == r->rows))
        warnx("%s:%zu: taking \"%s\" for an edge. If it gives sizes, put # before it", r->in.path,
              r->sizes.line, r->sizes.text);
    return 0;
}

static void take_first_line_as_edge(reader *r) {
    const uint64_t *values = r->sizes.values;
    if (r->rows > 0 && r->sizes.count != r->columns) {
        r->in.number = r->first_end.line;
        refuse_width(r, r->first_end.text, r->columns, r->sizes.count);
    }
    add_edge(r, (edge){0});
    memmove(r->g.edges + 1, r->g.edges, r->rows * sizeof(edge));
    r->g.edges[0] = (edge){values[0], values[1], r->sizes.count == 3 ? (double)values[2] : 1};
}

/* Vertices */

static int by_value(const void *a, const void *b) {
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

size_t find_vertex(const graph *g, uint64_t label) {
    const uint64_t *found = bsearch(&label, g->labels, g->vertex_count, sizeof label, by_value);
    return found ? (size_t)(found - g->labels) : SIZE_MAX;
}

/* A file's numbers can be far apart, and the table of distances should have no gaps. */
static void label_from_edges(graph *g) {
    g->labels = allocated(calloc(2 * g->edge_count, sizeof *g->labels));
    for (size_t i = 0; i < g->edge_count; i++)
        g->labels[2 * i] = g->edges[i].from, g->labels[2 * i + 1] = g->edges[i].to;
    qsort(g->labels, 2 * g->edge_count, sizeof *g->labels, by_value);
    for (size_t i = 0; i < 2 * g->edge_count; i++)
        if (i == 0 || g->labels[i] != g->labels[g->vertex_count - 1])
            g->labels[g->vertex_count++] = g->labels[i];
}

/* A count of vertices includes those that no edge names, if the file shows whether they start from 0 or 1. */
static void label_from_sizes(reader *r) {
    const uint64_t count = r->sizes.values[0], first = r->lowest > 0;
    if (r->format == PLAIN && (r->highest - first >= count || (first && r->highest != count)))
        return;
    if (count > UINT32_MAX)
        refuse(&r->in, r->sizes.text, "gives more than %" PRIu32 " vertices", UINT32_MAX);
    r->g.labels = allocated(calloc(count, sizeof *r->g.labels));
    for (; r->g.vertex_count < count; r->g.vertex_count++)
        r->g.labels[r->g.vertex_count] = first + r->g.vertex_count;
}

graph read_edge_list(const char *path) {
    reader r = {.in = open_lines(path), .column = {FROM, TO, WEIGHT, ABSENT}, .lowest = UINT64_MAX};
    for (char *line; (line = next_line(&r.in));)
        read_line(&r, line);

    r.in.number = r.sizes.line;
    const int sized = r.sizes.count > 0 && (r.format != PLAIN || starts_with_sizes(&r));
    if (sized && r.format != PLAIN)
        check_edge_count(&r);
    if (!sized && r.sizes.count > 0)
        take_first_line_as_edge(&r);
    if (r.g.edge_count == 0)
        errx(1, "%s has no edges", path);
    for (size_t i = 0, count = r.g.edge_count; i < count && r.undirected; i++)
        add_edge(&r, (edge){r.g.edges[i].to, r.g.edges[i].from, r.g.edges[i].weight});

    if (sized)
        label_from_sizes(&r);
    if (!r.g.labels)
        label_from_edges(&r.g);
    for (edge *e = r.g.edges; e < r.g.edges + r.g.edge_count; e++)
        e->from = find_vertex(&r.g, e->from), e->to = find_vertex(&r.g, e->to);
    return r.g;
}
