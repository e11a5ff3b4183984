/*
 * svmx_atomic_OP_T(pointer, value), for every op and type that svmx merges and the device can do. OpenCL
 * C 1.2 has no atomics on bytes, shorts or floats, so those swap the word that holds the element.
 */

/* OpenCL C 1.1 has no static functions. */
#if __OPENCL_C_VERSION__ >= 120 || defined(__cplusplus)
#define SVMX__FUNCTION static __inline__ __attribute__((__unused__))
#else
#define SVMX__FUNCTION __inline__ __attribute__((__always_inline__))
#endif

/* In 1.1 the pragma also decides whether 0.1 is a double, so it is the program's. Newer compilers have the
 * type without it. */
#if defined(cl_khr_fp64) && (__OPENCL_C_VERSION__ >= 120 || defined(__cplusplus))
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define SVMX_HAS_F64 1
#elif defined(cl_khr_fp64) && __clang_major__ >= 14
#define SVMX_HAS_F64 1
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define SVMX_HAS_INT64_ATOMICS 1
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

typedef uchar svmx_u8;
typedef char svmx_i8;
typedef ushort svmx_u16;
typedef short svmx_i16;
typedef uint svmx_u32;
typedef int svmx_i32;
typedef ulong svmx_u64;
typedef long svmx_i64;
typedef float svmx_f32;
#ifdef SVMX_HAS_F64
typedef double svmx_f64;
#endif

/* A suffix such as u32 may be a macro of the user's. So a macro that takes one pastes it, and never passes it
 * on. */
#define SVMX__ATOMIC(name, type) SVMX__FUNCTION void name(volatile __global type *svmx_p, type svmx_v)

#define SVMX__NATIVE(name, type, call) \
    SVMX__ATOMIC(name, type) {         \
        call(svmx_p, svmx_v);          \
    }

#define SVMX__STORE(suffix)                                   \
    SVMX__ATOMIC(svmx_atomic_store_##suffix, svmx_##suffix) { \
        *svmx_p = svmx_v;                                     \
    }

#ifdef SVMX__NO_PLAIN_GUESS
#define SVMX__GUESS(pointer, word, swap) swap(pointer, (word)0, (word)0)
#else
#define SVMX__GUESS(pointer, word, swap) *(pointer)
#endif

/* `next` is the new word, as an expression of `svmx_old`. */
#define SVMX__BY_SWAP(name, type, word, swap, next)                                                    \
    SVMX__ATOMIC(name, type) {                                                                         \
        volatile __global word *svmx_word = (volatile __global word *)svmx_p;                          \
        for (word svmx_old = SVMX__GUESS(svmx_word, word, swap), svmx_seen;; svmx_old = svmx_seen) {   \
            const word svmx_new = next;                                                                \
            if (svmx_new == svmx_old || (svmx_seen = swap(svmx_word, svmx_old, svmx_new)) == svmx_old) \
                return;                                                                                \
        }                                                                                              \
    }

/* `next` is an expression of the old value, `svmx_x`. */
#define SVMX__IN_WORD(name, type, next)                                                                  \
    SVMX__ATOMIC(name, type) {                                                                           \
        const uint svmx_byte = (size_t)svmx_p % 4;                                                       \
        const uint svmx_mask = ((1u << 8 * sizeof(type)) - 1) << 8 * svmx_byte;                          \
        volatile __global uint *svmx_word =                                                              \
            (volatile __global uint *)((volatile __global uchar *)svmx_p - svmx_byte);                   \
        for (uint svmx_old = atomic_or(svmx_word, 0u), svmx_seen;; svmx_old = svmx_seen) {               \
            const type svmx_x = (type)(svmx_old >> 8 * svmx_byte);                                       \
            const uint svmx_new = (svmx_old & ~svmx_mask) | ((uint)(next) << 8 * svmx_byte & svmx_mask); \
            if (svmx_new == svmx_old ||                                                                  \
                (svmx_seen = atomic_cmpxchg(svmx_word, svmx_old, svmx_new)) == svmx_old)                 \
                return;                                                                                  \
        }                                                                                                \
    }

#define SVMX__NARROW(suffix)                                                                  \
    SVMX__IN_WORD(svmx_atomic_add_##suffix, svmx_##suffix, svmx_x + svmx_v)                   \
    SVMX__IN_WORD(svmx_atomic_xor_##suffix, svmx_##suffix, svmx_x ^ svmx_v)                   \
    SVMX__IN_WORD(svmx_atomic_and_##suffix, svmx_##suffix, svmx_x &svmx_v)                    \
    SVMX__IN_WORD(svmx_atomic_or_##suffix, svmx_##suffix, svmx_x | svmx_v)                    \
    SVMX__IN_WORD(svmx_atomic_min_##suffix, svmx_##suffix, svmx_v < svmx_x ? svmx_v : svmx_x) \
    SVMX__IN_WORD(svmx_atomic_max_##suffix, svmx_##suffix, svmx_v > svmx_x ? svmx_v : svmx_x)

#define SVMX__INTEGER(suffix, prefix)                                   \
    SVMX__NATIVE(svmx_atomic_add_##suffix, svmx_##suffix, prefix##_add) \
    SVMX__NATIVE(svmx_atomic_xor_##suffix, svmx_##suffix, prefix##_xor) \
    SVMX__NATIVE(svmx_atomic_and_##suffix, svmx_##suffix, prefix##_and) \
    SVMX__NATIVE(svmx_atomic_or_##suffix, svmx_##suffix, prefix##_or)   \
    SVMX__NATIVE(svmx_atomic_min_##suffix, svmx_##suffix, prefix##_min) \
    SVMX__NATIVE(svmx_atomic_max_##suffix, svmx_##suffix, prefix##_max)

/* Min and max ignore NaN, and put -0.0 below +0.0. They work on the bits, so no build option changes that. */
#define SVMX__FLOATING(suffix, type, word, integer, swap, infinity)                                        \
    SVMX__FUNCTION word svmx__best_##suffix(word svmx_a, word svmx_b, int svmx_less) {                     \
        const word svmx_abs = ~(word)0 >> 1;                                                               \
        const integer svmx_i = (integer)svmx_a, svmx_j = (integer)svmx_b;                                  \
        if ((svmx_a & svmx_abs) > infinity || (svmx_b & svmx_abs) > infinity)                              \
            return (svmx_a & svmx_abs) <= infinity ? svmx_a : svmx_b;                                      \
        return ((svmx_i & svmx_j) < 0 ? svmx_i > svmx_j : svmx_i < svmx_j) == svmx_less ? svmx_a : svmx_b; \
    }                                                                                                      \
    SVMX__BY_SWAP(svmx_atomic_add_##suffix, type, word, swap, as_##word(as_##type(svmx_old) + svmx_v))     \
    SVMX__BY_SWAP(svmx_atomic_min_##suffix, type, word, swap,                                              \
                  svmx__best_##suffix(as_##word(svmx_v), svmx_old, 1))                                     \
    SVMX__BY_SWAP(svmx_atomic_max_##suffix, type, word, swap,                                              \
                  svmx__best_##suffix(as_##word(svmx_v), svmx_old, 0))

SVMX__NARROW(u8)
SVMX__NARROW(i8)
SVMX__NARROW(u16)
SVMX__NARROW(i16)
SVMX__INTEGER(u32, atomic)
SVMX__INTEGER(i32, atomic)
SVMX__FLOATING(f32, float, uint, int, atomic_cmpxchg, 0x7f800000u)
SVMX__STORE(u8)
SVMX__STORE(i8)
SVMX__STORE(u16)
SVMX__STORE(i16)
SVMX__STORE(u32)
SVMX__STORE(i32)
SVMX__STORE(u64)
SVMX__STORE(i64)
SVMX__STORE(f32)

#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
SVMX__INTEGER(u64, atom)
SVMX__INTEGER(i64, atom)
#else
/* A bitwise op takes its two halves one at a time. */
#define SVMX__BY_HALVES(name, type, call)                                        \
    SVMX__ATOMIC(name, type) {                                                   \
        call((volatile __global uint *)svmx_p, (uint)svmx_v);                    \
        call((volatile __global uint *)svmx_p + 1, (uint)((ulong)svmx_v >> 32)); \
    }
#define SVMX__LONG_BITWISE(suffix)                                       \
    SVMX__BY_HALVES(svmx_atomic_xor_##suffix, svmx_##suffix, atomic_xor) \
    SVMX__BY_HALVES(svmx_atomic_and_##suffix, svmx_##suffix, atomic_and) \
    SVMX__BY_HALVES(svmx_atomic_or_##suffix, svmx_##suffix, atomic_or)
SVMX__LONG_BITWISE(u64)
SVMX__LONG_BITWISE(i64)
#ifdef cl_khr_int64_base_atomics
#define SVMX__LONG_ARITHMETIC(suffix)                                           \
    SVMX__NATIVE(svmx_atomic_add_##suffix, svmx_##suffix, atom_add)             \
    SVMX__BY_SWAP(svmx_atomic_min_##suffix, svmx_##suffix, ulong, atom_cmpxchg, \
                  svmx_v < (svmx_##suffix)svmx_old ? (ulong)svmx_v : svmx_old)  \
    SVMX__BY_SWAP(svmx_atomic_max_##suffix, svmx_##suffix, ulong, atom_cmpxchg, \
                  svmx_v > (svmx_##suffix)svmx_old ? (ulong)svmx_v : svmx_old)
SVMX__LONG_ARITHMETIC(u64)
SVMX__LONG_ARITHMETIC(i64)
#endif
#endif

SVMX__FUNCTION uint svmx__bits_f32(float svmx_v) {
    return as_uint(svmx_v);
}

#ifdef SVMX_HAS_F64
SVMX__FUNCTION ulong svmx__bits_f64(double svmx_v) {
    return as_ulong(svmx_v);
}
SVMX__STORE(f64)
#ifdef SVMX_HAS_INT64_ATOMICS
SVMX__FLOATING(f64, double, ulong, long, atom_cmpxchg, 0x7ff0000000000000ul)
#endif
#endif

/* PoCL defines min and max as macros, which expand if a kernel passes the op through a macro of its own. */
#ifdef min
#define svmx_atomic__cl_min_u8 svmx_atomic_min_u8
#define svmx_atomic__cl_min_i8 svmx_atomic_min_i8
#define svmx_atomic__cl_min_u16 svmx_atomic_min_u16
#define svmx_atomic__cl_min_i16 svmx_atomic_min_i16
#define svmx_atomic__cl_min_u32 svmx_atomic_min_u32
#define svmx_atomic__cl_min_i32 svmx_atomic_min_i32
#define svmx_atomic__cl_min_u64 svmx_atomic_min_u64
#define svmx_atomic__cl_min_i64 svmx_atomic_min_i64
#define svmx_atomic__cl_min_f32 svmx_atomic_min_f32
#define svmx_atomic__cl_min_f64 svmx_atomic_min_f64
#define svmx_atomic__cl_max_u8 svmx_atomic_max_u8
#define svmx_atomic__cl_max_i8 svmx_atomic_max_i8
#define svmx_atomic__cl_max_u16 svmx_atomic_max_u16
#define svmx_atomic__cl_max_i16 svmx_atomic_max_i16
#define svmx_atomic__cl_max_u32 svmx_atomic_max_u32
#define svmx_atomic__cl_max_i32 svmx_atomic_max_i32
#define svmx_atomic__cl_max_u64 svmx_atomic_max_u64
#define svmx_atomic__cl_max_i64 svmx_atomic_max_i64
#define svmx_atomic__cl_max_f32 svmx_atomic_max_f32
#define svmx_atomic__cl_max_f64 svmx_atomic_max_f64
#endif
