/* Built-in functions that touch no memory, and that addresses are made of. */
#include "kernel.h"

static term *of_grid(kernel *k, uint32_t op, unsigned d) {
    return leaf(&k->g, op, k->address_bits, d);
}

/* Groups are uniform: svmx refuses a local size that does not divide the global one. */
static term *query(kernel *k, const char *name, unsigned d) {
    graph *g = &k->g;
    if (d >= 3)
        return constant(g, k->address_bits, strstr(name, "size") || strstr(name, "num"));
    if (is_among(name, "get_global_id get_global_size get_global_offset"))
        return of_grid(k,
                       strstr(name, "id")     ? SVMX__N_ID
                       : strstr(name, "size") ? SVMX__N_GLOBAL_SIZE
                                              : SVMX__N_GLOBAL_OFFSET,
                       d);
    term *local = of_grid(k, SVMX__N_LOCAL_SIZE, d);
    if (strstr(name, "local_size"))
        return local;
    if (strcmp(name, "get_num_groups") == 0)
        return binary(g, SVMX__N_UDIV, of_grid(k, SVMX__N_GLOBAL_SIZE, d), local);
    term *id = binary(g, SVMX__N_SUB, of_grid(k, SVMX__N_ID, d), of_grid(k, SVMX__N_GLOBAL_OFFSET, d));
    return binary(g, strcmp(name, "get_group_id") == 0 ? SVMX__N_UDIV : SVMX__N_UREM, id, local);
}

static term *linear_id(kernel *k, bool is_local) {
    graph *g = &k->g;
    term *sum = constant(g, k->address_bits, 0);
    for (unsigned d = 3; d-- > 0;) {
        term *id = is_local ? query(k, "get_local_id", d)
                            : binary(g, SVMX__N_SUB, of_grid(k, SVMX__N_ID, d),
                                     of_grid(k, SVMX__N_GLOBAL_OFFSET, d));
        term *size = of_grid(k, is_local ? SVMX__N_LOCAL_SIZE : SVMX__N_GLOBAL_SIZE, d);
        sum = binary(g, SVMX__N_ADD, binary(g, SVMX__N_MUL, sum, size), id);
    }
    return sum;
}

static const struct {
    const char *names;
    unsigned may;
} queries[] = {
    {"get_global_id get_work_dim", 0},
    {"get_global_size", SVMX__MAY_ASK_SIZE},
    {"get_global_offset", SVMX__MAY_ASK_OFFSET},
    {"get_global_linear_id", SVMX__MAY_ASK_SIZE | SVMX__MAY_ASK_OFFSET},
    {"get_num_groups", SVMX__MAY_ASK_SIZE | SVMX__MAY_ASK_GROUPS},
    {"get_group_id", SVMX__MAY_ASK_OFFSET | SVMX__MAY_ASK_GROUPS},
    {"get_local_size get_enqueued_local_size get_local_id get_local_linear_id", SVMX__MAY_ASK_LOCAL},
};

bool translate_query(kernel *k, LLVMValueRef call, const char *name, value *result) {
    graph *g = &k->g;
    size_t row = 0;
    while (!is_among(name, queries[row].names))
        if (++row == SVMX__COUNT(queries))
            return false;
    /* The prelude's own questions are about the share that it runs in. */
    k->facts->may |= is_in_prelude(call) ? 0 : queries[row].may;
    term *answer;
    if (strcmp(name, "get_work_dim") == 0) {
        answer = leaf(g, SVMX__N_DIMENSIONS, 32, 0);
    } else if (strstr(name, "linear")) {
        answer = linear_id(k, strstr(name, "local"));
    } else {
        term *dimension = operand(k, call, 0)->lanes[0];
        answer = query(k, name, 3);
        for (unsigned d = 3; d-- > 0;)
            answer = choice(g, binary(g, SVMX__N_EQ, dimension, constant(g, dimension->bits, d)),
                            query(k, name, d), answer);
    }
    *result = (value){1, {answer}};
    return true;
}

/* The result is the driver's choice unless both have only 24 bits. */
static term *multiply_24(graph *g, term *a, term *b, bool is_signed) {
    term *fits = g->yes;
    for (unsigned i = 0; i < 2; i++) {
        term *moved = binary(g, SVMX__N_ADD, i ? b : a, constant(g, 32, is_signed ? 1 << 23 : 0));
        fits = both(g, fits, binary(g, SVMX__N_ULT, moved, constant(g, 32, 1 << 24)));
    }
    return choice(g, fits, binary(g, SVMX__N_MUL, a, b), other(g, 32, a, b));
}

static term *on_integers(graph *g, const char *name, bool is_signed, term *const in[3], unsigned bits) {
    const uint32_t min = is_signed ? SVMX__N_SMIN : SVMX__N_UMIN;
    const uint32_t max = is_signed ? SVMX__N_SMAX : SVMX__N_UMAX;
    if (is_among(name, "min max"))
        return binary(g, name[1] == 'i' ? min : max, in[0], in[1]);
    if (strcmp(name, "clamp") == 0)
        return binary(g, min, binary(g, max, in[0], in[1]), in[2]);
    if (strcmp(name, "abs") == 0)
        return is_signed ? binary(g, max, in[0], binary(g, SVMX__N_SUB, constant(g, bits, 0), in[0])) : in[0];
    if (strcmp(name, "mul24") == 0)
        return multiply_24(g, in[0], in[1], is_signed);
    if (strcmp(name, "mad24") == 0)
        return binary(g, SVMX__N_ADD, multiply_24(g, in[0], in[1], is_signed), in[2]);
    if (is_among(name,
                 "convert_char* convert_uchar* convert_short* convert_ushort* convert_int* convert_uint* "
                 "convert_long* convert_ulong*") &&
        !strstr(name, "_sat"))
        return resized(g, in[0], bits, is_signed);
    return NULL;
}

static term *on_floats(graph *g, const char *name, term *const in[3]) {
    if (is_among(name, "min fmin max fmax"))
        return binary(g, strstr(name, "min") ? T_FMIN : T_FMAX, in[0], in[1]);
    if (is_among(name, "mad fma llvm.fmuladd.* llvm.fma.*"))
        return binary(g, T_FADD, other(g, in[0]->bits, in[0], in[1]), in[2]);
    return NULL;
}

bool translate_arithmetic(kernel *k, LLVMValueRef call, const char *name, char type, value *result) {
    graph *g = &k->g;
    const unsigned bits = lane_bits(k, LLVMTypeOf(call));
    const unsigned count = LLVMGetNumArgOperands(call);
    if (!bits || count == 0 || count > 3)
        return false;
    result->count = lane_count(LLVMTypeOf(call));
    for (unsigned lane = 0; lane < result->count; lane++) {
        term *in[3] = {0};
        for (unsigned i = 0; i < count; i++)
            in[i] = operand(k, call, i)->lanes[operand(k, call, i)->count > 1 ? lane : 0];
        term **out = &result->lanes[lane];
        if (strcmp(name, "select") == 0 && count == 3) {
            /* A vector goes by the top bit. */
            term *zero = constant(g, in[2]->bits, 0);
            *out = result->count > 1 ? choice(g, binary(g, SVMX__N_SLT, in[2], zero), in[1], in[0])
                                     : choice(g, binary(g, SVMX__N_EQ, in[2], zero), in[0], in[1]);
        } else {
            *out = type && strchr("achstijlm", type) ? on_integers(g, name, strchr("acsil", type), in, bits)
                                                     : on_floats(g, name, in);
        }
        if (!*out)
            return false;
    }
    return true;
}
