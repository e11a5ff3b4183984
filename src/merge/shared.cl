/* The kernel of shared.c. A work-item merges one element, of any built-in size. */

static inline ulong svmx__load(global const uchar *at, uint size) {
    return size == 1   ? *at
           : size == 2 ? *(global const ushort *)at
           : size == 4 ? *(global const uint *)at
                       : *(global const ulong *)at;
}

static inline void svmx__store(global uchar *at, ulong bits, uint size) {
    if (size == 1)
        *at = (uchar)bits;
    else if (size == 2)
        *(global ushort *)at = (ushort)bits;
    else if (size == 4)
        *(global uint *)at = (uint)bits;
    else
        *(global ulong *)at = bits;
}

/* An array that a variable indexes would put a card's work-items in memory, where these stay in registers. */
#define SVMX__PICK(n, a, b, c, d, e, f, g, h) \
    ((n) < 4 ? (n) < 2 ? (n) == 0 ? a : b : (n) == 2 ? c : d : (n) < 6 ? (n) == 4 ? e : f : (n) == 6 ? g : h)
#define SVMX__OF(n, v) SVMX__PICK(n, (v).s0, (v).s1, (v).s2, (v).s3, (v).s4, (v).s5, (v).s6, (v).s7)
#define SVMX__DATA(n) (SVMX__PICK(n, d0, d1, d2, d3, d4, d5, d6, d7) + SVMX__OF(n, data_offsets) + at)
#define SVMX__TWIN(n) (SVMX__PICK(n, t0, t1, t2, t3, t4, t5, t6, t7) + SVMX__OF(n, twin_offsets) + at)

/*
 * Each device has two places, its data and its twin: a pointer, and the offset of the box's first byte.
 * `members` has a bit for each device. The starting values are in the twin of device `start`, or else are the
 * pattern. A device's data gets its elements from `firsts` to `ends`, and so does its twin under a bit of
 * `twins`.
 */
kernel void svmx__shared(global uchar *d0, global uchar *t0, global uchar *d1, global uchar *t1,
                         global uchar *d2, global uchar *t2, global uchar *d3, global uchar *t3,
                         global uchar *d4, global uchar *t4, global uchar *d5, global uchar *t5,
                         global uchar *d6, global uchar *t6, global uchar *d7, global uchar *t7,
                         ulong16 offsets, uint8 firsts, uint8 ends, ulong4 shape, ulong pattern,
                         uint8 words) {
    const uint elements = words.s0, size = words.s1, op = words.s2, type = words.s3;
    const uint devices = words.s4, members = words.s5, twins = words.s6, start = words.s7;
    const uint i = get_global_id(0);
    if (i >= elements)
        return;
    const ulong8 data_offsets = offsets.even, twin_offsets = offsets.odd;
    const ulong at = size * svmx__at(shape, i);
    const ulong mask = ~0UL >> (64 - 8 * size);
    const ulong before =
        start < devices ? svmx__load(SVMX__TWIN(start), size) : rotate(pattern, 64 - at % 8 * 8) & mask;
    ulong sum = before, excess = 0;
    for (uint d = 0; d < devices; d++) {
        const ulong next = members >> d & 1 ? svmx__load(SVMX__DATA(d), size) : before;
        if (next != before)
            sum = svmx__accumulate(sum, &excess, next, before, op, type, size) & mask;
    }
    for (uint d = 0; d < devices; d++) {
        if (i < SVMX__OF(d, firsts) || i >= SVMX__OF(d, ends))
            continue;
        svmx__store(SVMX__DATA(d), sum, size);
        if (twins >> d & 1)
            svmx__store(SVMX__TWIN(d), sum, size);
    }
}
