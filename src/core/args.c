#include "core/args.h"

#include "merge/kernels.h"

static svmx_arg make(enum svmx__kind kind, const void *pointer, size_t size) {
    return (svmx_arg){.kind = (uint8_t)kind, .pointer = pointer, .size = size};
}

/* A value too large for its member must stay wrong. */
static uint16_t narrow(unsigned value) {
    return value > UINT16_MAX ? UINT16_MAX : (uint16_t)value;
}

svmx_arg svmx_read(const void *pointer, size_t size) {
    return make(SVMX__ARG_READ, pointer, size);
}

svmx_arg svmx_write(void *pointer, size_t size) {
    return make(SVMX__ARG_WRITE, pointer, size);
}

svmx_arg svmx_overwrite(void *pointer, size_t size) {
    return make(SVMX__ARG_OVERWRITE, pointer, size);
}

svmx_arg svmx_update(void *pointer, size_t size, svmx_op op, svmx_type type) {
    svmx_arg arg = make(SVMX__ARG_UPDATE, pointer, size);
    arg.op = narrow(op);
    arg.type = narrow(type);
    return arg;
}

static svmx_arg with_flag(svmx_arg arg, enum svmx__flag flag) {
    arg.flags |= flag;
    return arg;
}

svmx_arg svmx_tracked(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return with_flag(svmx_update(pointer, size, op, type), SVMX__TRACKED);
}

svmx_arg svmx_update_wide(void *pointer, size_t size, svmx_op op, size_t element_size) {
    svmx_arg arg = svmx_update(pointer, size, op, (svmx_type)0);
    arg.element = element_size;
    return with_flag(arg, SVMX__WIDE_ELEMENTS);
}

svmx_arg svmx_update_with(void *pointer, size_t size, const svmx_merge *merge) {
    svmx_arg arg = make(SVMX__ARG_UPDATE, pointer, size);
    arg.with = merge;
    return with_flag(arg, SVMX__OWN_MERGE);
}

svmx_arg svmx_unordered(svmx_arg update) {
    update.reserved = SVMX__UNORDERED;
    return update;
}

uint64_t svmx__round_new(void) {
    static _Atomic uint64_t rounds;
    return ++rounds;
}

svmx_arg svmx_append(void *list, size_t size, size_t record_size, uint32_t *count) {
    svmx_arg arg = make(SVMX__ARG_APPEND, list, size);
    arg.element = record_size;
    arg.with = count;
    return arg;
}

svmx_arg svmx_sharded(void *pointer, size_t size, svmx_op op, svmx_type type, size_t per_item) {
    svmx_arg arg = svmx_update(pointer, size, op, type);
    arg.kind = SVMX__ARG_SHARDED;
    arg.element = per_item;
    return arg;
}

svmx_arg svmx_large(svmx_arg range) {
    return with_flag(range, SVMX__LARGE);
}

svmx_arg svmx_halo(svmx_arg read, size_t stride, size_t before, size_t after) {
    if (svmx__arg_is_range(&read)) {
        read.stride = stride;
        read.before = before;
        read.after = after;
    }
    return with_flag(read, SVMX__SLICED);
}

svmx_arg svmx_sliced(svmx_arg range, size_t stride) {
    return svmx_halo(range, stride, 0, 0);
}

svmx_arg svmx__arg_part(svmx_arg range, size_t begin, size_t end) {
    range.flags &= ~SVMX__SLICED;
    range.before = begin;
    range.after = end;
    return with_flag(range, SVMX__PART);
}

svmx_arg svmx_image(const void *pointer, size_t size, const svmx_image_format *format) {
    svmx_arg arg = make(SVMX__ARG_IMAGE, pointer, size);
    if (format) {
        arg.op = narrow(format->channel_order);
        arg.type = narrow(format->channel_type);
        arg.stride = format->width;
        arg.before = format->height;
        arg.after = format->depth;
    }
    return arg;
}

svmx_image_format svmx__arg_image_format(const svmx_arg *arg) {
    return (svmx_image_format){arg->op, arg->type, arg->stride, arg->before, arg->after};
}

svmx_arg svmx_value(const void *value, size_t size) {
    return make(SVMX__ARG_VALUE, value, size);
}

svmx_arg svmx_local(size_t size) {
    return make(SVMX__ARG_LOCAL, NULL, size);
}

svmx_arg svmx_null(void) {
    return make(SVMX__ARG_NULL, NULL, 0);
}

svmx_arg svmx_scratch(size_t size) {
    return make(SVMX__ARG_SCRATCH, NULL, size);
}

svmx_arg svmx_per_device(const svmx_arg *each) {
    return make(SVMX__ARG_PER_DEVICE, each, 0);
}

svmx_arg svmx_strip_start(void) {
    return make(SVMX__ARG_STRIP_START, NULL, 0);
}

svmx_arg svmx_cl_mem(struct _cl_mem *memory) {
    return make(SVMX__ARG_MEM, memory, 0);
}

svmx_arg svmx_cl_sampler(struct _cl_sampler *sampler) {
    return make(SVMX__ARG_SAMPLER, sampler, 0);
}

svmx_status svmx__arg_rule(const svmx_arg *arg, svmx__rule *rule) {
    if (arg->flags & SVMX__OWN_MERGE) {
        const svmx_merge *merge = arg->with;
        if (!merge)
            return SVMX__INVALID("the merge is NULL");
        *rule = (svmx__rule){.element = merge->element, .custom = merge};
    } else if (arg->flags & SVMX__WIDE_ELEMENTS) {
        if (arg->op != SVMX_STORE && arg->op != SVMX_STORE_ANY)
            return SVMX__INVALID(
                "wide elements take SVMX_STORE or SVMX_STORE_ANY; other ops need svmx_update_with()");
        if (arg->element == 0)
            return SVMX__INVALID("the element size is 0");
        *rule = (svmx__rule){.op = arg->op, .element = arg->element};
    } else {
        SVMX__TRY(svmx__rule_make(arg->op, arg->type, rule));
    }
    const size_t alignment = svmx__rule_alignment(rule);
    if (arg->size % rule->element != 0 || (uintptr_t)arg->pointer % alignment != 0)
        return SVMX__INVALID("an update is whole, aligned elements, but this is %zu bytes at %p, for "
                             "elements of %zu bytes aligned to %zu",
                             arg->size, arg->pointer, rule->element, alignment);
    if ((arg->flags & SVMX__PART) && (arg->before % rule->element != 0 || arg->after % rule->element != 0))
        return SVMX__INVALID("an update's slices are whole elements of %zu bytes", rule->element);
    return SVMX_OK;
}
