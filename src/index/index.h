/* What a context needs of reads by index. */
#ifndef SVMX_INDEX_INDEX_H
#define SVMX_INDEX_INDEX_H

#include "memory/buffer.h"

/* These two keep the lists that name a buffer true. They need the lock. */
void svmx__index_changed(svmx__buffer *buffer, svmx__range range);
void svmx__index_removed(svmx__buffer *buffer);

/* Call it before the context's buffers are freed, without the lock. */
void svmx__index_release(svmx_context *context);

#endif
