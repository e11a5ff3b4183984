#include "program.h"

_Static_assert((int)MODEL_ADD == SVMX_ADD && (int)MODEL_STORE_ANY == SVMX_STORE_ANY, "ops must match");
_Static_assert((int)MODEL_U8 == SVMX_U8 && (int)MODEL_F64 == SVMX_F64, "types must match");
_Static_assert((int)MODEL_READ == SVMX_READ && (int)MODEL_OVERWRITE == SVMX_OVERWRITE, "accesses must match");

const char *model_feature_name(model_feature feature) {
    static const char *const names[MODEL_FEATURES] = {
        "basics",  "replicas", "register", "files",   "huge",     "hints",   "fill",   "copy",
        "tracked", "wide",     "custom",   "leases",  "pointers", "images",  "split",  "stream",
        "append",  "sharded",  "large",    "regions", "overlaps", "indexed", "gather", "auto"};
    return names[feature];
}

const char *model_op_name(model_u32 op) {
    static const char *const names[] = {"ADD", "XOR", "AND", "OR", "MIN", "MAX", "STORE", "STORE_ANY"};
    return names[op - MODEL_ADD];
}

const char *model_type_name(model_u32 type) {
    static const char *const names[] = {"U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F32", "F64"};
    return names[type - MODEL_U8];
}

model_u32 model_type_width(model_u32 type) {
    static const model_u32 widths[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return widths[type - MODEL_U8];
}
