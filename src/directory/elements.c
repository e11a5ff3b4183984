/* Keeps the segments of an epoch whole elements, whatever bytes other accesses name. */
#include "directory/directory.h"

/* The elements at one column of a box's rows. */
static svmx_box column(svmx_box box, size_t offset, size_t element) {
    box.offset = offset;
    box.width = element;
    return svmx__box_normal(box);
}

static bool rows_are_aligned(svmx_box box, size_t element) {
    return box.pitch % element == 0 && box.plane_pitch % element == 0;
}

/*
 * Gives whole elements by which to cut a segment that a box cuts elsewhere. If it is `torn`, the box has only
 * parts of them, or svmx cannot tell.
 */
static svmx_box whole_elements(const svmx__segment *segment, svmx_box box, bool *torn) {
    const size_t element = segment->epoch.rule.element;
    const size_t origin = segment->box.offset;
    if (svmx__box_is_run(box))
        box = svmx__box_of(svmx__intersection(svmx__box_span(box), segment->range));
    const size_t before = (box.offset % element + element - origin % element) % element;
    const size_t inside = (before + box.width) % element;
    *torn = true;
    if (!rows_are_aligned(box, element) || box.offset < before) {
        const svmx__range span = svmx__intersection(svmx__box_span(box), segment->range);
        return svmx__box_of((svmx__range){span.begin - (span.begin - origin) % element,
                                          origin + svmx__round_up(span.end - origin, element)});
    }
    const svmx_box left = column(box, box.offset - before, element);
    const svmx_box right = column(box, box.offset + box.width - inside, element);
    if (before && svmx__box_overlap(left, segment->box))
        return left;
    if (inside && svmx__box_overlap(right, segment->box))
        return right;
    const size_t skipped = (element - before) % element;
    *torn = false;
    return column(box, box.offset + skipped, box.width - skipped - inside);
}

static svmx_status cut(svmx__directory *directory, svmx__segment *segment, svmx_box box) {
    while (!svmx__box_covers(box, segment->box) && svmx__box_overlap(box, segment->box)) {
        bool torn = false;
        const svmx_box by =
            segment->epoch.members & SVMX__ALL_DATA ? whole_elements(segment, box, &torn) : box;
        SVMX__TRY(svmx__segment_cut(&directory->map, segment, by));
        if (torn && svmx__box_overlap(by, segment->box))
            SVMX__TRY(
                svmx__epoch_resolve(directory, segment, segment->box, "an access to part of an element"));
    }
    return SVMX_OK;
}

svmx_status svmx__epoch_cut(svmx__directory *directory, svmx_box box) {
    svmx__assert_locked(directory->scheduler);
    SVMX__EACH_IN(segment, &directory->map, box) {
        svmx__segment_settle(&directory->map, segment);
        svmx__node_mark(&segment->node, true);
        SVMX__TRY(cut(directory, segment, box));
    }
    return SVMX_OK;
}

/* The elements' parts differ in who holds them, so the updater becomes the only holder of them all. */
static svmx_status mend(svmx__directory *directory, svmx_box elements, unsigned place) {
    svmx__segments *map = &directory->map;
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__segments_cut(map, elements));
    SVMX__EACH_IN(segment, map, elements) {
        svmx__deps_need(&deps, segment->copies[place].writer);
        svmx__hazard_order(&segment->host, true, &deps);
    }
    SVMX__TRY(svmx__task_join(directory->scheduler, &deps, NULL, &task));

    /* An access to any part of an element has ended its round. */
    svmx__segment *first = svmx__segments_find(map, elements.offset);
    SVMX__EACH_IN(segment, map, elements) {
        if (!svmx__round_equal(&segment->round, &first->round))
            first->round = (svmx__round){0};
    }
    svmx__segment_own(map, first, place);
    svmx__task_assign(&first->copies[place].writer, task);
    svmx__hazard_record(&first->host, true, task);
    svmx__segments_unite(map, first, elements);
    return SVMX_OK;
}

/* An element is mended from the segment that has its first byte, so each that is visited starts at one. */
svmx_status svmx__epoch_mend(svmx__directory *directory, const svmx__request *request) {
    const size_t element = request->rule.element;
    SVMX__EACH_ASKED(segment, &directory->map, request) {
        if (!rows_are_aligned(segment->box, element))
            SVMX__TRY(
                svmx__segment_cut(&directory->map, segment, svmx__box_of(svmx__box_row(segment->box, 0))));
        const svmx_box own = segment->box;
        const size_t inside = own.width % element;
        if (inside > 0)
            SVMX__TRY(mend(directory, column(own, own.offset + own.width - inside, element), request->place));
    }
    return SVMX_OK;
}
