/*
 * The parts of the merge's kernels that do not depend on the element. The build's options define
 * SVMX__LONG_RUNS, and SVMX__PACKS, the most that a window has.
 */

#define SVMX__MAX_GROUP 256

static inline uint svmx__lowest(uint mask) {
    return popcount((mask & -mask) - 1);
}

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

/* A failed command leaves rubbish, and the kernels behind it still run, so sizes and indices are checked. */
static inline bool svmx__has_slots(uint count, uint slot, uint mask) {
    return slot <= count && popcount(mask) <= count - slot;
}

/* A pack, and what it has of some neighbouring elements: a bit for each, and the slot of the first value. */
typedef struct {
    global const uint *header;
    global const uchar *values;
    uint form, count;
    uint mask, slot;
} svmx__reader;

/* A few readers stay in registers, if their loops are unrolled. */
#if SVMX__PACKS <= 4
#define SVMX__EACH_PACK(p, count) _Pragma("unroll") for (uint p = 0; p < SVMX__PACKS; p++) if (p < (count))
#else
#define SVMX__EACH_PACK(p, count) for (uint p = 0; p < (count); p++)
#endif

/* The packs lie one after another in the stage, but for the receiver's own if there is a head. */
static inline uint svmx__open_packs(svmx__reader *packs, global const uchar *stage, uint bytes,
                                    global const uchar *head, uint head_bytes, uint own, uint elements,
                                    uint size) {
    uint count = 0, at = 0;
    SVMX__EACH_PACK(p, count + 1) {
        const bool apart = head && p == own;
        global const uchar *start = apart ? head : stage + at;
        global const uint *header = (global const uint *)start;
        const uint room = apart ? head_bytes : bytes - at;
        if (room < 4 * SVMX__PACK_HEADER)
            continue;
        const uint form = header[SVMX__PACK_FORM], changed = header[SVMX__PACK_COUNT];
        const ulong taken = svmx__pack_size(form, changed, elements, size);
        if (form > SVMX__RAW || taken > room)
            continue;
        packs[p] =
            (svmx__reader){header, start + svmx__pack_values(form, changed, elements), form, changed, 0, 0};
        at += apart ? 0 : (uint)taken;
        count++;
    }
    return count;
}

/* The element of record `*slot` of all the packs, or UINT_MAX. It gives that pack, and the slot in it. */
static inline uint svmx__record(const svmx__reader *packs, uint count, uint *holder, uint *slot) {
    uint element = UINT_MAX;
    SVMX__EACH_PACK(p, count) {
        if (*holder != count || packs[p].form != SVMX__RECORDS)
            continue;
        if (*slot < packs[p].count) {
            *holder = p;
            element = packs[p].header[SVMX__PACK_HEADER + *slot];
        } else {
            *slot -= packs[p].count;
        }
    }
    return element;
}

/* Moves to `width` elements from `first`, within one word. `onward` if the last place was a little before. */
static inline void svmx__seek(svmx__reader *pack, uint elements, uint first, uint width, bool onward) {
    global const uint *index = pack->header + SVMX__PACK_HEADER;
    const uint all = UINT_MAX >> (32 - width);
    if (pack->form == SVMX__RAW) {
        pack->slot = first;
        pack->mask = all;
    } else if (pack->form == SVMX__BITMAP) {
        const uint mask = index[first / 32] >> first % 32 & all;
        pack->slot =
            onward ? pack->slot + popcount(pack->mask) : svmx__pack_rank(pack->header, elements, first);
        pack->mask = svmx__has_slots(pack->count, pack->slot, mask) ? mask : 0;
    } else {
        uint slot = onward ? pack->slot : svmx__pack_rank(pack->header, elements, first);
        while (onward && slot < pack->count && index[slot] < first)
            slot++;
        pack->slot = slot;
        for (pack->mask = 0; slot < pack->count && index[slot] - first < width; slot++)
            pack->mask |= 1u << (index[slot] - first);
    }
}
