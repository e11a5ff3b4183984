/*
 * Notices: what svmx finds out after the call that caused it has returned, and that fails no data, such as a
 * conflict or an overflow. Each waits in the context until one call returns it. All calls here need the lock.
 */
#ifndef SVMX_MEMORY_NOTICE_H
#define SVMX_MEMORY_NOTICE_H

#include "memory/buffer.h"

/*
 * svmx__notice() for a fault in one or two ranges of addresses. While it waits, it also stands for later ones
 * with its status and `source`, which is an address in the buffer of the first range.
 */
void svmx__notice_about(svmx_context *context, svmx_status status, const void *source, svmx__range first,
                        svmx__range second);

/* Which notices a call returns, if none is about its range. */
typedef enum svmx__others {
    SVMX__NO_OTHERS,
    SVMX__OTHER_FAULTS, /* conflicts and overflows, since its data may have been computed from theirs */
    SVMX__ALL_OTHERS
} svmx__others;

/* Reports one notice, and forgets it. svmx's calls for its own purposes get none. */
svmx_status svmx__notice_take(const svmx__buffer *buffer, svmx__range range, svmx__others others);

/* For a buffer that is freed. Notices about it wait on, but no longer concern its addresses. */
void svmx__notices_detach(const svmx__buffer *buffer);

/* Prints the notices that wait, for a context that no call is left to return them from. */
void svmx__notices_print(svmx_context *context);

/* Prints the current message. Needs no lock. */
void svmx__print_message(void);

#endif
