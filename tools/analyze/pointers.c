/*
 * Finds the objects that each access may reach. A parameter's sites are all that is done through it only if
 * its address goes nowhere else: so whatever else depends on the address makes it unknown.
 */
#include "kernel.h"

enum { MOST_STEPS = 4096 }; /* for one address */

typedef struct trail {
    graph *g;
    target *targets;
    size_t count;
    unsigned steps;
    term *moves; /* depends on what was added on the way round a loop */
} trail;

/* Returns false if the address may come from somewhere other than an object. */
static bool follow(trail *t, term *address, term *offset, term *when) {
    graph *g = t->g;
    if (when == g->no || is_constant(address, 0))
        return true;
    if (!address->is_pointer || ++t->steps > MOST_STEPS)
        return false;
    if (address->same)
        return follow(t, address->same, offset, when);
    if (address->op == T_BASE) {
        PUSH(t->targets, t->count) = (target){address, offset, when};
        return true;
    }
    if (address->op == SVMX__N_SELECT)
        return follow(t, address->in[1], offset, both(g, when, address->in[0])) &&
               follow(t, address->in[2], offset, both(g, when, negated(g, address->in[0])));
    if (address->op != T_PHI) {
        const unsigned side = address->in[1]->is_pointer;
        return follow(t, address->in[side], binary(g, address->op, offset, address->in[!side]), when);
    }
    /* A pointer that a loop changes in some other way may be anywhere in any object that it is given. */
    if (address->seen == g->walk) {
        t->moves = other(g, offset->bits, t->moves, offset);
        return true;
    }
    address->seen = g->walk;
    trail inner = {g, .steps = t->steps};
    const bool followed =
        follow(&inner, address->in[0], offset, g->yes) && follow(&inner, address->later, offset, g->yes);
    address->seen = 0;
    t->steps = inner.steps;
    t->moves = other(g, offset->bits, t->moves, other(g, offset->bits, inner.moves, address->in[1]));
    for (size_t i = 0; i < inner.count; i++) {
        term *anywhere = other(g, offset->bits, inner.targets[i].offset, t->moves);
        PUSH(t->targets, t->count) =
            (target){inner.targets[i].base, anywhere, both(g, when, other(g, 1, address->in[1], NULL))};
    }
    return followed;
}

static bool find_targets(graph *g, term *address, trail *t) {
    *t = (trail){g};
    g->walk++;
    return follow(t, address, constant(g, address->bits, 0), g->yes);
}

/* If an address is always in one object, gives that and its offset. */
static term *only_base(graph *g, term *address, term **offset) {
    trail t;
    if (!find_targets(g, address, &t) || t.count == 0)
        return NULL;
    term *any = g->no;
    for (size_t i = 0; i < t.count; i++) {
        if (t.targets[i].base != t.targets[0].base)
            return NULL;
        *offset = i ? choice(g, t.targets[i].when, t.targets[i].offset, *offset) : t.targets[i].offset;
        any = either(g, any, t.targets[i].when);
    }
    /* It may be null, or one that a loop changes. */
    if (any != g->yes)
        *offset = other(g, address->bits, *offset, any);
    return t.targets[0].base;
}

/* A comparison or difference of two addresses in one object is that of their offsets. */
static void compare_offsets(graph *g) {
    for (uint32_t i = 0, count = g->count; i < count; i++) {
        term *t = g->terms[i];
        if ((!svmx__is_comparison(t->op) && t->op != SVMX__N_SUB) || !t->in[0]->is_pointer ||
            !t->in[1]->is_pointer)
            continue;
        term *offsets[2];
        term *base = only_base(g, t->in[0], &offsets[0]);
        if (base && base == only_base(g, t->in[1], &offsets[1]))
            t->same = binary(g, t->op == SVMX__N_ULT ? SVMX__N_SLT : t->op, offsets[0], offsets[1]);
    }
}

/* What is loaded from an address says nothing about the address. Nor does whether it is null. */
static bool hides_address(const void *user, const term *t) {
    (void)user;
    return t->op == T_LOADED || (t->op == SVMX__N_EQ && t->in[0]->is_pointer && is_constant(t->in[1], 0));
}

/* How an effect lets the marked address out, or NULL. */
static const char *escape_by(const kernel *k, const effect *it) {
    const graph *g = &k->g;
    if (is_marked(g, it->value) || is_marked(g, it->expected))
        return it->kind == EFFECT_CALL ? "its address is passed to a function"
                                       : "its address is stored to memory";
    bool used = is_steered(k, it) || is_marked(g, it->size);
    for (size_t i = 0; i < it->target_count; i++)
        used |= is_marked(g, it->targets[i].offset) || is_marked(g, it->targets[i].when);
    return used ? "its address is used as a number, or compared with another object's" : NULL;
}

static void find_escapes(kernel *k, int64_t object) {
    graph *g = &k->g;
    graph_unmark(g);
    for (uint32_t i = 0; i < g->count; i++)
        if (g->terms[i]->op == T_BASE && g->terms[i]->value == object)
            mark(g, g->terms[i]);
    graph_spread(g, hides_address, NULL);
    for (size_t i = 0; i < k->effect_count; i++) {
        const char *why = escape_by(k, k->effects[i]);
        if (why && object >= 0)
            give_up_on(k, (uint32_t)object, k->effects[i]->code, why);
        else if (why)
            k->facts->may |= SVMX__MAY_READ_VARIABLES | SVMX__MAY_WRITE_VARIABLES;
    }
}

static bool has_variables(LLVMModuleRef module) {
    for (LLVMValueRef it = LLVMGetFirstGlobal(module); it; it = LLVMGetNextGlobal(it))
        if (LLVMGetPointerAddressSpace(LLVMTypeOf(it)) == SPACE_GLOBAL && !LLVMIsGlobalConstant(it))
            return true;
    return false;
}

/* Memory that no parameter names may be a buffer that one does name, or a variable of the program. */
static void follows_pointer(kernel *k, const effect *it) {
    k->facts->may |= SVMX__MAY_FOLLOW_POINTERS;
    if (has_variables(LLVMGetGlobalParent(k->code)))
        k->facts->may |= it->kind == SVMX__LOADS ? SVMX__MAY_READ_VARIABLES
                                                 : SVMX__MAY_READ_VARIABLES | SVMX__MAY_WRITE_VARIABLES;
    give_up_on_all(k, it->code, "the kernel follows a pointer that comes from memory or from a number");
}

static void note_target(kernel *k, const effect *it, int64_t object) {
    if (object == OBJECT_VARIABLE)
        k->facts->may |= (it->kind != SVMX__STORES ? SVMX__MAY_READ_VARIABLES : 0) |
                         (it->kind != SVMX__LOADS ? SVMX__MAY_WRITE_VARIABLES : 0);
    else if (object >= 0 && it->kind == EFFECT_CALL)
        give_up_on(k, (uint32_t)object, it->code, "it is given to a built-in function that is not known");
}

void follow_pointers(kernel *k) {
    compare_offsets(&k->g);
    for (size_t i = 0; i < k->effect_count; i++) {
        effect *it = k->effects[i];
        trail t;
        if (!it->address || it->space == SPACE_PRIVATE || it->space == SPACE_LOCAL)
            continue;
        if (!find_targets(&k->g, it->address, &t))
            follows_pointer(k, it);
        it->targets = t.targets;
        it->target_count = t.count;
        for (size_t j = 0; j < t.count; j++)
            note_target(k, it, t.targets[j].base->value);
    }
    find_escapes(k, OBJECT_VARIABLE);
    for (uint32_t i = 0; i < k->facts->parameter_count; i++)
        if (k->bases[i] && k->facts->parameters[i].kind != SVMX__IS_VALUE && k->bases[i]->value >= 0)
            find_escapes(k, i);
}
