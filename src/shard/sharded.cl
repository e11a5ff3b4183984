/*
 * Sharded updates. Each work-item has slots of its own in the outbox, so sending takes no atomic. A slot is
 * an index and a value's bits. `shape` is the work-items, the slots of each, and the table's svmx_type.
 */

#define SVMX__WRONG_TYPE 0xffffffffu /* in place of a work-item's count */

#define SVMX_SHARDED(name) \
    global ulong2 *svmx__outbox_##name, global uint *svmx__sent_##name, uint4 svmx__shape_##name

#define SVMX_PASS_SHARDED(name) svmx__outbox_##name, svmx__sent_##name, svmx__shape_##name

#define SVMX__TYPED_u8(value) 1, (uchar)(value)
#define SVMX__TYPED_i8(value) 2, (char)(value)
#define SVMX__TYPED_u16(value) 3, (ushort)(value)
#define SVMX__TYPED_i16(value) 4, (short)(value)
#define SVMX__TYPED_u32(value) 5, (uint)(value)
#define SVMX__TYPED_i32(value) 6, (int)(value)
#define SVMX__TYPED_u64(value) 7, (ulong)(value)
#define SVMX__TYPED_i64(value) 8, (long)(value)
#define SVMX__TYPED_f32(value) 9, as_uint((float)(value))
#define SVMX__TYPED_f64(value) 10, as_ulong((double)(value))

static inline __attribute__((unused)) void svmx__send(SVMX_SHARDED(t), ulong svmx_index, uint svmx_type,
                                                      ulong svmx_bits) {
    uint svmx_item = get_global_id(2) - get_global_offset(2);
    svmx_item = svmx_item * get_global_size(1) + (get_global_id(1) - get_global_offset(1));
    svmx_item = svmx_item * get_global_size(0) + (get_global_id(0) - get_global_offset(0));
    const uint svmx_sent = svmx__sent_t[svmx_item];
    if (svmx_sent < svmx__shape_t.y)
        svmx__outbox_t[svmx_sent * svmx__shape_t.x + svmx_item] = (ulong2)(svmx_index, svmx_bits);
    svmx__sent_t[svmx_item] =
        svmx_type != svmx__shape_t.z ? SVMX__WRONG_TYPE : svmx_sent + (svmx_sent < SVMX__WRONG_TYPE - 1);
}

#define SVMX_SEND(type, name, index, value)                                                \
    svmx__send(svmx__outbox_##name, svmx__sent_##name, svmx__shape_##name, (ulong)(index), \
               SVMX__TYPED_##type(value))
