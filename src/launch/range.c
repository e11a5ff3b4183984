/* Arguments that read, write, overwrite or update a range. */
#include "launch/args.h"
#include "launch/evaluate.h"
#include "launch/launch.h"
#include "merge/kernels.h"

static svmx_arg range(svmx__mode mode, const void *pointer, size_t size) {
    return svmx__arg_seal(
        (svmx__arg){.kind = SVMX__KIND_range, .mode = (uint8_t)mode, .pointer = pointer, .size = size});
}

svmx_arg svmx_read(const void *pointer, size_t size) {
    return range(SVMX__READ, pointer, size);
}

svmx_arg svmx_write(void *pointer, size_t size) {
    return range(SVMX__WRITE, pointer, size);
}

svmx_arg svmx_overwrite(void *pointer, size_t size) {
    return range(SVMX__OVERWRITE, pointer, size);
}

svmx__arg svmx__arg_update(uint8_t kind, void *pointer, size_t size, svmx_op op, svmx_type type) {
    /* A value too large for its member must stay wrong. */
    return (svmx__arg){.kind = kind,
                       .mode = SVMX__UPDATE,
                       .op = (uint8_t)svmx__min(op, UINT8_MAX),
                       .type = (uint8_t)svmx__min(type, UINT8_MAX),
                       .pointer = pointer,
                       .size = size};
}

svmx_arg svmx_update(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return svmx__arg_seal(svmx__arg_update(SVMX__KIND_range, pointer, size, op, type));
}

svmx_arg svmx_tracked(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return svmx__arg_seal(svmx__arg_update(SVMX__KIND_tracked, pointer, size, op, type));
}

svmx_arg svmx_update_wide(void *pointer, size_t size, svmx_op op, size_t element_size) {
    svmx__arg arg = svmx__arg_update(SVMX__KIND_range, pointer, size, op, (svmx_type)0);
    arg.elements = SVMX__WIDE_ELEMENTS;
    arg.element_size = element_size;
    return svmx__arg_seal(arg);
}

svmx_arg svmx_update_with(void *pointer, size_t size, const svmx_merge *merge) {
    svmx__arg arg = svmx__arg_update(SVMX__KIND_range, pointer, size, (svmx_op)0, (svmx_type)0);
    arg.elements = SVMX__OWN_MERGE;
    arg.merge = merge;
    return svmx__arg_seal(arg);
}

static svmx_status rule_of(const svmx_context *context, const svmx__arg *arg, svmx__rule *rule) {
    if (arg->elements == SVMX__TYPED_ELEMENTS)
        return svmx__rule_make(arg->op, arg->type, rule);
    if (arg->elements == SVMX__OWN_MERGE) {
        if (!arg->merge || arg->merge->context != context)
            return SVMX__INVALID("the merge %s", arg->merge ? "belongs to another context" : "is NULL");
        *rule = (svmx__rule){.element = arg->merge->element, .custom = arg->merge};
        return SVMX_OK;
    }
    if (arg->op != SVMX_STORE && arg->op != SVMX_STORE_ANY)
        return SVMX__INVALID(
            "wide elements take SVMX_STORE or SVMX_STORE_ANY; other ops need svmx_update_with()");
    *rule = (svmx__rule){.op = arg->op, .element = arg->element_size};
    return arg->element_size ? SVMX_OK : SVMX__INVALID("the element size is 0");
}

svmx_status svmx__arg_footprint(const svmx__device *device, const svmx__arg *arg, uint64_t round,
                                svmx__footprint *footprint) {
    *footprint = svmx__footprint_of(arg->pointer, arg->size, arg->mode);
    if (arg->mode != SVMX__UPDATE)
        return SVMX_OK;
    const svmx__rule *rule = &footprint->rule;
    footprint->round = arg->unordered ? SVMX__UNORDERED : round;
    SVMX__TRY(rule_of(device->context, arg, &footprint->rule));
    const size_t alignment = svmx__rule_alignment(rule);
    if (arg->size % rule->element != 0 || (uintptr_t)arg->pointer % alignment != 0)
        return SVMX__INVALID("an update is whole, aligned elements, but this is %zu bytes at %p, for "
                             "elements of %zu bytes aligned to %zu",
                             arg->size, arg->pointer, rule->element, alignment);
    return svmx__rule_check(device->context, device->index, rule);
}

static svmx_status check_slicing(const svmx__slicing *slicing, const svmx__footprint *footprint) {
    if (slicing->stride == 0)
        return SVMX__INVALID("the stride of its slices is 0");
    if (footprint->mode != SVMX__READ && footprint->mode != SVMX__UPDATE &&
        (slicing->before || slicing->after))
        return SVMX__INVALID("only a read or an update can have a halo");
    const size_t element = svmx__max(footprint->rule.element, 1);
    if (slicing->stride % element != 0 || slicing->before % element != 0 || slicing->after % element != 0)
        return SVMX__INVALID("an update's slices are whole elements of %zu bytes, but the stride is %zu, "
                             "with halos of %zu and %zu",
                             element, slicing->stride, slicing->before, slicing->after);
    return SVMX_OK;
}

/* Whether a parameter that points at one of svmx's types may be updated as this one. Bytes stand for any. */
static bool may_be(const svmx__call *call, const svmx__operand *operand, svmx_type type) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    const bool known = facts && facts->summary != SVMX__DOES_UNKNOWN;
    const bool bytes = svmx__type_size(operand->parameter->scalar) == 1;
    bool may = operand->parameter->scalar == type || (bytes && !known && svmx__type_size(type) > 1);
    for (uint32_t i = 0; facts && i < facts->site_count; i++) {
        const svmx__site *site = &facts->sites[i];
        may |= site->kind != SVMX__LOADS && (bytes ? svmx__type_size((svmx_type)site->type) > 1
                                                   : site->kind == SVMX__ATOMICS && site->type == type);
    }
    return may;
}

svmx_status svmx__check_constant(const svmx__device *device, size_t size) {
    if (size > device->hardware.constant_memory)
        return SVMX__INVALID("%zu bytes are more than the %zu of a constant buffer on device %u", size,
                             device->hardware.constant_memory, device->index);
    return SVMX_OK;
}

svmx_status svmx__parse_range(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const svmx__device *device = svmx__call_device(call);
    const svmx__parameter *parameter = operand->parameter;
    svmx__footprint *footprint = &operand->footprints[0];
    SVMX__TRY(svmx__arg_footprint(device, arg, call->round, footprint));
    if (arg->mapped && !arg->region.mapper)
        return SVMX__INVALID("the mapper of its region is NULL");
    if (arg->mapped) {
        operand->region = arg->region;
    } else if (arg->sliced) {
        SVMX__TRY(check_slicing(&arg->slicing, footprint));
        operand->slicing = arg->slicing;
    }
    footprint->tracked = arg->kind == SVMX__KIND_tracked;
    if (parameter->kind == SVMX__IS_CONSTANT && arg->mode != SVMX__READ)
        return SVMX__INVALID("a buffer to change was passed, but the parameter `%s %s` is a constant pointer",
                             parameter->type, parameter->name);
    const svmx__buffer *buffer = svmx__buffer_at(device->context, arg->pointer);
    operand->pointers = buffer && (buffer->flags & SVMX_ALLOC_POINTERS);
    if (footprint->rule.type && parameter->scalar && !may_be(call, operand, footprint->rule.type))
        return SVMX__INVALID("the update's type is %s, but the parameter `%s %s` points at %s",
                             svmx__type_name(footprint->rule.type), parameter->type, parameter->name,
                             svmx__type_name(parameter->scalar));
    if (arg->mode == SVMX__OVERWRITE && parameter->constant)
        return SVMX__INVALID("svmx_overwrite() would discard the range, but the parameter `%s` points at "
                             "const data, so the kernel cannot write it",
                             parameter->name);
    /* A stream keeps its strips within the limit. */
    const bool limited =
        parameter->kind == SVMX__IS_CONSTANT && !(call->strip_start && operand->slicing.stride);
    return limited ? svmx__check_constant(device, arg->size) : SVMX_OK;
}

const svmx__kind svmx__kind_range = {"a buffer", 1, SVMX__FITS_POINTER, .parse = svmx__parse_range};
const svmx__kind svmx__kind_tracked = {
    "svmx_tracked()", 3, SVMX__FITS_GLOBAL, "SVMX_TRACKED", "svmx__tracked_", .parse = svmx__parse_range};

svmx_status svmx_acquire(svmx_context *context, unsigned device, svmx_arg range, svmx_lease **lease) {
    SVMX__NEED(lease);
    *lease = NULL;
    SVMX__USE(context);
    SVMX__TRY(svmx__check_device(context, device));
    svmx__arg arg;
    svmx__footprint footprint;
    SVMX__TRY(svmx__arg_take(&range, &arg));
    if (!arg.mode || arg.sliced || context->hooks->kinds[arg.kind]->launch || arg.size == 0)
        return SVMX__INVALID("svmx_acquire takes a range of at least one byte to read, write, overwrite or "
                             "update, which is neither sliced nor large, and has no region");
    SVMX__TRY(svmx__arg_footprint(&context->devices[device], &arg, SVMX__ONE_EACH, &footprint));
    return svmx__lease_open(context, device, &footprint, lease);
}
