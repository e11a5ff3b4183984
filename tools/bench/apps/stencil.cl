kernel void start(global float *heat, global float *next, uint width, uint top, uint rows) {
    heat[own_cell(width)] = noise(cell_number(width, top));
    next[own_cell(width)] = 0;
}

kernel void relax(global const float *in, global float *out, uint width, uint height) {
    const size_t x = get_global_id(0), y = get_global_id(1), i = own_cell(width);
    const float west = x > 0 ? in[i - 1] : 0, east = x + 1 < width ? in[i + 1] : 0;
    const float north = y > 0 ? in[i - width] : 0, south = y + 1 < height ? in[i + width] : 0;
    out[i] = 0.2f * (in[i] + west + east + north + south);
}
