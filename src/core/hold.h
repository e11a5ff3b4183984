/* Ranges that are in someone's hands between two calls. An access that would have to wait for one is refused.
 */
#ifndef SVMX_CORE_HOLD_H
#define SVMX_CORE_HOLD_H

#include "core/buffer.h"

typedef struct svmx__hold {
    enum {
        SVMX__HOLD_MAP,
        SVMX__HOLD_LEASE,
        SVMX__HOLD_APPEND /* not refused: the access joins the list first */
    } kind;
    svmx__buffer *buffer;
    svmx__request request; /* its range and mode; for a lease, its rule too */
    unsigned device;       /* of a lease */
    enum {
        SVMX__IN_CALL, /* a running call is opening it, or uses it for itself */
        SVMX__OPEN,
        SVMX__UNMAPPED
    } state;         /* of a map */
    bool mapped;     /* the storage's map at this pointer is this one's to close */
    svmx__link link; /* in the buffer's list */
} svmx__hold;

/*
 * Refuses a request by `device`, or SVMX_HOST, that clashes with a hold. Says SVMX__AGAIN after it has joined
 * an append list; `waits` tells whether the caller is going to wait anyway.
 */
svmx_status svmx__holds_check(svmx__buffer *buffer, const svmx__request *request, unsigned device,
                              bool waits);

/*
 * A map for another call's own use. It leaves a conflict or overflow for the user's next sync or map, and its
 * end leaves the user's maps at that pointer as they were. Both take the lock, and the second ignores NULL.
 */
svmx_status svmx__map_begin(svmx_context *context, const void *pointer, size_t size, svmx_access access,
                            svmx__hold **hold);
svmx_status svmx__map_end(svmx__hold *hold);

/* For a context that is closing with holds still open. */
void svmx__map_abandon(svmx__hold *hold);
void svmx__lease_abandon(svmx__hold *hold);

#endif
