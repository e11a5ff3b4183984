/*
 * Every op, on the bits of one element. This file is both C and OpenCL C, so that the host and all devices
 * reach the same bits. To add an op, give it a case here and a name in rule.c.
 */
#ifndef SVMX_MERGE_COMBINE_H
#define SVMX_MERGE_COMBINE_H

#ifdef __OPENCL_VERSION__
/* The build's options define the SVMX_ ops and types. */
#define SVMX__ALWAYS_INLINE
#define svmx__float(bits) as_float((uint)(bits))
#define svmx__float_bits(value) as_uint(value)
#define svmx__double(bits) as_double(bits)
#define svmx__double_bits(value) as_ulong(value)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define SVMX__DOUBLES
#endif
#else
#include "merge/format.h"

#include <svmx.h>

#define SVMX__ALWAYS_INLINE __attribute__((always_inline))
#define SVMX__DOUBLES
#define SVMX__PUN(from, to, value) \
    (((union {                     \
         from in;                  \
         to out;                   \
     }){value})                    \
         .out)
#define svmx__float(bits) SVMX__PUN(uint32_t, float, (uint32_t)(bits))
#define svmx__float_bits(value) SVMX__PUN(float, uint32_t, value)
#define svmx__double(bits) SVMX__PUN(uint64_t, double, bits)
#define svmx__double_bits(value) SVMX__PUN(double, uint64_t, value)
#endif

/* With `type`: some device flushes denormal floats to zero, so all must. */
#define SVMX__FLUSH 256U

static inline SVMX__ALWAYS_INLINE uint64_t svmx__flush(uint64_t bits, uint32_t type) {
    return (type & SVMX__FLUSH) && !(bits & 0x7f800000U) ? bits & 0x80000000U : bits;
}

static inline SVMX__ALWAYS_INLINE bool svmx__is_nan(uint64_t bits, uint32_t size) {
    return size == 4 ? (bits & 0x7fffffffU) > 0x7f800000U
                     : (bits & 0x7fffffffffffffffUL) > 0x7ff0000000000000UL;
}

static inline SVMX__ALWAYS_INLINE uint64_t svmx__infinity(uint32_t size) {
    return size == 4 ? 0x7f800000U : 0x7ff0000000000000UL;
}

static inline SVMX__ALWAYS_INLINE bool svmx__is_finite(uint64_t bits, uint32_t size) {
    return (bits & svmx__infinity(size)) != svmx__infinity(size);
}

/* sum + (next - start). A device without doubles is never asked to merge them. */
static inline SVMX__ALWAYS_INLINE uint64_t svmx__add_change(uint64_t sum, uint64_t next, uint64_t start,
                                                            uint32_t type, uint32_t size) {
    if (size == 4) {
        const uint64_t change =
            svmx__float_bits(svmx__float(svmx__flush(next, type)) - svmx__float(svmx__flush(start, type)));
        return svmx__flush(
            svmx__float_bits(svmx__float(svmx__flush(sum, type)) + svmx__float(svmx__flush(change, type))),
            type);
    }
#ifdef SVMX__DOUBLES
    sum = svmx__double_bits(svmx__double(sum) + (svmx__double(next) - svmx__double(start)));
#endif
    return sum;
}

/*
 * Multiplies or divides by 2^7, which makes room for the changes of 31 devices. It works on the bits, so that
 * no compiler can fuse it with a sum. What would be denormal becomes zero.
 */
static inline uint64_t svmx__scale(uint64_t bits, bool up, uint32_t size) {
    const uint64_t sign = bits & (uint64_t)1 << (8 * size - 1);
    const uint64_t exponent = bits & svmx__infinity(size);
    const uint64_t step = (uint64_t)7 << (size == 4 ? 23 : 52);
    if (!svmx__is_finite(bits, size))
        return bits;
    if (exponent <= (up ? 0 : step))
        return sign;
    if (up && exponent + step >= svmx__infinity(size))
        return sign | svmx__infinity(size);
    return up ? bits + step : bits - step;
}

/*
 * Rounds as if exponents had no upper limit. While the sum is too large, the result is infinite and `excess`
 * has the sum scaled down, so that a later device can bring it back; else `excess` is 0. Processors differ in
 * the NaN that a sum gives, so it is always the same quiet one.
 */
static inline SVMX__ALWAYS_INLINE uint64_t svmx__float_sum(uint64_t sum, uint64_t *excess, uint64_t next,
                                                           uint64_t start, uint32_t type, uint32_t size) {
    const uint64_t plain = svmx__add_change(sum, next, start, type, size);
    if (svmx__is_finite(plain, size))
        return plain;
    const uint64_t scaled =
        svmx__add_change(*excess ? *excess : svmx__scale(sum, false, size), svmx__scale(next, false, size),
                         svmx__scale(start, false, size), type, size);
    sum = svmx__scale(scaled, true, size);
    *excess = svmx__is_finite(scaled, size) && !svmx__is_finite(sum, size) ? scaled : 0;
    return !svmx__is_nan(sum, size) ? sum : size == 4 ? 0x7fc00000U : 0x7ff8000000000000UL;
}

/* An unsigned number that sorts as the element does, with -0.0 below +0.0. */
static inline SVMX__ALWAYS_INLINE uint64_t svmx__sort_key(uint64_t bits, uint32_t type, uint32_t size) {
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    if (type == SVMX_F32 || type == SVMX_F64)
        return bits & sign ? ~bits & (sign - 1) : bits | sign;
    return type == SVMX_I8 || type == SVMX_I16 || type == SVMX_I32 || type == SVMX_I64 ? bits ^ sign : bits;
}

/*
 * Adds a device's changed value `next` to `sum`, the result for the devices before it. All three values are
 * zero-extended from `size` bytes, and the caller cuts the result down again. `excess` starts as 0, and goes
 * from each call for an element to the next.
 */
static inline SVMX__ALWAYS_INLINE uint64_t svmx__accumulate(uint64_t sum, uint64_t *excess, uint64_t next,
                                                            uint64_t start, uint32_t op,
                                                            uint32_t type_and_flush, uint32_t size) {
    const uint32_t type = type_and_flush & ~SVMX__FLUSH;
    const bool floating = size >= 4 && (type == SVMX_F32 || type == SVMX_F64);
    if (sum == start)
        return next;
    switch (op) {
    case SVMX_ADD:
        return floating ? svmx__float_sum(sum, excess, next, start, type_and_flush, size)
                        : sum + next - start;
    case SVMX_XOR:
        return sum ^ next ^ start;
    case SVMX_AND:
        return sum & next;
    case SVMX_OR:
        return sum | next;
    case SVMX_MIN:
    case SVMX_MAX:
        if (floating && (svmx__is_nan(sum, size) || svmx__is_nan(next, size)))
            return svmx__is_nan(next, size) ? sum : next;
        return (svmx__sort_key(next, type, size) < svmx__sort_key(sum, type, size)) == (op == SVMX_MIN) ? next
                                                                                                        : sum;
    default: /* a store: the lowest device wins */
        return sum;
    }
}

/* For a caller that keeps no excess. It must not add to a float sum that is infinite. */
static inline SVMX__ALWAYS_INLINE uint64_t svmx__combine(uint64_t sum, uint64_t next, uint64_t start,
                                                         uint32_t op, uint32_t type_and_flush,
                                                         uint32_t size) {
    uint64_t excess = 0;
    return svmx__accumulate(sum, &excess, next, start, op, type_and_flush, size);
}

#endif
