/* Photons walk through a medium. Those that get through join two lists on one counter, which the host reads
 * after each batch. */
#include "job.h"

enum { DEPTH = 4, MOVES = 24, GROUP = 64 };

static const char source[] =
    "kernel void walk(global uint *ids, uint capacity, global const uint *medium, uint width,\n"
    "                 global uint2 *exits, uint batch, global uint *count) {\n"
    "    uint state = get_global_id(0) * 2654435761u + batch, x = state % width, z = 0, loss = 0;\n"
    "    for (uint move = 0; move < 24 && z < 4; move++) {\n"
    "        loss += medium[z * width + x];\n"
    "        state = state * 1664525u + 1013904223u;\n"
    "        x = (x + (state >> 28)) % width, z += (state >> 16) % 3 - 1;\n"
    "    }\n"
    "    if (z == 4) {\n"
    "        const uint slot = atomic_inc(count);\n"
    "        if (slot < capacity)\n"
    "            ids[slot] = get_global_id(0), exits[slot] = (uint2)(x, loss);\n"
    "    }\n"
    "}\n";

typedef struct exit_point {
    uint32_t x, loss;
} exit_point;

static bool gets_through(uint32_t photon, uint32_t batch, const uint32_t *medium, uint32_t width,
                         exit_point *at) {
    uint32_t state = photon * 2654435761u + batch, z = 0;
    *at = (exit_point){state % width, 0};
    for (unsigned move = 0; move < MOVES && z < DEPTH; move++) {
        at->loss += medium[z * width + at->x];
        state = state * 1664525u + 1013904223u;
        at->x = (at->x + (state >> 28)) % width, z += (state >> 16) % 3 - 1;
    }
    return z == DEPTH;
}

JOB(photons) {
    const uint32_t photons = test_scale(1 << 16, 1 << 9), capacity = photons / 4, width = 1024;
    const size_t word = sizeof(uint32_t), medium_size = DEPTH * width * word;
    const size_t ids_size = capacity * word, exits_size = capacity * sizeof(exit_point);
    job_open(j, source, 0);
    svmx_kernel *walk = job_kernel(j, "walk");
    job_divide(j, photons, GROUP);

    const uint32_t *host_medium = job_noise(j, medium_size);
    const uint32_t *medium = job_buffer(j, "medium", medium_size, host_medium);
    uint32_t *ids = job_buffer(j, "ids", ids_size, NULL), *count = job_buffer(j, "count", word, NULL);
    exit_point *exits = job_buffer(j, "exits", exits_size, NULL), *got_exits = job_array(j, exits_size);
    uint32_t *got_ids = job_array(j, ids_size);
    bool *listed = job_array(j, photons);

    /* Any one device may fill the lists. */
    for (unsigned d = 0; d < j->devices; d++)
        j->touched[d] = medium_size + ids_size + exits_size + word;

    const svmx_grid grid = {.dims = 1, .global = {photons}, .local = {GROUP}};
    ideal_host(j, medium_size * j->devices);
    for (uint32_t batch = 0; batch < JOB_STEPS; batch++) {
        uint32_t found = 0;
        assert_ok(svmx_fill(j->ctx, count, word, &found, word));
        job_launch(j, walk, &grid, svmx_append_list(ids, ids_size, word, count), svmx_value(&capacity, word),
                   svmx_read(medium, medium_size), svmx_value(&width, word),
                   svmx_append_list(exits, exits_size, sizeof *exits, count), svmx_value(&batch, word),
                   svmx_append_count(count));
        assert_ok(svmx_copy(j->ctx, &found, count, word));
        assert_ok(svmx_copy(j->ctx, got_ids, ids, found * word));
        assert_ok(svmx_copy(j->ctx, got_exits, exits, found * sizeof *exits));

        exit_point at;
        uint32_t expected = 0;
        for (uint32_t photon = 0; photon < photons; photon++)
            expected += gets_through(photon, batch, host_medium, width, &at);
        assert_that(found == expected, "%u photons were listed, not %u", found, expected);
        memset(listed, 0, photons);
        for (uint32_t slot = 0; slot < found; slot++) {
            const uint32_t id = got_ids[slot];
            assert_that(id < photons && !listed[id] && gets_through(id, batch, host_medium, width, &at) &&
                            at.x == got_exits[slot].x && at.loss == got_exits[slot].loss,
                        "slot %u, of photon %u, is wrong", slot, id);
            listed[id] = true;
        }
        /* Each device's count and records come down. */
        ideal_host(j, j->devices * word + expected * (word + sizeof *exits));
        job_end_step(j, batch, count, word);
    }
}
