/* An app's data in svmx buffers, which equal shares of every launch work on. */
#ifndef BENCH_SHARED_H
#define BENCH_SHARED_H

#include "app.h"
#include "session.h"

typedef struct shared {
    problem task;
    session *session;
    bool automatic; /* svmx can read kernels here. */
    svmx_kernel *kernels[APP_KERNELS];
    void *arrays[MOST_ARRAYS], *scalars[SCALARS], *bitmap;
    double weights[SVMX_MAX_DEVICES];
} shared;

/* Close it even if the point has failed. */
shared shared_open(session *in, problem task);
void shared_close(shared *self);

/* Sets the data to its start, and waits. */
void shared_reset(shared *self);

/* Runs the steps, and waits. Returns their number. */
unsigned shared_steps(shared *self);
uint32_t shared_digest(shared *self);

/* Those three, with the steps timed. */
run_result shared_run(shared *self);

/* For the apps. */

/* A declaration for an array of which a work-item touches its own row, and `reach` more on each side. */
svmx_arg shared_declare(const shared *self, unsigned array, svmx_access access, unsigned reach);

/* svmx_auto() in place of that, where svmx can read kernels. */
svmx_arg shared_rows(const shared *self, unsigned array, svmx_access access, unsigned reach);

void shared_zero(shared *self, void *buffer, size_t size);
void shared_launch(shared *self, unsigned kernel, const svmx_arg *args, size_t count);

#endif
