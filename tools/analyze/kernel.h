/* One kernel, on its way from LLVM's IR to facts. kernel.c takes it through the steps below, in order. */
#ifndef ANALYZE_KERNEL_H
#define ANALYZE_KERNEL_H

#include "graph.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

/* SPIR's address spaces. */
enum { SPACE_PRIVATE, SPACE_GLOBAL, SPACE_CONSTANT, SPACE_LOCAL, SPACE_GENERIC };

enum { MOST_LANES = 16 };

/* A scalar has one lane. A float is its bits. What has neither form is one lane that tells nothing. */
typedef struct value {
    unsigned count;
    term *lanes[MOST_LANES];
} value;

typedef struct loop {
    struct block *header;
    struct loop *outer;
    term *counter;
    term *entered;     /* whether its first iteration is reached */
    term *continues;   /* whether this iteration is reached, and another follows */
    uint32_t exported; /* its index among the facts, plus one */
} loop;

typedef struct edge {
    struct block *from, *to;
    term *taken;
} edge;

typedef struct block {
    LLVMBasicBlockRef code;
    uint32_t rank; /* in reverse postorder */
    struct block *dominator;
    loop *loop; /* the innermost */
    edge *out, **in;
    size_t out_count, in_count;
} block;

/* Where an address leads, if `when` holds. */
typedef struct target {
    term *base, *offset, *when;
} target;

/* A call that no access describes. If it has an address, it may do anything there. */
enum { EFFECT_CALL = 8 };

/* Something that a kernel does, other than computing a value. */
typedef struct effect {
    LLVMValueRef code;
    uint32_t kind; /* a site's, or EFFECT_CALL */
    term *guard;
    loop *loop;
    term *address, *size;
    term *value;    /* that it stores or passes */
    unsigned space; /* of the address's type */
    uint32_t op, type, result;
    term *expected; /* of a compare-and-swap */
    bool is_weak;
    term *stored; /* whether the last swap of a loop that accumulates did */
    term *returned;
    bool accumulates; /* it stands for a whole loop */
    bool absorbed;    /* it is a step of an update that another effect stands for */
    target *targets;
    size_t target_count;
} effect;

typedef struct kernel {
    LLVMValueRef code;
    LLVMTargetDataRef layout;
    unsigned address_bits;
    svmx__kernel_facts *facts;
    graph g;

    block **blocks; /* in reverse postorder */
    size_t block_count;
    table values;
    term *own_memory;  /* depends on all that was stored in private or local memory */
    term **bases;      /* of each parameter that has one */
    term **capacities; /* of each that is an append list */
    effect **effects;
    size_t effect_count;

    /* Where the translation is. */
    LLVMValueRef at;
    term *reached;
    effect *latest;
    loop *loop;
} kernel;

/* prepare.c: leaves a module with every helper inlined, and its variables in registers. Gives NULL, or why
 * not. */
const char *prepare_module(LLVMModuleRef module);

/* kernel.c */
bool is_in_prelude(LLVMValueRef instruction);
svmx__place place_of(LLVMValueRef instruction);
/* The first reason that a parameter is given stays. */
void give_up_on(kernel *k, uint32_t parameter, LLVMValueRef where, const char *why);
void give_up_on_all(kernel *k, LLVMValueRef where, const char *why);

/* parameters.c */
void describe_parameters(kernel *k);
LLVMTypeRef type_by_value(LLVMValueRef function, unsigned parameter);

/* blocks.c: finds the blocks, their order and their loops. */
void find_blocks(kernel *k);
bool is_in_loop(const loop *inner, const loop *outer);

/* flow.c: gives each block its condition, and translates it. */
void translate_kernel(kernel *k);

/* values.c */
void translate_instruction(kernel *k, LLVMValueRef instruction);
value *value_of(kernel *k, LLVMValueRef code);
value *operand(kernel *k, LLVMValueRef code, unsigned index);
/* The width of a type's lanes, or 0 if it has none. */
unsigned lane_bits(const kernel *k, LLVMTypeRef type);
LLVMValueRef element_of_constant(LLVMValueRef code, unsigned index);
unsigned lane_count(LLVMTypeRef type);
/* A term that depends on every lane, and on `more` unless that is NULL. */
term *depending_on(kernel *k, const value *v, term *more);
/* A value of T_OTHER or T_LOADED. */
value unknown_value(kernel *k, uint32_t op, LLVMTypeRef type, term *from);

/* memory.c */
effect *add_effect(kernel *k, uint32_t kind, LLVMValueRef pointer, term *size);
value translate_load(kernel *k, LLVMValueRef load);
void add_store(kernel *k, effect *store, const value *stored);
/* What an effect that reads gives. */
value loaded_by(kernel *k, effect *load, LLVMTypeRef type);
/* The bytes that a load or store of a type touches. */
term *size_of(kernel *k, LLVMTypeRef type);
uint32_t element_type(LLVMTypeRef type);
/* These see through casts and the arithmetic of arrays and structs. */
LLVMValueRef object_of(LLVMValueRef pointer);
typedef bool (*user_test)(LLVMValueRef user, LLVMValueRef pointer, void *more);
bool all_users(LLVMValueRef pointer, user_test passes, void *more);

/* builtins.c: gives false unless it is a function of integers or floats that terms can express. */
bool translate_arithmetic(kernel *k, LLVMValueRef call, const char *name, char type, value *result);
/* The same for the functions that tell a work-item about the grid. */
bool translate_query(kernel *k, LLVMValueRef call, const char *name, value *result);

/* calls.c */
value translate_call(kernel *k, LLVMValueRef call);
/* A function's name without its mangling, and the mangled parameters, or NULL if it has none. */
const char *plain_name(LLVMValueRef function, const char **parameters);
/* Whether it is a function of the prelude that is read by its name, and so is not inlined. */
bool is_read_by_name(const char *name);

/* pointers.c: finds each effect's targets, and the pointers that escape. */
void follow_pointers(kernel *k);

/* results.c */
/* The use that effects make of the marked terms, but for `own` and those that are absorbed. */
svmx__result use_of_marked(kernel *k, const effect *own);
bool is_steered(const kernel *k, const effect *it);
/* The use that is made of `sources`, the values that an atomic saw. `ended` holds once it has run. */
svmx__result use_of(kernel *k, const effect *atomic, term *const *sources, size_t count, term *ended);
void find_results(kernel *k);

/* winners.c */
/* Holds only if `a` is no worse than `b` to a min or a max, in the order of SVMX__N_ULT, SVMX__N_SLT or
 * T_FLT. */
term *no_worse(graph *g, uint32_t op, uint32_t order, term *a, term *b);
/* It takes the marks that use_of() has spread, and changes them. */
bool only_says_who_won(kernel *k, const effect *atomic, term *const *sources, size_t count, term *ended);

/* accumulate.c: each says whether an atomic is the step of a loop that only accumulates, and makes it that.
 */
bool accumulates_by_swap(kernel *k, effect *swap);
bool accumulates_by_exchange(kernel *k, effect *exchange);

/* lists.c */
void find_lists(kernel *k);

/* export.c: gives the parameters their sites and summaries. */
void export_kernel(kernel *k);

#endif
