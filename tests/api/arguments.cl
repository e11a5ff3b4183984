#ifndef TAG
#define TAG 0
#endif

typedef struct {
    uint a;
    ulong b;
} both;

kernel void tell(global uint *out, global const uint *maybe, both value) {
    if (get_global_id(0) == 0) {
        out[0] = maybe == 0;
        out[1] = value.a + (uint)(value.b >> 32);
        out[2] = get_local_size(0);
        out[3] = TAG;
    }
}

/* Reverses each group's words through local memory, and passes them through scratch. */
kernel __attribute__((reqd_work_group_size(16, 1, 1))) void reverse(constant uint *in, global uint *out,
                                                                    local uint *tile, global uint *scratch) {
    tile[15 - get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[get_global_id(0)] = tile[get_local_id(0)];
    out[get_global_id(0)] = scratch[get_global_id(0)];
}

kernel void ids(global uint *out) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    size_t i = ((z - get_global_offset(2)) * 3 + y - get_global_offset(1)) * 4 + x - get_global_offset(0);
    out[i] = 10000 * z + 100 * y + x;
}

void add_and_load(SVMX_TRACKED(u32, table), global uint *seen, uint i) {
    SVMX_UPDATE(add, u32, table, i, 5);
    seen[get_global_id(0)] = SVMX_LOAD(u32, table, i);
}

kernel void through_a_helper(SVMX_TRACKED(u32, table), global uint *seen, uint first) {
    add_and_load(SVMX_PASS(table), seen, first + 2 * get_global_id(0));
}

#ifdef __IMAGE_SUPPORT__
/* The column is one too far, so the sampler decides what the last one reads. */
kernel void sample(read_only image2d_t image, sampler_t sampler, global uint *out) {
    int i = get_global_id(0);
    out[i] = read_imageui(image, sampler, (int2)(i % 8 + 1, i / 8)).x;
}
#endif
