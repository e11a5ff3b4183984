#include "access/footprint.h"

#include "memory/owner.h"

enum { MARGIN = 64 };

static svmx__range widened(svmx__range range, size_t margin, svmx__range limit) {
    return svmx__intersection((svmx__range){range.begin - svmx__min(range.begin, margin), range.end + margin},
                              limit);
}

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
    use->partial = svmx__length(footprint->touched) < footprint->size && !footprint->window;
    if (use->partial) /* so that a halo or a border that moves a little needs no new replica */
        use->spare = widened(use->request.range, svmx__length(footprint->touched) / MARGIN, use->reach);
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

bool svmx__uses_alias(const svmx__use *a, const svmx__use *b) {
    return a->buffer == b->buffer && (a->request.mode != SVMX__READ || b->request.mode != SVMX__READ) &&
           svmx__length(a->request.range) > 0 && svmx__length(b->request.range) > 0 &&
           svmx__boxes_overlap(a->request.range, a->request.boxes, b->request.range, b->request.boxes);
}

static bool has_elements_of(const svmx__request *request, const svmx__request *update) {
    SVMX__EACH_BOX(box, request->range, request->boxes) {
        if (!svmx__box_is_aligned(box, update->range.begin, update->rule.element))
            return false;
    }
    return true;
}

svmx_status svmx__uses_reconcile(svmx__use *a, svmx__use *b, uint64_t own_round) {
    svmx__request *update = a->request.mode == SVMX__UPDATE ? &a->request : &b->request;
    svmx__request *other = update == &a->request ? &b->request : &a->request;
    const bool reads = other->mode == SVMX__READ;
    if (update->mode != SVMX__UPDATE)
        return SVMX_OK;
    if (!(reads || svmx__rule_equal(&update->rule, &other->rule)) || !has_elements_of(other, update))
        return SVMX__INVALID(
            "at offset %zu of %s, with accesses that cannot both hold. An update may overlap only a "
            "read, or an update with its op and type, of the same whole elements",
            svmx__max(update->range.begin, other->range.begin), svmx__buffer_name(a->buffer));
    /* A read must see all earlier launches, which a round of its own does. If either is ordered, both are. */
    const bool own = reads || update->round == own_round || other->round == own_round;
    update->round = other->round = own                            ? own_round
                                   : update->round < other->round ? update->round
                                                                  : other->round;
    other->tracked |= reads && update->tracked;
    other->mode = SVMX__UPDATE;
    other->rule = update->rule;
    return SVMX_OK;
}
