#include "graph.h"

enum { BUCKETS = 1 << 12, DECISIONS = 1 << 12 };

/* A remembered result of decide() or given(). */
struct decision {
    term *in[3], *result;
};

void graph_give_up(graph *g, const char *why) {
    g->why = why;
    longjmp(*g->escape, 1);
}

static size_t hash_of(term *const in[3], uint64_t more) {
    for (unsigned i = 0; i < 3; i++)
        more = (more + (in[i] ? in[i]->id : 0)) * 0x9e3779b97f4a7c15U;
    return (size_t)(more >> 32);
}

static term *add(graph *g, term wanted) {
    if (g->count == MOST_TERMS)
        graph_give_up(g, "the kernel is too large to read");
    term *t = allocate(1, sizeof *t);
    *t = wanted;
    t->id = g->count;
    t->age = g->age;
    PUSH(g->terms, g->count) = t;
    return t;
}

static term *shared(graph *g, term wanted) {
    term **bucket = &g->buckets[hash_of(wanted.in, (uint64_t)wanted.value * 64 + wanted.op) % BUCKETS];
    for (term *t = *bucket; t; t = t->next)
        if (t->op == wanted.op && t->bits == wanted.bits && t->value == wanted.value &&
            memcmp(t->in, wanted.in, sizeof t->in) == 0)
            return t;
    wanted.next = *bucket;
    return *bucket = add(g, wanted);
}

void graph_init(graph *g, jmp_buf *escape) {
    *g = (graph){.escape = escape, .marking = 1};
    g->buckets = allocate(BUCKETS, sizeof *g->buckets);
    g->decisions = allocate(DECISIONS, sizeof *g->decisions);
    g->no = constant(g, 1, 0);
    g->yes = constant(g, 1, 1);
}

term *leaf(graph *g, uint32_t op, unsigned bits, int64_t value) {
    return shared(g, (term){op, bits, .value = value});
}

term *constant(graph *g, unsigned bits, int64_t value) {
    return leaf(g, SVMX__N_CONSTANT, bits, svmx__as_signed((uint64_t)value, bits));
}

term *unique(graph *g, uint32_t op, unsigned bits, term *a, term *b) {
    return add(g, (term){op, bits, {a, b}, .is_pointer = op == T_BASE || (op == T_PHI && a->is_pointer)});
}

term *other(graph *g, unsigned bits, term *a, term *b) {
    return tested(g, unique(g, T_OTHER, bits, a, b));
}

/* ---- Conditions ---- */

static term *test(graph *g, term *atom, term *high, term *low) {
    return high == low ? high : shared(g, (term){SVMX__N_SELECT, 1, {atom, high, low}});
}

term *tested(graph *g, term *atom) {
    return atom->bits == 1 ? test(g, atom, g->yes, g->no) : atom;
}

static term *first_atom(term *atom, const term *condition) {
    return condition->op == SVMX__N_SELECT && (!atom || condition->in[0]->id < atom->id) ? condition->in[0]
                                                                                         : atom;
}

/* What is left of a condition once its first atom, or an earlier one, is settled. */
static term *arm(term *condition, const term *atom, bool holds) {
    return condition->op == SVMX__N_SELECT && condition->in[0] == atom ? condition->in[holds ? 1 : 2]
                                                                       : condition;
}

static struct decision *recall(graph *g, term *const in[3], term **result) {
    struct decision *slot = &g->decisions[hash_of(in, 0) % DECISIONS];
    *result = memcmp(slot->in, in, sizeof slot->in) == 0 ? slot->result : NULL;
    return slot;
}

static term *decide(graph *g, term *c, term *a, term *b) {
    if (c->op == SVMX__N_CONSTANT || a == b)
        return c == g->no ? b : a;
    if (a == g->yes && b == g->no)
        return c;
    term *result;
    struct decision *slot = recall(g, (term *[]){c, a, b}, &result);
    if (!result) {
        term *atom = first_atom(first_atom(c->in[0], a), b);
        term *high = decide(g, arm(c, atom, true), arm(a, atom, true), arm(b, atom, true));
        result =
            test(g, atom, high, decide(g, arm(c, atom, false), arm(a, atom, false), arm(b, atom, false)));
        *slot = (struct decision){{c, a, b}, result};
    }
    return result;
}

term *both(graph *g, term *a, term *b) {
    return decide(g, a, b, g->no);
}

term *either(graph *g, term *a, term *b) {
    return decide(g, a, g->yes, b);
}

term *negated(graph *g, term *a) {
    return decide(g, a, g->no, g->yes);
}

bool implies(graph *g, term *a, term *b) {
    return decide(g, a, b, g->yes) == g->yes;
}

term *given(graph *g, term *a, term *known) {
    if (a->op == SVMX__N_CONSTANT || known->op == SVMX__N_CONSTANT)
        return a;
    term *result;
    struct decision *slot = recall(g, (term *[]){a, known, NULL}, &result);
    if (result)
        return result;
    term *atom = first_atom(a->in[0], known);
    term *high = arm(known, atom, true);
    term *low = arm(known, atom, false);
    if (high == g->no || low == g->no) {
        result = given(g, arm(a, atom, low == g->no), low == g->no ? high : low);
    } else if (a->in[0] != atom) {
        result = given(g, a, either(g, high, low));
    } else {
        high = given(g, a->in[1], high);
        result = test(g, atom, high, given(g, a->in[2], low));
    }
    *slot = (struct decision){{a, known}, result};
    return result;
}

static void collect_atoms(graph *g, term *condition, term ***atoms, size_t *count) {
    if (condition->op != SVMX__N_SELECT || condition->seen == g->walk)
        return;
    condition->seen = g->walk;
    if (condition->in[0]->seen != g->walk)
        PUSH(*atoms, *count) = condition->in[0];
    condition->in[0]->seen = g->walk;
    collect_atoms(g, condition->in[1], atoms, count);
    collect_atoms(g, condition->in[2], atoms, count);
}

size_t atoms_of(graph *g, term *condition, term ***atoms) {
    size_t count = 0;
    *atoms = NULL;
    g->walk++;
    collect_atoms(g, condition, atoms, &count);
    return count;
}

/* ---- Values ---- */

term *choice(graph *g, term *condition, term *a, term *b) {
    if (a->bits == 1)
        return decide(g, condition, a, b);
    if (condition->op == SVMX__N_CONSTANT || a == b)
        return condition == g->no ? b : a;
    return shared(
        g, (term){SVMX__N_SELECT, a->bits, {condition, a, b}, .is_pointer = a->is_pointer || b->is_pointer});
}

/* Whether it is a choice among a few constants, as a bool is once it has been an integer. */
static bool is_flag(const term *t, unsigned depth) {
    return t->op == SVMX__N_CONSTANT || (t->op == SVMX__N_SELECT && depth > 0 &&
                                         is_flag(t->in[1], depth - 1) && is_flag(t->in[2], depth - 1));
}

enum { FLAG_DEPTH = 3 };

term *resized(graph *g, term *a, unsigned bits, bool is_signed) {
    if (a->bits == bits)
        return a;
    if (a->op == SVMX__N_CONSTANT)
        return constant(g, bits, is_signed ? a->value : (int64_t)svmx__as_unsigned(a->value, a->bits));
    if (a->bits == 1)
        return choice(g, a, constant(g, bits, is_signed ? -1 : 1), constant(g, bits, 0));
    if (is_flag(a, FLAG_DEPTH)) {
        term *high = resized(g, a->in[1], bits, is_signed);
        return choice(g, a->in[0], high, resized(g, a->in[2], bits, is_signed));
    }
    if (bits > a->bits)
        return shared(g, (term){is_signed ? SVMX__N_SEXT : SVMX__N_ZEXT, bits, {a}});
    if (a->op >= SVMX__N_ZEXT && a->op <= SVMX__N_TRUNC)
        return resized(g, a->in[0], bits, a->op == SVMX__N_SEXT);
    return tested(g, shared(g, (term){SVMX__N_TRUNC, bits, {a}}));
}

static term *on_bits(graph *g, uint32_t op, term *a, term *b) {
    if (op == SVMX__N_AND || op == SVMX__N_OR)
        return op == SVMX__N_AND ? both(g, a, b) : either(g, a, b);
    if (op == SVMX__N_XOR || op == SVMX__N_EQ)
        return op == SVMX__N_XOR ? decide(g, a, negated(g, b), b) : decide(g, a, b, negated(g, b));
    return other(g, 1, a, b);
}

static bool commutes(uint32_t op) {
    return op == SVMX__N_ADD || op == SVMX__N_MUL || (op >= SVMX__N_AND && op <= SVMX__N_EQ) || op == T_FEQ;
}

static term *untruncated(term *t) {
    return t->op == SVMX__N_TRUNC ? t->in[0] : t;
}

/* A group's id times the local size is linear, whatever that size is: x / size * size is x - x % size. */
static term *start_of_group(graph *g, term *group, term *size) {
    const term *quotient = untruncated(group);
    size = untruncated(size);
    if (quotient->op != SVMX__N_UDIV || quotient->in[1] != size || size->op != SVMX__N_LOCAL_SIZE)
        return NULL;
    term *rest = binary(g, SVMX__N_UREM, quotient->in[0], size);
    return resized(g, binary(g, SVMX__N_SUB, quotient->in[0], rest), group->bits, false);
}

term *binary(graph *g, uint32_t op, term *a, term *b) {
    const bool gives_bit = svmx__is_comparison(op) || op == T_WON || op >= T_FEQ;
    const unsigned bits = gives_bit ? 1 : a->bits;
    int64_t folded;
    if (a->bits == 1)
        return on_bits(g, op, a, b);
    if (op < SVMX__N_OPS && a->op == SVMX__N_CONSTANT && b->op == SVMX__N_CONSTANT)
        return svmx__expr_fold(op, a->bits, a->value, b->value, &folded) ? constant(g, bits, folded)
                                                                         : other(g, bits, NULL, NULL);
    if (commutes(op) && b->op != SVMX__N_CONSTANT && (a->op == SVMX__N_CONSTANT || a->id > b->id))
        return binary(g, op, b, a);
    if (op < SVMX__N_OPS && a->op == SVMX__N_SELECT && is_flag(a, FLAG_DEPTH) &&
        (b->op == SVMX__N_CONSTANT || (is_flag(b, 1) && op >= SVMX__N_AND))) {
        term *high = binary(g, op, a->in[1], b);
        return choice(g, a->in[0], high, binary(g, op, a->in[2], b));
    }
    if (((op == SVMX__N_ADD || op == SVMX__N_SUB) && is_constant(b, 0)) ||
        (op == SVMX__N_MUL && is_constant(b, 1)))
        return a;
    if (op == SVMX__N_MUL && is_constant(b, 0))
        return b;
    if (op == SVMX__N_ADD && a->op == op && b->op == SVMX__N_CONSTANT && a->in[1]->op == SVMX__N_CONSTANT)
        return binary(g, op, a->in[0], binary(g, op, a->in[1], b));
    term *start;
    if (op == SVMX__N_MUL && ((start = start_of_group(g, a, b)) || (start = start_of_group(g, b, a))))
        return start;
    const bool is_pointer = (op == SVMX__N_ADD && a->is_pointer != b->is_pointer) ||
                            (op == SVMX__N_SUB && a->is_pointer && !b->is_pointer);
    return tested(g, shared(g, (term){op, bits, {a, b}, .is_pointer = is_pointer}));
}

/* ---- Walks ---- */

static bool stays(graph *g, term *t, uint32_t age) {
    if (!t || t->age < age || t->seen == g->walk)
        return true;
    t->seen = g->walk;
    if (t->op == SVMX__N_COUNTER || (t->op > T_BASE && t->op <= T_OTHER) || (t->op == SVMX__N_ID && age == 0))
        return false;
    return stays(g, t->in[0], age) && stays(g, t->in[1], age) && stays(g, t->in[2], age);
}

bool is_fixed(graph *g, term *t, uint32_t age) {
    g->walk++;
    return stays(g, t, age);
}

void graph_unmark(graph *g) {
    g->marking++;
}

void graph_spread(graph *g, bool (*stops)(const void *user, const term *t), const void *user) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < g->count; i++) {
            term *t = g->terms[i];
            const bool depends = t->same ? is_marked(g, t->same)
                                         : is_marked(g, t->in[0]) || is_marked(g, t->in[1]) ||
                                               is_marked(g, t->in[2]) || is_marked(g, t->later);
            if (depends && !is_marked(g, t) && !(stops && stops(user, t))) {
                mark(g, t);
                changed = true;
            }
        }
    }
}
