/*
 * For the statistics: the bytes that a device gave up for lack of room, and how many of those it had to fetch
 * again. Without statistics these calls do nothing, and without memory they count less. They need the lock.
 */
#ifndef SVMX_MEMORY_DISPLACED_H
#define SVMX_MEMORY_DISPLACED_H

#include "base/box.h"
#include "memory/replica.h"

/* Of one buffer on one device. */
typedef struct svmx__displaced {
    svmx__tree ranges;
    uint64_t refetched;
} svmx__displaced;

/* A replica is about to be evicted to make room. */
void svmx__displaced_add(const svmx__replica *replica);

/* Some bytes set out from one place for another. */
void svmx__displaced_fetch(svmx__buffer *buffer, svmx_box box, unsigned from, unsigned to);

/* Forgets what an access writes, since new contents would have had to travel whatever the budget. */
void svmx__displaced_access(svmx__buffer *buffer, const svmx__request *request);

void svmx__displaced_clear(svmx__buffer *buffer);

#endif
