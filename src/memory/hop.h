/*
 * A hop is a short transfer between two devices: a download to a slot of its own, and an upload, both planned
 * at once. Neither device waits for the other's half, so both can sit in the queues of the kernels.
 *
 * Iterative programs ask for the same bytes after the same kernel each time. Once a hop has shown that, its
 * download goes right behind the kernel, before anybody asks.
 *
 * No other queue may touch a block while a kernel writes it. So that a longer early hop can cross the bus
 * during the kernels, it goes through a side block on each device. All of this needs the lock.
 */
#ifndef SVMX_MEMORY_HOP_H
#define SVMX_MEMORY_HOP_H

#include "directory/directory.h"
#include "memory/staging.h"

enum { SVMX__HOPS = 16 /* that a device remembers sending */ };

typedef struct svmx__hop {
    svmx__slot *slot;            /* or NULL */
    struct svmx__buffer *buffer; /* or NULL */
    svmx__link link;             /* among its buffer's */
    svmx_box box;
    uint64_t stamp;
    const void *writer,
        *expected;            /* kernels: the last that wrote the box; the last whose bytes were asked for */
    unsigned repeats, misses; /* of that, in a row; early downloads that nobody wanted */
    svmx__task *early;        /* brings the box's present bytes to the slot; or NULL */
    unsigned source;          /* the device */
    bool recurs;              /* it has been made more than once, and so keeps its slot */
    bool asked;               /* since the box last changed */
} svmx__hop;

/* A device's side blocks for one direction: one for each edge of a share. */
typedef struct svmx__sides {
    svmx__block *blocks[2]; /* or NULL */
    unsigned next;
} svmx__sides;

/* The queue for a short command on a block: the kernels', unless it would wait there for one that it need
 * not. */
svmx__queue *svmx__hop_queue(const svmx__block *block, bool writes);

/* Queues a hop, after `deps`. If it has no slot to spare, it leaves those as they are, and `*task` NULL. */
svmx_status svmx__hop_copy(struct svmx__buffer *buffer, svmx_box box, svmx__address from, svmx__address to,
                           const char *reason, svmx__deps *deps, svmx__task **task);

/* Makes `*side` a block of at least that size, if the device has room to spare. */
bool svmx__side_fit(svmx__block **side, svmx__device *device, const svmx__storage *storage, size_t size);

/* A range has changed. */
void svmx__hops_changed(struct svmx__buffer *buffer, svmx__range range);

/* Whether other devices are expected to ask for any of a device's write, after that kernel, and would gain by
 * having it sooner. */
bool svmx__hops_expect(const struct svmx__buffer *buffer, const svmx__request *write, const void *kernel);

/* That write has been committed, with this task. Starts the downloads that are expected. */
void svmx__hops_start(struct svmx__buffer *buffer, const svmx__request *write, const void *kernel,
                      svmx__task *task);

/* Frees a device's side blocks, and its inbox. */
void svmx__hops_trim(svmx__device *device);

/* For a buffer that is freed, and for a device that is closing. */
void svmx__hops_forget(struct svmx__buffer *buffer);
void svmx__hops_clear(svmx__device *device);

#endif
