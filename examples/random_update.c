/* HPC Challenge's RandomAccess on one table that all devices update at once, under each strategy.
 * cc -O2 random_update.c $(pkg-config --cflags --libs svmx)
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <svmx.h>
#include <time.h>

/* The stream is cut into lanes, one for each work-item. A lane makes STEPS updates in each round. */
enum { ROUNDS = 8, STEPS = 128 };

static const char source[] = "kernel void update(global ulong *table, ulong mask, global ulong *lanes) {\n"
                             "    ulong ran = lanes[get_global_id(0)];\n"
                             "    for (int i = 0; i < STEPS; i++) {\n"
                             "        ran = (ran << 1) ^ ((long)ran < 0 ? 7 : 0);\n"
                             "        svmx_atomic_xor_u64(&table[ran & mask], ran);\n"
                             "    }\n"
                             "    lanes[get_global_id(0)] = ran;\n"
                             "}\n";

static void check(svmx_status status) {
    if (status != SVMX_OK) {
        fprintf(stderr, "random_update: %s\n", svmx_error_message());
        exit(1);
    }
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static double mib_moved(svmx_context *ctx) {
    svmx_counters c;
    check(svmx_context_get_counters(ctx, &c, sizeof c));
    return (double)(c.bytes_to_device + c.bytes_to_host + c.bytes_between_devices) / (1 << 20);
}

static uint64_t next(uint64_t ran) {
    return (ran << 1) ^ ((int64_t)ran < 0 ? 7 : 0);
}

/* A step multiplies by x in GF(2^64), so multiplying by the stream's nth value jumps n steps ahead. */
static uint64_t jump(uint64_t ran, uint64_t nth) {
    uint64_t product = 0;
    for (; nth; nth >>= 1, ran = next(ran))
        product ^= nth & 1 ? ran : 0;
    return product;
}

static void start_lanes(uint64_t *lanes, size_t count) {
    uint64_t stride = 1;
    for (int i = 0; i < ROUNDS * STEPS; i++)
        stride = next(stride);
    lanes[0] = 1;
    for (size_t i = 1; i < count; i++)
        lanes[i] = jump(lanes[i - 1], stride);
}

/* Xor undoes itself, so replaying the stream must leave table[i] == i. */
static size_t count_wrong(uint64_t *table, size_t words) {
    uint64_t ran = 1;
    for (size_t i = 0; i < 4 * words; i++) {
        ran = next(ran);
        table[ran & (words - 1)] ^= ran;
    }
    size_t wrong = 0;
    for (size_t i = 0; i < words; i++)
        wrong += table[i] != i;
    return wrong;
}

/* Prints a row of the results, and returns the number of wrong words. */
static size_t run(svmx_context *ctx, const char *name, size_t words) {
    svmx_program *program;
    svmx_kernel *update;
    char options[32];
    snprintf(options, sizeof options, "-DSTEPS=%d", STEPS);
    check(svmx_program_build(ctx, source, options, &program));
    check(svmx_kernel_create(program, "update", &update));

    const size_t size = words * sizeof(uint64_t), lane_count = 4 * words / (ROUNDS * STEPS);
    svmx_status status;
    uint64_t *table = svmx_alloc(ctx, size, 0, &status);
    check(status);
    uint64_t *lanes = svmx_alloc(ctx, lane_count * sizeof *lanes, 0, &status);
    check(status);
    check(svmx_map(ctx, table, size, SVMX_OVERWRITE));
    for (size_t i = 0; i < words; i++)
        table[i] = i;
    check(svmx_unmap(ctx, table));
    check(svmx_map(ctx, lanes, lane_count * sizeof *lanes, SVMX_OVERWRITE));
    start_lanes(lanes, lane_count);
    check(svmx_unmap(ctx, lanes));

    const unsigned devices = svmx_device_count(ctx);
    const size_t groups =
        lane_count / 64; /* Shared out whole, so that drivers find a good work-group size. */
    const uint64_t mask = words - 1;
    double start = 0, in_sync = 0, moved = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == 1) /* The first round compiles kernels and uploads the table, and is not counted. */
            start = now(), in_sync = 0, moved = mib_moved(ctx);
        for (unsigned d = 0; d < devices; d++) {
            const size_t first = groups * d / devices * 64, count = groups * (d + 1) / devices * 64 - first;
            const svmx_arg args[] = {svmx_update(table, size, SVMX_XOR, SVMX_U64),
                                     svmx_value(&mask, sizeof mask),
                                     svmx_write(lanes + first, count * sizeof *lanes)};
            check(svmx_launch(update, d, &(svmx_grid){.dims = 1, .global = {count}}, args, 3, NULL));
        }
        check(svmx_wait(ctx, table, size)); /* Only to time the kernels and the sync apart. */
        const double before = now();
        check(svmx_sync(ctx));
        in_sync += now() - before;
    }
    const double rate = (double)(lane_count * STEPS * (ROUNDS - 1)) / (now() - start);
    moved = mib_moved(ctx) - moved;

    check(svmx_map(ctx, table, size, SVMX_WRITE));
    const size_t wrong = count_wrong(table, words);
    check(svmx_unmap(ctx, table));
    printf("%-8s %12.1f %12.1f %12.1f %12zu\n", name, rate / 1e6, in_sync * 1e3, moved, wrong);

    check(svmx_free(ctx, lanes));
    check(svmx_free(ctx, table));
    svmx_kernel_release(update);
    svmx_program_release(program);
    return wrong;
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long n = argc > 1 ? strtol(argv[1], &end, 10) : 22;
    if (argc > 2 || (end && *end) || n < 14 || n > 40) {
        fprintf(stderr,
                "Usage: random_update [N]\nUpdates 2^N 64-bit words. N is 14 to 40, by default 22.\n");
        return 2;
    }
    printf("2^%ld words, 2^%ld updates in %d rounds; all but the first are measured\n\n", n, n + 2, ROUNDS);
    printf("%-8s %12s %12s %12s %12s\n", "strategy", "M updates/s", "ms in sync", "MiB moved", "wrong words");

    size_t wrong = 0;
    for (svmx_strategy strategy = SVMX_STRATEGY_FINE; strategy <= SVMX_STRATEGY_COPY; strategy++) {
        svmx_context *ctx;
        const svmx_options options = {.size = sizeof options, .strategy = strategy};
        const svmx_status status = svmx_context_create(&options, &ctx);
        if (status == SVMX_ERROR_UNSUPPORTED && strategy != SVMX_STRATEGY_COPY) {
            printf("%-8s not run: %s\n", svmx_strategy_name(strategy), svmx_error_message());
            continue;
        }
        check(status);
        wrong += run(ctx, svmx_strategy_name(strategy), (size_t)1 << n);
        svmx_context_release(ctx);
    }
    return wrong != 0;
}
