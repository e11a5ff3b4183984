typedef uint counter;

kernel void floats(global float *p, ulong n) {
}
kernel void opaque(global counter *p) {
    atomic_inc(p);
}
kernel void with_local(local uint *p) {
}
kernel void reads(global const uint *p) {
}
kernel void tracked(SVMX_TRACKED(u32, p)) {
}

kernel void pair(global uint *a, global uint *b, uint add) {
    if (add) {
        atomic_inc(&a[1]);
        atomic_inc(&b[0]);
    }
}
