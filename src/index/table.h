/* A table of rows, and where they are. None of this is called with the lock. */
#ifndef SVMX_INDEX_TABLE_H
#define SVMX_INDEX_TABLE_H

#include "index/move.h"

typedef struct svmx__table {
    svmx_context *context;
    const char *pointer;
    size_t size, row; /* in bytes */
} svmx__table;

/* Some of a sorted list of rows, which one move can take from one place. */
typedef struct svmx__piece {
    unsigned source; /* a device, or SVMX_HOST */
    size_t count;
} svmx__piece;

/* The piece that these rows start with. What `reader` has comes from there, and else devices come first. */
svmx_status svmx__table_piece(const svmx__table *table, unsigned reader, const size_t *rows, size_t count,
                              svmx__piece *piece);

/* Has the source copy a piece's rows to `packed`. `list` holds their low 32 bits. */
svmx_status svmx__table_pack(const svmx__table *table, svmx__piece piece, const size_t *rows,
                             const uint32_t *list, const char *packed);

/*
 * Starts to bring each piece of the layout of sharded tables to its owner, if one of these rows is in it, no
 * other device has any of it, and the owner would then still have `reserve` bytes free. It evicts nothing.
 */
svmx_status svmx__table_spread(const svmx__table *table, const size_t *rows, size_t count, size_t reserve);

#endif
