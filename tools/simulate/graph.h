/* The task graph that SVMX_RECORD wrote down. All times are in seconds. */
#ifndef SIMULATE_GRAPH_H
#define SIMULATE_GRAPH_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

enum { SIM_DEVICES = 32, SIM_QUEUES = 8 /* of each device */ };

typedef enum sim_work {
    SIM_HOST,   /* Under the scheduler's lock; or it only gathers other tasks. */
    SIM_WORKER, /* On one of the host's other threads. All later kinds are commands in a queue. */
    SIM_KERNEL, /* The user's. */
    SIM_OWN,    /* One of svmx's kernels, a fill, or a copy within a device. */
    SIM_UP,
    SIM_DOWN,
    SIM_PEER, /* From `source` to `device`. */
    SIM_OTHER /* A marker, a map or an allocation. */
} sim_work;

typedef struct sim_task {
    sim_work work;
    unsigned device, queue, source;
    double bytes;
    double plan;  /* The program's time since it made its last task, if it made this one. */
    double start; /* The host's time to enqueue it, or to run it. */
    double time;  /* On its device or worker, with nothing else running. */
    bool routine; /* The issuer's thread enqueues it, while the host goes on. */
} sim_task;

typedef enum sim_order {
    SIM_BY_HOST,    /* The host starts `to` once it has seen `from` end. */
    SIM_BY_DRIVER,  /* The host enqueues `to` after `from`, and a queue or a wait list keeps the order. */
    SIM_BY_PROGRAM, /* The program had seen `from` end when it made `to`. */
    SIM_MAKES,      /* Starting `from` makes `to`. The program makes all other tasks, in their order. */
    SIM_PART_OF     /* `to` does not end before `from`. */
} sim_order;

typedef struct sim_edge {
    size_t from, to;
    sim_order order;
} sim_edge;

typedef struct sim_graph {
    sim_task *tasks;
    sim_edge *edges;
    size_t task_count, edge_count;
    double began, ended; /* When the recorded run did this work, by CLOCK_MONOTONIC. */
    char error[256];
} sim_graph;

/* Takes the tasks that were made between two times of CLOCK_MONOTONIC, from the parsed file of a context that
 * has been released. On failure the graph is empty, and has an `error`. */
bool sim_graph_read(sim_graph *graph, const json_t *recording, double from, double to);

/* Likewise, from the first kernel or transfer in an array of one context's events to the last. If there is
 * none, the graph is empty, and that is no failure. */
bool sim_graph_read_commands(sim_graph *graph, const json_t *events);

void sim_graph_free(sim_graph *graph);

#endif
