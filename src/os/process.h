/* Finds and runs other programs, whatever this process has done with its signals, children and descriptors.
 */
#ifndef SVMX_OS_PROCESS_H
#define SVMX_OS_PROCESS_H

#include "base/base.h"

#include <limits.h>
#include <stdatomic.h>

/* Writes the absolute path of the file that holds svmx: the shared library, or the program. */
bool svmx__own_file(char path[PATH_MAX]);

typedef struct svmx__executable {
    char path[PATH_MAX]; /* absolute, and with no links */
    uint64_t stamp[3];   /* changes when the file does */
} svmx__executable;

/* Whether `path` is a file that can be run. */
bool svmx__executable_at(const char *path, svmx__executable *found);

/*
 * The same, for a path that was guessed from the place of the file `own`. Anyone may have been able to write
 * there, so the program must belong to root, to this user or to the owner of `own`. A process with raised
 * privileges finds none.
 */
bool svmx__executable_near(const char *path, const char *own, svmx__executable *found);

typedef struct svmx__command_line {
    const char *const *arguments; /* the program's path first, and NULL last */
    const char *const *input;     /* the pieces of its standard input, and NULL last */
    size_t output_limit;
    uint64_t time_limit; /* in nanoseconds */
    const atomic_bool *cancelled;
} svmx__command_line;

typedef struct svmx__outcome {
    enum {
        SVMX__NOT_STARTED, /* `code` is an errno */
        SVMX__EXITED,      /* `code` is its status, or 0 if something else in this process took that */
        SVMX__SIGNALLED,   /* `code` is the signal */
        SVMX__TOO_SLOW,    /* or cancelled */
        SVMX__TOO_WORDY
    } end;
    int code;
    char *output; /* if it exited and there is memory: for free(), with a 0 after it. Else NULL */
    size_t size;
} svmx__outcome;

/* Waits for the program. It has no standard error, and little of our environment. */
svmx__outcome svmx__run(const svmx__command_line *command);

#endif
