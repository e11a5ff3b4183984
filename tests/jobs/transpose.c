/* As in a 2D FFT: each device works along its own rows, and then transposes its columns into its rows of a
 * second table. The next step goes back. */
#include "job.h"

enum { GROUP = 8 };

static const char source[] =
    "kernel void sum_rows(global uint *table, uint side) {\n"
    "    for (size_t i = get_global_id(0) * side + 1; i < (get_global_id(0) + 1) * side; i++)\n"
    "        table[i] += table[i - 1];\n"
    "}\n"
    "kernel void transpose(global const uint *in, global uint *out, uint side) {\n"
    "    out[get_global_id(1) * side + get_global_id(0)] = in[get_global_id(0) * side + get_global_id(1)];\n"
    "}\n";

static void reference(const uint32_t *in, uint32_t *out, size_t side) {
    for (size_t y = 0; y < side; y++) {
        uint32_t sum = 0;
        for (size_t x = 0; x < side; x++)
            out[x * side + y] = sum += in[y * side + x];
    }
}

static size_t column_tile(void *side, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t word = sizeof(uint32_t), row = *(const uint32_t *)side * word;
    size_t count = 0;
    add_box(boxes, room, &count,
            (svmx_box){part->offset[0] * row + part->offset[1] * word, part->global[1] * word,
                       part->global[0], row});
    return count;
}

JOB_SHARED_TOO(transpose) {
    uint32_t side = test_scale(1000, 64);
    const size_t word = sizeof(uint32_t), row = side * word, size = side * row;
    job_divide(j, side, GROUP);

    /* A tile of columns spans all of a table but part of a row. Of it, only the square in the device's own
     * rows does not travel. */
    size_t sent = size;
    for (unsigned d = 0; d < j->devices; d++) {
        const size_t share = job_share(j, d, 0);
        j->touched[d] = 2 * (size - row + share * word);
        sent -= share * share * word;
    }

    /* A replica of a device's own rows stays until that of its tile's span has been filled. On two devices
     * that is just over the bound. So they get the bound as a budget, and those rows go through the host,
     * once. */
    j->steady_only = j->devices == 2;
    job_open(j, source, j->steady_only ? j->touched[0] * 5 / 4 : 0);
    svmx_kernel *sum_rows = job_kernel(j, "sum_rows"), *transpose = job_kernel(j, "transpose");
    uint32_t *expected[] = {job_noise(j, size), job_array(j, size)};
    uint32_t *tables[] = {job_buffer(j, "even", size, expected[0]), job_buffer(j, "odd", size, NULL)};

    const svmx_grid rows = {.dims = 1, .global = {side}, .local = {GROUP}};
    const svmx_grid cells = {.dims = 2, .global = {side, side}, .local = {GROUP, GROUP}};
    ideal_host(j, size);
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        uint32_t *in = tables[step % 2], *out = tables[1 - step % 2];
        job_launch(j, sum_rows, &rows, job_range(j, in, size, svmx_sliced(svmx_write(in, size), row)),
                   svmx_value(&side, word));
        job_launch(j, transpose, &cells,
                   job_range(j, in, size, svmx_region(svmx_read(in, size), column_tile, &side)),
                   job_range(j, out, size, svmx_sliced(svmx_overwrite(out, size), row)),
                   svmx_value(&side, word));
        reference(expected[step % 2], expected[1 - step % 2], side);
        ideal_send(j, sent, 1);
        job_end_step(j, step, out, size);
    }
    assert_holds(j->ctx, tables[JOB_STEPS % 2], expected[JOB_STEPS % 2], size);
}

JOB_AUTOMATIC(transpose)
