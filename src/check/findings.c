#include "check/findings.h"

#include "merge/combine.h"

#include <inttypes.h>

/* Names a byte of the shadow by one of its operands. */
static svmx__finding finding_at(const svmx__shadow *shadow, size_t member, size_t at) {
    return (svmx__finding){shadow->operands[member],
                           (ptrdiff_t)(at - svmx__shadow_place(shadow, &shadow->footprints[member], 0))};
}

/* Of the operands with a mode, the first whose boxes have a byte. */
static size_t holder(const svmx__shadow *shadow, svmx__mode mode, size_t at) {
    for (size_t member = 0;; member++) {
        assert(member < shadow->count);
        const svmx__footprint *footprint = &shadow->footprints[member];
        const size_t offset = at - svmx__shadow_place(shadow, footprint, 0);
        if (footprint->mode == mode &&
            svmx__boxes_overlap(footprint->touched, footprint->boxes, (svmx__range){offset, offset + 1},
                                (svmx__boxes){0}))
            return member;
    }
}

/* Nothing shows which pointer a stray write went through, so the nearest that may write gets the blame. */
static size_t suspect(const svmx__shadow *shadow, size_t at) {
    size_t nearest = 0;
    size_t least = SIZE_MAX;
    for (size_t member = 0; member < shadow->count; member++) {
        const svmx__footprint *footprint = &shadow->footprints[member];
        const size_t begin = svmx__shadow_place(shadow, footprint, footprint->touched.begin);
        const size_t end = begin + svmx__length(footprint->touched);
        const size_t distance = at < begin ? begin - at : at - svmx__min(at, end - 1);
        if (footprint->mode != SVMX__READ && distance < least) {
            nearest = member;
            least = distance;
        }
    }
    return nearest;
}

static svmx_status outside(const svmx__footprint *footprint, ptrdiff_t offset) {
    const size_t span = svmx__length(footprint->touched);
    if (offset < 0)
        return SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote outside its range, before the start");
    if ((size_t)offset >= footprint->size)
        return SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote outside its range, past the end of its %zu bytes",
                          footprint->size);
    if (footprint->boxes.count > 0)
        return SVMX__FAIL(SVMX_ERROR_CHECK,
                          "it wrote outside its region, whose boxes span the %zu bytes from offset %zu", span,
                          footprint->touched.begin);
    return SVMX__FAIL(SVMX_ERROR_CHECK,
                      "it wrote outside its slice or region, which is the %zu bytes from offset %zu", span,
                      footprint->touched.begin);
}

static svmx_status stray(const svmx__shadow *shadow, size_t at, svmx__finding *finding) {
    const bool read = shadow->marks[at] & SVMX__FETCHED;
    const size_t member = read ? holder(shadow, SVMX__READ, at) : suspect(shadow, at);
    *finding = finding_at(shadow, member, at);
    return read ? SVMX__FAIL(SVMX_ERROR_CHECK, "it wrote to a range that is declared as read")
                : outside(&shadow->footprints[member], finding->offset);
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

static svmx_status check_element(const svmx__shadow *shadow, const svmx__rule *rule, size_t at) {
    uint64_t from = 0;
    uint64_t to = 0;
    memcpy(&from, shadow->before + at, rule->element);
    memcpy(&to, shadow->after + at, rule->element);
    const char *deed =
        from == to ? NULL : impossible(rule->op, rule->type, (uint32_t)rule->element, from, to);
    if (!deed)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_CHECK,
                      "it %s, which %s cannot: an element of %s went from 0x%" PRIx64 " to 0x%" PRIx64, deed,
                      svmx__op_name(rule->op), svmx__type_name(rule->type), from, to);
}

static svmx_status check_op(const svmx__shadow *shadow, size_t member, svmx__finding *finding) {
    const svmx__footprint *footprint = &shadow->footprints[member];
    const svmx__rule *rule = &footprint->rule;
    if (rule->op != SVMX_OR && rule->op != SVMX_AND && rule->op != SVMX_MIN && rule->op != SVMX_MAX)
        return SVMX_OK; /* the others can make any value of any other */
    SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
        for (size_t done = 0; done < svmx__box_bytes(box); done += box.width) {
            const size_t row = svmx__shadow_place(shadow, footprint, svmx__box_row(box, done).begin);
            for (size_t at = row; at < row + box.width; at += rule->element) {
                *finding = finding_at(shadow, member, at);
                SVMX__TRY(check_element(shadow, rule, at));
            }
        }
    }
    return SVMX_OK;
}

svmx_status svmx__find_changes(const svmx__shadow *shadow, svmx__finding *finding) {
    for (size_t at = 0; at < shadow->size; at++)
        if (!(shadow->marks[at] & SVMX__MAY_CHANGE) && shadow->before[at] != shadow->after[at])
            return stray(shadow, at, finding);
    for (size_t member = 0; member < shadow->count; member++)
        if (shadow->footprints[member].mode == SVMX__UPDATE)
            SVMX__TRY(check_op(shadow, member, finding));
    return SVMX_OK;
}

svmx_status svmx__find_unwritten(const svmx__shadow *shadow, size_t least, svmx__finding *finding) {
    unsigned char *marks = shadow->marks;
    size_t first = 0;
    size_t row = 0;
    if (!svmx__shadow_has(shadow, SVMX__OVERWRITE))
        return SVMX_OK;
    for (size_t at = 0; at < shadow->size; at++)
        marks[at] |= shadow->before[at] != shadow->after[at] ? SVMX__HAS_CHANGED : 0;
    for (size_t at = 0; at < shadow->size; at++) {
        if (!(marks[at] & SVMX__MUST_CHANGE))
            continue;
        if (!(marks[at] & SVMX__HAS_CHANGED))
            first = row++ ? first : at;
        else if (row < least)
            row = 0;
        else
            break;
    }
    if (row < least)
        return SVMX_OK;
    *finding = finding_at(shadow, holder(shadow, SVMX__OVERWRITE, first), first);
    return SVMX__FAIL(SVMX_ERROR_CHECK, "it left %zu byte%s of an overwrite unwritten", row,
                      row == 1 ? "" : "s");
}
