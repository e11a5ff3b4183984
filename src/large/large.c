/* Turns a large range into the parameters of SVMX_LARGE: its pieces, and the logarithm of their size. */
#include "launch/args.h"
#include "launch/launch.h"
#include "memory/evict.h"

#include <stdlib.h>

/* These agree with large.cl. */
enum { PIECES = 16, LARGEST_ELEMENT = 128, WHOLE = 63 };

svmx_arg svmx_large(svmx_arg range) {
    svmx__arg arg;
    if (!svmx__arg_open(&range, &arg))
        return range;
    if (arg.kind == SVMX__KIND_range || arg.kind == SVMX__KIND_large)
        arg.kind = SVMX__KIND_large;
    else
        arg.misuse = SVMX__CANNOT_ENLARGE;
    return svmx__arg_seal(arg);
}

static svmx_status choose_shift(const svmx__device *device, const svmx__use *use, uint32_t *shift) {
    const size_t size = svmx__length(use->reach);
    const size_t largest = svmx__largest_block(device, use->buffer->storage->replicas) / 4 * 4;
    /* A replica starts early, to keep its address's alignment. */
    const size_t lead = (uintptr_t)(use->buffer->host.base + use->reach.begin) % 128;
    const size_t room = largest - svmx__min(largest, lead);
    *shift = WHOLE;
    if (size <= room)
        return SVMX_OK;
    while (*shift > 0 && (size_t)1 << *shift > room)
        --*shift;
    const size_t piece = (size_t)1 << *shift;
    if (piece < LARGEST_ELEMENT || svmx__divide_up(size, piece) > PIECES)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "a large range of %zu bytes is more than %d pieces of %zu bytes, which is what the "
            "largest allocation of device %u, %zu bytes, allows; use svmx_stream() or svmx_sharded()",
            size, PIECES, piece, device->index, largest);
    if (use->request.rule.element && piece % use->request.rule.element != 0)
        return SVMX__INVALID(
            "the elements of a large range have a size that is a power of two, not %zu bytes",
            use->request.rule.element);
    return SVMX_OK;
}

static svmx_status measure(const svmx__call *call, const svmx__footprint *footprint, uint32_t *shift) {
    svmx_context *context = svmx__call_context(call);
    svmx__use use;
    svmx__enter(context);
    svmx_status status = svmx__use_of(context, footprint, NULL, &use);
    if (status == SVMX_OK && use.buffer)
        status = choose_shift(svmx__call_device(call), &use, shift);
    return svmx__leave(context, status);
}

static bool keep_inside(void *list, svmx_box piece, bool inside) {
    return !inside || svmx__box_list_add(list, piece);
}

/* The piece's boxes stay in `list`. */
static svmx_status piece_of(svmx__footprint whole, uint32_t shift, size_t index, svmx__box_list *list,
                            svmx__operand *piece) {
    *piece = svmx__operand_scratch(0);
    if (svmx__length(whole.touched) == 0 || index > (whole.size - 1) >> shift)
        return SVMX_OK;
    const size_t begin = index << shift;
    whole.pointer += begin;
    whole.size = svmx__min(whole.size - begin, (size_t)1 << shift);
    SVMX__EACH_BOX(box, whole.touched, whole.boxes) {
        if (!svmx__box_cut(box, svmx__box_of((svmx__range){begin, begin + whole.size}), keep_inside, list))
            return SVMX__NO_MEMORY();
    }
    if (list->count == 0)
        return SVMX_OK;
    whole.boxes = svmx__box_list_finish(list, &whole.touched);
    whole.touched = (svmx__range){whole.touched.begin - begin, whole.touched.end - begin};
    *piece = (svmx__operand){&svmx__kind_range, .footprints = {whole}};
    return SVMX_OK;
}

static svmx_status launch(const svmx__call *call, const svmx__operand *large) {
    svmx__operand parts[PIECES + 1];
    svmx__box_list lists[PIECES] = {0};
    uint32_t shift = WHOLE;
    svmx_status status = svmx__blame(call, large->index, measure(call, &large->footprints[0], &shift));
    for (size_t i = 0; i < PIECES && status == SVMX_OK; i++)
        status = piece_of(large->footprints[0], shift, i, &lists[i], &parts[i]);
    parts[PIECES] = svmx__operand_value(&shift, sizeof shift);
    status = status == SVMX_OK ? svmx__launch_expanded(call, large, parts) : status;
    for (size_t i = 0; i < PIECES; i++)
        free(lists[i].each);
    return status;
}

const svmx__kind svmx__kind_large = {
    "svmx_large()", PIECES + 1,        SVMX__FITS_GLOBAL,          "SVMX_LARGE",
    "svmx__large_", .in_pieces = true, .parse = svmx__parse_range, .launch = launch};
