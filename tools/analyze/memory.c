/* Records loads and stores, and says what is known of the values that are loaded. */
#include "kernel.h"

term *size_of(kernel *k, LLVMTypeRef type) {
    /* Compilers differ on whether the padding of a vector of three is touched. */
    const bool padded = LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetVectorSize(type) == 3;
    return constant(&k->g, k->address_bits,
                    (int64_t)(padded ? LLVMABISizeOfType : LLVMStoreSizeOfType)(k->layout, type));
}

uint32_t element_type(LLVMTypeRef type) {
    type = LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
    if (LLVMGetTypeKind(type) == LLVMFloatTypeKind || LLVMGetTypeKind(type) == LLVMDoubleTypeKind)
        return LLVMGetTypeKind(type) == LLVMFloatTypeKind ? SVMX_F32 : SVMX_F64;
    const unsigned bits = LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
    return bits == 8 ? SVMX_U8 : bits == 16 ? SVMX_U16 : bits == 32 ? SVMX_U32 : bits == 64 ? SVMX_U64 : 0;
}

/* `pointer` may be NULL for a call. An effect that is never reached is not kept. */
effect *add_effect(kernel *k, uint32_t kind, LLVMValueRef pointer, term *size) {
    effect *it = allocate(1, sizeof *it);
    *it = (effect){.code = k->at, .kind = kind, .guard = k->reached, .loop = k->loop, .size = size};
    if (pointer) {
        it->address = value_of(k, pointer)->lanes[0];
        it->space = LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
    }
    if (k->reached != k->g.no)
        PUSH(k->effects, k->effect_count) = it;
    return k->latest = it;
}

static bool may_be_own(const effect *it) {
    return it->space != SPACE_GLOBAL && it->space != SPACE_CONSTANT;
}

void add_store(kernel *k, effect *store, const value *stored) {
    store->value = depending_on(k, stored, NULL);
    if (may_be_own(store))
        k->own_memory->later = unique(&k->g, T_OTHER, 64, k->own_memory->later, store->value);
}

value loaded_by(kernel *k, effect *load, LLVMTypeRef type) {
    term *from = may_be_own(load) ? unique(&k->g, T_OTHER, 64, load->address, k->own_memory) : load->address;
    const value v = unknown_value(k, T_LOADED, type, from);
    load->returned = v.count == 1 ? v.lanes[0] : NULL;
    return v;
}

/* A member of a struct that is passed by value. prepare.c has seen to it that nothing changes the struct. */
static bool load_argument(kernel *k, const term *address, LLVMTypeRef type, value *v) {
    const bool moved = address->op == SVMX__N_ADD && address->in[1]->op == SVMX__N_CONSTANT;
    const term *base = moved ? address->in[0] : address;
    const int64_t offset = moved ? address->in[1]->value : 0;
    const unsigned bits = lane_bits(k, type);
    if (base->op != T_BASE || base->value < 0 || k->facts->parameters[base->value].kind != SVMX__IS_VALUE ||
        !bits || bits % 8 != 0 || offset < 0 || offset > INT32_MAX / 2)
        return false;
    v->count = lane_count(type);
    for (unsigned i = 0; i < v->count; i++)
        v->lanes[i] = leaf(&k->g, SVMX__N_ARGUMENT, bits, (offset + i * bits / 8) << 32 | base->value);
    return true;
}

static bool derives_pointer(LLVMValueRef code) {
    const LLVMOpcode opcode = LLVMIsAConstantExpr(code)  ? LLVMGetConstOpcode(code)
                              : LLVMIsAInstruction(code) ? LLVMGetInstructionOpcode(code)
                                                         : LLVMRet;
    return opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMAddrSpaceCast;
}

LLVMValueRef object_of(LLVMValueRef pointer) {
    while (derives_pointer(pointer))
        pointer = LLVMGetOperand(pointer, 0);
    return pointer;
}

bool all_users(LLVMValueRef pointer, user_test passes, void *more) {
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        /* Inlining marks where a variable's life begins and ends. */
        if (LLVMIsAIntrinsicInst(user) &&
            starts_with(LLVMGetValueName2(LLVMGetCalledValue(user), &(size_t){0}), "llvm.lifetime."))
            continue;
        if (derives_pointer(user) ? !all_users(user, passes, more) : !passes(user, pointer, more))
            return false;
    }
    return true;
}

/* Passes loads, and one copy into the object, whose source it gives. */
static bool loads_or_initializes(LLVMValueRef user, LLVMValueRef pointer, void *source) {
    if (!LLVMIsAMemCpyInst(user) || LLVMGetOperand(user, 0) != pointer || *(LLVMValueRef *)source)
        return LLVMIsALoadInst(user);
    *(LLVMValueRef *)source = object_of(LLVMGetOperand(user, 1));
    return true;
}

/* Widens `range` to the integers of an initializer. Returns false if it has anything but those of `type`. */
static bool bound_constants(LLVMValueRef code, LLVMTypeRef type, int64_t range[2]) {
    LLVMTypeRef own = LLVMTypeOf(code);
    if (LLVMIsNull(code) || (own == type && LLVMIsAConstantInt(code))) {
        const int64_t n = LLVMIsNull(code) ? 0 : LLVMConstIntGetSExtValue(code);
        range[0] = n < range[0] ? n : range[0];
        range[1] = n > range[1] ? n : range[1];
        return true;
    }
    bool good = LLVMIsAConstantArray(code) || LLVMIsAConstantDataArray(code);
    for (unsigned i = 0; good && i < LLVMGetArrayLength(own); i++)
        good = bound_constants(element_of_constant(code, i), type, range);
    return good;
}

/* A number from a constant table, such as a stencil's offsets, lies between the table's least and greatest.
 */
static void bound_by_table(kernel *k, LLVMValueRef load, value *v) {
    LLVMValueRef origin = object_of(LLVMGetOperand(load, 0));
    LLVMValueRef copied = NULL;
    if (LLVMIsAAllocaInst(origin) && all_users(origin, loads_or_initializes, &copied) && copied)
        origin = copied;
    LLVMTypeRef type = LLVMTypeOf(load);
    int64_t range[2] = {INT64_MAX, INT64_MIN};
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || !LLVMIsAGlobalVariable(origin) ||
        !LLVMIsGlobalConstant(origin) || !LLVMGetInitializer(origin) || !element_type(type) ||
        LLVMABISizeOfType(k->layout, LLVMGlobalGetValueType(origin)) > 4 * SVMX__KIB ||
        !bound_constants(LLVMGetInitializer(origin), type, range))
        return;
    term *t = binary(&k->g, SVMX__N_SMAX, v->lanes[0], constant(&k->g, v->lanes[0]->bits, range[0]));
    v->lanes[0] = binary(&k->g, SVMX__N_SMIN, t, constant(&k->g, t->bits, range[1]));
}

value translate_load(kernel *k, LLVMValueRef load) {
    LLVMTypeRef type = LLVMTypeOf(load);
    value v;
    if (load_argument(k, operand(k, load, 0)->lanes[0], type, &v))
        return v;
    effect *it = add_effect(k, SVMX__LOADS, LLVMGetOperand(load, 0), size_of(k, type));
    it->type = element_type(type);
    v = loaded_by(k, it, type);
    bound_by_table(k, load, &v);
    return v;
}
