/*
 * Large ranges. One is 16 pieces of 2^shift bytes, so an element whose size is a power of two never lies in
 * two of them. SVMX_AT does not compile for any other.
 */

#define SVMX__PIECES(type, p)                                                                       \
    type p##_0, type p##_1, type p##_2, type p##_3, type p##_4, type p##_5, type p##_6, type p##_7, \
        type p##_8, type p##_9, type p##_a, type p##_b, type p##_c, type p##_d, type p##_e, type p##_f

#define SVMX_LARGE(name) SVMX__PIECES(__global void *, svmx__large_##name), svmx_u32 svmx__shift_##name

#define SVMX_PASS_LARGE(name) SVMX__PIECES(, svmx__large_##name), svmx__shift_##name

#define SVMX__OF_FOUR(a, b, c, d)                                              \
    (svmx_piece & 2 ? (svmx_piece & 1 ? svmx__large_r_##d : svmx__large_r_##c) \
                    : (svmx_piece & 1 ? svmx__large_r_##b : svmx__large_r_##a))

SVMX__FUNCTION __global void *svmx__large_at(SVMX_LARGE(r), svmx_u64 svmx_byte) {
    const svmx_u64 svmx_piece = svmx_byte >> svmx__shift_r;
    __global void *svmx_base = svmx_piece & 8
                                   ? (svmx_piece & 4 ? SVMX__OF_FOUR(c, d, e, f) : SVMX__OF_FOUR(8, 9, a, b))
                                   : (svmx_piece & 4 ? SVMX__OF_FOUR(4, 5, 6, 7) : SVMX__OF_FOUR(0, 1, 2, 3));
    return (__global svmx_u8 *)svmx_base + (svmx_byte - (svmx_piece << svmx__shift_r));
}

#ifdef __cplusplus
template <svmx_u64 svmx_size> constexpr svmx_u64 svmx__element_size() {
    _Static_assert(128 % svmx_size == 0, "svmx_element_size_must_be_a_power_of_two_up_to_128");
    return svmx_size;
}
#define SVMX__ELEMENT_SIZE(type) svmx__element_size<sizeof(type)>()
#else
#define SVMX__ELEMENT_SIZE(type)                                                                  \
    (sizeof(type) +                                                                               \
     0 * sizeof(struct {                                                                          \
         svmx_i8 svmx_element_size_must_be_a_power_of_two_up_to_128[128 % sizeof(type) ? -1 : 1]; \
     }))
#endif

#define SVMX_AT(type, name, index)                                                            \
    (*(__global type *)svmx__large_at(SVMX__PIECES(, svmx__large_##name), svmx__shift_##name, \
                                      (svmx_u64)(index)*SVMX__ELEMENT_SIZE(type)))
