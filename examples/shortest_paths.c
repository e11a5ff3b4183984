/* Bellman-Ford shortest paths. Each device relaxes its share of the edges into one table of distances, and
 * SVMX_MIN keeps the best. Only the distances that fell travel. */
#include "edge_list.h"
#include "example.h"

#include <math.h>
#include <string.h>

enum { DEGREE = 8, GROUP = 64 };

static const char help[] = "shortest_paths [VERTICES]\n"
                           "       shortest_paths --edges FILE [SOURCE]\n"
                           "The first makes a random graph, by default of 100000 vertices. The second reads "
                           "lines of FROM TO [WEIGHT],\n"
                           "Matrix Market or DIMACS, and prints each vertex's distance from SOURCE, by "
                           "default the first edge's FROM.";

static const char source[] =
    "typedef struct { ulong from, to; double weight; } edge;\n"
    "double load(global double *p) { return as_double(atom_add((global ulong *)p, 0ul)); }\n"
    "kernel void relax(global const edge *edges, ulong count, global double *distance, global uint *fell) {\n"
    "    if (get_global_id(0) >= count)\n"
    "        return;\n"
    "    const edge e = edges[get_global_id(0)];\n"
    "    const double through = load(&distance[e.from]) + e.weight;\n"
    "    if (through < load(&distance[e.to])) {\n"
    "        svmx_atomic_min_f64(&distance[e.to], through);\n"
    "        atomic_or(fell, 1);\n"
    "    }\n"
    "}\n";

static graph random_graph(size_t vertices) {
    graph g = {.vertex_count = vertices, .edge_count = vertices * DEGREE};
    g.edges = allocated(calloc(g.edge_count, sizeof *g.edges));
    for (size_t i = 0; i < g.edge_count; i++)
        g.edges[i] = (edge){i / DEGREE, noise(2 * i) % vertices, 1 + noise(2 * i + 1) % 1000 / 10.0};
    return g;
}

static void reference(const graph *g, double *distance) {
    for (int fell = 1; fell;) {
        fell = 0;
        for (const edge *e = g->edges; e < g->edges + g->edge_count; e++)
            if (distance[e->from] + e->weight < distance[e->to])
                distance[e->to] = distance[e->from] + e->weight, fell = 1;
    }
}

/* Returns the number of rounds. */
static size_t solve(svmx_context *ctx, svmx_kernel *relax, const graph *g, double *distance) {
    const uint64_t count = g->edge_count;
    uint32_t *fell = buffer(ctx, sizeof *fell, "fell");
    check(svmx_register(ctx, g->edges, count * sizeof(edge), SVMX_READ_ONLY));
    const svmx_grid grid = {.dims = 1, .global = {(count + GROUP - 1) / GROUP * GROUP}, .local = {GROUP}};
    const svmx_schedule schedule = equal_shares();
    const svmx_arg args[] = {
        svmx_sliced(svmx_read(g->edges, count * sizeof(edge)), sizeof(edge)),
        svmx_value(&count, sizeof count),
        svmx_update(distance, g->vertex_count * sizeof *distance, SVMX_MIN, SVMX_F64),
        svmx_update(fell, sizeof *fell, SVMX_OR, SVMX_U32),
    };
    size_t rounds = 0;
    for (uint32_t again = 1; again; rounds++) {
        check(svmx_fill(ctx, fell, sizeof *fell, &(uint32_t){0}, sizeof *fell));
        check(svmx_launch_split(relax, &grid, args, COUNT(args), &schedule, NULL));
        check(svmx_copy(ctx, &again, fell, sizeof again));
    }
    check(svmx_free(ctx, g->edges));
    check(svmx_free(ctx, fell));
    return rounds;
}

int main(int argc, char **argv) {
    const int from_file = argc > 1 && strcmp(argv[1], "--edges") == 0;
    if (from_file ? argc < 3 || argc > 4 : argc > 2)
        usage(help);
    graph g = from_file ? read_edge_list(argv[2])
                        : random_graph(argc > 1 ? number(argv[1], 1, UINT32_MAX, help) : 100000);
    const size_t origin = argc > 3 ? find_vertex(&g, number(argv[3], 0, UINT64_MAX, help)) : g.edges[0].from;
    if (origin == SIZE_MAX)
        errx(1, "%s has no vertex %s", argv[2], argv[3]);
    svmx_context *ctx = open_devices();
    require(svmx_device_supports(ctx, SVMX_ALL_DEVICES, SVMX_MIN, SVMX_F64));
    svmx_kernel *relax = build(ctx, source, "relax");

    const size_t size = g.vertex_count * sizeof(double);
    double *distance = buffer(ctx, size, "distance"), *expected = allocated(malloc(size));
    for (size_t v = 0; v < g.vertex_count; v++)
        expected[v] = v == origin ? 0 : INFINITY;
    check(svmx_copy(ctx, distance, expected, size));

    const double start = now();
    const size_t rounds = solve(ctx, relax, &g, distance);
    check(svmx_map(ctx, distance, size, SVMX_READ));
    const double seconds = now() - start;

    size_t wrong = 0, reached = 0;
    reference(&g, expected);
    for (size_t v = 0; v < g.vertex_count; v++) {
        wrong += distance[v] != expected[v];
        reached += distance[v] < INFINITY;
        if (from_file)
            printf("%" PRIu64 " %.15g\n", g.labels[v], distance[v]);
    }
    check(svmx_unmap(ctx, distance));
    fprintf(stderr, "reached %zu of %zu vertices over %zu edges, in %zu rounds\n", reached, g.vertex_count,
            g.edge_count, rounds);
    free(expected);
    free(g.labels);
    free(g.edges);
    svmx_kernel_release(relax);
    return finish(ctx, seconds, wrong);
}
