/*
 * Keeps two buffers from using the same bytes, unless both only read them. Each has replicas that the other
 * does not know of, so one of them would read stale data or undo the other's changes.
 *
 * A buffer claims bytes when it first uses them, and holds them until it is freed or gives them up. Within
 * the process, one table has all owners. Between processes, a file's claims are locks on it.
 */
#ifndef SVMX_MEMORY_OWNER_H
#define SVMX_MEMORY_OWNER_H

#include "memory/buffer.h"
#include "os/mappings.h"

/* These two are for host memory that is not a buffer's yet, and need no lock. */

/* Refuses registered memory that is not mapped. */
svmx_status svmx__owner_of_memory(svmx__host_memory *host);

/* Refuses a file that `truncates` if another owner holds any of it. */
svmx_status svmx__owner_of_file(const svmx_context *context, svmx__host_memory *host, svmx__file_id file,
                                bool truncates);

/* The rest need the context's lock. */

/* Refuses bytes that another owner holds, or registered memory that does not allow the access. */
svmx_status svmx__owner_claim(svmx__buffer *buffer, svmx__range range, bool writes);

/* Whether no other buffer, here or in another process, could claim any of its bytes now. */
bool svmx__owner_is_alone(const svmx__host_memory *host);
/* Holds a range only for reading from now on, or not at all. The host's copy must be current there. */
void svmx__owner_reduce(svmx__buffer *buffer, svmx__range range, bool still_reads);

/* Whether it has ever claimed a byte for writing. */
bool svmx__owner_has_written(const svmx__host_memory *host);

/* Ends all its claims. It may be called again. */
void svmx__owner_close(svmx__host_memory *host);

#endif
