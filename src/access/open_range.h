/* Maps, leases and append lists that stay open between calls. An access that clashes with one is refused. */
#ifndef SVMX_ACCESS_OPEN_RANGE_H
#define SVMX_ACCESS_OPEN_RANGE_H

#include "memory/buffer.h"

typedef struct svmx__open_range {
    enum {
        SVMX__BY_MAP,
        SVMX__BY_LEASE,
        SVMX__BY_APPEND /* not refused: the access joins the list first */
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
    size_t opens;        /* the user's maps at this pointer, which this one stands for */
    svmx__node node;     /* among the buffer's */
} svmx__open_range;

/* Removing one that was never added does nothing. */
void svmx__open_range_add(svmx__open_range *open);
void svmx__open_range_remove(svmx__open_range *open);

static inline svmx__open_range *svmx__open_range_of(svmx__node *node) {
    return node ? SVMX__OWNER(node, svmx__open_range, node) : NULL;
}

/* One of a buffer's open ranges, or NULL. */
static inline svmx__open_range *svmx__open_range_any(const svmx__buffer *buffer) {
    return svmx__open_range_of(buffer->open_ranges[0].root ? buffer->open_ranges[0].root
                                                           : buffer->open_ranges[1].root);
}

/*
 * Refuses a request by `device`, or SVMX_HOST, that clashes with an open range. Says SVMX__AGAIN after it has
 * joined an append list; `waits` tells whether the caller is going to wait anyway.
 */
svmx_status svmx__open_ranges_check(svmx__buffer *buffer, const svmx__request *request, unsigned device,
                                    bool waits);

/*
 * A map for another call's own use. It leaves a conflict or overflow for the user's next sync or map, and its
 * end leaves the user's maps at that pointer as they were. Both take the lock, and the second ignores NULL.
 */
svmx_status svmx__map_begin(svmx_context *context, const void *pointer, size_t size, svmx_access access,
                            svmx__open_range **mapping);
svmx_status svmx__map_end(svmx__open_range *mapping);

/* Closes the map that a buffer started in, if that is open. Needs the lock. */
svmx_status svmx__map_close_first(svmx__buffer *buffer);

/* For a context that is closing with ranges still open. */
void svmx__map_abandon(svmx__open_range *mapping);
void svmx__lease_abandon(svmx__open_range *opened);

#endif
