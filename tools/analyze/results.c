/* Finds what a kernel does with the values that its atomics return. */
#include "kernel.h"

/* Whether the marked terms decide if it happens, or how often. */
bool is_steered(const kernel *k, const effect *it) {
    for (const loop *l = it->loop; l; l = l->outer)
        if (is_marked(&k->g, l->counter))
            return true;
    return is_marked(&k->g, it->guard);
}

svmx__result use_of_marked(kernel *k, const effect *own) {
    const graph *g = &k->g;
    svmx__result use = SVMX__RESULT_IGNORED;
    for (size_t i = 0; i < k->effect_count; i++) {
        const effect *it = k->effects[i];
        if (it == own || it->absorbed)
            continue;
        if (it->target_count && is_marked(g, it->address))
            return SVMX__RESULT_TICKET;
        /* A load matters only by what is done with its value. */
        if (it->kind != SVMX__LOADS &&
            (is_steered(k, it) || is_marked(g, it->address) || is_marked(g, it->size) ||
             is_marked(g, it->value) || is_marked(g, it->expected)))
            use = SVMX__RESULT_OTHER;
    }
    return use;
}

typedef struct contest {
    const effect *atomic;
    term *const *sources;
    size_t count;
    const term *operand;
} contest;

static bool is_old_value(const contest *c, const term *t) {
    for (size_t i = 0; i < c->count; i++)
        if (t == c->sources[i])
            return true;
    return t == c->atomic->expected;
}

/* Whether it compares an old value with the one offered, or asks whether a swap stored. */
static bool says_who_won(const void *user, const term *t) {
    const contest *c = user;
    if (!svmx__is_comparison(t->op) && t->op != T_WON && t->op < T_FEQ)
        return false;
    for (unsigned side = 0; side < 2; side++)
        if (is_old_value(c, t->in[side]) && (t->in[!side] == c->operand || t->in[!side] == c->atomic->value ||
                                             t->in[!side] == c->atomic->expected))
            return true;
    return false;
}

svmx__result use_of(kernel *k, const effect *atomic, term *const *sources, size_t count, term *operand) {
    svmx__result use = SVMX__RESULT_IGNORED;
    for (unsigned pass = 0; pass < 2; pass++) {
        graph_unmark(&k->g);
        for (size_t i = 0; i < count; i++)
            mark(&k->g, sources[i]);
        graph_spread(&k->g, pass ? says_who_won : NULL, &(contest){atomic, sources, count, operand});
        /* The steps of a loop that accumulates are meant to depend on each other. */
        const svmx__result found = use_of_marked(k, atomic->accumulates ? atomic : NULL);
        if (pass)
            return found == SVMX__RESULT_IGNORED ? SVMX__RESULT_WON : use;
        use = found;
        if (use == SVMX__RESULT_IGNORED || (atomic->op != SVMX_MIN && atomic->op != SVMX_MAX))
            break;
    }
    return use;
}

void find_results(kernel *k) {
    for (size_t i = 0; i < k->effect_count; i++) {
        effect *it = k->effects[i];
        if (it->kind == SVMX__ATOMICS && it->target_count && it->loop && !it->absorbed)
            (void)(accumulates_by_swap(k, it) || accumulates_by_exchange(k, it));
    }
    for (size_t i = 0; i < k->effect_count; i++) {
        effect *it = k->effects[i];
        if (it->kind != SVMX__ATOMICS || !it->target_count || it->absorbed || it->accumulates)
            continue;
        if (it->expected && it->expected != it->value)
            it->result = SVMX__RESULT_TICKET;
        else if (LLVMGetFirstUse(it->code))
            it->result = use_of(k, it, &it->returned, 1, it->value);
    }
}
