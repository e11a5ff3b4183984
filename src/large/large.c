/* Turns a large range into the parameters of SVMX_LARGE: its pieces, and the logarithm of their size. */
#include "large/large.h"

#include "memory/evict.h"

#include <stdlib.h>

/* These agree with large.cl. */
enum { PIECES = SVMX__LARGE_PIECES, LARGEST_ELEMENT = 128, WHOLE = 63 };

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

static svmx_status measure(const svmx__call *call, const svmx_arg *arg, uint32_t *shift) {
    svmx_context *context = call->kernel->program->context;
    svmx__use use;
    *shift = WHOLE;
    svmx__enter(context);
    svmx_status status = svmx__use_of_arg(context, call->device, arg, NULL, &use);
    if (status == SVMX_OK && use.buffer)
        status = choose_shift(&context->devices[call->device], &use, shift);
    return svmx__leave(context, status);
}

static svmx_arg piece_of(svmx_arg arg, uint32_t shift, size_t index) {
    if (arg.size == 0 || index > (arg.size - 1) >> shift)
        return svmx_null();
    const size_t begin = index << shift;
    arg.pointer = (const char *)arg.pointer + begin;
    arg.size = svmx__min(arg.size - begin, (size_t)1 << shift);
    arg.flags &= ~SVMX__LARGE;
    if (!(arg.flags & SVMX__PART))
        return arg;
    const size_t from = arg.before - svmx__min(arg.before, begin);
    const size_t to = svmx__min(arg.after - svmx__min(arg.after, begin), arg.size);
    return from < to ? svmx__arg_part(arg, from, to) : svmx_null();
}

static svmx_status expand(const svmx__call *call, const svmx_arg *arg, size_t parameter, uint32_t *shift,
                          svmx_arg *into) {
    const svmx__entry *entry = &call->kernel->entries[call->device];
    const char *name = parameter < entry->count ? entry->parameters[parameter].name : "";
    if (arg->flags & SVMX__TRACKED)
        return SVMX__INVALID("only a read, write, overwrite or untracked update can be large");
    if (name[0] && strncmp(name, "svmx__large_", 12) != 0)
        return SVMX__INVALID(
            "svmx_large() was passed, but the parameter `%s` is not declared with SVMX_LARGE", name);
    SVMX__TRY(measure(call, arg, shift));
    for (size_t i = 0; i < PIECES; i++)
        into[i] = piece_of(*arg, *shift, i);
    into[PIECES] = svmx_value(shift, sizeof *shift);
    return SVMX_OK;
}

static svmx_status launch(const svmx__call *call, svmx_arg *args, uint32_t *shifts) {
    svmx__call plain = *call;
    size_t parameter = 0;
    plain.args = args;
    plain.count = 0;
    for (size_t i = 0; i < call->count; parameter += svmx__arg_parameters(&call->args[i++])) {
        const svmx_arg *arg = &call->args[i];
        if (!(arg->flags & SVMX__LARGE)) {
            args[plain.count++] = *arg;
            continue;
        }
        const svmx_status status = expand(call, arg, parameter, &shifts[i], &args[plain.count]);
        if (status != SVMX_OK) {
            svmx__say_first("kernel %s, argument %zu: ", call->kernel->entries[call->device].name, i);
            return status;
        }
        plain.count += PIECES + 1;
    }
    const svmx_status status = svmx__launch_route(&plain);
    if (status == SVMX_ERROR_INVALID)
        svmx__say_first("counting a large range as %d arguments: ", PIECES + 1);
    return status;
}

svmx_status svmx__launch_large(const svmx__call *call) {
    svmx_arg *args = calloc(call->count, (PIECES + 1) * sizeof *args);
    uint32_t *shifts = calloc(call->count, sizeof *shifts);
    const svmx_status status = args && shifts ? launch(call, args, shifts) : SVMX__NO_MEMORY();
    free(shifts);
    free(args);
    return status;
}
