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

svmx__result use_of(kernel *k, const effect *atomic, term *const *sources, size_t count, term *ended) {
    graph_unmark(&k->g);
    for (size_t i = 0; i < count; i++)
        mark(&k->g, sources[i]);
    graph_spread(&k->g, NULL, NULL);
    /* The steps of a loop that accumulates are meant to depend on each other. */
    const svmx__result use = use_of_marked(k, atomic->accumulates ? atomic : NULL);
    return use == SVMX__RESULT_OTHER && only_says_who_won(k, atomic, sources, count, ended) ? SVMX__RESULT_WON
                                                                                            : use;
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
            it->result = use_of(k, it, &it->returned, 1, it->guard);
    }
}
