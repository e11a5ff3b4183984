/* Host memories that are files. */
#ifndef SVMX_MEMORY_FILE_H
#define SVMX_MEMORY_FILE_H

#include "memory/host.h"

svmx_status svmx__file_open(const svmx_context *context, svmx__host_memory *host, const char *path,
                            size_t size, unsigned flags);
void svmx__file_close(svmx__host_memory *host);

/* What the file does not take is kept as unwritten bytes if there is room, and the write then succeeds. */
svmx_status svmx__file_write(const svmx__host_memory *host, svmx__range range, const void *from);
svmx_status svmx__file_fill(const svmx__host_memory *host, svmx__range range, uint64_t pattern);
svmx_status svmx__file_read(const svmx__host_memory *host, svmx__range range, void *to);

/* Waits until a range is durable. */
svmx_status svmx__file_flush(const svmx__host_memory *host, svmx__range range);

/* The rest take any home. */

/*
 * Claims a range of a buffer's home (see memory/owner.h), and makes sure that touching it will raise no
 * signal: that it is there, and has blocks if it is written. Needs the lock.
 */
svmx_status svmx__file_admit(svmx__host_memory *host, svmx__range range, bool writes);

/* Lets go of the pages that the host touched. They stay in the system's cache. */
void svmx__file_let_go(const svmx__host_memory *host, svmx__range range);

/* Tries to write the unwritten bytes of a range. The mapping shows the range only once that has succeeded. */
svmx_status svmx__file_retry(const svmx__host_memory *host, svmx__range range);

/* Forgets the unwritten bytes of a range that is about to be overwritten. */
svmx_status svmx__file_discard(const svmx__host_memory *host, svmx__range range);

/* Whether any bytes are unwritten. */
bool svmx__file_lacks_data(const svmx__host_memory *host);

/* Hands all of host memory's data to the file system. */
svmx_status svmx__file_commit(const svmx__host_memory *host);

#endif
