/*
 * Sharded updates. Each work-item has slots of its own in the outbox, so sending takes no atomic. A slot is
 * an index and a value's bits. `shape` is the work-items, the slots of each, and the table's svmx_type.
 */

#define SVMX__WRONG_TYPE 0xffffffffu /* in place of a work-item's count */

typedef ulong2 svmx__slot;
typedef uint4 svmx__shape;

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

SVMX__FUNCTION void svmx__send(SVMX_SHARDED(t), svmx_u64 svmx_index, svmx_u32 svmx_type, svmx_u64 svmx_bits) {
    /* A vector's components have names such as x, which a user's macro may have too. */
    const union {
        svmx__shape svmx_vector;
        struct {
            svmx_u32 svmx_items, svmx_slots, svmx_type;
        } svmx_of;
    } svmx_shape = {svmx__shape_t};
    svmx_u32 svmx_item = get_global_id(2) - get_global_offset(2);
    svmx_item = svmx_item * get_global_size(1) + (get_global_id(1) - get_global_offset(1));
    svmx_item = svmx_item * get_global_size(0) + (get_global_id(0) - get_global_offset(0));
    const svmx_u32 svmx_sent = svmx__sent_t[svmx_item];
    if (svmx_sent < svmx_shape.svmx_of.svmx_slots)
        svmx__outbox_t[svmx_sent * svmx_shape.svmx_of.svmx_items + svmx_item] =
            (ulong2)(svmx_index, svmx_bits);
    svmx__sent_t[svmx_item] = svmx_type != svmx_shape.svmx_of.svmx_type
                                  ? SVMX__WRONG_TYPE
                                  : svmx_sent + (svmx_sent < SVMX__WRONG_TYPE - 1);
}

#define SVMX_SEND(type, name, index, value)                                                   \
    svmx__send(svmx__outbox_##name, svmx__sent_##name, svmx__shape_##name, (svmx_u64)(index), \
               SVMX__TYPED_##type(value))
