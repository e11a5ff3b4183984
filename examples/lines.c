#include "lines.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

lines open_lines(const char *path) {
    const lines in = {.path = path, .file = fopen(path, "r")};
    if (!in.file)
        err(1, "%s", path);
    return in;
}

char *next_line(lines *in) {
    if (!in->rest || !*in->rest) {
        const ssize_t length = getline(&in->text, &in->room, in->file);
        if (length < 0) {
            if (!feof(in->file))
                err(1, "%s", in->path);
            fclose(in->file);
            free(in->text);
            return NULL;
        }
        if (strlen(in->text) != (size_t)length)
            errx(1, "%s:%zu: a zero byte; the file must be text in UTF-8 or ASCII, and not compressed",
                 in->path, in->number + 1);
        in->rest = in->text + (strncmp(in->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    }
    char *line = in->rest, *end = line + strcspn(line, "\r\n");
    in->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != 0);
    *end = 0;
    in->number++;
    return line;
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

static char *find(char *text, char separator) {
    for (int quoted = 0; *text; text++) {
        if (*text == separator && !quoted)
            return text;
        quoted ^= *text == '"';
    }
    return NULL;
}

/* A line has one kind of separator, so that a decimal comma is refused and never starts another field. */
row split(char *line) {
    const char *separator = ";\t, ";
    while (separator[1] && !find(line, *separator))
        separator++;
    row r = {.separator = *separator};
    for (size_t seen = 0; line && seen < MOST_FIELDS;) {
        char *field = line;
        if ((line = find(line, r.separator)))
            *line++ = 0;
        field = trim(field);
        if (!*field && r.separator == ' ')
            continue;
        r.fields[seen++] = field;
        r.count = *field ? seen : r.count;
    }
    return r;
}

void refuse(const lines *in, const char *value, const char *why, ...) {
    char text[400];
    va_list values;
    va_start(values, why);
    vsnprintf(text, sizeof text, why, values);
    va_end(values);
    errx(1, "%s:%zu: \"%.60s\" %s", in->path, in->number, value, text);
}
