/* One run of a scenario, in which any step may fail.
 *
 * Each buffer has a model of what it must hold. A step that returns an error has left its ranges as they
 * were, or spoiled. A step that returns success has been done, or its ranges are spoiled. So every map must
 * either fail or show the model.
 */
#ifndef FAULTS_STEPS_H
#define FAULTS_STEPS_H

#include "support/fixture.h"

#include <setjmp.h>

enum { ITEMS = 64, MOST_WORDS = 1 << 16, MOST_BUFFERS = 6, MOST_KERNELS = 20 };

#define LENGTH(array) (sizeof(array) / sizeof(array)[0])
#define BYTES(words) ((size_t)(words) * sizeof(uint32_t))
#define U32(value) svmx_value(&(uint32_t){(uint32_t)(value)}, sizeof(uint32_t))

/* A buffer, or a part of one. */
typedef struct words {
    uint32_t *shared, *model;
    size_t count, size;
} words;

typedef struct scenario_run {
    char title[256]; /* For messages. */
    bool may_fail;
    unsigned errors;
    jmp_buf stop;
    svmx_context *ctx;
    svmx_program *program;
    svmx_kernel *kernels[MOST_KERNELS];
    svmx_event *event;
    svmx_merge *merge;
    words buffers[MOST_BUFFERS];
    size_t buffer_count;
    bool partly_done; /* The last step failed, and each word may be from before it or after. */
} scenario_run;

extern scenario_run run;

typedef struct scenario {
    const char *driver; /* The layer's settings. */
    size_t budget;
    void (*steps)(void);
    bool long_sweep;   /* Only some of its faults are tried, unless SVMX_SWEEP_ALL is set. */
    bool with_opening; /* Faults start before the context is made. */
} scenario;

/* Runs a scenario with each of its calls, commands and allocations failing in turn. */
void sweep(test_setup setup, scenario plan);

/* Whether a step succeeded. An error must be one that a fault explains, and must name its cause. */
bool succeeded(svmx_status status);
/* Ends the scenario after an error. */
void must(svmx_status status);
/* Around a step that may fail half-way. Change the model between the two. */
void piecemeal_begin(void);
void piecemeal_end(svmx_status status);

svmx_kernel *kernel(const char *name);
#define ARGS(...) (svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg)
svmx_status launch(const char *name, unsigned device, const svmx_arg *args, size_t count);

/* Takes a new buffer of zeros into the run. */
words adopt(void *pointer, size_t count);
words allocate(size_t count, unsigned flags);
words part(words w, size_t first, size_t count);

void model_derive(words from, words to);
void model_hit(words w, uint32_t hits, uint32_t seed);

/* An unmap that fails leaves the map open, so this tries again. */
void unmap(words w);

/* Each does the step, and the same to the model if it succeeded. */
void ramp_on_host(words w, uint32_t base);
void ramp(unsigned device, words w, uint32_t base);
void bump(unsigned device, words w, uint32_t by);
void derive(unsigned device, words from, words to);
void hit(const char *name, unsigned device, svmx_arg bins, words w, uint32_t hits, uint32_t seed);
void add(unsigned device, words w, uint32_t hits, uint32_t seed);

/* Fails the test unless the bytes are the model's. */
void compare(words w, const uint32_t *seen);
/* Fails the test if a map succeeds and differs from the model. */
void check(words w);
/* The same for what a kernel on each device reads. */
void check_on_devices(words w);

#endif
