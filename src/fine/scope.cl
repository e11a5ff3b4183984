/* Gives every atomic on global memory the scope of all devices. It comes first in each program. */

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#define SVMX__ANY static inline __attribute__((overloadable))

#define SVMX__FETCH(name, call, type, space, scope)                                     \
    SVMX__ANY type svmx__##name(volatile space type *p, type v) {                       \
        return call((volatile space atomic_##type *)p, v, memory_order_relaxed, scope); \
    }

#define SVMX__IN_SPACE(type, space, scope)                                                          \
    SVMX__FETCH(add, atomic_fetch_add_explicit, type, space, scope)                                 \
    SVMX__FETCH(sub, atomic_fetch_sub_explicit, type, space, scope)                                 \
    SVMX__FETCH(min, atomic_fetch_min_explicit, type, space, scope)                                 \
    SVMX__FETCH(max, atomic_fetch_max_explicit, type, space, scope)                                 \
    SVMX__FETCH(and, atomic_fetch_and_explicit, type, space, scope)                                 \
    SVMX__FETCH(or, atomic_fetch_or_explicit, type, space, scope)                                   \
    SVMX__FETCH(xor, atomic_fetch_xor_explicit, type, space, scope)                                 \
    SVMX__FETCH(xchg, atomic_exchange_explicit, type, space, scope)                                 \
    SVMX__ANY type svmx__cmpxchg(volatile space type *p, type expected, type v) {                   \
        atomic_compare_exchange_strong_explicit((volatile space atomic_##type *)p, &expected, v,    \
                                                memory_order_relaxed, memory_order_relaxed, scope); \
        return expected;                                                                            \
    }

#define SVMX__SCOPED(type)                                     \
    SVMX__IN_SPACE(type, global, memory_scope_all_svm_devices) \
    SVMX__IN_SPACE(type, local, memory_scope_work_group)

SVMX__SCOPED(int)
SVMX__SCOPED(uint)
SVMX__FETCH(xchg, atomic_exchange_explicit, float, global, memory_scope_all_svm_devices)
SVMX__FETCH(xchg, atomic_exchange_explicit, float, local, memory_scope_work_group)
#ifdef cl_khr_int64_base_atomics
SVMX__SCOPED(long)
SVMX__SCOPED(ulong)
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

/*
 * The 2.0 atomics have the device's scope unless they name another. Theirs become calls with all three
 * trailing arguments. A driver that has renamed them by macros keeps the new name inside these functions.
 */
#define SVMX__WIDEN(name, type)                                                               \
    SVMX__ANY type svmx__##name(volatile global atomic_##type *p, type v, memory_order order, \
                                memory_scope scope) {                                         \
        return atomic_##name##_explicit(p, v, order, memory_scope_all_svm_devices);           \
    }                                                                                         \
    SVMX__ANY type svmx__##name(volatile local atomic_##type *p, type v, memory_order order,  \
                                memory_scope scope) {                                         \
        return atomic_##name##_explicit(p, v, order, scope);                                  \
    }

#define SVMX__WIDEN_SWAP(name, type, space, widened)                                              \
    SVMX__ANY bool svmx__##name(volatile space atomic_##type *p, private type *expected, type v,  \
                                memory_order success, memory_order failure, memory_scope scope) { \
        return atomic_##name##_explicit(p, expected, v, success, failure, widened);               \
    }

#define SVMX__WIDEN_ANY(type)                                                             \
    SVMX__WIDEN(exchange, type)                                                           \
    SVMX__WIDEN_SWAP(compare_exchange_strong, type, global, memory_scope_all_svm_devices) \
    SVMX__WIDEN_SWAP(compare_exchange_strong, type, local, scope)

#define SVMX__WIDEN_INTEGER(type) \
    SVMX__WIDEN_ANY(type)         \
    SVMX__WIDEN(fetch_add, type)  \
    SVMX__WIDEN(fetch_sub, type)  \
    SVMX__WIDEN(fetch_min, type)  \
    SVMX__WIDEN(fetch_max, type)  \
    SVMX__WIDEN(fetch_and, type)  \
    SVMX__WIDEN(fetch_or, type)   \
    SVMX__WIDEN(fetch_xor, type)

SVMX__WIDEN_INTEGER(int)
SVMX__WIDEN_INTEGER(uint)
SVMX__WIDEN_ANY(float)
#ifdef cl_khr_int64_base_atomics
SVMX__WIDEN_INTEGER(long)
SVMX__WIDEN_INTEGER(ulong)
#endif

#define SVMX__FOUR(name, p, v, order, scope, ...) svmx__##name(p, v, order, scope)
#define SVMX__SIX(p, expected, v, success, failure, scope, ...) \
    svmx__compare_exchange_strong(p, expected, v, success, failure, scope)

#undef atomic_fetch_add
#define atomic_fetch_add(p, v) svmx__fetch_add(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_add_explicit
#define atomic_fetch_add_explicit(...) SVMX__FOUR(fetch_add, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_fetch_sub
#define atomic_fetch_sub(p, v) svmx__fetch_sub(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_sub_explicit
#define atomic_fetch_sub_explicit(...) SVMX__FOUR(fetch_sub, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_fetch_min
#define atomic_fetch_min(p, v) svmx__fetch_min(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_min_explicit
#define atomic_fetch_min_explicit(...) SVMX__FOUR(fetch_min, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_fetch_max
#define atomic_fetch_max(p, v) svmx__fetch_max(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_max_explicit
#define atomic_fetch_max_explicit(...) SVMX__FOUR(fetch_max, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_fetch_and
#define atomic_fetch_and(p, v) svmx__fetch_and(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_and_explicit
#define atomic_fetch_and_explicit(...) SVMX__FOUR(fetch_and, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_fetch_or
#define atomic_fetch_or(p, v) svmx__fetch_or(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_or_explicit
#define atomic_fetch_or_explicit(...) SVMX__FOUR(fetch_or, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_fetch_xor
#define atomic_fetch_xor(p, v) svmx__fetch_xor(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_fetch_xor_explicit
#define atomic_fetch_xor_explicit(...) SVMX__FOUR(fetch_xor, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_exchange
#define atomic_exchange(p, v) svmx__exchange(p, v, memory_order_seq_cst, memory_scope_device)
#undef atomic_exchange_explicit
#define atomic_exchange_explicit(...) SVMX__FOUR(exchange, __VA_ARGS__, memory_scope_device, 0)
#undef atomic_compare_exchange_strong
#define atomic_compare_exchange_strong(p, expected, v) \
    SVMX__SIX(p, expected, v, memory_order_seq_cst, memory_order_seq_cst, memory_scope_device, 0)
#undef atomic_compare_exchange_strong_explicit
#define atomic_compare_exchange_strong_explicit(...) SVMX__SIX(__VA_ARGS__, memory_scope_device, 0)
#undef atomic_compare_exchange_weak
#define atomic_compare_exchange_weak(p, expected, v) \
    SVMX__SIX(p, expected, v, memory_order_seq_cst, memory_order_seq_cst, memory_scope_device, 0)
#undef atomic_compare_exchange_weak_explicit
#define atomic_compare_exchange_weak_explicit(...) SVMX__SIX(__VA_ARGS__, memory_scope_device, 0)
