/*
 * Advisory locks on ranges of a file, which belong to one opening of it and end with its process. Where the
 * file system has none, or in the way is a lock that svmx did not make, these act as if nobody held a byte.
 */
#ifndef SVMX_OS_LOCKS_H
#define SVMX_OS_LOCKS_H

#include "base/base.h"

#include <sys/types.h>

typedef struct svmx__file_lock {
    svmx__range range;
    bool writes;
} svmx__file_lock;

/* Tells the file's other openings that there is this one. */
void svmx__locks_announce(int file);

/* A process that has announced another opening of the file, or 0. One other than this is preferred. */
pid_t svmx__locks_company(int file);

/* Whether another opening has a lock that clashes with this one, which `clash` then describes. */
bool svmx__lock_clashes(int file, svmx__file_lock lock, svmx__file_lock *clash);

/* Takes a lock, in place of this opening's own on those bytes; unless svmx__lock_clashes(). */
bool svmx__lock_take(int file, svmx__file_lock lock, svmx__file_lock *clash);

void svmx__lock_drop(int file, svmx__range range);

/* Drops all of this opening's locks, which a child of fork() would otherwise keep alive. */
void svmx__locks_clear(int file);

#endif
