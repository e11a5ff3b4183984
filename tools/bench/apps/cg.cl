/* The matrix is in ELLPACK form: for each row of the grid, ENTRIES runs of values, and as many of distances
 * from the diagonal. Dot products are summed in fixed point, so their order does not matter. */
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define ENTRIES 5

static inline size_t entry(uint k, uint width) {
    return (get_global_id(1) * ENTRIES + k) * width + get_global_id(0);
}

/* A Laplacian with random conductances. With p and the scalars zero, the first iteration sets p to r. */
kernel void start(global float *x, global float *r, global float *p, global float *q, global float *values,
                  global int *distances, uint width, uint top, uint rows) {
    const size_t i = own_cell(width), column = get_global_id(0), row = top + get_global_id(1);
    const ulong n = cell_number(width, top);
    const bool inside[] = {row > 0, column > 0, column + 1 < width, row + 1 < rows};
    const int distance[] = {-(int)width, -1, 1, (int)width};
    const ulong link[] = {3 * (n - width) + 2, 3 * (n - 1) + 1, 3 * n + 1, 3 * n + 2};
    float diagonal = 0;
    for (uint k = 0; k < 4; k++) {
        const float conductance = 1 + noise(link[k]);
        diagonal += conductance;
        values[entry(k, width)] = inside[k] ? -conductance : 0;
        distances[entry(k, width)] = inside[k] ? distance[k] : 0;
    }
    values[entry(4, width)] = diagonal;
    distances[entry(4, width)] = 0;
    r[i] = noise(3 * n) - 0.5f;
    x[i] = p[i] = q[i] = 0;
}

static inline void add_up(float term, local float *terms, global long *sum) {
    const uint id = get_local_id(0);
    terms[id] = term;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 16) {
        for (uint k = id + 16; k < get_local_size(0); k += 16)
            term += terms[k];
        terms[id] = term;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) {
        for (uint k = 1; k < 16; k++)
            term += terms[k];
        atom_add(sum, (long)(term * 0x1p24f));
    }
}

/* By Newton's method, since devices may round a division differently. */
static inline float ratio(long above, long below) {
    const float divisor = (float)below;
    float inverse = as_float(0x7ef311c7 - as_int(divisor));
    for (uint k = 0; k < 3; k++)
        inverse *= 2 - divisor * inverse;
    return below > 0 ? (float)above * inverse : 0;
}

kernel void multiply(global const float *values, global const int *distances, global const float *p,
                     global float *q, global long *pq, uint width) {
    local float terms[GROUP_SIZE];
    const size_t i = own_cell(width);
    float sum = 0;
    for (uint k = 0; k < ENTRIES; k++)
        sum += values[entry(k, width)] * p[i + distances[entry(k, width)]];
    q[i] = sum;
    add_up(p[i] * sum, terms, pq);
}

kernel void advance(global const float *p, global const float *q, global float *x, global float *r,
                    global const long *rr, global const long *pq, global long *next_rr, uint width) {
    local float terms[GROUP_SIZE];
    const size_t i = own_cell(width);
    const float alpha = ratio(*rr, *pq), residual = r[i] - alpha * q[i];
    x[i] += alpha * p[i];
    r[i] = residual;
    add_up(residual * residual, terms, next_rr);
}

kernel void turn(global const float *r, global float *p, global const long *rr, global const long *next_rr,
                 uint width) {
    const size_t i = own_cell(width);
    p[i] = r[i] + ratio(*next_rr, *rr) * p[i];
}
