/* A buffer's host memory. Each kind of it is a table of properties and operations. */
#ifndef SVMX_MEMORY_HOST_H
#define SVMX_MEMORY_HOST_H

#include "base/box.h"
#include "memory/storage.h"

typedef struct svmx__host_kind svmx__host_kind;

typedef struct svmx__host_memory {
    const svmx__host_kind *kind;
    char *base;  /* the user's address */
    char *bytes; /* svmx's own. Checking mode makes it a second view, so that it can protect the first */
    size_t size;
    svmx__block *block;      /* if it is used in place */
    size_t charge;           /* the bytes that it takes of each device's budget */
    struct svmx__slab *slab; /* if it shares its mapping or its block with other buffers */
    size_t offset;           /* in that */
    int file;
    char *path;
    struct svmx__unwritten *unwritten;
    struct svmx__pins *pins;
    struct svmx__owner *owner; /* its claims against other owners of its bytes */
} svmx__host_memory;

/* Any operation may be NULL. Those that take a buffer need the lock, as does `close`. */
struct svmx__host_kind {
    bool users;      /* the bytes are the user's, so they are written back and outlive the buffer */
    bool zeroed;     /* it starts as zeros */
    bool on_disk;    /* svmx and the drivers reach it only by `read`, `write` and `fill`, which are slow */
    bool in_place;   /* devices use its block, and need no replicas */
    bool one_writer; /* while the host or a device writes any of it, no other device may use any of it */
    bool needs_maps; /* the host may touch it only between its storage's map and unmap */

    void (*close)(svmx_context *context, svmx__host_memory *host);
    void (*expect)(void *memory, size_t size);
    /* Makes sure that touching a range will raise no signal. */
    svmx_status (*admit)(const svmx__host_memory *host, svmx__range range, bool writes);
    /* A map of a range has been added to the buffer's open ranges, or removed from them. */
    svmx_status (*map_opened)(struct svmx__buffer *buffer, svmx__range range);
    svmx_status (*map_closed)(struct svmx__buffer *buffer, svmx__range range);

    /* In place of loads and stores. Bytes that cannot be written yet may be kept as unwritten. */
    svmx_status (*read)(const svmx__host_memory *host, svmx__range range, void *to);
    svmx_status (*write)(const svmx__host_memory *host, svmx__range range, const void *from);
    svmx_status (*fill)(const svmx__host_memory *host, svmx__range range, uint64_t pattern);
    svmx_status (*settle)(const svmx__host_memory *host, svmx__range range, bool discards);
    bool (*has_unwritten)(const svmx__host_memory *host);
    /* Hands all data to the file system. */
    svmx_status (*commit)(const svmx__host_memory *host);
    /* Waits until a range is durable. */
    svmx_status (*flush)(const svmx__host_memory *host, svmx__range range);
};

extern const svmx__host_kind svmx__host_registered, svmx__host_file;

/* Anonymous memory. Needs the lock. */
svmx_status svmx__host_open(svmx_context *context, svmx__host_memory *host, size_t size);

/* SVM of the context's strategy. If `alone`, it has an allocation of its own. Needs the lock. */
svmx_status svmx__host_open_svm(svmx_context *context, svmx__host_memory *host, size_t size, bool alone);

/* `flags` are those of svmx_open(). */
svmx_status svmx__host_open_file(const svmx_context *context, svmx__host_memory *host, const char *path,
                                 size_t size, unsigned flags);

/* Needs the lock. The calls below do not. */
void svmx__host_close(svmx_context *context, svmx__host_memory *host);

/* Says that all of a range is about to be touched, so that it may have huge pages. */
void svmx__host_expect(const svmx__host_memory *host, svmx__range range);

static inline void svmx__host_expect_box(const svmx__host_memory *host, svmx_box box) {
    if (svmx__box_is_run(box))
        svmx__host_expect(host, svmx__box_span(box));
}

svmx_status svmx__host_read(const svmx__host_memory *host, svmx__range range, void *to);
svmx_status svmx__host_write(const svmx__host_memory *host, svmx__range range, const void *from);
svmx_status svmx__host_fill(const svmx__host_memory *host, svmx__range range, uint64_t pattern);

/* Writes a range's unwritten bytes, or `discards` them. Only then does the user's address show the range. */
static inline svmx_status svmx__host_settle(const svmx__host_memory *host, svmx__range range, bool discards) {
    return host->kind->settle ? host->kind->settle(host, range, discards) : SVMX_OK;
}

#endif
