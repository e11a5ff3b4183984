/* Calls that are left after inlining: OpenCL's functions, LLVM's, the prelude's atomics, and unknown ones. */
#include "kernel.h"

#include "directory/rule.h"

#include <stdlib.h>

const char *plain_name(LLVMValueRef function, const char **parameters) {
    const char *name = LLVMGetValueName2(function, &(size_t){0});
    *parameters = NULL;
    if (!starts_with(name, "_Z"))
        return name;
    char *rest;
    const size_t length = strtoul(name + 2 + (name[2] == 'L'), &rest, 10);
    if (length == 0 || length > strlen(rest))
        return name;
    *parameters = rest + length;
    return format("%.*s", (int)length, rest);
}

bool is_read_by_name(const char *name) {
    return is_among(name, "svmx_atomic_* svmx__cmpxchg");
}

/* The letter of the first mangled parameter's scalar type: j for `volatile global atomic_uint *`. */
static char first_type(const char *at) {
    for (char *rest;;) {
        if (*at == 'P' || *at == 'V' || *at == 'K') {
            at++;
        } else if (*at == 'U') {
            const size_t length = strtoul(at + 1, &rest, 10);
            at = rest + svmx__min(length, strlen(rest));
        } else if (starts_with(at, "Dv") && strchr(at, '_')) {
            at = strchr(at, '_') + 1;
        } else {
            return *at;
        }
    }
}

/* Its place in this string is its svmx_type. */
static uint32_t type_of_letter(char letter) {
    static const char letters[] = "-hctsjimlfd";
    return letter && strchr(letters, letter) ? (uint32_t)(strchr(letters, letter) - letters) : 0;
}

static LLVMValueRef argument(LLVMValueRef call, unsigned index) {
    return LLVMGetOperand(call, index);
}

static bool is_pointer(LLVMValueRef code) {
    return LLVMGetTypeKind(LLVMTypeOf(code)) == LLVMPointerTypeKind;
}

static term *all_arguments(kernel *k, LLVMValueRef call, bool with_pointers) {
    term *all = NULL;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        if (with_pointers || !is_pointer(argument(call, i)))
            all = depending_on(k, operand(k, call, i), all);
    return all;
}

static term *bytes(kernel *k, term *count, uint64_t each) {
    graph *g = &k->g;
    return binary(g, SVMX__N_MUL, resized(g, count, k->address_bits, false),
                  constant(g, k->address_bits, (int64_t)each));
}

/* ---- Atomics ---- */

static const struct {
    const char *names;
    uint32_t op;
} atomic_ops[] = {
    {"add sub inc dec", SVMX_ADD},
    {"xor", SVMX_XOR},
    {"and", SVMX_AND},
    {"or", SVMX_OR},
    {"min", SVMX_MIN},
    {"max", SVMX_MAX},
    {"xchg exchange store", SVMX_STORE_ANY},
    {"cmpxchg load", 0},
};

static bool translate_atomic(kernel *k, LLVMValueRef call, const char *word, uint32_t type, value *result) {
    graph *g = &k->g;
    size_t row = 0;
    while (!is_among(word, atomic_ops[row].names))
        if (++row == SVMX__COUNT(atomic_ops))
            return false;
    if (!type)
        return false;
    const unsigned bits = 8 * (unsigned)svmx__type_size(type);
    effect *it = add_effect(k, SVMX__ATOMICS, argument(call, 0), constant(g, k->address_bits, bits / 8));
    it->op = atomic_ops[row].op;
    it->type = type;
    if (is_among(word, "inc dec")) {
        it->value = constant(g, bits, word[0] == 'i' ? 1 : -1);
    } else if (strcmp(word, "load") != 0) {
        const bool swaps = strcmp(word, "cmpxchg") == 0;
        it->expected = swaps ? operand(k, call, 1)->lanes[0] : NULL;
        add_store(k, it, operand(k, call, swaps ? 2 : 1));
        it->value =
            word[1] == 'u' ? binary(g, SVMX__N_SUB, constant(g, it->value->bits, 0), it->value) : it->value;
    }
    *result = loaded_by(k, it, LLVMTypeOf(call));
    return true;
}

/* svmx_atomic_OP_TYPE. */
static bool translate_prelude_atomic(kernel *k, LLVMValueRef call, const char *name, value *result) {
    const char *word = name + strlen("svmx_atomic_");
    const char *suffix = strrchr(name, '_') + 1;
    const uint32_t type = svmx__type_named(format("svmx_%s", suffix));
    if (LLVMGetNumArgOperands(call) != 2 || !is_pointer(argument(call, 0)) ||
        !translate_atomic(k, call, format("%.*s", (int)strcspn(word, "_"), word), type, result))
        return false;
    if (starts_with(word, "store")) {
        k->latest->kind = SVMX__STORES;
        k->latest->op = 0;
    }
    return true;
}

/* The word for the op in atom_add, atomic_fetch_add_explicit and their like. */
static const char *atomic_word(const char *name) {
    name = strchr(name, '_') + 1;
    name += starts_with(name, "fetch_") ? strlen("fetch_") : 0;
    const size_t length = strcspn(name, "_");
    return !name[length] || strcmp(name + length, "_explicit") == 0 ? format("%.*s", (int)length, name) : "";
}

/* ---- Other functions that take pointers ---- */

/* vloadN, vstoreN, and those of halves. A vector of three is aligned as one of four only by the `a` kinds. */
static value translate_vector_access(kernel *k, LLVMValueRef call, const char *name) {
    const bool stores = name[1] == 's';
    LLVMTypeRef type = LLVMTypeOf(stores ? argument(call, 0) : call);
    const bool halves = strstr(name, "_half");
    const unsigned element = halves ? 2 : lane_bits(k, type) / 8;
    const unsigned count = lane_count(type);
    const bool padded = count == 3 && strstr(name, "a_half");
    term *size = constant(&k->g, k->address_bits, count * element);
    effect *it = add_effect(k, stores ? SVMX__STORES : SVMX__LOADS, argument(call, stores + 1),
                            padded ? binary(&k->g, SVMX__N_UMIN, other(&k->g, size->bits, NULL, NULL),
                                            constant(&k->g, size->bits, 4 * element))
                                   : size);
    it->address = binary(&k->g, SVMX__N_ADD, it->address,
                         bytes(k, operand(k, call, stores)->lanes[0], (count + padded) * element));
    it->type = halves ? 0 : element_type(type);
    if (stores)
        add_store(k, it, operand(k, call, 0));
    return stores ? (value){0} : loaded_by(k, it, type);
}

static void add_copy(kernel *k, LLVMValueRef call, term *to_size, term *from_size) {
    const value copied =
        loaded_by(k, add_effect(k, SVMX__LOADS, argument(call, 1), from_size), LLVMTypeOf(argument(call, 2)));
    add_store(k, add_effect(k, SVMX__STORES, argument(call, 0), to_size), &copied);
}

/* The bytes of the first mangled parameter's element, or 0. A vector of three is copied as one of four. */
static uint64_t element_size(const char *parameters) {
    const char *vector = strstr(parameters, "Dv");
    const uint64_t count = vector ? strtoul(vector + 2, NULL, 10) : 1;
    const char letter = first_type(parameters);
    const size_t size = letter == 'D'            ? 2
                        : type_of_letter(letter) ? svmx__type_size(type_of_letter(letter))
                                                 : 0;
    return (count == 3 ? 4 : count) * size;
}

/* It counts as each work-item's, as the whole group makes the call. */
static void translate_async_copy(kernel *k, LLVMValueRef call, uint64_t element, bool is_strided) {
    graph *g = &k->g;
    term *size = bytes(k, operand(k, call, 2)->lanes[0], element);
    term *span = size;
    if (is_strided) {
        term *one = constant(g, size->bits, (int64_t)element);
        span = binary(g, SVMX__N_MUL, binary(g, SVMX__N_SUB, size, one), operand(k, call, 3)->lanes[0]);
        /* Some unknown part of the span, so that it never counts as certain. */
        span = binary(g, SVMX__N_UMIN, other(g, size->bits, NULL, NULL), binary(g, SVMX__N_ADD, span, one));
    }
    const bool to_local = LLVMGetPointerAddressSpace(LLVMTypeOf(argument(call, 0))) == SPACE_LOCAL;
    add_copy(k, call, to_local ? size : span, to_local ? span : size);
}

/* fract() and its like store a second result through their last argument. */
static value translate_two_results(kernel *k, LLVMValueRef call, const char *name) {
    LLVMTypeRef type = LLVMTypeOf(call);
    if (is_among(name, "frexp lgamma_r remquo")) {
        LLVMTypeRef integer = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
        type = lane_count(type) > 1 ? LLVMVectorType(integer, lane_count(type)) : integer;
    }
    const value v = unknown_value(k, T_OTHER, LLVMTypeOf(call), all_arguments(k, call, false));
    effect *it =
        add_effect(k, SVMX__STORES, argument(call, LLVMGetNumArgOperands(call) - 1), size_of(k, type));
    it->type = element_type(type);
    add_store(k, it, &v);
    return v;
}

/* Those that prepare.c adds. */
static bool translate_added(kernel *k, LLVMValueRef call, const char *name, value *result) {
    graph *g = &k->g;
    if (!is_among(name, "svmx__won svmx__same svmx__load svmx__store"))
        return false;
    term *a = operand(k, call, 0)->lanes[0];
    term *b = operand(k, call, 1)->lanes[0];
    if (strcmp(name, "svmx__load") == 0) {
        add_effect(k, SVMX__LOADS, argument(call, 0), bytes(k, b, 1));
    } else if (strcmp(name, "svmx__store") == 0) {
        effect *it =
            add_effect(k, SVMX__STORES, argument(call, 0), size_of(k, LLVMTypeOf(argument(call, 1))));
        it->guard = both(g, it->guard, other(g, 1, b, NULL));
        add_store(k, it, operand(k, call, 1));
    } else {
        const bool is_weak = strcmp(name, "svmx__won") == 0;
        term *won = binary(g, is_weak ? T_WON : SVMX__N_EQ, a, b);
        k->latest->is_weak = is_weak;
        *result = (value){1, {resized(g, won, lane_bits(k, LLVMTypeOf(call)), false)}};
    }
    return true;
}

/* A built-in function can reach only the memory that it is given. */
static value translate_other(kernel *k, LLVMValueRef call, const char *name) {
    term *all = all_arguments(k, call, true);
    const bool with_others = strstr(name, "work_group") || strstr(name, "sub_group");
    bool acts = with_others || LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind;
    k->facts->may |= with_others && strcmp(name, "work_group_barrier") != 0 ? SVMX__MAY_ASK_LOCAL : 0;
    /* Images and samplers are pointers in some versions of LLVM. */
    for (unsigned i = 0;
         i < LLVMGetNumArgOperands(call) && !is_among(name, "read_image* write_image* get_image_*"); i++) {
        if (is_pointer(argument(call, i))) {
            add_effect(k, EFFECT_CALL, argument(call, i), NULL);
            acts = true;
        }
    }
    if (acts)
        add_effect(k, EFFECT_CALL, NULL, NULL)->value = all;
    return unknown_value(k, T_OTHER, LLVMTypeOf(call), all);
}

static bool translate_builtin(kernel *k, LLVMValueRef call, const char *name, const char *parameters,
                              value *result) {
    const char letter = first_type(parameters);
    if (is_among(name, "atomic_* atom_* svmx__cmpxchg"))
        return translate_atomic(k, call, name[0] == 's' ? "cmpxchg" : atomic_word(name),
                                type_of_letter(letter), result);
    if (is_among(name, "vload* vstore*"))
        *result = translate_vector_access(k, call, name);
    else if (is_among(name, "fract modf sincos frexp lgamma_r remquo"))
        *result = translate_two_results(k, call, name);
    else if (is_among(name, "async_work_group_copy async_work_group_strided_copy") &&
             element_size(parameters))
        translate_async_copy(k, call, element_size(parameters), strstr(name, "strided"));
    else if (!is_among(name, "prefetch wait_group_events get_fence"))
        return translate_added(k, call, name, result) || translate_query(k, call, name, result) ||
               translate_arithmetic(k, call, name, letter, result);
    return true;
}

/* Those that are not mangled: LLVM's own, and a few of clang's. */
static bool translate_unmangled(kernel *k, LLVMValueRef call, const char *name, value *result) {
    graph *g = &k->g;
    if (LLVMIsAMemCpyInst(call) || LLVMIsAMemMoveInst(call)) {
        term *size = bytes(k, operand(k, call, 2)->lanes[0], 1);
        add_copy(k, call, size, size);
    } else if (LLVMIsAMemSetInst(call)) {
        add_store(k,
                  add_effect(k, SVMX__STORES, argument(call, 0), bytes(k, operand(k, call, 2)->lanes[0], 1)),
                  operand(k, call, 1));
    } else if (is_among(name, "__to_global __to_local __to_private")) {
        result->lanes[0] = choice(g, other(g, 1, NULL, NULL), operand(k, call, 0)->lanes[0],
                                  constant(g, k->address_bits, 0));
    } else if (starts_with(name, "llvm.expect.")) {
        *result = *operand(k, call, 0);
    } else if (strcmp(name, "printf") == 0) {
        k->facts->may |= k->reached != g->no ? SVMX__MAY_PRINT : 0;
        add_effect(k, EFFECT_CALL, NULL, NULL)->value = all_arguments(k, call, true);
    } else if (!is_among(name,
                         "llvm.lifetime.* llvm.dbg.* llvm.assume llvm.experimental.noalias.* llvm.prefetch* "
                         "__translate_sampler_initializer")) {
        return starts_with(name, "llvm.f") && translate_arithmetic(k, call, name, 'f', result);
    }
    return true;
}

value translate_call(kernel *k, LLVMValueRef call) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    const char *parameters = NULL;
    const char *name = callee ? plain_name(callee, &parameters) : "";
    value result = unknown_value(k, T_OTHER, LLVMTypeOf(call), NULL);
    if (callee && LLVMIsDeclaration(callee)) {
        if (starts_with(name, "svmx_atomic_") ? translate_prelude_atomic(k, call, name, &result)
            : parameters                      ? translate_builtin(k, call, name, parameters, &result)
                                              : translate_unmangled(k, call, name, &result))
            return result;
        if (parameters || starts_with(name, "llvm."))
            return translate_other(k, call, name);
    }
    if (k->reached != k->g.no) {
        k->facts->may = SVMX__MAY_DO_ALL;
        give_up_on_all(k, call,
                       LLVMIsAInlineAsm(LLVMGetCalledValue(call)) ? "the kernel has inline assembly"
                       : !callee                                  ? "the kernel calls through a pointer"
                       : LLVMIsDeclaration(callee) ? format("the kernel calls %s, which is not known", name)
                                                   : format("the kernel calls %s, which calls itself", name));
    }
    return result;
}
