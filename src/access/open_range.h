/* Ranges that are in someone's hands between two calls. An access that would have to wait for one is refused.
 */
#ifndef SVMX_ACCESS_OPEN_RANGE_H
#define SVMX_ACCESS_OPEN_RANGE_H

#include "memory/buffer.h"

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
        SVMX__UNTIL_USED /* a new buffer starts in it */
    } state;             /* of a map */
    bool mapped;         /* the storage's map at this pointer is this one's to close */
    size_t opens;        /* the user's maps at this pointer, which one hold stands for */
    svmx__node node;     /* among the buffer's */
} svmx__hold;

/* Enters a hold in its buffer's. Removing one that is not entered does nothing. */
void svmx__hold_add(svmx__hold *hold);
void svmx__hold_remove(svmx__hold *hold);

static inline svmx__hold *svmx__hold_of(svmx__node *node) {
    return node ? SVMX__OWNER(node, svmx__hold, node) : NULL;
}

/* One of a buffer's holds, or NULL. */
static inline svmx__hold *svmx__hold_any(const svmx__buffer *buffer) {
    return svmx__hold_of(buffer->holds[0].root ? buffer->holds[0].root : buffer->holds[1].root);
}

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

/* Closes the map that a buffer started in, if that is open. Needs the lock. */
svmx_status svmx__map_close_first(svmx__buffer *buffer);

/* For a context that is closing with holds still open. */
void svmx__map_abandon(svmx__hold *hold);
void svmx__lease_abandon(svmx__hold *hold);

#endif
