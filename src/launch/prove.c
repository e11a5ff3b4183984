/* Answers what a caller that chooses for others must know before it launches their kernels. */
#include "launch/evaluate.h"
#include "launch/explain.h"
#include "launch/plan.h"

#include <stdlib.h>

static svmx_status unproved(const char *why) {
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s", why);
}

static svmx_status unproved_for(const char *parameter, const char *why, svmx__place where) {
    char place[SVMX__PHRASE];
    if (!where.line)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "`%s`: %s", parameter, why);
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s, `%s`: %s", svmx__phrase_place(place, where), parameter,
                      why);
}

/* The addresses that one part of a launch may load through an argument, and may store. */
typedef struct traffic {
    svmx__box_list loads, stores;
} traffic;

/* Programs race on purpose where data picks the address, as in marking a vertex, and cope with any order. */
static bool stores_in_place(const svmx__call *call, const svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    return operand->inferred &&
           (facts->summary == SVMX__DOES_WRITE || facts->summary == SVMX__DOES_OVERWRITE);
}

static bool may_load_from(const svmx__call *call, const svmx__operand *reader, const svmx__operand *writer) {
    const svmx__footprint *a = reader->footprints;
    const svmx__footprint *b = writer->footprints;
    return reader->inferred && (svmx__operand_facts(call, reader)->kinds & SVMX__LOADS) &&
           svmx__overlap(svmx__addresses(a->pointer, a->size), svmx__addresses(b->pointer, b->size));
}

static svmx_status find_boxes(svmx__partition *partition, unsigned device, svmx__range share, size_t index,
                              unsigned kinds, svmx__box_list *list) {
    svmx__call call;
    svmx__work work;
    bool exact;
    list->count = 0;
    if (svmx__length(share) == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__part(partition, device, share, &call));
    const svmx__operand *operand = &call.operands[index];
    SVMX__TRY(svmx__work_of(&call, &work));
    const bool done = svmx__facts_boxes(&work, svmx__parameter_index(&call, operand), kinds,
                                        operand->footprints[0].size, list, &exact);
    free(svmx__unconst(work.values));
    for (size_t i = 0; i < list->count; i++)
        list->each[i] = svmx__box_moved(list->each[i], (uintptr_t)operand->footprints[0].pointer);
    return done ? SVMX_OK : SVMX__NO_MEMORY();
}

/* Whether one side of any border between shares loads what the other stores. */
static svmx_status meet(svmx__partition *partition, size_t reader, size_t writer, traffic *boxes,
                        bool *found) {
    const svmx__range all = svmx__all_indices(partition);
    svmx__range shares[SVMX_MAX_DEVICES] = {0};
    svmx__shares_deal(&(svmx__dealer){0}, partition, all, shares);
    for (unsigned i = 0; i < 2 * partition->context->count && !*found; i++) {
        const size_t border = shares[i / 2].end;
        const svmx__range sides[] = {{0, border}, {border, all.end}};
        if (border == 0 || border == all.end)
            continue;
        SVMX__TRY(find_boxes(partition, 0, sides[i % 2], writer, SVMX__STORES, &boxes->stores));
        SVMX__TRY(find_boxes(partition, 0, sides[1 - i % 2], reader, SVMX__LOADS, &boxes->loads));
        for (size_t s = 0; s < boxes->stores.count; s++)
            for (size_t l = 0; l < boxes->loads.count && !*found; l++)
                *found = svmx__box_overlap(boxes->stores.each[s], boxes->loads.each[l]);
    }
    return SVMX_OK;
}

/* OpenCL leaves it undefined, but one device runs its groups in some order, and programs have come to need
 * that. */
static svmx_status no_race(svmx__partition *partition) {
    const svmx__call first = {partition->kernel, .operands = partition->operands, .count = partition->count};
    traffic boxes = {0};
    bool found = false;
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < first.count * first.count && status == SVMX_OK && svmx__call_facts(&first); i++) {
        const svmx__operand *writer = &first.operands[i / first.count];
        const svmx__operand *reader = &first.operands[i % first.count];
        if (stores_in_place(&first, writer) && may_load_from(&first, reader, writer))
            status = meet(partition, reader->index, writer->index, &boxes, &found);
        const svmx__site *site = found ? svmx__operand_facts(&first, writer)->sites : NULL;
        while (site && site->kind != SVMX__STORES)
            site++;
        if (site)
            status =
                unproved_for(writer->parameter->name, "work-groups may load what others store", site->place);
    }
    free(boxes.loads.each);
    free(boxes.stores.each);
    return status;
}

static svmx_status can_split(svmx__plan *plan, void *unused) {
    svmx__partition *partition = &plan->partition;
    const svmx__operand *cause = NULL;
    (void)unused;
    for (size_t i = 0; i < partition->context->count * partition->count; i++) {
        const svmx__operand *operand = &partition->operands[i];
        if (operand->serial && operand->why && (!cause || (!cause->where.line && operand->where.line)))
            cause = operand;
    }
    if (cause)
        return unproved_for(cause->parameter->name, cause->why, cause->where);
    if (partition->confined || partition->serial)
        return unproved(partition->confined ? partition->confined : "devices would take turns");
    if (partition->devices < 2)
        return unproved("there is only one device");
    if (svmx__all_indices(partition).end <= partition->units[partition->dim])
        return unproved("the grid is one work-group");
    SVMX__TRY(plan->race_free ? SVMX_OK : no_race(partition));
    plan->race_free = true;
    return SVMX_OK;
}

static bool starts_buffer(svmx_context *context, const void *pointer) {
    svmx__enter(context);
    const svmx__buffer *buffer = svmx__buffer_at(context, pointer);
    const bool starts = buffer && buffer->host.base == pointer;
    svmx__unlock(&context->scheduler);
    return starts;
}

static svmx_status no_underrun(const svmx__call *call, const svmx__work *work) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
        const svmx__footprint *footprint = &operand->footprints[0];
        const svmx__site *site;

        if (!operand->automatic || footprint->size == 0)
            continue;
        if (starts_buffer(svmx__call_context(call), footprint->pointer))
            continue;
        if (facts->summary == SVMX__DOES_UNKNOWN)
            return unproved_for(facts->name, facts->why, facts->where);
        if (!svmx__facts_underrun(work, svmx__parameter_index(call, operand), &site))
            return SVMX__NO_MEMORY();
        if (site)
            return unproved_for(facts->name, "an access may lie before the pointer", site->place);
    }
    return SVMX_OK;
}

static svmx_status prove_ranges(svmx__call call, const svmx_arg *args) {
    svmx__work work = {0};
    call.operands = calloc(call.count + 1, sizeof *call.operands);
    svmx_status status = call.operands ? svmx__parse(&call, args) : SVMX__NO_MEMORY();
    if (status == SVMX_OK && !svmx__grid_is_empty(&call.grid) &&
        (status = svmx__work_of(&call, &work)) == SVMX_OK)
        status = no_underrun(&call, &work);
    free(svmx__unconst(work.values));
    free(call.operands);
    return status;
}

static svmx_status prove_kernel(const svmx__kernel_facts *facts, svmx_property property) {
    const unsigned asks =
        SVMX__MAY_ASK_SIZE | SVMX__MAY_ASK_OFFSET | SVMX__MAY_ASK_GROUPS | SVMX__MAY_ASK_LOCAL;
    if (property == SVMX_ONLY_GLOBAL_IDS)
        return facts->may & asks ? unproved("it may ask for more of its grid than global ids") : SVMX_OK;
    if (facts->may == SVMX__MAY_DO_ALL || property == SVMX_NO_ADDRESSES)
        for (const svmx__parameter_facts *each = facts->parameters;
             each < facts->parameters + facts->parameter_count; each++)
            if ((each->kind == SVMX__IS_GLOBAL || each->kind == SVMX__IS_CONSTANT) &&
                each->summary == SVMX__DOES_UNKNOWN)
                return unproved_for(each->name, each->why, each->where);
    if (property == SVMX_NO_ADDRESSES)
        return facts->may & SVMX__MAY_FOLLOW_POINTERS
                   ? unproved("it may follow a pointer that is no parameter")
                   : SVMX_OK;
    if (facts->may & SVMX__MAY_PRINT)
        return unproved("it may print");
    return facts->may & (SVMX__MAY_READ_VARIABLES | SVMX__MAY_WRITE_VARIABLES)
               ? unproved("it may use program-scope variables")
               : SVMX_OK;
}

svmx_status svmx_prove(svmx_kernel *kernel, svmx_property property, const svmx_grid *grid,
                       const svmx_arg *args, size_t count) {
    SVMX__USE(kernel);
    if (property < SVMX_CAN_SPLIT || property > SVMX_ONLY_GLOBAL_IDS)
        return SVMX__INVALID("%d is no svmx_property", (int)property);
    if (property <= SVMX_NO_UNDERRUN)
        SVMX__NEED(grid);
    if (property <= SVMX_NO_UNDERRUN && count > 0)
        SVMX__NEED(args);
    if (property == SVMX_CAN_SPLIT)
        return svmx__split_ask(kernel, grid, args, count, NULL, can_split, NULL);
    for (unsigned d = 0; d < kernel->program->context->count; d++) {
        const svmx__entry *entry = &kernel->entries[d];
        if (!entry->facts)
            return unproved(entry->unknown);
        if (d > 0 && entry->facts == entry[-1].facts)
            continue;
        SVMX__TRY(property == SVMX_NO_UNDERRUN
                      ? prove_ranges((svmx__call){kernel, d, *grid, .count = count}, args)
                      : prove_kernel(entry->facts, property));
    }
    return SVMX_OK;
}
