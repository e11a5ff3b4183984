/* Reads a matrix for conjugate gradients; docs/examples.md gives the format. Nothing here uses svmx. */
#ifndef MATRIX_MARKET_H
#define MATRIX_MARKET_H

#include <stdint.h>

/* Compressed sparse rows: row i has entries starts[i] to starts[i + 1] - 1. */
typedef struct matrix {
    uint32_t rows, *starts, *columns;
    double *values;
} matrix;

/* The result is symmetric, and has a positive diagonal. A pattern gives its graph's Laplacian plus the
 * identity. Exits on bad input, with a message that names the line and the value. */
matrix read_matrix_market(const char *path);

#endif
