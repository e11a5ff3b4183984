/*
 * Images over a range. A device keeps each one as a copy of its own view of the range: it is refreshed before
 * a kernel if it is stale, and stored back after a kernel that may have written it. All of this needs the
 * lock.
 */
#ifndef SVMX_LAUNCH_IMAGE_H
#define SVMX_LAUNCH_IMAGE_H

#include "launch/kind.h"

/* Whether nobody knows if the kernel writes an image. Its footprint is a read. */
static inline bool svmx__image_is_unsure(const svmx__operand *operand) {
    return operand->kind == &svmx__kind_image && operand->parameter->image == SVMX__MAY_WRITE;
}

/*
 * What storing a written image does to its range. That is a store of whole pixels if other devices run the
 * same launch and the range can be merged. Else it is a write, so they take turns.
 */
svmx__footprint svmx__image_output(const svmx__operand *image);

/* Gives the image of a range, stamped, and good for `use` by a kernel. It may say SVMX__AGAIN. */
svmx_status svmx__image_find(svmx__device *device, const svmx_image_format *format, const svmx__use *use,
                             bool writable, svmx__replica **image);

/* Makes the image current. It may say SVMX__AGAIN. */
svmx_status svmx__image_refresh(svmx__replica *image, const svmx__use *use, bool tight);

/* Queues the copy of an image into a prepared use. It follows `*last` in its queue, and takes its place. */
svmx_status svmx__image_store(svmx__replica *image, const svmx__use *use, svmx__task **last);

/* An image's pixels before and after a kernel that must not write them, and might. */
typedef struct svmx__watch svmx__watch;

/* Call this before the kernel is queued. */
svmx_status svmx__watch_begin(svmx__replica *image, svmx__queue *queue, svmx__watch **watch);

/* Gives a task that fails if the kernel, now queued, changes a pixel. */
svmx_status svmx__watch_end(svmx__watch *watch, const svmx__task *kernel, size_t argument,
                            svmx__task **verdict);

/* NULL is ignored. */
void svmx__watch_release(svmx__watch *watch);

static inline void svmx__image_region(const svmx_image_format *format, size_t region[3]) {
    region[0] = format->width;
    region[1] = svmx__max(format->height, 1);
    region[2] = svmx__max(format->depth, 1);
}

#endif
