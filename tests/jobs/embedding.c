/* Batches of look-ups in a table that the devices made, and that none of them could hold. The host reads each
 * batch's scores. */
#include "job.h"

enum { WIDTH = 64, GROUP = 8 };

static const char source[] =
    "kernel void train(global uint *table) {\n"
    "    for (uint i = get_global_id(0) * 64; i < (get_global_id(0) + 1) * 64; i++)\n"
    "        table[i] = i * 2654435761u;\n"
    "}\n"
    "kernel void score(global const uint *batch, global uint *scores) {\n"
    "    for (uint i = get_global_id(0) * 64; i < (get_global_id(0) + 1) * 64; i++)\n"
    "        scores[get_global_id(0)] = scores[get_global_id(0)] * 31 + batch[i];\n"
    "}\n";

JOB(embedding) {
    const size_t rows = test_scale(1 << 15, 128), count = test_scale(1536, 2 * GROUP * j->devices);
    const size_t word = sizeof(uint32_t), row = WIDTH * word, size = rows * row;
    /* The table fills three quarters of the sum of the budgets. */
    job_open(j, source, size * 4 / 3 / j->devices);
    svmx_kernel *train = job_kernel(j, "train"), *score = job_kernel(j, "score");
    uint32_t *table = job_buffer(j, "table", size, NULL), *batch = job_buffer(j, "batch", count * row, NULL);
    uint32_t *indices = job_buffer(j, "indices", count * word, NULL);
    uint32_t *scores = job_buffer(j, "scores", count * word, NULL);
    uint32_t *chosen = job_array(j, count * word), *expected = job_array(j, count * word);
    uint8_t *readers = job_array(j, rows);

    job_divide(j, rows, GROUP);
    job_launch(j, train, (&(svmx_grid){.dims = 1, .global = {rows}, .local = {GROUP}}),
               svmx_sliced(svmx_overwrite(table, size), row));
    const job by_rows = *j;
    job_divide(j, count, GROUP);
    for (unsigned d = 0; d < j->devices; d++)
        j->touched[d] = job_share(&by_rows, d, 0) * row + job_share(j, d, 0) * (row + 2 * word);

    const svmx_grid grid = {.dims = 1, .global = {count}, .local = {GROUP}};
    uint64_t seed = 1;
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        memset(readers, 0, rows);
        for (size_t i = 0; i < count; i++) {
            const uint32_t k = chosen[i] = test_random(&seed) % rows;
            readers[k] |= (job_owner(j, i) != job_owner(&by_rows, k)) << job_owner(j, i);
            for (uint32_t at = k * WIDTH; at < (k + 1) * WIDTH; at++)
                expected[i] = expected[i] * 31 + at * 2654435761u;
        }
        test_put(j->ctx, indices, chosen, count * word);
        assert_ok(svmx_gather(j->ctx, SVMX_ALL_DEVICES, batch, table, size, row, indices, SVMX_U32, count));
        job_launch(j, score, &grid, svmx_sliced(svmx_read(batch, count * row), row),
                   svmx_sliced(svmx_write(scores, count * word), word));
        assert_holds(j->ctx, scores, expected, count * word);
        /* Each index goes up and each score comes down. A row goes from its owner to the others that name it.
         */
        ideal_host(j, 2 * count * word);
        for (size_t k = 0; k < rows; k++)
            ideal_send(j, row, __builtin_popcount(readers[k]));
        job_end_step(j, step, scores, count * word);
    }
}
