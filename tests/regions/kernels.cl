/* As in common.h. */
typedef struct {
    uint base, step[3], taps, tap;
} pattern;

uint word_of(pattern p, uint tap) {
    return p.base + get_global_id(0) * p.step[0] + get_global_id(1) * p.step[1] +
           get_global_id(2) * p.step[2] + tap * p.tap;
}

kernel void blend(global uint *to, pattern written, global const uint *from, pattern read, uint keep) {
    uint sum = 1;
    for (uint t = 0; t < read.taps; t++)
        sum = sum * 31 + from[word_of(read, t)];
    for (uint t = 0; t < written.taps; t++)
        to[word_of(written, t)] = (keep ? to[word_of(written, t)] * 3 : 0) + sum + t;
}

kernel void scatter(global uint *table, pattern p, uint amount) {
    for (uint t = 0; t < p.taps; t++)
        atomic_add(table + word_of(p, t), amount * (t + 1));
}

kernel void store(global uint *table, pattern p, uint value) {
    table[word_of(p, 0)] = value;
}

kernel void scatter_tracked(SVMX_TRACKED(u32, table), pattern p, uint amount) {
    for (uint t = 0; t < p.taps; t++)
        SVMX_UPDATE(add, u32, table, word_of(p, t), amount * (t + 1));
}

kernel void scatter_large(SVMX_LARGE(table), pattern p, uint amount) {
    for (uint t = 0; t < p.taps; t++)
        atomic_add(&SVMX_AT(uint, table, word_of(p, t)), amount * (t + 1));
}

/* `how` is a `deed` of common.h. */
uint visit(volatile global uint *word, uint how, uint seen) {
    if (how == 0)
        return seen * 7 + *word;
    if (how == 3)
        atomic_add(word, seen);
    else
        *word = (how == 1 ? *word * 3 : 0) + seen;
    return seen + 1;
}

/* Two ranges of `count` words start at the words `first` of one table. Item i visits word i through both. */
kernel void relay(global uint *a, global uint *b, global uint *out, uint2 first, uint2 how, uint count) {
    const uint i = get_global_id(0);
    uint seen = i;
    if (i - first.x < count)
        seen = visit(a + (i - first.x), how.x, seen);
    if (i - first.y < count)
        seen = visit(b + (i - first.y), how.y, seen);
    if (i - first.x < count)
        seen = visit(a + (i - first.x), 0, seen);
    out[i] = seen;
}

kernel void addresses(global uchar *a, global ulong *b, global uint *out) {
    out[0] = (size_t)a % 8;
    out[1] = (size_t)b % 8;
    out[2] = (size_t)b - (size_t)a;
}
