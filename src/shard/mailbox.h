/*
 * What sharded launches keep from one to the next, because building and allocating are slow. None of this is
 * called with the lock.
 */
#ifndef SVMX_SHARD_MAILBOX_H
#define SVMX_SHARD_MAILBOX_H

#include "memory/context.h"

enum { SVMX__COUNT_SENDS, SVMX__BIN_SENDS, SVMX__APPLY_SENDS, SVMX__SHARD_KERNELS };

enum { SVMX__OUTBOX, SVMX__SENT, SVMX__RECORDS, SVMX__TALLY, SVMX__BORDERS, SVMX__MAILBOX_PARTS };

/* The hidden buffers of one launch at a time. */
typedef struct svmx__mailbox {
    svmx__link link;
    unsigned device;
    svmx_kernel *const *kernels;
    void *parts[SVMX__MAILBOX_PARTS];
    size_t sizes[SVMX__MAILBOX_PARTS]; /* what each has room for */
    uint64_t *borders;                 /* what that part holds, or NULL */
    size_t borders_size;
} svmx__mailbox;

/* Lends a mailbox whose parts have at least these sizes. */
svmx_status svmx__mailbox_take(svmx_context *context, unsigned device, const size_t *sizes,
                               svmx__mailbox **taken);

/* Work on it may be in flight. NULL is ignored. */
void svmx__mailbox_return(svmx_context *context, svmx__mailbox *mailbox);

/* Fills that part, unless it holds the same already. */
svmx_status svmx__mailbox_set_borders(svmx_context *context, svmx__mailbox *mailbox, const uint64_t *borders,
                                      size_t size);

/* Zeroes a part, which moves nothing. */
svmx_status svmx__mailbox_clear(svmx_context *context, svmx__mailbox *mailbox, unsigned part);

#endif
