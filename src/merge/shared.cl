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
    global uchar *const places[16] = {d0, t0, d1, t1, d2, t2, d3, t3, d4, t4, d5, t5, d6, t6, d7, t7};
    ulong offset[16];
    uint first[8], end[8];
    vstore16(offsets, 0, offset);
    vstore8(firsts, 0, first);
    vstore8(ends, 0, end);

    const ulong at = size * svmx__at(shape, i);
    const ulong mask = ~0UL >> (64 - 8 * size);
    const ulong before = start < devices
                             ? svmx__load(places[2 * start + 1] + offset[2 * start + 1] + at, size)
                             : rotate(pattern, 64 - at % 8 * 8) & mask;
    ulong sum = before, excess = 0;
    for (uint d = 0; d < devices; d++) {
        const ulong next = members >> d & 1 ? svmx__load(places[2 * d] + offset[2 * d] + at, size) : before;
        if (next != before)
            sum = svmx__accumulate(sum, &excess, next, before, op, type, size) & mask;
    }
    for (uint d = 0; d < devices; d++) {
        if (i < first[d] || i >= end[d])
            continue;
        svmx__store(places[2 * d] + offset[2 * d] + at, sum, size);
        if (twins >> d & 1)
            svmx__store(places[2 * d + 1] + offset[2 * d + 1] + at, sum, size);
    }
}
