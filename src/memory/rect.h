/* Rectangular copies: one command for all rows of a box. */
#ifndef SVMX_MEMORY_RECT_H
#define SVMX_MEMORY_RECT_H

#include "base/box.h"
#include "memory/storage.h"

/* The shape of a copy. Each pair has the target's, and then the source's. */
typedef struct svmx__rect {
    size_t width, rows, planes;
    size_t pitch[2], plane_pitch[2];
} svmx__rect;

/* A box that has its own shape on each side, unless that is `packed`. It has no rows for a run. */
svmx__rect svmx__rect_of(svmx_box box, bool target_packed, bool source_packed);

typedef struct svmx__rect_copy {
    svmx__rect rect;
    svmx__address ends[2]; /* one may have no block, and is then `host` */
    char *host;
} svmx__rect_copy;

/* If some driver would not take a copy as one command, moves a part of it to `first`, and returns true. */
bool svmx__rect_divide(svmx__rect_copy *rest, svmx__rect_copy *first);
svmx_status svmx__rect_enqueue(svmx__task *task, svmx__rect_copy copy);

#endif
