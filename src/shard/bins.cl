/* A counting sort of an outbox by the piece of the table that each update is for, and the updates themselves.
 */

/* A group counts this many bins in local memory, and any others straight in the tally. */
#define LOCAL_BINS 1024u

/* `borders` has each piece's first element, and then the table's length. A stray index gives `bins`. */
static uint bin_of(SVMX_SHARDED(t), uint slot, global const ulong *borders, uint bins) {
    const ulong index = svmx__outbox_t[slot].x;
    uint low = 0;
    for (uint high = bins + 1; high - low > 1;) {
        const uint middle = (low + high) / 2;
        if (borders[middle] <= index)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/*
 * The first of this group's slots, and their end. Each group takes a tile: first of the work-items' own
 * slots, and then round the sections.
 */
static uint2 tile_of(SVMX_SHARDED(t)) {
    const uint slots = svmx__shape_t.s0;
    const uint shift = svmx__shape_t.s1;
    const uint own = svmx__shape_t.s4;
    const uint own_tiles = (own + SVMX__TILE - 1) / SVMX__TILE;
    const uint group = get_group_id(0);
    if (group < own_tiles)
        return slots + (uint2)(group * SVMX__TILE, min((group + 1) * SVMX__TILE, own));
    const uint section = (group - own_tiles) % (1u << shift);
    const uint first = ((group - own_tiles) >> shift) * SVMX__TILE;
    const uint used =
        min(svmx__sent_t[SVMX__SENT_TAKEN(section)], SVMX__SECTION_SLOTS(slots, shift, section));
    return SVMX__SECTION_START(slots, shift, section) + (uint2)(first, min(first + SVMX__TILE, used));
}

static bool is_used(SVMX_SHARDED(t), uint slot) {
    return slot < svmx__shape_t.s0 ||
           svmx__sent_t[SVMX__SENT_ITEMS(svmx__shape_t.s1) + slot - svmx__shape_t.s0];
}

#define EACH_SLOT(slot)                                                                  \
    for (uint slot = tile.x + get_local_id(0); slot < tile.y; slot += get_local_size(0)) \
        if (is_used(SVMX_PASS_SHARDED(t), slot))

#define EACH_LOCAL_BIN(bin) \
    for (uint bin = get_local_id(0); bin < min(bins, LOCAL_BINS); bin += get_local_size(0))

kernel void count_sends(SVMX_SHARDED(t), global const ulong *borders, uint bins, global uint *tally) {
    local uint counts[LOCAL_BINS];
    const uint2 tile = tile_of(SVMX_PASS_SHARDED(t));
    EACH_LOCAL_BIN(bin) {
        counts[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_SLOT(slot) {
        const uint bin = bin_of(SVMX_PASS_SHARDED(t), slot, borders, bins);
        if (bin < min(bins, LOCAL_BINS))
            atomic_inc(&counts[bin]);
        else
            atomic_inc(&tally[bin < bins ? SVMX__TALLY_BINS + bin : SVMX__TALLY_STRAY]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LOCAL_BIN(bin) {
        if (counts[bin])
            atomic_add(&tally[SVMX__TALLY_BINS + bin], counts[bin]);
    }
}

/* Each group reserves room in every bin at once, and then fills it. */
kernel void bin_sends(SVMX_SHARDED(t), global const ulong *borders, uint bins, global uint *tally,
                      global uint *records, uint words) {
    local uint next[LOCAL_BINS];
    const uint2 tile = tile_of(SVMX_PASS_SHARDED(t));
    EACH_LOCAL_BIN(bin) {
        next[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_SLOT(slot) {
        const uint bin = bin_of(SVMX_PASS_SHARDED(t), slot, borders, bins);
        if (bin < min(bins, LOCAL_BINS))
            atomic_inc(&next[bin]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LOCAL_BIN(bin) {
        if (next[bin])
            next[bin] = atomic_add(&tally[SVMX__TALLY_BINS + bin], next[bin]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_SLOT(slot) {
        const uint bin = bin_of(SVMX_PASS_SHARDED(t), slot, borders, bins);
        if (bin < bins) {
            const ulong2 sent = svmx__outbox_t[slot];
            const uint place =
                bin < LOCAL_BINS ? atomic_inc(&next[bin]) : atomic_inc(&tally[SVMX__TALLY_BINS + bin]);
            global uint *record = records + (size_t)place * words;
            record[0] = (uint)(sent.x - borders[bin]);
            record[1] = (uint)sent.y;
            if (words > 2)
                record[2] = (uint)(sent.y >> 32);
        }
    }
}

/* The numbers are those of svmx_op and svmx_type. */
#define RULE(op, type, name, suffix, value)                                      \
    case op * 16 + type:                                                         \
        svmx_atomic_##name##suffix((global svmx##suffix *)piece + index, value); \
        break;
#define STORES(type, suffix, value) RULE(7, type, store, suffix, value) RULE(8, type, store, suffix, value)
#define BITWISE(type, suffix, value) \
    RULE(2, type, xor, suffix, value) RULE(3, type, and, suffix, value) RULE(4, type, or, suffix, value)
#define ARITHMETIC(type, suffix, value) \
    RULE(1, type, add, suffix, value) RULE(5, type, min, suffix, value) RULE(6, type, max, suffix, value)
#define INTEGER(type, suffix)                \
    STORES(type, suffix, (svmx##suffix)bits) \
    BITWISE(type, suffix, (svmx##suffix)bits) ARITHMETIC(type, suffix, (svmx##suffix)bits)

kernel void apply_sends(global void *piece, uint length, global const uint *records, uint first, uint count,
                        uint words, uint op, uint type) {
    if (get_global_id(0) >= count)
        return;
    global const uint *record = records + (first + get_global_id(0)) * words;
    const uint index = record[0];
    /* If the sort has failed, this may already be in the queue behind it, and finds junk. */
    if (index >= length)
        return;
    const ulong bits = upsample(words > 2 ? record[2] : 0u, record[1]);
    // clang-format off
    switch (op * 16 + type) {
        INTEGER(1, _u8) INTEGER(2, _i8) INTEGER(3, _u16) INTEGER(4, _i16) INTEGER(5, _u32) INTEGER(6, _i32)
        STORES(7, _u64, bits) BITWISE(7, _u64, bits)
        STORES(8, _i64, (long)bits) BITWISE(8, _i64, (long)bits)
        STORES(9, _u32, (uint)bits) ARITHMETIC(9, _f32, as_float((uint)bits))
        STORES(10, _u64, bits)
#ifdef SVMX_HAS_INT64_ATOMICS
        ARITHMETIC(7, _u64, bits) ARITHMETIC(8, _i64, (long)bits)
#ifdef SVMX_HAS_F64
        ARITHMETIC(10, _f64, as_double(bits))
#endif
#endif
    }
    // clang-format on
}
