/* Each cell is a vertex, with edges to four random others. The search starts at vertex 0. */

kernel void start(global uint *levels, global uint4 *edges, uint width, uint top, uint rows) {
    const ulong n = cell_number(width, top);
    const uint4 random = (uint4)(as_uint2(scramble(2 * n)), as_uint2(scramble(2 * n + 1)));
    edges[own_cell(width)] = mul_hi(random, (uint4)(width * rows));
    levels[own_cell(width)] = n == 0 ? 0 : UINT_MAX;
}

static inline void mark(global uint *marks, uint vertex) {
    atomic_or(&marks[vertex / 32], 1u << vertex % 32);
}

kernel void expand(global const uint *levels, global const uint4 *edges, global uint *marks, uint width,
                   uint level) {
    if (levels[own_cell(width)] == level) {
        const uint4 to = edges[own_cell(width)];
        mark(marks, to.x), mark(marks, to.y), mark(marks, to.z), mark(marks, to.w);
    }
}

kernel void visit(global uint *levels, global const uint *marks, global uint *found, uint width, uint top,
                  uint level) {
    local uint count;
    const size_t i = own_cell(width), n = cell_number(width, top);
    if (get_local_id(0) == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (marks[n / 32] >> n % 32 & 1 && levels[i] == UINT_MAX) {
        levels[i] = level + 1;
        atomic_inc(&count);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && count > 0)
        atomic_add(found, count);
}
