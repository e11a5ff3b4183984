/* Zeroed memory that costs nothing until it is touched. No call here needs a lock. */
#ifndef SVMX_OS_PAGES_H
#define SVMX_OS_PAGES_H

#include "base/base.h"

/* Gives NULL if there is no room. If `sparse`, a byte that is touched makes no huge page resident. */
void *svmx__pages_map(size_t size, bool sparse);
void svmx__pages_unmap(void *memory, size_t size);

size_t svmx__page_size(void);

/* The largest size that svmx__pages_map() could give now. It maps nothing to find out. */
size_t svmx__pages_largest(void);

/* Zeroes ordinary memory that no driver has pinned. Whole pages are given back, where they can be. */
void svmx__pages_zero(void *memory, size_t size);

/*
 * Whether memory that started as zeros still is. It reads only the pages that were touched through `view`,
 * which is `memory` or a second mapping of it.
 */
bool svmx__pages_are_zero(const void *memory, const void *view, size_t size);

#endif
