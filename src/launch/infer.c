/*
 * Work-groups can communicate only through atomics. So unless a kernel uses what those return, its parts may
 * run side by side, each with its own view, and their stores be merged. All else takes turns.
 */
#include "launch/infer.h"

#include "launch/args.h"
#include "launch/evaluate.h"

#include <stdlib.h>

svmx_arg svmx_auto(void *pointer, size_t size) {
    return svmx__arg_seal((svmx__arg){.kind = SVMX__KIND_automatic, .pointer = pointer, .size = size});
}

svmx_arg svmx_auto_in_round(void *pointer, size_t size, uint32_t round) {
    return svmx__arg_seal((svmx__arg){
        .kind = SVMX__KIND_automatic, .pointer = pointer, .size = size, .round = SVMX__USERS_ROUND | round});
}

svmx_arg svmx_auto_whole(void *pointer, size_t size) {
    return svmx__arg_seal(
        (svmx__arg){.kind = SVMX__KIND_automatic, .whole = true, .pointer = pointer, .size = size});
}

/* Boxes that shrink at each launch, as in a factorisation, leave columns behind that can never be joined, and
 * that each later access must go through. Tiles among all devices are fewer than this. */
static bool is_fragmented(const svmx_context *context, const svmx__buffer *buffer) {
    return buffer && buffer->directory.map.tree.count > 128 + 4 * (size_t)context->count * context->count;
}

/* It starts as a write of the whole range, which is always right. */
static svmx_status parse(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    const svmx__buffer *buffer = svmx__buffer_at(svmx__call_context(call), arg->pointer);
    const bool known = facts && facts->summary != SVMX__DOES_UNKNOWN;
    const bool reads = operand->parameter->kind == SVMX__IS_CONSTANT ||
                       (known ? !(facts->kinds & ~SVMX__LOADS) : buffer && (buffer->flags & SVMX_READ_ONLY));
    svmx__arg range = *arg;
    range.mode = reads ? SVMX__READ : SVMX__WRITE;
    operand->kind = &svmx__kind_range;
    operand->automatic = true;
    operand->users_round = call->round == SVMX__ONE_EACH ? arg->round : 0;
    SVMX__TRY(svmx__parse_range(call, &range, operand));
    operand->unchecked = arg->whole;
    operand->inferred = known && arg->size > 0 && !operand->pointers && !arg->whole;
    operand->coarse = operand->inferred && is_fragmented(svmx__call_context(call), buffer);
    operand->serial = !operand->inferred && !reads && arg->size > 0;
    if (!facts) {
        operand->why = call->kernel->entries[call->device].unknown;
    } else if (!known) {
        operand->why = facts->why;
        operand->where = facts->where;
    } else if (operand->pointers) {
        operand->why = "its buffer may hold pointers";
    } else if (arg->whole) {
        operand->why = "it is taken whole";
    }
    return SVMX_OK;
}

const svmx__kind svmx__kind_automatic = {"a buffer", 1, SVMX__FITS_POINTER, .parse = parse};

/* Blames the first site that has one of these kinds, and a result that is at least this. */
static void because(svmx__operand *operand, const svmx__parameter_facts *facts, unsigned kinds,
                    svmx__result result, const char *why) {
    const svmx__site *site = facts->sites;
    while (site < facts->sites + facts->site_count && !((site->kind & kinds) && site->result >= result))
        site++;
    operand->why = why;
    operand->where = site < facts->sites + facts->site_count ? site->place : (svmx__place){0};
}

static void take_turns(svmx__operand *operand) {
    svmx__footprint *footprint = &operand->footprints[0];
    operand->serial = true;
    footprint->mode = SVMX__WRITE; /* its rule stays, to be verified */
}

/* Whether no launch could tell what others have done to the range. */
static bool is_blind(const svmx__parameter_facts *facts, const svmx__rule *rule) {
    return facts->summary == SVMX__DOES_UPDATE && facts->op == rule->op && svmx__rule_commutes(rule) &&
           !(facts->kinds & SVMX__LOADS) && facts->result == SVMX__RESULT_IGNORED;
}

static bool overlaps(const svmx__operand *a, const svmx__operand *b) {
    bool any = false;
    for (size_t i = 0; i < SVMX__FOOTPRINTS && a != b; i++)
        any |= a->footprints[0].size > 0 && b->footprints[i].size > 0 &&
               svmx__overlap(svmx__footprint_addresses(a->footprints),
                             svmx__footprint_addresses(&b->footprints[i]));
    return any;
}

static bool is_alone(const svmx__call *call, const svmx__operand *operand) {
    bool alone = true;
    for (const svmx__operand *other = call->operands; other < call->operands + call->count; other++)
        alone &= !overlaps(operand, other);
    return alone;
}

static bool become_update(const svmx__call *call, svmx__operand *operand, svmx_op op, svmx_type type) {
    svmx__footprint *footprint = &operand->footprints[0];
    svmx__rule rule;
    if (!type || !is_alone(call, operand) || svmx__rule_make(op, type, &rule) != SVMX_OK ||
        footprint->size % rule.element != 0 || (uintptr_t)footprint->pointer % rule.element != 0 ||
        svmx__rule_check(svmx__call_context(call), call->device, &rule) != SVMX_OK)
        return false;
    footprint->mode = SVMX__UPDATE;
    footprint->rule = rule;
    footprint->round = operand->users_round ? operand->users_round : call->round;
    if (is_blind(svmx__operand_facts(call, operand), &rule))
        footprint->round = SVMX__UNORDERED;
    return true;
}

/* Stores that race must each stay whole, and their neighbours apart, so all need one size. 0 if they have
 * none. */
static svmx_type stored_type(const svmx__parameter_facts *facts) {
    static const svmx_type unsigned_of[] = {[1] = SVMX_U8, [2] = SVMX_U16, [4] = SVMX_U32, [8] = SVMX_U64};
    size_t size = 0;
    for (const svmx__site *site = facts->sites; site < facts->sites + facts->site_count; site++) {
        if (site->kind == SVMX__LOADS)
            continue;
        if (!site->type || (size && size != svmx__type_size((svmx_type)site->type)))
            return (svmx_type)0;
        size = svmx__type_size((svmx_type)site->type);
    }
    return unsigned_of[size];
}

void svmx__infer_shared(const svmx__call *call, svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    if (become_update(call, operand, SVMX_STORE_ANY, stored_type(facts))) {
        because(operand, facts, SVMX__STORES, SVMX__RESULT_IGNORED,
                "several devices may store near the same bytes");
    } else {
        take_turns(operand);
        because(operand, facts, SVMX__STORES, SVMX__RESULT_IGNORED,
                "several devices may store near the same bytes, which differ in size or overlap another "
                "argument");
    }
}

/* A list of an automatic count, and the bytes of it that the kernel may fill; or false. */
static bool measure_list(const svmx__call *call, const svmx__work *work, const svmx__operand *list,
                         size_t *size) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, list);
    uint64_t records = UINT32_MAX;
    if (!list->inferred || !facts->fills_records || !facts->record_size || !is_alone(call, list))
        return false;
    if (facts->capacity != SVMX__NONE &&
        !svmx__facts_capacity(work, svmx__parameter_index(call, list), &records))
        return false;
    *size = svmx__min(list->footprints[0].size / facts->record_size, records) * facts->record_size;
    return true;
}

static bool counts(const svmx__call *call, const svmx__operand *count, const svmx__operand *list) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, list);
    return list->parameter->kind == SVMX__IS_GLOBAL && facts->summary == SVMX__DOES_APPEND &&
           facts->counter == svmx__parameter_index(call, count);
}

static svmx_status parse_as(const svmx__call *call, svmx__operand *operand, unsigned kind, size_t size,
                            svmx__append_arg own) {
    svmx__arg arg = {.kind = (uint8_t)kind, .pointer = operand->footprints[0].pointer, .size = size};
    memcpy(arg.own, &own, sizeof own);
    operand->kind = svmx__call_context(call)->hooks->kinds[kind];
    operand->footprints[0] = (svmx__footprint){0};
    operand->inferred = false;
    because(operand, svmx__operand_facts(call, operand), SVMX__STORES | SVMX__ATOMICS, SVMX__RESULT_IGNORED,
            own.record_size ? "each record has a slot from the count"
                            : "what it returns only places records");
    return operand->kind->parse(call, &arg, operand);
}

/* Whether a count and all its lists are automatic, and plain enough to be joined later. */
static bool can_append(const svmx__call *call, const svmx__work *work, const svmx__operand *count) {
    const svmx__footprint *word = &count->footprints[0];
    const svmx_type scalar = count->parameter->scalar;
    size_t lists = 0;
    size_t size;
    bool can = count->inferred && word->size >= 4 && (uintptr_t)word->pointer % 4 == 0 &&
               is_alone(call, count) && (!scalar || scalar == SVMX_U32 || scalar == SVMX_I32);
    for (const svmx__operand *list = call->operands; list < call->operands + call->count && can; list++) {
        lists += counts(call, count, list);
        can = !counts(call, count, list) || measure_list(call, work, list, &size);
    }
    return can && lists > 0;
}

static svmx_status become_lists(const svmx__call *call, const svmx__work *work, svmx__operand *count) {
    uint32_t *word = svmx__unconst(count->footprints[0].pointer);
    for (svmx__operand *list = call->operands; list < call->operands + call->count; list++) {
        size_t size;
        if (!counts(call, count, list))
            continue;
        if (!measure_list(call, work, list, &size)) /* can_append() could */
            return SVMX__NO_MEMORY();
        SVMX__TRY(parse_as(call, list, SVMX__KIND_append_list, size,
                           (svmx__append_arg){svmx__operand_facts(call, list)->record_size, word}));
    }
    return parse_as(call, count, SVMX__KIND_append_count, 0, (svmx__append_arg){0, word});
}

/* Whether devices may work side by side on an automatic range. If not, it says why. */
static bool can_share(const svmx__call *call, const svmx__work *work, svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    const char *why = NULL;
    if (operand->serial || !operand->inferred)
        return !operand->serial;
    if (facts->summary == SVMX__DOES_COUNT && can_append(call, work, operand))
        return true;
    if (facts->result == SVMX__RESULT_TICKET || facts->summary == SVMX__DOES_COUNT)
        why = "an atomic hands out tickets or claims a slot";
    else if (facts->result == SVMX__RESULT_OTHER)
        why = "the kernel uses what an atomic returns";
    else if (facts->summary == SVMX__DOES_MIXED)
        why = "no one op describes its atomics and stores";
    if (why)
        because(operand, facts, SVMX__ATOMICS, (svmx__result)facts->result, why);
    return !why;
}

/* Whether any of a parameter's sites could change an element as a rule does. */
static bool may_follow(const svmx__parameter_facts *facts, const svmx__rule *rule) {
    bool follows = facts->summary == SVMX__DOES_UNKNOWN || !(facts->kinds & SVMX__ATOMICS);
    for (const svmx__site *site = facts->sites; site < facts->sites + facts->site_count; site++)
        follows |= site->kind != SVMX__LOADS && !svmx__site_breaks(site, rule);
    return follows;
}

/* Whether devices would each change a replica of an automatic range. */
static bool has_automatic_replicas(const svmx__call *call) {
    bool any = false;
    for (const svmx__operand *each = call->operands; each < call->operands + call->count; each++) {
        if (!call->spread || !each->automatic || each->footprints[0].mode == SVMX__READ)
            continue;
        const svmx__buffer *buffer = svmx__buffer_at(svmx__call_context(call), each->footprints[0].pointer);
        any |= buffer && !buffer->host.kind->in_place;
    }
    return any;
}

/* Atomics on memory that is used in place are right among all devices as they are, unless they guard
 * replicas. */
static void order_update(const svmx__call *call, svmx__operand *operand) {
    const svmx_context *context = svmx__call_context(call);
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    svmx__footprint *footprint = &operand->footprints[0];
    const svmx__buffer *buffer = svmx__buffer_at(context, footprint->pointer);
    if (!buffer || footprint->round == SVMX__UNORDERED)
        return;
    const bool merged = context->count > 1 && !(buffer->host.kind->in_place && footprint->rule.type);
    if (facts->result == SVMX__RESULT_TICKET && (merged || has_automatic_replicas(call))) {
        because(operand, facts, SVMX__ATOMICS, SVMX__RESULT_TICKET,
                "an atomic hands out tickets or claims a slot");
        operand->serial = true;
    } else if (!may_follow(facts, &footprint->rule) && merged) {
        because(operand, facts, SVMX__ATOMICS, SVMX__RESULT_IGNORED,
                "none of its atomics has the declared op and type");
        operand->serial = true;
    } else if (is_blind(facts, &footprint->rule)) {
        because(operand, facts, SVMX__ATOMICS, SVMX__RESULT_IGNORED,
                "no launch can tell in what order they run");
        footprint->round = SVMX__UNORDERED;
    }
}

static bool is_declared_update(const svmx__operand *operand) {
    return !operand->automatic && operand->footprints[0].mode == SVMX__UPDATE &&
           (operand->kind == &svmx__kind_range || operand->kind == &svmx__kind_tracked);
}

static svmx_status share(const svmx__call *call, const svmx__work *work, svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    if (facts->summary == SVMX__DOES_COUNT)
        return become_lists(call, work, operand);
    if (facts->summary == SVMX__DOES_UPDATE &&
        !become_update(call, operand, (svmx_op)facts->op, (svmx_type)facts->type)) {
        take_turns(operand);
        because(operand, facts, SVMX__ATOMICS, SVMX__RESULT_IGNORED,
                "its range is not whole elements, or overlaps another argument");
    }
    return SVMX_OK;
}

/* Once devices take turns, they may pass anything on through memory, so each must see all that the last
 * wrote. */
static svmx_status infer_spread(const svmx__call *call, bool serial) {
    svmx__operand *end = call->operands + call->count;
    svmx__work work;
    SVMX__TRY(svmx__work_of(call, &work));
    for (svmx__operand *operand = call->operands; operand < end; operand++)
        serial |= operand->automatic && !can_share(call, &work, operand);
    svmx_status status = SVMX_OK;
    for (svmx__operand *operand = call->operands; operand < end && status == SVMX_OK; operand++) {
        if (!operand->inferred || operand->footprints[0].mode == SVMX__READ)
            continue;
        if (!serial)
            status = share(call, &work, operand);
        operand->serial |= serial;
        operand->why =
            serial && !operand->why ? "another argument makes the devices take turns" : operand->why;
    }
    free(svmx__unconst(work.values));
    return status;
}

/* An update can overlap no write, so those that meet one that takes turns do so too. */
static void spread_turns(const svmx__call *call) {
    svmx__operand *end = call->operands + call->count;
    for (bool changed = true; changed;) {
        changed = false;
        for (svmx__operand *operand = call->operands; operand < end; operand++) {
            if (!is_declared_update(operand))
                continue;
            for (const svmx__operand *other = call->operands; other < end; other++)
                operand->serial |= other->serial && overlaps(operand, other);
            if (operand->serial)
                take_turns(operand);
            changed |= operand->serial;
        }
    }
}

static bool meets_automatic(const svmx__call *call, const svmx__operand *operand) {
    bool meets = false;
    for (const svmx__operand *other = call->operands; other < call->operands + call->count; other++)
        meets |= other->automatic && overlaps(operand, other);
    return meets;
}

static bool has_room_for_twins(const svmx__call *call) {
    size_t total = 0;
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        total = svmx__add_capped(total, svmx__max(operand->footprints[0].size, operand->extra));
    return total < svmx__call_device(call)->budget / 3;
}

bool svmx__infer_without_twins(svmx__operand *operands, size_t count) {
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= operands[i].inferred && operands[i].footprints[0].mode == SVMX__UPDATE;
    for (svmx__operand *operand = operands; operand < operands + count && any; operand++) {
        if (!operand->inferred || operand->footprints[0].mode == SVMX__READ)
            continue;
        take_turns(operand);
        operand->why = "a device has no room to merge";
        operand->where = (svmx__place){0};
    }
    return any;
}

/* A launch on one device shares an epoch with others only where nobody can tell, or in the user's round.
 * There it must be one that could run beside itself. */
static void infer_single(const svmx__call *call, bool serial) {
    svmx__operand *end = call->operands + call->count;
    const bool merges = svmx__call_context(call)->count > 1 && has_room_for_twins(call);
    bool shares = merges && !serial;
    for (const svmx__operand *operand = call->operands; operand < end; operand++) {
        const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
        shares &= !operand->inferred || !(facts->kinds & SVMX__ATOMICS) ||
                  (facts->summary == SVMX__DOES_UPDATE && facts->result <= SVMX__RESULT_WON);
    }
    for (svmx__operand *operand = call->operands; operand < end; operand++) {
        const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
        const svmx__rule rule = {(svmx_op)facts->op, (svmx_type)facts->type};
        operand->users_round = shares ? operand->users_round : 0;
        if (operand->inferred && merges &&
            (is_blind(facts, &rule) || (operand->users_round && facts->summary == SVMX__DOES_UPDATE)))
            (void)become_update(call, operand, rule.op, rule.type);
    }
}

svmx_status svmx__infer(const svmx__call *call) {
    svmx__operand *end = call->operands + call->count;
    bool automatic = false;
    bool serial = false;
    for (svmx__operand *operand = call->operands; operand < end; operand++) {
        if (is_declared_update(operand) && meets_automatic(call, operand)) {
            operand->why = "it overlaps an automatic argument";
            operand->serial = true;
        } else if (is_declared_update(operand) && svmx__call_facts(call)) {
            order_update(call, operand);
        }
        automatic |= operand->automatic;
        serial |= operand->serial;
    }
    if (serial)
        spread_turns(call);
    if (!automatic || !svmx__call_facts(call))
        return SVMX_OK;
    if (call->spread)
        return infer_spread(call, serial);
    infer_single(call, serial);
    return SVMX_OK;
}

/* Loads may be narrower than the elements that are updated. */
static void widen_to_elements(svmx__box_list *list, size_t element) {
    for (svmx_box *box = list->each; box < list->each + list->count; box++) {
        const svmx__range span = svmx__box_span(*box);
        if (!svmx__box_is_aligned(*box, 0, element))
            *box = svmx__box_of(
                (svmx__range){span.begin - span.begin % element, svmx__round_up(span.end, element)});
    }
}

/* Guarded stores to tiles give many boxes that cross each other, and each of their pieces would be merged
 * alone. */
static void join_if_dense(svmx__box_list *list) {
    enum { FEW = 8 };
    svmx__range span = {0};
    size_t bytes = 0;
    for (const svmx_box *box = list->each; box < list->each + list->count; box++) {
        span = svmx__hull(span, svmx__box_span(*box));
        bytes = svmx__add_capped(bytes, svmx__box_bytes(*box));
    }
    if (list->count <= FEW || bytes < svmx__length(span))
        return;
    list->each[0] = svmx__box_of(span);
    list->count = 1;
}

svmx_status svmx__infer_boxes(const svmx__call *call, svmx__operand *operand, svmx__box_list *list) {
    svmx__footprint *footprint = &operand->footprints[0];
    bool exact = false;
    list->count = 0;
    SVMX__TRY(svmx__grid_is_empty(&call->grid) ? SVMX_OK : svmx__operand_boxes(call, operand, list, &exact));
    for (svmx_box *box = list->each; operand->coarse && box < list->each + list->count; box++) {
        exact &= svmx__box_is_run(*box);
        *box = svmx__box_of(svmx__box_span(*box));
    }
    /* Stores whose bytes are known exactly run beside others as they are, or else they clash. */
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    if (operand->users_round && footprint->mode == SVMX__WRITE && !exact && !(facts->kinds & SVMX__ATOMICS) &&
        become_update(call, operand, SVMX_STORE_ANY, stored_type(facts)))
        because(operand, facts, SVMX__STORES, SVMX__RESULT_IGNORED,
                "its round may store near the same bytes");
    if (footprint->mode == SVMX__UPDATE) {
        join_if_dense(list);
        widen_to_elements(list, footprint->rule.element);
    }
    if (footprint->mode == SVMX__WRITE && exact && facts->summary == SVMX__DOES_OVERWRITE)
        footprint->mode = SVMX__OVERWRITE;
    footprint->boxes = svmx__box_list_finish(list, &footprint->touched);
    if (list->count == 0) { /* the kernel may still ask whether its pointer is null */
        operand->kind = &svmx__kind_scratch;
        operand->extra = 4;
        operand->binding = (svmx__binding){SVMX__BIND_BLOCK};
    }
    return SVMX_OK;
}
