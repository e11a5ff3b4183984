/*
 * Makes a share of a split launch see the whole grid, which has SVMX__DIMS dimensions, of which SVMX__DIM was
 * divided. The share runs in three dimensions. Its offset in SVMX__DIM tells where it lies. The other two
 * offsets carry the top of that one, if it is large, and the low bits of SVMX__SIZE and of SVMX__OFFSET_0 to
 * 2, as whole.c has laid them out. So one build serves every share of every grid.
 */

/*
 * On a small grid, PoCL tells its optimiser that offsets have 16 bits, and would then lose the rest. So they
 * get a 0 added that it knows nothing about.
 */
#define SVMX__GIVEN(dim) (get_global_offset(dim) + (get_group_id(0) & (size_t)((long)get_group_id(0) >> 63)))

#define SVMX__LOW(number, bits) ((number) & ((1UL << (bits)) - 1))
#define SVMX__CARRIER(n) SVMX__LOW(SVMX__GIVEN((SVMX__DIM + (n)) % 3), SVMX__CARRIER_BITS)
#define SVMX__CARRIED (SVMX__CARRIER(1) | SVMX__CARRIER(2) << SVMX__CARRIER_BITS)
#define SVMX__NUMBER(high, shift, bits) ((size_t)((high) + SVMX__LOW(SVMX__CARRIED >> (shift), bits)))
#define SVMX__TOP (SVMX__NUMBER(0, 0, SVMX__TOP_BITS) << SVMX__CARRIER_BITS)

#define SVMX__PICK(of) (svmx_dim == 0 ? of(0) : svmx_dim == 1 ? of(1) : svmx_dim == 2 ? of(2) : 0)

SVMX__FUNCTION uint svmx__work_dim(void) {
    return SVMX__DIMS;
}

SVMX__FUNCTION size_t svmx__global_size(uint svmx_dim) {
    return svmx_dim == SVMX__DIM ? SVMX__SIZE : get_global_size(svmx_dim);
}

#define SVMX__OFFSET(dim) SVMX__OFFSET_##dim
SVMX__FUNCTION size_t svmx__global_offset(uint svmx_dim) {
    return SVMX__PICK(SVMX__OFFSET);
}

#define SVMX__ID(dim)                                       \
    ((dim) == SVMX__DIM    ? get_global_id(dim) + SVMX__TOP \
     : (dim) >= SVMX__DIMS ? 0                              \
                           : get_global_id(dim) - get_global_offset(dim) + SVMX__OFFSET_##dim)
SVMX__FUNCTION size_t svmx__global_id(uint svmx_dim) {
    return SVMX__PICK(SVMX__ID);
}

SVMX__FUNCTION size_t svmx__num_groups(uint svmx_dim) {
    return svmx_dim == SVMX__DIM ? SVMX__SIZE / get_local_size(SVMX__DIM) : get_num_groups(svmx_dim);
}

/* PoCL 7.1 cannot link get_group_id() of a variable, which a choice among three calls would become. */
SVMX__FUNCTION size_t svmx__group_id(uint svmx_dim) {
    const size_t svmx_ids[] = {get_group_id(0), get_group_id(1), get_group_id(2), 0};
    const size_t svmx_before =
        (SVMX__GIVEN(SVMX__DIM) + SVMX__TOP - svmx__global_offset(SVMX__DIM)) / get_local_size(SVMX__DIM);
    return svmx_ids[svmx_dim < 3 ? svmx_dim : 3] + (svmx_dim == SVMX__DIM ? svmx_before : 0);
}

/* Before OpenCL C 2.0 this name is the program's to define. */
#if __OPENCL_C_VERSION__ >= 200 || defined(__cplusplus)
SVMX__FUNCTION size_t svmx__global_linear_id(void) {
    size_t svmx_id = 0;
    for (uint svmx_dim = SVMX__DIMS; svmx_dim-- > 0;)
        svmx_id =
            svmx_id * svmx__global_size(svmx_dim) + svmx__global_id(svmx_dim) - svmx__global_offset(svmx_dim);
    return svmx_id;
}

#undef get_global_linear_id
#define get_global_linear_id svmx__global_linear_id
#endif

/* Some drivers define these names as macros. */
#undef get_work_dim
#undef get_global_id
#undef get_global_size
#undef get_global_offset
#undef get_num_groups
#undef get_group_id
#define get_work_dim svmx__work_dim
#define get_global_id svmx__global_id
#define get_global_size svmx__global_size
#define get_global_offset svmx__global_offset

/* Where devices have different local sizes, a source that counts work-groups must not compile. */
#if SVMX__UNEVEN
#define get_num_groups (svmx__local_sizes_differ)
#define get_group_id (svmx__local_sizes_differ)
#else
#define get_num_groups svmx__num_groups
#define get_group_id svmx__group_id
#endif
