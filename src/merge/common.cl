/* The parts of the merge's kernels that do not depend on the element. */

#define SVMX__MAX_GROUP 256

/* Where element `i` of a box is. Its shape is a row's elements, or 0 for a run; the rows; and the two
 * pitches. */
static inline ulong svmx__at(ulong4 shape, uint i) {
    if (!shape.x)
        return i;
    const uint row = i / (uint)shape.x;
    return row / (uint)shape.y * shape.w + row % (uint)shape.y * shape.z + i % (uint)shape.x;
}

/* Whether a tracked update may have touched bytes [begin, end) of the replica. True with no cards. */
static inline bool svmx__marked(global const uchar *cards, ulong begin, ulong end) {
    if (!cards)
        return true;
    uchar any = 0;
    for (ulong card = begin / SVMX__CARD; card * SVMX__CARD < end; card++)
        any |= cards[card];
    return any;
}

/* The bitmap words that a work-item takes when its group goes through a tile item by item. */
static inline uint2 svmx__run(uint tile, uint tile_words, uint words) {
    const uint each = (tile_words + get_local_size(0) - 1) / get_local_size(0);
    const uint end = min((tile + 1) * tile_words, words);
    const uint first = min(tile * tile_words + (uint)get_local_id(0) * each, end);
    return (uint2)(first, min(first + each, end));
}

/* A failed transfer leaves rubbish in a stage, and its kernel still runs, so sizes are checked. */
static inline uint svmx__next_pack(global const uint *pack, uint elements, uint size, uint bytes_left) {
    if (bytes_left < 4 * SVMX__PACK_HEADER || pack[SVMX__PACK_FORM] > SVMX__RAW)
        return 0;
    const ulong bytes = svmx__pack_size(pack[SVMX__PACK_FORM], pack[SVMX__PACK_COUNT], elements, size);
    return bytes <= bytes_left ? (uint)bytes : 0;
}
