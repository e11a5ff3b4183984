/* What a driver is given to build a user's source: svmx's OpenCL C before it, and options. */
#ifndef SVMX_PROGRAM_PRELUDE_H
#define SVMX_PROGRAM_PRELUDE_H

#include "memory/context.h"

/* Goes just before a user's source, so that a log has their line numbers. */
extern const char svmx__line_one[];

/* Passes a byte-order mark, which is legal only at the start of a file. */
static inline const char *svmx__after_mark(const char *source) {
    return source + (strncmp(source, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
}

typedef struct svmx__prelude {
    char *text, *options;
    size_t includes; /* where the text has the files of -include options, which are its last lines */
    bool raised;     /* the source is in OpenCL C 1.x, but its atomics need a later compiler */
} svmx__prelude;

/*
 * `extra` is more text for the prelude, and `options` are the user's; either may be NULL. With `renames`, a
 * source that is raised may define the names that OpenCL C 2.0 took. The caller frees both strings, even
 * after a failure.
 */
svmx_status svmx__prelude_make(const svmx__device *device, const char *extra, const char *options,
                               bool renames, svmx__prelude *prelude);

#endif
