/*
 * Gives each block the condition under which it is reached, in the latest iteration of each loop. Where paths
 * join, a value is a choice by those conditions. A loop is taken to end.
 */
#include "kernel.h"

#include <llvm/Config/llvm-config.h>

typedef enum edges { FORWARD, BACK } edges;

static bool is_of(const edge *e, edges which) {
    return (e->from->rank >= e->to->rank) == (which == BACK);
}

static term *any_taken(kernel *k, const block *b, edges which) {
    term *any = k->g.no;
    for (size_t i = 0; i < b->in_count; i++)
        if (is_of(b->in[i], which))
            any = either(&k->g, any, b->in[i]->taken);
    return any;
}

static value *incoming(kernel *k, LLVMValueRef phi, const block *from) {
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from->code)
        i++;
    return value_of(k, LLVMGetIncomingValue(phi, i));
}

/* A choice that the path has settled. */
static term *settled(graph *g, term *t, term *path) {
    while (t->op == SVMX__N_SELECT && t->bits > 1) {
        const term *condition = given(g, t->in[0], path);
        if (condition->op != SVMX__N_CONSTANT)
            break;
        t = t->in[condition == g->yes ? 1 : 2];
    }
    return t;
}

static value *joined(kernel *k, LLVMValueRef phi, const block *b, edges which) {
    graph *g = &k->g;
    value *result = allocate(1, sizeof *result);
    term *so_far = g->no;
    for (size_t i = 0; i < b->in_count; i++) {
        if (!is_of(b->in[i], which))
            continue;
        const value *next = incoming(k, phi, b->in[i]->from);
        so_far = either(g, so_far, b->in[i]->taken);
        term *taken = given(g, b->in[i]->taken, so_far);
        for (unsigned lane = 0; lane < next->count; lane++) {
            term *own = settled(g, next->lanes[lane], b->in[i]->taken);
            result->lanes[lane] = result->count ? choice(g, taken, own, result->lanes[lane]) : own;
        }
        result->count = next->count;
    }
    return result;
}

static LLVMValueRef case_value(LLVMValueRef branch, unsigned successor) {
#if LLVM_VERSION_MAJOR >= 22
    return LLVMGetSwitchCaseValue(branch, successor);
#else
    return LLVMGetOperand(branch, 2 * successor);
#endif
}

static void translate_branch(kernel *k, block *b) {
    graph *g = &k->g;
    LLVMValueRef last = LLVMGetBasicBlockTerminator(b->code);
    if (LLVMIsASwitchInst(last)) {
        b->out[0].taken = k->reached;
        for (unsigned i = 1; i < b->out_count; i++) {
            term *matches = binary(g, SVMX__N_EQ, operand(k, last, 0)->lanes[0],
                                   value_of(k, case_value(last, i))->lanes[0]);
            b->out[i].taken = both(g, b->out[0].taken, matches);
            b->out[0].taken = both(g, b->out[0].taken, negated(g, matches));
        }
    } else if (LLVMIsAIndirectBrInst(last) || LLVMIsACallBrInst(last) || LLVMIsAInvokeInst(last)) {
        graph_give_up(g, "the kernel has a computed jump");
    } else if (b->out_count == 2) {
        term *condition = value_of(k, LLVMGetCondition(last))->lanes[0];
        b->out[0].taken = both(g, k->reached, condition);
        b->out[1].taken = both(g, k->reached, negated(g, condition));
    } else if (b->out_count == 1) {
        b->out[0].taken = k->reached;
    }
}

static void translate_block(kernel *k, block *b) {
    const bool is_header = b->loop && b->loop->header == b;
    k->reached = b->rank ? any_taken(k, b, FORWARD) : k->g.yes;
    k->loop = b->loop;
    for (k->at = LLVMGetFirstInstruction(b->code); k->at != LLVMGetBasicBlockTerminator(b->code);
         k->at = LLVMGetNextInstruction(k->at)) {
        if (!LLVMIsAPHINode(k->at))
            translate_instruction(k, k->at);
        else if (!is_header)
            table_put(&k->values, k->at, joined(k, k->at, b, FORWARD));
    }
    translate_branch(k, b);
}

/* ---- Variables of loops ---- */

/* If `next` is the variable plus something that the loop does not change, gives that. Else NULL. */
static term *step_of(graph *g, term *phi, term *next, unsigned depth) {
    if (next == phi)
        return constant(g, phi->bits, 0);
    if (next->bits < phi->bits || next->id < phi->id || depth == 0)
        return NULL;
    if (next->op >= SVMX__N_ZEXT && next->op <= SVMX__N_TRUNC)
        return step_of(g, phi, next->in[0], depth - 1);
    if (next->op == SVMX__N_SELECT) {
        term *step = step_of(g, phi, next->in[1], depth / 2);
        return step && step == step_of(g, phi, next->in[2], depth / 2) ? step : NULL;
    }
    for (unsigned side = 0; side < (next->op == SVMX__N_ADD ? 2U : next->op == SVMX__N_SUB); side++) {
        if (!is_fixed(g, next->in[!side], phi->age))
            continue;
        term *step = step_of(g, phi, next->in[side], depth - 1);
        return step ? binary(g, next->op, step, resized(g, next->in[!side], phi->bits, true)) : NULL;
    }
    return NULL;
}

/* For a variable that is halved or doubled. Once all its bits are shifted out, it is left unknown or 0. */
static term *shifted_form(graph *g, term *phi) {
    const term *next = phi->later;
    if (svmx__operand_count(next->op) != 2 || next->op >= SVMX__N_OPS || next->in[0] != phi)
        return NULL;
    const bool shifts = next->op >= SVMX__N_SHL && next->op <= SVMX__N_ASHR;
    const bool scales = next->op >= SVMX__N_MUL && next->op <= SVMX__N_SDIV;
    if (!(shifts && is_constant(next->in[1], 1)) && !(scales && is_constant(next->in[1], 2)))
        return NULL;
    term *count = resized(g, phi->in[1], phi->bits, false);
    term *early = binary(g, SVMX__N_ULT, phi->in[1], constant(g, 64, phi->bits - 1));
    term *by = shifts ? count : binary(g, SVMX__N_SHL, constant(g, phi->bits, 1), count);
    return choice(g, early, binary(g, next->op, phi->in[0], by), other(g, phi->bits, phi->in[0], phi->in[1]));
}

/* A variable's value in terms of the counter, or NULL. */
static term *closed_form(graph *g, term *phi) {
    term *step = step_of(g, phi, phi->later, 256);
    if (!step)
        return shifted_form(g, phi);
    return binary(g, SVMX__N_ADD, phi->in[0],
                  binary(g, SVMX__N_MUL, resized(g, phi->in[1], phi->bits, false), step));
}

static void begin_loop(kernel *k, loop *l) {
    graph *g = &k->g;
    l->entered = any_taken(k, l->header, FORWARD);
    LLVMValueRef first = LLVMGetFirstInstruction(l->header->code);
    for (LLVMValueRef phi = first; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi))
        table_put(&k->values, phi, joined(k, phi, l->header, FORWARD));
    g->age++;
    l->counter = unique(g, SVMX__N_COUNTER, 64, NULL, NULL);
    for (LLVMValueRef phi = first; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi)) {
        value *v = table_get(&k->values, phi);
        for (unsigned i = 0; i < v->count; i++)
            v->lanes[i] = tested(g, unique(g, T_PHI, v->lanes[i]->bits, v->lanes[i], l->counter));
    }
}

static void end_loop(kernel *k, loop *l) {
    graph *g = &k->g;
    l->continues = any_taken(k, l->header, BACK);
    l->counter->later = given(g, l->continues, l->entered);
    for (LLVMValueRef phi = LLVMGetFirstInstruction(l->header->code); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        const value *v = table_get(&k->values, phi);
        const value *next = joined(k, phi, l->header, BACK);
        for (unsigned i = 0; i < v->count; i++) {
            term *variable = v->lanes[i]->bits == 1 ? v->lanes[i]->in[0] : v->lanes[i];
            variable->later = next->lanes[i];
            variable->same = variable->bits > 1 ? closed_form(g, variable) : NULL;
        }
    }
    /* After the loop, `continues` is false. Adding it to one exit makes the exits add up to `entered`. */
    edge *last = NULL;
    for (size_t i = l->header->rank; i < k->block_count; i++) {
        block *b = k->blocks[i];
        for (size_t j = 0; j < b->out_count && is_in_loop(b->loop, l); j++)
            if (!is_in_loop(b->out[j].to->loop, l) && b->out[j].taken != g->no)
                last = &b->out[j];
    }
    if (last)
        last->taken = either(g, last->taken, l->continues);
}

/* Translates a loop, or with NULL the kernel. An inner loop is done whole before anything that follows it. */
static void translate_region(kernel *k, loop *l) {
    for (size_t i = l ? l->header->rank : 0; i < k->block_count; i++) {
        block *b = k->blocks[i];
        if (b->loop == l) {
            translate_block(k, b);
        } else if (b->loop && b->loop->header == b && b->loop->outer == l) {
            begin_loop(k, b->loop);
            translate_region(k, b->loop);
            end_loop(k, b->loop);
        }
    }
}

void translate_kernel(kernel *k) {
    k->own_memory = unique(&k->g, T_LOADED, 64, NULL, NULL);
    k->bases = allocate(k->facts->parameter_count, sizeof *k->bases);
    k->capacities = allocate(k->facts->parameter_count, sizeof *k->capacities);
    for (unsigned i = 0; i < k->facts->parameter_count; i++)
        value_of(k, LLVMGetParam(k->code, i));
    translate_region(k, NULL);
}
