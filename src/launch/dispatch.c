/* The way of a launch on one device, from the user's call to the plain launch. */
#include "access/event.h"
#include "access/fail.h"
#include "launch/explain.h"
#include "launch/infer.h"
#include "launch/split.h"

#include <stdlib.h>

/* The operand that expands first, or NULL. */
static const svmx__operand *outermost(const svmx__call *call) {
    const svmx__kind *const *kinds = svmx__call_context(call)->hooks->kinds;
    const svmx__operand *found = NULL;
    size_t rank = SVMX__KINDS;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        for (size_t k = 0; operand->kind->launch && k < rank; k++) {
            if (kinds[k] == operand->kind) {
                found = operand;
                rank = k;
            }
        }
    }
    return found;
}

svmx_status svmx__launch(const svmx__call *call) {
    const svmx_context *context = svmx__call_context(call);
    SVMX__TRY(svmx__verify(call));
    const svmx__operand *operand = outermost(call);
    if (operand)
        return operand->kind->launch(call, operand);
    const bool checked = context->check && !call->internal && call->purpose == SVMX__TO_RUN;
    return checked ? context->hooks->launch_checked(call) : svmx__launch_plain(call);
}

svmx_status svmx__launch_expanded(const svmx__call *call, const svmx__operand *operand,
                                  const svmx__operand *parts) {
    const size_t at = (size_t)(operand - call->operands);
    const size_t count = operand->kind->parameters;
    svmx__call expanded = *call;
    expanded.expanded = true;
    expanded.count += count - 1;
    expanded.operands = calloc(expanded.count, sizeof *operand);
    if (!expanded.operands)
        return SVMX__NO_MEMORY();
    for (size_t i = 0; i < call->count; i++)
        expanded.operands[i > at ? i + count - 1 : i] = call->operands[i];
    for (size_t i = 0; i < count; i++) {
        svmx__operand *part = &expanded.operands[at + i];
        *part = parts[i];
        part->index = operand->index;
        part->parameter = operand->parameter + i;
    }
    const svmx_status status = svmx__launch(&expanded);
    free(expanded.operands);
    return status;
}

void svmx__launch_fail(const svmx__call *call, svmx_status status) {
    for (size_t i = 0; i < call->count * SVMX__FOOTPRINTS; i++) {
        const svmx__footprint *footprint =
            &call->operands[i / SVMX__FOOTPRINTS].footprints[i % SVMX__FOOTPRINTS];
        if (footprint->size > 0 && footprint->mode != SVMX__READ)
            svmx__footprint_fail(svmx__call_context(call), footprint, status);
    }
}

bool svmx__meets_output(const svmx__call *call, const svmx__operand *operand) {
    for (size_t i = 0; i < call->count * SVMX__FOOTPRINTS; i++) {
        const svmx__footprint *other = &call->operands[i / SVMX__FOOTPRINTS].footprints[i % SVMX__FOOTPRINTS];
        if (other != operand->footprints && other->size > 0 && other->mode != SVMX__READ &&
            svmx__overlap(svmx__footprint_addresses(operand->footprints), svmx__footprint_addresses(other)))
            return true;
    }
    return false;
}

/* Whether a device could hold all that the call names. */
static bool all_fits(const svmx__call *call) {
    const svmx__device *device = svmx__call_device(call);
    size_t total = 0;
    size_t largest = 0;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        total = svmx__add_capped(
            total, svmx__multiply_capped(footprint->size, 1 + (footprint->mode == SVMX__UPDATE)));
        largest = svmx__max(largest, footprint->size);
    }
    return total < device->budget && largest < device->hardware.largest_allocation;
}

/* One device has all of the grid's slices. It gets the rest of a read too, where that changes nothing else.
 */
static svmx_status shape(const svmx__call *call, svmx__box_list **lists) {
    const svmx__operand *outer = outermost(call);
    const bool indexed = outer && outer->kind->by_index; /* so indices outside the slices must not count */
    const svmx__range slices = {0, call->grid.global[call->grid.dims - 1]};
    for (size_t i = 0; i < call->count; i++) {
        svmx__operand *operand = &call->operands[i];
        const svmx__footprint *footprint = &operand->footprints[0];
        const bool mapped = svmx__has_boxes(operand);
        if (mapped && !*lists && !(*lists = calloc(call->count, sizeof **lists)))
            return SVMX__NO_MEMORY();
        if (mapped ||
            (operand->slicing.stride && (footprint->mode != SVMX__READ || svmx__meets_output(call, operand) ||
                                         !all_fits(call) || indexed)))
            SVMX__TRY(svmx__operand_shape(call, operand, slices, mapped ? &(*lists)[i] : NULL));
    }
    return SVMX_OK;
}

static svmx_status write_decision(FILE *out, void *subject) {
    const svmx__call *call = subject;
    (void)fprintf(out, "kernel %s, on one device\n", call->kernel->entries[call->device].name);
    svmx__explain_accesses(out, call);
    return SVMX_OK;
}

static svmx_status write_explanation(FILE *out, void *subject) {
    const svmx__call *call = subject;
    SVMX__TRY(svmx__call_validate(call));
    SVMX__TRY(svmx__grid_is_empty(&call->grid) ? SVMX_OK : svmx__verify(call));
    SVMX__TRY(write_decision(out, subject));
    svmx__explain_bytes(out, call);
    return SVMX_OK;
}

static svmx_status launch(svmx__call *call) {
    svmx_context *context = svmx__call_context(call);
    const bool empty = svmx__grid_is_empty(&call->grid);
    /* The plain launch has to find the buffers anyway, and that validates them. */
    SVMX__TRY(empty || context->check || outermost(call) ? svmx__call_validate(call) : SVMX_OK);
    if (empty)
        return call->event ? svmx__event_new(context, 0, call->event) : SVMX_OK;
    SVMX__TRY(svmx__launch(call));
    svmx__explain_note(context, write_decision, call);
    return SVMX_OK;
}

/* Launches a call, or if it is given `text`, explains it. */
static svmx_status dispatch(svmx__call call, const svmx_arg *args, char **text) {
    svmx__operand few[16];
    svmx__box_list *lists = NULL;
    SVMX__TRY(svmx__check_device(svmx__call_context(&call), call.device));
    call.operands = call.count <= SVMX__COUNT(few) ? few : calloc(call.count, sizeof *few);
    svmx_status status = call.operands ? svmx__parse(&call, args) : SVMX__NO_MEMORY();
    status = status == SVMX_OK ? shape(&call, &lists) : status;
    if (status == SVMX_OK)
        status = text ? svmx__explain_text(write_explanation, &call, text) : launch(&call);
    svmx__box_lists_free(lists, call.count);
    if (call.operands != few)
        free(call.operands);
    return status;
}

svmx_status svmx__explain_single(svmx_kernel *kernel, unsigned device, const svmx_grid *grid,
                                 const svmx_arg *args, size_t count, char **text) {
    return dispatch((svmx__call){kernel, device, *grid, .count = count}, args, text);
}

static svmx_status start(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                         size_t count, svmx_event **event, bool untimed) {
    if (event)
        *event = NULL;
    if (device == SVMX_ALL_DEVICES)
        return svmx__launch_split(kernel, grid, args, count, NULL, event, untimed);
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    return dispatch((svmx__call){kernel, device, *grid, .count = count, .event = event, untimed}, args, NULL);
}

svmx_status svmx_launch(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                        size_t count, svmx_event **event) {
    return start(kernel, device, grid, args, count, event, false);
}

svmx_status svmx_launch_untimed(svmx_kernel *kernel, unsigned device, const svmx_grid *grid,
                                const svmx_arg *args, size_t count, svmx_event **event) {
    return start(kernel, device, grid, args, count, event, true);
}
