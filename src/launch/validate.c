/* Checks a call's footprints against the buffers, against each other, and against what others have open. */
#include "launch/launch.h"

#include <stdlib.h>

static const char *reason_for(svmx__mode mode) {
    return mode == SVMX__READ     ? "a launch reads it"
           : mode == SVMX__UPDATE ? "a launch updates it"
                                  : "a launch writes it";
}

uint64_t svmx__new_round(void) {
    static _Atomic uint64_t rounds;
    return ++rounds;
}

/* Whether the kernel works on a copy of the range, which could not show its other changes to those bytes. */
static bool is_copied(const svmx__operand *operand) {
    return operand->kind->indirect || operand->kind == &svmx__kind_image;
}

static svmx_status reconcile(const svmx__call *call, svmx__use *uses, size_t stride, size_t earlier,
                             size_t later, uint64_t *round) {
    const svmx__operand *first = &call->operands[earlier / stride];
    const svmx__operand *second = &call->operands[later / stride];
    *round = *round ? *round : svmx__new_round();
    const svmx_status status =
        is_copied(first) || is_copied(second)
            ? SVMX__INVALID(
                  "at offset %zu of %s, with accesses that cannot both hold: an image, a list or a sharded "
                  "table shares no bytes that change",
                  svmx__max(uses[earlier].request.range.begin, uses[later].request.range.begin),
                  svmx__buffer_name(uses[later].buffer))
            : svmx__uses_reconcile(&uses[earlier], &uses[later], *round);
    if (status != SVMX_OK)
        svmx__say_first("it overlaps argument %zu ", first->index);
    return svmx__blame(call, second->index, status);
}

/* A read that becomes an update may meet other uses anew, so this goes round until nothing changes. */
static svmx_status reconcile_all(const svmx__call *call, svmx__use *uses, size_t stride) {
    uint64_t round = call->round;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < call->count * stride; i++) {
            for (size_t j = 0; j < i && uses[i].buffer; j++) {
                svmx__use *a = &uses[j];
                svmx__use *b = &uses[i];
                if (a->buffer != b->buffer || !svmx__uses_alias(a, b))
                    continue;
                const svmx__range both = svmx__hull(svmx__hull(a->request.range, a->shared),
                                                    svmx__hull(b->request.range, b->shared));
                const size_t start = svmx__min(a->start, b->start);
                changed |= svmx__length(a->shared) < svmx__length(both) ||
                           svmx__length(b->shared) < svmx__length(both) || a->start != b->start ||
                           a->staggered != b->staggered ||
                           (a->request.mode == SVMX__UPDATE) != (b->request.mode == SVMX__UPDATE) ||
                           a->request.round != b->request.round;
                SVMX__TRY(reconcile(call, uses, stride, j, i, &round));
                a->shared = b->shared = both;
                a->start = b->start = start;
                a->staggered = b->staggered =
                    a->staggered || b->staggered || a->reach.begin != b->reach.begin;
            }
        }
    }
    return SVMX_OK;
}

svmx_status svmx__call_uses(const svmx__call *call, svmx__use *uses, size_t stride) {
    for (size_t i = 0; i < call->count * stride; i++) {
        const svmx__operand *operand = &call->operands[i / stride];
        const svmx__footprint *footprint = &operand->footprints[i % stride];
        SVMX__TRY(svmx__blame(
            call, operand->index,
            svmx__use_of(svmx__call_context(call), footprint, reason_for(footprint->mode), &uses[i])));
        uses[i].request.announced = call->announced;
    }
    return reconcile_all(call, uses, stride);
}

svmx_status svmx__call_validate(const svmx__call *call) {
    svmx__use *uses = calloc(call->count + 1, SVMX__FOOTPRINTS * sizeof *uses);
    if (!uses)
        return SVMX__NO_MEMORY();
    svmx__enter(svmx__call_context(call));
    const svmx_status status = svmx__call_uses(call, uses, SVMX__FOOTPRINTS);
    free(uses);
    return svmx__leave(svmx__call_context(call), status);
}

/* An indirect operand is the same in every part of a launch, and its kind refuses it before the first. */
svmx_status svmx__call_admit(const svmx__call *call, bool waits) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        svmx__use use;
        SVMX__TRY(svmx__use_of(svmx__call_context(call), &operand->footprints[0], NULL, &use));
        SVMX__TRY(operand->kind->indirect ? SVMX_OK : svmx__use_admit(&use, call->device, waits));
    }
    return SVMX_OK;
}

/* A read that clashes with anything open is left to the launch, which refuses it. */
static svmx_status announce(const svmx__call *call) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        svmx__use use;
        if (footprint->mode != SVMX__READ || svmx__length(footprint->touched) == 0 ||
            operand->kind->indirect || operand->kind->by_index)
            continue;
        SVMX__TRY(svmx__use_of(svmx__call_context(call), footprint, NULL, &use));
        if (svmx__use_in_place(&use) || svmx__tree_overlap(&use.buffer->open_ranges[0], use.request.range))
            continue;
        use.request.place = SVMX__DATA(call->device);
        svmx__buffer_touch(use.buffer);
        SVMX__TRY(svmx__directory_announce(&use.buffer->directory, &use.request));
    }
    return SVMX_OK;
}

svmx_status svmx__call_announce(const svmx__call *call) {
    SVMX__RETURN_LOCKED(svmx__call_context(call), announce(call));
}
