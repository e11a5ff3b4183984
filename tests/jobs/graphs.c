/* Breadth-first search and push PageRank. Each device keeps some vertices with their edges, and updates the
 * edges' targets wherever they lie. */
#include "rows.h"

enum { DEGREE = 8 };

/* The cube of a uniform number gives degrees that follow a power law, and a prime factor scatters the hubs.
 */
static uint32_t random_vertex(uint64_t *seed, size_t n) {
    const double u = (double)(test_random(seed) >> 11) * 0x1p-53;
    return (uint64_t)(u * u * u * (double)n) * 2654435761u % n;
}

static rows power_law_graph(job *j, size_t vertices) {
    const size_t n = test_scale(vertices, 1 << 9), edges = DEGREE * n;
    place *places = job_array(j, edges * sizeof *places);
    uint64_t seed = 1;
    for (size_t k = 0; k < edges; k++) {
        places[k].row = random_vertex(&seed, n);
        places[k].column = random_vertex(&seed, n);
    }
    return rows_make(j, n, places, edges);
}

/* Counts, for each owner, the distinct targets of the edges that leave one device's vertices: those at
 * `level`, or all if `levels` is NULL. */
static void count_targets(const job *j, const rows *g, unsigned device, const uint32_t *levels,
                          uint32_t level, size_t counts[JOB_DEVICES]) {
    bool *seen = calloc(j->borders[j->devices], sizeof *seen);
    assert_that(seen, "no memory");
    memset(counts, 0, JOB_DEVICES * sizeof *counts);
    for (size_t v = j->borders[device]; v < j->borders[device + 1]; v++)
        for (uint32_t k = g->starts[v]; k < g->starts[v + 1] && (!levels || levels[v] == level); k++) {
            counts[job_owner(j, g->columns[k])] += !seen[g->columns[k]];
            seen[g->columns[k]] = true;
        }
    counts[device] = 0;
    free(seen);
}

/* Breadth-first search */

static const char search_source[] =
    "kernel void expand(global const uint *starts, global const uint *columns, global const uint *levels,\n"
    "                   uint level, global uint *marks) {\n"
    "    const size_t v = get_global_id(0);\n"
    "    for (uint k = starts[v]; k < starts[v + 1] && levels[v] == level; k++)\n"
    "        atomic_or(&marks[columns[k] / 32], 1u << columns[k] % 32);\n"
    "}\n"
    "kernel void visit(global const uint *marks, global uint *levels, uint level, global uint *found) {\n"
    "    const size_t v = get_global_id(0);\n"
    "    if (marks[v / 32] >> v % 32 & 1 && levels[v] == UINT_MAX) {\n"
    "        levels[v] = level + 1;\n"
    "        atomic_or(found, 1);\n"
    "    }\n"
    "}\n";

static size_t own_bits(void *unused, const svmx_grid *part, svmx_box *boxes, size_t room) {
    (void)unused;
    size_t count = 0;
    add_box(boxes, room, &count, (svmx_box){part->offset[0] / 8, part->global[0] / 8});
    return count;
}

static void reference_search(const rows *g, uint32_t origin, uint32_t *levels, uint32_t *queue) {
    memset(levels, 0xff, g->count * sizeof *levels);
    levels[queue[0] = origin] = 0;
    for (size_t head = 0, tail = 1; head < tail; head++)
        for (uint32_t v = queue[head], k = g->starts[v]; k < g->starts[v + 1]; k++)
            if (levels[g->columns[k]] == UINT32_MAX)
                levels[queue[tail++] = g->columns[k]] = levels[v] + 1;
}

/* Each device tells each owner which of its vertices it reached, as a list or a bitmap, whichever is shorter.
 * It tells the host whether it found any. */
static void ideal_level(job *j, const rows *g, const uint32_t *levels, uint32_t level) {
    for (unsigned d = 0; d < j->devices; d++) {
        size_t counts[JOB_DEVICES];
        count_targets(j, g, d, levels, level, counts);
        for (unsigned owner = 0; owner < j->devices; owner++) {
            const size_t list = counts[owner] * sizeof(uint32_t), bitmap = job_share(j, owner, 0) / 8;
            ideal_send(j, list < bitmap ? list : bitmap, 1);
        }
        ideal_host(j, sizeof(uint32_t));
    }
}

/* A step is a whole search, whose levels the host reads. */
JOB(search) {
    job_open(j, search_source, 0);
    svmx_kernel *expand = job_kernel(j, "expand"), *visit = job_kernel(j, "visit");
    rows g = power_law_graph(j, j->devices < 8 ? 1 << 17 : 3 << 18);
    const size_t word = sizeof(uint32_t), size = g.count * word, marks_size = g.count / 8;
    uint32_t *expected = job_array(j, size), *queue = job_array(j, size);
    uint32_t *levels = job_buffer(j, "levels", size, NULL), *marks = job_buffer(j, "marks", marks_size, NULL);
    uint32_t *found = job_buffer(j, "found", word, NULL);
    for (unsigned d = 0; d < j->devices; d++) {
        j->touched[d] += job_share(j, d, 0) * word;
        j->updated[d] = marks_size + word;
    }

    uint64_t seed = 2;
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        uint32_t origin;
        do
            origin = random_vertex(&seed, g.count);
        while (g.starts[origin + 1] - g.starts[origin] < DEGREE);
        reference_search(&g, origin, expected, queue);
        assert_ok(svmx_fill(j->ctx, levels, size, &(uint32_t){UINT32_MAX}, word));
        assert_ok(svmx_fill(j->ctx, levels + origin, word, &(uint32_t){0}, word));
        for (uint32_t level = 0, again = 1; again; level++) {
            assert_ok(svmx_fill(j->ctx, marks, marks_size, &(uint32_t){0}, word));
            assert_ok(svmx_fill(j->ctx, found, word, &(uint32_t){0}, word));
            job_launch(j, expand, &g.grid, rows_starts(&g), rows_columns(&g),
                       svmx_sliced(svmx_read(levels, size), word), svmx_value(&level, word),
                       svmx_update(marks, marks_size, SVMX_OR, SVMX_U32));
            job_launch(j, visit, &g.grid, svmx_region(svmx_read(marks, marks_size), own_bits, NULL),
                       svmx_sliced(svmx_write(levels, size), word), svmx_value(&level, word),
                       svmx_update(found, word, SVMX_OR, SVMX_U32));
            assert_ok(svmx_copy(j->ctx, &again, found, word));
            ideal_level(j, &g, expected, level);
        }
        assert_holds(j->ctx, levels, expected, size);
        ideal_host(j, size);
        job_end_step(j, step, levels, size);
    }
}

/* PageRank, in fixed point, so that the result is exact */

static const char rank_source[] =
    "kernel void push(global const uint *starts, global const uint *columns, global const uint *ranks,\n"
    "                 global uint *sums) {\n"
    "    const size_t v = get_global_id(0);\n"
    "    for (uint k = starts[v]; k < starts[v + 1]; k++)\n"
    "        atomic_add(&sums[columns[k]], 1 + ranks[v] / (starts[v + 1] - starts[v]));\n"
    "}\n"
    "kernel void damp(global const uint *sums, global uint *ranks) {\n"
    "    ranks[get_global_id(0)] = 1500 + sums[get_global_id(0)] / 20 * 17;\n"
    "}\n";

static void reference_ranks(const rows *g, uint32_t *ranks, uint32_t *sums) {
    memset(sums, 0, g->count * sizeof *sums);
    for (size_t v = 0; v < g->count; v++)
        for (uint32_t k = g->starts[v]; k < g->starts[v + 1]; k++)
            sums[g->columns[k]] += 1 + ranks[v] / (g->starts[v + 1] - g->starts[v]);
    for (size_t v = 0; v < g->count; v++)
        ranks[v] = 1500 + sums[v] / 20 * 17;
}

JOB(pagerank) {
    job_open(j, rank_source, 0);
    svmx_kernel *push = job_kernel(j, "push"), *damp = job_kernel(j, "damp");
    rows g = power_law_graph(j, 1 << 18);
    const size_t word = sizeof(uint32_t), size = g.count * word;
    uint32_t *expected = job_array(j, size), *host_sums = job_array(j, size);
    uint32_t *ranks = job_buffer(j, "ranks", size, NULL), *sums = job_buffer(j, "sums", size, NULL);
    for (size_t v = 0; v < g.count; v++)
        expected[v] = 10000;
    assert_ok(svmx_fill(j->ctx, ranks, size, expected, word));

    /* Each device sends one sum for each target that another owns. The targets never change, so they need no
     * indices. */
    size_t sent = 0;
    for (unsigned d = 0; d < j->devices; d++) {
        size_t counts[JOB_DEVICES];
        count_targets(j, &g, d, NULL, 0, counts);
        for (unsigned owner = 0; owner < j->devices; owner++)
            sent += counts[owner] * word;
        j->touched[d] += job_share(j, d, 0) * word;
        j->updated[d] = size;
    }

    for (unsigned step = 0; step < JOB_STEPS; step++) {
        assert_ok(svmx_fill(j->ctx, sums, size, &(uint32_t){0}, word));
        job_launch(j, push, &g.grid, rows_starts(&g), rows_columns(&g),
                   svmx_sliced(svmx_read(ranks, size), word), svmx_update(sums, size, SVMX_ADD, SVMX_U32));
        job_launch(j, damp, &g.grid, svmx_sliced(svmx_read(sums, size), word),
                   svmx_sliced(svmx_overwrite(ranks, size), word));
        reference_ranks(&g, expected, host_sums);
        ideal_send(j, sent, 1);
        job_end_step(j, step, ranks, size);
    }
    assert_holds(j->ctx, ranks, expected, size);
}
