/* The elements of a table that some indices name: a few runs, and the scattered rest. */
#ifndef SVMX_INDEX_LIST_H
#define SVMX_INDEX_LIST_H

#include "index/indices.h"
#include "index/table.h"

enum { SVMX__MOST_RUNS = 32 };

typedef struct svmx__list {
    svmx__range span;               /* in bytes of the table */
    bool built;                     /* so the rest is known */
    svmx_box runs[SVMX__MOST_RUNS]; /* in order, from the span's first byte */
    size_t run_count;
    size_t *scattered, count; /* element numbers, in order */
    char *temporary;          /* their low 32 bits, and then their values, packed */
} svmx__list;

static inline const uint32_t *svmx__list_words(const svmx__list *list) {
    return (void *)list->temporary;
}

static inline char *svmx__list_packed(const svmx__list *list) {
    return list->temporary + svmx__round_up(list->count * sizeof(uint32_t), 128);
}

/* Called without the lock. If it fails, the list is good only for svmx__list_clear(). */
svmx_status svmx__list_build(svmx__list *list, const svmx__table *table, const svmx__indices *indices);

/* Needs the lock. */
void svmx__list_clear(svmx__list *list, svmx_context *context, void (*dispose)(svmx__block *block));

#endif
