/* Tasks in which the host's own threads move or fill a buffer's bytes. */
#ifndef SVMX_MEMORY_HOSTWORK_H
#define SVMX_MEMORY_HOSTWORK_H

#include "memory/buffer.h"

typedef struct svmx__hostwork {
    enum { SVMX__HOST_READ, SVMX__HOST_WRITE, SVMX__HOST_FILL } verb;
    svmx__buffer *buffer;
    svmx_box box;
    char *memory;     /* the other side of a read or a write */
    uint64_t pattern; /* of a fill */
    svmx__work_kind work;
    const char *reason;
    svmx_box layout; /* of as many bytes, in `memory`; with no width they are packed */
} svmx__hostwork;

/* Submits the work after `deps`. Much is shared among the workers; a little is done without waking one. */
svmx_status svmx__hostwork_submit(const svmx__hostwork *work, svmx__deps *deps, svmx__task *parent,
                                  svmx__task **task);

#endif
