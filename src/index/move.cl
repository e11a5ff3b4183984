/* move.h says what a move is. The work-items of one row take its words in turn. */

#define COPY(word)                                            \
    for (ulong i = lane; i < size / sizeof(word); i += lanes) \
    ((global word *)(to + to_offset))[i] = ((global const word *)(from + from_offset))[i]

kernel void move_rows(global uchar *to, ulong to_offset, global const uchar *from, ulong from_offset,
                      global const uchar *list, ulong list_offset, ulong count, ulong size, uint first,
                      uint last, uint scatters, uint word, uint lane_bits) {
    const ulong lanes = (ulong)1 << lane_bits;
    const ulong lane = get_global_id(0) & (lanes - 1);
    const ulong position = get_global_id(0) >> lane_bits;
    if (position >= count)
        return;
    const uint row = list ? ((global const uint *)(list + list_offset))[position] - first : 0;
    if (row > last)
        return;
    to_offset += (scatters ? row : position) * size;
    from_offset += (scatters ? position : row) * size;
    if (word == 16)
        COPY(uint4);
    else if (word == 8)
        COPY(uint2);
    else if (word == 4)
        COPY(uint);
    else
        COPY(uchar);
}
