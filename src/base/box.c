#include "base/box.h"

#include <stdlib.h>

svmx_box svmx__box_normal(svmx_box box) {
    if (box.planes > 1 && box.rows > 1 && box.plane_pitch == box.rows * box.pitch)
        box = (svmx_box){box.offset, box.width, box.rows * box.planes, box.pitch, 1};
    for (int level = 0; level < 2 && (box.rows == 1 || box.pitch == box.width); level++)
        box = (svmx_box){box.offset, box.width * box.rows, box.planes, box.plane_pitch, 1};
    box.pitch = box.rows > 1 ? box.pitch : 0;
    box.plane_pitch = box.planes > 1 ? box.plane_pitch : 0;
    return box;
}

svmx__range svmx__box_row(svmx_box box, size_t done) {
    const size_t row = done / box.width;
    const size_t start = box.offset + row / box.rows * box.plane_pitch + row % box.rows * box.pitch;
    return (svmx__range){start + done % box.width, start + box.width};
}

svmx_box svmx__box_piece(svmx_box box, size_t done, size_t most) {
    const svmx__range row = svmx__box_row(box, done);
    const size_t plane = box.width * box.rows;
    if (svmx__length(row) < box.width || most < box.width)
        return svmx__box_of((svmx__range){row.begin, row.begin + svmx__min(svmx__length(row), most)});
    box.offset = row.begin;
    if (done % plane != 0 || most < plane) {
        box.rows = svmx__min(plane - done % plane, most) / box.width;
        box.planes = 1;
    } else {
        box.planes = svmx__min(box.planes - done / plane, most / plane);
    }
    return svmx__box_normal(box);
}

/* Copies of a slab, evenly spaced. */
typedef struct series {
    svmx_box slab;
    size_t count, stride;
} series;

/* The slabs of a run are its bytes. */
static series series_of(svmx_box box) {
    if (box.planes > 1)
        return (series){{box.offset, box.width, box.rows, box.pitch, 1}, box.planes, box.plane_pitch};
    if (box.rows > 1)
        return (series){{box.offset, box.width, 1, 0, 1}, box.rows, box.pitch};
    return (series){{box.offset, 1, 1, 0, 1}, box.width, 1};
}

/* The slab has one plane. */
static svmx_box slabs(series all, size_t begin, size_t end) {
    all.slab.offset += begin * all.stride;
    all.slab.planes = end - begin;
    all.slab.plane_pitch = all.stride;
    return svmx__box_normal(all.slab);
}

/* The number of slabs that begin before `offset`. */
static size_t begun(series all, size_t offset) {
    return offset <= all.slab.offset
               ? 0
               : svmx__min(svmx__divide_up(offset - all.slab.offset, all.stride), all.count);
}

/* The number that end by it. */
static size_t ended(series all, size_t offset) {
    const size_t end = svmx__box_span(all.slab).end;
    return offset < end ? 0 : svmx__min((offset - end) / all.stride + 1, all.count);
}

/* Where pieces go: to the visitor, or else as `count` copies to `outer`. */
typedef struct cutter {
    svmx__box_visitor visit;
    void *user;
    const struct cutter *outer;
    size_t count, stride;
} cutter;

static bool cut(const cutter *to, svmx_box box, svmx_box by);

static bool emit(const cutter *to, svmx_box piece, bool inside) {
    if (!to->outer)
        return to->visit(to->user, piece, inside);
    if (piece.planes == 1)
        return emit(to->outer, slabs((series){piece, to->count, to->stride}, 0, to->count), inside);
    for (size_t i = 0; i < to->count; i++)
        if (!emit(to->outer, svmx__box_moved(piece, i * to->stride), inside))
            return false;
    return true;
}

static bool cut_slabs(const cutter *to, series all, size_t begin, size_t end, svmx_box by) {
    return begin >= end || cut(to, slabs(all, begin, end), by);
}

/* Cuts just the part of a box that lies in a range. */
static bool cut_part(const cutter *to, svmx_box box, svmx__range range, svmx_box by) {
    const series all = series_of(box);
    const size_t first = ended(all, range.begin);
    const size_t last = begun(all, range.end);
    if (range.begin >= range.end || first >= last)
        return true;
    const size_t begin = begun(all, range.begin);
    const size_t end = svmx__max(ended(all, range.end), begin);
    return (first == begin || cut_part(to, slabs(all, first, begin), range, by)) &&
           cut_slabs(to, all, begin, end, by) &&
           (end >= last || cut_part(to, slabs(all, end, last), range, by));
}

/* Where the strides agree, one slab stands for all those that lie among the other box's. */
static bool cut_series(const cutter *to, series all, svmx_box by) {
    const series theirs = series_of(by);
    const svmx__range span = svmx__box_span(by);
    const size_t gap = theirs.stride - svmx__length(svmx__box_span(theirs.slab));
    const size_t first = ended(all, span.begin);
    const size_t last = begun(all, span.end);
    const size_t begin = svmx__max(first, begun(all, span.begin - svmx__min(span.begin, gap)));
    const size_t end = svmx__min(last, ended(all, svmx__add_capped(span.end, gap)));
    if (first > 0 && !emit(to, slabs(all, 0, first), false))
        return false;
    for (size_t i = first, count; i < last; i += count) {
        count = i == begin && begin < end && all.stride % theirs.stride == 0 ? end - begin : 1;
        const cutter repeated = {.outer = to, .count = count, .stride = all.stride};
        if (!cut_slabs(count > 1 ? &repeated : to, all, i, i + 1, by))
            return false;
    }
    return last == all.count || emit(to, slabs(all, last, all.count), false);
}

static bool cut(const cutter *to, svmx_box box, svmx_box by) {
    const svmx__range span = svmx__box_span(box);
    const series all = series_of(box);
    const series theirs = series_of(by);
    const size_t first = ended(theirs, span.begin);
    const size_t last = begun(theirs, span.end);
    if (first >= last)
        return emit(to, box, false);
    if (svmx__box_is_run(by)) {
        const svmx__range run = svmx__box_span(by);
        if (svmx__covers(run, span))
            return emit(to, box, true);
        return cut_part(to, box, (svmx__range){0, run.begin}, by) && cut_part(to, box, run, by) &&
               cut_part(to, box, (svmx__range){run.end, SIZE_MAX}, by);
    }
    if (last - first == 1)
        return cut(to, box, slabs(theirs, first, last));
    if (all.stride >= theirs.stride)
        return cut_series(to, all, by);

    /* Slabs are grouped to have the other's stride, from a place where no group then cuts one of its slabs.
     */
    const size_t group = theirs.stride / all.stride;
    const size_t ahead =
        (by.offset % theirs.stride + theirs.stride - box.offset % theirs.stride) % theirs.stride;
    const bool cuts = ahead + svmx__length(svmx__box_span(theirs.slab)) > theirs.stride;
    const size_t head = cuts ? svmx__min(ahead / all.stride, all.count) : 0;
    const size_t groups = (all.count - head) / group;
    if (box.planes == 1 && theirs.stride % all.stride == 0 && groups > 1)
        return cut_slabs(to, all, 0, head, by) &&
               cut_series(to, (series){slabs(all, head, head + group), groups, theirs.stride}, by) &&
               cut_slabs(to, all, head + groups * group, all.count, by);

    for (size_t i = first; i < last; i++) {
        const svmx_box slab = slabs(theirs, i, i + 1);
        const svmx__range part = {i == first ? 0 : slab.offset,
                                  i + 1 == last ? SIZE_MAX : slab.offset + theirs.stride};
        if (!cut_part(to, box, part, slab))
            return false;
    }
    return true;
}

bool svmx__box_cut(svmx_box box, svmx_box by, svmx__box_visitor visit, void *user) {
    return cut(&(cutter){visit, user}, box, by);
}

static bool is_like(void *wanted, svmx_box piece, bool inside) {
    (void)piece;
    return inside == *(bool *)wanted;
}

bool svmx__box_overlap(svmx_box a, svmx_box b) {
    if (!svmx__overlap(svmx__box_span(a), svmx__box_span(b)) || a.width == 0 || b.width == 0)
        return false;
    return (svmx__box_is_run(a) && svmx__box_is_run(b)) || !svmx__box_cut(a, b, is_like, &(bool){false});
}

bool svmx__box_covers(svmx_box outer, svmx_box inner) {
    return svmx__covers(svmx__box_span(outer), svmx__box_span(inner)) &&
           (svmx__box_is_run(outer) || svmx__box_cut(inner, outer, is_like, &(bool){true}));
}

static bool count_inside(void *bytes, svmx_box piece, bool inside) {
    *(size_t *)bytes += inside ? svmx__box_bytes(piece) : 0;
    return true;
}

size_t svmx__box_common(svmx_box a, svmx_box b) {
    size_t bytes = 0;
    (void)svmx__box_cut(a, b, count_inside, &bytes);
    return bytes;
}

/* Two runs that are apart are not joined, since nothing says that they are rows of one thing. */
bool svmx__box_join(svmx_box *box, svmx_box next) {
    svmx_box both = *box;
    both.pitch = svmx__max(box->pitch, next.pitch);
    both.plane_pitch = svmx__max(box->plane_pitch, next.plane_pitch);
    if ((box->pitch && next.pitch && box->pitch != next.pitch) ||
        (box->plane_pitch && next.plane_pitch && box->plane_pitch != next.plane_pitch))
        return false;

    const size_t distance = next.offset - box->offset;
    const bool width = box->width == next.width;
    const bool rows = box->rows == next.rows;
    const bool planes = box->planes == next.planes;
    if (rows && planes && distance == box->width)
        both.width += next.width;
    else if (width && planes && both.pitch && distance == box->rows * both.pitch)
        both.rows += next.rows;
    else if (width && rows && both.plane_pitch && distance == box->planes * both.plane_pitch)
        both.planes += next.planes;
    else
        return false;
    if ((both.rows > 1 && both.width > both.pitch) ||
        (both.planes > 1 && (both.rows - 1) * both.pitch + both.width > both.plane_pitch))
        return false;
    *box = svmx__box_normal(both);
    return true;
}

bool svmx__boxes_overlap(svmx__range a, svmx__boxes in_a, svmx__range b, svmx__boxes in_b) {
    if (!svmx__overlap(a, b))
        return false;
    size_t passed = 0; /* boxes of `b` that end before all that are left of `a` */
    SVMX__EACH_BOX(one, a, in_a) {
        const svmx__range span = svmx__box_span(one);
        for (size_t i = passed; i < svmx__max(in_b.count, 1); i++) {
            const svmx_box other = svmx__boxes_at(b, in_b, i);
            if (other.offset >= span.end)
                break;
            if (svmx__box_overlap(one, other))
                return true;
            passed += i == passed && svmx__box_span(other).end <= span.begin;
        }
    }
    return false;
}

bool svmx__box_list_add(svmx__box_list *list, svmx_box box) {
    if (list->count == list->capacity) {
        const size_t capacity = svmx__max(2 * list->capacity, 4);
        svmx_box *each = realloc(list->each, capacity * sizeof *each);
        if (!each)
            return false;
        list->each = each;
        list->capacity = capacity;
    }
    list->each[list->count++] = box;
    return true;
}

void svmx__box_lists_free(svmx__box_list *lists, size_t count) {
    for (size_t i = 0; lists && i < count; i++)
        free(lists[i].each);
    free(lists);
}

static int by_offset(const void *a, const void *b) {
    const size_t first = ((const svmx_box *)a)->offset;
    const size_t second = ((const svmx_box *)b)->offset;
    return (first > second) - (first < second);
}

/* The cases that are quick to see. `later` does not start before `box`. */
static bool plainly_covers(svmx_box box, svmx_box later) {
    if (svmx__box_is_run(box))
        return svmx__box_span(later).end <= box.offset + box.width;
    return later.offset + later.width <= box.offset + box.width && later.rows == box.rows &&
           later.pitch == box.pitch && later.planes == box.planes && later.plane_pitch == box.plane_pitch;
}

/* Of a list in order, empties the boxes of several rows that its runs have all of. */
static void empty_covered(svmx__box_list *list) {
    const svmx_box *end = list->each + list->count;
    const svmx_box *next = list->each;
    svmx__range run = {0};
    for (svmx_box *box = list->each; box < end; box++) {
        if (svmx__box_is_run(*box))
            continue;
        for (; next < end && next->offset <= svmx__max(run.end, box->offset); next++)
            if (svmx__box_is_run(*next))
                run = (svmx__range){next->offset > run.end ? next->offset : run.begin,
                                    svmx__max(run.end, next->offset + next->width)};
        if (svmx__covers(run, svmx__box_span(*box)))
            box->width = 0;
    }
}

svmx__boxes svmx__box_list_finish(svmx__box_list *list, svmx__range *span) {
    *span = (svmx__range){0};
    if (list->count == 0)
        return (svmx__boxes){0};
    qsort(list->each, list->count, sizeof *list->each, by_offset);
    empty_covered(list);
    span->begin = list->each[0].offset;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->each[i].width == 0)
            continue;
        const svmx_box box = svmx__box_moved(list->each[i], -span->begin);
        svmx_box *last = kept ? &list->each[kept - 1] : NULL;
        span->end = svmx__max(span->end, svmx__box_span(list->each[i]).end);
        if (last && svmx__box_is_run(*last) && svmx__box_is_run(box) &&
            box.offset <= last->offset + last->width)
            last->width = svmx__max(last->width, box.offset + box.width - last->offset);
        else if (!last || !(plainly_covers(*last, box) || svmx__box_join(last, box)))
            list->each[kept++] = box;
    }
    list->count = kept;
    return (svmx__boxes){list->each, kept == 1 && svmx__box_is_run(list->each[0]) ? 0 : kept};
}
