/* The kernels of rules.c, which are built along with the model's. */

/* Every work-item hits the same few elements, with OpenCL's own atomic and with two of the prelude's. */
kernel void contend(global uint *words, global uchar *bytes, global float *reals, uint bins, uint rounds) {
    for (uint i = 0; i < rounds; i++) {
        uint bin = ((uint)get_global_id(0) + i) % bins;
        atomic_add(&words[bin], 1);
        svmx_atomic_add_u8(&bytes[bin], 1);
        svmx_atomic_add_f32(&reals[bin], 1.0f);
    }
}

/* Adds `amount` to each word, and shows the old value if there is somewhere to put it. */
kernel void observe(global uint *words, global uint *seen, uint amount) {
    size_t i = get_global_id(0);
    uint old = atomic_add(&words[i], amount);
    if (seen)
        seen[i] = old;
}

kernel void add_reals(global float *reals, float amount) {
    size_t i = get_global_id(0);
    svmx_atomic_add_f32(&reals[i], amount * (float)(i + 1));
}

/* Passes a constant through local and scratch memory, so that out[i] is table[i] + bias. */
kernel void relay(global uint *out, constant uint *table, local uint *group, global uint *scratch,
                  uint bias) {
    size_t i = get_global_id(0), mine = get_local_id(0), last = MODEL_GROUP - 1;
    group[mine] = table[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[i ^ last] = group[mine ^ last];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = scratch[i] + bias;
}
