/* Runs a recorded graph on imitated cards. docs/simulation.md describes the model. */
#ifndef SIMULATE_REPLAY_H
#define SIMULATE_REPLAY_H

#include "card.h"
#include "graph.h"

typedef struct sim_machine {
    sim_card card;           /* The one that was recorded. */
    unsigned engines, links; /* Device d computes on engine d % engines, and likewise for links. */
    double link_ratio;       /* Of the links' speed to that of the card's own. */
} sim_machine;

typedef enum sim_cause {
    SIM_IN_KERNELS,
    SIM_IN_OWN_WORK,
    SIM_IN_TRANSFERS,
    SIM_IN_HOST,
    SIM_IN_LATENCY,
    SIM_CAUSES
} sim_cause;

/* A moment, and what the longest chain of steps that leads to it spent its seconds in. */
typedef struct sim_time {
    double seconds;
    double in[SIM_CAUSES];
} sim_time;

/* When the last task ends. That is NaN if the graph has a cycle. */
sim_time sim_replay(const sim_graph *graph, const sim_machine *machine);

#endif
