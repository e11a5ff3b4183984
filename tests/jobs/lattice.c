/*
 * Lattice Boltzmann on a torus, with nine planes in one buffer, changed in place by the AA pattern. An even
 * step stays in its cell. An odd step reads and writes, in each plane, the cell that the plane's velocity
 * points to.
 */
#include "job.h"

enum { PLANES = 9 };

/* Plane q has the velocity (q % 3 - 1, q / 3 - 1), so 8 - q is its opposite. Integers keep the result exact.
 */
static const char source[] =
    "kernel void collide(global uint *f, uint width, uint height, int odd) {\n"
    "    const int x = get_global_id(0), y = get_global_id(1);\n"
    "    size_t at[9];\n"
    "    uint in[9], density = 0;\n"
    "    for (int q = 0; q < 9; q++)\n"
    "        at[q] = (q * height + (y + height + odd * (q / 3 - 1)) % height) * width +\n"
    "                (x + width + odd * (q % 3 - 1)) % width;\n"
    "    for (int q = 0; q < 9; q++)\n"
    "        density += in[q] = f[at[odd ? 8 - q : q]];\n"
    "    for (int q = 0; q < 9; q++)\n"
    "        f[at[odd ? q : 8 - q]] = (in[q] + density * (q == 4 ? 16 : q % 2 ? 4 : 1) / 36) / 2;\n"
    "}\n";

typedef struct lattice {
    uint32_t width, height;
    int32_t odd;
} lattice;

/* Collides, and streams into a second array. After an even number of steps the two layouts agree. */
static void reference(const lattice *l, const uint32_t *in, uint32_t *out) {
    const size_t width = l->width, height = l->height, cells = width * height;
    for (size_t i = 0; i < cells; i++) {
        uint32_t density = 0;
        for (size_t q = 0; q < PLANES; q++)
            density += in[q * cells + i];
        for (size_t q = 0; q < PLANES; q++) {
            const size_t x = (i % width + width + q % 3 - 1) % width,
                         y = (i / width + height + q / 3 - 1) % height;
            out[q * cells + y * width + x] = (in[q * cells + i] + density *
                                                                      (q == 4  ? 16
                                                                       : q % 2 ? 4
                                                                               : 1) /
                                                                      36) /
                                             2;
        }
    }
}

/* Three planes share each vertical velocity. Their rows make one box, or two if they wrap. */
static size_t rows_of_planes(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const lattice *l = user;
    const size_t row = l->width * sizeof(uint32_t), plane = l->height * row;
    size_t count = 0;
    for (int third = 0; third < 3; third++) {
        const size_t first = (part->offset[1] + l->height + l->odd * (third - 1)) % l->height;
        const size_t end = first + part->global[1], wrapped = end > l->height ? end - l->height : 0;
        add_box(boxes, room, &count,
                (svmx_box){3 * plane * third + first * row, row, part->global[1] - wrapped, row, 3, plane});
        if (wrapped)
            add_box(boxes, room, &count, (svmx_box){3 * plane * third, row, wrapped, row, 3, plane});
    }
    return count;
}

JOB_SHARED_TOO(lattice) {
    lattice l = {test_scale(128, 8), test_scale(200, 16)};
    const size_t row = l.width * sizeof(uint32_t), plane = l.height * row, size = PLANES * plane;
    job_open(j, source, 0);
    svmx_kernel *collide = job_kernel(j, "collide");
    job_divide(j, l.height, 1);

    uint32_t *expected[] = {job_noise(j, size), job_array(j, size)};
    for (size_t i = 0; i < size / sizeof(uint32_t); i++)
        expected[0][i] %= 1 << 20;
    uint32_t *f = job_buffer(j, "f", size, expected[0]);

    /* From a device's rows in the first plane to those in the last. */
    for (unsigned d = 0; d < j->devices; d++)
        j->touched[d] = (PLANES - 1) * plane + job_share(j, d, 1) * row;

    const svmx_grid grid = {.dims = 2, .global = {l.width, l.height}, .local = {8, 1}};
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        l.odd = (int32_t)step % 2;
        job_launch(j, collide, &grid, svmx_region(svmx_write(f, size), rows_of_planes, &l),
                   svmx_value(&l.width, sizeof l.width), svmx_value(&l.height, sizeof l.height),
                   svmx_value(&l.odd, sizeof l.odd));
        reference(&l, expected[step % 2], expected[1 - step % 2]);
        /* A row of three planes crosses each border in each direction. */
        if (step == 0)
            ideal_host(j, size);
        else
            ideal_send(j, 2 * 3 * row * j->devices, 1);
        job_end_step(j, step, f, size);
    }
    assert_holds(j->ctx, f, expected[JOB_STEPS % 2], size);
}
