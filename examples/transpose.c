/* Sums a table along its rows and then along its columns, with a transpose between, as a 2D FFT does. Each
 * device keeps a band of rows, and receives only its own columns of the other devices' bands. */
#include "example.h"

static const char help[] = "transpose [ROWS [COLUMNS]]\nBy default, 2048 by 2048.";

static const char source[] =
    "kernel void sum_rows(global uint *table, ulong columns) {\n"
    "    global uint *row = table + get_global_id(0) * columns;\n"
    "    for (size_t x = 1; x < columns; x++)\n"
    "        row[x] += row[x - 1];\n"
    "}\n"
    "kernel void transpose(global const uint *in, global uint *out, ulong rows, ulong columns) {\n"
    "    const size_t y = get_global_id(0), x = get_global_id(1);\n"
    "    out[x * rows + y] = in[y * columns + x];\n"
    "}\n";

/* The mapper: a part that writes some rows of the result reads those columns of the table. */
static size_t column_tile(void *columns, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t word = sizeof(uint32_t), pitch = *(const uint64_t *)columns * word;
    if (room > 0)
        boxes[0] = (svmx_box){.offset = part->offset[0] * pitch + part->offset[1] * word,
                              .width = part->global[1] * word,
                              .rows = part->global[0],
                              .pitch = pitch};
    return 1;
}

static void sum_rows(svmx_kernel *kernel, uint32_t *table, uint64_t rows, uint64_t columns) {
    const size_t row = columns * sizeof *table;
    const svmx_grid grid = {.dims = 1, .global = {rows}};
    const svmx_schedule schedule = equal_shares();
    const svmx_arg args[] = {svmx_sliced(svmx_write(table, rows * row), row),
                             svmx_value(&columns, sizeof columns)};
    check(svmx_launch_split(kernel, &grid, args, COUNT(args), &schedule, NULL));
}

int main(int argc, char **argv) {
    if (argc > 3)
        usage(help);
    uint64_t rows = argc > 1 ? number(argv[1], 1, 1 << 24, help) : 2048;
    uint64_t columns = argc > 2 ? number(argv[2], 1, 1 << 24, help) : rows;
    svmx_context *ctx = open_devices();
    svmx_kernel *sum = build(ctx, source, "sum_rows"), *transpose = build(ctx, source, "transpose");

    const size_t size = rows * columns * sizeof(uint32_t);
    uint32_t *table = buffer(ctx, size, "table"), *result = buffer(ctx, size, "result");
    check(svmx_map(ctx, table, size, SVMX_OVERWRITE));
    for (size_t i = 0; i < rows * columns; i++)
        table[i] = noise(i);
    check(svmx_unmap(ctx, table));

    const svmx_grid grid = {.dims = 2, .global = {rows, columns}};
    const svmx_schedule schedule = equal_shares();
    const svmx_arg args[] = {
        svmx_region(svmx_read(table, size), column_tile, &columns),
        svmx_sliced(svmx_overwrite(result, size), rows * sizeof *result),
        svmx_value(&rows, sizeof rows),
        svmx_value(&columns, sizeof columns),
    };
    const double start = now();
    sum_rows(sum, table, rows, columns);
    check(svmx_launch_split(transpose, &grid, args, COUNT(args), &schedule, NULL));
    sum_rows(sum, result, columns, rows);
    check(svmx_map(ctx, result, size, SVMX_READ));
    const double seconds = now() - start;

    svmx_counters c;
    check(svmx_buffer_get_counters(ctx, table, &c, sizeof c));
    printf("the devices received %.2f times the table, its first upload included\n",
           (double)(c.bytes_to_device + c.bytes_between_devices) / (double)size);
    size_t wrong = 0;
    uint32_t *above = allocated(calloc(columns, sizeof *above));
    for (size_t y = 0; y < rows; y++) {
        uint32_t left = 0;
        for (size_t x = 0; x < columns; x++) {
            left += noise(y * columns + x), above[x] += left;
            wrong += result[x * rows + y] != above[x];
        }
    }
    check(svmx_unmap(ctx, result));
    free(above);
    svmx_kernel_release(sum);
    svmx_kernel_release(transpose);
    return finish(ctx, seconds, wrong);
}
