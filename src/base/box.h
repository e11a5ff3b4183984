/*
 * Boxes: planes of rows of bytes. Inside the library a box is always in normal form. Its counts are at least
 * 1, its rows and planes lie in order and do not overlap, and it has no more dimensions than it needs.
 *
 *   run   a box of one row
 *   span  the range from a box's first byte to its last
 *   slab  one plane of a box, or one row if it has only one plane
 */
#ifndef SVMX_BASE_BOX_H
#define SVMX_BASE_BOX_H

#include "base/base.h"

#include <svmx.h>

static inline svmx_box svmx__box_of(svmx__range range) {
    return (svmx_box){range.begin, svmx__length(range), 1, 0, 1, 0};
}

static inline bool svmx__box_is_run(svmx_box box) {
    return box.rows == 1;
}

static inline size_t svmx__box_bytes(svmx_box box) {
    return box.width * box.rows * box.planes;
}

static inline svmx__range svmx__box_span(svmx_box box) {
    return (svmx__range){box.offset, box.offset + (box.planes - 1) * box.plane_pitch +
                                         (box.rows - 1) * box.pitch + box.width};
}

static inline svmx_box svmx__box_moved(svmx_box box, size_t by) {
    box.offset += by;
    return box;
}

/* Whether a box is whole elements, of an array that has one at `origin`. */
static inline bool svmx__box_is_aligned(svmx_box box, size_t origin, size_t element) {
    return box.offset % element == origin % element && box.width % element == 0 && box.pitch % element == 0 &&
           box.plane_pitch % element == 0;
}

/* Gives the normal form of a box that is in order, and has no count of 0. */
svmx_box svmx__box_normal(svmx_box box);

/*
 * The largest box of at most `most` bytes that follows the first `done` bytes of a box. With SIZE_MAX, at
 * most three of them make up the rest.
 */
svmx_box svmx__box_piece(svmx_box box, size_t done, size_t most);
/* The rest of the row that follows the first `done` bytes of a box. */
svmx__range svmx__box_row(svmx_box box, size_t done);

/* Returns false to stop. */
typedef bool (*svmx__box_visitor)(void *user, svmx_box piece, bool inside);
/*
 * Cuts a box into pieces that each lie inside `by`, or outside it, and tells whether it visited them all.
 * There are few, unless neither's pitch divides the other's.
 */
bool svmx__box_cut(svmx_box box, svmx_box by, svmx__box_visitor visit, void *user);

bool svmx__box_overlap(svmx_box a, svmx_box b);
bool svmx__box_covers(svmx_box outer, svmx_box inner);
/* The number of bytes that both have. */
size_t svmx__box_common(svmx_box a, svmx_box b);
/* Extends `*box` by one that goes on where it ends in some dimension, if that makes a box. */
bool svmx__box_join(svmx_box *box, svmx_box next);

/* Some bytes of a span: boxes in order of their offsets, which count from its first byte. They may overlap.
 * No boxes stand for all of it. */
typedef struct svmx__boxes {
    const svmx_box *each;
    size_t count;
} svmx__boxes;

static inline svmx_box svmx__boxes_at(svmx__range span, svmx__boxes boxes, size_t i) {
    return boxes.count ? svmx__box_moved(boxes.each[i], span.begin) : svmx__box_of(span);
}

/* Visits the boxes of a span that is not empty, with offsets that count as the span's do. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that it declares */
#define SVMX__EACH_BOX(box, span, boxes)                                                   \
    for (size_t box##_index = 0; box##_index < svmx__max((boxes).count, 1); box##_index++) \
        for (svmx_box box = svmx__boxes_at(span, boxes, box##_index); box.rows; box.rows = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether two such sets share a byte. */
bool svmx__boxes_overlap(svmx__range a, svmx__boxes in_a, svmx__range b, svmx__boxes in_b);

/* Boxes as they are collected. It starts as {0}; free `each`. */
typedef struct svmx__box_list {
    svmx_box *each;
    size_t count, capacity;
} svmx__box_list;

/* Returns false if there is no memory. */
bool svmx__box_list_add(svmx__box_list *list, svmx_box box);
/* Frees an array of lists, which may be NULL. */
void svmx__box_lists_free(svmx__box_list *lists, size_t count);
/*
 * Sorts the boxes, joins what it can, and moves them to count from their span, which it gives. The result is
 * good until the list changes.
 */
svmx__boxes svmx__box_list_finish(svmx__box_list *list, svmx__range *span);

#endif
