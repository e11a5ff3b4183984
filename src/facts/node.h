/*
 * A kernel's addresses and conditions, as expressions. A node is an integer that wraps, and its operands come
 * before it. It stands for the value that one work-item has at one moment.
 *
 * A site touches `size` bytes at `offset` if, and only if, its `guard` holds in an iteration that is reached,
 * of `loop` and of each loop around that.
 */
#ifndef SVMX_FACTS_NODE_H
#define SVMX_FACTS_NODE_H

#include "facts/facts.h"

enum {
    SVMX__MOST_NODES = 1 << 16, /* in a kernel */
    SVMX__MOST_DEPTH = 128      /* of an expression */
};

typedef enum svmx__expr_op {
    SVMX__N_CONSTANT, /* `value`, with its sign extended */
    SVMX__N_UNKNOWN,  /* anything, such as what a load gives */
    SVMX__N_ARGUMENT, /* at byte `value >> 32` of the parameter in the low half */
    SVMX__N_COUNTER,  /* the iterations of loop `value` that came before the latest */
    SVMX__N_DIMENSIONS,
    /* Of dimension `value`. */
    SVMX__N_ID,
    SVMX__N_GLOBAL_SIZE,
    SVMX__N_GLOBAL_OFFSET,
    SVMX__N_LOCAL_SIZE,
    /* One operand. */
    SVMX__N_ZEXT,
    SVMX__N_SEXT,
    SVMX__N_TRUNC,
    /* Two, of the node's width. */
    SVMX__N_ADD,
    SVMX__N_SUB,
    SVMX__N_MUL,
    SVMX__N_UDIV,
    SVMX__N_SDIV,
    SVMX__N_UREM,
    SVMX__N_SREM,
    SVMX__N_SHL,
    SVMX__N_LSHR,
    SVMX__N_ASHR,
    SVMX__N_AND,
    SVMX__N_OR,
    SVMX__N_XOR,
    SVMX__N_UMIN,
    SVMX__N_UMAX,
    SVMX__N_SMIN,
    SVMX__N_SMAX,
    /* Two of one width, which give a bit. */
    SVMX__N_EQ,
    SVMX__N_ULT,
    SVMX__N_SLT,
    /* A bit, and two of the node's width. */
    SVMX__N_SELECT,
    SVMX__N_OPS
} svmx__expr_op;

typedef struct svmx__expr {
    uint32_t op, bits;
    uint32_t in[3];
    /* One that is of a lower age than a loop's counter stays the same while that loop runs. */
    uint32_t age;
    int64_t value;

    /* These follow from the rest, and are not in the compact form. */
    bool varies;     /* among the work-items or the iterations of a launch */
    bool has_data;   /* it depends on an unknown node */
    bool in_address; /* an offset or a size depends on it */
    bool only_data;  /* all that varies in it is data that no address depends on */
    bool matters;    /* to some answer */
    uint8_t depth;
} svmx__expr;

typedef struct svmx__loop {
    uint32_t counter;
    uint32_t continues; /* whether another iteration follows this one */
    /* Comparisons that may end it, as a chain of selects that each have false for one arm. They only give
     * guesses, which `continues` must bear out. */
    uint32_t tests;
    uint32_t outer; /* an earlier loop, or SVMX__NONE */
} svmx__loop;

static inline unsigned svmx__operand_count(uint32_t op) {
    if (op < SVMX__N_ADD)
        return op >= SVMX__N_ZEXT;
    return op == SVMX__N_SELECT ? 3 : 2;
}

static inline bool svmx__is_comparison(uint32_t op) {
    return op >= SVMX__N_EQ && op <= SVMX__N_SLT;
}

/* Widths just below 64 are left out, so that the range of every other fits an int64_t with room to spare. */
static inline bool svmx__is_width(uint32_t bits) {
    return bits == 64 || (bits >= 1 && bits <= 60);
}

static inline uint64_t svmx__as_unsigned(int64_t value, unsigned bits) {
    return (uint64_t)value & UINT64_MAX >> (64 - bits);
}

static inline int64_t svmx__as_signed(uint64_t value, unsigned bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Applies an op of two operands of `bits`. A true comparison gives -1. Returns false if it is undefined. */
bool svmx__expr_fold(uint32_t op, unsigned bits, int64_t a, int64_t b, int64_t *result);

/* Checks a kernel's indices and widths, and fills in what follows from its nodes. */
bool svmx__kernel_facts_check(svmx__kernel_facts *kernel);

#endif
