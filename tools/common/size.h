#ifndef TOOL_SIZE_H
#define TOOL_SIZE_H

#include <stdint.h>

typedef struct tool_text {
    char text[32];
} tool_text;

/* A size such as "1.5 GiB". Use it within the expression: printf("%s", tool_size(n).text). */
tool_text tool_size(uint64_t bytes);

#endif
