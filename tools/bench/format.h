/* Prints rows as tables or as CSV. A row is a flat JSON object, and the columns are the keys in use. */
#ifndef BENCH_FORMAT_H
#define BENCH_FORMAT_H

#include <jansson.h>
#include <stdio.h>

typedef struct cell {
    char text[128];
} cell;

/* A value as a person would read it. `value` may be NULL. */
cell format_cell(const char *key, const json_t *value);

/* One table for each suite, in the order in which they ended. */
void format_tables(FILE *out, json_t *rows);

void format_csv(FILE *out, json_t *rows);

#endif
