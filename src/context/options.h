/* Context options, from the caller's struct and the environment. */
#ifndef SVMX_CONTEXT_OPTIONS_H
#define SVMX_CONTEXT_OPTIONS_H

#include "base/error.h"
#include "base/setting.h"
#include "platform/analyzer.h"

#include <limits.h>

typedef struct svmx__settings {
    svmx_options options;                    /* no enum is at its default; unset strings are NULL */
    svmx__size device_memory, pinned_memory; /* in place of those members of `options` */
    char devices[1024], trace[PATH_MAX];     /* `options` may point at these */
    const char *record;                      /* NULL, or `record_path` */
    char record_path[PATH_MAX];
    svmx_switch as_cards;
    svmx__path_setting analyzer, cache;
} svmx__settings;

svmx_status svmx__options_resolve(const svmx_options *given, svmx__settings *settings);

#endif
