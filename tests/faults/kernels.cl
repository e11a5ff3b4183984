#define EACH(i, n)             \
    uint i = get_global_id(0); \
    i < (n);                   \
    i += get_global_size(0)

uint place(uint seed, uint i, uint n) {
    const uint x = (seed + i) * 2654435761u;
    return (x ^ x >> 15) % n;
}

kernel void ramp(global uint *to, uint n, uint base) {
    for (EACH(i, n))
        to[i] = base + i;
}

kernel void ramp_thirds(global void *to, uint n, uint device) {
    for (EACH(i, n))
        if (i / 3 % 2 == device)
            ((global uint *)to)[i] = i + 1;
}

kernel void bump(global uint *words, uint n, uint by) {
    for (EACH(i, n))
        if (i % 2 == 0)
            words[i] = 3 * words[i] + by;
}

kernel void derive(global const uint *from, global uint *to, uint n) {
    for (EACH(i, n))
        to[i] = 2 * from[i] + 1;
}

kernel void hit(global uint *bins, uint n, uint hits, uint seed) {
    for (EACH(i, hits))
        atomic_add(&bins[place(seed, i, n)], 1);
}

kernel void hit_tracked(SVMX_TRACKED(u32, bins), uint n, uint hits, uint seed) {
    for (EACH(i, hits))
        SVMX_UPDATE(add, u32, bins, place(seed, i, n), 1);
}

kernel void hit_sharded(SVMX_SHARDED(bins), uint n, uint hits, uint seed) {
    for (EACH(i, hits))
        SVMX_SEND(u32, bins, place(seed, i, n), 1);
}

kernel void hit_large(SVMX_LARGE(bins), uint n, uint hits, uint seed) {
    for (EACH(i, hits))
        atomic_add(&SVMX_AT(uint, bins, place(seed, i, n)), 1);
}

/* Every record is the same, so their order does not matter. */
kernel void append(global uint *list, global uint *count, uint capacity, uint records, uint value) {
    for (EACH(i, records)) {
        const uint slot = atomic_inc(count);
        if (slot < capacity)
            list[slot] = value;
    }
}

/* One work-item for each word, as slices need. */
kernel void derive_each(global const uint *from, global uint *to) {
    to[get_global_id(0)] = 2 * from[get_global_id(0)] + 1;
}

kernel void derive_image(read_only image2d_t from, global uint *to, uint n, global uint *scratch) {
    for (EACH(i, n)) {
        scratch[get_global_id(0)] = read_imageui(from, (int2)(i % 64, i / 64)).x;
        to[i] = 2 * scratch[get_global_id(0)] + 1;
    }
}

kernel void derive_through(global const ulong *pointer, global uint *to, uint n) {
    for (EACH(i, n))
        to[i] = 2 * ((global const uint *)*pointer)[i] + 1;
}

/* Each work-item has one column of a grid of `pitch` words in a row. */
kernel void derive_column(global const uint *from, global uint *to, uint first, uint rows, uint pitch) {
    for (uint row = 0, i = first + get_global_id(0); row < rows; row++, i += pitch)
        to[i] = 2 * from[i] + 1;
}

/* Each work-item adds to the words on either side of its own. */
kernel void hit_neighbours(global uint *bins, uint n) {
    const uint i = get_global_id(0);
    if (i > 0)
        atomic_add(&bins[i - 1], 1);
    if (i + 1 < n)
        atomic_add(&bins[i + 1], 2);
}

kernel void look_up(global const uint *table, global const uint *indices, global uint *to) {
    to[get_global_id(0)] = table[indices[get_global_id(0)]];
}

kernel void append_pairs(global uint *count, uint records, uint capacity, global uint *first,
                         global uint *second) {
    for (EACH(i, records)) {
        const uint slot = atomic_inc(count);
        if (slot < capacity) {
            first[slot] = 7;
            second[slot] = 8;
        }
    }
}
