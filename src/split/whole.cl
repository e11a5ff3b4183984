/*
 * Makes a share of a split launch see the whole grid, whose dimension SVMX__DIM was divided and has
 * SVMX__SIZE work-items from SVMX__OFFSET. The share's own offset tells where it lies, so one build serves
 * every share.
 */

static inline __attribute__((unused)) size_t svmx__global_size(uint dim) {
    return dim == SVMX__DIM ? (size_t)SVMX__SIZE : get_global_size(dim);
}

static inline __attribute__((unused)) size_t svmx__global_offset(uint dim) {
    return dim == SVMX__DIM ? (size_t)SVMX__OFFSET : get_global_offset(dim);
}

static inline __attribute__((unused)) size_t svmx__num_groups(uint dim) {
    return dim == SVMX__DIM ? (size_t)SVMX__SIZE / get_local_size(dim) : get_num_groups(dim);
}

/* PoCL 7.1 cannot link get_group_id() of a variable, which `dim` is unless this is inlined. */
static inline __attribute__((unused)) size_t svmx__group_id(uint dim) {
    const size_t ids[] = {get_group_id(0), get_group_id(1), get_group_id(2), 0};
    const size_t before = (get_global_offset(SVMX__DIM) - (size_t)SVMX__OFFSET) / get_local_size(SVMX__DIM);
    return ids[dim < 3 ? dim : 3] + (dim == SVMX__DIM ? before : 0);
}

/* Before OpenCL C 2.0 this name is the program's to define. */
#if __OPENCL_C_VERSION__ >= 200 || defined(__OPENCL_CPP_VERSION__)
static inline __attribute__((unused)) size_t svmx__global_linear_id(void) {
    size_t id = 0;
    for (uint dim = 3; dim-- > 0;)
        id = id * svmx__global_size(dim) + get_global_id(dim) - svmx__global_offset(dim);
    return id;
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
