/* For each type, a kernel that makes a list of updates, and one that tracks them. `op` is an svmx_op. */

#define PLAIN(op, T, table, index, value) svmx_atomic_##op##_##T(&table[index], value)

/* clang-format off */
#define ARITHMETIC(DO, T) \
    if (op == 1) DO(add, T, table, index[i], value[i]); \
    if (op == 5) DO(min, T, table, index[i], value[i]); \
    if (op == 6) DO(max, T, table, index[i], value[i]);
#define BITWISE(DO, T) \
    if (op == 2) DO(xor, T, table, index[i], value[i]); \
    if (op == 3) DO(and, T, table, index[i], value[i]); \
    if (op == 4) DO(or, T, table, index[i], value[i]);
#define INTEGER(DO, T) ARITHMETIC(DO, T) BITWISE(DO, T)
#define NOTHING(DO, T)

#define KERNELS(T, TYPE, OPS) \
    kernel void plain_##T(global TYPE *table, global const uint *index, global const TYPE *value, \
                          uint n, uint op) { \
        for (EACH(i, n)) { \
            OPS(PLAIN, T) \
            if (op >= 7) PLAIN(store, T, table, index[i], value[i]); \
        } \
    } \
    kernel void tracked_##T(SVMX_TRACKED(T, table), global const uint *index, global const TYPE *value, \
                            uint n, uint op) { \
        for (EACH(i, n)) { \
            OPS(SVMX_UPDATE, T) \
            if (op >= 7) SVMX_UPDATE(store, T, table, index[i], value[i]); \
        } \
    }

#ifdef SVMX_HAS_INT64_ATOMICS
#define LONG_OPS INTEGER
#define DOUBLE_OPS ARITHMETIC
#else
#define LONG_OPS BITWISE
#define DOUBLE_OPS NOTHING
#endif

KERNELS(u8, uchar, INTEGER)
KERNELS(i8, char, INTEGER)
KERNELS(u16, ushort, INTEGER)
KERNELS(i16, short, INTEGER)
KERNELS(u32, uint, INTEGER)
KERNELS(i32, int, INTEGER)
KERNELS(u64, ulong, LONG_OPS)
KERNELS(i64, long, LONG_OPS)
KERNELS(f32, float, ARITHMETIC)
#ifdef SVMX_HAS_F64
KERNELS(f64, double, DOUBLE_OPS)
#endif
/* clang-format on */
