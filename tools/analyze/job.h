/* What svmx-analyze is asked to do, and the steps that come before and after the reading of kernels. */
#ifndef ANALYZE_JOB_H
#define ANALYZE_JOB_H

#include "facts/facts.h"
#include "util.h"

enum {
    DEFAULT_SECONDS = 10,
    MOST_TEXT = 16 << 20, /* bytes of the source, and of each file that it includes */
    MOST_MEMORY_MIB = 2048
};

/* What clang is told that the two parts of its input are called. */
#define PRELUDE_NAME "<prelude>"
#define SOURCE_NAME "<source>"

typedef struct job {
    const char *path; /* or "-" */
    char *text;       /* all that was read from there */
    size_t size;
    bool has_prelude, expands;
    const char *options; /* as for clBuildProgram */
    char **more_options; /* that are split already, ended by NULL */
    const char *extensions, *language;
    const char **defines;
    size_t define_count;
    unsigned address_bits, seconds;
} job;

typedef struct contents {
    char *start; /* followed by a 0 */
    size_t size;
} contents;

/* worker.c */

/* Reads a file to its end, or a little past `most` bytes. Returns false, with errno set, if that fails. */
bool read_all(int file, size_t most, contents *all);
/*
 * Does the job in a process of its own, within the limits. Gives the compact form of the facts, which say why
 * if it failed; or with `*expanded` set, the text. The caller frees it.
 */
contents run_worker(const job *it, bool *expanded);
/* Ends this process after so many seconds, even if it becomes another program. */
void limit_time(unsigned seconds);

/* program.c: the worker's own work. Gives the text if the job asks for that and it can be made; else NULL. */
const char *read_program(const job *it, svmx__facts *facts);

/* arguments.c */

typedef struct arguments {
    const char **each;
    size_t count;
    const char *macros; /* the user's, as lines of #define */
    bool has_features;  /* the language is one of 3.0's */
} arguments;

/* Gives clang's arguments for the device and the build options; and NULL, or why it cannot. */
const char *make_arguments(const job *it, const char *options, arguments *made);

/* clang.c */

typedef struct compiled {
    contents output;
    const char **included; /* paths, as clang found them */
    size_t included_count;
    const char *why; /* it failed, or NULL */
} compiled;

/* `mode` is more arguments of our own, parted by spaces. */
compiled run_clang(const job *it, const arguments *common, const char *mode, const char *input);

/* macros.c: why a driver might compile other text than clang did, or NULL. */

typedef struct named_text {
    const char *name, *text;
} named_text;

const char *find_vendor_macro(const job *it, bool has_features, const named_text *texts, size_t count);

/* kernel.c: gives NULL, or why it could not read them. */
const char *read_kernels(const char *bitcode, size_t size, svmx__facts *facts);

/* report.c */

void print_text(const svmx__facts *facts, const char *path);
void print_json(const svmx__facts *facts, const char *path);

#endif
