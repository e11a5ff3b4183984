/* Makes any bytes safe to show. */
#ifndef SVMX_BASE_TEXT_H
#define SVMX_BASE_TEXT_H

#include <stddef.h>

typedef enum svmx__medium {
    SVMX__FOR_JSON,    /* the inside of a string. A byte that is not UTF-8 becomes U+FFFD */
    SVMX__FOR_TERMINAL /* controls, and bytes that are not UTF-8, become \xNN */
} svmx__medium;

/* Escapes `text` into `size` bytes, at least 16, and returns `to`. What does not fit becomes "...". */
char *svmx__escape(char *to, size_t size, const char *text, svmx__medium medium);

#endif
