/* Each kernel adds an amount to the first word of its item's row, by way of one feature of the language. */
#define ROW 1024
#define WORD (get_global_id(0) * ROW)

typedef struct {
    char tag;
    ulong wide;
    short parts[3];
} record;

struct bare {
    uint amount;
};

#ifdef LOCAL_ARRAY
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void
with_local_array(global uint *restrict to, const global uint *restrict from) {
    local uint shared[4];
    shared[3 - get_local_id(0)] = from[WORD];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[WORD] += shared[3 - get_local_id(0)];
}
#else
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void with_local_argument(global uint *to,
                                                                               local uint *shared) {
    shared[get_local_id(0)] = get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    to[WORD] += shared[3 - get_local_id(0)];
}

kernel void with_values(char small, global uint *to, record r, struct bare b, uint3 three, float4 four,
                        unsigned short last) {
    to[WORD] += small + r.tag + (uint)(r.wide >> 32) + r.parts[2] + b.amount + three.z + (uint)four.w + last;
}

kernel void with_pointers(volatile global void *to, global const uint4 *vectors, global record *none,
                          constant uint *table) {
    ((volatile global uint *)to)[WORD] += vectors[WORD / 4].x + (none ? 1000 : 0) + table[1];
}

kernel void with_constant_rows(global uint *to, constant uint *each) {
    to[WORD] += each[get_global_id(0)];
}

#ifdef __IMAGE_SUPPORT__
kernel void with_image(read_only image2d_t image, sampler_t sampler, global uint *to) {
    to[WORD] += read_imageui(image, sampler, (int2)(7, 0)).x;
}
#endif
#endif
