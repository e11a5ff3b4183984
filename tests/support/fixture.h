/* What every Criterion test of the library shares. Criterion gives each test a process of its own, so a test
 * may set variables before its first OpenCL call. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdint.h>
#include <svmx.h>

/* A kind of context. */
typedef struct test_setup {
    svmx_strategy strategy;
    svmx_contexts contexts;
} test_setup;

/* Each of these defines one test for each kind of context, named NAME_fine, NAME_coarse and so on. The body
 * follows the macro, and gets `test_setup setup`:
 *
 *     TEST_STRATEGIES(maps, start_zeroed) {
 *         svmx_context *ctx = test_open(setup, 2);
 *         ...
 *     }
 */

/* Fine, coarse and copy, in a shared context. */
#define TEST_STRATEGIES(suite, name)             \
    TEST_BODY(suite, name);                      \
    TEST_IN(suite, name, fine, FINE, SHARED)     \
    TEST_IN(suite, name, coarse, COARSE, SHARED) \
    TEST_IN(suite, name, copy, COPY, SHARED) TEST_BODY(suite, name)

/* The strategies that keep replicas: coarse and copy in a shared context, and copy in separate ones. */
#define TEST_REPLICAS(suite, name)               \
    TEST_BODY(suite, name);                      \
    TEST_IN(suite, name, coarse, COARSE, SHARED) \
    TEST_IN(suite, name, copy, COPY, SHARED)     \
    TEST_IN(suite, name, copy_separate, COPY, SEPARATE) TEST_BODY(suite, name)

/* Every strategy in a shared context, and coarse and copy in separate ones. */
#define TEST_SETUPS(suite, name)                            \
    TEST_BODY(suite, name);                                 \
    TEST_IN(suite, name, fine, FINE, SHARED)                \
    TEST_IN(suite, name, coarse_separate, COARSE, SEPARATE) \
    TEST_REPLICAS(suite, name)

#define TEST_BODY(suite, name) static void suite##_##name##_body(test_setup setup)
#define TEST_IN(suite, name, label, strategy, contexts)                                          \
    Test(suite, name##_##label) {                                                                \
        suite##_##name##_body((test_setup){SVMX_STRATEGY_##strategy, SVMX_CONTEXTS_##contexts}); \
    }

/* The setup that every driver has. */
#define TEST_COPY ((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SHARED})

/* Opens `devices` logical devices, naming a device several times where the driver has too few. Skips the test
 * if the driver lacks the strategy, and fails it on any other error. */
svmx_context *test_open(test_setup setup, unsigned devices);

/* test_open() with further options. Their `size`, `strategy`, `contexts` and `devices` are filled in. */
svmx_context *test_open_with(test_setup setup, unsigned devices, svmx_options options);

/* A value for `svmx_options.devices` that names `count` logical devices. Good until the next call. They come
 * from SVMX_TEST_DEVICES if it is set, else from the first platform with a GPU, else from the first one. */
const char *test_devices(unsigned count);

/* Whether the driver itself, asked without svmx, says that the tests' devices have what a strategy needs. */
bool test_driver_has(svmx_strategy strategy);

/* Skips the test if it would run on Oclgrind. Call it before opening a context. */
void test_skip_on_oclgrind(const char *reason);

/* Skips the test, and releases the context, if that has no svmx-analyze. */
void test_need_analyzer(svmx_context *ctx);

/* `full`, or `small` where the driver is a simulator (SVMX_TEST_SMALL=1). */
size_t test_scale(size_t full, size_t small);

/* Builds source and returns one of its kernels. */
svmx_kernel *test_kernel(svmx_context *ctx, const char *source, const char *name);

/* svmx_alloc() that fails the test rather than return NULL. */
void *test_alloc(svmx_context *ctx, size_t size);

/* Writes a range through a map. */
void test_put(svmx_context *ctx, void *range, const void *bytes, size_t size);

/* Fails the test, naming the first byte that differs, unless a map of the range shows `expected`. */
#define assert_holds(ctx, range, expected, size) test_holds(ctx, range, expected, size, __FILE__, __LINE__)

/* The context's counters. They count finished work, so wait first. */
svmx_counters test_counters(svmx_context *ctx);

/* The bytes that have crossed a bus, in any direction. */
uint64_t test_bytes_moved(svmx_context *ctx);

/* Whether a few bytes go from one device to another through the host, as they do on cards. */
bool test_hops(svmx_context *ctx, test_setup setup);

/* The next number of a repeatable stream. Any seed will do. */
uint64_t test_random(uint64_t *state);

/* Launches on a one-dimensional grid and returns the status:
 *     assert_ok(test_launch(kernel, device, items, svmx_read(p, n), svmx_value(&v, sizeof v))); */
#define test_launch(kernel, device, items, ...)                                                        \
    svmx_launch(kernel, device, &(svmx_grid){.dims = 1, .global = {items}}, (svmx_arg[]){__VA_ARGS__}, \
                sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg), NULL)

/* Fails the test, with svmx's message, unless the call returns SVMX_OK. */
#define assert_ok(call) test_status(call, SVMX_OK, "", #call, __FILE__, __LINE__)

/* Fails the test unless the call returns `status` and the message contains `words`, in any case. */
#define assert_fails(call, status, words) test_status(call, status, words, #call, __FILE__, __LINE__)

/* cr_assert() for loops, and for pointers that are used next: it costs nothing when it holds, where Criterion
 * sends a message to its runner, and static analysis knows that it does not return when it fails. */
#define assert_that(condition, ...) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))

void test_status(svmx_status status, svmx_status expected, const char *words, const char *call,
                 const char *file, int line);
void test_holds(svmx_context *ctx, const void *range, const void *expected, size_t size, const char *file,
                int line);
__attribute__((format(printf, 3, 4))) _Noreturn void test_fail(const char *file, int line, const char *format,
                                                               ...);

#endif
