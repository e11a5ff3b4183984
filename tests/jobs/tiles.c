/* A stencil whose group loads 16 by 16 cells into local memory, and owns the inner 12 by 12. Neither side of
 * the plate is a multiple of 12. */
#include "job.h"

enum { TILE = 16, OWNED = 12, REACH = 2 };

static const char source[] =
    "kernel void blur(global const uint *in, global uint *out, int width, int height) {\n"
    "    local uint tile[16][16];\n"
    "    const int i = get_local_id(0), k = get_local_id(1);\n"
    "    const int x = get_group_id(0) * 12 + i - 2, y = get_group_id(1) * 12 + k - 2;\n"
    "    const bool inside = x >= 0 && x < width && y >= 0 && y < height;\n"
    "    tile[k][i] = inside ? in[y * width + x] : 0;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    if (inside && i >= 2 && i < 14 && k >= 2 && k < 14) {\n"
    "        uint sum = 0;\n"
    "        for (int by = -2; by <= 2; by++)\n"
    "            sum += tile[k + by][i] + tile[k][i + by];\n"
    "        out[y * width + x] = sum;\n"
    "    }\n"
    "}\n";

typedef struct plate {
    int32_t width, height;
    size_t halo; /* in rows */
} plate;

static void reference(const plate *p, const uint32_t *in, uint32_t *out) {
    for (int i = 0; i < p->width * p->height; i++) {
        out[i] = 0;
        for (int by = -REACH; by <= REACH; by++) {
            const int x = i % p->width + by, y = i / p->width + by;
            out[i] += (x >= 0 && x < p->width ? in[i + by] : 0) +
                      (y >= 0 && y < p->height ? in[i + by * p->width] : 0);
        }
    }
}

static svmx_box rows_between(const plate *p, size_t first_item, size_t end_item) {
    const size_t row = p->width * sizeof(uint32_t), height = p->height;
    const size_t first = first_item ? first_item / TILE * OWNED - p->halo : 0,
                 end = end_item / TILE * OWNED + p->halo;
    return (svmx_box){first * row, ((end < height ? end : height) - first) * row};
}

static size_t rows_of_groups(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    size_t count = 0;
    add_box(boxes, room, &count, rows_between(user, part->offset[1], part->offset[1] + part->global[1]));
    return count;
}

JOB(tiles) {
    plate written = {test_scale(250, 10), test_scale(773, 89)}, read = {written.width, written.height, REACH};
    const size_t row = read.width * sizeof(uint32_t), size = read.height * row;
    const svmx_grid grid = {.dims = 2,
                            .global = {(read.width / OWNED + 1) * TILE, (read.height / OWNED + 1) * TILE},
                            .local = {TILE, TILE}};
    job_open(j, source, 0);
    svmx_kernel *blur = job_kernel(j, "blur");
    job_divide(j, grid.global[1], TILE);

    uint32_t *expected[] = {job_noise(j, size), job_array(j, size)};
    uint32_t *plates[] = {job_buffer(j, "even", size, expected[0]), job_buffer(j, "odd", size, NULL)};
    for (unsigned d = 0; d < j->devices; d++)
        j->touched[d] = 2 * rows_between(&read, j->borders[d], j->borders[d + 1]).width;

    /* Two rows cross each border in each direction. */
    const size_t halos = 2 * REACH * row * (j->devices - 1);
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        uint32_t *in = plates[step % 2], *out = plates[1 - step % 2];
        job_launch(j, blur, &grid,
                   job_range(j, in, size, svmx_region(svmx_read(in, size), rows_of_groups, &read)),
                   job_range(j, out, size, svmx_region(svmx_overwrite(out, size), rows_of_groups, &written)),
                   svmx_value(&read.width, sizeof read.width), svmx_value(&read.height, sizeof read.height));
        reference(&read, expected[step % 2], expected[1 - step % 2]);
        if (step == 0)
            ideal_host(j, size + halos);
        else
            ideal_send(j, halos, 1);
        job_end_step(j, step, out, size);
    }
    assert_holds(j->ctx, plates[JOB_STEPS % 2], expected[JOB_STEPS % 2], size);
}

JOB_AUTOMATIC(tiles)
