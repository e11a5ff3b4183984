/*
 * Recognises append lists: a counter that is only incremented, whose results do nothing but say which record
 * of some lists to store, and whether it fits. Then it cannot matter which slot a record gets.
 */
#include "kernel.h"

enum { MOST_RECORD = 1 << 16 }; /* bytes */

typedef struct list {
    bool is_used, has_gaps;
    int64_t record_size;
    term *capacity;
    size_t stores;
    bool *filled; /* the bytes of a record that the increment at hand certainly stores */
} list;

static bool reaches(const effect *it, uint32_t parameter) {
    for (size_t i = 0; i < it->target_count; i++)
        if (it->targets[i].base->value == parameter)
            return !it->absorbed;
    return false;
}

static bool is_increment(const graph *g, const effect *it) {
    return it->kind == SVMX__ATOMICS && it->op == SVMX_ADD && !it->accumulates && is_constant(it->value, 1) &&
           (it->type == SVMX_U32 || it->type == SVMX_I32) && it->target_count == 1 &&
           it->targets[0].when == g->yes && is_constant(it->targets[0].offset, 0);
}

/* Writes a term as `slot * line[0] + line[1]`, if it is that. */
static bool is_linear(const term *t, const term *slot, int64_t line[2]) {
    if (t == slot || t->op == SVMX__N_CONSTANT) {
        line[0] = t == slot;
        line[1] = t == slot ? 0 : t->value;
        return line[1] > -MOST_RECORD && line[1] < MOST_RECORD;
    }
    if (t->op >= SVMX__N_ZEXT && t->op <= SVMX__N_TRUNC)
        return t->bits >= slot->bits && is_linear(t->in[0], slot, line);
    int64_t by[2];
    if ((t->op != SVMX__N_ADD && t->op != SVMX__N_MUL && t->op != SVMX__N_SHL) ||
        !is_linear(t->in[0], slot, line) || !is_linear(t->in[1], slot, by) ||
        (t->op != SVMX__N_ADD && by[0]) || (t->op == SVMX__N_SHL && (by[1] < 0 || by[1] > 16)))
        return false;
    for (unsigned i = 0; i < 2; i++)
        line[i] =
            t->op == SVMX__N_ADD ? line[i] + by[i] : line[i] * (t->op == SVMX__N_MUL ? by[1] : 1 << by[1]);
    return line[0] >= 0 && line[0] <= MOST_RECORD && line[1] > -MOST_RECORD && line[1] < MOST_RECORD;
}

static bool is_slot(const term *t, const term *slot) {
    int64_t line[2];
    return is_linear(t, slot, line) && line[0] == 1 && line[1] == 0;
}

/* Finds the one test of the slot in a guard, if there is one: that it is below a number that the launch
 * fixes. */
static bool find_capacity(graph *g, term *guard, const term *slot, term **fits, term **capacity) {
    term **atoms;
    const size_t count = atoms_of(g, guard, &atoms);
    *fits = g->yes;
    *capacity = NULL;
    for (size_t i = 0; i < count; i++) {
        term *atom = atoms[i];
        if (!is_marked(g, atom))
            continue;
        if (*capacity || (atom->op != SVMX__N_ULT && atom->op != SVMX__N_SLT))
            return false;
        const bool is_first = is_slot(atom->in[0], slot);
        term *limit = atom->in[is_first];
        if (!is_slot(atom->in[!is_first], slot) || !is_fixed(g, limit, 0))
            return false;
        *fits = is_first ? tested(g, atom) : negated(g, tested(g, atom));
        limit = resized(g, limit, 64, atom->op == SVMX__N_SLT);
        limit = binary(g, SVMX__N_ADD, limit, constant(g, 64, !is_first));
        *capacity = atom->op == SVMX__N_SLT ? binary(g, SVMX__N_SMAX, limit, constant(g, 64, 0)) : limit;
    }
    return implies(g, guard, *fits);
}

static bool add_record_store(kernel *k, const effect *increment, const effect *store, list *lists) {
    graph *g = &k->g;
    int64_t line[2];
    term *fits;
    term *capacity;
    if (store->kind != SVMX__STORES || store->target_count != 1 || store->targets[0].when != g->yes ||
        store->targets[0].base->value < 0 || store->loop != increment->loop || is_marked(g, store->value) ||
        store->size->op != SVMX__N_CONSTANT ||
        !is_linear(store->targets[0].offset, increment->returned, line) || line[1] < 0 ||
        store->size->value <= 0 || store->size->value > line[0] - line[1] ||
        !find_capacity(g, store->guard, increment->returned, &fits, &capacity))
        return false;
    list *l = &lists[store->targets[0].base->value];
    if (!l->is_used)
        *l = (list){true, l->has_gaps, line[0], capacity, 0, allocate((size_t)line[0], sizeof(bool))};
    if (l->record_size != line[0] || l->capacity != capacity)
        return false;
    l->stores++;
    if (store->guard == both(g, increment->guard, fits))
        memset(l->filled + line[1], true, (size_t)store->size->value);
    return true;
}

static bool is_beside(LLVMValueRef user, LLVMValueRef pointer, void *store) {
    const bool lets_out = LLVMIsAStoreInst(user) ? LLVMGetOperand(user, 0) == pointer
                                                 : !LLVMIsALoadInst(user) && !LLVMIsAMemIntrinsic(user);
    return !lets_out && LLVMGetInstructionParent(user) == LLVMGetInstructionParent(store);
}

/* Whether it stores to a variable that only its own block uses, as one does that builds a record. */
static bool is_temporary(const effect *it) {
    if (it->space != SPACE_PRIVATE || !(LLVMIsAStoreInst(it->code) || LLVMIsAMemIntrinsic(it->code)))
        return false;
    LLVMValueRef object = object_of(LLVMGetOperand(it->code, LLVMIsAStoreInst(it->code) != NULL));
    return LLVMIsAAllocaInst(object) && all_users(object, is_beside, it->code);
}

static bool add_increment(kernel *k, const effect *increment, list *lists) {
    graph *g = &k->g;
    graph_unmark(g);
    mark(g, increment->returned);
    graph_spread(g, NULL, NULL);
    for (size_t i = 0; i < k->effect_count; i++) {
        const effect *it = k->effects[i];
        const bool is_affected =
            is_marked(g, it->address) || is_marked(g, it->size) ||
            (it->kind != SVMX__LOADS && ((is_steered(k, it) && !is_temporary(it)) ||
                                         is_marked(g, it->value) || is_marked(g, it->expected)));
        if (is_affected && !add_record_store(k, increment, it, lists))
            return false;
    }
    for (list *l = lists; l < lists + k->facts->parameter_count; l++) {
        l->has_gaps |= !l->is_used || memchr(l->filled, false, (size_t)l->record_size);
        if (l->is_used)
            memset(l->filled, false, (size_t)l->record_size);
    }
    return true;
}

static void try_counter(kernel *k, uint32_t counter) {
    svmx__parameter_facts *facts = k->facts->parameters;
    const uint32_t count = k->facts->parameter_count;
    list *lists = allocate(count, sizeof *lists);
    for (size_t i = 0; i < k->effect_count; i++)
        if (reaches(k->effects[i], counter) &&
            !(is_increment(&k->g, k->effects[i]) && add_increment(k, k->effects[i], lists)))
            return;
    for (uint32_t p = 0; p < count; p++) {
        size_t accesses = 0;
        for (size_t i = 0; i < k->effect_count && lists[p].is_used; i++)
            accesses += reaches(k->effects[i], p);
        if (lists[p].is_used &&
            (accesses != lists[p].stores || *facts[p].why || facts[p].kind != SVMX__IS_GLOBAL))
            return;
    }
    for (uint32_t p = 0; p < count; p++) {
        if (!lists[p].is_used)
            continue;
        facts[counter].summary = SVMX__DOES_COUNT;
        facts[p].summary = SVMX__DOES_APPEND;
        facts[p].counter = counter;
        facts[p].record_size = (uint32_t)lists[p].record_size;
        facts[p].fills_records = !lists[p].has_gaps;
        k->capacities[p] = lists[p].capacity;
    }
}

void find_lists(kernel *k) {
    for (uint32_t i = 0; i < k->facts->parameter_count; i++)
        if (k->facts->parameters[i].kind == SVMX__IS_GLOBAL && !*k->facts->parameters[i].why)
            try_counter(k, i);
}
