/* Sums a matrix's weighted columns on all devices, with atomics in place of local memory. The weights change
 * in each round. The matrix does not, so each row travels once. */
#include "example.h"

enum { COLUMNS = 101, ROUNDS = 8, GROUP = 64 };

static const char help[] = "reduction [ROWS]\nReduces a matrix of 101 columns, and by default 100003 rows.";

static const char source[] =
    "kernel void reduce(global const uint *matrix, uint rows, uint columns, constant uint *weights,\n"
    "                   global uint *total, global uint *largest) {\n"
    "    const size_t row = get_global_id(0);\n"
    "    if (row >= rows)\n"
    "        return;\n"
    "    uint sum = 0;\n"
    "    for (uint c = 0; c < columns; c++)\n"
    "        sum += matrix[row * columns + c] * weights[c];\n"
    "    atomic_add(total, sum);\n"
    "    atomic_max(largest, sum);\n"
    "}\n";

typedef struct result {
    uint32_t total, largest;
} result;

static uint32_t element(size_t i) {
    return noise(i) % 1000;
}

static uint32_t weight(int round, size_t column) {
    return noise(column * ROUNDS + round) >> 24;
}

static result reference(size_t rows, int round) {
    result r = {0, 0};
    for (size_t row = 0; row < rows; row++) {
        uint32_t sum = 0;
        for (size_t c = 0; c < COLUMNS; c++)
            sum += element(row * COLUMNS + c) * weight(round, c);
        r.total += sum;
        r.largest = sum > r.largest ? sum : r.largest;
    }
    return r;
}

int main(int argc, char **argv) {
    if (argc > 2)
        usage(help);
    const uint32_t rows = argc > 1 ? number(argv[1], 1, 1u << 30, help) : 100003, columns = COLUMNS;
    svmx_context *ctx = open_devices();
    svmx_kernel *reduce = build(ctx, source, "reduce");

    const size_t row_size = COLUMNS * sizeof(uint32_t), size = rows * row_size;
    uint32_t *matrix = buffer(ctx, size, "matrix"), *weights = buffer(ctx, row_size, "weights");
    result *results = buffer(ctx, ROUNDS * sizeof *results, "results");
    check(svmx_map(ctx, matrix, size, SVMX_OVERWRITE));
    for (size_t i = 0; i < (size_t)rows * COLUMNS; i++)
        matrix[i] = element(i);
    check(svmx_unmap(ctx, matrix));

    const svmx_grid grid = {.dims = 1, .global = {(rows + GROUP - 1) / GROUP * GROUP}, .local = {GROUP}};
    const svmx_schedule schedule = equal_shares();
    const double start = now();
    for (int round = 0; round < ROUNDS; round++) {
        check(svmx_map(ctx, weights, row_size, SVMX_OVERWRITE));
        for (size_t c = 0; c < COLUMNS; c++)
            weights[c] = weight(round, c);
        check(svmx_unmap(ctx, weights));
        const svmx_arg args[] = {
            svmx_sliced(svmx_read(matrix, size), row_size),
            svmx_value(&rows, sizeof rows),
            svmx_value(&columns, sizeof columns),
            svmx_read(weights, row_size),
            svmx_update(&results[round].total, sizeof(uint32_t), SVMX_ADD, SVMX_U32),
            svmx_update(&results[round].largest, sizeof(uint32_t), SVMX_MAX, SVMX_U32),
        };
        check(svmx_launch_split(reduce, &grid, args, COUNT(args), &schedule, NULL));
    }
    check(svmx_map(ctx, results, ROUNDS * sizeof *results, SVMX_READ));
    const double seconds = now() - start;

    size_t wrong = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const result expected = reference(rows, round);
        wrong += results[round].total != expected.total || results[round].largest != expected.largest;
    }
    check(svmx_unmap(ctx, results));

    svmx_counters c;
    check(svmx_buffer_get_counters(ctx, matrix, &c, sizeof c));
    printf("in %d rounds, the matrix of %zu bytes was sent %.2f times\n", ROUNDS, size,
           (double)(c.bytes_to_device + c.bytes_between_devices) / (double)size);
    svmx_kernel_release(reduce);
    return finish(ctx, seconds, wrong);
}
