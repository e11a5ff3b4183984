/* Homes that are files. The calls that admit, let go or commit take any home. */
#ifndef SVMX_CORE_FILE_H
#define SVMX_CORE_FILE_H

#include "core/home.h"

svmx_status svmx__file_open(const svmx_context *context, svmx__home *home, const char *path, size_t size,
                            unsigned flags);

/*
 * Claims a range of a buffer's home (see core/owner.h), and makes sure that touching it will raise no signal:
 * that it is there, and has blocks if it is written. Needs the lock.
 */
svmx_status svmx__file_admit(svmx__home *home, svmx__range range, bool writes);

/* Lets go of the pages that the host touched. They stay in the system's cache. */
void svmx__file_let_go(const svmx__home *home, svmx__range range);

void svmx__file_close(svmx__home *home);
svmx_status svmx__file_transfer(const svmx__home *home, svmx__range range, void *to, const void *from);

/* Hands what has been written to the file system. A flush also waits until it is durable. */
svmx_status svmx__file_commit(const svmx__home *home);
svmx_status svmx__file_flush(const svmx__home *home);

#endif
