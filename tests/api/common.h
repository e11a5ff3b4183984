/* The kernels of the interface's tests, and what they do to an array on the host. */
#ifndef API_COMMON_H
#define API_COMMON_H

#include "support/fixture.h"

#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

/* Every launch has this many work-items, which loop over the data, so a driver compiles each kernel once. */
enum { ITEMS = 64 };

#define LENGTH(array) (sizeof(array) / sizeof(array)[0])
#define WORDS(count) ((size_t)(count) * sizeof(uint32_t))
#define U32(value) svmx_value(&(uint32_t){(uint32_t)(value)}, sizeof(uint32_t))

/* A context with a program. */
typedef struct rig {
    svmx_context *ctx;
    svmx_program *program;
    unsigned devices;
} rig;

/* The text of a .cl file of this folder. The caller frees it. */
char *read_source(const char *file);

svmx_opencl opencl_of(svmx_context *ctx, unsigned device);

/* Builds words.cl as a user would, without svmx. */
cl_program build_own(svmx_opencl cl);

/* Builds a .cl file for a context, which the rig then owns. */
rig rig_on(svmx_context *ctx, const char *file);

/* Opens a context with words.cl. */
rig rig_open(test_setup setup, unsigned devices);
void rig_close(rig r);

/* Launches a kernel of the program by name, and returns the status. */
#define run(r, name, device, ...) run_for(NULL, r, name, device, __VA_ARGS__)
#define run_for(event, r, name, device, ...)               \
    rig_launch(r, name, device, (svmx_arg[]){__VA_ARGS__}, \
               sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg), event)
svmx_status rig_launch(rig r, const char *name, unsigned device, const svmx_arg *args, size_t count,
                       svmx_event **event);

/* A buffer of words, and what it should hold. */
typedef struct words {
    uint32_t *shared, *model;
    size_t count, size;
} words;

words words_alloc(rig r, size_t count);
void words_free(rig r, words w);
words words_part(words w, size_t first, size_t count);

/* Each launches the kernel of that name, and does the same to the model. */
void ramp(rig r, unsigned device, words w, uint32_t base);
void bump(rig r, unsigned device, words w, uint32_t by);
void derive(rig r, unsigned device, words from, words to);
void hit(rig r, unsigned device, words w, uint32_t hits, uint32_t seed);

/* The host's ramp(). */
void ramp_on_host(rig r, words w, uint32_t base);

#define assert_words(r, w) assert_holds((r).ctx, (w).shared, (w).model, (w).size)

/* Fails the test unless a kernel on each device reads `expected` in the range. */
#define assert_all_see(r, range, expected, size) all_see(r, range, expected, size, __FILE__, __LINE__)
void all_see(rig r, const void *range, const void *expected, size_t size, const char *file, int line);

#endif
