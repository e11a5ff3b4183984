/* A buffer's host memory. */
#ifndef SVMX_MEMORY_HOST_H
#define SVMX_MEMORY_HOST_H

#include "memory/storage.h"

typedef struct svmx__host_memory {
    enum {
        SVMX__HOST_MAPPED, /* anonymous memory */
        SVMX__HOST_SVM,    /* a block, which devices use in place */
        SVMX__HOST_REGISTERED,
        SVMX__HOST_FILE
    } kind;
    char *base;  /* the user's address */
    char *bytes; /* svmx's own. Checking mode makes it a second view, so that it can protect the first */
    size_t size;
    svmx__block *block;
    struct svmx__slab *slab; /* if it shares its mapping or its block with other host memories */
    size_t offset;           /* in that */
    int file;
    char *path;
    struct svmx__unwritten *unwritten;
    struct svmx__pins *pins;
    struct svmx__owner *owner; /* what it holds against other owners of its bytes */
} svmx__host_memory;

svmx_status svmx__host_map(svmx_context *context, svmx__host_memory *host, size_t size);

/* In the SVM of the context's strategy. If `alone`, it has an allocation of its own. */
svmx_status svmx__host_share(svmx_context *context, svmx__host_memory *host, size_t size, bool alone);
void svmx__host_close(svmx_context *context, svmx__host_memory *host);

/* Whether the host may touch it only between a storage's map and unmap. Devices then take turns to write. */
static inline bool svmx__host_needs_maps(const svmx__host_memory *host) {
    return host->block && host->block->storage->map;
}

/* Says that all of a range is about to be touched, so that it may have huge pages. */
void svmx__host_expect(const svmx__host_memory *host, svmx__range range);

/* These three need no lock. */
svmx_status svmx__host_read(const svmx__host_memory *host, svmx__range range, void *to);
svmx_status svmx__host_write(const svmx__host_memory *host, svmx__range range, const void *from);
svmx_status svmx__host_fill(const svmx__host_memory *host, svmx__range range, uint64_t pattern);

#endif
