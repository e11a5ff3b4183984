/*
 * Recognises loops that only accumulate. Whatever does not fit these rules stays what it is, which is safe: a
 * compare-and-swap then counts as a ticket, and an exchange as one whose result is used.
 */
#include "kernel.h"

enum { MOST_SOURCES = 8 };

static bool is_variable_of(const term *t, const loop *l) {
    return t->op == T_PHI && t->in[1] == l->counter;
}

/* The effect that returned `t`, if it is on the same element as `step`. */
static effect *origin_of(kernel *k, const effect *step, const term *t) {
    for (size_t i = 0; i < k->effect_count; i++)
        if (k->effects[i]->returned == t && k->effects[i]->address == step->address &&
            k->effects[i]->size == step->size)
            return k->effects[i];
    return NULL;
}

/* The effects that make up one update. The first stands for it. */
typedef struct steps {
    effect *each[MOST_SOURCES];
    term *returned[MOST_SOURCES];
    size_t count;
} steps;

static bool add_step(steps *all, effect *it) {
    if (!it || all->count == MOST_SOURCES)
        return false;
    all->each[all->count] = it;
    all->returned[all->count++] = it->returned;
    return true;
}

static void absorb(const steps *all, bool absorbed) {
    all->each[0]->accumulates = absorbed;
    for (size_t i = 1; i < all->count; i++)
        all->each[i]->absorbed = absorbed && all->each[i] != all->each[0];
}

/* Whether the loop does nothing else, and what it reads decides neither its operand nor its address. */
static bool stands_alone(kernel *k, const steps *all, const term *operand) {
    const effect *first = all->each[0];
    for (size_t i = 0; i < k->effect_count; i++) {
        bool is_step = false;
        for (size_t j = 0; j < all->count; j++)
            is_step |= k->effects[i] == all->each[j];
        if (!is_step && k->effects[i]->kind != SVMX__LOADS && is_in_loop(k->effects[i]->loop, first->loop))
            return false;
    }
    graph_unmark(&k->g);
    mark(&k->g, first->loop->counter);
    for (size_t i = 0; i < all->count; i++)
        mark(&k->g, all->returned[i]);
    graph_spread(&k->g, NULL, NULL);
    return !is_marked(&k->g, operand) && !is_marked(&k->g, first->address) &&
           is_fixed(&k->g, first->address, first->loop->counter->age);
}

/* ---- By compare-and-swap ---- */

typedef struct rule {
    uint32_t op;
    uint32_t order; /* the comparison of its type: SVMX__N_ULT, SVMX__N_SLT or T_FLT; or 0 if signs do not
                       matter */
    term *operand;
} rule;

static const struct {
    uint32_t term_op, op, order;
} ops[] = {
    {SVMX__N_ADD, SVMX_ADD},
    {SVMX__N_SUB, SVMX_ADD},
    {SVMX__N_XOR, SVMX_XOR},
    {SVMX__N_AND, SVMX_AND},
    {SVMX__N_OR, SVMX_OR},
    {SVMX__N_UMIN, SVMX_MIN, SVMX__N_ULT},
    {SVMX__N_UMAX, SVMX_MAX, SVMX__N_ULT},
    {SVMX__N_SMIN, SVMX_MIN, SVMX__N_SLT},
    {SVMX__N_SMAX, SVMX_MAX, SVMX__N_SLT},
    {T_FADD, SVMX_ADD, T_FLT},
    {T_FSUB, SVMX_ADD, T_FLT},
    {T_FMIN, SVMX_MIN, T_FLT},
    {T_FMAX, SVMX_MAX, T_FLT},
};

/* The rule by which `next` follows from `old`, wherever `when` holds. Its op is 0 if there is none. */
static rule rule_of(graph *g, term *old, term *next, term *when) {
    for (size_t i = 0; i < SVMX__COUNT(ops); i++) {
        const bool subtracts = next->op == SVMX__N_SUB || next->op == T_FSUB;
        if (next->op == ops[i].term_op && (next->in[0] == old || (next->in[1] == old && !subtracts)))
            return (rule){ops[i].op, ops[i].order, next->in[next->in[0] == old]};
    }
    term *takes = g->yes; /* the operand, in place of the old value */
    if (next->op == SVMX__N_SELECT && (next->in[1] == old || next->in[2] == old)) {
        takes = next->in[2] == old ? next->in[0] : negated(g, next->in[0]);
        next = next->in[next->in[2] == old ? 1 : 2];
    }
    static const uint32_t orders[] = {SVMX__N_ULT, SVMX__N_SLT, T_FLT};
    for (unsigned i = 0; i < 2 * SVMX__COUNT(orders); i++) {
        const rule r = {i % 2 ? SVMX_MAX : SVMX_MIN, orders[i / 2], next};
        if (implies(g, when,
                    choice(g, takes, no_worse(g, r.op, r.order, next, old),
                           no_worse(g, r.op, r.order, old, next))))
            return r;
    }
    return (rule){0};
}

static rule rule_of_swap(graph *g, const effect *swap) {
    term *old = swap->expected;
    term *next = swap->value;
    if (!is_variable_of(old, swap->loop) || !is_variable_of(next, swap->loop))
        return rule_of(g, old, next, swap->guard);
    /* The new value is made once before the loop, and again after each failure. */
    const rule first = rule_of(g, old->in[0], next->in[0], g->yes);
    const rule later = rule_of(g, old->later, next->later, g->yes);
    return first.op == later.op && first.order == later.order && first.operand == later.operand &&
                   next->in[0]->op == next->later->op
               ? first
               : (rule){0};
}

static bool only_reads(const effect *it) {
    if (it->kind != SVMX__ATOMICS)
        return it->kind == SVMX__LOADS;
    return !it->value || it->value == it->expected ||
           (is_constant(it->value, 0) && (it->op == SVMX_ADD || it->op == SVMX_OR || it->op == SVMX_XOR));
}

/* Adds the reads that a guess comes from. Returns false if it may be a value that the element never had. */
static bool add_guesses(kernel *k, steps *all, const term *guess) {
    const effect *swap = all->each[0];
    if (guess == swap->returned)
        return true;
    if (guess == swap->expected && is_variable_of(guess, swap->loop)) {
        const bool first = add_guesses(k, all, guess->in[0]);
        return (guess->later == guess || add_guesses(k, all, guess->later)) && first;
    }
    effect *read = origin_of(k, swap, guess);
    return read && only_reads(read) && add_step(all, read);
}

/*
 * The element changes only when a swap succeeds, and then by the rule. So the loop is one update if it ends
 * only after a success or on seeing that none is needed, and, unless doing it twice is harmless, ends after
 * the first.
 */
bool accumulates_by_swap(kernel *k, effect *swap) {
    graph *g = &k->g;
    const loop *l = swap->loop;
    const rule r = swap->expected ? rule_of_swap(g, swap) : (rule){0};
    if (!r.op)
        return false;
    steps all = {0};
    add_step(&all, swap);
    /* A weak swap may fail though it saw what it expected. */
    term *stored =
        both(g, swap->guard, binary(g, swap->is_weak ? T_WON : SVMX__N_EQ, swap->returned, swap->expected));
    term *done = stored;
    if (add_guesses(k, &all, swap->expected)) {
        done = either(g, done, binary(g, SVMX__N_EQ, swap->value, swap->expected));
        if (r.op == SVMX_MIN || r.op == SVMX_MAX)
            done = either(g, either(g, done, no_worse(g, r.op, r.order, swap->expected, r.operand)),
                          both(g, swap->guard, no_worse(g, r.op, r.order, swap->returned, r.operand)));
    }
    if (!implies(g, both(g, l->entered, negated(g, l->continues)), done) ||
        ((r.op == SVMX_ADD || r.op == SVMX_XOR) && both(g, stored, l->continues) != g->no) ||
        !stands_alone(k, &all, r.operand))
        return false;
    /* A read that decides whether to begin, or may happen without the loop, is a load in its own right. */
    for (size_t i = 1; i < all.count; i++)
        if (is_marked(g, l->entered) || !implies(g, all.each[i]->guard, l->entered) ||
            !is_in_loop(all.each[i]->loop, l->outer))
            all.count = 1;
    absorb(&all, true);
    const bool is_wide = swap->value->bits == 64;
    const bool is_signed =
        r.order ? r.order == SVMX__N_SLT : swap->type == SVMX_I32 || swap->type == SVMX_I64;
    swap->op = r.op;
    swap->type = r.order == T_FLT ? SVMX_F32 + is_wide : (is_wide ? SVMX_U64 : SVMX_U32) + is_signed;
    swap->value = r.operand;
    swap->stored = stored;
    swap->result = use_of(k, swap, all.returned, all.count, both(g, l->entered, negated(g, l->continues)));
    /* What it saw may decide whether an outer loop comes here again. */
    graph_unmark(g);
    mark(g, swap->returned);
    graph_spread(g, NULL, NULL);
    if (is_steered(k, &(effect){.guard = l->entered, .loop = l->outer}) && swap->result < SVMX__RESULT_OTHER)
        swap->result = SVMX__RESULT_OTHER;
    swap->guard = l->entered;
    swap->expected = NULL;
    swap->loop = l->outer;
    return true;
}

/* ---- By exchange ---- */

/* If a sum is what an exchange for 0 took under this condition, plus something, gives the something. */
static term *added_to_taken(kernel *k, steps *all, term *sum, const term *guard, const loop *in) {
    for (unsigned side = 0; side < 2 && sum->op == T_FADD; side++) {
        effect *take = origin_of(k, all->each[0], sum->in[side]);
        if (take && take->op == SVMX_STORE_ANY && is_constant(take->value, 0) && take->guard == guard &&
            take->loop == in && add_step(all, take))
            return sum->in[!side];
    }
    return NULL;
}

/* The loop takes the element, leaving 0, and puts back a sum. It adds in whatever it finds there, until that
 * is 0. */
bool accumulates_by_exchange(kernel *k, effect *put) {
    graph *g = &k->g;
    loop *l = put->loop;
    if (put->op != SVMX_STORE_ANY || put->guard != l->entered || put->value->bits != put->returned->bits)
        return false;
    term *zero = constant(g, put->returned->bits, 0);
    if (l->continues != both(g, l->entered, negated(g, binary(g, T_FEQ, put->returned, zero))) &&
        l->continues != both(g, l->entered, negated(g, binary(g, SVMX__N_EQ, put->returned, zero))))
        return false;
    steps all = {0};
    add_step(&all, put);
    term *operand;
    if (is_variable_of(put->value, l)) {
        operand = added_to_taken(k, &all, put->value->in[0], l->entered, l->outer);
        if (added_to_taken(k, &all, put->value->later, l->continues, l) != put->returned)
            return false;
    } else {
        const term *carried = added_to_taken(k, &all, put->value, l->entered, l);
        operand =
            carried && is_variable_of(carried, l) && carried->later == put->returned ? carried->in[0] : NULL;
    }
    if (!operand || !stands_alone(k, &all, operand) ||
        is_steered(k, &(effect){.guard = l->entered, .loop = l->outer}))
        return false;
    absorb(&all, true);
    if (use_of_marked(k, put) != SVMX__RESULT_IGNORED) {
        absorb(&all, false);
        return false;
    }
    put->op = SVMX_ADD;
    put->type = zero->bits == 64 ? SVMX_F64 : SVMX_F32;
    put->value = operand;
    put->loop = l->outer;
    return true;
}
