/* What a recording does not hold about a card: the time between its commands, and the speed of its link. */
#ifndef SIMULATE_CARD_H
#define SIMULATE_CARD_H

#include <CL/cl.h>

/* Times are in seconds. */
typedef struct sim_card {
    double hop;       /* From an enqueue to the command's start, and again from its end to the host. */
    double gap;       /* Between two commands of one queue. */
    double wait;      /* From a command's end to the start of one in another queue that waits for it. */
    double profiling; /* What profiling, which a recording needs, adds to the host's time for an enqueue. */
    double burst[2];  /* The host's time for an enqueue in a burst: of a kernel, and of a transfer; or 0. */
    double up, down;  /* Bytes a second, from and to pinned memory. */
} sim_card;

/* Measures a device with plain OpenCL, in a context of its own. Returns OpenCL's first error. */
cl_int sim_card_measure(cl_device_id device, sim_card *card);

/* How many times faster than the card's own link a PCIe x16 link of that generation is. The card's is taken
 * to be of the first generation that could carry what was measured. */
double sim_card_link_ratio(const sim_card *card, int generation);

#endif
