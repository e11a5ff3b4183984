/* Finds the edges of a share that other devices wait for; see memory/hop.h. */
#include "launch/split.h"

/*
 * Two more launches on each device cost the host some microseconds. They pay if a share's kernel outlasts
 * the host's work for all devices, which a fast card's does with this much of the share for each.
 */
static const size_t least_bytes = 32 * SVMX__MIB;

/* An edge is at most this part of a share. */
enum { WIDEST = 8 };

static bool is_plain(const svmx__call *call) {
    bool plain = true;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        plain &= !operand->kind->launch && !operand->kind->indirect && operand->kind != &svmx__kind_image;
    return plain;
}

static svmx_status find_expected(const svmx__call *call, bool *expected) {
    *expected = false;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        svmx__use use;
        if ((footprint->mode != SVMX__WRITE && footprint->mode != SVMX__OVERWRITE) ||
            svmx__length(footprint->touched) == 0)
            continue;
        SVMX__TRY(svmx__use_of(svmx__call_context(call), footprint, NULL, &use));
        use.request.device = call->device;
        *expected |= svmx__hops_expect(use.buffer, &use.request, call->kernel);
    }
    return SVMX_OK;
}

/* Whether other devices are expected to read anything that these indices write. */
static svmx_status is_expected(svmx__partition *partition, unsigned device, svmx__range indices,
                               bool *expected) {
    svmx__call call;
    SVMX__TRY(svmx__part(partition, device, indices, &call));
    *expected = false;
    if (!is_plain(&call))
        return SVMX_OK;
    SVMX__RETURN_LOCKED(partition->context, find_expected(&call, expected));
}

/* Devices on one card keep it busy for each other. */
static bool has_several_cards(const svmx_context *context) {
    bool several = context->as_cards;
    for (unsigned d = 1; d < context->count; d++)
        several |= context->devices[d].hardware.id != context->devices[0].hardware.id;
    return several;
}

bool svmx__may_have_edges(const svmx__partition *partition) {
    return partition->devices > 1 && !partition->serial && !partition->context->check &&
           partition->bytes / partition->devices / partition->devices >= least_bytes &&
           has_several_cards(partition->context);
}

svmx_status svmx__edges_first(svmx__partition *partition, unsigned device, svmx__range share,
                              svmx__range runs[3], size_t *count) {
    bool expected = svmx__may_have_edges(partition);
    size_t width = partition->units[partition->dim];
    runs[0] = share;
    *count = 1;
    SVMX__TRY(expected ? is_expected(partition, device, share, &expected) : SVMX_OK);
    if (!expected || svmx__length(share) % width != 0)
        return SVMX_OK;
    for (; width <= svmx__length(share) / WIDEST; width *= 2) {
        SVMX__TRY(
            is_expected(partition, device, (svmx__range){share.begin + width, share.end - width}, &expected));
        if (!expected)
            break;
    }
    if (expected)
        return SVMX_OK;

    const svmx__range low = {share.begin, share.begin + width};
    const svmx__range high = {share.end - width, share.end};
    bool first[2];
    SVMX__TRY(is_expected(partition, device, low, &first[0]));
    SVMX__TRY(is_expected(partition, device, high, &first[1]));
    runs[0] = low;
    runs[first[0]] = high;
    *count = 1U + first[0] + first[1];
    runs[*count - 1] = (svmx__range){first[0] ? low.end : share.begin, first[1] ? high.begin : share.end};
    return SVMX_OK;
}
