/* Photons walk at random through a block of tissue, in one launch on all devices. They add the energy that
 * they lose to one shared volume, and those that come out at the far face join one shared list. */
#include "example.h"

#include <float.h>
#include <math.h>

enum { SIDE = 64, DEPTH = 8, VOXELS = SIDE * SIDE * DEPTH, GROUP = 64 };

static const char help[] = "photons [COUNT]\nBy default, 1000000 photons.";

/* The walk is on a lattice, in integers, so that every device and the host take the same path. */
static const char source[] =
    "enum { SIDE = 64, DEPTH = 8 };\n"
    "typedef struct { uint photon; float weight; } detection;\n"
    "kernel void walk(uint photons, global float *volume, global detection *list, global uint *count,\n"
    "                 uint capacity) {\n"
    "    const uint photon = get_global_id(0);\n"
    "    uint x = photon, y = photon / SIDE, z = 0, state = photon * 2654435761u;\n"
    "    if (photon >= photons)\n"
    "        return;\n"
    "    for (float weight = 1; weight > 0.01f && z < DEPTH; weight *= 0.9f) {\n"
    "        svmx_atomic_add_f32(&volume[(z * SIDE + y % SIDE) * SIDE + x % SIDE], weight * 0.1f);\n"
    "        state = state * 1664525u + 1013904223u;\n"
    "        const uint way = (state >> 16) % 6;\n"
    "        x += (way == 0) - (way == 1), y += (way == 2) - (way == 3), z += (way == 4) - (way == 5);\n"
    "        if (z == DEPTH) {\n"
    "            const uint slot = atomic_inc(count);\n"
    "            if (slot < capacity)\n"
    "                list[slot] = (detection){photon, weight};\n"
    "        }\n"
    "    }\n"
    "}\n";

typedef struct detection {
    uint32_t photon;
    float weight;
} detection;

typedef struct voxel {
    double energy, hits;
} voxel;

/* Returns the photon's weight at the far face, or 0 if it never gets there. */
static float reference(uint32_t photon, voxel *volume) {
    uint32_t x = photon, y = photon / SIDE, z = 0, state = photon * 2654435761u;
    float weight = 1;
    while (weight > 0.01f && z < DEPTH) {
        voxel *here = &volume[(z * SIDE + y % SIDE) * SIDE + x % SIDE];
        here->energy += weight * 0.1f, here->hits++;
        state = state * 1664525u + 1013904223u;
        const uint32_t way = (state >> 16) % 6;
        x += (way == 0) - (way == 1), y += (way == 2) - (way == 3), z += (way == 4) - (way == 5);
        if (z == DEPTH)
            return weight;
        weight *= 0.9f;
    }
    return 0;
}

static int by_photon(const void *a, const void *b) {
    const detection *p = a, *q = b;
    return (p->photon > q->photon) - (p->photon < q->photon);
}

static size_t count_wrong(uint32_t photons, const float *volume, detection *list, uint32_t count) {
    voxel *expected = allocated(calloc(VOXELS, sizeof *expected));
    size_t wrong = 0, found = 0;
    qsort(list, count, sizeof *list, by_photon); /* A list has no set order. */
    for (uint32_t photon = 0; photon < photons; photon++) {
        const float weight = reference(photon, expected);
        if (weight > 0) {
            wrong += found < count && (list[found].photon != photon || list[found].weight != weight);
            found++;
        }
    }
    /* Nor have the additions, and each of them rounds. */
    for (size_t i = 0; i < VOXELS; i++)
        wrong +=
            !(fabs(volume[i] - expected[i].energy) <= expected[i].hits * FLT_EPSILON * expected[i].energy);
    free(expected);
    return wrong + (found != count);
}

int main(int argc, char **argv) {
    if (argc > 2)
        usage(help);
    const uint32_t photons = argc > 1 ? number(argv[1], 1, 1u << 31, help) : 1000000;
    const uint32_t capacity = photons / 16 + 64; /* About one in thirty gets through. */
    svmx_context *ctx = open_devices();
    svmx_kernel *walk = build(ctx, source, "walk");

    const size_t volume_size = VOXELS * sizeof(float), list_size = capacity * sizeof(detection);
    float *volume = buffer(ctx, volume_size, "volume");
    detection *list = buffer(ctx, list_size, "detected");
    uint32_t *count = buffer(ctx, sizeof *count, "count");

    const svmx_grid grid = {.dims = 1, .global = {(photons + GROUP - 1) / GROUP * GROUP}, .local = {GROUP}};
    const svmx_arg args[] = {
        svmx_value(&photons, sizeof photons),
        svmx_update(volume, volume_size, SVMX_ADD, SVMX_F32),
        svmx_append(list, list_size, sizeof *list, count), /* Fills two parameters. */
        svmx_value(&capacity, sizeof capacity),
    };
    const double start = now();
    check(svmx_launch(walk, SVMX_ALL_DEVICES, &grid, args, COUNT(args), NULL));
    check(svmx_map(ctx, count, sizeof *count, SVMX_READ)); /* Fails if the list was too short. */
    check(svmx_map(ctx, list, list_size, SVMX_WRITE));
    check(svmx_map(ctx, volume, volume_size, SVMX_READ));
    const double seconds = now() - start;

    printf("%" PRIu32 " of %" PRIu32 " photons were detected\n", *count, photons);
    const size_t wrong = count_wrong(photons, volume, list, *count);
    check(svmx_unmap(ctx, volume));
    check(svmx_unmap(ctx, list));
    check(svmx_unmap(ctx, count));
    svmx_kernel_release(walk);
    return finish(ctx, seconds, wrong);
}
