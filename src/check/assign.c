#include "check/assign.h"

#include "launch/image.h"
#include "launch/launch.h"

#include <stdlib.h>

/* What is known of one operand. */
typedef struct candidate {
    svmx__footprint footprint;
    bool watched;
    bool real;    /* the kernel must have the real bytes */
    bool hidden;  /* the buffer is svmx's own */
    size_t group; /* the first operand that it shares a shadow with */
} candidate;

/* Whether such an image may be written depends on the ranges around it, so those must be the real ones. */
static bool meets_unsure_image(const svmx__call *call, const svmx__footprint *footprint) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        if (svmx__image_is_unsure(operand) &&
            svmx__overlap(svmx__footprint_addresses(footprint),
                          svmx__footprint_addresses(&operand->footprints[0])))
            return true;
    return false;
}

static candidate examine(const svmx__call *call, size_t index) {
    const svmx__operand *operand = &call->operands[index];
    const svmx__footprint footprint = operand->kind == &svmx__kind_scratch
                                          ? svmx__footprint_of(NULL, operand->extra, SVMX__OVERWRITE)
                                          : operand->footprints[0];
    const svmx__buffer *buffer = svmx__buffer_at(svmx__call_context(call), footprint.pointer);
    const bool reads = footprint.mode == SVMX__READ;
    return (candidate){footprint,
                       .watched = footprint.size > 0 && operand->parameter->kind != SVMX__IS_CONSTANT &&
                                  !(operand->kind == &svmx__kind_image && reads),
                       .real = (buffer && (buffer->flags & SVMX_ALLOC_POINTERS)) ||
                               (reads && meets_unsure_image(call, &footprint)),
                       .hidden = !buffer || (buffer->flags & SVMX__ALLOC_HIDDEN), .group = index};
}

static svmx__range span_addresses(const svmx__footprint *footprint) {
    return svmx__addresses(footprint->pointer + footprint->touched.begin, svmx__length(footprint->touched));
}

/* Whether the kernel must see through one pointer what it writes through the other. */
static bool alias(const candidate *one, const candidate *other) {
    const svmx__footprint *a = &one->footprint;
    const svmx__footprint *b = &other->footprint;
    return one->watched && other->watched && a->pointer && b->pointer &&
           (a->mode != SVMX__READ || b->mode != SVMX__READ) && svmx__length(a->touched) > 0 &&
           svmx__length(b->touched) > 0 &&
           svmx__boxes_overlap(span_addresses(a), a->boxes, span_addresses(b), b->boxes);
}

static void join(candidate *all, size_t count, candidate one, candidate other) {
    for (candidate *each = all; each < all + count; each++) {
        if (each->group == one.group || each->group == other.group) {
            each->group = svmx__min(one.group, other.group);
            each->real = one.real || other.real;
        }
    }
}

/* Needs the lock. */
static void assign(svmx__shadows *shadows, const svmx__call *call, candidate *all) {
    /* A pointer can reach a kernel in any argument, so it may write such a buffer without naming one. */
    const svmx__kernel_facts *facts = call->kernel->entries[call->device].facts;
    shadows->repeatable = facts && !(facts->may & (SVMX__MAY_PRINT | SVMX__MAY_WRITE_VARIABLES)) &&
                          svmx__link_alone(&svmx__call_context(call)->pointing);
    for (size_t i = 0; i < call->count; i++) {
        const svmx__operand *operand = &call->operands[i];
        shadows->repeatable &= operand->kind != &svmx__kind_mem && !svmx__image_is_unsure(operand);
        all[i] = examine(call, i);
        for (size_t j = 0; j < i; j++)
            if (alias(&all[i], &all[j]))
                join(all, i + 1, all[i], all[j]);
    }
    for (const candidate *each = all; each < all + call->count; each++)
        shadows->in_place |= each->watched && each->real && each->footprint.mode != SVMX__READ;
    /* Such a launch may write to every buffer with pointers, so only its updates can be judged. */
    for (candidate *each = all; each < all + call->count; each++)
        each->watched &= !each->real || !shadows->in_place || each->footprint.mode == SVMX__UPDATE;

    size_t used = 0;
    for (size_t group = 0; group < call->count; group++) {
        svmx__shadow shadow = {shadows->footprints + used, shadows->operands + used,
                               .in_place = all[group].real, .hidden = all[group].hidden};
        for (size_t i = group; i < call->count; i++) {
            if (all[i].group != group || !all[i].watched)
                continue;
            shadows->footprints[used] = all[i].footprint;
            shadows->operands[used++] = i;
            shadow.count++;
        }
        if (shadow.count > 0)
            shadows->each[shadows->count++] = shadow;
    }
}

svmx_status svmx__shadows_assign(svmx__shadows *shadows, const svmx__call *call) {
    svmx_context *context = svmx__call_context(call);
    candidate *all = calloc(call->count, sizeof *all);
    shadows->each = calloc(call->count, sizeof *shadows->each);
    shadows->footprints = calloc(call->count, sizeof *shadows->footprints);
    shadows->operands = calloc(call->count, sizeof *shadows->operands);
    const bool ready = all && shadows->each && shadows->footprints && shadows->operands;
    if (ready) {
        svmx__enter(context);
        assign(shadows, call, all);
        svmx__unlock(&context->scheduler);
    }
    free(all);
    return ready ? SVMX_OK : SVMX__NO_MEMORY();
}

void svmx__shadows_free(svmx__shadows *shadows) {
    free(shadows->each);
    free(shadows->footprints);
    free(shadows->operands);
}
