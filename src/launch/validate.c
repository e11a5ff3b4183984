/* Checks a call's footprints against the buffers, against each other, and against what others have open. */
#include "launch/launch.h"

#include <stdlib.h>

static const char *reason_for(svmx__mode mode) {
    return mode == SVMX__READ     ? "a launch reads it"
           : mode == SVMX__UPDATE ? "a launch updates it"
                                  : "a launch writes it";
}

/* An image is stored whole, so unlike other updates it can share no bytes. */
static svmx_status reconcile(svmx__use *a, svmx__use *b, bool images) {
    svmx__use write = *b;
    write.request.mode = SVMX__WRITE;
    return svmx__uses_reconcile(a, images && b->request.mode == SVMX__UPDATE ? &write : b);
}

svmx_status svmx__call_uses(const svmx__call *call, svmx__use *uses, size_t stride) {
    for (size_t i = 0; i < call->count * stride; i++) {
        const svmx__operand *operand = &call->operands[i / stride];
        const svmx__footprint *footprint = &operand->footprints[i % stride];
        SVMX__TRY(svmx__blame(
            call, operand->index,
            svmx__use_of(svmx__call_context(call), footprint, reason_for(footprint->mode), &uses[i])));
        for (size_t j = 0; j < i && uses[i].buffer; j++) {
            const svmx__operand *other = &call->operands[j / stride];
            if (uses[j].buffer != uses[i].buffer ||
                reconcile(&uses[j], &uses[i],
                          operand->kind == &svmx__kind_image || other->kind == &svmx__kind_image) == SVMX_OK)
                continue;
            svmx__say_first("it overlaps argument %zu ", other->index);
            return svmx__blame(call, operand->index, SVMX_ERROR_INVALID);
        }
    }
    return SVMX_OK;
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
