/* Charged particles swing about their home cells. Each step counts them into a grid, and pushes them away
 * from the crowded cells. Each device keeps a band of rows, and only the counts near its borders travel. */
#include "example.h"

#include <string.h>

/* A particle stays within one cell of its home, and feels the cells next to the one that it is in. */
enum { PER_CELL = 4, STRAY = 1, FEEL = STRAY + 1 };

static const char help[] = "particle_in_cell [SIDE [STEPS]]\nBy default, 512 by 512 cells and 100 steps.";

/* Positions are in 256ths of a cell, from the home's centre, so every device and the host agree exactly. */
static const char source[] =
    "enum { PER_CELL = 4 };\n"
    "typedef struct { int x, y, vx, vy; } particle;\n"
    "size_t cell(particle p, int dx, int dy, int side) {\n"
    "    const int x = (int)get_global_id(0) / PER_CELL + (p.x + 384) / 256 - 1 + dx;\n"
    "    const int y = (int)get_global_id(1) + (p.y + 384) / 256 - 1 + dy;\n"
    "    return (size_t)clamp(y, 0, side - 1) * side + clamp(x, 0, side - 1);\n"
    "}\n"
    "kernel void deposit(global const particle *particles, global int *charge, int side) {\n"
    "    const size_t i = get_global_id(1) * side * PER_CELL + get_global_id(0);\n"
    "    atomic_inc(&charge[cell(particles[i], 0, 0, side)]);\n"
    "}\n"
    "kernel void push(global particle *particles, global const int *charge, int side) {\n"
    "    const size_t i = get_global_id(1) * side * PER_CELL + get_global_id(0);\n"
    "    particle p = particles[i];\n"
    "    p.vx += charge[cell(p, -1, 0, side)] - charge[cell(p, 1, 0, side)] - p.x / 16;\n"
    "    p.vy += charge[cell(p, 0, -1, side)] - charge[cell(p, 0, 1, side)] - p.y / 16;\n"
    "    p.x = clamp(p.x + p.vx, -383, 383), p.y = clamp(p.y + p.vy, -383, 383);\n"
    "    particles[i] = p;\n"
    "}\n";

typedef struct particle {
    int32_t x, y, vx, vy;
} particle;

static int clamp(int value, int least, int most) {
    return value < least ? least : value > most ? most : value;
}

static size_t cell(const particle *particles, size_t i, int dx, int dy, int side) {
    const int x = (int)(i / PER_CELL % side) + (particles[i].x + 384) / 256 - 1 + dx;
    const int y = (int)(i / PER_CELL / side) + (particles[i].y + 384) / 256 - 1 + dy;
    return (size_t)clamp(y, 0, side - 1) * side + clamp(x, 0, side - 1);
}

static void reference_step(particle *all, size_t count, int side) {
    int *charge = allocated(calloc(side, side * sizeof *charge));
    for (size_t i = 0; i < count; i++)
        charge[cell(all, i, 0, 0, side)]++;
    for (size_t i = 0; i < count; i++) {
        particle *p = &all[i];
        p->vx += charge[cell(all, i, -1, 0, side)] - charge[cell(all, i, 1, 0, side)] - p->x / 16;
        p->vy += charge[cell(all, i, 0, -1, side)] - charge[cell(all, i, 0, 1, side)] - p->y / 16;
        p->x = clamp(p->x + p->vx, -383, 383), p->y = clamp(p->y + p->vy, -383, 383);
    }
    free(charge);
}

int main(int argc, char **argv) {
    if (argc > 3)
        usage(help);
    const int32_t side = argc > 1 ? number(argv[1], 1, 1 << 16, help) : 512;
    const size_t steps = argc > 2 ? number(argv[2], 1, 1 << 20, help) : 100;
    svmx_context *ctx = open_devices();
    svmx_kernel *deposit = build(ctx, source, "deposit"), *push = build(ctx, source, "push");

    const size_t per_row = (size_t)side * PER_CELL, count = side * per_row, size = count * sizeof(particle);
    const size_t row = side * sizeof(int32_t), grid_size = side * row;
    particle *particles = buffer(ctx, size, "particles"), *expected = allocated(malloc(size));
    int32_t *charge = buffer(ctx, grid_size, "charge");
    for (size_t i = 0; i < count; i++)
        expected[i] = (particle){(int)(noise(2 * i) % 767) - 383, (int)(noise(2 * i + 1) % 767) - 383};
    check(svmx_copy(ctx, particles, expected, size));

    const svmx_grid grid = {.dims = 2, .global = {per_row, side}};
    const svmx_schedule schedule = equal_shares();
    const svmx_arg to_deposit[] = {
        svmx_sliced(svmx_read(particles, size), per_row * sizeof(particle)),
        svmx_halo(svmx_update(charge, grid_size, SVMX_ADD, SVMX_I32), row, STRAY * row, STRAY * row),
        svmx_value(&side, sizeof side),
    };
    const svmx_arg to_push[] = {
        svmx_sliced(svmx_write(particles, size), per_row * sizeof(particle)),
        svmx_halo(svmx_read(charge, grid_size), row, FEEL * row, FEEL * row),
        svmx_value(&side, sizeof side),
    };
    const double start = now();
    for (size_t step = 0; step < steps; step++) {
        check(svmx_fill(ctx, charge, grid_size, &(int32_t){0}, sizeof *charge));
        check(svmx_launch_split(deposit, &grid, to_deposit, COUNT(to_deposit), &schedule, NULL));
        check(svmx_launch_split(push, &grid, to_push, COUNT(to_push), &schedule, NULL));
    }
    check(svmx_map(ctx, particles, size, SVMX_READ));
    const double seconds = now() - start;

    svmx_counters c;
    check(svmx_buffer_get_counters(ctx, charge, &c, sizeof c));
    printf("the devices received %.2f rows of charge a step, of %" PRId32 "\n",
           (double)(c.bytes_to_device + c.bytes_between_devices) / (double)(row * steps), side);
    size_t wrong = 0;
    for (size_t step = 0; step < steps; step++)
        reference_step(expected, count, side);
    for (size_t i = 0; i < count; i++)
        wrong += memcmp(&particles[i], &expected[i], sizeof(particle)) != 0;
    check(svmx_unmap(ctx, particles));
    free(expected);
    svmx_kernel_release(deposit);
    svmx_kernel_release(push);
    return finish(ctx, seconds, wrong);
}
