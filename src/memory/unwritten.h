/*
 * Bytes that a file would not take. An eviction has given the device's copy up by the time that its write
 * fails, so these stay in memory, as part of host memory, until a later try succeeds. No call needs the
 * context's lock.
 */
#ifndef SVMX_MEMORY_UNWRITTEN_H
#define SVMX_MEMORY_UNWRITTEN_H

#include "base/error.h"
#include "base/tree.h"
#include "os/thread.h"

typedef struct svmx__unwritten {
    svmx__mutex lock;   /* the caller holds it for all the calls below */
    svmx__tree pieces;  /* which do not overlap */
    size_t size, limit; /* of their memory */
} svmx__unwritten;

/* Keeps a copy of bytes that no piece has. Returns false if there is no room. */
bool svmx__unwritten_keep(svmx__unwritten *unwritten, svmx__range range, const void *bytes);

/* Forgets a range. Only one inside a piece needs memory, and so can fail. */
svmx_status svmx__unwritten_drop(svmx__unwritten *unwritten, svmx__range range);

/* Where a piece has the byte at an offset of the file. */
const char *svmx__unwritten_at(const svmx__node *node, size_t offset);

#endif
