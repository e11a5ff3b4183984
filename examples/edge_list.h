/* Reads a graph from text; docs/examples.md gives the formats. Nothing here uses svmx. */
#ifndef EDGE_LIST_H
#define EDGE_LIST_H

#include <stddef.h>
#include <stdint.h>

typedef struct edge {
    uint64_t from, to;
    double weight;
} edge;

/* Edges hold indices into `labels`, which has the vertices' own numbers in rising order. */
typedef struct graph {
    edge *edges;
    uint64_t *labels;
    size_t edge_count, vertex_count;
} graph;

/* Exits on bad input, with a message that names the line and the value. */
graph read_edge_list(const char *path);

/* Returns a vertex's index, or SIZE_MAX if the graph has no such vertex. */
size_t find_vertex(const graph *g, uint64_t label);

#endif
