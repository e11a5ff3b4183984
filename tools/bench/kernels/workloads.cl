/* The kernels that are timed. svmx and the baselines run the same source. */

kernel void scatter(global ulong *table, bench_job job) {
    ulong i = get_global_id(0);
    if (i < job.count)
        xor_word(table + update_index(job, i), update_value(job, i));
}

kernel void idle(global const ulong *data) {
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
