/* The hand-written exchanges. A record is three uints: an index, then a value's low and high halves. */

/* The or of this work-item's words. Only the table's last work-items pay for a bounds check. */
static inline ulong any_bits(global const ulong *table, ulong words) {
    ulong bits = 0;
    if (walk(SPAN - 1) < words)
        for (uint k = 0; k < SPAN; k++)
            bits |= table[walk(k)];
    else
        for (uint k = 0; walk(k) < words; k++)
            bits |= table[walk(k)];
    return bits;
}

/* Reads a table at memory speed. The store is there so that the loads are kept. */
kernel void scan(global uint *tally, global const ulong *table, ulong words) {
    if (any_bits(table, words) == 2)
        tally[3] = 1;
}

kernel void combine(global ulong *table, global const ulong *delta, ulong words) {
    for (uint k = 0; k < SPAN; k++)
        if (walk(k) < words)
            table[walk(k)] ^= delta[walk(k)];
}

/* Folds every device's changes into the shard that this device owns. The inbox has a slot for each device;
 * the owner's own receives the result, for sending. */
kernel void reduce_shard(global ulong *table, global const ulong *delta, global ulong *inbox, ulong first,
                         ulong words, ulong stride, uint self, uint devices) {
    ulong i = get_global_id(0);
    if (i >= words)
        return;
    ulong value = table[first + i] ^ delta[first + i];
    for (uint d = 0; d < devices; d++)
        if (d != self)
            value ^= inbox[d * stride + i];
    table[first + i] = value;
    inbox[self * stride + i] = value;
}

static inline void put_record(global uint *records, ulong slot, ulong index, ulong value) {
    vstore3((uint3)((uint)index, (uint)value, (uint)(value >> 32)), slot, records);
}

/* Moves an accumulator's changes into the table and into records, and leaves it zero. */
kernel void pack_changes(global uint *tally, global ulong *table, global ulong *delta, ulong words,
                         global uint *records) {
#if CPU_SHAPE
    if (!any_bits(delta, words))
        return;
    uint changed = 0;
    for (uint k = 0; k < SPAN && walk(k) < words; k++)
        changed += delta[walk(k)] != 0;
    uint slot = atomic_add(tally + 2, changed);
    for (uint k = 0; k < SPAN && walk(k) < words; k++) {
        ulong value = delta[walk(k)];
#else
    /* One global atomic for each work-group. */
    local uint total, base;
    ulong values[SPAN];
    uint changed = 0;
    if (get_local_id(0) == 0)
        total = base = 0;
#pragma unroll
    for (uint k = 0; k < SPAN; k++) {
        values[k] = walk(k) < words ? delta[walk(k)] : 0;
        changed += values[k] != 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint slot = changed ? atomic_add(&total, changed) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && total)
        base = atomic_add(tally + 2, total);
    barrier(CLK_LOCAL_MEM_FENCE);
    slot += base;
#pragma unroll
    for (uint k = 0; k < SPAN; k++) {
        ulong value = values[k];
#endif
        if (value) {
            put_record(records, slot++, walk(k), value);
            table[walk(k)] ^= value;
            delta[walk(k)] = 0;
        }
    }
}

kernel void scatter_logged(global ulong *table, bench_job job, global uint *records) {
    ulong i = get_global_id(0);
    if (i < job.count) {
        ulong index = update_index(job, i), value = update_value(job, i);
        xor_word(table + index, value);
        put_record(records, i, index, value);
    }
}

/* A log may name a word twice, and then needs atomics; a pack never does. */
kernel void apply_records(global ulong *table, global const uint *records, ulong count, uint repeats) {
    if (get_global_id(0) >= count)
        return;
    uint3 record = vload3(get_global_id(0), records);
    ulong value = upsample(record.z, record.y);
    if (repeats)
        xor_word(table + record.x, value);
    else
        table[record.x] ^= value;
}
