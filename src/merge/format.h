/*
 * The pack: one device's changes to a window of elements. This file is both C and OpenCL C.
 *
 * A pack is a header, an index and the new values in the order of their elements. It takes the smallest form:
 *
 *   records  the index of each changed element
 *   bitmap   a bit for each element, then the number of bits set before every fourth word
 *   raw      no index, and every element; one has changed if it differs from its starting value
 *
 * The packs of a window lie one after another, in device order. They never leave the process.
 */
#ifndef SVMX_MERGE_FORMAT_H
#define SVMX_MERGE_FORMAT_H

#ifdef __OPENCL_VERSION__
#define SVMX__GLOBAL global
#define svmx__popcount popcount
#define uint32_t uint
#define uint64_t ulong
#else
#include <stdbool.h>
#include <stdint.h>
#define SVMX__GLOBAL
#define svmx__popcount(word) ((uint32_t)__builtin_popcount(word))
#endif

#define SVMX__RECORDS 0U
#define SVMX__BITMAP 1U
#define SVMX__RAW 2U

/* The words of a header. */
#define SVMX__PACK_FORM 0
#define SVMX__PACK_COUNT 1 /* of changed elements */
#define SVMX__PACK_DEVICE 2
#define SVMX__PACK_HEADER 4U

/* Bits of `how`, for the merge's kernels. */
#define SVMX__FROM_TWIN 1U    /* starting values are in the twin, */
#define SVMX__FROM_PATTERN 2U /* or are the pattern; or else the data still has them */
#define SVMX__TO_TWIN 4U      /* keep the twin current */
#define SVMX__WHOLE 8U        /* the one raw pack is the result */

/* The bytes that a GPU reads and writes at once. */
#define SVMX__SECTOR 32U

/* A tracked update sets the card, a byte, that stands for these bytes of its replica. */
#define SVMX__CARD 256U

static inline uint64_t svmx__cards_size(uint64_t block_size) {
    return (block_size / SVMX__CARD + 16) / 16 * 16;
}

static inline uint32_t svmx__bitmap_words(uint32_t elements) {
    return elements / 32 + (elements % 32 != 0);
}

/* In bytes from the pack's start. */
static inline uint64_t svmx__pack_values(uint32_t form, uint32_t count, uint32_t elements) {
    const uint64_t words = svmx__bitmap_words(elements);
    const uint64_t index = form == SVMX__RECORDS ? count : form == SVMX__BITMAP ? words + (words + 3) / 4 : 0;
    return (SVMX__PACK_HEADER + index + 3) / 4 * 16;
}

static inline uint64_t svmx__pack_size(uint32_t form, uint32_t count, uint32_t elements, uint32_t element) {
    const uint64_t values = (uint64_t)(form == SVMX__RAW ? elements : count) * element;
    return svmx__pack_values(form, count, elements) + (values + 15) / 16 * 16;
}

static inline uint32_t svmx__pack_form(uint32_t count, uint32_t elements, uint32_t element) {
    uint32_t best = SVMX__RECORDS;
    for (uint32_t form = SVMX__BITMAP; form <= SVMX__RAW && count > 0; form++)
        if (svmx__pack_size(form, count, elements, element) < svmx__pack_size(best, count, elements, element))
            best = form;
    return best;
}

/* The number of values before that of element `i`, in a pack that is not raw. */
static inline uint32_t svmx__pack_rank(SVMX__GLOBAL const uint32_t *pack, uint32_t elements, uint32_t i) {
    SVMX__GLOBAL const uint32_t *index = pack + SVMX__PACK_HEADER;
    if (pack[SVMX__PACK_FORM] == SVMX__BITMAP) {
        uint32_t rank = index[svmx__bitmap_words(elements) + i / 128];
        for (uint32_t word = i / 128 * 4; word < i / 32; word++)
            rank += svmx__popcount(index[word]);
        return rank + svmx__popcount(index[i / 32] & ((1U << i % 32) - 1));
    }
    uint32_t low = 0;
    for (uint32_t high = pack[SVMX__PACK_COUNT]; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (index[middle] < i)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether a pack has a value for element `i`, and which. */
static inline bool svmx__pack_find(SVMX__GLOBAL const uint32_t *pack, uint32_t elements, uint32_t i,
                                   uint32_t *slot) {
    SVMX__GLOBAL const uint32_t *index = pack + SVMX__PACK_HEADER;
    const uint32_t form = pack[SVMX__PACK_FORM];
    *slot = i;
    if (form == SVMX__RAW)
        return true;
    if (form == SVMX__BITMAP && !(index[i / 32] >> i % 32 & 1))
        return false;
    *slot = svmx__pack_rank(pack, elements, i);
    return *slot < pack[SVMX__PACK_COUNT] && (form == SVMX__BITMAP || index[*slot] == i);
}

#endif
