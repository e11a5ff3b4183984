/* An app's data divided by hand, in plain OpenCL. Each device has a part: a band of rows, with ghost rows
 * towards its neighbours. A team of one part is the plain program on one device. */
#ifndef BENCH_HAND_H
#define BENCH_HAND_H

#include "app.h"
#include "outcome.h"
#include "plain.h"

#include <stdatomic.h>
#include <svmx.h>

/* How a message travels. Events and buffers do not cross contexts, so separate ones have only the first. */
typedef enum passage {
    BY_HOST,   /* Through pinned memory, and the host waits for it. */
    BY_EVENTS, /* The same, but the receiver's command waits for the sender's event. */
    BY_BUFFERS /* Through a buffer of its own, which the driver moves. */
} passage;

enum { MOST_BY_BUFFERS = 8 }; /* Devices. */

/* How a message is kept from holding up the kernels. */
typedef enum ordering {
    IN_TURN,
    EARLY, /* The rows of a halo run first, and it is sent before the rest. Marks go in lists while few. */
    ASIDE  /* The same, but the halo goes through pinned memory on another queue, while the rest run. */
} ordering;

typedef struct tactics {
    passage by;
    ordering order;
    bool threads; /* Each part has a host thread. */
} tactics;

enum { TO_ABOVE, TO_BELOW, TO_ALL, TO_SUM, CHANNELS };

/* A part's two latest messages on a channel. Every part posts on a channel equally often, and hears from its
 * receivers between two posts; so the message before last has always arrived. */
typedef struct outbox {
    char *pinned[2];
    cl_mem buffer[2];
    cl_event sent[2];
    atomic_uint posted;
} outbox;

enum { ADD_ROWS, TOTAL, JOIN_BITMAPS, LIST_MARKS, JOIN_LISTS, EXCHANGE_KERNELS };

typedef struct part {
    const struct team *team;
    unsigned index;
    plain_device *device;
    uint32_t first, end;  /* The rows that it owns. */
    uint32_t top, height; /* Those that it holds. */
    cl_kernel kernels[APP_KERNELS], exchange_kernels[EXCHANGE_KERNELS];
    cl_mem arrays[MOST_ARRAYS], scalars[SCALARS], bitmap, list, inbox;
    outbox outboxes[CHANNELS];
    cl_event received;
    cl_event waits[SVMX_MAX_DEVICES]; /* Borrowed, for its next command. */
    cl_uint wait_count;
    uint64_t bytes, commands;
} part;

typedef struct team {
    problem task;
    tactics how;
    unsigned ghosts; /* Rows. */
    unsigned count;
    part *parts;
} team;

/* `devices` is NULL if the point has failed. Close the team even then. */
void team_open(team *self, problem task, plain_device *devices, unsigned count, unsigned ghosts);
void team_close(team *self);

/* Sets the data to its start, times the steps with the team's tactics, and takes the digest. */
run_result team_run(team *self);

/* For the apps and the exchanges. */

#define EACH_PART(p, first, end) for (part * (p) = (first); (p) < (end); (p)++)

/* Releases the event at `place`, which may be NULL, to make room for another. */
cl_event *renew(cl_event *place);

/* Calls a clEnqueue function with the part's wait list, and counts it. */
#define ENQUEUE(p, done, function, ...)                                                                  \
    ((void)CL(function, __VA_ARGS__, (p)->wait_count, (p)->wait_count ? (p)->waits : NULL, renew(done)), \
     (p)->wait_count = 0, (p)->commands++)

void part_args(part *p, unsigned kernel, const plain_arg *args);

/* Runs a kernel on rows of the whole grid, with the arguments that it has. */
void part_launch(part *p, unsigned kernel, uint32_t first, uint32_t end, cl_event *done);

/* Runs one of exchange.cl's on one work-item, or on whole groups with at least `items`. */
void part_exchange_kernel(part *p, unsigned kernel, size_t items, const plain_arg *args);

void part_zero(part *p, cl_mem buffer, size_t size);

#endif
