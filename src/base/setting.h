/* Settings as people type them. The tools and the examples compile this in too. */
#ifndef SVMX_BASE_SETTING_H
#define SVMX_BASE_SETTING_H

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

#endif
