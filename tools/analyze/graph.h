/*
 * Every value of a kernel, as a term. Terms extend the nodes of facts/node.h with pointers, floats, the
 * variables of loops, and an edge for all else that a value depends on. Equal terms are one object.
 *
 * A term of one bit is a condition: a binary decision diagram, made of selects that test atoms in the order
 * in which those were made. So equal conditions are one object too.
 */
#ifndef ANALYZE_GRAPH_H
#define ANALYZE_GRAPH_H

#include "facts/node.h"
#include "util.h"

#include <setjmp.h>

enum { MOST_TERMS = 1 << 20 }; /* in a kernel */

enum {
    /* Each of these four is a term of its own, whatever its operands. */
    T_BASE = SVMX__N_OPS, /* the address of an object: `value` is a parameter, or one of those below */
    T_PHI,                /* a variable of a loop: its first value, and the loop's counter */
    T_LOADED,             /* what memory held at its operands */
    T_OTHER,              /* some function of its operands */
    T_WON,                /* whether the weak compare-and-swap that gave its operand stored */
    T_FADD,
    T_FSUB,
    T_FMIN,
    T_FMAX,
    T_FEQ,
    T_FLT,
    T_FLE
};

enum {
    OBJECT_OWN = -1,     /* private or local memory, or a constant of the program */
    OBJECT_VARIABLE = -2 /* of the program's scope */
};

typedef struct term {
    uint32_t op, bits;
    struct term *in[3];
    int64_t value;
    uint32_t id;     /* its place in the order of making */
    uint32_t age;    /* how many loops had begun by then */
    bool is_pointer; /* it is an object's address, plus or minus something */

    struct term *later; /* a phi's next value; whether a counter's loop continues; what memory was given */
    struct term *same;  /* an equal term that says more, found after this one was made */

    struct term *next; /* in its bucket */
    uint32_t seen;     /* the latest walk that came by */
    uint32_t marked;   /* see graph_spread() */
    uint32_t exported; /* its node, plus one */
} term;

typedef struct graph {
    term **terms;
    uint32_t count, age, walk, marking;
    term *no, *yes;
    term **buckets;
    struct decision *decisions;
    jmp_buf *escape; /* where graph_give_up() goes */
    const char *why;
} graph;

void graph_init(graph *g, jmp_buf *escape);
_Noreturn void graph_give_up(graph *g, const char *why);

/* These take and give conditions wherever the width is 1. */

term *constant(graph *g, unsigned bits, int64_t value);
term *leaf(graph *g, uint32_t op, unsigned bits, int64_t value);
/* One of the four ops that are never shared, or a counter. It is an atom, and not a condition. */
term *unique(graph *g, uint32_t op, unsigned bits, term *a, term *b);
/* A value of which nothing is known but that it depends on two terms, each of which may be NULL. */
term *other(graph *g, unsigned bits, term *a, term *b);
term *binary(graph *g, uint32_t op, term *a, term *b);
term *resized(graph *g, term *a, unsigned bits, bool is_signed);
term *choice(graph *g, term *condition, term *a, term *b);

/* Makes a condition of a term of one bit, and leaves any other as it is. */
term *tested(graph *g, term *atom);
term *both(graph *g, term *a, term *b);
term *either(graph *g, term *a, term *b);
term *negated(graph *g, term *a);
bool implies(graph *g, term *a, term *b);
/* A condition that agrees with `a` wherever `known` holds, and is simpler if it can be. */
term *given(graph *g, term *a, term *known);
/* Gives the atoms that a condition tests. */
size_t atoms_of(graph *g, term *condition, term ***atoms);

static inline bool is_constant(const term *t, int64_t value) {
    return t->op == SVMX__N_CONSTANT && t->value == value;
}

/* Whether a term has one value all through the loop whose counter has this age. With an age of 0: whether it
 * has one value in all of a launch. */
bool is_fixed(graph *g, term *t, uint32_t age);

/* Marks: clear them, mark some terms, and spread that to all that depend on them, but not into `stops`. */
void graph_unmark(graph *g);
void graph_spread(graph *g, bool (*stops)(const void *user, const term *t), const void *user);

static inline void mark(const graph *g, term *t) {
    t->marked = g->marking;
}

static inline bool is_marked(const graph *g, const term *t) {
    return t && t->marked == g->marking;
}

#endif
