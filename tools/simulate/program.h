/* Replays the recording of a whole program, which may have had several contexts, one after another. */
#ifndef SIMULATE_PROGRAM_H
#define SIMULATE_PROGRAM_H

#include "replay.h"

typedef struct sim_program {
    sim_time span;   /* From its first kernel or transfer to its last. */
    double recorded; /* The seconds that the recorded run took for that. */
    double devices;  /* The seconds for the span if the program's thread took no time. */
    unsigned used;   /* How many devices ran kernels. */
    char error[256]; /* Empty unless it cannot be replayed. */
} sim_program;

sim_program sim_replay_program(const json_t *recording, const sim_machine *machine);

#endif
