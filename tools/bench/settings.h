/* The command line. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "trial.h"

#include <jansson.h>

/* Empty if its option was not given, so that each suite can supply its own default. */
typedef struct list {
    size_t count;
    uint64_t values[64];
} list;

#define LIST(...) ((list){sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), {__VA_ARGS__}})

/* In the order in which they run, so that each row can be compared with those before it. */
enum { M_WHOLE, M_PIPELINED, M_SPARSE, M_LOGGED, M_SINGLE, M_STARPU, M_SCANNED, M_TRACKED, METHOD_COUNT };
extern const method *const round_methods[METHOD_COUNT];

/* The versions of an app. */
enum { V_PLAIN, V_HAND, V_DEEP, V_SVMX, V_PROGRAM, VERSION_COUNT };
extern const char *const version_names[VERSION_COUNT];

typedef struct settings {
    const char *devices;
    size_t budget;
    list strategies, contexts, counts, sizes, updates, patterns, methods, apps, sides, versions;
    unsigned repeats, steps;
    bool split, json, csv, verbose;
    const char *save, *plot;
    char **program;         /* With its arguments, up to a NULL. */
    const char *when_split; /* For svmx-run. */
    json_t *earlier;        /* The rows of the files given by --with, or NULL. */
} settings;

settings settings_parse(int argc, char **argv, bool takes_program);

list list_or(list given, list otherwise);
bool list_has(const list *values, uint64_t value);

/* 1 GiB, or 128 MiB on CPU devices. */
size_t default_size(void);

/* Every device, and at least two. */
unsigned default_count(void);

/* The setups that the options name: every combination of device count, contexts and strategy. */
typedef struct setups {
    list counts, contexts, strategies;
    size_t budget, count;
} setups;

setups setups_of(const settings *given, list contexts, list strategies);
setup setups_at(const setups *all, size_t index);

/* The workloads that the options name for a device count: every size, pattern and number of updates. The
 * default updates are those of `updates` that are fewer than the elements. The caller frees the array. */
workload *workloads_of(const settings *given, size_t size, unsigned devices, list updates, size_t *count);

#endif
