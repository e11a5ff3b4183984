/*
 * svmx_atomic_OP_T(pointer, value), for every op and type that svmx merges and the device can do. OpenCL
 * C 1.2 has no atomics on bytes, shorts or floats, so those swap the word that holds the element.
 */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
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

/* The names are pasted by each user of this, because drivers define min and max as macros. */
#define SVMX__ATOMIC(name, type) \
    static inline __attribute__((unused)) void svmx_atomic_##name(volatile global type *svmx_p, type svmx_v)

#define SVMX__NATIVE(name, type, call) \
    SVMX__ATOMIC(name, type) {         \
        call(svmx_p, svmx_v);          \
    }

#define SVMX__STORE(suffix, type)        \
    SVMX__ATOMIC(store_##suffix, type) { \
        *svmx_p = svmx_v;                \
    }

#ifdef SVMX__NO_PLAIN_GUESS
#define SVMX__GUESS(pointer, word, swap) swap(pointer, (word)0, (word)0)
#else
#define SVMX__GUESS(pointer, word, swap) *(pointer)
#endif

/* `next` is an expression of the old value, `svmx_x`. */
#define SVMX__BY_SWAP(name, type, word, swap, next)                                                    \
    SVMX__ATOMIC(name, type) {                                                                         \
        volatile global word *svmx_word = (volatile global word *)svmx_p;                              \
        for (word svmx_old = SVMX__GUESS(svmx_word, word, swap), svmx_seen;; svmx_old = svmx_seen) {   \
            const type svmx_x = as_##type(svmx_old);                                                   \
            const word svmx_new = as_##word((type)(next));                                             \
            if (svmx_new == svmx_old || (svmx_seen = swap(svmx_word, svmx_old, svmx_new)) == svmx_old) \
                return;                                                                                \
        }                                                                                              \
    }

#define SVMX__IN_WORD(name, type, next)                                                                  \
    SVMX__ATOMIC(name, type) {                                                                           \
        const uint svmx_byte = (size_t)svmx_p % 4;                                                       \
        const uint svmx_mask = ((1u << 8 * sizeof(type)) - 1) << 8 * svmx_byte;                          \
        volatile global uint *svmx_word =                                                                \
            (volatile global uint *)((volatile global uchar *)svmx_p - svmx_byte);                       \
        for (uint svmx_old = atomic_or(svmx_word, 0u), svmx_seen;; svmx_old = svmx_seen) {               \
            const type svmx_x = (type)(svmx_old >> 8 * svmx_byte);                                       \
            const uint svmx_new = (svmx_old & ~svmx_mask) | ((uint)(next) << 8 * svmx_byte & svmx_mask); \
            if (svmx_new == svmx_old ||                                                                  \
                (svmx_seen = atomic_cmpxchg(svmx_word, svmx_old, svmx_new)) == svmx_old)                 \
                return;                                                                                  \
        }                                                                                                \
    }

#define SVMX__NARROW(suffix, type)                                       \
    SVMX__IN_WORD(add_##suffix, type, svmx_x + svmx_v)                   \
    SVMX__IN_WORD(xor_##suffix, type, svmx_x ^ svmx_v)                   \
    SVMX__IN_WORD(and_##suffix, type, svmx_x &svmx_v)                    \
    SVMX__IN_WORD(or_##suffix, type, svmx_x | svmx_v)                    \
    SVMX__IN_WORD(min_##suffix, type, svmx_v < svmx_x ? svmx_v : svmx_x) \
    SVMX__IN_WORD(max_##suffix, type, svmx_v > svmx_x ? svmx_v : svmx_x) \
    SVMX__STORE(suffix, type)

#define SVMX__BITWISE(suffix, type, prefix)        \
    SVMX__NATIVE(xor_##suffix, type, prefix##_xor) \
    SVMX__NATIVE(and_##suffix, type, prefix##_and) \
    SVMX__NATIVE(or_##suffix, type, prefix##_or)

#define SVMX__INTEGER(suffix, type, prefix)        \
    SVMX__BITWISE(suffix, type, prefix)            \
    SVMX__NATIVE(add_##suffix, type, prefix##_add) \
    SVMX__NATIVE(min_##suffix, type, prefix##_min) \
    SVMX__NATIVE(max_##suffix, type, prefix##_max) \
    SVMX__STORE(suffix, type)

/* Min and max ignore NaN, and put -0.0 below +0.0. They work on the bits, so no build option changes that. */
#define SVMX__FLOATING(suffix, type, word, integer, swap, infinity)                                   \
    static inline                                                                                     \
        __attribute__((unused)) bool svmx__beats_##suffix(type svmx_a, type svmx_b, bool svmx_less) { \
        const word svmx_abs = ~(word)0 >> 1;                                                          \
        const integer svmx_i = as_##integer(svmx_a), svmx_j = as_##integer(svmx_b);                   \
        if ((as_##word(svmx_a) & svmx_abs) > infinity || (as_##word(svmx_b) & svmx_abs) > infinity)   \
            return (as_##word(svmx_a) & svmx_abs) <= infinity;                                        \
        return ((svmx_i & svmx_j) < 0 ? svmx_i > svmx_j : svmx_i < svmx_j) == svmx_less;              \
    }                                                                                                 \
    SVMX__BY_SWAP(add_##suffix, type, word, swap, svmx_x + svmx_v)                                    \
    SVMX__BY_SWAP(min_##suffix, type, word, swap,                                                     \
                  svmx__beats_##suffix(svmx_v, svmx_x, true) ? svmx_v : svmx_x)                       \
    SVMX__BY_SWAP(max_##suffix, type, word, swap,                                                     \
                  svmx__beats_##suffix(svmx_v, svmx_x, false) ? svmx_v : svmx_x)

SVMX__NARROW(u8, uchar)
SVMX__NARROW(i8, char)
SVMX__NARROW(u16, ushort)
SVMX__NARROW(i16, short)
SVMX__INTEGER(u32, uint, atomic)
SVMX__INTEGER(i32, int, atomic)
SVMX__FLOATING(f32, float, uint, int, atomic_cmpxchg, 0x7f800000u)
SVMX__STORE(f32, float)

#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
SVMX__INTEGER(u64, ulong, atom)
SVMX__INTEGER(i64, long, atom)
#else
/* A bitwise op takes its two halves one at a time. */
#define SVMX__BY_HALVES(name, type, call)                                      \
    SVMX__ATOMIC(name, type) {                                                 \
        call((volatile global uint *)svmx_p, (uint)svmx_v);                    \
        call((volatile global uint *)svmx_p + 1, (uint)((ulong)svmx_v >> 32)); \
    }
#ifdef cl_khr_int64_base_atomics
#define SVMX__LONG_ARITHMETIC(suffix, type)                                                   \
    SVMX__NATIVE(add_##suffix, type, atom_add)                                                \
    SVMX__BY_SWAP(min_##suffix, type, ulong, atom_cmpxchg, svmx_v < svmx_x ? svmx_v : svmx_x) \
    SVMX__BY_SWAP(max_##suffix, type, ulong, atom_cmpxchg, svmx_v > svmx_x ? svmx_v : svmx_x)
#else
#define SVMX__LONG_ARITHMETIC(suffix, type)
#endif
#define SVMX__LONG(suffix, type)                    \
    SVMX__BY_HALVES(xor_##suffix, type, atomic_xor) \
    SVMX__BY_HALVES(and_##suffix, type, atomic_and) \
    SVMX__BY_HALVES(or_##suffix, type, atomic_or)   \
    SVMX__LONG_ARITHMETIC(suffix, type)             \
    SVMX__STORE(suffix, type)
SVMX__LONG(u64, ulong)
SVMX__LONG(i64, long)
#endif

#ifdef SVMX_HAS_F64
SVMX__STORE(f64, double)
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
