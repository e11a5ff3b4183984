/*
 * Refuses declarations that the kernel's source disproves. It takes a work-item that certainly does what was
 * not declared, so a program that keeps its promises is never refused.
 */
#include "launch/args.h"
#include "launch/evaluate.h"
#include "launch/explain.h"
#include "launch/infer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_float(uint32_t type) {
    return type == SVMX_F32 || type == SVMX_F64;
}

static bool is_extreme(svmx_op op) {
    return op == SVMX_MIN || op == SVMX_MAX;
}

/*
 * Bitwise ops mean the same at any width, and so do sums that do not carry. Integers can order floats,
 * and unsigned ones order negative floats in reverse. An
 * exchange, a compare-and-swap or a plain store can stand for any op, but a float that is stored is no sum of
 * integers.
 */
bool svmx__site_breaks(const svmx__site *site, const svmx__rule *rule) {
    const svmx__rule own = {(svmx_op)site->op, (svmx_type)site->type};
    const bool atomic = site->kind == SVMX__ATOMICS && own.op && svmx__rule_commutes(&own);
    if (site->kind == SVMX__LOADS || !svmx__rule_commutes(rule))
        return false;
    if (atomic && own.op != rule->op)
        return !(is_float(rule->type) && is_extreme(rule->op) && is_extreme(own.op) &&
                 own.type == (rule->type == SVMX_F32 ? SVMX_U32 : SVMX_U64));
    if (rule->op == SVMX_ADD)
        return own.type != rule->type && (is_float(own.type) || (atomic && is_float(rule->type)));
    return is_extreme(rule->op) && atomic && own.type != rule->type &&
           (is_float(own.type) || !is_float(rule->type));
}

/* With no `remedy`, it gives the declaration that the facts call for. */
static svmx_status refuse(const svmx__parameter_facts *facts, const svmx__site *site,
                          const svmx__witness *witness, const char *declared, const char *remedy) {
    char place[SVMX__PHRASE];
    char deed[SVMX__PHRASE];
    char right[SVMX__PHRASE];
    char where[SVMX__PHRASE] = "";
    if (witness && witness->has_offset)
        (void)snprintf(where, sizeof where, " at offset %" PRId64, witness->offset);
    if (witness)
        (void)snprintf(where + strlen(where), sizeof where - strlen(where), " in work-item (%zu, %zu, %zu)",
                       witness->id[0], witness->id[1], witness->id[2]);
    return SVMX__INVALID("%s %s `%s`%s, %s; use %s", svmx__phrase_place(place, site->place),
                         svmx__phrase_site(deed, site), facts->name, where, declared,
                         remedy ? remedy : svmx__phrase_declaration(right, facts));
}

static svmx_status verify_access(const svmx__work *work, const svmx__footprint *footprint,
                                 const svmx__parameter_facts *facts) {
    for (const svmx__site *site = facts->sites; site < facts->sites + facts->site_count; site++) {
        const bool breaks = footprint->mode == SVMX__READ
                                ? site->kind == SVMX__STORES || (site->kind == SVMX__ATOMICS && site->op)
                                : svmx__site_breaks(site, &footprint->rule);
        char declared[SVMX__PHRASE] = "but it is declared as a read";
        svmx__witness witness;
        if (!breaks || !svmx__facts_find_access(work, site, &witness))
            continue;
        if (footprint->mode != SVMX__READ)
            (void)snprintf(declared, sizeof declared, "but it is declared as an update by %s of %s",
                           svmx__op_name(footprint->rule.op), svmx__type_name(footprint->rule.type));
        return refuse(facts, site, &witness, declared, NULL);
    }
    return SVMX_OK;
}

static svmx_status verify_bounds(const svmx__work *work, const svmx__operand *operand,
                                 const svmx__parameter_facts *facts, const svmx__box_list *declared) {
    const svmx__footprint *footprint = &operand->footprints[0];
    for (const svmx__site *site = facts->sites; site < facts->sites + facts->site_count; site++) {
        svmx__witness witness;
        char bounds[SVMX__PHRASE];
        if (!svmx__facts_find_outside(work, site, declared->each, declared->count, &witness))
            continue;
        const bool in_range = witness.offset >= 0 && (uint64_t)witness.offset < footprint->size;
        if (!in_range) {
            (void)snprintf(bounds, sizeof bounds, "outside the %zu bytes that it is given", footprint->size);
            return refuse(facts, site, &witness, bounds,
                          svmx__is_shaped(operand) && !operand->automatic
                              ? "svmx_auto(), or a range and a region that have that byte"
                              : "a range that has that byte");
        }
        (void)snprintf(bounds, sizeof bounds, "outside its part's %s, from offset %zu to %zu",
                       operand->region.mapper ? "region" : "slices", footprint->touched.begin,
                       footprint->touched.end);
        return refuse(facts, site, &witness, bounds,
                      "svmx_auto(), or svmx_region() with boxes that have that byte");
    }
    return SVMX_OK;
}

/* What the kernel may store is more than it does store, so a byte outside that is certainly left out. */
static svmx_status verify_overwrite(const svmx__call *call, const svmx__operand *operand,
                                    const svmx__parameter_facts *facts, const svmx__box_list *declared) {
    svmx__box_list stored = {0};
    bool exact;
    svmx_status status = svmx__operand_boxes(call, operand, &stored, &exact);
    for (const svmx_box *box = declared->each; box < declared->each + declared->count && status == SVMX_OK;
         box++) {
        char place[SVMX__PHRASE];
        size_t bytes = 0;
        for (size_t i = 0; i < stored.count; i++)
            bytes += svmx__box_common(*box, stored.each[i]);
        if (bytes < svmx__box_bytes(*box))
            status =
                SVMX__INVALID("it is declared as an overwrite, but %s writes at most %zu of the %zu bytes "
                              "from offset %zu of `%s`; "
                              "use svmx_auto(), or svmx_write()",
                              svmx__phrase_place(place, facts->site_count ? facts->sites->place
                                                                          : svmx__call_facts(call)->place),
                              bytes, svmx__box_bytes(*box), box->offset, facts->name);
    }
    free(stored.each);
    return status;
}

static svmx_status verify_range(const svmx__call *call, const svmx__work *work,
                                const svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    const svmx__footprint *footprint = &operand->footprints[0];
    svmx__box_list declared = {0};
    bool listed = true;
    SVMX__TRY(verify_access(work, footprint, facts));
    if (operand->pointers)
        return SVMX_OK;
    SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
        listed &= box.width == 0 || svmx__box_list_add(&declared, box);
    }
    svmx_status status = listed ? verify_bounds(work, operand, facts, &declared) : SVMX__NO_MEMORY();
    /* A range that is a device's own is written by all of that device's parts together. */
    const bool in_parts = !svmx__is_shaped(operand) && (call->seen.dims || call->strip_start);
    if (status == SVMX_OK && footprint->mode == SVMX__OVERWRITE && facts->summary != SVMX__DOES_UNKNOWN &&
        !in_parts && !svmx__meets_output(call, operand))
        status = verify_overwrite(call, operand, facts, &declared);
    free(declared.each);
    return status;
}

/* All that it promises is its size. */
static svmx_status verify_automatic(const svmx__call *call, const svmx__work *work,
                                    const svmx__operand *operand) {
    svmx_box all = svmx__box_of((svmx__range){0, operand->footprints[0].size});
    if (operand->kind->indirect || operand->pointers || operand->unchecked)
        return SVMX_OK;
    return verify_bounds(work, operand, svmx__operand_facts(call, operand),
                         &(svmx__box_list){&all, all.width > 0});
}

static svmx_status verify_list(const svmx__call *call, const svmx__operand *list) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, list);
    svmx__append_arg own;
    char declared[SVMX__PHRASE];
    memcpy(&own, list->own, sizeof own);
    if (facts->summary == SVMX__DOES_COUNT)
        return refuse(
            facts, facts->sites, NULL, "as a count, but it is given the list",
            "svmx_auto(), or svmx_append_count() here and svmx_append_list() for the list's parameter");
    if (facts->summary != SVMX__DOES_APPEND || facts->record_size == own.record_size)
        return SVMX_OK;
    (void)snprintf(declared, sizeof declared,
                   "in records of %" PRIu32 " bytes, but they are declared to have %zu", facts->record_size,
                   own.record_size);
    return refuse(facts, facts->sites, NULL, declared, "that size");
}

static svmx_status verify_all(const svmx__call *call) {
    const svmx__kind *const *kinds = svmx__call_context(call)->hooks->kinds;
    svmx__work work;
    svmx_status status = SVMX_OK;
    SVMX__TRY(svmx__work_of(call, &work));
    for (const svmx__operand *operand = call->operands;
         operand < call->operands + call->count && status == SVMX_OK; operand++) {
        size_t steps = 0;
        work.steps = &steps;
        if (operand->automatic)
            status = verify_automatic(call, &work, operand);
        else if (operand->kind == &svmx__kind_range || operand->kind == &svmx__kind_tracked ||
                 operand->kind->by_index)
            status = verify_range(call, &work, operand);
        else if (operand->kind == kinds[SVMX__KIND_append] || operand->kind == kinds[SVMX__KIND_append_list])
            status = verify_list(call, operand);
        status = svmx__blame(call, operand->index, status);
    }
    free(svmx__unconst(work.values));
    /* Arguments that are wrong for any kernel are the better thing to hear of. */
    SVMX__TRY(status == SVMX_ERROR_INVALID ? svmx__call_validate(call) : SVMX_OK);
    return status;
}

static bool has_promises(const svmx__call *call) {
    bool any = false;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        any |= operand->footprints[0].mode && !operand->unchecked;
    return any;
}

svmx_status svmx__verify(const svmx__call *call) {
    if (!svmx__call_facts(call) || (call->verified && *call->verified) || !has_promises(call))
        return SVMX_OK;
    SVMX__TRY(svmx__check_once(call, verify_all));
    if (call->verified)
        *call->verified = true;
    return SVMX_OK;
}
