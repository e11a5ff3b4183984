/* Tasks that each make one call of a storage table. */
#ifndef SVMX_MEMORY_COMMAND_H
#define SVMX_MEMORY_COMMAND_H

#include "memory/context.h"
#include "memory/rect.h"

typedef struct svmx__command {
    enum { SVMX__UPLOAD, SVMX__DOWNLOAD, SVMX__COPY, SVMX__FILL, SVMX__MAP, SVMX__UNMAP, SVMX__COMMIT } verb;
    svmx__queue *queue;
    svmx__address at;   /* what it fills, maps, or copies to or from */
    svmx__address from; /* of a copy */
    void *host;         /* of an upload or a download */
    size_t size;
    uint64_t pattern;   /* of a fill, starting at `at`; see svmx__command_can_fill() */
    svmx_access access; /* of a map */
    svmx__task *map;    /* of an unmap, which does nothing if that failed; or NULL */
    struct svmx__buffer *buffer;
    const char *reason;
    svmx__rect rect; /* if it has rows, the shape of the `size` bytes of an upload, a download or a copy */
} svmx__command;

/* Submits a command after `deps`, as a child of a task that already holds its blocks. */
svmx_status svmx__command_child(const svmx__command *command, svmx__deps *deps, svmx__task *parent,
                                svmx__task **task);

/* Submits a command after `deps` and after all that would race with it on its blocks. */
svmx_status svmx__command_submit(const svmx__command *command, svmx__deps *deps, svmx__task **task);

/* Reports at once if the driver cannot back a new block. */
svmx_status svmx__command_commit(svmx__block *block);

/* OpenCL fills only with whole, aligned patterns. */
bool svmx__command_can_fill(size_t offset, size_t size, uint64_t pattern);

/* An 8-byte pattern as it reads from `offset` on. */
static inline uint64_t svmx__pattern_from(uint64_t pattern, size_t offset) {
    const unsigned shift = offset % 8 * 8;
    return shift ? pattern >> shift | pattern << (64 - shift) : pattern;
}

#endif
