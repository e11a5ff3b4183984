/*
 * Searches for a work-item that certainly does something. Cells that may hold one are halved down to single
 * points, and a witness is only ever taken from a point at which everything has been evaluated.
 */
#include "facts/cell.h"

#include <stdlib.h>

enum { MOST_CUTS = 4000, MOST_PIECES = 1 << 16 };

/* Where data decides an access, every point fails alike. */
enum { MOST_FAILED_POINTS = 8 };

typedef struct search {
    bool wants_byte;
    const svmx_box *allowed;
    size_t count;
    svmx__box_list touched;
    size_t pieces; /* that were compared */
    unsigned failed_points;
    svmx__witness *witness;
    bool found;
} search;

/* What is left of a box, to be compared with the allowed ones from `next` on. */
typedef struct remnant {
    search *s;
    size_t next;
    size_t *outside;
} remnant;

static bool is_allowed(remnant left, svmx_box box);

static bool check_piece(void *user, svmx_box piece, bool inside) {
    const remnant *left = user;
    return ++left->s->pieces < MOST_PIECES && (inside || is_allowed(*left, piece));
}

/* If not, gives a byte that is outside, unless it has run out of pieces. */
static bool is_allowed(remnant left, svmx_box box) {
    const svmx__range span = svmx__box_span(box);
    while (left.next < left.s->count && !svmx__overlap(span, svmx__box_span(left.s->allowed[left.next])))
        left.next++;
    if (left.next == left.s->count) {
        *left.outside = box.offset;
        return false;
    }
    /* Each box that it meets takes a level of the stack. */
    if ((left.s->pieces += 256) >= MOST_PIECES)
        return false;
    const bool allowed = svmx__box_cut(box, left.s->allowed[left.next++], check_piece, &left);
    left.s->pieces -= left.s->pieces < MOST_PIECES ? 256 : 0;
    return allowed;
}

static bool may_go_outside(search *s, const svmx__evaluator *e, const svmx__touch *touch, int64_t *byte) {
    const size_t most = svmx__min(SIZE_MAX / 2, (size_t)(SVMX__HUGE / 4 - 1));
    svmx__interval range;
    (void)svmx__form_range(&touch->offset, e->ranges, &range);
    *byte = range.low;
    if (range.low < 0 || (uint64_t)range.high >= most / 2)
        return touch->size.high != 0;
    bool exact = true;
    s->touched.count = 0;
    if (!svmx__touch_boxes(e, touch, most, &s->touched, &exact))
        return false;
    for (size_t i = 0, outside = 0; i < s->touched.count; i++) {
        if (!is_allowed((remnant){s, 0, &outside}, s->touched.each[i])) {
            *byte = (int64_t)outside;
            return s->pieces < MOST_PIECES;
        }
    }
    return false;
}

static bool is_point(const svmx__cell *cell) {
    for (uint32_t i = 0; i < cell->free_count; i++)
        if (cell->ranges[i].low != cell->ranges[i].high)
            return false;
    return true;
}

static svmx__next give_up_on_point(search *s) {
    return ++s->failed_points < MOST_FAILED_POINTS ? SVMX__GO_ON : SVMX__STOP;
}

static svmx__next inspect(void *user, const svmx__evaluator *e, const svmx__touch *touch) {
    search *s = user;
    int64_t byte = touch->offset.constant;
    if (e->cell->imagined || (!touch->certain && !touch->loose) ||
        (s->wants_byte && !svmx__form_is_free(&touch->offset) && !touch->loose) ||
        (s->wants_byte && !may_go_outside(s, e, touch, &byte)))
        return s->pieces >= MOST_PIECES               ? SVMX__STOP
               : !touch->certain && is_point(e->cell) ? give_up_on_point(s)
                                                      : SVMX__GO_ON;
    if (!is_point(e->cell))
        return SVMX__HALVE;
    const bool has_offset = touch->offset.count == 0;
    if (!touch->certain || touch->size.low <= 0 ||
        (s->wants_byte &&
         (!has_offset || touch->size.low != touch->size.high || touch->size.high >= SVMX__HUGE / 8)))
        return give_up_on_point(s);
    *s->witness = (svmx__witness){.has_offset = has_offset, .offset = has_offset ? byte : 0};
    for (unsigned d = 0; d < 3; d++)
        s->witness->id[d] = (size_t)svmx__evaluate_form(e, &e->cell->ids[d]).constant;
    s->found = true;
    return SVMX__STOP;
}

static bool find(const svmx__work *work, const svmx__site *site, search *s) {
    svmx__evaluator e;
    const bool ready = svmx__evaluator_init(&e, work);
    e.steps = work->steps ? *work->steps : 0;
    if (ready)
        (void)svmx__cells_visit(&e, site, MOST_CUTS, inspect, s);
    if (work->steps)
        *work->steps = e.steps;
    svmx__evaluator_free(&e);
    free(s->touched.each);
    return s->found;
}

bool svmx__facts_find_access(const svmx__work *work, const svmx__site *site, svmx__witness *witness) {
    return find(work, site, &(search){.witness = witness});
}

bool svmx__facts_find_outside(const svmx__work *work, const svmx__site *site, const svmx_box *boxes,
                              size_t count, svmx__witness *witness) {
    return find(work, site, &(search){true, boxes, count, .witness = witness});
}
