/*
 * Gives every atomic the scope of all devices. It comes first in each program, and needs OpenCL C 2.0. Its
 * names follow the rule in prelude.c.
 */

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

/* Intel's compiler takes these for ints in C++. */
#define SVMX__SCOPE (memory_scope) memory_scope_all_svm_devices
#define SVMX__RELAXED (memory_order) memory_order_relaxed
#define SVMX__SEQ_CST (memory_order) memory_order_seq_cst

/*
 * The 2.0 atomics have the device's scope unless they name another. Each becomes a call of the driver's own
 * function with that last argument replaced, so it takes every type and address space that the driver does.
 * PoCL renames its functions by macros. On a driver that did so in another way, this file would not build.
 */
#ifdef atomic_fetch_add_explicit
#define SVMX__WIDE(name, ...) _cl_##name(__VA_ARGS__, SVMX__SCOPE)
#else
#define SVMX__WIDE(name, ...) name(__VA_ARGS__, SVMX__SCOPE)
#endif
#define SVMX__TWO(p, order, ...) p, order
#define SVMX__THREE(p, v, order, ...) p, v, order
#define SVMX__FIVE(p, expected, v, success, failure, ...) p, expected, v, success, failure

#undef atomic_load
#undef atomic_load_explicit
#define atomic_load(...) atomic_load_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_load_explicit(...) SVMX__WIDE(atomic_load_explicit, SVMX__TWO(__VA_ARGS__, 0))
#undef atomic_flag_test_and_set
#undef atomic_flag_test_and_set_explicit
#define atomic_flag_test_and_set(...) atomic_flag_test_and_set_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_flag_test_and_set_explicit(...) \
    SVMX__WIDE(atomic_flag_test_and_set_explicit, SVMX__TWO(__VA_ARGS__, 0))
#undef atomic_flag_clear
#undef atomic_flag_clear_explicit
#define atomic_flag_clear(...) atomic_flag_clear_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_flag_clear_explicit(...) SVMX__WIDE(atomic_flag_clear_explicit, SVMX__TWO(__VA_ARGS__, 0))
#undef atomic_fetch_add
#undef atomic_fetch_add_explicit
#define atomic_fetch_add(...) atomic_fetch_add_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_add_explicit(...) SVMX__WIDE(atomic_fetch_add_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_fetch_sub
#undef atomic_fetch_sub_explicit
#define atomic_fetch_sub(...) atomic_fetch_sub_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_sub_explicit(...) SVMX__WIDE(atomic_fetch_sub_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_fetch_min
#undef atomic_fetch_min_explicit
#define atomic_fetch_min(...) atomic_fetch_min_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_min_explicit(...) SVMX__WIDE(atomic_fetch_min_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_fetch_max
#undef atomic_fetch_max_explicit
#define atomic_fetch_max(...) atomic_fetch_max_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_max_explicit(...) SVMX__WIDE(atomic_fetch_max_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_fetch_and
#undef atomic_fetch_and_explicit
#define atomic_fetch_and(...) atomic_fetch_and_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_and_explicit(...) SVMX__WIDE(atomic_fetch_and_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_fetch_or
#undef atomic_fetch_or_explicit
#define atomic_fetch_or(...) atomic_fetch_or_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_or_explicit(...) SVMX__WIDE(atomic_fetch_or_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_fetch_xor
#undef atomic_fetch_xor_explicit
#define atomic_fetch_xor(...) atomic_fetch_xor_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_fetch_xor_explicit(...) SVMX__WIDE(atomic_fetch_xor_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_exchange
#undef atomic_exchange_explicit
#define atomic_exchange(...) atomic_exchange_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_exchange_explicit(...) SVMX__WIDE(atomic_exchange_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_store
#undef atomic_store_explicit
#define atomic_store(...) atomic_store_explicit(__VA_ARGS__, SVMX__SEQ_CST)
#define atomic_store_explicit(...) SVMX__WIDE(atomic_store_explicit, SVMX__THREE(__VA_ARGS__, 0))
#undef atomic_compare_exchange_strong
#undef atomic_compare_exchange_strong_explicit
#define atomic_compare_exchange_strong(...) \
    atomic_compare_exchange_strong_explicit(__VA_ARGS__, SVMX__SEQ_CST, SVMX__SEQ_CST)
#define atomic_compare_exchange_strong_explicit(...) \
    SVMX__WIDE(atomic_compare_exchange_strong_explicit, SVMX__FIVE(__VA_ARGS__, 0))
#undef atomic_compare_exchange_weak
#undef atomic_compare_exchange_weak_explicit
#define atomic_compare_exchange_weak(...) \
    atomic_compare_exchange_weak_explicit(__VA_ARGS__, SVMX__SEQ_CST, SVMX__SEQ_CST)
#define atomic_compare_exchange_weak_explicit(...) \
    SVMX__WIDE(atomic_compare_exchange_weak_explicit, SVMX__FIVE(__VA_ARGS__, 0))

/* The 1.x atomics promise nothing between devices, so they become the ones above. */
#define SVMX__ANY static __inline__ __attribute__((__overloadable__, __unused__))

#define SVMX__FETCH(name, call, type, space)                                        \
    SVMX__ANY type name(volatile space type *svmx_p, type svmx_v) {                 \
        return call((volatile space atomic_##type *)svmx_p, svmx_v, SVMX__RELAXED); \
    }

#define SVMX__IN_SPACE(type, space)                                                                     \
    SVMX__FETCH(svmx__add, atomic_fetch_add_explicit, type, space)                                      \
    SVMX__FETCH(svmx__sub, atomic_fetch_sub_explicit, type, space)                                      \
    SVMX__FETCH(svmx__min, atomic_fetch_min_explicit, type, space)                                      \
    SVMX__FETCH(svmx__max, atomic_fetch_max_explicit, type, space)                                      \
    SVMX__FETCH(svmx__and, atomic_fetch_and_explicit, type, space)                                      \
    SVMX__FETCH(svmx__or, atomic_fetch_or_explicit, type, space)                                        \
    SVMX__FETCH(svmx__xor, atomic_fetch_xor_explicit, type, space)                                      \
    SVMX__FETCH(svmx__xchg, atomic_exchange_explicit, type, space)                                      \
    SVMX__ANY type svmx__cmpxchg(volatile space type *svmx_p, type svmx_expected, type svmx_v) {        \
        atomic_compare_exchange_strong_explicit((volatile space atomic_##type *)svmx_p, &svmx_expected, \
                                                svmx_v, SVMX__RELAXED, SVMX__RELAXED);                  \
        return svmx_expected;                                                                           \
    }

#ifdef cl_khr_int64_base_atomics
#define SVMX__LONG_IN_SPACE(space) SVMX__IN_SPACE(long, space) SVMX__IN_SPACE(ulong, space)
#else
#define SVMX__LONG_IN_SPACE(space)
#endif

#define SVMX__ALL_IN_SPACE(space) \
    SVMX__IN_SPACE(int, space)    \
    SVMX__IN_SPACE(uint, space)   \
    SVMX__LONG_IN_SPACE(space)    \
    SVMX__FETCH(svmx__xchg, atomic_exchange_explicit, float, space)

SVMX__ALL_IN_SPACE(__global)
SVMX__ALL_IN_SPACE(__local)
#if defined(__cplusplus) && (__OPENCL_CPP_VERSION__ == 100 || defined(__opencl_c_generic_address_space))
SVMX__ALL_IN_SPACE(__generic)
#endif

#undef atomic_add
#define atomic_add svmx__add
#undef atomic_sub
#define atomic_sub svmx__sub
#undef atomic_min
#define atomic_min svmx__min
#undef atomic_max
#define atomic_max svmx__max
#undef atomic_and
#define atomic_and svmx__and
#undef atomic_or
#define atomic_or svmx__or
#undef atomic_xor
#define atomic_xor svmx__xor
#undef atomic_xchg
#define atomic_xchg svmx__xchg
#undef atomic_cmpxchg
#define atomic_cmpxchg svmx__cmpxchg
#undef atomic_inc
#define atomic_inc(p) svmx__add(p, 1)
#undef atomic_dec
#define atomic_dec(p) svmx__sub(p, 1)
#undef atom_add
#define atom_add svmx__add
#undef atom_sub
#define atom_sub svmx__sub
#undef atom_min
#define atom_min svmx__min
#undef atom_max
#define atom_max svmx__max
#undef atom_and
#define atom_and svmx__and
#undef atom_or
#define atom_or svmx__or
#undef atom_xor
#define atom_xor svmx__xor
#undef atom_xchg
#define atom_xchg svmx__xchg
#undef atom_cmpxchg
#define atom_cmpxchg svmx__cmpxchg
#undef atom_inc
#define atom_inc(p) svmx__add(p, 1)
#undef atom_dec
#define atom_dec(p) svmx__sub(p, 1)
