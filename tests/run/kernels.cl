kernel void scale(global const uint *from, global uint *to, uint factor) {
    const uint i = get_global_id(0);
    to[i] = from[i] * factor + i;
}

/* Each work-item of a grid with an offset notes what it is told about itself and the grid. */
kernel void note_ids(global uint *notes, uint width, uint height) {
    const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    global uint *note = notes + ((z * height + y) * width + x) * 3;
    for (uint d = 0; d < 3; d++)
        note[d] = get_work_dim() << 30 | get_global_size(d) << 24 | get_global_offset(d) << 20 |
                  get_num_groups(d) << 15 | get_group_id(d) << 10 | get_local_size(d) << 5 | get_local_id(d);
}

typedef struct {
    char small;
    long large;
} pair;

/* Takes an argument of each kind, and reverses each work-group's results. */
kernel void mix_kinds(global long *out, char c, int4 v, pair p, constant int *table, global const int *absent,
                      local long *scratch) {
    const size_t i = get_global_id(0), place = get_local_id(0);
    scratch[place] = c + v.x * v.w + p.small * p.large + table[i % 4] + (absent ? absent[0] : i);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[get_local_size(0) - 1 - place];
}

kernel void say(global const uint *numbers) {
    const uint i = get_global_id(0);
    printf("item %02u has %s %u\n", i, "the number", numbers[i]);
}

kernel void count(global uint *bins, global const uint *places) {
    atomic_inc(&bins[places[get_global_id(0)]]);
}

kernel void scatter(global uchar *bytes, global const uint *places, uchar value) {
    bytes[places[get_global_id(0)]] = value;
}

/* Marks the place that a ticket names, so two work-items with one ticket leave a place unmarked. */
kernel void take_tickets(global uint *next, global uint *marks, uint stride) {
    marks[atomic_inc(next) * stride] = 1;
}

/* Its first work-item reads what is before `from`. */
kernel void differences(global const uint *from, global uint *to) {
    const int i = get_global_id(0);
    to[i] = from[i] - from[i - 1];
}

kernel void pass_on(global uint *words, global const uint *places, uint from) {
    words[places[from]] = words[from] + 1;
}

/* The later a work-item, the more of the table it spans. */
kernel void fan_out(global uint *sums, global const uint *table, uint stride) {
    sums[get_global_id(0)] += table[0] + table[get_global_id(0) * stride] + 1;
}
