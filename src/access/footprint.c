#include "access/footprint.h"

#include "memory/owner.h"

svmx_status svmx__use_of(svmx_context *context, const svmx__footprint *footprint, const char *reason,
                         svmx__use *use) {
    if (footprint->size == 0) {
        *use = (svmx__use){0};
        return SVMX_OK;
    }
    SVMX__TRY(svmx__use_init(context, footprint->pointer, footprint->size, footprint->mode, reason, use));
    use->request.range =
        (svmx__range){use->reach.begin + footprint->touched.begin, use->reach.begin + footprint->touched.end};
    use->request.boxes = footprint->boxes;
    use->bound = true;
    if (footprint->mode != SVMX__UPDATE)
        return SVMX_OK;
    if (!footprint->rule.type && (use->buffer->flags & SVMX_ALLOC_POINTERS))
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "wide elements and merges of your own need replicas, which "
                                                  "a buffer with SVMX_ALLOC_POINTERS cannot have");
    use->request.rule = footprint->rule;
    use->request.round = footprint->round;
    use->request.tracked = footprint->tracked;
    return SVMX_OK;
}

svmx_status svmx__use_admit(const svmx__use *use, unsigned device, bool waits) {
    if (svmx__length(use->request.range) == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__open_ranges_check(use->buffer, &use->request, device, waits));
    return svmx__buffer_admit_boxes(use->buffer, &use->request, true);
}

svmx_status svmx__uses_reconcile(svmx__use *a, svmx__use *b) {
    svmx__request *first = &a->request;
    svmx__request *second = &b->request;
    if (a->buffer != b->buffer || !svmx__overlap(first->range, second->range) ||
        (first->mode == SVMX__READ && second->mode == SVMX__READ))
        return SVMX_OK;
    if (first->mode == SVMX__UPDATE && second->mode == SVMX__UPDATE &&
        svmx__rule_equal(&first->rule, &second->rule) && a->reach.begin == b->reach.begin) {
        first->range = second->range = (svmx__range){svmx__min(first->range.begin, second->range.begin),
                                                     svmx__max(first->range.end, second->range.end)};
        /* If either is ordered, both are. */
        first->round = second->round = first->round < second->round ? first->round : second->round;
        a->reach.end = b->reach.end = svmx__max(a->reach.end, b->reach.end);
        return SVMX_OK;
    }
    return SVMX__INVALID("at offset %zu of %s, with accesses that cannot both hold. Reads may "
                         "overlap, and updates "
                         "with one op and type may start at one address; name any other range once",
                         svmx__max(first->range.begin, second->range.begin), svmx__buffer_name(a->buffer));
}
