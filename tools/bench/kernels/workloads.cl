/* The kernels that are timed. svmx and the baselines run the same source. */

kernel void scatter(global ulong *table, bench_job job) {
    ulong i = get_global_id(0);
    if (i < job.count)
        xor_word(table + update_index(job, i), update_value(job, i));
}

kernel void hit(global uint *bins, bench_job job) {
    ulong i = get_global_id(0);
    if (i < job.count)
        atomic_add(bins + update_index(job, i), hit_weight(job, i));
}

kernel void idle(global const ulong *data) {
}

kernel void bump(global uint *counter, uint amount) {
    if (get_global_id(0) == 0)
        *counter += amount;
}

kernel void collect(global uint *sum, global const uint *word) {
    if (get_global_id(0) == 0)
        *sum += *word + 1;
}

kernel void stamp(global ulong *data, ulong words, ulong seed) {
    for (uint k = 0; k < SPAN; k++)
        if (walk(k) < words)
            data[walk(k)] = scramble(walk(k)) * seed;
}

/* Turns what stamp() wrote with one seed into what it writes with the next. */
kernel void advance(global ulong *strip, ulong start) {
    strip[get_global_id(0)] += scramble(start + get_global_id(0));
}

/* The rest need svmx's prelude, which a baseline's build lacks. */
#ifdef SVMX_TRACKED
kernel void scatter_tracked(SVMX_TRACKED(u64, table), bench_job job) {
    ulong i = get_global_id(0);
    if (i < job.count) {
        ulong index = update_index(job, i), value = update_value(job, i);
        SVMX_UPDATE(xor, u64, table, index, value);
    }
}
#endif

#ifdef SVMX_SHARDED
kernel void scatter_sharded(SVMX_SHARDED(table), bench_job job) {
    ulong i = get_global_id(0);
    if (i < job.count) {
        ulong index = update_index(job, i), value = update_value(job, i);
        SVMX_SEND(u64, table, index, value);
    }
}
#endif

#ifdef SVMX_LARGE
kernel void stamp_large(SVMX_LARGE(data), ulong words, ulong seed) {
    for (uint k = 0; k < SPAN; k++)
        if (walk(k) < words)
            SVMX_AT(ulong, data, walk(k)) = scramble(walk(k)) * seed;
}
#endif
