kernel void ramp(global uint *to, uint n, uint base) {
    for (EACH(i, n))
        to[i] = base + i;
}

/* Leaves every other word alone, and does not commute with itself. */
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
    for (EACH(i, hits)) {
        uint x = (seed + i) * 2654435761u;
        atomic_add(&bins[(x ^ x >> 15) % n], 1);
    }
}

/* Adds to each word, and notes what was there. */
kernel void add_and_tell(global uint *words, global uint *before, uint n, uint by) {
    for (EACH(i, n))
        before[i] = atomic_add(&words[i], by);
}

/* Stores `size` bytes of `value` at each of `n` places, `step` bytes apart. */
kernel void put(global void *range, uint first, uint step, uint n, uint size, uint value) {
    for (EACH(i, n))
        for (uint k = 0; k < size; k++)
            ((global uchar *)range)[first + i * step + k] = value >> 8 * (k % 4);
}

/* Takes a long time. */
kernel void spin(global const uint *from, global uint *to, uint loops) {
    if (get_global_id(0) == 0) {
        uint x = from[0];
        for (uint i = 0; i < loops; i++)
            x = (x ^ x >> 15) * 2654435761u + i;
        to[0] = x;
    }
}
