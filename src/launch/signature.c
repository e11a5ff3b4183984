/*
 * Refuses a launch that does not fit its kernel. The driver sees a launch only when it starts, and sees
 * nothing wrong with a pointer where a value belongs, so all of that is caught here, before any data changes.
 */
#include "launch/launch.h"

#include "launch/image.h"
#include "memory/owner.h"
#include "merge/kernels.h"

static svmx_status check_local_size(const svmx__entry *entry, const svmx__device *device,
                                    const svmx_grid *grid) {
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
        if (local > device->hardware.max_items[i] || (items *= local) > entry->info.max_group_size)
            return SVMX__INVALID("the local size is too large: kernel %s takes work-groups of at most %zu "
                                 "items on device %u, and %zu in dimension %u",
                                 entry->name, entry->info.max_group_size, device->index,
                                 device->hardware.max_items[i], i);
    }
    return SVMX_OK;
}

svmx_status svmx__grid_resolve(const svmx_kernel *kernel, unsigned device, svmx_grid *grid) {
    const svmx__entry *entry = &kernel->entries[device];
    if (grid->dims < 1 || grid->dims > 3)
        return SVMX__INVALID("a grid has 1, 2 or 3 dimensions, but dims is %u", grid->dims);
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

static svmx_status mismatch(const char *given, const svmx__parameter *parameter) {
    static const char *const kinds[] = {[SVMX__IS_VALUE] = "a value",
                                        [SVMX__IS_GLOBAL] = "a global pointer",
                                        [SVMX__IS_CONSTANT] = "a constant pointer",
                                        [SVMX__IS_LOCAL] = "local memory",
                                        [SVMX__IS_IMAGE] = "an image",
                                        [SVMX__IS_SAMPLER] = "a sampler"};
    return SVMX__INVALID("%s was passed, but the parameter `%s %s` is %s", given, parameter->type,
                         parameter->name, kinds[parameter->kind]);
}

static svmx_status check_kind(const svmx_arg *arg, const svmx__parameter *parameter) {
    enum { GLOBAL = 1 << SVMX__IS_GLOBAL, POINTER = GLOBAL | 1 << SVMX__IS_CONSTANT };
    static const struct {
        const char *name;
        unsigned fits;
    } kinds[] = {
        [SVMX__ARG_READ] = {"a buffer", POINTER},
        [SVMX__ARG_WRITE] = {"a buffer to write", GLOBAL},
        [SVMX__ARG_OVERWRITE] = {"a buffer to overwrite", GLOBAL},
        [SVMX__ARG_UPDATE] = {"a buffer to update", GLOBAL},
        [SVMX__ARG_IMAGE] = {"an image", 1 << SVMX__IS_IMAGE},
        [SVMX__ARG_VALUE] = {"a value", 1 << SVMX__IS_VALUE},
        [SVMX__ARG_LOCAL] = {"local memory", 1 << SVMX__IS_LOCAL},
        [SVMX__ARG_NULL] = {"a null pointer", POINTER},
        [SVMX__ARG_SCRATCH] = {"scratch memory", GLOBAL},
        [SVMX__ARG_MEM] = {"a cl_mem", POINTER | 1 << SVMX__IS_IMAGE},
        [SVMX__ARG_SAMPLER] = {"a sampler", 1 << SVMX__IS_SAMPLER},
    };
    if (arg->kind == SVMX__ARG_STRIP_START)
        return SVMX__INVALID("svmx_strip_start() is for svmx_stream() alone");
    const bool fits = parameter->kind == SVMX__IS_UNKNOWN || (kinds[arg->kind].fits & 1U << parameter->kind);
    return fits ? SVMX_OK : mismatch(kinds[arg->kind].name, parameter);
}

static svmx_status check_value(const svmx__call *call, cl_uint index, const svmx_arg *arg,
                               const svmx__parameter *parameter) {
    if (!arg->pointer || arg->size == 0)
        return SVMX__INVALID("the value is NULL, or has a size of 0");
    bool fits = arg->size == svmx__type_size(parameter->scalar);
    if (!parameter->scalar) { /* only the driver knows its size */
        svmx__variant *variant;
        SVMX__TRY(svmx__kernel_variant(call->kernel, call->device, NULL, false, &variant));

        const cl_int code = clSetKernelArg(variant->kernel, index, arg->size, arg->pointer);
        fits = code != CL_INVALID_ARG_SIZE;
        SVMX__TRY(fits ? svmx__opencl_status(code, "clSetKernelArg", call->device) : SVMX_OK);
    }
    return fits ? SVMX_OK
                : SVMX__INVALID("a value of %zu bytes is the wrong size for the parameter `%s %s`", arg->size,
                                parameter->type, parameter->name);
}

static svmx_status check_range(const svmx__device *device, const svmx_arg *arg,
                               const svmx__parameter *parameter) {
    const bool tracked = arg->flags & SVMX__TRACKED;
    if (parameter->name[0] && tracked && strncmp(parameter->name, "svmx__tracked_", 14) != 0)
        return SVMX__INVALID(
            "svmx_tracked() was passed, but the parameter `%s` is not declared with SVMX_TRACKED",
            parameter->name);
    if (arg->kind == SVMX__ARG_UPDATE && svmx__type_name(arg->type) && parameter->scalar &&
        parameter->scalar != arg->type)
        return SVMX__INVALID("the update's type is %s, but the parameter `%s %s` points at %s",
                             svmx__type_name(arg->type), parameter->type, parameter->name,
                             svmx__type_name(parameter->scalar));
    if (arg->kind == SVMX__ARG_OVERWRITE && parameter->constant)
        return SVMX__INVALID("svmx_overwrite() would discard the range, but the parameter `%s` points at "
                             "const data, so the kernel cannot write it",
                             parameter->name);
    if (parameter->kind == SVMX__IS_CONSTANT && arg->size > device->hardware.constant_memory)
        return SVMX__INVALID("%zu bytes are more than the %zu of a constant buffer on device %u", arg->size,
                             device->hardware.constant_memory, device->index);
    return SVMX_OK;
}

static svmx_status check_foreign(const svmx__device *device, const svmx_arg *arg) {
    cl_context owner = NULL;
    if (!arg->pointer)
        return SVMX__INVALID("the OpenCL object is NULL");
    void *object = svmx__unconst(arg->pointer);
    SVMX__TRY(arg->kind == SVMX__ARG_MEM ? SVMX__CL(device->index, clGetMemObjectInfo, object, CL_MEM_CONTEXT,
                                                    sizeof(cl_context), &owner, NULL)
                                         : SVMX__CL(device->index, clGetSamplerInfo, object,
                                                    CL_SAMPLER_CONTEXT, sizeof(cl_context), &owner, NULL));
    return owner == device->cl
               ? SVMX_OK
               : SVMX__INVALID("the OpenCL object belongs to another cl_context than that of device %u",
                               device->index);
}

static svmx_status check_arg(const svmx__call *call, const svmx_arg *arg, cl_uint index,
                             size_t *local_memory) {
    const svmx__device *device = &call->kernel->program->context->devices[call->device];
    const svmx__parameter *parameter = &call->kernel->entries[call->device].parameters[index];
    SVMX__TRY(check_kind(arg, parameter));
    switch (arg->kind) {
    case SVMX__ARG_VALUE:
        return check_value(call, index, arg, parameter);
    case SVMX__ARG_LOCAL:
        if (arg->size == 0 || arg->size > device->hardware.local_memory -
                                              svmx__min(*local_memory, device->hardware.local_memory))
            return SVMX__INVALID("local memory of %zu bytes must be above 0, and with the kernel's other %zu "
                                 "fit the %zu of device %u",
                                 arg->size, *local_memory, device->hardware.local_memory, device->index);
        *local_memory += arg->size;
        return SVMX_OK;
    case SVMX__ARG_IMAGE:
        return svmx__image_check(device, arg);
    case SVMX__ARG_MEM:
    case SVMX__ARG_SAMPLER:
        return check_foreign(device, arg);
    default:
        return svmx__arg_is_range(arg) ? check_range(device, arg, parameter) : SVMX_OK;
    }
}

static svmx_status take(const svmx_arg *given, unsigned device, svmx_arg *taken) {
    SVMX__TRY(svmx__arg_check(given));
    if (given->kind == SVMX__ARG_PER_DEVICE && given->pointer) {
        given = (const svmx_arg *)given->pointer + device;
        SVMX__TRY(svmx__arg_check(given));
    }
    if (given->kind == SVMX__ARG_PER_DEVICE)
        return SVMX__INVALID("svmx_per_device() takes an array of other arguments");
    *taken = *given;
    return SVMX_OK;
}

svmx_status svmx__args_take(const svmx_kernel *kernel, unsigned device, bool spread, const svmx_arg *given,
                            size_t count, svmx_arg *taken) {
    const svmx__entry *entry = &kernel->entries[device];
    for (size_t i = 0, index = 0; i < count; index += svmx__arg_parameters(&taken[i++])) {
        const svmx_status status = take(&given[i], device, &taken[i]);
        if (status != SVMX_OK) {
            svmx__say_first("kernel %s, argument %zu: ", entry->name, i);
            return status;
        }
        if (taken[i].kind != SVMX__ARG_IMAGE || index >= entry->count)
            continue;
        taken[i].flags |= entry->parameters[index].image == SVMX__WRITES ? SVMX__WRITTEN : 0;
        taken[i].flags |= spread ? SVMX__SPREAD : 0;
    }
    return SVMX_OK;
}

const svmx__parameter *svmx__parameter_of(const svmx__call *call, size_t argument) {
    const svmx__parameter *parameter = call->kernel->entries[call->device].parameters;
    for (size_t i = 0; i < argument; i++)
        parameter += svmx__arg_parameters(&call->args[i]);
    return parameter;
}

svmx_status svmx__signature_check(const svmx__call *call) {
    const svmx__entry *entry = &call->kernel->entries[call->device];
    size_t filled = 0;
    for (size_t i = 0; i < call->count; i++)
        filled += svmx__arg_parameters(&call->args[i]);
    if (filled != entry->count) {
        bool expands = filled != call->count;
        for (cl_uint i = 0; i < entry->count; i++)
            expands |= strncmp(entry->parameters[i].name, "svmx__", 6) == 0;
        return SVMX__INVALID("kernel %s takes %u arguments, but %zu were given%s", entry->name, entry->count,
                             filled,
                             expands ? " (SVMX_TRACKED, SVMX_LARGE and SVMX_SHARDED each count as several, "
                                       "and need svmx_tracked(), svmx_large() or svmx_sharded())"
                                     : "");
    }
    size_t local_memory = entry->info.local_memory;
    for (size_t i = 0, index = 0; i < call->count; index += svmx__arg_parameters(&call->args[i++])) {
        const svmx_status status = check_arg(call, &call->args[i], (cl_uint)index, &local_memory);
        if (status != SVMX_OK) {
            svmx__say_first("kernel %s, argument %zu: ", entry->name, i);
            return status;
        }
    }
    return SVMX_OK;
}

svmx_status svmx__use_of_arg(svmx_context *context, unsigned device, const svmx_arg *arg, const char *reason,
                             svmx__use *use) {
    svmx__rule rule = {0};
    if (arg->kind == SVMX__ARG_UPDATE) {
        SVMX__TRY(svmx__arg_rule(arg, &rule));
        SVMX__TRY(svmx__rule_check(context, device, &rule));
        if (rule.custom && rule.custom->context != context)
            return SVMX__INVALID("the merge belongs to another context");
    }
    *use = (svmx__use){0};
    if (arg->size == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__use_init(context, arg->pointer, arg->size, (svmx__mode)arg->kind, reason, use));
    if (arg->flags & SVMX__PART)
        use->request.range = (svmx__range){use->reach.begin + arg->before, use->reach.begin + arg->after};
    if (rule.element && !rule.type && (use->buffer->flags & SVMX_ALLOC_POINTERS))
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "wide elements and merges of your own need replicas, which "
                                                  "a buffer with SVMX_ALLOC_POINTERS cannot have");
    use->request.rule = rule;
    use->request.round = arg->reserved;
    use->request.tracked = arg->flags & SVMX__TRACKED;
    use->bound = true;
    return SVMX_OK;
}

svmx_status svmx__use_admit(const svmx__use *use, unsigned device, bool waits) {
    if (svmx__length(use->request.range) == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__open_ranges_check(use->buffer, &use->request, device, waits));
    return svmx__owner_claim(use->buffer, use->request.range, use->request.mode != SVMX__READ);
}

svmx_status svmx__uses_reconcile(svmx__use *a, svmx__use *b) {
    svmx__request *first = &a->request;
    svmx__request *second = &b->request;
    if (a->buffer != b->buffer || !svmx__overlap(first->range, second->range) ||
        (first->mode == SVMX__READ && second->mode == SVMX__READ))
        return SVMX_OK;
    if (first->mode == SVMX__UPDATE && second->mode == SVMX__UPDATE &&
        svmx__rule_equal(&first->rule, &second->rule) && a->reach.begin == b->reach.begin) {
        first->range = second->range = (svmx__range){svmx__min(first->range.begin, second->range.begin),
                                                     svmx__max(first->range.end, second->range.end)};
        /* If either is ordered, both are. */
        first->round = second->round = first->round < second->round ? first->round : second->round;
        a->reach.end = b->reach.end = svmx__max(a->reach.end, b->reach.end);
        return SVMX_OK;
    }
    return SVMX__INVALID("they overlap at offset %zu of %s, with accesses that cannot both hold. Reads may "
                         "overlap, and updates "
                         "with one op and type may start at one address; name any other range once",
                         svmx__max(first->range.begin, second->range.begin), svmx__buffer_name(a->buffer));
}
