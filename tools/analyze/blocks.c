/* Orders a kernel's blocks, and finds its loops. */
#include "kernel.h"

bool is_in_loop(const loop *inner, const loop *outer) {
    while (inner && inner != outer)
        inner = inner->outer;
    return inner == outer;
}

/* Adds the blocks in postorder. */
static block *visit(kernel *k, table *known, LLVMBasicBlockRef code) {
    block *b = table_get(known, code);
    if (b)
        return b;
    b = allocate(1, sizeof *b);
    table_put(known, code, b);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(code);
    b->code = code;
    b->out_count = LLVMGetNumSuccessors(last);
    b->out = allocate(b->out_count, sizeof *b->out);
    /* From the last, so that the reverse order is the source's. */
    for (unsigned i = (unsigned)b->out_count; i-- > 0;) {
        block *to = visit(k, known, LLVMGetSuccessor(last, i));
        b->out[i] = (edge){b, to, k->g.no};
        PUSH(to->in, to->in_count) = &b->out[i];
    }
    PUSH(k->blocks, k->block_count) = b;
    return b;
}

static block *common_dominator(block *a, block *b) {
    while (a != b) {
        if (a->rank > b->rank)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

/* One pass is enough where every loop has one entry, and the second finds out whether that is so. */
static void find_dominators(kernel *k) {
    for (size_t i = 1; i < k->block_count; i++) {
        block *b = k->blocks[i];
        for (size_t j = 0; j < b->in_count; j++)
            if (b->in[j]->from->rank < b->rank)
                b->dominator = b->dominator ? common_dominator(b->dominator, b->in[j]->from) : b->in[j]->from;
    }
    for (size_t i = 1; i < k->block_count; i++) {
        block *b = k->blocks[i];
        for (size_t j = 0; j < b->in_count; j++)
            if (b->in[j]->from->rank >= b->rank && common_dominator(b, b->in[j]->from) != b)
                graph_give_up(&k->g, "the kernel jumps into the middle of a loop");
    }
}

static void claim(loop *l, block *b) {
    if (b->loop == l)
        return;
    b->loop = l;
    for (size_t i = 0; i < b->in_count; i++)
        claim(l, b->in[i]->from);
}

void find_blocks(kernel *k) {
    visit(k, &(table){0}, LLVMGetEntryBasicBlock(k->code));
    for (size_t i = 0; i < k->block_count / 2; i++) {
        block *first = k->blocks[i];
        k->blocks[i] = k->blocks[k->block_count - 1 - i];
        k->blocks[k->block_count - 1 - i] = first;
    }
    for (size_t i = 0; i < k->block_count; i++)
        k->blocks[i]->rank = (uint32_t)i;
    find_dominators(k);
    /* Outer loops come first, and inner ones take blocks from them. */
    for (size_t i = 0; i < k->block_count; i++) {
        block *b = k->blocks[i];
        for (size_t j = 0; j < b->in_count; j++) {
            if (b->in[j]->from->rank < b->rank)
                continue;
            if (!b->loop || b->loop->header != b) {
                loop *l = allocate(1, sizeof *l);
                *l = (loop){b, b->loop};
                b->loop = l;
            }
            claim(b->loop, b->in[j]->from);
        }
    }
}
