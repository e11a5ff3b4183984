/* Reads text as lines and fields. Each call exits on bad input. Nothing here uses svmx. */
#ifndef LINES_H
#define LINES_H

#include <stdio.h>

enum { MOST_FIELDS = 64 };

typedef struct lines {
    const char *path;
    size_t number; /* of the latest line */
    FILE *file;
    char *text, *rest;
    size_t room;
} lines;

/* It leaves out empty fields at the end, and all after the first MOST_FIELDS. */
typedef struct row {
    char *fields[MOST_FIELDS];
    size_t count;
    char separator;
} row;

lines open_lines(const char *path);

/* The next line, good until the next call. At the end it closes the file and returns NULL. */
char *next_line(lines *in);

/* Cuts a line at its semicolons, else its tabs, else its commas, else its spaces, outside quotes. */
row split(char *line);

/* Names the file, the latest line and the value, and exits. */
__attribute__((format(printf, 3, 4))) _Noreturn void refuse(const lines *in, const char *value,
                                                            const char *why, ...);

#endif
