#include "launch/args.h"

#include "merge/kernels.h"

/*
 * An argument that a user holds carries a hash of its other members, in `pitch`, so that stray bytes are
 * never taken for one. Each step is reversible, so a change to any one member always shows.
 */
static size_t hash_of(svmx_arg arg) {
    size_t words[sizeof arg / sizeof(size_t)];
    size_t hash = 1;
    arg.pitch = 0;
    memcpy(words, &arg, sizeof words);
    for (size_t i = 0; i < SVMX__COUNT(words); i++) {
        hash = (hash ^ words[i]) * (size_t)0x9e3779b97f4a7c15U;
        hash ^= hash >> 4 * sizeof hash;
    }
    return hash;
}

static svmx_arg seal(svmx_arg arg) {
    arg.pitch = hash_of(arg);
    return arg;
}

static bool is_sealed(const svmx_arg *arg) {
    return arg->pitch == hash_of(*arg);
}

static svmx_arg make(enum svmx__kind kind, const void *pointer, size_t size) {
    return seal((svmx_arg){.kind = (uint8_t)kind, .pointer = pointer, .size = size});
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

static svmx_arg update_of(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return (svmx_arg){
        .kind = SVMX__ARG_UPDATE, .op = narrow(op), .type = narrow(type), .pointer = pointer, .size = size};
}

svmx_arg svmx_update(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return seal(update_of(pointer, size, op, type));
}

/* What no call made stays that way, for the launch to refuse. */
static svmx_arg with_flag(svmx_arg arg, enum svmx__flag flag) {
    if (!is_sealed(&arg))
        return arg;
    arg.flags |= flag;
    return seal(arg);
}

svmx_arg svmx_tracked(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return with_flag(svmx_update(pointer, size, op, type), SVMX__TRACKED);
}

svmx_arg svmx_update_wide(void *pointer, size_t size, svmx_op op, size_t element_size) {
    svmx_arg arg = update_of(pointer, size, op, (svmx_type)0);
    arg.flags = SVMX__WIDE_ELEMENTS;
    arg.element = element_size;
    return seal(arg);
}

svmx_arg svmx_update_with(void *pointer, size_t size, const svmx_merge *merge) {
    return seal((svmx_arg){
        .kind = SVMX__ARG_UPDATE, .flags = SVMX__OWN_MERGE, .pointer = pointer, .size = size, .with = merge});
}

svmx_arg svmx_unordered(svmx_arg update) {
    if (!is_sealed(&update))
        return update;
    update.reserved = SVMX__UNORDERED;
    return seal(update);
}

uint64_t svmx__round_new(void) {
    static _Atomic uint64_t rounds;
    return ++rounds;
}

svmx_arg svmx_append(void *list, size_t size, size_t record_size, uint32_t *count) {
    return seal((svmx_arg){
        .kind = SVMX__ARG_APPEND, .pointer = list, .size = size, .with = count, .element = record_size});
}

svmx_arg svmx_sharded(void *pointer, size_t size, svmx_op op, svmx_type type, size_t per_item) {
    svmx_arg arg = update_of(pointer, size, op, type);
    arg.kind = SVMX__ARG_SHARDED;
    arg.element = per_item;
    return seal(arg);
}

svmx_arg svmx_large(svmx_arg range) {
    return with_flag(range, SVMX__LARGE);
}

svmx_arg svmx_halo(svmx_arg read, size_t stride, size_t before, size_t after) {
    if (!is_sealed(&read))
        return read;
    read.flags |= SVMX__SLICED;
    read.stride = stride;
    read.before = before;
    read.after = after;
    return seal(read);
}

svmx_arg svmx_sliced(svmx_arg range, size_t stride) {
    return svmx_halo(range, stride, 0, 0);
}

svmx_arg svmx__arg_part(svmx_arg range, size_t begin, size_t end) {
    range.flags = (range.flags & ~SVMX__SLICED) | SVMX__PART;
    range.before = begin;
    range.after = end;
    return range;
}

static size_t border(size_t index, size_t stride) {
    size_t offset;
    return __builtin_mul_overflow(index, stride, &offset) ? SIZE_MAX : offset;
}

svmx__range svmx__arg_slices(const svmx_arg *sliced, svmx__range indices) {
    const size_t first = border(indices.begin, sliced->stride);
    const size_t begin = svmx__min(first - svmx__min(first, sliced->before), sliced->size);
    const size_t last = svmx__min(border(indices.end, sliced->stride), sliced->size);
    const size_t end = last + svmx__min(sliced->after, sliced->size - last);
    /* A range with nothing for these indices must not seem to overlap its neighbours. */
    return begin < end ? (svmx__range){begin, end} : (svmx__range){0};
}

svmx_arg svmx_image(const void *pointer, size_t size, const svmx_image_format *format) {
    svmx_arg arg = {.kind = SVMX__ARG_IMAGE, .pointer = pointer, .size = size};
    if (format) {
        arg.op = narrow(format->channel_order);
        arg.type = narrow(format->channel_type);
        arg.stride = format->width;
        arg.before = format->height;
        arg.after = format->depth;
    }
    return seal(arg);
}

svmx_image_format svmx__arg_image_format(const svmx_arg *arg) {
    return (svmx_image_format){arg->op, arg->type, arg->stride, arg->before, arg->after};
}

svmx_arg svmx__arg_range(const svmx_arg *arg) {
    if (arg->kind != SVMX__ARG_IMAGE)
        return *arg;
    return make(arg->flags & SVMX__WRITTEN ? SVMX__ARG_WRITE : SVMX__ARG_READ, arg->pointer, arg->size);
}

svmx_arg svmx__arg_touched(const svmx_arg *arg) {
    svmx_arg range = svmx__arg_range(arg);
    if (arg->kind == SVMX__ARG_SHARDED || arg->kind == SVMX__ARG_APPEND)
        return make(SVMX__ARG_WRITE, arg->pointer, arg->size);
    if (!svmx__arg_is_range(&range))
        return svmx_read(NULL, 0);
    if ((arg->flags & SVMX__PART) && arg->size > 0) {
        range.pointer = (const char *)arg->pointer + arg->before;
        range.size = arg->after - arg->before;
        range.flags &= ~SVMX__PART;
    }
    return range;
}

size_t svmx__arg_parameters(const svmx_arg *arg) {
    if (arg->flags & SVMX__LARGE)
        return SVMX__LARGE_PIECES + 1;
    if (arg->flags & SVMX__TRACKED)
        return 3;
    if (arg->kind == SVMX__ARG_SHARDED)
        return SVMX__SHARDED_PARAMETERS;
    return arg->kind == SVMX__ARG_APPEND ? 2 : 1;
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
    return SVMX_OK;
}

static svmx_status check_slices(const svmx_arg *arg) {
    svmx__rule rule = {.element = 1};
    if (arg->stride == 0)
        return SVMX__INVALID("the stride of its slices is 0");
    if (arg->kind != SVMX__ARG_READ && (arg->before || arg->after))
        return SVMX__INVALID("only a read can have a halo");
    SVMX__TRY(arg->kind == SVMX__ARG_UPDATE ? svmx__arg_rule(arg, &rule) : SVMX_OK);
    if (arg->stride % rule.element != 0)
        return SVMX__INVALID("an update's slices are whole elements of %zu bytes, but the stride is %zu",
                             rule.element, arg->stride);
    return SVMX_OK;
}

svmx_status svmx__arg_check(const svmx_arg *arg) {
    if (!is_sealed(arg))
        return SVMX__INVALID(
            "it was not made by one of svmx's argument calls; it is uninitialised, or has been overwritten");
    if ((arg->flags & (SVMX__SLICED | SVMX__LARGE)) && !svmx__arg_is_range(arg))
        return SVMX__INVALID("only a read, write, overwrite or update can be %s",
                             arg->flags & SVMX__SLICED ? "sliced" : "large");
    if (arg->reserved == SVMX__UNORDERED && arg->kind != SVMX__ARG_UPDATE)
        return SVMX__INVALID("only an update can be unordered");
    return arg->flags & SVMX__SLICED ? check_slices(arg) : SVMX_OK;
}

svmx_status svmx__arg_check_lent(const svmx_arg *range) {
    SVMX__TRY(svmx__arg_check(range));
    if (!svmx__arg_is_range(range) || (range->flags & (SVMX__SLICED | SVMX__LARGE)) || range->size == 0)
        return SVMX__INVALID("svmx_acquire takes a range of at least one byte to read, write, overwrite or "
                             "update, which is neither sliced nor large");
    return SVMX_OK;
}
