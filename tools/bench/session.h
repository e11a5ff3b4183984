/* An svmx context with the benchmark's programs. Making one is slow on a GPU, so the latest is kept. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "kernels.h"

#include <stdbool.h>
#include <svmx.h>

typedef struct setup {
    svmx_strategy strategy;
    svmx_contexts contexts;
    unsigned devices;
    size_t budget; /* 0 for svmx's default. */
    bool timing;
} setup;

typedef struct session {
    setup asked;
    svmx_context *context;
    svmx_context_info chosen;
    svmx_program *programs[SOURCE_COUNT];
    svmx_kernel *kernels[KERNEL_COUNT];
    tally *tally;
} session;

/* A context of its own, or NULL. */
svmx_context *session_new_context(setup asked);

/* NULL if the point cannot go on. Good until the next call with the same `timing`. */
session *session_get(setup asked);
void session_close_all(void);

/* session_get() that also describes the setup in the open row. */
session *session_for_row(setup asked);

void *session_alloc(session *self, size_t size);
void session_free(session *self, void *buffer);

/* Each is made at its first call, and belongs to the session. */
svmx_program *session_program(session *self, source_id id, const char *options);
svmx_kernel *session_kernel(session *self, kernel_id id);

#define SVMX_ARGS(...) (const svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg)
#define VALUE(variable) svmx_value(&(variable), sizeof(variable))

void session_launch(session *self, kernel_id id, unsigned device, size_t items, const svmx_arg *args,
                    size_t count);
void session_sync(session *self);

/* The first argument of a checking kernel, and what that kernel added to it. */
svmx_arg session_tally_arg(session *self);
tally session_take_tally(session *self);

svmx_counters session_counters(session *self);

/* Bytes that crossed a bus between two readings of the counters. */
double bytes_moved(const svmx_counters *before, const svmx_counters *after);

/* Finds the most that any device holds between two calls. */
typedef struct memory_watch {
    size_t peak[SVMX_MAX_DEVICES];
} memory_watch;

memory_watch session_watch_memory(session *self);
size_t session_most_held(session *self, const memory_watch *since);

#endif
