/*
 * Makes the IR easy to read. The only passes are inlining and the promotion of variables to registers. Those
 * that optimise would drop accesses that a driver's compiler may keep, and would differ between versions.
 */
#include "kernel.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>

typedef struct editor {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
} editor;

static unsigned attribute(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static const char *run_passes(LLVMModuleRef module, const char *passes) {
    LLVMErrorRef error = LLVMRunPasses(module, passes, NULL, LLVMCreatePassBuilderOptions());
    return error ? format("LLVM failed: %s", LLVMGetErrorMessage(error)) : NULL;
}

/* Calls a new declaration, whose mangled name calls.c knows. LLVM adds a suffix if the name is taken. */
static LLVMValueRef call(editor *ed, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                         unsigned count) {
    LLVMTypeRef types[3];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    return LLVMBuildCall2(ed->builder, type, LLVMAddFunction(ed->module, name, type), args, count, "");
}

/* OpenCL 2.0's compare-and-swap keeps the expected value in memory. It becomes 1.x's, with a load and a
 * store. */
static void rewrite_swap(editor *ed, LLVMValueRef swap, const char *parameters, bool is_weak) {
    LLVMValueRef place = LLVMGetOperand(swap, 1);
    LLVMValueRef desired = LLVMGetOperand(swap, 2);
    LLVMTypeRef type = LLVMTypeOf(desired);
    LLVMValueRef expected = LLVMBuildLoad2(ed->builder, type, place, "");
    LLVMValueRef old = call(ed, format("_Z14atomic_cmpxchg%s", parameters), type,
                            (LLVMValueRef[]){LLVMGetOperand(swap, 0), expected, desired}, 3);
    LLVMValueRef won = call(ed, is_weak ? "_Z9svmx__wonv" : "_Z10svmx__samev", LLVMTypeOf(swap),
                            (LLVMValueRef[]){old, expected}, 2);
    /* The store happens only on failure, which matters if it is to global memory. */
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(object_of(place))) == SPACE_PRIVATE) {
        LLVMBuildStore(ed->builder, old, place);
    } else {
        call(ed, "_Z11svmx__storev", LLVMVoidTypeInContext(ed->context), (LLVMValueRef[]){place, old}, 2);
    }
    LLVMReplaceAllUsesWith(swap, won);
    LLVMInstructionEraseFromParent(swap);
}

static void edit_instruction(editor *ed, LLVMValueRef it) {
    /* A volatile union is the usual way to a float's bits, and would stay in memory. */
    if (LLVMIsALoadInst(it) || LLVMIsAStoreInst(it))
        LLVMSetVolatile(it, false);
    LLVMValueRef callee = LLVMIsACallInst(it) ? LLVMIsAFunction(LLVMGetCalledValue(it)) : NULL;
    if (!callee || !LLVMIsDeclaration(callee))
        return;
    const char *parameters;
    const char *name = plain_name(callee, &parameters);
    LLVMPositionBuilderBefore(ed->builder, it);
    LLVMSetCurrentDebugLocation2(ed->builder, LLVMInstructionGetDebugLoc(it));
    if (parameters && starts_with(name, "atomic_compare_exchange_")) {
        rewrite_swap(ed, it, parameters, strstr(name, "weak"));
    } else if (LLVMIsAMemCpyInst(it)) {
        /* Of a struct that is copied, only the members that are used would still be loaded. */
        LLVMValueRef args[] = {LLVMGetOperand(it, 1), LLVMGetOperand(it, 2)};
        const unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(args[0]));
        if ((space == SPACE_GLOBAL || space == SPACE_CONSTANT) && !LLVMIsAConstant(args[0]))
            call(ed, "_Z10svmx__loadv", LLVMVoidTypeInContext(ed->context), args, 2);
    }
}

static void edit_function(editor *ed, LLVMValueRef function) {
    const char *name = plain_name(function, &(const char *){0});
    if (is_read_by_name(name)) {
        const char *whole = format("%s", LLVMGetValueName2(function, &(size_t){0}));
        LLVMSetValueName2(function, "", 0);
        LLVMReplaceAllUsesWith(function,
                               LLVMAddFunction(ed->module, whole, LLVMGlobalGetValueType(function)));
    }
    if (LLVMGetFunctionCallConv(function) != LLVMSPIRKERNELCallConv)
        LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute("noinline"));
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute("optnone"));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(ed->context, attribute("alwaysinline"), 0));
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
        for (LLVMValueRef it = LLVMGetFirstInstruction(b), next; it; it = next) {
            next = LLVMGetNextInstruction(it);
            edit_instruction(ed, it);
        }
    }
}

static bool only_reads(LLVMValueRef user, LLVMValueRef pointer, void *unused) {
    (void)unused;
    return LLVMIsALoadInst(user) || (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) != pointer);
}

/* A struct parameter that the kernel may change gets a copy, so that loads from the parameter give its bytes.
 */
static bool copy_changed_structs(editor *ed, LLVMValueRef function) {
    bool copied = false;
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef parameter = LLVMGetParam(function, i);
        LLVMTypeRef type = type_by_value(function, i);
        if (!type || all_users(parameter, only_reads, NULL))
            continue;
        LLVMPositionBuilderBefore(ed->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
        LLVMValueRef copy = LLVMBuildAlloca(ed->builder, type, "");
        const uint64_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(ed->module), type);
        LLVMReplaceAllUsesWith(parameter, copy);
        LLVMBuildMemCpy(ed->builder, copy, 1, parameter, 1,
                        LLVMConstInt(LLVMInt32TypeInContext(ed->context), size, false));
        copied = true;
    }
    return copied;
}

const char *prepare_module(LLVMModuleRef module) {
    editor ed = {module, LLVMGetModuleContext(module)};
    ed.builder = LLVMCreateBuilderInContext(ed.context);
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            edit_function(&ed, f);
    const char *why = run_passes(module, "globaldce,always-inline,globaldce,function(sroa)");
    bool copied = false;
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f && !why; f = LLVMGetNextFunction(f))
        copied |= !LLVMIsDeclaration(f) && copy_changed_structs(&ed, f);
    return copied ? run_passes(module, "function(sroa)") : why;
}
