/* The arguments of a launch that appends, and how they become a device's hidden buffers. */
#include "append/set.h"
#include "launch/args.h"

#include <stdlib.h>

/* Both an argument and its operand keep this in `own`. */
static svmx_arg make(uint8_t kind, void *list, size_t size, size_t record_size, uint32_t *count) {
    svmx__arg arg = {.kind = kind, .pointer = list, .size = size};
    memcpy(arg.own, &(svmx__append_arg){record_size, count}, sizeof(svmx__append_arg));
    return svmx__arg_seal(arg);
}

svmx_arg svmx_append(void *list, size_t size, size_t record_size, uint32_t *count) {
    return make(SVMX__KIND_append, list, size, record_size, count);
}

svmx_arg svmx_append_list(void *list, size_t size, size_t record_size, uint32_t *count) {
    return make(SVMX__KIND_append_list, list, size, record_size, count);
}

svmx_arg svmx_append_count(uint32_t *count) {
    return make(SVMX__KIND_append_count, NULL, 0, 0, count);
}

static svmx__append_arg read_own(const size_t *own) {
    svmx__append_arg taken;
    memcpy(&taken, own, sizeof taken);
    return taken;
}

/* The first operand before `end` that is svmx_append() or of this kind, and names `count`; or NULL. */
static const svmx__operand *find(const svmx__call *call, const svmx__operand *end, const svmx__kind *kind,
                                 const uint32_t *count) {
    for (const svmx__operand *operand = call->operands; operand < end; operand++)
        if ((operand->kind == kind || operand->kind == &svmx__kind_append) &&
            read_own(operand->own).count == count)
            return operand;
    return NULL;
}

static svmx_status refuse_pointers(const svmx__buffer *buffer) {
    if (buffer && (buffer->flags & SVMX_ALLOC_POINTERS))
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "records move when an append list is joined, so neither they nor "
                          "their count can be in a buffer with SVMX_ALLOC_POINTERS");
    return SVMX_OK;
}

static svmx_status take_count(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const uint32_t *count = read_own(arg->own).count;
    const svmx__buffer *buffer = svmx__buffer_at(svmx__call_context(call), count);
    if (!count || (uintptr_t)count % sizeof *count != 0)
        return SVMX__INVALID("the count of an append list is NULL, or is not aligned to 4 bytes");
    if (!buffer)
        return SVMX__INVALID("the count of an append list, at %p, is in no buffer of this context",
                             (const void *)count);
    memcpy(operand->own, arg->own, sizeof(svmx__append_arg));
    return refuse_pointers(buffer);
}

static svmx_status parse_list(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    if (read_own(arg->own).record_size == 0)
        return SVMX__INVALID("the record size of an append list is 0");
    SVMX__TRY(take_count(call, arg, operand));
    operand->footprints[0] = svmx__footprint_of(arg->pointer, arg->size, SVMX__WRITE);
    operand->extra = arg->size;
    return refuse_pointers(arg->size ? svmx__buffer_at(svmx__call_context(call), arg->pointer) : NULL);
}

/* Of the operands that pass one count, the first has its footprint. */
static svmx_status parse_count(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const size_t last = operand->kind->parameters - 1;
    const svmx__parameter *counter = operand->parameter + last;
    const uint32_t *count = read_own(arg->own).count;
    SVMX__TRY(take_count(call, arg, operand));
    if ((counter->kind != SVMX__IS_UNKNOWN && counter->kind != SVMX__IS_GLOBAL) ||
        (counter->scalar && counter->scalar != SVMX_U32 && counter->scalar != SVMX_I32))
        return SVMX__INVALID("the count of an append list goes to the parameter `%s %s`, which is not a "
                             "global pointer to uint",
                             counter->type, counter->name);
    if (!find(call, operand, &svmx__kind_append_count, count))
        operand->footprints[last] = svmx__footprint_of(count, sizeof *count, SVMX__WRITE);
    return SVMX_OK;
}

static svmx_status parse_pair(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    SVMX__TRY(parse_list(call, arg, operand));
    return parse_count(call, arg, operand);
}

static svmx_status relate_list(const svmx__call *call, const svmx__operand *list) {
    if (find(call, call->operands + call->count, &svmx__kind_append_count, read_own(list->own).count))
        return SVMX_OK;
    return SVMX__INVALID("no argument passes the count of this append list; give the count's parameter "
                         "svmx_append_count(), with the pointer that svmx_append_list() has");
}

static svmx_status relate_count(const svmx__call *call, const svmx__operand *count) {
    if (find(call, call->operands + call->count, &svmx__kind_append_list, read_own(count->own).count))
        return SVMX_OK;
    return SVMX__INVALID("no svmx_append_list() of this launch names this count; for a counter without a "
                         "list, use svmx_update() with SVMX_ADD");
}

static svmx_status launch_pair(const svmx__call *call, const svmx__operand *pair) {
    svmx__operand parts[] = {*pair, {&svmx__kind_append_count}};
    parts[0].kind = &svmx__kind_append_list;
    memcpy(parts[1].own, &(svmx__append_arg){0, read_own(pair->own).count}, sizeof(svmx__append_arg));
    return svmx__launch_expanded(call, pair, parts);
}

static bool belongs(const svmx__operand *operand, const uint32_t *count) {
    return (operand->kind == &svmx__kind_append_list || operand->kind == &svmx__kind_append_count) &&
           read_own(operand->own).count == count;
}

/* The set that a call names with a count, for the caller to free. NULL if there is no memory. */
static svmx__set *name_set(const svmx__call *call, uint32_t *count) {
    size_t length = 1;
    for (size_t i = 0; i < call->count; i++)
        length += belongs(&call->operands[i], count);
    svmx__set *set = calloc(1, sizeof *set + length * sizeof *set->members);
    if (!set)
        return NULL;
    set->members[set->length++] = (svmx__member){(char *)count, sizeof *count};
    for (size_t i = 0; i < call->count; i++)
        set->declared |= belongs(&call->operands[i], count) && !call->operands[i].automatic;
    for (const svmx__operand *list = call->operands; list < call->operands + call->count; list++)
        if (list->kind == &svmx__kind_append_list && belongs(list, count))
            set->members[set->length++] =
                (svmx__member){svmx__unconst(list->footprints[0].pointer), list->footprints[0].size,
                               read_own(list->own).record_size};
    return set;
}

/* Puts the device's hidden buffers in place of the operands that belong to a set. */
static void substitute(const svmx__call *call, const svmx__set *set) {
    const unsigned d = call->device;
    const svmx__member *list = set->members + 1;
    for (svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        if (!belongs(operand, (const void *)set->members[0].pointer))
            continue;
        const bool records = operand->kind == &svmx__kind_append_list;
        svmx__operand hidden =
            records ? svmx__operand_range(list->hidden[d], list->size,
                                          set->used[d] ? SVMX__WRITE : SVMX__OVERWRITE)
                    : svmx__operand_range(set->members[0].hidden[d], sizeof(svmx__ledger), SVMX__WRITE);
        hidden.index = operand->index;
        hidden.parameter = operand->parameter;
        *operand = hidden;
        list += records;
    }
}

/* Needs the appends' lock. The call's operands are a copy. */
static svmx_status launch_set(const svmx__call *call, const svmx__set *named) {
    svmx__set *set;
    SVMX__TRY(svmx__set_open(svmx__call_context(call), named, &set));
    SVMX__TRY(svmx__set_provide(svmx__call_context(call), set, call->device));
    substitute(call, set);
    set->used[call->device] |= call->purpose == SVMX__TO_RUN;
    set->declared |= named->declared && call->purpose == SVMX__TO_RUN;
    return svmx__launch(call);
}

/* Expands every operand that shares this list's count. */
static svmx_status launch_list(const svmx__call *call, const svmx__operand *list) {
    svmx__call copy = *call;
    copy.expanded = true;
    copy.operands = malloc(call->count * sizeof *copy.operands);
    svmx__set *named = name_set(call, read_own(list->own).count);
    svmx__appends *appends =
        copy.operands && named ? svmx__appends_enter(svmx__call_context(call), true) : NULL;
    svmx_status status;
    if (appends) {
        memcpy(copy.operands, call->operands, call->count * sizeof *copy.operands);
        status = launch_set(&copy, named);
        svmx__mutex_unlock(&appends->lock);
    } else {
        status = SVMX__NO_MEMORY();
    }
    free(named);
    free(copy.operands);
    return status;
}

const svmx__kind svmx__kind_append = {
    "an append list", 2, SVMX__FITS_GLOBAL, .indirect = true, .parse = parse_pair, .launch = launch_pair};
const svmx__kind svmx__kind_append_list = {
    "svmx_append_list()", 1, SVMX__FITS_GLOBAL, .indirect = true, .parse = parse_list, .relate = relate_list,
    .launch = launch_list};
const svmx__kind svmx__kind_append_count = {"svmx_append_count()", 1,
                                            SVMX__FITS_GLOBAL,     .indirect = true,
                                            .parse = parse_count,  .relate = relate_count};
