/* The kernels that only the hand-written exchanges need. A buffer that is not there is a null pointer. */

/* The offsets are in bytes. */
kernel void add_rows(global int *cells, global const int *above, ulong above_from, ulong above_to,
                     global const int *below, ulong below_from, ulong below_to) {
    const size_t i = get_global_id(0);
    if (above)
        cells[above_to / 4 + i] += above[above_from / 4 + i];
    if (below)
        cells[below_to / 4 + i] += below[below_from / 4 + i];
}

static inline long add_terms(global const long *terms, uint count) {
    long sum = 0;
    for (uint k = 0; terms && k < count; k++)
        sum += terms[k];
    return sum;
}

/* Sums `base` and `each` terms of every buffer, and clears the device's next partial sum. */
kernel void total(global long *sum, global long *next, long base, uint each, global const long *a,
                  global const long *b, global const long *c, global const long *d, global const long *e,
                  global const long *f, global const long *g, global const long *h) {
    *sum = base + add_terms(a, each) + add_terms(b, each) + add_terms(c, each) + add_terms(d, each) +
           add_terms(e, each) + add_terms(f, each) + add_terms(g, each) + add_terms(h, each);
    *next = 0;
}

kernel void join_bitmaps(global uint *marks, ulong first, global const uint *others, ulong words,
                         uint count) {
    const size_t i = get_global_id(0);
    uint bits = 0;
    for (uint k = 0; i < words && k < count; k++)
        bits |= others[k * words + i];
    if (bits)
        marks[first + i] |= bits;
}

/* Lists the marks outside [first, end), in records of a word's index and its bits. */
kernel void list_marks(global const uint *marks, ulong words, ulong first, ulong end, global uint2 *list,
                       global uint *count) {
    const size_t i = get_global_id(0);
    if (i < words && (i < first || i >= end) && marks[i])
        list[atomic_inc(count)] = (uint2)((uint)i, marks[i]);
}

kernel void join_lists(global uint *marks, global const uint2 *list, ulong count) {
    const size_t i = get_global_id(0);
    if (i < count && list[i].y)
        atomic_or(&marks[list[i].x], list[i].y);
}
