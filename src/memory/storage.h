/* The table of operations that a strategy supplies. Strategies only hold and move bytes. */
#ifndef SVMX_MEMORY_STORAGE_H
#define SVMX_MEMORY_STORAGE_H

#include "platform/hardware.h"
#include "schedule/hazard.h"

typedef struct svmx__storage svmx__storage;
typedef struct svmx__device svmx__device;

/*
 * One OpenCL memory object. OpenCL leaves it undefined to change an object in one queue while another queue
 * uses it, even at other bytes, so its hazard orders every command that touches it.
 */
typedef struct svmx__block {
    const svmx__storage *storage;
    svmx__device *device;
    size_t size;
    cl_mem memory; /* the block itself, or once it has been exposed, a buffer over `svm` */
    char *svm;
    bool fine;       /* the host may touch `svm` without a map */
    uint64_t serial; /* unique in its context; 0 for one that is not counted */
    bool superseded; /* it is dying because a newer replica took over */
    svmx__hazard hazard;
    struct svmx__views *views; /* from malloc(), or NULL; see views.h */
    svmx__link link;           /* among its device's spare or dying blocks */
} svmx__block;

/* NULL is ignored. */
static inline void svmx__block_touch(svmx__block *block, bool writes, svmx__deps *deps, svmx__task *task) {
    if (block)
        svmx__hazard_touch(&block->hazard, writes, deps, task);
}

/* A byte of a block. */
typedef struct svmx__address {
    svmx__block *block;
    size_t offset;
} svmx__address;

static inline svmx__address svmx__advance(svmx__address address, size_t bytes) {
    return (svmx__address){address.block, address.offset + bytes};
}

/* The devices of a context that is being made. */
typedef struct svmx__candidates {
    const svmx__device *devices;
    unsigned count;
    bool forced; /* the user asked for this strategy */
    bool one_context;
} svmx__candidates;

/* Calls that take a task enqueue one command on its queue, and set its event. */
struct svmx__storage {
    svmx_strategy id;
    const char *merit; /* why auto is content with it */
    bool svm;          /* its blocks are SVM allocations, which must suit every device of their cl_context */
    bool in_place;     /* every buffer is one block, which the host and all devices use at once */
    const svmx__storage *replicas; /* holds the replicas of its buffers */

    /* SVMX_OK, or why not. */
    svmx_status (*suits)(const svmx__candidates *candidates);
    /* What the driver does to its blocks in a cl_context of several devices, if that is bad; else NULL. */
    const char *(*shared_flaw)(const svmx__hardware *hardware);
    /* If any, called once the cl_contexts exist. Gives source and options for every program, or fails. */
    svmx_status (*prove)(const svmx__candidates *candidates, const char **prelude, const char **standard);

    /* A block with no serial number is a buffer's host memory. */
    svmx_status (*allocate)(svmx__block *block);
    void (*release)(svmx__block *block);
    /* If any, makes a driver that allocates lazily do it now. */
    svmx_status (*commit)(svmx__task *task, svmx__block *block);

    /* Whether a kernel's pointer can start there. */
    bool (*can_bind)(svmx__address address);
    /* Sets an argument. With a `size`, the kernel gets no more; release `*view` after the enqueue. */
    svmx_status (*bind)(cl_kernel kernel, cl_uint index, svmx__address address, size_t size, cl_mem *view);
    /* A reference to the cl_mem over the whole block, for the caller to release. */
    svmx_status (*expose)(svmx__block *block, cl_mem *memory);

    svmx_status (*upload)(svmx__task *task, svmx__address to, const void *from, size_t size);
    svmx_status (*download)(svmx__task *task, void *to, svmx__address from, size_t size);
    svmx_status (*copy)(svmx__task *task, svmx__address to, svmx__address from, size_t size);
    svmx_status (*fill)(svmx__task *task, svmx__address to, size_t size, const void *pattern, size_t period);
    /* If any, the sync points between which the host may touch a block at its own address. */
    svmx_status (*map)(svmx__task *task, svmx__address address, size_t size, svmx_access access);
    svmx_status (*unmap)(svmx__task *task, svmx__address address);
};

#endif
