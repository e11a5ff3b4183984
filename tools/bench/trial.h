/* Rounds of one workload by one method. In a round each device xors words of a table, and all end current. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "measure.h"
#include "session.h"
#include "workload.h"

typedef struct trial trial;

typedef struct method {
    const char *name;
    bool in_svmx;      /* It needs a session. */
    size_t state_size; /* The trial's state starts as this many zero bytes. */
    void (*open)(trial *self);
    void (*round)(trial *self, unsigned round);
    /* The digest of the table as a device sees it, where the method keeps a copy for each. */
    uint64_t (*digest)(trial *self, unsigned device);
    bool one_table;
    /* Also called after a failed open. */
    void (*close)(trial *self);
} method;

struct trial {
    const method *method;
    workload load;
    session *session;
    void *state;

    /* Running totals; a baseline adds its own transfers to them. */
    svmx_counters counters;

    timing time;
    svmx_counters before, after; /* Around the timed rounds. */
    double bytes;                /* Moved in a round. */
    double late_bytes;           /* Moved only when the check asked for the table. */
    double held;                 /* The most memory that svmx held on a device. */
};

/* Times the trials in turns, then checks every table. A wrong result leaves no time. */
void trials_run(trial *trials, size_t count, unsigned repeats);

extern const method method_scanned, method_tracked, method_sharded;
extern const method method_whole, method_pipelined, method_sparse, method_logged, method_single;
extern const method method_starpu;

/* StarPU's start is slow, so it lasts until this call. */
void starpu_method_stop(void);

#endif
