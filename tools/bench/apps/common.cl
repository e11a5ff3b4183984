/* What every app starts with. Each kernel has a work-item for each cell of a grid, and `height` is the number
 * of rows that its arrays hold. A kernel that takes `top` may be given arrays that start at that row of the
 * whole grid. */

/* So that every device, and every way of dividing the grid, gives the same bits. */
#pragma OPENCL FP_CONTRACT OFF

static inline size_t own_cell(uint width) {
    return get_global_id(1) * width + get_global_id(0);
}

static inline ulong cell_number(uint width, uint top) {
    return (ulong)top * width + own_cell(width);
}

/* From 0 to 1. */
static inline float noise(ulong number) {
    return (float)(uint)(scramble(number) >> 40) * 0x1p-24f;
}

/* Takes one work-group for each row. */
kernel void digest(global const uint *cells, global uint *sum, uint width, uint top) {
    const size_t y = get_global_id(1);
    uint own = 0;
    for (size_t x = get_local_id(0); x < width; x += get_local_size(0))
        own += cell_digest((top + y) * width + x, cells[y * width + x]);
    atomic_add(sum, own);
}
