/* Shared by the tests of who holds bytes, and of how their life ends. */
#ifndef TEST_OWNERS_COMMON_H
#define TEST_OWNERS_COMMON_H

#include "kernels.h"
#include "support/fixture.h"

#define ARGS(...) (svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg)
#define GRID(items) (&(svmx_grid){.dims = 1, .global = {items}, .local = {WORDS}})

typedef struct rig {
    svmx_context *ctx;
    svmx_kernel *add, *put, *take, *emit;
} rig;

rig rig_open(test_setup setup);
rig rig_open_with(test_setup setup, svmx_options options);
void rig_close(rig r);

/* Closes it, and gives what that printed. Good until the next call. */
const char *rig_close_and_listen(rig r);

/* Two names in a folder that a suite's `init` makes and its `fini` removes. */
extern char path[], other_path[];
void make_folder(void);
void remove_folder(void);

uint32_t *open_file(svmx_context *ctx, const char *name, size_t size, unsigned flags);
svmx_status try_open(svmx_context *ctx, const char *name, size_t size, unsigned flags);

/* Each of these is on WORDS words. */
svmx_status add(rig r, unsigned device, uint32_t *words, uint32_t n);
svmx_status take(rig r, unsigned device, const uint32_t *in, uint32_t *out);
void assert_all(const uint32_t *words, uint32_t value);
void assert_buffer(svmx_context *ctx, const uint32_t *words, uint32_t value);
void assert_file(const char *name, size_t first_word, uint32_t value);

/* Device 0 stores 1 everywhere, and device 1 stores 2. */
void clash(rig r, uint32_t *words);

/* Each device offers WORDS records. */
void emit(rig r, uint32_t *list, uint32_t capacity, uint32_t *count);

/* Writes past this offset of any file fail, until it is called with 0. */
void limit_files(size_t size);

#endif
