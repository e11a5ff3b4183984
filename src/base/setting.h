/*
 * Settings as people type them. The tools and the examples compile this in too.
 *
 * Case does not matter, nor do spaces or a pair of quotes around a value. No result depends on the locale.
 */
#ifndef SVMX_BASE_SETTING_H
#define SVMX_BASE_SETTING_H

#include <stdbool.h>
#include <stddef.h>

/* A number of bytes, or a share of some memory. Both are 0 where nobody has set it. */
typedef struct svmx__size {
    size_t bytes;
    double share; /* up to 1 */
} svmx__size;

/* The size in bytes, where `whole` is what 100% means. 0 only if it is not set. */
static inline size_t svmx__size_of(svmx__size size, size_t whole) {
    if (size.share == 0)
        return size.bytes;
    const size_t part = size.share < 1 ? (size_t)(size.share * (double)whole) : whole;
    return part ? part : 1;
}

/* Where the value starts, inside its spaces and quotes. */
const char *svmx__setting_trim(const char *text, size_t *length);

bool svmx__setting_is(const char *text, const char *word);

/* Reads 1, on, true and their like, or the opposites. False if it is none of them. */
bool svmx__setting_switch(const char *text, bool *on);

/* Reads a size such as 512M, 1.5 GiB or, if `shares`, 50%. Returns NULL, or else how to put it right. */
const char *svmx__setting_size(const char *text, bool shares, svmx__size *size);

#endif
