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
/* Whether drivers take it as one command. */
bool svmx__rect_is_legal(const svmx__rect *rect);
/* The bytes of its rows, from an offset on one side, that lie before the next multiple of the pitch. */
static inline size_t svmx__rect_unwrapped(const svmx__rect *rect, size_t side, size_t offset) {
    return svmx__min(rect->width, rect->pitch[side] - offset % rect->pitch[side]);
}

/* Enqueues it. One of the ends may have no block, and is then `host`. */
svmx_status svmx__rect_copy(svmx__task *task, svmx__address to, svmx__address from, void *host,
                            const svmx__rect *rect);

#endif
