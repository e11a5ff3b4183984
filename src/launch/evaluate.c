#include "launch/evaluate.h"

#include "launch/key.h"

#include <stdlib.h>

/* A longer answer is worked out each time. */
enum { MOST_BOXES = 64 };

typedef struct svmx__memo {
    size_t words, boxes;
    bool exact;
    uint64_t key[]; /* and then the boxes */
} memo;

svmx_status svmx__work_of(const svmx__call *call, svmx__work *work) {
    const svmx__kernel_facts *facts = svmx__call_facts(call);
    svmx__value_bytes *values = calloc(facts->parameter_count + 1, sizeof *values);
    if (!values)
        return SVMX__NO_MEMORY();
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        if (operand->kind->fits == 1 << SVMX__IS_VALUE)
            values[svmx__parameter_index(call, operand)] =
                (svmx__value_bytes){operand->binding.value, operand->binding.size};
    *work = (svmx__work){facts, values, call->seen.dims ? &call->seen : &call->grid, &call->grid};
    return SVMX_OK;
}

/* `subject` tells one kind of question from another. */
static void start_key(svmx__key *question, const svmx__call *call, uint64_t subject) {
    question->count = 0;
    svmx__key_put(question, subject << 8 | call->device);
    svmx__key_put_grid(question, &call->grid);
    svmx__key_put_grid(question, &call->seen);
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        if (operand->kind->fits != 1 << SVMX__IS_VALUE || !svmx__operand_facts(call, operand)->decides)
            continue;
        svmx__key_put(question, operand->binding.size);
        svmx__key_put_bytes(question, operand->binding.value, operand->binding.size);
    }
}

/* Each question has two places. Needs the lock. */
static memo **places_of(svmx_kernel *kernel, const svmx__key *question) {
    uint64_t hash = 0;
    if (!svmx__key_fits(question) ||
        (!kernel->memos && !(kernel->memos = calloc(SVMX__MEMOS, sizeof(memo *)))))
        return NULL;
    for (size_t i = 0; i < question->count; i++)
        hash = ((hash << 23 | hash >> 41) ^ question->words[i]) * 0x9e3779b97f4a7c15U;
    return &kernel->memos[(hash >> 40) % (SVMX__MEMOS / 2) * 2];
}

static bool answers(const memo *known, const svmx__key *question) {
    return known && known->words == question->count &&
           memcmp(known->key, question->words, 8 * known->words) == 0;
}

/* Tells whether the answer is known. If there is no memory for its boxes, it is not. */
static bool recall(const svmx__call *call, const svmx__key *question, svmx__box_list *list, bool *exact) {
    svmx__enter(svmx__call_context(call));
    memo **places = places_of(call->kernel, question);
    const memo *known = !places ? NULL : answers(places[0], question) ? places[0] : places[1];
    bool found = answers(known, question);
    for (size_t i = 0; found && list && i < known->boxes; i++)
        found = svmx__box_list_add(list, ((const svmx_box *)(known->key + known->words))[i]);
    if (found && exact)
        *exact = known->exact;
    svmx__unlock(&svmx__call_context(call)->scheduler);
    return found;
}

static void remember(const svmx__call *call, const svmx__key *question, const svmx__box_list *list,
                     bool exact) {
    if (!svmx__key_fits(question) || list->count > MOST_BOXES)
        return;
    memo *made = malloc(sizeof *made + 8 * question->count + list->count * sizeof(svmx_box));
    if (!made)
        return;
    *made = (memo){question->count, list->count, exact};
    memcpy(made->key, question->words, 8 * question->count);
    for (size_t i = 0; i < list->count; i++)
        ((svmx_box *)(made->key + made->words))[i] = list->each[i];
    svmx__enter(svmx__call_context(call));
    memo **places = places_of(call->kernel, question);
    free(places ? places[1] : made);
    if (places) {
        places[1] = places[0];
        places[0] = made;
    }
    svmx__unlock(&svmx__call_context(call)->scheduler);
}

svmx_status svmx__operand_boxes(const svmx__call *call, const svmx__operand *operand, svmx__box_list *list,
                                bool *exact) {
    const uint32_t parameter = svmx__parameter_index(call, operand);
    const size_t size = operand->footprints[0].size;
    svmx__key question;
    svmx__work work;
    start_key(&question, call, 1 + (uint64_t)parameter);
    svmx__key_put(&question, size);
    if (recall(call, &question, list, exact))
        return SVMX_OK;
    list->count = 0;
    SVMX__TRY(svmx__work_of(call, &work));
    const bool done =
        svmx__facts_boxes(&work, parameter, SVMX__LOADS | SVMX__STORES | SVMX__ATOMICS, size, list, exact);
    free(svmx__unconst(work.values));
    if (!done)
        return SVMX__NO_MEMORY();
    remember(call, &question, list, *exact);
    return SVMX_OK;
}

svmx_status svmx__check_once(const svmx__call *call, svmx_status (*check)(const svmx__call *call)) {
    svmx__key question;
    start_key(&question, call, 0);
    svmx__key_put(&question, call->strip_start != NULL);
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        svmx__key_put(&question, (uintptr_t)operand->kind ^ operand->automatic);
        if (operand->automatic)
            svmx__key_put(&question, 2 * footprint->size + (operand->pointers || operand->unchecked));
        if (operand->automatic || !footprint->mode)
            continue;
        svmx__key_put(&question, footprint->mode | footprint->rule.op << 4 | footprint->rule.type << 8 |
                                     (unsigned)operand->pointers << 12 |
                                     (unsigned)svmx__is_shaped(operand) << 13 |
                                     (unsigned)svmx__meets_output(call, operand) << 14 |
                                     (uint64_t)footprint->boxes.count << 16);
        svmx__key_put(&question, operand->kind->indirect ? operand->own[0] : footprint->size);
        svmx__key_put_bytes(&question, &footprint->touched, sizeof footprint->touched);
        svmx__key_put_bytes(&question, footprint->boxes.each, footprint->boxes.count * sizeof(svmx_box));
    }
    if (recall(call, &question, NULL, NULL))
        return SVMX_OK;
    SVMX__TRY(check(call));
    remember(call, &question, &(svmx__box_list){0}, false);
    return SVMX_OK;
}
