/* Sizes on the command line, read as svmx reads its own. */
#ifndef SIZE_H
#define SIZE_H

#include "base/setting.h"
#include "example.h"

static inline size_t bytes(const char *text, const char *help) {
    svmx__size size;
    const char *advice = svmx__setting_size(text, false, &size);
    if (advice) {
        warnx("\"%s\" is not a size; %s", text, advice);
        usage(help);
    }
    return size.bytes;
}

#endif
