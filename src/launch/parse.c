/*
 * Turns a user's arguments into operands. The driver sees a launch only when it starts, and sees nothing
 * wrong with a pointer where a value belongs, so all of that is caught here, before any data changes.
 */
#include "launch/args.h"
#include "launch/infer.h"
#include "launch/launch.h"

#include <stdio.h>

svmx_status svmx__blame(const svmx__call *call, size_t argument, svmx_status status) {
    if (status != SVMX_OK && status != SVMX__AGAIN)
        svmx__say_first("kernel %s, argument %zu: ", call->kernel->entries[call->device].name, argument);
    return status;
}

static svmx_status check_local_size(const svmx__entry *entry, const svmx__device *device,
                                    const svmx_grid *grid) {
    const size_t most = svmx__largest_group(entry, device);
    size_t items = 1;
    for (unsigned i = 0; i < 3; i++) {
        const size_t local = i < grid->dims ? grid->local[i] : 1;
        const size_t required = entry->info.required_local[i];
        if (local == 0 || (i < grid->dims && grid->global[i] % local != 0))
            return SVMX__INVALID("the local size %zu does not divide the global size %zu in dimension %u",
                                 local, grid->global[i], i);
        if (required && local != required)
            return SVMX__INVALID("kernel %s requires a local size of %zu in dimension %u, not %zu",
                                 entry->name, required, i, local);
        if (local > device->hardware.max_items[i] || (items *= local) > most)
            return SVMX__INVALID("the local size is too large: kernel %s takes work-groups of at most %zu "
                                 "items on device %u, and %zu in dimension %u",
                                 entry->name, most, device->index, device->hardware.max_items[i], i);
    }
    return SVMX_OK;
}

svmx_status svmx__check_dims(const svmx_grid *grid) {
    if (grid->dims < 1 || grid->dims > 3)
        return SVMX__INVALID("a grid has 1, 2 or 3 dimensions, but dims is %u", grid->dims);
    return SVMX_OK;
}

svmx_status svmx__grid_resolve(const svmx_kernel *kernel, unsigned device, svmx_grid *grid) {
    svmx__assert_entered(kernel->program->context);
    const svmx__entry *entry = &kernel->entries[device];
    SVMX__TRY(svmx__check_dims(grid));
    bool given = false;
    for (unsigned i = 0; i < grid->dims; i++) {
        if (grid->global[i] > SIZE_MAX - grid->offset[i])
            return SVMX__INVALID("the grid's offset and global size overflow in dimension %u", i);
        given |= grid->local[i] != 0;
    }
    if (!given)
        memcpy(grid->local, entry->info.required_local[0] ? entry->info.required_local : entry->local,
               sizeof grid->local);
    return given || grid->local[0] ? check_local_size(entry, &kernel->program->context->devices[device], grid)
                                   : SVMX_OK;
}

static svmx_status find_kind(const svmx__call *call, const svmx_arg *given, svmx__arg *arg,
                             svmx__operand *operand) {
    SVMX__TRY(svmx__arg_take(given, arg));
    operand->per_device = arg->kind == SVMX__PER_DEVICE;
    if (operand->per_device && arg->pointer)
        SVMX__TRY(svmx__arg_take((const svmx_arg *)arg->pointer + call->device, arg));
    if (arg->kind >= SVMX__KINDS)
        return SVMX__INVALID("svmx_per_device() takes an array of other arguments");
    operand->kind = svmx__call_context(call)->hooks->kinds[arg->kind];
    return SVMX_OK;
}

static bool declares(const svmx__parameter *parameter, const svmx__kind *kind) {
    return kind->prefix && strncmp(parameter->name, kind->prefix, strlen(kind->prefix)) == 0;
}

static svmx_status check_parameter(const svmx__kind *kind, const svmx__parameter *parameter) {
    static const char *const nouns[] = {[SVMX__IS_VALUE] = "a value",
                                        [SVMX__IS_GLOBAL] = "a global pointer",
                                        [SVMX__IS_CONSTANT] = "a constant pointer",
                                        [SVMX__IS_LOCAL] = "local memory",
                                        [SVMX__IS_IMAGE] = "an image",
                                        [SVMX__IS_SAMPLER] = "a sampler"};
    if (kind->macro && parameter->name[0] && !declares(parameter, kind))
        return SVMX__INVALID("%s was passed, but the parameter `%s` is not declared with %s", kind->noun,
                             parameter->name, kind->macro);
    if (parameter->kind != SVMX__IS_UNKNOWN && !(kind->fits & 1U << parameter->kind))
        return SVMX__INVALID("%s was passed, but the parameter `%s %s` is %s", kind->noun, parameter->type,
                             parameter->name, nouns[parameter->kind]);
    return SVMX_OK;
}

static svmx_status miscount(const svmx__call *call, size_t filled) {
    const svmx__entry *entry = &call->kernel->entries[call->device];
    char hints[512] = "";
    for (size_t k = 0; k < SVMX__KINDS; k++) {
        const svmx__kind *kind = svmx__call_context(call)->hooks->kinds[k];
        bool involved = false;
        for (size_t i = 0; i < call->count; i++)
            involved |= call->operands[i].kind == kind;
        for (cl_uint i = 0; i < entry->count; i++)
            involved |= declares(&entry->parameters[i], kind);
        const size_t at = strlen(hints);
        if (involved && kind->parameters > 1)
            (void)snprintf(hints + at, sizeof hints - at, "; %s counts as %u%s%s", kind->noun,
                           kind->parameters, kind->macro ? ", and goes with " : "",
                           kind->macro ? kind->macro : "");
    }
    return SVMX__INVALID("kernel %s takes %u arguments, but %zu were given%s", entry->name, entry->count,
                         filled, hints);
}

/* A wrong count explains most mismatches, so it is reported before them. */
static svmx_status parse(svmx__call *call, const svmx_arg *args) {
    const svmx__entry *entry = &call->kernel->entries[call->device];
    svmx_status status = SVMX_OK;
    size_t filled = 0;
    SVMX__TRY(svmx__grid_resolve(call->kernel, call->device, &call->grid));
    for (size_t i = 0; i < call->count; i++) {
        svmx__operand *operand = &call->operands[i];
        svmx__arg arg;
        *operand = (svmx__operand){.index = i};
        SVMX__TRY(svmx__blame(call, i, find_kind(call, &args[i], &arg, operand)));
        filled += operand->kind->parameters;
        if (status != SVMX_OK || filled > entry->count)
            continue;
        operand->parameter = &entry->parameters[filled - operand->kind->parameters];
        status = check_parameter(operand->kind, operand->parameter);
        status = svmx__blame(call, i, status == SVMX_OK ? operand->kind->parse(call, &arg, operand) : status);
    }
    SVMX__TRY(filled == entry->count ? status : miscount(call, filled));
    SVMX__TRY(svmx__infer(call));
    for (const svmx__operand *each = call->operands; each < call->operands + call->count; each++)
        SVMX__TRY(each->kind->relate ? svmx__blame(call, each->index, each->kind->relate(call, each))
                                     : SVMX_OK);
    return SVMX_OK;
}

svmx_status svmx__parse(svmx__call *call, const svmx_arg *args) {
    SVMX__RETURN_LOCKED(svmx__call_context(call), parse(call, args));
}
