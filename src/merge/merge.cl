/*
 * The merge on a device, for one size of element.
 *
 *   scan   compares the data with its starting values: a bit for each element, and a count for each tile
 *   pack   writes the changes of a window of tiles
 *   apply  combines every device's pack for a window, in device order
 *
 * A work-group takes a tile. With SVMX__LONG_RUNS, as on a CPU, it has one item, which goes through memory in
 * order.
 */

#define SVMX__ELEMENTS(base, at) ((global SVMX__UNIT *)((base) + (at)))
#define SVMX__VALUES(reader) ((global const SVMX__UNIT *)(reader).values)

/* A GPU's work-item waits for each load that it uses, so it makes several before their stores. */
#define SVMX__LOADS (SVMX__LONG_RUNS || SVMX__SIZE > 8 ? 1 : 8)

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

/* A scan compares only the words under a set card, if there are cards. A clean tile's bits are never read. */
#if SVMX__LONG_RUNS

static inline uint SVMX__NAME(scan_run)(ulong4 shape, global const SVMX__UNIT *data, ulong data_at,
                                        global const SVMX__UNIT *twin, ulong pattern,
                                        global const uchar *cards, uint elements, uint2 run,
                                        global uint *bitmap) {
    uint count = 0;
    if (!SVMX__NAME(marked)(cards, data_at, run.x, run.y, elements))
        return 0;
    for (uint word = run.x; word < run.y; word++) {
        const uint mask = SVMX__NAME(marked)(cards, data_at, word, word + 1, elements)
                              ? SVMX__NAME(compare)(shape, data, twin, pattern, word * 32, 1, elements)
                              : 0;
        bitmap[word] = mask;
        count += popcount(mask);
    }
    return count;
}

#else

/* As compare(), for a group that goes through the elements of a list of words from `word` on. */
static inline uint SVMX__NAME(compare_listed)(global const SVMX__UNIT *data, global const SVMX__UNIT *twin,
                                              ulong pattern, uint word, local const uchar *list, uint listed,
                                              uint elements) {
    const uint items = get_local_size(0);
    uint mask = 0;
    for (uint j = 0; j * items < listed * 32; j += 4) {
        for (uint u = 0; u < 4; u++) {
            const uint k = (j + u) * items + get_local_id(0);
            const uint i = (word + list[min(k / 32, listed - 1)]) * 32 + k % 32;
            const uint differs = SVMX__NAME(differs)(data, twin, pattern, min(i, elements - 1));
            mask |= (differs & (k < listed * 32) & (i < elements)) << (j + u);
        }
    }
    return mask;
}

#endif

kernel void SVMX__NAME(scan)(ulong4 shape, global uchar *data_base, ulong data_at, global uchar *twin_base,
                             ulong twin_at, ulong pattern, global const uchar *cards, uint elements,
                             uint tile_words, global uint *bitmap, global uint *counts) {
    global const SVMX__UNIT *data = SVMX__ELEMENTS(data_base, data_at);
    global const SVMX__UNIT *twin = twin_base ? SVMX__ELEMENTS(twin_base, twin_at) : 0;
    const uint tile = get_group_id(0), end_word = min((tile + 1) * tile_words, svmx__bitmap_words(elements));
#if SVMX__LONG_RUNS
    counts[tile] = SVMX__NAME(scan_run)(shape, data, data_at, twin, pattern, cards, elements,
                                        (uint2)(tile * tile_words, end_word), bitmap);
#else
    local uint words[SVMX__MAX_GROUP];
    local uchar list[SVMX__MAX_GROUP];
    local uint total, marked;
    const uint item = get_local_id(0), items = get_local_size(0);
    uint count = 0, marked_before = 0;
    if (item == 0)
        total = marked = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Neighbouring items read neighbouring elements, and put their bits in order through local memory. */
    for (uint word = tile * tile_words; word < end_word; word += items) {
        words[item] = 0;
        if (cards && word + item < end_word &&
            SVMX__NAME(marked)(cards, data_at, word + item, word + item + 1, elements))
            list[atomic_inc(&marked) - marked_before] = item;
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint listed = marked - marked_before;
        marked_before += listed;
        uint mask = cards ? SVMX__NAME(compare_listed)(data, twin, pattern, word, list, listed, elements)
                          : SVMX__NAME(compare)(shape, data, twin, pattern, word * 32 + item, items,
                                                min(end_word * 32, elements));
        count += popcount(mask);
        for (; mask; mask &= mask - 1) {
            const uint bit = svmx__lowest(mask) * items + item;
            atomic_or(&words[cards ? list[bit / 32] : bit / 32], 1u << bit % 32);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (word + item < end_word)
            bitmap[word + item] = words[item];
    }

    if (count)
        atomic_add(&total, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0)
        counts[tile] = total;
#endif
}

static inline void SVMX__NAME(pack_raw)(ulong4 shape, global const SVMX__UNIT *data,
                                        global SVMX__UNIT *values, uint first, uint begin, uint end) {
    const size_t items = SVMX__LONG_RUNS ? 1 : get_local_size(0);
    size_t i = begin + get_local_id(0);
    for (; !shape.x && i + (SVMX__LOADS - 1) * items < end; i += SVMX__LOADS * items) {
        SVMX__UNIT loaded[SVMX__LOADS];
        for (uint u = 0; u < SVMX__LOADS; u++)
            loaded[u] = data[i + u * items];
        for (uint u = 0; u < SVMX__LOADS; u++)
            values[i + u * items - first] = loaded[u];
    }
    for (; i < end; i += items)
        values[i - first] = data[svmx__at(shape, i)];
}

/* Copies the changed elements of a word. */
static inline void SVMX__NAME(pack_word)(ulong4 shape, global const SVMX__UNIT *data, uint elements,
                                         uint word, uint mask, global SVMX__UNIT *values) {
    while (mask) {
        SVMX__UNIT loaded[SVMX__LOADS];
        const uint count = SVMX__LOADS == 1 ? 1 : min(popcount(mask), (uint)SVMX__LOADS);
        for (uint u = 0; u < SVMX__LOADS; u++, mask &= mask - 1)
            if (u < count)
                loaded[u] = data[svmx__at(shape, min(word * 32 + svmx__lowest(mask), elements - 1))];
        for (uint u = 0; u < SVMX__LOADS; u++)
            if (u < count)
                values[u] = loaded[u];
        values += count;
    }
}

/*
 * Packs `tiles` tiles from `first_tile`, of which this launch may take just the first, to learn the size. It
 * always writes the header, and the rest if the pack fits in `room`.
 */
kernel void SVMX__NAME(pack)(ulong4 shape, global uchar *data_base, ulong data_at, uint elements,
                             uint tile_words, global const uint *bitmap, global const uint *counts,
                             uint first_tile, uint tiles, global uchar *out_base, uint out_at, uint room,
                             uint device, uint how) {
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
    if (fits && form != SVMX__RAW && counts[tile])
        for (uint word = run.x; word < run.y; word++)
            mine += popcount(bitmap[word]);
    runs[item] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);

    global SVMX__UNIT *values = SVMX__ELEMENTS((global uchar *)out, svmx__pack_values(form, count, window));
    global uint *index = out + SVMX__PACK_HEADER;
    if (fits && form == SVMX__RAW) {
        SVMX__NAME(pack_raw)
        (shape, data, values, first, tile * tile_words * 32, min((tile + 1) * tile_words * 32, elements));
    } else if (fits && (mine || form == SVMX__BITMAP)) {
        uint slot = sums[0];
        for (uint other = 0; other < item; other++)
            slot += runs[other];
        for (uint word = run.x; word < run.y; word++) {
            uint mask = mine ? bitmap[word] : 0;
            if (form == SVMX__BITMAP) {
                index[word - first_word] = mask;
                if ((word - first_word) % 4 == 0)
                    index[svmx__bitmap_words(window) + (word - first_word) / 4] = slot;
            }
            if (!mask || !svmx__has_slots(count, slot, mask))
                continue;
            SVMX__NAME(pack_word)(shape, data, elements, word, mask, values + slot);
            for (; mask && form == SVMX__RECORDS; mask &= mask - 1)
                index[slot++] = word * 32 + svmx__lowest(mask) - first;
            slot += popcount(mask);
        }
    }
}

/* What an apply writes to, and how. */
typedef struct {
    ulong4 shape;
    global SVMX__UNIT *data, *twin;
    ulong pattern;
    global uint *conflict;
    uint op, type, how;
} SVMX__NAME(target);

/* Stores the elements of `mask`, which no other pack has. The receiver's own are in its data already. */
static inline void SVMX__NAME(store)(const SVMX__NAME(target) * to, const svmx__reader *pack, bool own,
                                     uint first, uint mask) {
    global const SVMX__UNIT *values = SVMX__VALUES(*pack) + pack->slot;
    for (; mask; mask &= mask - 1) {
        const ulong place = svmx__at(to->shape, first + svmx__lowest(mask));
        const SVMX__UNIT value = values[popcount(pack->mask & ((mask & -mask) - 1))];
        if (!own)
            to->data[place] = value;
        if (to->how & SVMX__TO_TWIN)
            to->twin[place] = value;
    }
}

/* Combines what the packs have for element `i`, which is `bit` of their masks. */
static inline void SVMX__NAME(fold)(const SVMX__NAME(target) * to, const svmx__reader *packs, uint count,
                                    uint i, uint bit) {
    const ulong place = svmx__at(to->shape, i);
    const SVMX__UNIT start = to->how & SVMX__FROM_TWIN      ? to->twin[place]
                             : to->how & SVMX__FROM_PATTERN ? SVMX__NAME(of_pattern)(to->pattern, (uint)place)
                                                            : to->data[place];
    SVMX__UNIT sum = start;
    ulong excess = 0;
    bool changed = false;
    uint winner = 0;
    SVMX__EACH_PACK(p, count) {
        if (!(packs[p].mask & bit))
            continue;
        const SVMX__UNIT next = SVMX__VALUES(packs[p])[packs[p].slot + popcount(packs[p].mask & (bit - 1))];
        if (!(to->how & SVMX__WHOLE) && SVMX__NAME(same)(next, start))
            continue;
        if (changed && to->conflict && atomic_cmpxchg(to->conflict, 0, 1) == 0)
            vstore3((uint3)(i, winner, packs[p].header[SVMX__PACK_DEVICE]), 0, to->conflict + 1);
        sum = changed ? SVMX__NAME(combine)(sum, &excess, next, start, to->op, to->type) : next;
        winner = changed || !to->conflict ? winner : packs[p].header[SVMX__PACK_DEVICE];
        changed = true;
    }
    if (changed) {
        to->data[place] = sum;
        if (to->how & SVMX__TO_TWIN)
            to->twin[place] = sum;
    }
}

/*
 * Folds and writes a whole block of elements, or says that it cannot: an integer's change adds the same
 * whether or not it is zero. A CPU takes only raw packs, and its compiler makes vectors of the loops. A GPU
 * takes any, because it writes a sector of its memory more quickly than a part of one.
 */
static inline bool SVMX__NAME(fold_block)(const SVMX__NAME(target) * to, const svmx__reader *packs,
                                          uint count, size_t first, uint width, bool to_data) {
#if defined(SVMX__BUILT_IN) && (SVMX__LONG_RUNS || SVMX__SIZE >= 4)
    enum { BLOCK = SVMX__LONG_RUNS ? 32 : SVMX__SECTOR / SVMX__SIZE };
    const uint type = to->type & ~SVMX__FLUSH;
    const bool adds = to->op == SVMX_ADD && type != SVMX_F32 && type != SVMX_F64;
    if (to->shape.x || width != BLOCK || !(adds || to->op == SVMX_XOR || count == 1))
        return false;
    global const SVMX__UNIT *from = to->how & SVMX__FROM_TWIN ? to->twin : to->data;
    SVMX__UNIT starts[BLOCK], sums[BLOCK];
    if (to->how & SVMX__FROM_PATTERN)
        for (size_t j = 0; j < BLOCK; j++)
            sums[j] = starts[j] = SVMX__NAME(of_pattern)(to->pattern, first + j);
    else
        for (size_t j = 0; j < BLOCK; j++)
            sums[j] = starts[j] = from[first + j];
    SVMX__EACH_PACK(p, count) {
        global const SVMX__UNIT *values = SVMX__VALUES(packs[p]) + packs[p].slot;
        const uint mask = packs[p].mask;
        for (size_t j = 0; j < BLOCK; j++) {
            const SVMX__UNIT next = SVMX__LONG_RUNS ? values[j]
                                    : mask >> j & 1 ? values[popcount(mask & ((1u << j) - 1))]
                                                    : starts[j];
            sums[j] = adds ? sums[j] + next - starts[j] : sums[j] ^ next ^ starts[j];
        }
    }
    if (to_data)
        for (size_t j = 0; j < BLOCK; j++)
            to->data[first + j] = sums[j];
    if (to->how & SVMX__TO_TWIN)
        for (size_t j = 0; j < BLOCK; j++)
            to->twin[first + j] = sums[j];
    return true;
#else
    return false;
#endif
}

/*
 * Gives the window of `elements` from `first` its result. If every pack is records, a step is one of their
 * `records`, and the lowest pack that has an element does its work. Otherwise a step is `width` elements, a
 * power of two up to 32. Each item takes `each` steps. `conflict`, if given, gets 1, the element plus
 * `first`, and two devices that changed it.
 */
kernel void SVMX__NAME(apply)(ulong4 shape, global uchar *data_base, ulong data_at, global uchar *twin_base,
                              ulong twin_at, ulong pattern, uint elements, global const uchar *stage,
                              uint bytes, global const uchar *head, uint head_bytes, uint own, uint records,
                              uint width, uint each, uint op, uint type, uint how, global uint *conflict,
                              uint first) {
    const SVMX__NAME(target) to = {shape,
                                   SVMX__ELEMENTS(data_base, data_at),
                                   twin_base ? SVMX__ELEMENTS(twin_base, twin_at) : 0,
                                   pattern,
                                   conflict,
                                   op,
                                   type,
                                   how};
    svmx__reader packs[SVMX__PACKS];
    const uint count = svmx__open_packs(packs, stage, bytes, head, head_bytes, own, elements, SVMX__SIZE);
    const uint items = SVMX__LONG_RUNS ? 1 : get_local_size(0);
    const uint steps = records ? records : (elements - 1) / width + 1;
    const uint begin = get_group_id(0) * items * each + get_local_id(0);
    uint last = UINT_MAX;

    for (uint step = begin; step < steps && step < begin + items * each; step += items) {
        uint holder = count, slot = step;
        const uint i = records ? svmx__record(packs, count, &holder, &slot) : step * width;
        if (i >= elements)
            continue;
        /* Of the step's elements, those that some pack has, and those that need more than a store. */
        uint any = 0, folded = 0, others = 0;
        bool raw = true, taken = false;
        SVMX__EACH_PACK(p, count) {
            if (p == holder) {
                taken = any;
                packs[p].slot = slot;
                packs[p].mask = 1;
            } else {
                svmx__seek(&packs[p], elements, i, min(width, elements - i), SVMX__LONG_RUNS && i > last);
            }
            raw &= packs[p].form == SVMX__RAW;
            folded |= packs[p].form == SVMX__RAW ? packs[p].mask : packs[p].mask & any;
            any |= packs[p].mask;
            others |= p == own ? 0 : packs[p].mask;
        }
        last = i;
        if (taken || !any ||
            ((raw || !SVMX__LONG_RUNS) &&
             SVMX__NAME(fold_block)(&to, packs, count, first + i, min(width, elements - i), others)))
            continue;
#if !SVMX__LONG_RUNS && defined(SVMX__BUILT_IN)
        /* The next best thing is to have the sector in the cache before the stores. */
        if (width > 1 && !shape.x && others)
            (void)((volatile global SVMX__UNIT *)to.data)[first + i];
        if (width > 1 && !shape.x && (how & SVMX__TO_TWIN))
            (void)((volatile global SVMX__UNIT *)to.twin)[first + i];
#endif
        SVMX__EACH_PACK(p, count) {
            if (p != own || (how & SVMX__TO_TWIN))
                SVMX__NAME(store)(&to, &packs[p], p == own, first + i, packs[p].mask & ~folded);
        }
        for (; folded; folded &= folded - 1)
            SVMX__NAME(fold)(&to, packs, count, first + i + svmx__lowest(folded), folded & -folded);
    }
}

#undef SVMX__LOADS
#undef SVMX__VALUES
#undef SVMX__ELEMENTS
#undef SVMX__UNIT
#undef SVMX__SIZE
#undef SVMX__NAME
