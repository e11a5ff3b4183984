/* Pages of memory. No call here needs a lock. */
#ifndef SVMX_OS_PAGES_H
#define SVMX_OS_PAGES_H

#include "base/base.h"

/* Zeroed memory that costs nothing until it is touched, or NULL. If `sparse`, it gets no huge pages. */
void *svmx__pages_map(size_t size, bool sparse);
void svmx__pages_unmap(void *memory, size_t size);

/* Zeroed memory in huge pages, or NULL. */
void *svmx__map_huge(size_t size);

/* Two views of the same zeroed memory, the second with no access. Returns an errno, or 0. */
int svmx__map_twice(size_t size, char **open, char **closed);

/* Undoes either of those, or svmx__file_map(). */
void svmx__unmap(void *memory, size_t size);

size_t svmx__page_size(void);

/* The whole pages that a range of offsets touches. */
svmx__range svmx__pages_around(svmx__range range);

/* Returns an errno, or 0. */
int svmx__pages_protect(void *memory, size_t size, bool reads, bool writes);

/* Asks for huge pages, where whole ones fit. */
void svmx__pages_expect(void *memory, size_t size);

/* Makes pages resident now. */
void svmx__pages_populate(void *memory, size_t size);

/* Takes a file's pages out of this process. They stay in the system's cache. */
void svmx__pages_drop(void *memory, size_t size);

/* Zeroes ordinary memory that no driver has pinned. Whole pages are given back, where they can be. */
void svmx__pages_zero(void *memory, size_t size);

/*
 * Whether memory that started as zeros still is. It reads only the pages that were touched through `view`,
 * which is `memory` or a second mapping of it.
 */
bool svmx__pages_are_zero(const void *memory, const void *view, size_t size);

#endif
