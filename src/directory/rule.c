#include "directory/rule.h"

static const char *const ops[] = {NULL,       "SVMX_ADD", "SVMX_XOR",   "SVMX_AND",      "SVMX_OR",
                                  "SVMX_MIN", "SVMX_MAX", "SVMX_STORE", "SVMX_STORE_ANY"};

static const struct {
    const char *name, *opencl, *long_opencl;
    size_t size;
} types[] = {
    [SVMX_U8] = {"SVMX_U8", "uchar", "unsigned char", 1},
    [SVMX_I8] = {"SVMX_I8", "char", "signed char", 1},
    [SVMX_U16] = {"SVMX_U16", "ushort", "unsigned short", 2},
    [SVMX_I16] = {"SVMX_I16", "short", "short", 2},
    [SVMX_U32] = {"SVMX_U32", "uint", "unsigned int", 4},
    [SVMX_I32] = {"SVMX_I32", "int", "int", 4},
    [SVMX_U64] = {"SVMX_U64", "ulong", "unsigned long", 8},
    [SVMX_I64] = {"SVMX_I64", "long", "long", 8},
    [SVMX_F32] = {"SVMX_F32", "float", "float", 4},
    [SVMX_F64] = {"SVMX_F64", "double", "double", 8},
};

const char *svmx__op_name(svmx_op op) {
    return (size_t)op < SVMX__COUNT(ops) ? ops[op] : NULL;
}

const char *svmx__type_name(svmx_type type) {
    return (size_t)type < SVMX__COUNT(types) ? types[type].name : NULL;
}

size_t svmx__type_size(svmx_type type) {
    return (size_t)type < SVMX__COUNT(types) ? types[type].size : 0;
}

svmx_type svmx__type_named(const char *name) {
    for (size_t type = 1; type < SVMX__COUNT(types); type++)
        if (strcmp(name, types[type].opencl) == 0 || strcmp(name, types[type].long_opencl) == 0 ||
            strcasecmp(name, types[type].name) == 0) /* the prelude's svmx_u8 and so on */
            return (svmx_type)type;
    return (svmx_type)0;
}

static bool bitwise(svmx_op op) {
    return op == SVMX_XOR || op == SVMX_AND || op == SVMX_OR;
}

svmx_status svmx__rule_make(svmx_op op, svmx_type type, svmx__rule *rule) {
    if (!svmx__op_name(op))
        return SVMX__INVALID("%d is not an op", (int)op);
    if (!svmx__type_name(type))
        return SVMX__INVALID("%d is not a type", (int)type);
    if (bitwise(op) && (type == SVMX_F32 || type == SVMX_F64))
        return SVMX__INVALID("%s makes no sense on %s: bitwise ops take integers", svmx__op_name(op),
                             svmx__type_name(type));
    *rule = (svmx__rule){op, type, types[type].size, NULL};
    return SVMX_OK;
}

size_t svmx__rule_alignment(const svmx__rule *rule) {
    return rule->type ? rule->element : rule->element % 4 == 0 ? 4 : 1;
}
