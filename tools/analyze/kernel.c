#include "kernel.h"

#include "job.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>

static const char *file_of(LLVMMetadataRef scope) {
    unsigned length = 0;
    LLVMMetadataRef file = scope ? LLVMDIScopeGetFile(scope) : NULL;
    const char *name = file ? LLVMDIFileGetFilename(file, &length) : "";
    name = format("%.*s", (int)length, name);
    return strcmp(name, SOURCE_NAME) == 0 ? "" : name;
}

bool is_in_prelude(LLVMValueRef instruction) {
    LLVMMetadataRef at = LLVMInstructionGetDebugLoc(instruction);
    return at && strcmp(file_of(LLVMDILocationGetScope(at)), PRELUDE_NAME) == 0;
}

/* For code of the prelude's, it is the place of the user's call. */
svmx__place place_of(LLVMValueRef instruction) {
    LLVMMetadataRef at = instruction ? LLVMInstructionGetDebugLoc(instruction) : NULL;
    for (; at; at = LLVMDILocationGetInlinedAt(at)) {
        const char *file = file_of(LLVMDILocationGetScope(at));
        if (strcmp(file, PRELUDE_NAME) != 0)
            return (svmx__place){file, LLVMDILocationGetLine(at)};
    }
    return (svmx__place){""};
}

void give_up_on(kernel *k, uint32_t parameter, LLVMValueRef where, const char *why) {
    svmx__parameter_facts *facts = &k->facts->parameters[parameter];
    if (!*facts->why && (facts->kind == SVMX__IS_GLOBAL || facts->kind == SVMX__IS_CONSTANT)) {
        facts->why = why;
        facts->where = place_of(where);
    }
}

void give_up_on_all(kernel *k, LLVMValueRef where, const char *why) {
    for (uint32_t i = 0; i < k->facts->parameter_count; i++)
        give_up_on(k, i, where, why);
}

static void read_kernel(LLVMValueRef code, svmx__kernel_facts *facts) {
    kernel *k = allocate(1, sizeof *k);
    LLVMMetadataRef scope = LLVMGetSubprogram(code);
    *facts = (svmx__kernel_facts){.name = LLVMGetValueName2(code, &(size_t){0}),
                                  .place = {file_of(scope), scope ? LLVMDISubprogramGetLine(scope) : 0}};
    k->code = code;
    k->layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(code));
    k->address_bits = 8 * LLVMPointerSize(k->layout);
    k->facts = facts;
    describe_parameters(k);

    jmp_buf escape;
    graph_init(&k->g, &escape);
    if (setjmp(escape) == 0) {
        find_blocks(k);
        translate_kernel(k);
        follow_pointers(k);
        find_results(k);
        find_lists(k);
        export_kernel(k);
    } else {
        describe_parameters(k);
        give_up_on_all(k, NULL, k->g.why);
        facts->may = SVMX__MAY_DO_ALL;
        facts->node_count = facts->loop_count = 0;
    }
    for (uint32_t i = 0; i < k->g.count; i++)
        free(k->g.terms[i]);
    free(k->g.buckets);
    free(k->g.decisions);
}

const char *read_kernels(const char *bitcode, size_t size, svmx__facts *facts) {
    LLVMModuleRef module;
    if (LLVMParseBitcodeInContext2(LLVMContextCreate(),
                                   LLVMCreateMemoryBufferWithMemoryRange(bitcode, size, "", false), &module))
        return "LLVM cannot read what clang made";
    const char *why = prepare_module(module);
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f && !why; f = LLVMGetNextFunction(f))
        if (LLVMGetFunctionCallConv(f) == LLVMSPIRKERNELCallConv && !LLVMIsDeclaration(f))
            read_kernel(f, &PUSH(facts->kernels, facts->kernel_count));
    return why;
}
