/*
 * The lists of a context. Each stays until its indices change, one of its two buffers is freed, or it is the
 * least recently used of too many. A launch has a list to itself, so another thread makes one of its own.
 */
#ifndef SVMX_INDEX_CACHE_H
#define SVMX_INDEX_CACHE_H

#include "index/list.h"

typedef struct svmx__cached {
    svmx__list list; /* its span is empty until the indices have been checked */
    char *mirror;    /* a temporary that stands in for the table, or NULL. The table's lists pass it round */
    bool packed;     /* the list's values are the table's. The lock guards this */

    /* The rest is the cache's own. */
    svmx__table table;
    svmx_type type;
    svmx__link link;
    svmx__buffer *buffers[2]; /* of the indices and the table. NULL once it is out of date */
    svmx__node nodes[2];
    size_t bytes;
    bool taken;
    size_t box_count;
    svmx_box boxes[];
} svmx__cached;

/* Takes the list for these, or an empty one. Refuses a clash with a map or a lease. Needs the lock. */
svmx_status svmx__cache_take(const svmx__table *table, const svmx__indices *indices, unsigned device,
                             svmx__cached **cached);

/* Gives it the mirror of another list of its table, if it has none and one is idle. Needs the lock. */
void svmx__cache_find_mirror(svmx__cached *cached);

/* Takes the lock itself. */
void svmx__cache_return(svmx__cached *cached, bool keep);

#endif
