/* Turns what sites do in cells into boxes. */
#include "facts/cell.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_CUTS = 400, /* for one site */
    MOST_BOXES = 512 /* for one parameter; more become their span */
};

/* Copies of a run, at up to two strides. It may lie anywhere, and its copies are in order. */
typedef struct lattice {
    int64_t offset, width;
    unsigned levels;
    int64_t counts[2], strides[2];
} lattice;

static int64_t length_of(const lattice *it) {
    int64_t length = it->width;
    for (unsigned i = 0; i < it->levels; i++)
        length += (it->counts[i] - 1) * it->strides[i];
    return length;
}

/* Fills the gaps of the lowest level. */
static void fill(lattice *it) {
    it->width += (it->counts[0] - 1) * it->strides[0];
    it->counts[0] = it->counts[1];
    it->strides[0] = it->strides[1];
    it->levels--;
}

/* Makes `count` copies of it, at a stride that is no less than its own. */
static void repeat(lattice *it, int64_t count, int64_t stride, bool *exact) {
    for (;; fill(it), *exact = false) {
        const unsigned top = it->levels - 1;
        if (it->levels == 0 && stride <= it->width) {
            it->width += (count - 1) * stride;
            return;
        }
        if (it->levels > 0 && stride % it->strides[top] == 0 &&
            stride / it->strides[top] <= it->counts[top]) {
            it->counts[top] += (count - 1) * (stride / it->strides[top]);
            return;
        }
        if (it->levels < 2 && stride >= length_of(it)) {
            it->counts[it->levels] = count;
            it->strides[it->levels++] = stride;
            return;
        }
    }
}

static bool add_clipped(lattice it, int64_t size, svmx__box_list *list) {
    const int64_t end = it.offset + length_of(&it);
    if (end <= 0 || it.offset >= size)
        return true;
    if (it.levels == 0) {
        const svmx__range run = {(size_t)(it.offset > 0 ? it.offset : 0), (size_t)(end < size ? end : size)};
        return svmx__box_list_add(list, svmx__box_of(run));
    }
    if (it.offset >= 0 && end <= size) {
        const bool deep = it.levels == 2;
        const svmx_box box = {(size_t)it.offset,
                              (size_t)it.width,
                              (size_t)it.counts[0],
                              (size_t)it.strides[0],
                              deep ? (size_t)it.counts[1] : 1,
                              deep ? (size_t)it.strides[1] : 0};
        return svmx__box_list_add(list, svmx__box_normal(box));
    }
    /* The slabs from `first` to `last` are wholly inside, and only one on each side can be partly so. */
    lattice slab = it;
    const unsigned top = --slab.levels;
    const int64_t stride = it.strides[top];
    const int64_t first = it.offset < 0 ? -svmx__floor_divide(it.offset, stride) : 0;
    int64_t last = svmx__floor_divide(size - it.offset - length_of(&slab), stride);
    last = last < it.counts[top] ? last : it.counts[top] - 1;
    const int64_t edges[] = {first - 1, last < first ? first : last + 1};
    for (unsigned i = 0; i < 2; i++) {
        slab.offset = it.offset + edges[i] * stride;
        if (edges[i] >= 0 && edges[i] < it.counts[top] && !add_clipped(slab, size, list))
            return false;
    }
    it.offset += first * stride;
    it.counts[top] = last - first + 1;
    return last < first || add_clipped(it, size, list);
}

bool svmx__touch_boxes(const svmx__evaluator *e, const svmx__touch *touch, size_t size, svmx__box_list *list,
                       bool *exact) {
    const svmx__form *offset = &touch->offset;
    svmx__interval range;
    *exact &= touch->certain && svmx__form_is_free(offset) && touch->size.low == touch->size.high;
    if (size == 0 || (touch->size.low == 0 && touch->size.high == 0))
        return true;
    /* A quarter, so that no sum below overflows. */
    const int64_t most = SVMX__HUGE / 4;
    if (!svmx__form_range(offset, e->ranges, &range) || range.low < -most || range.high > most ||
        touch->size.low < 0 || touch->size.high > most || (uint64_t)size > (uint64_t)most) {
        *exact = false;
        return svmx__box_list_add(list, svmx__box_of((svmx__range){0, size}));
    }
    lattice it = {range.low, touch->size.high};
    for (svmx__form left = *offset; left.count > 0;) {
        uint32_t next = 0;
        for (uint32_t i = 1; i < left.count; i++)
            next = imaxabs(left.factors[i]) < imaxabs(left.factors[next]) ? i : next;
        const svmx__interval of = e->ranges[left.variables[next]];
        if (of.low < of.high)
            repeat(&it, of.high - of.low + 1, imaxabs(left.factors[next]), exact);
        (void)svmx__form_add_term(&left, left.variables[next], -left.factors[next]);
    }
    return add_clipped(it, (int64_t)size, list);
}

typedef struct collection {
    size_t size;
    bool plain;             /* the site is no atomic, which might write nothing */
    svmx__box_list certain; /* every byte of these is touched */
    svmx__box_list possible;
    svmx__box_list latest;
    bool failed, whole;
} collection;

/* It may say no wrongly: boxes whose strides differ could take a step for each row to compare. */
static bool covers(svmx_box outer, svmx_box inner) {
    const bool alike =
        svmx__box_is_run(inner) ||
        (outer.pitch == inner.pitch && (inner.planes == 1 || outer.plane_pitch == inner.plane_pitch));
    return (svmx__box_is_run(outer) || alike) && svmx__box_covers(outer, inner);
}

static bool add_unless_covered(svmx__box_list *list, svmx_box box) {
    for (size_t i = list->count; i-- > 0 && i + 8 >= list->count;)
        if (covers(list->each[i], box))
            return true;
    return svmx__box_list_add(list, box);
}

static svmx__next collect(void *user, const svmx__evaluator *e, const svmx__touch *touch) {
    collection *all = user;
    bool exact = all->plain;
    all->latest.count = 0;
    all->failed = !svmx__touch_boxes(e, touch, all->size, &all->latest, &exact);
    for (size_t i = 0; i < all->latest.count && !all->failed; i++) {
        all->failed = !add_unless_covered(exact ? &all->certain : &all->possible, all->latest.each[i]);
        all->whole |= exact && svmx__box_bytes(all->latest.each[i]) == all->size;
    }
    return all->failed || all->whole ? SVMX__STOP : SVMX__GO_ON;
}

/* Sorts and joins a list's boxes, and leaves their offsets as they were. */
static svmx__range tidy(svmx__box_list *list) {
    svmx__range span;
    (void)svmx__box_list_finish(list, &span);
    for (size_t i = 0; i < list->count; i++)
        list->each[i].offset += span.begin;
    return span;
}

static bool is_covered(const svmx__box_list *list, svmx_box box) {
    for (size_t i = 0; i < list->count; i++)
        if (covers(list->each[i], box))
            return true;
    return false;
}

static bool hand_over(collection *all, svmx__box_list *list, bool *exact) {
    const svmx__range span = svmx__hull(tidy(&all->certain), tidy(&all->possible));
    *exact = all->certain.count + all->possible.count <= MOST_BOXES;
    if (!*exact)
        return svmx__box_list_add(list, svmx__box_of(span));
    for (size_t i = 0; i < all->possible.count; i++) {
        if (is_covered(&all->certain, all->possible.each[i]))
            continue;
        *exact = false;
        if (!svmx__box_list_add(list, all->possible.each[i]))
            return false;
    }
    for (size_t i = 0; i < all->certain.count; i++)
        if (!svmx__box_list_add(list, all->certain.each[i]))
            return false;
    return true;
}

static bool repeats_earlier(const svmx__site *sites, uint32_t index, unsigned kinds) {
    const svmx__site *site = &sites[index];
    for (uint32_t i = index; i-- > 0 && i + 16 >= index;)
        if (sites[i].kind & kinds && sites[i].kind != SVMX__ATOMICS && sites[i].offset == site->offset &&
            sites[i].size == site->size && sites[i].guard == site->guard && sites[i].loop == site->loop)
            return true;
    return false;
}

bool svmx__facts_boxes(const svmx__work *work, uint32_t parameter, unsigned kinds, size_t size,
                       svmx__box_list *list, bool *exact) {
    const svmx__parameter_facts *facts = &work->kernel->parameters[parameter];
    bool known = facts->summary != SVMX__DOES_UNKNOWN;
    *exact = true;
    if (size == 0 || (known && !(facts->kinds & kinds)))
        return true;
    svmx__evaluator e;
    collection all = {.size = size, .failed = !svmx__evaluator_init(&e, work)};
    for (uint32_t i = 0; i < facts->site_count && known && !all.failed && !all.whole; i++) {
        if (!(facts->sites[i].kind & kinds) || repeats_earlier(facts->sites, i, kinds))
            continue;
        all.plain = facts->sites[i].kind != SVMX__ATOMICS;
        if (!svmx__cells_visit(&e, &facts->sites[i], MOST_CUTS, collect, &all))
            all.failed = true;
        known = e.steps < 4 * SVMX__MOST_STEPS;
    }
    *exact = false;
    const bool done = !all.failed && (known ? hand_over(&all, list, exact)
                                            : svmx__box_list_add(list, svmx__box_of((svmx__range){0, size})));
    svmx__evaluator_free(&e);
    free(all.certain.each);
    free(all.possible.each);
    free(all.latest.each);
    return done;
}

static svmx__next until_negative(void *found, const svmx__evaluator *e, const svmx__touch *touch) {
    svmx__interval range;
    *(bool *)found = !svmx__form_range(&touch->offset, e->ranges, &range) || range.low < 0;
    return *(bool *)found ? SVMX__STOP : SVMX__GO_ON;
}

bool svmx__facts_underrun(const svmx__work *work, uint32_t parameter, const svmx__site **site) {
    const svmx__parameter_facts *facts = &work->kernel->parameters[parameter];
    svmx__evaluator e;
    bool done = svmx__evaluator_init(&e, work);
    *site = NULL;
    for (uint32_t i = 0; i < facts->site_count && done && !*site; i++) {
        bool found = false;
        done = svmx__cells_visit(&e, &facts->sites[i], MOST_CUTS, until_negative, &found);
        *site = found || e.steps >= 4 * SVMX__MOST_STEPS ? &facts->sites[i] : NULL;
    }
    svmx__evaluator_free(&e);
    return done;
}

bool svmx__facts_capacity(const svmx__work *work, uint32_t parameter, uint64_t *records) {
    const uint32_t capacity = work->kernel->parameters[parameter].capacity;
    svmx__evaluator e;
    svmx__interval range = {0, 1};
    if (capacity == SVMX__NONE || work->kernel->nodes[capacity].varies)
        return false;
    if (svmx__evaluator_init(&e, work)) {
        const svmx__cell cell = {0};
        svmx__evaluator_enter(&e, &cell, false);
        (void)svmx__evaluate(&e, capacity, SVMX__UNSIGNED, &range);
    }
    svmx__evaluator_free(&e);
    *records = (uint64_t)range.low;
    return range.low == range.high;
}
