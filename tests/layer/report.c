/* How the layer tells of a violation. */
#include "layer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGE_SIZE = 512 };

static void say(const char *label, const char *message) {
    (void)fprintf(stderr, "strict layer: %s: %s\n", label, message);
    const char *path = getenv("SVMX_LAYER_LOG");
    FILE *log = path && *path && !settings.keep_going ? fopen(path, "a") : NULL;
    if (log) {
        (void)fprintf(log, "%s: %s\n", label, message);
        (void)fclose(log);
    }
}

void violation(layer_violation kind, const char *format, ...) {
    static const char *const labels[LAYER_VIOLATION_KINDS] = {"race",      "sub-buffer", "unmapped", "mapped",
                                                              "unflushed", "in use",     "invalid",  "absent",
                                                              "leak",      "stale"};
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    say(labels[kind], message);
    counts.violations++;
    counts.violations_of[kind]++;
    /* Leaks come in groups; their caller stops after the last. */
    if (!settings.keep_going && kind != LAYER_LEAK)
        abort();
}

void fatal(const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    say("error", message);
    abort();
}
