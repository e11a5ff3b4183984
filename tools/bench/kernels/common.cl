/* The updates that every method makes, and the way that kernels walk a table. */

#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
static inline void xor_word(global ulong *word, ulong value) {
    atom_xor(word, value);
}
#else
static inline void xor_word(global ulong *word, ulong value) {
    global uint *halves = (global uint *)word;
    atomic_xor(halves, as_uint2(value).x);
    atomic_xor(halves + 1, as_uint2(value).y);
}
#endif

/* Each work-item visits SPAN words: adjacent ones on a CPU, and on a GPU ones that coalesce. */
static inline ulong walk(uint k) {
#if CPU_SHAPE
    return (ulong)get_global_id(0) * SPAN + k;
#else
    return ((ulong)get_group_id(0) * SPAN + k) * GROUP_SIZE + get_local_id(0);
#endif
}

static inline ulong update_index(bench_job job, ulong i) {
    ulong number = job.first + i;
    ulong random = scramble(number);
    if (job.pattern == PATTERN_UNIFORM)
        return mul_hi(random, job.slots);
    if (job.pattern == PATTERN_ZIPF) {
        /* Each octave of ranks is as likely as the next, which is Zipf's law in exact integers. */
        ulong octave = 1UL << ((random & 0xffff) * (63 - clz(job.slots)) >> 16);
        return mul_hi(scramble(octave + (random >> 16 & (octave - 1))), job.slots);
    }
    if (job.pattern == PATTERN_CLUSTERED)
        return mul_hi(scramble(~(number / 256)), job.slots - 255) + number % 256;
    ulong place = job.start + i;
    return place < job.slots ? place : place % job.slots;
}

/* Never zero, so that every update changes its word. */
static inline ulong update_value(bench_job job, ulong i) {
    return scramble(~(job.first + i)) | 1;
}
