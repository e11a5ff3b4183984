/*
 * Makes a share of a split launch see the whole grid, whose dimension SVMX__DIM was divided and has
 * SVMX__SIZE work-items from SVMX__OFFSET. The share's own offset tells where it lies, so one build serves
 * every share.
 */

SVMX__FUNCTION size_t svmx__global_size(uint svmx_dim) {
    return svmx_dim == SVMX__DIM ? (size_t)SVMX__SIZE : get_global_size(svmx_dim);
}

SVMX__FUNCTION size_t svmx__global_offset(uint svmx_dim) {
    return svmx_dim == SVMX__DIM ? (size_t)SVMX__OFFSET : get_global_offset(svmx_dim);
}

SVMX__FUNCTION size_t svmx__num_groups(uint svmx_dim) {
    return svmx_dim == SVMX__DIM ? (size_t)SVMX__SIZE / get_local_size(svmx_dim) : get_num_groups(svmx_dim);
}

/* PoCL 7.1 cannot link get_group_id() of a variable, which `svmx_dim` is unless this is inlined. */
SVMX__FUNCTION size_t svmx__group_id(uint svmx_dim) {
    const size_t svmx_ids[] = {get_group_id(0), get_group_id(1), get_group_id(2), 0};
    const size_t svmx_before =
        (get_global_offset(SVMX__DIM) - (size_t)SVMX__OFFSET) / get_local_size(SVMX__DIM);
    return svmx_ids[svmx_dim < 3 ? svmx_dim : 3] + (svmx_dim == SVMX__DIM ? svmx_before : 0);
}

/* Before OpenCL C 2.0 this name is the program's to define. */
#if __OPENCL_C_VERSION__ >= 200 || defined(__cplusplus)
SVMX__FUNCTION size_t svmx__global_linear_id(void) {
    size_t svmx_id = 0;
    for (uint svmx_dim = 3; svmx_dim-- > 0;)
        svmx_id =
            svmx_id * svmx__global_size(svmx_dim) + get_global_id(svmx_dim) - svmx__global_offset(svmx_dim);
    return svmx_id;
}

#undef get_global_linear_id
#define get_global_linear_id svmx__global_linear_id
#endif

/* Some drivers define these names as macros. */
#undef get_global_size
#undef get_global_offset
#undef get_num_groups
#undef get_group_id
#define get_global_size svmx__global_size
#define get_global_offset svmx__global_offset
#define get_num_groups svmx__num_groups
#define get_group_id svmx__group_id
