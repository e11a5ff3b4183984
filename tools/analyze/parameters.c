/* What each parameter is, from the types that clang has resolved and not from their spelling. */
#include "kernel.h"

#include "directory/rule.h"

LLVMTypeRef type_by_value(LLVMValueRef function, unsigned parameter) {
    LLVMAttributeRef by_value =
        LLVMGetEnumAttributeAtIndex(function, parameter + 1, LLVMGetEnumAttributeKindForName("byval", 5));
    return by_value ? LLVMGetTypeAttributeValue(by_value) : NULL;
}

/* A parameter's string in one of the kernel's lists, such as kernel_arg_name. */
static const char *listed(LLVMValueRef function, const char *list, unsigned parameter) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    const unsigned kind = LLVMGetMDKindIDInContext(context, list, (unsigned)strlen(list));
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
    const char *text = NULL;
    unsigned length = 0;
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef all = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i));
        if (LLVMValueMetadataEntriesGetKind(entries, i) == kind && parameter < LLVMGetMDNodeNumOperands(all))
            text = LLVMGetMDString(LLVMGetOperand(all, parameter), &length);
    }
    LLVMDisposeValueMetadataEntries(entries);
    return format("%.*s", (int)length, text ? text : "");
}

/* Of "uint*", "_Atomic(unsigned int)*" or "float __attribute__((ext_vector_type(4)))*". */
static uint32_t element_named(const char *name) {
    name += starts_with(name, "_Atomic(") ? strlen("_Atomic(") : 0;
    const bool is_unsigned = starts_with(name, "unsigned ");
    name += is_unsigned ? strlen("unsigned ") : starts_with(name, "signed ") ? strlen("signed ") : 0;
    if (strchr(name, '*') != strrchr(name, '*'))
        return 0;
    return svmx__type_named(format("%s%.*s", is_unsigned ? "u" : "", (int)strcspn(name, " )*"), name));
}

static void describe(kernel *k, unsigned index, svmx__parameter_facts *facts) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(k->code, index));
    LLVMTypeRef by_value = type_by_value(k->code, index);
    const char *base_type = listed(k->code, "kernel_arg_base_type", index);
    const char *access = listed(k->code, "kernel_arg_access_qual", index);
    const bool is_pointer = LLVMGetTypeKind(type) == LLVMPointerTypeKind;
    if (strstr(listed(k->code, "kernel_arg_type_qual", index), "pipe")) {
        facts->kind = SVMX__IS_OTHER;
    } else if (is_among(access, "read_only write_only read_write")) {
        facts->kind = SVMX__IS_IMAGE;
        facts->kinds =
            (strstr(access, "read") ? SVMX__LOADS : 0) | (strstr(access, "write") ? SVMX__STORES : 0);
    } else if (by_value || (!is_pointer && lane_bits(k, type))) {
        facts->kind = SVMX__IS_VALUE;
        facts->size = (uint32_t)LLVMABISizeOfType(k->layout, by_value ? by_value : type);
    } else if (is_pointer && strpbrk(base_type, "*&")) {
        const unsigned space = LLVMGetPointerAddressSpace(type);
        facts->kind = space == SPACE_LOCAL      ? SVMX__IS_LOCAL
                      : space == SPACE_CONSTANT ? SVMX__IS_CONSTANT
                                                : SVMX__IS_GLOBAL;
        facts->element = element_named(base_type);
    } else {
        facts->kind = strcmp(base_type, "sampler_t") == 0 ? SVMX__IS_SAMPLER : SVMX__IS_OTHER;
    }
}

void describe_parameters(kernel *k) {
    k->facts->parameter_count = LLVMCountParams(k->code);
    k->facts->parameters = allocate(k->facts->parameter_count, sizeof *k->facts->parameters);
    for (unsigned i = 0; i < k->facts->parameter_count; i++) {
        k->facts->parameters[i] = (svmx__parameter_facts){.name = listed(k->code, "kernel_arg_name", i),
                                                          .type_name = listed(k->code, "kernel_arg_type", i),
                                                          .why = "",
                                                          .where = {""},
                                                          .counter = SVMX__NONE,
                                                          .capacity = SVMX__NONE};
        describe(k, i, &k->facts->parameters[i]);
    }
}
