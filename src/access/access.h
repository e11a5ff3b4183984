/*
 * An access: the ranges that one launch, map or copy touches on one device or on the host. This gives them
 * memory, and takes them through the directory's three steps. All of it needs the lock.
 */
#ifndef SVMX_ACCESS_ACCESS_H
#define SVMX_ACCESS_ACCESS_H

#include "access/open_range.h"
#include "memory/replica.h"

typedef struct svmx__use {
    svmx__buffer *buffer;
    svmx__request request;
    svmx__range reach;  /* the range that was named. A kernel's pointer is its first byte */
    bool bound;         /* there is such a pointer */
    bool exact;         /* it needs a replica of its own */
    bool partial;       /* it touches a part of `reach`, and its device should hold little more */
    bool staggered;     /* it shares its replica with a pointer to another address */
    size_t start;       /* of the replica that a pointer needs: `reach.begin`, unless the kernel shifts it */
    svmx__range spare;  /* worth having in the same replica, if there is room */
    svmx__range shared; /* if not empty, the span of uses that overlap, and so need one replica */
} svmx__use;

typedef struct svmx__access {
    svmx_context *context;
    unsigned device; /* or SVMX_HOST */
    svmx__use *uses;
    size_t count;
    size_t extra; /* bytes of the device that the caller needs besides */
    bool waits;   /* the caller is going to wait for it */
    bool tight;   /* the device has been cleared for it. Keep this from one attempt to the next */
} svmx__access;

/* Finds a range's buffer, and refuses to write one that is read-only. */
svmx_status svmx__use_init(svmx_context *context, const void *pointer, size_t size, svmx__mode mode,
                           const char *reason, svmx__use *use);

/* Whether a device makes a use in host memory itself, with no replica. */
bool svmx__use_in_place(const svmx__use *use);

/* Where a prepared use's first byte of `reach` is on the device. */
svmx__address svmx__use_address(const svmx__use *use);

/* Starts an attempt. Replicas that are stamped from here on stay until the next one. */
static inline void svmx__access_begin(svmx_context *context) {
    context->clock++;
    context->before_access = context->scheduler.submitted;
}

/* Checks open ranges, places replicas and starts transfers. May say SVMX__AGAIN. No range may be empty. */
svmx_status svmx__access_prepare(svmx__access *access);

/* Refuses an access by a device that no eviction could make room for, and does nothing else. */
svmx_status svmx__access_fits(svmx__access *access);

/* If a device had no room, clears it once and says SVMX__AGAIN. Any other status passes through. */
svmx_status svmx__access_retry(svmx__access *access, svmx_status status);

/* svmx__access_begin(), svmx__access_prepare() and svmx__access_retry(), for a caller with no other needs. */
svmx_status svmx__access_open(svmx__access *access);

void svmx__access_gather(svmx__access *access, svmx__deps *deps);
void svmx__access_commit(svmx__access *access, svmx__task *task);

/* Marks the images of a range, and the lists that name it, as out of date. */
void svmx__access_changed(svmx__buffer *buffer, svmx__range range);

/* Refuses a size, or flags outside `allowed`, that no buffer of `call` can have. Needs no lock. */
svmx_status svmx__check_request(size_t size, unsigned flags, unsigned allowed, const char *call);

/* svmx_alloc(), which also takes SVMX__ALLOC_HIDDEN. It takes the lock itself. */
svmx_status svmx__alloc(svmx_context *context, size_t size, unsigned flags, void **pointer);

/* Waits for all work, saves what belongs to the user, and removes every buffer. */
void svmx__buffers_free_all(svmx_context *context);

#endif
