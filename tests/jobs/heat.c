/* A seven-point stencil between two grids, in a box and on a torus. Each device has a run of planes. */
#include "job.h"

static const char source[] =
    "size_t beside(size_t i, int by, uint n, uint wraps) {\n"
    "    return wraps ? (i + n + by) % n : i + by < n ? i + by : i;\n"
    "}\n"
    "#define AT(x, y, z) (((z) * side + (y)) * side + (x))\n"
    "kernel void spread(global const float *in, global float *out, uint side, uint depth, uint wraps) {\n"
    "    const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n"
    "    float sum = in[AT(x, y, z)] + in[AT(x, y, z)];\n"
    "    for (int by = -1; by <= 1; by += 2)\n"
    "        sum += in[AT(beside(x, by, side, wraps), y, z)] + in[AT(x, beside(y, by, side, wraps), z)] +\n"
    "               in[AT(x, y, beside(z, by, depth, wraps))];\n"
    "    out[AT(x, y, z)] = sum * 0.125f;\n"
    "}\n";

typedef struct shape {
    uint32_t side, depth, wraps;
    size_t plane; /* in bytes */
} shape;

static size_t beside(size_t i, int by, uint32_t n, bool wraps) {
    return wraps ? (i + n + by) % n : i + by < n ? i + by : i;
}

static void reference(const shape *s, const float *in, float *out) {
    const size_t side = s->side;
    for (size_t i = 0; i < side * side * s->depth; i++) {
        const size_t x = i % side, y = i / side % side, z = i / side / side;
        float sum = in[i] + in[i];
        for (int by = -1; by <= 1; by += 2)
            sum += in[i - x + beside(x, by, side, s->wraps)] +
                   in[i + (beside(y, by, side, s->wraps) - y) * side] +
                   in[i + (beside(z, by, s->depth, s->wraps) - z) * side * side];
        out[i] = sum * 0.125f;
    }
}

static size_t wrapped_halo(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const shape *s = user;
    const size_t first = part->offset[2], planes = part->global[2];
    size_t count = 0;
    add_box(boxes, room, &count, (svmx_box){(first + s->depth - 1) % s->depth * s->plane, s->plane});
    add_box(boxes, room, &count, (svmx_box){first * s->plane, planes * s->plane});
    add_box(boxes, room, &count, (svmx_box){(first + planes) % s->depth * s->plane, s->plane});
    return count;
}

static void spread_heat(job *j, bool wraps) {
    shape s = {test_scale(32, 4), test_scale(256, 16), wraps};
    s.plane = sizeof(float) * s.side * s.side;
    const size_t size = s.depth * s.plane;
    job_divide(j, s.depth, 1);
    /* On the torus, the first and last devices touch both ends of each grid. */
    for (unsigned d = 0; d < j->devices; d++)
        j->touched[d] = 2 * (wraps && (d == 0 || d + 1 == j->devices) ? size : job_share(j, d, 1) * s.plane);
    /* In the box, the two grids fill 85% of the sum of the budgets. */
    job_open(j, source, wraps ? 0 : 2 * size * 100 / 85 / j->devices);
    svmx_kernel *spread = job_kernel(j, "spread");

    const uint32_t *noise = job_noise(j, size);
    float *expected[] = {job_array(j, size), job_array(j, size)};
    for (size_t i = 0; i < size / sizeof(float); i++)
        expected[0][i] = (float)(noise[i] % 1000);
    float *grids[] = {job_buffer(j, "even", size, expected[0]), job_buffer(j, "odd", size, NULL)};

    /* A plane crosses each border in each direction. The first step's come from the host, with the grid. */
    const size_t halos = 2 * (j->devices - !wraps) * s.plane;
    const svmx_grid grid = {.dims = 3, .global = {s.side, s.side, s.depth}, .local = {s.side, 4, 1}};
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        const svmx_arg in = svmx_read(grids[step % 2], size);
        float *out = grids[1 - step % 2];
        job_launch(
            j, spread, &grid,
            job_range(j, grids[step % 2], size,
                      wraps ? svmx_region(in, wrapped_halo, &s) : svmx_halo(in, s.plane, s.plane, s.plane)),
            job_range(j, out, size, svmx_sliced(svmx_overwrite(out, size), s.plane)),
            svmx_value(&s.side, sizeof s.side), svmx_value(&s.depth, sizeof s.depth),
            svmx_value(&s.wraps, sizeof s.wraps));
        reference(&s, expected[step % 2], expected[1 - step % 2]);
        if (step == 0)
            ideal_host(j, size + halos);
        else
            ideal_send(j, halos, 1);
        job_end_step(j, step, out, size);
    }
    assert_holds(j->ctx, grids[JOB_STEPS % 2], expected[JOB_STEPS % 2], size);
}

JOB_SHARED_TOO(heat) {
    spread_heat(j, false);
}

JOB(torus) {
    spread_heat(j, true);
}

JOB_AUTOMATIC(heat)
JOB_AUTOMATIC(torus)
