/* Gives each parameter its sites, with the nodes that they need, and sums them up. */
#include "kernel.h"

#include "directory/rule.h"

enum { MOST_SITES = 4096 }; /* of a parameter */

typedef struct exporter {
    kernel *k;
    loop **loops; /* in the order of their indices */
    uint32_t loop_count;
} exporter;

static uint32_t add_node(kernel *k, svmx__expr node) {
    if (k->facts->node_count == SVMX__MOST_NODES)
        graph_give_up(&k->g, "the kernel is too large to read");
    PUSH(k->facts->nodes, k->facts->node_count) = node;
    return k->facts->node_count - 1;
}

static uint32_t export_loop(exporter *x, loop *l) {
    if (l && !l->exported) {
        const uint32_t outer = export_loop(x, l->outer);
        const svmx__expr counter = {SVMX__N_COUNTER, 64, .age = l->counter->age, .value = x->loop_count,
                                    .depth = 1};
        const uint32_t node = add_node(x->k, counter);
        l->counter->exported = node + 1;
        PUSH(x->k->facts->loops, x->k->facts->loop_count) = (svmx__loop){.counter = node, .outer = outer};
        PUSH(x->loops, x->loop_count) = l;
        l->exported = x->loop_count;
    }
    return l ? l->exported - 1 : SVMX__NONE;
}

static loop *loop_of(const kernel *k, const term *counter) {
    size_t i = 0;
    while (!k->blocks[i]->loop || k->blocks[i]->loop->counter != counter)
        i++;
    return k->blocks[i]->loop;
}

/* What nodes cannot express, or is too deep, is unknown. */
static uint32_t export_term(exporter *x, term *t, unsigned depth) {
    if (!t->exported && t->op == SVMX__N_COUNTER)
        export_loop(x, loop_of(x->k, t));
    if (t->exported)
        return t->exported - 1;
    const svmx__expr unknown = {SVMX__N_UNKNOWN, t->bits, .age = t->age, .has_data = true, .depth = 1};
    if (depth > 2 * SVMX__MOST_DEPTH)
        return add_node(x->k, unknown);
    if (t->same)
        return (t->exported = export_term(x, t->same, depth + 1) + 1) - 1;
    svmx__expr node = {t->op, t->bits, .age = t->age, .value = t->value, .depth = 1};
    for (unsigned i = 0; t->op < SVMX__N_OPS && i < svmx__operand_count(t->op); i++) {
        node.in[i] = export_term(x, t->in[i], depth + 1);
        node.has_data |= x->k->facts->nodes[node.in[i]].has_data;
        node.depth = (uint8_t)svmx__max(node.depth, x->k->facts->nodes[node.in[i]].depth + 1U);
    }
    return (t->exported =
                add_node(x->k, t->op < SVMX__N_OPS && node.depth <= SVMX__MOST_DEPTH ? node : unknown) + 1) -
           1;
}

static bool has_data(const exporter *x, uint32_t node) {
    return x->k->facts->nodes[node].has_data;
}

/* The comparisons that must hold, or must not, for a loop to go on. */
static term *tests_of(graph *g, const loop *l) {
    term **atoms;
    term *tests = g->yes;
    for (size_t i = atoms_of(g, l->counter->later, &atoms); i-- > 0;) {
        if (!svmx__is_comparison(atoms[i]->op) || is_fixed(g, atoms[i], l->counter->age))
            continue;
        /* An atom that has an equal is a condition in its own right, which a chain cannot hold. */
        term *holds = tested(g, atoms[i]);
        term *test = atoms[i]->same ? atoms[i]->same : holds;
        if (implies(g, l->counter->later, holds))
            tests = both(g, tests, test);
        else if (implies(g, l->counter->later, negated(g, holds)))
            tests = both(g, tests, negated(g, test));
    }
    return tests;
}

/* Where the arms of a branch on data store to the same bytes, those are certain though neither store is. */
static uint32_t export_guard(exporter *x, const effect *it, const target *to) {
    graph *g = &x->k->g;
    term *any = both(g, it->guard, to->when);
    const uint32_t own = export_term(x, any, 0);
    if (it->kind != SVMX__STORES || !has_data(x, own))
        return own;
    for (size_t i = 0; i < x->k->effect_count; i++) {
        const effect *twin = x->k->effects[i];
        if (twin->kind == SVMX__STORES && twin->address == it->address && twin->size == it->size &&
            twin->loop == it->loop)
            any = either(g, any, both(g, twin->guard, to->when));
    }
    const uint32_t joint = export_term(x, any, 0);
    return has_data(x, joint) ? own : joint;
}

/* OpenCL 1.2 has no atomic load, so kernels add zero. */
static bool only_loads(const effect *it) {
    return it->kind == SVMX__ATOMICS && !it->accumulates && it->type <= SVMX_I64 && it->value &&
           it->result != SVMX__RESULT_IGNORED && it->op >= SVMX_ADD && it->op <= SVMX_OR &&
           is_constant(it->value, it->op == SVMX_AND ? -1 : 0);
}

static void add_site(exporter *x, const effect *it, const target *to) {
    svmx__parameter_facts *facts = &x->k->facts->parameters[to->base->value];
    if (facts->kind == SVMX__IS_VALUE || both(&x->k->g, it->guard, to->when) == x->k->g.no)
        return;
    if (facts->site_count == MOST_SITES) {
        give_up_on(x->k, (uint32_t)to->base->value, it->code, "it is used in too many places");
        return;
    }
    svmx__site site = {place_of(it->code), it->kind, only_loads(it) ? 0 : it->op, it->type, it->result};
    /* The IR has no signs, so a plain access gets the parameter's. */
    if (it->kind != SVMX__ATOMICS && it->type && it->type <= SVMX_I64 &&
        facts->element == it->type + it->type % 2)
        site.type = facts->element;
    site.loop = export_loop(x, it->loop);
    site.guard = export_guard(x, it, to);
    site.offset = export_term(x, to->offset, 0);
    site.size = export_term(x, it->size, 0);
    PUSH(facts->sites, facts->site_count) = site;
    facts->kinds |= site.kind;
    facts->result = (uint32_t)svmx__max(facts->result, site.result);
}

static bool is_same_rule(const svmx__site *a, const svmx__site *b) {
    const bool ignores_sign =
        a->op != SVMX_MIN && a->op != SVMX_MAX && a->type <= SVMX_I64 && b->type <= SVMX_I64;
    return a->op == b->op &&
           (a->type == b->type || (ignores_sign && svmx__type_size(a->type) == svmx__type_size(b->type)));
}

static svmx__summary summary_of_atomics(svmx__parameter_facts *facts) {
    const svmx__site *first = NULL;
    if (facts->result == SVMX__RESULT_TICKET)
        return SVMX__DOES_TICKETS;
    for (const svmx__site *site = facts->sites; site < facts->sites + facts->site_count; site++) {
        first = first || site->kind != SVMX__ATOMICS ? first : site;
        if (site->kind == SVMX__STORES ||
            (site->kind == SVMX__ATOMICS && (!site->op || !is_same_rule(first, site))))
            return SVMX__DOES_MIXED;
    }
    if (!first)
        return SVMX__DOES_MIXED;
    facts->op = first->op;
    facts->type = first->type;
    return SVMX__DOES_UPDATE;
}

static svmx__summary summary_of(const exporter *x, svmx__parameter_facts *facts) {
    if (facts->kinds & SVMX__ATOMICS)
        return summary_of_atomics(facts);
    if (!(facts->kinds & SVMX__STORES))
        return facts->kinds ? SVMX__DOES_READ : SVMX__DOES_NOTHING;
    bool is_certain = facts->kinds == SVMX__STORES;
    for (const svmx__site *site = facts->sites; site < facts->sites + facts->site_count; site++) {
        if (site->kind == SVMX__STORES && has_data(x, site->offset))
            return SVMX__DOES_SCATTER;
        is_certain &= !has_data(x, site->guard) && !has_data(x, site->size);
        for (uint32_t l = site->loop; l != SVMX__NONE; l = x->k->facts->loops[l].outer)
            is_certain &= !has_data(x, x->k->facts->loops[l].continues);
    }
    return is_certain ? SVMX__DOES_OVERWRITE : SVMX__DOES_WRITE;
}

void export_kernel(kernel *k) {
    exporter x = {k};
    for (size_t i = 0; i < k->effect_count; i++) {
        const effect *it = k->effects[i];
        for (size_t j = 0; j < it->target_count && it->kind != EFFECT_CALL && !it->absorbed; j++)
            if (it->targets[j].base->value >= 0)
                add_site(&x, it, &it->targets[j]);
    }
    for (uint32_t i = 0; i < k->facts->parameter_count; i++)
        if (k->capacities[i])
            k->facts->parameters[i].capacity = export_term(&x, k->capacities[i], 0);
    /* This may add more loops. */
    for (uint32_t i = 0; i < x.loop_count; i++) {
        const uint32_t continues = export_term(&x, x.loops[i]->counter->later, 0);
        const uint32_t tests = export_term(&x, tests_of(&k->g, x.loops[i]), 0);
        k->facts->loops[i].continues = continues;
        k->facts->loops[i].tests = tests;
    }
    for (uint32_t i = 0; i < k->facts->parameter_count; i++) {
        svmx__parameter_facts *facts = &k->facts->parameters[i];
        if (*facts->why)
            facts->summary = SVMX__DOES_UNKNOWN;
        else if (!facts->summary && (facts->kind == SVMX__IS_GLOBAL || facts->kind == SVMX__IS_CONSTANT))
            facts->summary = summary_of(&x, facts);
    }
    if (!svmx__kernel_facts_check(k->facts))
        graph_give_up(&k->g, "svmx-analyze made facts that are not well formed, which is a bug");
}
