/*
 * Sharded updates. A slot of the outbox is an index and a value's bits, and sent.h describes its counts.
 * `shape` is a svmx__shape of outbox.h.
 */

typedef ulong2 svmx__slot;
typedef uint8 svmx__shape;

#define SVMX_SHARDED(name)                                                          \
    __global svmx__slot *svmx__outbox_##name, __global svmx_u32 *svmx__sent_##name, \
        svmx__shape svmx__shape_##name

#define SVMX_PASS_SHARDED(name) svmx__outbox_##name, svmx__sent_##name, svmx__shape_##name

#define SVMX__TYPED_u8(value) 1, (svmx_u8)(value)
#define SVMX__TYPED_i8(value) 2, (svmx_i8)(value)
#define SVMX__TYPED_u16(value) 3, (svmx_u16)(value)
#define SVMX__TYPED_i16(value) 4, (svmx_i16)(value)
#define SVMX__TYPED_u32(value) 5, (svmx_u32)(value)
#define SVMX__TYPED_i32(value) 6, (svmx_i32)(value)
#define SVMX__TYPED_u64(value) 7, (svmx_u64)(value)
#define SVMX__TYPED_i64(value) 8, (svmx_i64)(value)
#define SVMX__TYPED_f32(value) 9, svmx__bits_f32((svmx_f32)(value))
#define SVMX__TYPED_f64(value) 10, svmx__bits_f64((svmx_f64)(value))

SVMX__FUNCTION svmx_u32 svmx__item(void) {
    svmx_u32 svmx_item = get_global_id(2) - get_global_offset(2);
    svmx_item = svmx_item * get_global_size(1) + (get_global_id(1) - get_global_offset(1));
    return svmx_item * get_global_size(0) + (get_global_id(0) - get_global_offset(0));
}

/* Counts an update of this work-item, and returns its updates so far. */
SVMX__FUNCTION svmx_u32 svmx__count_send(__global svmx_u32 *svmx_sent, svmx_u32 svmx_shift,
                                         svmx_u32 svmx_per_item) {
    __global svmx_u32 *svmx_own = svmx_sent + SVMX__SENT_ITEMS(svmx_shift) + svmx__item();
    const svmx_u32 svmx_count = *svmx_own + (*svmx_own < 0xffffffffu);
    *svmx_own = svmx_count;
    if (svmx_count > svmx_per_item)
        atomic_max(svmx_sent + SVMX__SENT_MOST, svmx_count);
    return svmx_count;
}

/*
 * Takes a slot in the work-group's section, or else in the first that is not full, so it gives `slots` only
 * if every slot is taken.
 */
SVMX__FUNCTION svmx_u32 svmx__take_slot(__global svmx_u32 *svmx_sent, svmx_u32 svmx_slots,
                                        svmx_u32 svmx_shift) {
    svmx_u32 svmx_section = get_group_id(2) * get_num_groups(1) + get_group_id(1);
    svmx_section = (svmx_section * get_num_groups(0) + get_group_id(0)) & ((1u << svmx_shift) - 1);
    svmx_u32 svmx_slot = atomic_inc(svmx_sent + SVMX__SENT_TAKEN(svmx_section));
    if (svmx_slot < SVMX__SECTION_SLOTS(svmx_slots, svmx_shift, svmx_section))
        return SVMX__SECTION_START(svmx_slots, svmx_shift, svmx_section) + svmx_slot;
    volatile __global svmx_u32 *svmx_full = svmx_sent + SVMX__SENT_FULL;
    for (svmx_section = SVMX__GUESS(svmx_full, svmx_u32, atomic_cmpxchg); svmx_section >> svmx_shift == 0;) {
        svmx_slot = atomic_inc(svmx_sent + SVMX__SENT_TAKEN(svmx_section));
        if (svmx_slot < SVMX__SECTION_SLOTS(svmx_slots, svmx_shift, svmx_section))
            return SVMX__SECTION_START(svmx_slots, svmx_shift, svmx_section) + svmx_slot;
        svmx_section++;
        atomic_max(svmx_full, svmx_section);
    }
    atomic_inc(svmx_sent + SVMX__SENT_LOST);
    return svmx_slots;
}

SVMX__FUNCTION void svmx__send(SVMX_SHARDED(t), svmx_u64 svmx_index, svmx_u32 svmx_type, svmx_u64 svmx_bits) {
    /* A vector's components have names such as x, which a user's macro may have too. */
    const union {
        svmx__shape svmx_vector;
        struct {
            svmx_u32 svmx_slots, svmx_shift, svmx_per_item, svmx_type, svmx_own;
        } svmx_of;
    } svmx_shape = {svmx__shape_t};
    const svmx_u32 svmx_slots = svmx_shape.svmx_of.svmx_slots;
    const svmx_u32 svmx_shift = svmx_shape.svmx_of.svmx_shift;
    const svmx_u32 svmx_per_item = svmx_shape.svmx_of.svmx_per_item;
    if (svmx_type != svmx_shape.svmx_of.svmx_type) {
        atomic_or(svmx__sent_t + SVMX__SENT_WRONG_TYPE, 1u);
        return;
    }
    const svmx_u32 svmx_count = svmx_per_item ? svmx__count_send(svmx__sent_t, svmx_shift, svmx_per_item) : 0;
    if (svmx_count == 1 && svmx__item() < svmx_shape.svmx_of.svmx_own) {
        svmx__outbox_t[svmx_slots + svmx__item()] = (ulong2)(svmx_index, svmx_bits);
    } else if (svmx_count <= svmx_per_item) {
        const svmx_u32 svmx_slot = svmx__take_slot(svmx__sent_t, svmx_slots, svmx_shift);
        if (svmx_slot < svmx_slots)
            svmx__outbox_t[svmx_slot] = (ulong2)(svmx_index, svmx_bits);
    }
}

#define SVMX_SEND(type, name, index, value)                                                   \
    svmx__send(svmx__outbox_##name, svmx__sent_##name, svmx__shape_##name, (svmx_u64)(index), \
               SVMX__TYPED_##type(value))
