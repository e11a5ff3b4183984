/*
 * Recognises a min or max whose result only says whether it won. The winners on several devices are those of
 * some order on one, except that devices which offer the same value all win. So whatever a win causes must be
 * harmless when it is done again for the same element.
 */
#include "kernel.h"

term *no_worse(graph *g, uint32_t op, uint32_t order, term *a, term *b) {
    if (op == SVMX_MAX)
        return no_worse(g, SVMX_MIN, order, b, a);
    term *holds = either(g, binary(g, order, a, b), negated(g, binary(g, order, b, a)));
    if (order != T_FLT)
        return holds;
    return either(g, holds, either(g, binary(g, T_FLE, a, b), negated(g, binary(g, T_FLE, b, a))));
}

/* The index in an offset: whatever is left when the steps are undone that keep different indices apart. */
static term *index_in(graph *g, term *offset) {
    if (offset->op == SVMX__N_ZEXT || offset->op == SVMX__N_SEXT ||
        (offset->op == SVMX__N_MUL && offset->in[1]->op == SVMX__N_CONSTANT))
        return index_in(g, offset->in[0]);
    for (unsigned side = 0; side < 2 && offset->op == SVMX__N_ADD; side++)
        if (is_fixed(g, offset->in[side], 0))
            return index_in(g, offset->in[!side]);
    return offset;
}

/* Whether all winners of a tie have the same value of it. */
static bool is_shared_by_ties(graph *g, term *t, const effect *atomic, unsigned depth) {
    if (!t || t == atomic->value || t == index_in(g, atomic->targets[0].offset) || is_fixed(g, t, 0))
        return true;
    if (depth == 0 || t->op >= SVMX__N_OPS || svmx__operand_count(t->op) == 0)
        return false;
    for (unsigned i = 0; i < 3; i++)
        if (!is_shared_by_ties(g, t->in[i], atomic, depth - 1))
            return false;
    return true;
}

/* Whether it depends on memory that is read once the atomic has run, which another winner may have written.
 */
static bool reads_later(graph *g, term *t, const effect *atomic) {
    if (!t || t->id < atomic->returned->id || t->seen == g->walk)
        return false;
    t->seen = g->walk;
    return t->op == T_LOADED || reads_later(g, t->in[0], atomic) || reads_later(g, t->in[1], atomic) ||
           reads_later(g, t->in[2], atomic) || reads_later(g, t->later, atomic);
}

static bool can_be_repeated(graph *g, const effect *it, const effect *atomic) {
    enum { DEPTH = 8 };
    if (it->target_count != 1 || it->targets[0].when != g->yes ||
        it->loop != (atomic->accumulates ? atomic->loop->outer : atomic->loop) ||
        !is_shared_by_ties(g, it->targets[0].offset, atomic, DEPTH) || !is_fixed(g, it->size, 0))
        return false;
    g->walk++;
    if (it->kind == SVMX__STORES)
        return !reads_later(g, it->value, atomic);
    return it->kind == SVMX__ATOMICS && it->op >= SVMX_AND && it->op <= SVMX_MAX &&
           is_shared_by_ties(g, it->value, atomic, DEPTH);
}

typedef struct contest {
    const effect *atomic;
    term *const *sources;
    size_t count;
} contest;

static bool is_old_value(const contest *c, const term *t) {
    for (size_t i = 0; i < c->count; i++)
        if (t == c->sources[i])
            return true;
    return t == c->atomic->expected;
}

/* Whether it compares an old value with the one offered, or asks whether a swap stored. */
static bool asks_who_won(const void *user, const term *t) {
    const contest *c = user;
    if (!svmx__is_comparison(t->op) && t->op != T_WON && t->op < T_FEQ)
        return false;
    for (unsigned side = 0; side < 2; side++)
        if (is_old_value(c, t->in[side]) &&
            (t->in[!side] == c->atomic->value || t->in[!side] == c->atomic->expected))
            return true;
    return false;
}

static term *has_won(graph *g, const effect *atomic) {
    const uint32_t order = atomic->type >= SVMX_F32 ? T_FLT : atomic->type % 2 ? SVMX__N_ULT : SVMX__N_SLT;
    term *better = no_worse(g, atomic->op, order, atomic->value, atomic->returned);
    if (!atomic->accumulates)
        return better;
    return both(g, atomic->stored,
                either(g, better, no_worse(g, atomic->op, order, atomic->value, atomic->expected)));
}

bool only_says_who_won(kernel *k, const effect *atomic, term *const *sources, size_t count, term *ended) {
    graph *g = &k->g;
    if ((atomic->op != SVMX_MIN && atomic->op != SVMX_MAX) || atomic->target_count != 1)
        return false;
    const effect *own = atomic->accumulates ? atomic : NULL;
    for (size_t i = 0; i < k->effect_count; i++) {
        const effect *it = k->effects[i];
        if (it == own || it->absorbed || it->kind == SVMX__LOADS)
            continue;
        if (is_marked(g, it->address) || is_marked(g, it->size) || is_marked(g, it->value) ||
            is_marked(g, it->expected) || is_steered(k, &(effect){.loop = it->loop}))
            return false;
        if (is_marked(g, it->guard) &&
            !(implies(g, both(g, it->guard, ended), has_won(g, atomic)) && can_be_repeated(g, it, atomic)))
            return false;
    }
    /* Nothing else may be asked of the old value. */
    graph_unmark(g);
    for (size_t i = 0; i < count; i++)
        mark(g, sources[i]);
    graph_spread(g, asks_who_won, &(contest){atomic, sources, count});
    return use_of_marked(k, own) == SVMX__RESULT_IGNORED;
}
