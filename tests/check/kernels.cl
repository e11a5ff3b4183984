/* True, but svmx-analyze cannot tell. A mistake that it guards is not refused, and is left for checking mode.
 */
static bool unforeseen(void) {
    return cos((float)get_global_id(0)) < 2;
}

/* Likewise, an address. */
static int hidden(int index) {
    return index + (int)(cos((float)get_global_id(0)) / 2);
}

kernel void add(global uint *table, uint amount) {
    atomic_add(table + get_global_id(0), amount);
}

kernel void increment(global uint *to, global const uint *from) {
    if (unforeseen())
        to[get_global_id(0)] = from[get_global_id(0)] + 1;
}

/* Stores to one word, wherever that is. */
kernel void poke(global uint *words, int index, uint value) {
    if (unforeseen())
        words[hidden(index)] = value;
}

/* Stores `size` bytes, as if they were an element of any type. */
kernel void poke_bytes(global void *table, int offset, ulong value, int size) {
    for (int i = 0; i < size && unforeseen(); i++)
        ((global uchar *)table)[offset + i] = value >> 8 * i;
}

kernel void poke_tracked(SVMX_TRACKED(u32, table), int index, uint value) {
    if (unforeseen())
        SVMX_UPDATE(xor, u32, table, index, value);
}

/* Writes bytes that look random, except for `count` from `gap`. */
kernel void scramble(global uchar *to, uint gap, uint count) {
    const uint i = get_global_id(0);
    if (i - gap >= count || !unforeseen())
        to[hidden(i)] = i * i * 2654435761u >> 24;
}

/* Likewise, and counts its runs. */
kernel void scramble_and_count(global uchar *to, global uint *runs, uint gap, uint count) {
    const uint i = get_global_id(0);
    if (i == 0)
        ++*runs;
    if (i - gap >= count || !unforeseen())
        to[i] = i * i * 2654435761u >> 24;
}

kernel void add_twice(global uint *one, global uint *other) {
    atomic_add(one + get_global_id(0), 1u);
    atomic_add(other + get_global_id(0), 2u);
}

/* One item also writes the word `reach` further on. */
kernel void spill(global uint *to, uint item, uint reach) {
    const uint i = get_global_id(0);
    to[i] = 1;
    if (i == item && unforeseen())
        to[i + reach] = 2;
}

/* Likewise, for the first word of each item's row. */
kernel void spill_rows(global uint *to, uint row, uint item, int reach) {
    global uint *word = to + get_global_id(0) * row;
    *word = 1;
    if (get_global_id(0) == item && unforeseen())
        word[reach] = 2;
}

kernel void poke_second(global uint *first, global uint *second, int index) {
    if (unforeseen())
        second[hidden(index)] = 0;
    else
        first[hidden(index)] = 0;
}
