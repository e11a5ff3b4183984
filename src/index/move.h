/*
 * A move copies rows between two buffers, by a list. It is one access, so the directory brings what it reads,
 * and the result is the same wherever it runs.
 */
#ifndef SVMX_INDEX_MOVE_H
#define SVMX_INDEX_MOVE_H

#include "access/footprint.h"

/*
 * Row `i` of the target becomes row `list[i] - first` of the source, or the reverse if it `scatters`. That
 * difference wraps at 32 bits, and rows for which it exceeds `last` are left alone.
 */
typedef struct svmx__move {
    svmx_context *context;
    unsigned device; /* or SVMX_HOST, which also stands in for a device that has no room */
    svmx__footprint
        target; /* the bytes that it claims, and its access. A new replica may have all its range */
    const char *to, *from; /* each side's row 0 */
    const uint32_t *list;  /* in a buffer. NULL copies one row */
    size_t count, size;    /* of the list; of a row */
    uint32_t first, last;
    bool scatters;
    bool stages; /* it only starts the transfers */
} svmx__move;

/* Queues it. Called without the lock. */
svmx_status svmx__move_rows(const svmx__move *move);

/* The most bytes of rows that one move should take, so that it leaves any device room for other things. */
size_t svmx__move_limit(const svmx_context *context);

/* How many of these sorted rows one move should take. At least 1. */
size_t svmx__move_count(const svmx_context *context, const size_t *rows, size_t count, size_t size);

#endif
