/* Compressed sparse rows, for the solver and the graphs. */
#ifndef TEST_JOBS_ROWS_H
#define TEST_JOBS_ROWS_H

#include "job.h"

enum { ROW_GROUP = 64 };

/* Row i has entries starts[i] to starts[i + 1] - 1. The number of rows is a multiple of ROW_GROUP. */
typedef struct rows {
    size_t count, entries;
    uint32_t *starts, *columns;
    uint32_t *starts_buffer, *columns_buffer;
    svmx_grid grid;
} rows;

typedef struct place {
    uint32_t row, column;
} place;

/* Builds them, and sets borders that give each device about as many entries. It adds both arrays to the
 * spans, and their upload to the ideal. */
rows rows_make(job *j, size_t count, const place *places, size_t entries);

/* The number of entries in a device's rows. */
size_t rows_share(const job *j, const rows *r, unsigned device);

svmx_arg rows_starts(const rows *r);
svmx_arg rows_columns(rows *r);
/* A read of a double for each entry. */
svmx_arg rows_values(rows *r, const double *values);

#endif
