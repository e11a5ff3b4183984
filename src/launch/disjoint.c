/* Refuses a launch of which two parts would each write the same bytes alone. */
#include "launch/infer.h"
#include "launch/partition.h"

#include <stdlib.h>

typedef struct svmx__write {
    svmx_box box; /* of addresses */
    const char *pointer;
    size_t owner, argument, index; /* the last is its part's first */
} write;

static bool writes_alone(const svmx__operand *operand) {
    const svmx__mode mode = operand->footprints[0].mode;
    return svmx__is_shaped(operand) && !operand->serial && (mode == SVMX__WRITE || mode == SVMX__OVERWRITE);
}

/* The slices of one argument never meet, if their dimension is the one that is cut. */
bool svmx__writes_may_meet(const svmx__partition *partition) {
    for (size_t i = 0; i < partition->context->count * partition->count && partition->devices > 1; i++) {
        const svmx__operand *operand = &partition->operands[i];
        if (!writes_alone(operand))
            continue;
        if (svmx__has_boxes(operand) || partition->dim != partition->grid.dims - 1)
            return true;
        for (const svmx__operand *other = operand - operand->index; other < operand; other++)
            if (writes_alone(other) && svmx__overlap(svmx__footprint_addresses(other->footprints),
                                                     svmx__footprint_addresses(operand->footprints)))
                return true;
    }
    return false;
}

static svmx_status add(svmx__writes *writes, write one) {
    if (writes->count == writes->capacity) {
        const size_t capacity = svmx__max(2 * writes->capacity, 16);
        write *each = realloc(writes->each, capacity * sizeof *each);
        if (!each)
            return SVMX__NO_MEMORY();
        writes->each = each;
        writes->capacity = capacity;
    }
    writes->each[writes->count++] = one;
    return SVMX_OK;
}

svmx_status svmx__writes_add(svmx__writes *writes, svmx__partition *partition, unsigned device,
                             svmx__range indices, size_t owner) {
    svmx__call call;
    if (svmx__length(indices) == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__part(partition, device, indices, &call));
    for (const svmx__operand *operand = call.operands; operand < call.operands + call.count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        if (!writes_alone(operand) || svmx__length(footprint->touched) == 0)
            continue;
        SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
            SVMX__TRY(add(writes, (write){svmx__box_moved(box, (uintptr_t)footprint->pointer),
                                          footprint->pointer, owner, operand->index, indices.begin}));
        }
    }
    return SVMX_OK;
}

static int by_address(const void *a, const void *b) {
    const size_t first = ((const write *)a)->box.offset;
    const size_t second = ((const write *)b)->box.offset;
    return (first > second) - (first < second);
}

static bool until_inside(void *offset, svmx_box piece, bool inside) {
    *(size_t *)offset = piece.offset;
    return !inside;
}

/* Tells whether the argument is automatic on any device, and so has been changed. */
static bool reconsider(svmx__partition *partition, size_t argument) {
    bool changed = false;
    for (unsigned d = 0; d < partition->context->count; d++) {
        const svmx__call call = {partition->kernel, d, .operands = partition->operands + d * partition->count,
                                 .count = partition->count,

                                 .round = partition->round};
        svmx__operand *operand = &call.operands[argument];
        if (!operand->inferred || !writes_alone(operand))
            continue;
        svmx__infer_shared(&call, operand);
        svmx__parts_forget(partition);
        partition->serial |= operand->serial;
        changed = true;
    }
    return changed;
}

/* Finds two writes of different owners that have an address in common. */
static bool find_overlap(svmx__writes *writes, const write **one, const write **other, size_t *address) {
    if (writes->count == 0)
        return false;
    const write *end = writes->each + writes->count;
    qsort(writes->each, writes->count, sizeof *writes->each, by_address);
    for (*one = writes->each; *one < end; ++*one)
        for (*other = *one + 1; *other < end && (*other)->box.offset < svmx__box_span((*one)->box).end;
             ++*other)
            if ((*other)->owner != (*one)->owner &&
                !svmx__box_cut((*one)->box, (*other)->box, until_inside, address))
                return true;
    return false;
}

bool svmx__writes_overlap(svmx__writes *writes) {
    const write *one;
    const write *other;
    size_t address;
    return find_overlap(writes, &one, &other, &address);
}

svmx_status svmx__writes_check(svmx__writes *writes, svmx__partition *partition) {
    const write *one;
    const write *other;
    size_t address;
    if (!find_overlap(writes, &one, &other, &address))
        return SVMX_OK;
    if (reconsider(partition, one->argument) || reconsider(partition, other->argument))
        return SVMX__AGAIN;
    return svmx__blame(
        &(svmx__call){partition->kernel}, one->argument,
        SVMX__INVALID(
            "the writes of two devices overlap: the part of the grid from index %zu has offset %zu "
            "of it, "
            "and so has the part from index %zu, in argument %zu. Give each byte to one part, or use "
            "svmx_update() with SVMX_STORE",
            one->index, address - (uintptr_t)one->pointer, other->index, other->argument));
}
