/* Turns instructions and constants into terms. One that is not understood gives a value that is unknown. */
#include "kernel.h"

#include "directory/rule.h"

#include <llvm/Config/llvm-config.h>

LLVMValueRef element_of_constant(LLVMValueRef code, unsigned index) {
#if LLVM_VERSION_MAJOR >= 15
    return LLVMGetAggregateElement(code, index);
#else
    return LLVMIsAConstantDataSequential(code) ? LLVMGetElementAsConstant(code, index)
                                               : LLVMGetOperand(code, index);
#endif
}

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetVectorSize(type) <= MOST_LANES;
}

unsigned lane_count(LLVMTypeRef type) {
    return is_vector(type) ? LLVMGetVectorSize(type) : 1;
}

unsigned lane_bits(const kernel *k, LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type = is_vector(type) ? LLVMGetElementType(type) : type)) {
    case LLVMIntegerTypeKind:
        return svmx__is_width(LLVMGetIntTypeWidth(type)) ? LLVMGetIntTypeWidth(type) : 0;
    case LLVMHalfTypeKind:
        return 16;
    case LLVMFloatTypeKind:
        return 32;
    case LLVMDoubleTypeKind:
        return 64;
    case LLVMPointerTypeKind:
        return k->address_bits;
    default:
        return 0;
    }
}

term *depending_on(kernel *k, const value *v, term *more) {
    for (unsigned i = 0; i < v->count; i++)
        more = more ? unique(&k->g, T_OTHER, 64, more, v->lanes[i]) : v->lanes[i];
    return more;
}

value unknown_value(kernel *k, uint32_t op, LLVMTypeRef type, term *from) {
    value v = {lane_count(type)};
    for (unsigned i = 0; i < v.count; i++)
        v.lanes[i] =
            tested(&k->g, unique(&k->g, op, lane_bits(k, type) ? lane_bits(k, type) : 64, from, NULL));
    return v;
}

value *operand(kernel *k, LLVMValueRef code, unsigned index) {
    return value_of(k, LLVMGetOperand(code, index));
}

static value from_operands(kernel *k, LLVMValueRef code) {
    term *from = NULL;
    for (int i = 0; i < LLVMGetNumOperands(code); i++)
        from = depending_on(k, operand(k, code, (unsigned)i), from);
    return unknown_value(k, T_OTHER, LLVMTypeOf(code), from);
}

static term *base(kernel *k, int64_t object) {
    term *t = unique(&k->g, T_BASE, k->address_bits, NULL, NULL);
    t->value = object;
    return t;
}

static term *element_address(kernel *k, LLVMValueRef code) {
    graph *g = &k->g;
    term *address = operand(k, code, 0)->lanes[0];
    LLVMTypeRef type = LLVMGetGEPSourceElementType(code);
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(code); i++) {
        term *index = resized(g, operand(k, code, i)->lanes[0], address->bits, true);
        term *offset;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            offset = constant(g, address->bits,
                              (int64_t)LLVMOffsetOfElement(k->layout, type, (unsigned)index->value));
            type = LLVMStructGetTypeAtIndex(type, (unsigned)index->value);
        } else {
            type = i > 1 ? LLVMGetElementType(type) : type;
            offset = binary(g, SVMX__N_MUL, index,
                            constant(g, address->bits, (int64_t)LLVMABISizeOfType(k->layout, type)));
        }
        address = binary(g, SVMX__N_ADD, address, offset);
    }
    return address;
}

static term *compare_integers(graph *g, LLVMIntPredicate how, term *a, term *b) {
    if (how == LLVMIntEQ || how == LLVMIntNE)
        return how == LLVMIntEQ ? binary(g, SVMX__N_EQ, a, b) : negated(g, binary(g, SVMX__N_EQ, a, b));
    const bool swapped = how == LLVMIntUGT || how == LLVMIntULE || how == LLVMIntSGT || how == LLVMIntSLE;
    const bool negative = how == LLVMIntUGE || how == LLVMIntULE || how == LLVMIntSGE || how == LLVMIntSLE;
    term *less = binary(g, how >= LLVMIntSGT ? SVMX__N_SLT : SVMX__N_ULT, swapped ? b : a, swapped ? a : b);
    return negative ? negated(g, less) : less;
}

static term *compare_floats(graph *g, LLVMRealPredicate how, term *a, term *b) {
    switch (how) {
    case LLVMRealOEQ:
        return binary(g, T_FEQ, a, b);
    case LLVMRealUNE:
        return negated(g, binary(g, T_FEQ, a, b));
    case LLVMRealOLT:
    case LLVMRealOLE:
        return binary(g, how == LLVMRealOLT ? T_FLT : T_FLE, a, b);
    case LLVMRealOGT:
    case LLVMRealOGE:
        return binary(g, how == LLVMRealOGT ? T_FLT : T_FLE, b, a);
    default:
        return other(g, 1, a, b);
    }
}

static const struct {
    LLVMOpcode opcode;
    uint32_t op;
} binary_ops[] = {
    {LLVMAdd, SVMX__N_ADD},   {LLVMSub, SVMX__N_SUB},   {LLVMMul, SVMX__N_MUL},   {LLVMUDiv, SVMX__N_UDIV},
    {LLVMSDiv, SVMX__N_SDIV}, {LLVMURem, SVMX__N_UREM}, {LLVMSRem, SVMX__N_SREM}, {LLVMShl, SVMX__N_SHL},
    {LLVMLShr, SVMX__N_LSHR}, {LLVMAShr, SVMX__N_ASHR}, {LLVMAnd, SVMX__N_AND},   {LLVMOr, SVMX__N_OR},
    {LLVMXor, SVMX__N_XOR},   {LLVMFAdd, T_FADD},       {LLVMFSub, T_FSUB},
};

static term *lane_of(kernel *k, LLVMValueRef code, unsigned index, unsigned lane) {
    const value *v = operand(k, code, index);
    return v->lanes[v->count > 1 ? lane : 0];
}

static term *shuffled(kernel *k, LLVMValueRef code, unsigned lane) {
    const unsigned count = operand(k, code, 0)->count;
    const int from = LLVMGetMaskValue(code, lane);
    if (from < 0)
        return other(&k->g, lane_of(k, code, 0, 0)->bits, NULL, NULL);
    return lane_of(k, code, (unsigned)from / count, (unsigned)from % count);
}

/* A lane of a cast between vectors of different lengths, on a little-endian device. */
static term *recut(kernel *k, const value *from, unsigned bits, unsigned lane) {
    graph *g = &k->g;
    const unsigned theirs = from->lanes[0]->bits;
    if (theirs % bits == 0) {
        term *whole = from->lanes[lane * bits / theirs];
        const unsigned shift = lane * bits % theirs;
        return resized(g, shift ? binary(g, SVMX__N_LSHR, whole, constant(g, theirs, shift)) : whole, bits,
                       false);
    }
    return NULL;
}

/* Gives NULL if it does not understand the instruction. */
static term *compute_lane(kernel *k, LLVMValueRef code, LLVMOpcode opcode, unsigned lane) {
    graph *g = &k->g;
    const unsigned bits = lane_bits(k, LLVMTypeOf(code));
    for (size_t i = 0; i < SVMX__COUNT(binary_ops); i++)
        if (binary_ops[i].opcode == opcode)
            return binary(g, binary_ops[i].op, lane_of(k, code, 0, lane), lane_of(k, code, 1, lane));
    switch (opcode) {
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMAddrSpaceCast:
    case LLVMFreeze:
        return resized(g, lane_of(k, code, 0, lane), bits, opcode == LLVMSExt);
    case LLVMBitCast:
        return recut(k, operand(k, code, 0), bits, lane);
    case LLVMGetElementPtr:
        return lane_count(LLVMTypeOf(code)) == 1 ? element_address(k, code) : NULL;
    case LLVMICmp:
        return compare_integers(g, LLVMGetICmpPredicate(code), lane_of(k, code, 0, lane),
                                lane_of(k, code, 1, lane));
    case LLVMFCmp:
        return compare_floats(g, LLVMGetFCmpPredicate(code), lane_of(k, code, 0, lane),
                              lane_of(k, code, 1, lane));
    case LLVMSelect:
        return choice(g, lane_of(k, code, 0, lane), lane_of(k, code, 1, lane), lane_of(k, code, 2, lane));
    case LLVMShuffleVector:
        return LLVMIsAInstruction(code) ? shuffled(k, code, lane) : NULL;
    case LLVMInsertElement: {
        term *index = lane_of(k, code, 2, 0);
        term *here = binary(g, SVMX__N_EQ, index, constant(g, index->bits, lane));
        return choice(g, here, lane_of(k, code, 1, 0), lane_of(k, code, 0, lane));
    }
    case LLVMExtractElement: {
        const term *index = lane_of(k, code, 1, 0);
        const bool fixed =
            index->op == SVMX__N_CONSTANT && (uint64_t)index->value < operand(k, code, 0)->count;
        return fixed ? lane_of(k, code, 0, (unsigned)index->value) : NULL;
    }
    default:
        return NULL;
    }
}

static value compute(kernel *k, LLVMValueRef code, LLVMOpcode opcode) {
    value v = {lane_count(LLVMTypeOf(code))};
    bool understood = lane_bits(k, LLVMTypeOf(code));
    for (int i = 0; i < LLVMGetNumOperands(code); i++)
        understood = understood && lane_bits(k, LLVMTypeOf(LLVMGetOperand(code, (unsigned)i)));
    for (unsigned lane = 0; lane < v.count && understood; lane++)
        understood = (v.lanes[lane] = compute_lane(k, code, opcode, lane)) != NULL;
    return understood ? v : from_operands(k, code);
}

static value of_parameter(kernel *k, LLVMValueRef code) {
    unsigned index = 0;
    while (LLVMGetParam(k->code, index) != code)
        index++;
    const uint32_t kind = k->facts->parameters[index].kind;
    LLVMTypeRef type = LLVMTypeOf(code);
    if (kind > SVMX__IS_LOCAL || lane_bits(k, type) % 8 != 0)
        return unknown_value(k, T_OTHER, type, NULL);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return (value){1, {k->bases[index] = base(k, kind == SVMX__IS_LOCAL ? OBJECT_OWN : (int64_t)index)}};
    value v = {lane_count(type)};
    for (unsigned i = 0; i < v.count; i++)
        v.lanes[i] = leaf(&k->g, SVMX__N_ARGUMENT, lane_bits(k, type),
                          (int64_t)(i * lane_bits(k, type) / 8) << 32 | index);
    return v;
}

static value of_variable(kernel *k, LLVMValueRef code) {
    const unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(code));
    const bool changes = space != SPACE_LOCAL && space != SPACE_CONSTANT && !LLVMIsGlobalConstant(code);
    k->facts->may |= space == SPACE_LOCAL ? SVMX__MAY_DECLARE_LOCAL : 0;
    return (value){1, {base(k, changes ? OBJECT_VARIABLE : OBJECT_OWN)}};
}

static value of_constant(kernel *k, LLVMValueRef code) {
    LLVMTypeRef type = LLVMTypeOf(code);
    const unsigned bits = lane_bits(k, type);
    value v = {lane_count(type)};
    if (LLVMIsAGlobalVariable(code))
        return of_variable(k, code);
    if (LLVMIsAConstantExpr(code))
        return compute(k, code, LLVMGetConstOpcode(code));
    if (!bits || !LLVMIsAConstant(code) || LLVMIsAGlobalValue(code))
        return unknown_value(k, T_OTHER, type, NULL);
    /* No access can go through a pointer that was never set. */
    const bool is_null =
        LLVMIsNull(code) || (LLVMIsUndef(code) && LLVMGetTypeKind(type) == LLVMPointerTypeKind);
    for (unsigned i = 0; i < v.count; i++) {
        if (is_null || LLVMIsAConstantInt(code))
            v.lanes[i] = constant(&k->g, bits, is_null ? 0 : LLVMConstIntGetSExtValue(code));
        else if (LLVMIsAConstantDataVector(code) || LLVMIsAConstantVector(code))
            v.lanes[i] = value_of(k, element_of_constant(code, i))->lanes[0];
        else
            v.lanes[i] = other(&k->g, bits, NULL, NULL);
    }
    return v;
}

static value *remember(kernel *k, LLVMValueRef code, value v) {
    value *kept = allocate(1, sizeof *kept);
    *kept = v;
    table_put(&k->values, code, kept);
    return kept;
}

value *value_of(kernel *k, LLVMValueRef code) {
    value *known = table_get(&k->values, code);
    if (!known && LLVMIsAInstruction(code))
        graph_give_up(&k->g, "the kernel uses a value before it is made");
    return known ? known
                 : remember(k, code, LLVMIsAArgument(code) ? of_parameter(k, code) : of_constant(k, code));
}

static value of_instruction(kernel *k, LLVMValueRef code) {
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(code);
    const bool moves = opcode == LLVMLoad || opcode == LLVMStore;
    if (opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg || opcode == LLVMVAArg ||
        (moves && LLVMGetOrdering(code) != LLVMAtomicOrderingNotAtomic)) {
        const value v = from_operands(k, code);
        add_effect(k, EFFECT_CALL, LLVMGetOperand(code, opcode == LLVMStore), NULL)->value = v.lanes[0];
        return v;
    }
    if (opcode == LLVMStore) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(code, 0));
        effect *store = add_effect(k, SVMX__STORES, LLVMGetOperand(code, 1), size_of(k, type));
        store->type = element_type(type);
        /* A member of a packed struct lies across elements of its type, so it counts as narrower ones. */
        if (store->type && LLVMGetAlignment(code) < svmx__type_size((svmx_type)store->type))
            store->type =
                element_type(LLVMIntTypeInContext(LLVMGetTypeContext(type), 8 * LLVMGetAlignment(code)));
        add_store(k, store, operand(k, code, 0));
        return (value){0};
    }
    if (opcode == LLVMAlloca)
        return (value){1, {base(k, OBJECT_OWN)}};
    if (opcode == LLVMLoad || opcode == LLVMCall)
        return opcode == LLVMLoad ? translate_load(k, code) : translate_call(k, code);
    return compute(k, code, opcode);
}

void translate_instruction(kernel *k, LLVMValueRef instruction) {
    remember(k, instruction, of_instruction(k, instruction));
}
