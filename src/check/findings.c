#include "check/findings.h"

#include "merge/combine.h"

#include <inttypes.h>

/* Whether any byte of a range of the shadow changed, and the first that did. */
static bool changed(const svmx__shadow *shadow, size_t begin, size_t end, ptrdiff_t *offset) {
    if (memcmp(shadow->before + begin, shadow->after + begin, end - begin) == 0)
        return false;
    while (shadow->before[begin] == shadow->after[begin])
        begin++;
    *offset = (ptrdiff_t)begin - (ptrdiff_t)shadow->lead;
    return true;
}

static svmx_status outside(const svmx__shadow *shadow, ptrdiff_t offset) {
    if (offset < 0)
        return SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote outside its range, before the start");
    if ((size_t)offset >= shadow->footprint.size)
        return SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote outside its range, past the end of its %zu bytes",
                          shadow->footprint.size);
    return SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote outside its slice, which is the %zu bytes from offset %zu",
                      svmx__length(shadow->footprint.touched), shadow->footprint.touched.begin);
}

/* What an op cannot have done to an element, or NULL. */
static const char *impossible(svmx_op op, svmx_type type, uint32_t size, uint64_t from, uint64_t to) {
    if (op == SVMX_OR)
        return from & ~to ? "cleared bits" : NULL;
    if (op == SVMX_AND)
        return to & ~from ? "set bits" : NULL;
    if ((type == SVMX_F32 || type == SVMX_F64) && (svmx__is_nan(from, size) || svmx__is_nan(to, size)))
        return svmx__is_nan(from, size) ? NULL : "made a NaN";
    const bool raised = svmx__sort_key(to, type, size) > svmx__sort_key(from, type, size);
    return raised != (op == SVMX_MIN) ? NULL : raised ? "raised a value" : "lowered a value";
}

static svmx_status check_op(const svmx__shadow *shadow, ptrdiff_t *offset) {
    const svmx_op op = shadow->footprint.rule.op;
    const svmx_type type = shadow->footprint.rule.type;
    const size_t size = svmx__type_size(type);
    if (op != SVMX_OR && op != SVMX_AND && op != SVMX_MIN && op != SVMX_MAX)
        return SVMX_OK; /* the others can make any value of any other */
    for (size_t at = shadow->footprint.touched.begin; at < shadow->footprint.touched.end; at += size) {
        uint64_t from = 0;
        uint64_t to = 0;
        memcpy(&from, shadow->before + shadow->lead + at, size);
        memcpy(&to, shadow->after + shadow->lead + at, size);
        const char *deed = from == to ? NULL : impossible(op, type, (uint32_t)size, from, to);
        if (deed) {
            *offset = (ptrdiff_t)at;
            return SVMX__FAIL(SVMX_ERROR_CHECK,
                              "it %s, which %s cannot: an element of %s went from 0x%" PRIx64
                              " to 0x%" PRIx64,
                              deed, svmx__op_name(op), svmx__type_name(type), from, to);
        }
    }
    return SVMX_OK;
}

svmx_status svmx__find_changes(const svmx__shadow *shadow, ptrdiff_t *offset) {
    const size_t begin = shadow->lead + shadow->footprint.touched.begin;
    const size_t end = shadow->lead + shadow->footprint.touched.end;
    if (!shadow->after)
        return SVMX_OK;
    if (shadow->role == SVMX__SHADOWED &&
        (changed(shadow, 0, begin, offset) || changed(shadow, end, shadow->size, offset)))
        return outside(shadow, *offset);
    if (shadow->footprint.mode == SVMX__READ && changed(shadow, begin, end, offset))
        return SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote to a range that is declared as read");
    return shadow->footprint.mode == SVMX__UPDATE ? check_op(shadow, offset) : SVMX_OK;
}

svmx_status svmx__find_unwritten(const svmx__shadow *shadow, size_t least, ptrdiff_t *offset) {
    const size_t begin = shadow->lead + shadow->footprint.touched.begin;
    const size_t length = svmx__length(shadow->footprint.touched);
    if (!shadow->written)
        return SVMX_OK;
    for (size_t i = 0; i < length; i++)
        shadow->written[i] |= shadow->before[begin + i] != shadow->after[begin + i];
    for (size_t i = 0, row = 0; i <= length; i++) {
        if (i < length && !shadow->written[i]) {
            row++;
        } else if (row < least) {
            row = 0;
        } else {
            *offset = (ptrdiff_t)(shadow->footprint.touched.begin + i - row);
            return SVMX__FAIL(SVMX_ERROR_CHECK, "it left %zu byte%s of an overwrite unwritten", row,
                              row == 1 ? "" : "s");
        }
    }
    return SVMX_OK;
}
