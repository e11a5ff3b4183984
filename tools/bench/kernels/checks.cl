/* The kernels that check results. Each adds to a tally: a 64-bit xor, then a 32-bit sum. */

static inline void add_to_tally(global uint *tally, local uint *part, ulong bits, uint sum) {
    if (get_local_id(0) < 3)
        part[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (bits) {
        atomic_xor(part, (uint)bits);
        atomic_xor(part + 1, (uint)(bits >> 32));
    }
    if (sum)
        atomic_add(part + 2, sum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_xor(tally, part[0]);
        atomic_xor(tally + 1, part[1]);
        atomic_add(tally + 2, part[2]);
    }
}

/* The digest that a job's updates must leave in a table. */
kernel void expect(global uint *tally, bench_job job) {
    local uint part[3];
    ulong bits = 0;
    for (uint k = 0; k < SPAN && walk(k) < job.count; k++)
        bits ^= word_digest(update_index(job, walk(k)), update_value(job, walk(k)));
    add_to_tally(tally, part, bits, 0);
}

/* A table's digest, and how many of its words are not zero. */
kernel void digest(global uint *tally, global const ulong *table, ulong words) {
    local uint part[3];
    ulong bits = 0;
    uint sum = 0;
    for (uint k = 0; k < SPAN && walk(k) < words; k++) {
        ulong value = table[walk(k)];
        if (value) {
            bits ^= word_digest(walk(k), value);
            sum++;
        }
    }
    add_to_tally(tally, part, bits, sum);
}
