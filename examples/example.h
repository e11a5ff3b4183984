/* The plumbing that the examples share. Results go to stdout; time, traffic and the verdict go to stderr.
 * An example exits with 1 on an error or a wrong result, 2 on bad usage, and 77 if the devices cannot run it.
 */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <svmx.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Devices may still be at work, so this leaves without running the drivers' exit handlers under them. */
static inline _Noreturn void give_up(int code) {
    warnx("%s", svmx_error_message());
    fflush(NULL);
    _Exit(code);
}

static inline void check(svmx_status status) {
    if (status != SVMX_OK)
        give_up(1);
}

/* check() for the calls that tell whether these devices can run the example at all. */
static inline void require(svmx_status status) {
    if (status == SVMX_ERROR_UNSUPPORTED)
        give_up(77);
    check(status);
}

static inline void *allocated(void *memory) {
    if (!memory)
        errx(1, "out of host memory");
    return memory;
}

static inline _Noreturn void usage(const char *text) {
    fprintf(stderr, "Usage: %s\n", text);
    exit(2);
}

static inline uint64_t number(const char *text, uint64_t least, uint64_t most, const char *help) {
    char *end;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value < least || value > most) {
        warnx("\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64, text, least, most);
        usage(help);
    }
    return value;
}

/* The variables SVMX_DEVICES and SVMX_STRATEGY choose. */
static inline svmx_context *open_devices(void) {
    svmx_context *ctx;
    require(svmx_context_create(NULL, &ctx));
    return ctx;
}

static inline svmx_kernel *build(svmx_context *ctx, const char *source, const char *name) {
    svmx_program *program;
    svmx_kernel *kernel;
    check(svmx_program_build(ctx, source, NULL, &program));
    check(svmx_kernel_create(program, name, &kernel));
    svmx_program_release(program);
    return kernel;
}

/* The name shows in svmx's messages, timeline and statistics. */
static inline void *buffer(svmx_context *ctx, size_t size, const char *name) {
    svmx_status status;
    void *p = svmx_alloc(ctx, size, 0, &status);
    check(status);
    check(svmx_set_name(ctx, p, name));
    return p;
}

/* Shares that follow measured speed shift between launches, and slices then move. Fixed shares do not. */
static inline svmx_schedule equal_shares(void) {
    static double weights[SVMX_MAX_DEVICES];
    for (size_t d = 0; d < COUNT(weights); d++)
        weights[d] = 1;
    return (svmx_schedule){.size = sizeof(svmx_schedule), .weights = weights};
}

/* The nth value of a repeatable random sequence. */
static inline uint32_t noise(uint64_t n) {
    n = (n + 1) * 0x9e3779b97f4a7c15u;
    return (uint32_t)((n ^ n >> 32) * 0xd6e8feb86659fd93u >> 32);
}

static inline double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

/* Prints the last lines, closes the devices and returns the exit status. */
static inline int finish(svmx_context *ctx, double seconds, size_t wrong) {
    svmx_context_info info;
    svmx_counters c;
    check(svmx_context_get_info(ctx, &info, sizeof info));
    check(svmx_context_get_counters(ctx, &c, sizeof c));
    if (fflush(stdout) != 0 || ferror(stdout))
        err(1, "cannot write the results");
    fprintf(stderr, "devices: %u, strategy: %s, time: %.3f s\n", svmx_device_count(ctx),
            svmx_strategy_name(info.strategy), seconds);
    fprintf(stderr,
            "bytes moved: %" PRIu64 " to devices, %" PRIu64 " to the host, %" PRIu64 " between devices\n",
            c.bytes_to_device, c.bytes_to_host, c.bytes_between_devices);
    fprintf(stderr, "wrong results: %zu\n", wrong);
    svmx_context_release(ctx);
    return wrong != 0;
}

#endif
