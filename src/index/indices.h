/* Brings the user's indices to the host, checks them, and sorts them. None of this is called with the lock.
 */
#ifndef SVMX_INDEX_INDICES_H
#define SVMX_INDEX_INDICES_H

#include "access/footprint.h"

typedef struct svmx__indices {
    svmx_context *context;
    const svmx__footprint *footprint; /* its boxes are whole indices, and not empty */
    svmx_type type;
    size_t limit; /* the table's length */
} svmx__indices;

/* Refuses a type that is no integer of 32 or 64 bits. */
svmx_status svmx__index_type_check(svmx_type type);

size_t svmx__indices_count(const svmx__indices *indices);

/* Waits for them, and refuses one outside the table. Gives the range from the least to the greatest. */
svmx_status svmx__indices_check(const svmx__indices *indices, svmx__range *span);

/* Likewise, but gives them all, in their order. Free `*values`, even after an error. */
svmx_status svmx__indices_read(const svmx__indices *indices, size_t **values);

/* Likewise, but sorted and without repeats. */
svmx_status svmx__indices_distinct(const svmx__indices *indices, size_t **values, size_t *count);

/*
 * Sorts `*count` values, and drops the repeats. `ranks`, unless it is NULL, gets each value's new place.
 * There is at least one, and with `ranks` there are fewer than 2^32.
 */
svmx_status svmx__sort_distinct(size_t *values, size_t *count, uint32_t *ranks);

#endif
