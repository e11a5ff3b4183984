/* Launches the kernels of ops.cl. Elements are passed as their bits, in the low bytes of a word. */
#ifndef API_OPS_H
#define API_OPS_H

#include "common.h"

typedef struct element_type {
    const char *name;
    size_t size;
    bool is_signed, is_float;
} element_type;

extern const element_type element_types[SVMX_F64 + 1];

typedef struct updates {
    svmx_op op;
    svmx_type type;
    bool tracked;
    size_t count;
    const uint32_t *indices;
    const uint64_t *values;
} updates;

void launch_updates(rig r, unsigned device, void *range, size_t elements, updates list);

uint64_t element_get(svmx_type type, const void *array, size_t index);
void element_set(svmx_type type, void *array, size_t index, uint64_t bits);
uint64_t float_bits(svmx_type type, double value);
double float_value(svmx_type type, uint64_t bits);

#endif
