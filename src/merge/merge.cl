/*
 * The merge on a device, for one size of element.
 *
 *   scan   compares the data with its starting values: a bit for each element, and a count for each tile
 *   pack   writes the changes of a window of tiles
 *   apply  combines every device's pack for a window, in device order
 *
 * A work-group takes a tile. On a CPU it has one item, which goes through memory in order.
 */

#define SVMX__ELEMENTS(base, at) ((global SVMX__UNIT *)((base) + (at)))

static inline bool SVMX__NAME(differs)(global const SVMX__UNIT *data, global const SVMX__UNIT *twin,
                                       ulong pattern, ulong i) {
    return !SVMX__NAME(same)(data[i], twin ? twin[i] : SVMX__NAME(of_pattern)(pattern, (uint)i));
}

/* A bit for each of up to 32 elements that lie `step` apart. The full case has no branch between loads. */
static inline uint SVMX__NAME(compare)(ulong4 shape, global const SVMX__UNIT *data,
                                       global const SVMX__UNIT *twin, ulong pattern, uint first, uint step,
                                       uint end) {
    uint mask = 0;
    if (shape.x || first + 31 * step >= end) {
        for (uint j = 0; j < 32 && first + j * step < end; j++)
            mask |= (uint)SVMX__NAME(differs)(data, twin, pattern, svmx__at(shape, first + j * step)) << j;
    } else if (twin) {
        data += first;
        twin += first;
        for (size_t j = 0; j < 32; j++)
            mask |= (uint)!SVMX__NAME(same)(data[j * step], twin[j * step]) << j;
    } else {
        data += first;
        for (size_t j = 0; j < 32; j++)
            mask |= (uint)!SVMX__NAME(same)(data[j * step], SVMX__NAME(of_pattern)(pattern, first + j * step))
                    << j;
    }
    return mask;
}

static inline bool SVMX__NAME(marked)(global const uchar *cards, ulong at, uint first_word, uint end_word,
                                      uint elements) {
    return svmx__marked(cards, at + (ulong)first_word * 32 * SVMX__SIZE,
                        at + (ulong)min(end_word * 32, elements) * SVMX__SIZE);
}

/* With cards, only the words under a set card are compared, and only those of the bitmap are written. */
kernel void SVMX__NAME(scan)(ulong4 shape, global uchar *data_base, ulong data_at, global uchar *twin_base,
                             ulong twin_at, ulong pattern, global const uchar *cards, uint elements,
                             uint tile_words, global uint *bitmap, global uint *counts) {
    local uint words[SVMX__MAX_GROUP];
    local uint total;
    global const SVMX__UNIT *data = SVMX__ELEMENTS(data_base, data_at);
    global const SVMX__UNIT *twin = twin_base ? SVMX__ELEMENTS(twin_base, twin_at) : 0;
    const uint item = get_local_id(0), items = get_local_size(0), tile = get_group_id(0);
    const uint all_words = svmx__bitmap_words(elements);
    const bool by_item = cards || items == 1;
    uint count = 0;
    if (item == 0)
        total = 0;

    const uint2 run = svmx__run(tile, tile_words, all_words);
    if (by_item && run.x < run.y && SVMX__NAME(marked)(cards, data_at, run.x, run.y, elements)) {
        for (uint word = run.x; word < run.y; word++) {
            if (SVMX__NAME(marked)(cards, data_at, word, word + 1, elements)) {
                const uint mask = SVMX__NAME(compare)(shape, data, twin, pattern, word * 32, 1, elements);
                bitmap[word] = mask;
                count += popcount(mask);
            }
        }
    }

    /* Neighbouring items read neighbouring elements, and put their bits in order through local memory. */
    const uint end_word = by_item ? 0 : min((tile + 1) * tile_words, all_words);
    for (uint word = tile * tile_words; word < end_word; word += items) {
        words[item] = 0;
        uint mask = SVMX__NAME(compare)(shape, data, twin, pattern, word * 32 + item, items,
                                        min(end_word * 32, elements));
        count += popcount(mask);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (; mask; mask &= mask - 1) {
            const uint bit = popcount((mask & -mask) - 1) * items + item;
            atomic_or(&words[bit / 32], 1u << bit % 32);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (word + item < end_word)
            bitmap[word + item] = words[item];
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    if (count)
        atomic_add(&total, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0)
        counts[tile] = total;
}

/*
 * Packs `tiles` tiles from `first_tile`, of which this launch may take just the first, to learn the size. It
 * always writes the header, and the rest if the pack fits in `room`.
 */
kernel void SVMX__NAME(pack)(ulong4 shape, global uchar *data_base, ulong data_at, global const uchar *cards,
                             uint elements, uint tile_words, global const uint *bitmap,
                             global const uint *counts, uint first_tile, uint tiles, global uchar *out_base,
                             uint out_at, uint room, uint device, uint how) {
    local uint runs[SVMX__MAX_GROUP];
    local uint sums[2];
    global const SVMX__UNIT *data = SVMX__ELEMENTS(data_base, data_at);
    global uint *out = (global uint *)(out_base + out_at);
    const uint item = get_local_id(0), items = get_local_size(0), tile = first_tile + get_group_id(0);
    const uint first_word = first_tile * tile_words, first = first_word * 32;
    const uint window = (uint)min((ulong)tiles * tile_words * 32, (ulong)(elements - first));
    const bool whole = how & SVMX__WHOLE;
    /* A clean tile has a part only in the header, or in a form that would not fit. */
    const bool idle = !whole && tile != first_tile && room < window / 8 && counts[tile] == 0;

    if (item == 0)
        sums[0] = sums[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!whole && !idle) {
        uint before = 0, all = 0;
        for (uint t = first_tile + item; t < first_tile + tiles; t += items) {
            before += t < tile ? counts[t] : 0;
            all += counts[t];
        }
        if (before)
            atomic_add(&sums[0], before);
        if (all)
            atomic_add(&sums[1], all);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint count = whole ? window : sums[1];
    const uint form = whole ? SVMX__RAW : svmx__pack_form(count, window, SVMX__SIZE);
    const bool fits = !idle && svmx__pack_size(form, count, window, SVMX__SIZE) <= room;
    if (tile == first_tile && item == 0)
        vstore4((uint4)(form, count, device, 0), 0, out);

    const uint2 run = svmx__run(tile, tile_words, svmx__bitmap_words(elements));
    uint mine = 0;
    if (fits && form != SVMX__RAW && counts[tile] && run.x < run.y &&
        SVMX__NAME(marked)(cards, data_at, run.x, run.y, elements))
        for (uint word = run.x; word < run.y; word++)
            mine += SVMX__NAME(marked)(cards, data_at, word, word + 1, elements) ? popcount(bitmap[word]) : 0;
    runs[item] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);

    global SVMX__UNIT *values = SVMX__ELEMENTS((global uchar *)out, svmx__pack_values(form, count, window));
    global uint *index = out + SVMX__PACK_HEADER;
    if (fits && form == SVMX__RAW) {
        const uint end = min((tile + 1) * tile_words * 32, elements);
        if (shape.x) {
            for (uint i = tile * tile_words * 32 + item; i < end; i += items)
                values[i - first] = data[svmx__at(shape, i)];
        } else {
            for (size_t i = tile * tile_words * 32 + item; i < end; i += items)
                values[i - first] = data[i];
        }
    } else if (fits && (mine || form == SVMX__BITMAP)) {
        uint slot = sums[0];
        for (uint other = 0; other < item; other++)
            slot += runs[other];
        for (uint word = run.x; word < run.y; word++) {
            uint mask =
                mine && SVMX__NAME(marked)(cards, data_at, word, word + 1, elements) ? bitmap[word] : 0;
            if (form == SVMX__BITMAP) {
                index[word - first_word] = mask;
                if ((word - first_word) % 4 == 0)
                    index[svmx__bitmap_words(window) + (word - first_word) / 4] = slot;
            }
            for (; mask && slot < count; mask &= mask - 1, slot++) {
                const uint i = word * 32 + popcount((mask & -mask) - 1);
                if (form == SVMX__RECORDS)
                    index[slot] = i - first;
                values[slot] = data[svmx__at(shape, min(i, elements - 1))];
            }
        }
    }
}

/*
 * Gives the window of `elements` from `first` its result. If every pack is records, a step is one of their
 * `records`, and the lowest pack that has an element does its work. Otherwise a step is an element. Each item
 * takes `each` steps. `conflict`, if given, gets 1, the element plus `first`, and two devices that changed
 * it.
 */
kernel void SVMX__NAME(apply)(ulong4 shape, global uchar *data_base, ulong data_at, global uchar *twin_base,
                              ulong twin_at, ulong pattern, uint elements, global const uchar *stage,
                              uint bytes, uint records, uint each, uint op, uint type, uint how,
                              global uint *conflict, uint first) {
    global SVMX__UNIT *data = SVMX__ELEMENTS(data_base, data_at);
    global SVMX__UNIT *twin = twin_base ? SVMX__ELEMENTS(twin_base, twin_at) : 0;
    const uint items = get_local_size(0), steps = records ? records : elements;
    const uint begin = get_group_id(0) * items * each + get_local_id(0);

    for (uint step = begin; step < steps && step < begin + items * each; step += items) {
        uint i = step, own_at = 0, own_slot = step;
        if (records) {
            global const uint *pack = (global const uint *)stage;
            uint size = svmx__next_pack(pack, elements, SVMX__SIZE, bytes);
            while (size && own_slot >= pack[SVMX__PACK_COUNT]) {
                own_slot -= pack[SVMX__PACK_COUNT];
                own_at += size;
                pack = (global const uint *)(stage + own_at);
                size = svmx__next_pack(pack, elements, SVMX__SIZE, bytes - own_at);
            }
            i = size && pack[SVMX__PACK_FORM] == SVMX__RECORDS ? pack[SVMX__PACK_HEADER + own_slot]
                                                               : elements;
            if (i >= elements)
                continue;
        }

        const ulong place = svmx__at(shape, first + i);
        SVMX__UNIT start, sum;
        ulong excess = 0;
        bool started = false, changed = false;
        uint winner = 0;
        for (uint at = 0, size; at < bytes; at += size) {
            global const uint *pack = (global const uint *)(stage + at);
            uint slot = own_slot;
            size = svmx__next_pack(pack, elements, SVMX__SIZE, bytes - at);
            if (!size)
                break;
            if (!(records && at == own_at) && !svmx__pack_find(pack, elements, i, &slot))
                continue;
            if (at < own_at)
                break;
            const SVMX__UNIT next = SVMX__ELEMENTS(
                (global uchar *)pack,
                svmx__pack_values(pack[SVMX__PACK_FORM], pack[SVMX__PACK_COUNT], elements))[slot];
            if (!started)
                start = how & SVMX__FROM_TWIN      ? twin[place]
                        : how & SVMX__FROM_PATTERN ? SVMX__NAME(of_pattern)(pattern, (uint)place)
                                                   : data[place];
            started = true;
            if (!(how & SVMX__WHOLE) && SVMX__NAME(same)(next, start))
                continue;
            if (changed && conflict && atomic_cmpxchg(conflict, 0, 1) == 0)
                vstore3((uint3)(first + i, winner, pack[SVMX__PACK_DEVICE]), 0, conflict + 1);
            sum = changed ? SVMX__NAME(combine)(sum, &excess, next, start, op, type) : next;
            winner = changed ? winner : pack[SVMX__PACK_DEVICE];
            changed = true;
        }
        if (changed) {
            data[place] = sum;
            if (how & SVMX__TO_TWIN)
                twin[place] = sum;
        }
    }
}

#undef SVMX__ELEMENTS
#undef SVMX__UNIT
#undef SVMX__SIZE
#undef SVMX__NAME
