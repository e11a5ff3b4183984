/* Particle in cell: each particle adds its charge within two rows of its home, and then each device runs a
 * stencil over the charge on its own rows. */
#include "job.h"

enum { PER_CELL = 4, STRAY = 2 };

/* A particle is the state of a generator, which gives its place and its charge at each step. */
static const char source[] =
    "kernel void deposit(global uint *particles, global uint *charge, int width, int height) {\n"
    "    const int x = get_global_id(0), y = get_global_id(1);\n"
    "    for (int i = (y * width + x) * 4; i < (y * width + x + 1) * 4; i++) {\n"
    "        const uint p = particles[i] = particles[i] * 1664525u + 1013904223u;\n"
    "        const int row = clamp(y + (int)((p >> 8) % 5) - 2, 0, height - 1);\n"
    "        atomic_add(&charge[row * width + (x + (p >> 30)) % width], 1 + (p >> 20) % 16);\n"
    "    }\n"
    "}\n"
    "kernel void smooth(global const uint *charge, global uint *field, int width, int height) {\n"
    "    const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;\n"
    "    field[i] = 3 * field[i] + 2 * charge[i] + (y > 0 ? charge[i - width] : 0) +\n"
    "               (y < height - 1 ? charge[i + width] : 0);\n"
    "}\n";

static void reference(uint32_t *particles, uint32_t *charge, uint32_t *field, int width, int height) {
    memset(charge, 0, sizeof *charge * width * height);
    for (int i = 0; i < width * height * PER_CELL; i++) {
        const uint32_t p = particles[i] = particles[i] * 1664525u + 1013904223u;
        const int x = i / PER_CELL % width, y = i / PER_CELL / width + (int)((p >> 8) % 5) - STRAY;
        charge[(y < 0        ? 0
                : y < height ? y
                             : height - 1) *
                   width +
               (x + (p >> 30)) % width] += 1 + (p >> 20) % 16;
    }
    for (int i = 0; i < width * height; i++)
        field[i] = 3 * field[i] + 2 * charge[i] + (i >= width ? charge[i - width] : 0) +
                   (i < (height - 1) * width ? charge[i + width] : 0);
}

static void run_particles(job *j, bool with_halo) {
    const int32_t width = test_scale(1024, 8), height = test_scale(104, 3) * j->devices;
    const size_t row = width * sizeof(uint32_t), size = height * row;
    job_open(j, source, 0);
    svmx_kernel *deposit = job_kernel(j, "deposit"), *smooth = job_kernel(j, "smooth");
    job_divide(j, height, 1);

    uint32_t *host_particles = job_noise(j, PER_CELL * size), *host_charge = job_array(j, size);
    uint32_t *expected = job_array(j, size);
    uint32_t *particles = job_buffer(j, "particles", PER_CELL * size, host_particles);
    uint32_t *charge = job_buffer(j, "charge", size, NULL), *field = job_buffer(j, "field", size, NULL);

    /* Without a halo, the update says that each device may touch all of the charge. */
    for (unsigned d = 0; d < j->devices; d++) {
        j->touched[d] = (PER_CELL + 1) * job_share(j, d, 0) * row;
        j->updated[d] = with_halo ? job_share(j, d, STRAY) * row : size;
    }

    const svmx_grid grid = {.dims = 2, .global = {width, height}, .local = {8, 1}};
    const svmx_arg update = svmx_update(charge, size, SVMX_ADD, SVMX_U32);
    const svmx_arg columns = svmx_value(&width, sizeof width), rows = svmx_value(&height, sizeof height);
    ideal_host(j, PER_CELL * size);
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        assert_ok(svmx_fill(j->ctx, charge, size, &(uint32_t){0}, sizeof *charge));
        job_launch(
            j, deposit, &grid,
            job_range(j, particles, PER_CELL * size,
                      svmx_sliced(svmx_write(particles, PER_CELL * size), PER_CELL * row)),
            job_range(j, charge, size, with_halo ? svmx_halo(update, row, STRAY * row, STRAY * row) : update),
            columns, rows);
        job_launch(j, smooth, &grid,
                   job_range(j, charge, size, svmx_halo(svmx_read(charge, size), row, row, row)),
                   job_range(j, field, size, svmx_sliced(svmx_write(field, size), row)), columns, rows);
        reference(host_particles, host_charge, expected, width, height);
        /* Across each border, in each direction: the two rows that a device added to, and one for the
         * stencil. */
        ideal_send(j, 2 * (STRAY + 1) * row * (j->devices - 1), 1);
        job_end_step(j, step, field, size);
    }
    assert_holds(j->ctx, field, expected, size);
    assert_holds(j->ctx, charge, host_charge, size);
}

JOB_SHARED_TOO(particles) {
    run_particles(j, true);
}

JOB(particles_undeclared) {
    run_particles(j, false);
}

JOB_AUTOMATIC(particles)
