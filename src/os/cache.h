/* A folder of files that only this user can read or write, and that any number of processes share. */
#ifndef SVMX_OS_CACHE_H
#define SVMX_OS_CACHE_H

#include "base/hash.h"

/* Beyond either, the entries that were used longest ago go. */
enum { SVMX__CACHE_ENTRIES = 2048, SVMX__CACHE_BYTES = 64 << 20 };

/* Gives what was last put under the key, for free(), though it may be damaged. Else NULL. */
void *svmx__cache_get(const char *folder, svmx__hash key, size_t *size);

/* Stores `head` and then `body`, or nothing. It makes the folder and its parent if they are missing. */
void svmx__cache_put(const char *folder, svmx__hash key, const void *head, size_t head_size, const void *body,
                     size_t body_size);

#endif
