/* The words that an answer depends on, to find it again. */
#ifndef SVMX_LAUNCH_KEY_H
#define SVMX_LAUNCH_KEY_H

#include "base/error.h"

enum { SVMX__KEY_WORDS = 256 };

/* Set `count` to 0 first. It goes past the limit if the key is too long to keep. */
typedef struct svmx__key {
    size_t count;
    uint64_t words[SVMX__KEY_WORDS];
} svmx__key;

static inline bool svmx__key_fits(const svmx__key *key) {
    return key->count <= SVMX__KEY_WORDS;
}

static inline void svmx__key_put(svmx__key *key, uint64_t word) {
    if (key->count++ < SVMX__KEY_WORDS)
        key->words[key->count - 1] = word;
}

static inline void svmx__key_put_bytes(svmx__key *key, const void *bytes, size_t size) {
    for (size_t at = 0; at < size && svmx__key_fits(key); at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        svmx__key_put(key, word);
    }
}

static inline void svmx__key_put_grid(svmx__key *key, const svmx_grid *grid) {
    svmx__key_put(key, grid->dims);
    for (unsigned i = 0; i < grid->dims && i < 3; i++) {
        svmx__key_put(key, grid->global[i]);
        svmx__key_put(key, grid->local[i]);
        svmx__key_put(key, grid->offset[i]);
    }
}

#endif
