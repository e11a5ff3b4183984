/* FNV-1a of 128 bits. It tells accidents apart, not forgeries. */
#ifndef SVMX_BASE_HASH_H
#define SVMX_BASE_HASH_H

#include "base/base.h"

typedef struct svmx__hash {
    uint64_t high, low;
} svmx__hash;

#define SVMX__HASH_START ((svmx__hash){0x6c62272e07bb0142U, 0x62b821756295c58dU})

/* The prime is 2^88 + 315. */
static inline void svmx__hash_add(svmx__hash *hash, const void *bytes, size_t size) {
    svmx__hash sum = *hash;
    for (size_t i = 0; i < size; i++) {
        const uint64_t low = sum.low ^ ((const unsigned char *)bytes)[i];
        const uint64_t carry = ((low >> 32) * 315 + ((low & UINT32_MAX) * 315 >> 32)) >> 32;
        sum = (svmx__hash){sum.high * 315 + carry + (low << 24), low * 315};
    }
    *hash = sum;
}

/* With its terminator, so that two texts cannot run together. */
static inline void svmx__hash_text(svmx__hash *hash, const char *text) {
    svmx__hash_add(hash, text, strlen(text) + 1);
}

static inline bool svmx__hash_equal(svmx__hash a, svmx__hash b) {
    return a.high == b.high && a.low == b.low;
}

#endif
