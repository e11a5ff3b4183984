/* Memory, text and tables for the worker, which frees nothing: it ends as soon as it has its answer. */
#ifndef ANALYZE_UTIL_H
#define ANALYZE_UTIL_H

#include "base/base.h"

/* These end the process if there is no memory. New memory is zeroed. */
void *allocate(size_t count, size_t size);
__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);
/* Gives an array of `count` elements room for one more. Only this may have made the array. */
void *grown(void *array, size_t count, size_t size);

/* Adds a zeroed element to an array, and is that element. Do not assign to it a call that moves the array. */
#define PUSH(array, count) (*((array) = grown(array, count, sizeof *(array)), &(array)[(count)++]))

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether a name is one of some words parted by spaces. A word that ends in * stands for all that start so.
 */
bool is_among(const char *name, const char *words);

/* From pointers to pointers. It starts as {0}. */
typedef struct table {
    struct entry {
        const void *key;
        void *value;
    } * entries;
    size_t count, room;
} table;

void *table_get(const table *it, const void *key);
void table_put(table *it, const void *key, void *value);

#endif
