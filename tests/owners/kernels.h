#ifndef TEST_OWNERS_KERNELS_H
#define TEST_OWNERS_KERNELS_H

/* Every launch is one group of this many, so that each kernel is compiled once. */
enum { WORDS = 64, BYTES = 4 * WORDS };

#define OWNERS_SOURCE                                                                            \
    "kernel void add(global uint *words, uint n) { atomic_add(&words[get_global_id(0)], n); }\n" \
    "kernel void put(global uint *words, uint n) { words[get_global_id(0)] = n; }\n"             \
    "kernel void take(global const uint *in, global uint *out) {\n"                              \
    "    out[get_global_id(0)] = in[get_global_id(0)];\n"                                        \
    "}\n"                                                                                        \
    "kernel void emit(global uint *list, global uint *count, uint capacity) {\n"                 \
    "    const uint slot = atomic_inc(count);\n"                                                 \
    "    if (slot < capacity)\n"                                                                 \
    "        list[slot] = 7;\n"                                                                  \
    "}\n"

#endif
