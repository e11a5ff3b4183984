/* What the host and the kernels must agree on. This is both C and OpenCL C. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
typedef ulong word64;
typedef uint word32;
#else
#include <stdint.h>
typedef uint64_t word64;
typedef uint32_t word32;
#endif

#define GROUP_SIZE 256
#define RECORD_BYTES 12 /* A 32-bit index and a 64-bit value. */

#define PATTERN_UNIFORM 0
#define PATTERN_ZIPF 1
#define PATTERN_CLUSTERED 2
#define PATTERN_EVERY 3

/* Updates number `first` to `first + count` of an endless sequence, into a table of `slots` elements. */
typedef struct bench_job {
    word64 first, count, slots;
    word64 start; /* The element that PATTERN_EVERY begins with. */
    word64 pattern;
} bench_job;

static inline word64 scramble(word64 x) {
    x = (x + 1) * 0x9e3779b97f4a7c15UL;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93UL;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93UL;
    return x ^ x >> 32;
}

/* A table's digest is the xor of this over its words. It is linear in `value`, so the digest of a table
 * equals that of the updates that made it, and no reference table is needed. It is also invertible, so one
 * wrong word always shows. */
static inline word64 word_digest(word64 index, word64 value) {
    word64 key = scramble(index);
    value ^= value << (1 + (key & 31));
    value ^= value >> (1 + (key >> 59));
    value ^= value >> 32 & key >> 6;
    return value ^ (value << 32 & key);
}

/* An app's result has the sum of this over its cells as its digest. */
static inline word32 cell_digest(word64 index, word32 value) {
    return (word32)scramble(index << 32 ^ value);
}

#endif
