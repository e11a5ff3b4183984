#include "format.h"

#include "common/output.h"
#include "util.h"

#include <math.h>
#include <string.h>

cell format_cell(const char *key, const json_t *value) {
    cell out = {"-"};
    double real = json_real_value(value);
    if (json_is_string(value))
        snprintf(out.text, sizeof out.text, "%s", json_string_value(value));
    else if (json_is_real(value))
        snprintf(out.text, sizeof out.text, fabs(real) >= 1000 ? "%.0f" : "%.4g", real);
    else if (value && (strcmp(key, "size") == 0 || strstr(key, "bytes")))
        snprintf(out.text, sizeof out.text, "%s", tool_size((uint64_t)json_integer_value(value)).text);
    else if (value)
        snprintf(out.text, sizeof out.text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return out;
}

static json_t *field(const json_t *rows, size_t row, const char *key) {
    return json_object_get(json_array_get(rows, row), key);
}

static size_t position(const json_t *names, const char *name) {
    size_t at = 0;
    while (at < json_array_size(names) && strcmp(json_string_value(json_array_get(names, at)), name) != 0)
        at++;
    return at;
}

/* Every key in use. A new one goes after the key that it follows in its own row. */
static json_t *columns_of(const json_t *rows) {
    json_t *columns = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t next = 0;
        const char *key;
        json_t *value;
        json_object_foreach(json_array_get(rows, i), key, value) {
            size_t at = position(columns, key);
            if (at == json_array_size(columns))
                json_array_insert_new(columns, at = next, json_string(key));
            next = at + 1;
        }
    }
    return columns;
}

static bool same_throughout(const json_t *rows, const char *key) {
    for (size_t i = 1; i < json_array_size(rows); i++)
        if (!json_equal(field(rows, 0, key), field(rows, i, key)))
            return false;
    return true;
}

static bool shown_elsewhere(const char *key) {
    static const char *const keys[] = {"suite", "hardware", "status", "reason"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

typedef struct column {
    const char *key;
    int width; /* Negative aligns left. */
} column;

static column fit_column(const json_t *rows, const char *key) {
    size_t width = strlen(key);
    bool text = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        width = larger(width, strlen(format_cell(key, field(rows, i, key)).text));
        text |= json_is_string(field(rows, i, key));
    }
    return (column){key, text ? -(int)width : (int)width};
}

/* What all the rows share goes in the heading, to keep the table narrow. */
static void print_table(FILE *out, const char *suite, const json_t *rows) {
    json_t *keys = columns_of(rows);
    column *columns = allocate(json_array_size(keys), sizeof *columns);
    size_t count = 0;
    fprintf(out, "\n%s", suite);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        if (shown_elsewhere(key))
            continue;
        if (json_array_size(rows) > 1 && same_throughout(rows, key) && strcmp(key, "verdict") != 0)
            fprintf(out, "; %s %s", key, format_cell(key, field(rows, 0, key)).text);
        else
            columns[count++] = fit_column(rows, key);
    }
    fputc('\n', out);
    for (size_t c = 0; c < count; c++)
        fprintf(out, "  %*s", columns[c].width, columns[c].key);
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (size_t c = 0; c < count; c++)
            fprintf(out, "  %*s", columns[c].width,
                    format_cell(columns[c].key, field(rows, i, columns[c].key)).text);
        if (field(rows, i, "reason"))
            fprintf(out, "  %s: %s", json_string_value(field(rows, i, "status")),
                    json_string_value(field(rows, i, "reason")));
        fputc('\n', out);
    }
    free(columns);
    json_decref(keys);
}

void format_tables(FILE *out, json_t *rows) {
    json_t *suites = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = json_string_value(field(rows, i, "suite"));
        json_t *members = json_incref(json_object_get(suites, name));
        if (!members)
            members = json_array();
        json_array_append(members, json_array_get(rows, i));
        /* Objects keep insertion order, so this moves the suite to the end. */
        json_object_del(suites, name);
        json_object_set_new(suites, name, members);
    }
    const char *name;
    json_t *members;
    json_object_foreach(suites, name, members) {
        print_table(out, name, members);
    }
    json_decref(suites);
}

static void print_csv_value(FILE *out, const json_t *value) {
    const char *text = json_string_value(value);
    if (json_is_integer(value)) {
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        fprintf(out, "%.6g", json_real_value(value));
    } else if (text && !strpbrk(text, ",\"\r\n")) {
        fputs(text, out);
    } else if (text) {
        fputc('"', out);
        for (; *text; text++) {
            if (*text == '"')
                fputc('"', out);
            fputc(*text, out);
        }
        fputc('"', out);
    }
}

void format_csv(FILE *out, json_t *rows) {
    json_t *keys = columns_of(rows);
    size_t count = json_array_size(keys);
    for (size_t c = 0; c < count; c++) {
        print_csv_value(out, json_array_get(keys, c));
        fputc(c + 1 < count ? ',' : '\n', out);
    }
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (size_t c = 0; c < count; c++) {
            print_csv_value(out, field(rows, i, json_string_value(json_array_get(keys, c))));
            fputc(c + 1 < count ? ',' : '\n', out);
        }
    json_decref(keys);
}
