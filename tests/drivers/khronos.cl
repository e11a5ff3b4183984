typedef struct node {
    global struct node *next;
    ulong value;
} node;

/* List `i` has `length` nodes, which alternate between the two pools. The last points nowhere. */
kernel void build_lists(global node *even, global node *odd, uint length, uint base) {
    const uint i = get_global_id(0), lists = get_global_size(0);
    for (uint k = 0; k < length; k++) {
        global node *here = (k % 2 ? odd : even) + k * lists + i;
        here->next = k + 1 == length ? 0 : (k % 2 ? even : odd) + (k + 1) * lists + i;
        here->value = base + i * k;
    }
}

/* Is given only the first pool. */
kernel void walk_lists(global node *heads, global ulong *sums) {
    ulong sum = 0;
    for (global node *at = heads + get_global_id(0); at; at = at->next)
        sum = 3 * sum + at->value;
    sums[get_global_id(0)] = sum;
}

kernel void note_address(global uchar *pointer, global ulong *notes) {
    if (get_global_id(0) == 0) {
        notes[0] = (ulong)pointer;
        notes[1] = pointer[0];
    }
}

kernel void own_bytes(global uchar *bytes, uint size, uint device, uint devices) {
    for (uint i = get_global_id(0); i < size; i += get_global_size(0))
        if (i % devices == device)
            bytes[i] += 1 + device;
}
