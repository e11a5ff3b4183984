#include "launch/spans.h"

#include "program/shift.h"

/* A build is not worth fewer bytes than this. */
enum { LEAST_SAVING = 1024 };

const svmx__parameter *svmx__parameter_of(const svmx__call *call, const svmx__operand *operand) {
    const svmx__parameter *parameter = call->kernel->entries[call->device].parameters;
    for (const svmx__operand *earlier = call->operands; earlier < operand; earlier++)
        parameter += earlier->kind->parameters;
    return parameter;
}

static bool has_replica(const svmx__use *use) {
    return svmx__length(use->request.range) > 0 && !svmx__use_in_place(use);
}

static size_t first_touched(const svmx__use *use) {
    return svmx__hull(use->request.range, use->shared).begin;
}

/* OpenCL leaves it undefined to change a cl_mem through one of two sub-buffers that overlap. */
static bool must_shift(const svmx__use *use) {
    return use->staggered && !use->buffer->storage->replicas->svm;
}

/* What goes out of one launch often comes into the next, as the input that has this shape now. */
static void anticipate(const svmx__call *call, svmx__use *uses, svmx__use *output) {
    const svmx__range own = output->request.range;
    for (const svmx__use *input = uses; input < uses + call->count; input++) {
        if (!(input->partial || input->request.boxes.count) || input->request.mode != SVMX__READ ||
            svmx__length(input->reach) != svmx__length(output->reach))
            continue;
        const size_t distance = output->reach.begin - input->reach.begin;
        const svmx__range like = {input->request.range.begin + distance, input->request.range.end + distance};
        size_t bytes = 0;
        bool around = false; /* as a halo is, even one that wraps */
        SVMX__EACH_BOX(box, like, input->request.boxes) {
            bytes += svmx__box_bytes(box);
            around |= svmx__box_covers(box, svmx__boxes_at(own, output->request.boxes, 0));
        }
        if ((around ? bytes : svmx__length(svmx__hull(own, like))) <=
            svmx__length(own) + svmx__length(own) / 2)
            output->spare = svmx__hull(output->spare, like);
    }
}

/* Only global pointers move, and one that stays must not stand beside the whole of its block. */
static bool wrapper_suits(const svmx__call *call, const svmx__use *uses) {
    const svmx_kernel *wrapper = svmx__call_form(call, true);
    size_t items = 1;
    for (unsigned i = 0; i < call->grid.dims; i++)
        items *= call->grid.local[i];
    bool suits =
        wrapper && items <= svmx__largest_group(&wrapper->entries[call->device], svmx__call_device(call));
    for (size_t i = 0; i < call->count && suits; i++) {
        if (!uses[i].buffer || svmx__parameter_of(call, &call->operands[i])->kind != SVMX__IS_CONSTANT)
            continue;
        for (size_t j = 0; j < call->count; j++)
            suits &= uses[j].buffer != uses[i].buffer || uses[j].request.mode == SVMX__READ;
    }
    return suits;
}

svmx_status svmx__spans_choose(const svmx__call *call, svmx__use *uses, bool *shifts) {
    const svmx__use *must = NULL;
    bool gains = false;
    for (svmx__use *use = uses; use < uses + call->count; use++) {
        if (!has_replica(use))
            continue;
        if (use->partial && use->request.mode != SVMX__READ)
            anticipate(call, uses, use);
        must = must_shift(use) ? use : must;
        gains |= use->partial && first_touched(use) - use->start >= LEAST_SAVING &&
                 svmx__parameter_of(call, &call->operands[use - uses])->kind == SVMX__IS_GLOBAL;
    }
    *shifts = must || gains;
    SVMX__TRY(*shifts && !call->rebuilt && !call->kernel->shift_tried ? svmx__kernel_shift(call->kernel)
                                                                      : SVMX_OK);
    *shifts = *shifts && wrapper_suits(call, uses);
    if (must && !*shifts)
        return svmx__blame(
            call, call->operands[must - uses].index,
            SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                       "it overlaps an argument that starts at another address, which needs "
                       "SVM, or a kernel whose pointers svmx can shift; give both the same pointer"));

    const size_t grain = svmx__replica_grain(svmx__call_device(call));
    for (svmx__use *use = uses; use < uses + call->count && *shifts; use++)
        if (has_replica(use) && (use->partial || use->shared.end) &&
            svmx__parameter_of(call, &call->operands[use - uses])->kind == SVMX__IS_GLOBAL)
            use->start += (first_touched(use) - use->start) / grain * grain;
    return SVMX_OK;
}

void svmx__spans_explain(const svmx__call *call, bool shifts) {
    bool late = false;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        late |= operand->footprints[0].touched.begin >= LEAST_SAVING;
    svmx__say_first("kernel %s%s: ", call->kernel->entries[call->device].name,
                    late && !shifts
                        ? ", whose pointers svmx cannot shift, so that each range is held from its first byte"
                        : "");
}
