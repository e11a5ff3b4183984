/* Heat spreads over a square plate. Each device keeps a band of rows, and only the rows at the bands' borders
 * travel between steps. */
#include "example.h"

#include <string.h>

static const char help[] = "heat [SIDE [STEPS]]\nBy default, 1024 by 1024 cells and 100 steps.";

static const char source[] =
    "kernel void spread(global const float *in, global float *out, uint side) {\n"
    "    const size_t x = get_global_id(0), y = get_global_id(1), i = y * side + x;\n"
    "    if (x == 0 || y == 0 || x == side - 1 || y == side - 1)\n"
    "        out[i] = in[i];\n"
    "    else\n"
    "        out[i] = (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) * 0.25f;\n"
    "}\n";

static void reference(float *plate, size_t side, size_t steps) {
    float *in = allocated(calloc(side, side * sizeof *in));
    for (size_t step = 0; step < steps; step++) {
        memcpy(in, plate, side * side * sizeof *in);
        for (size_t y = 1; y < side - 1; y++)
            for (size_t i = y * side + 1; i < (y + 1) * side - 1; i++)
                plate[i] = (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) * 0.25f;
    }
    free(in);
}

static uint64_t bytes_received(svmx_context *ctx) {
    svmx_counters c;
    check(svmx_sync(ctx));
    check(svmx_context_get_counters(ctx, &c, sizeof c));
    return c.bytes_to_device + c.bytes_between_devices;
}

int main(int argc, char **argv) {
    if (argc > 3)
        usage(help);
    const uint32_t side = argc > 1 ? number(argv[1], 3, 1 << 20, help) : 1024;
    const size_t steps = argc > 2 ? number(argv[2], 3, 1 << 30, help) : 100;
    svmx_context *ctx = open_devices();
    svmx_kernel *spread = build(ctx, source, "spread");

    const size_t cells = (size_t)side * side, row = side * sizeof(float), size = side * row;
    float *plates[2] = {buffer(ctx, size, "even steps"), buffer(ctx, size, "odd steps")};
    float *expected = allocated(malloc(size));
    for (size_t i = 0; i < cells; i++)
        expected[i] = (float)(273 + noise(i) % 100);
    check(svmx_copy(ctx, plates[0], expected, size));

    const svmx_grid grid = {.dims = 2, .global = {side, side}};
    const svmx_schedule schedule = equal_shares();
    const double start = now();
    uint64_t at_first = 0;
    for (size_t step = 0; step < steps; step++) {
        const svmx_arg args[] = {svmx_halo(svmx_read(plates[step % 2], size), row, row, row),
                                 svmx_sliced(svmx_overwrite(plates[1 - step % 2], size), row),
                                 svmx_value(&side, sizeof side)};
        check(svmx_launch_split(spread, &grid, args, COUNT(args), &schedule, NULL));
        if (step == 0)
            at_first = bytes_received(ctx);
    }
    printf("after the first step, the devices received %.2f rows a step, of %" PRIu32 "\n",
           (double)(bytes_received(ctx) - at_first) / (double)(row * (steps - 1)), side);
    const float *plate = plates[steps % 2];
    check(svmx_map(ctx, plate, size, SVMX_READ));
    const double seconds = now() - start;

    /* Sums and products are correctly rounded in OpenCL C, so the results are equal to the last bit. */
    size_t wrong = 0;
    reference(expected, side, steps);
    for (size_t i = 0; i < cells; i++)
        wrong += plate[i] != expected[i];
    check(svmx_unmap(ctx, plate));
    free(expected);
    svmx_kernel_release(spread);
    return finish(ctx, seconds, wrong);
}
