/* One device makes all the devices' updates, and nothing is exchanged. */
#include "machine.h"
#include "trial.h"

typedef struct state {
    plain_device *device;
    cl_mem table;
} state;

static void open_single(trial *self) {
    state *s = self->state;
    s->device = machine_plain(1);
    if (machine_fits((footprint){1, self->load.size, self->load.size, 0}))
        s->table = plain_buffer(s->device, self->load.size);
}

static void round_single(trial *self, unsigned round) {
    state *s = self->state;
    bench_job job = workload_rounds(&self->load, round, 1);
    plain_run(s->device, K_SCATTER, job.count, ARGS(ARG(s->table), ARG(job)));
    plain_finish(s->device, 1);
}

static uint64_t digest_single(trial *self, unsigned device) {
    (void)device;
    state *s = self->state;
    return tally_bits(plain_digest(s->device, s->table, self->load.size / 8));
}

static void close_single(trial *self) {
    plain_free(((state *)self->state)->table);
}

const method method_single = {.name = "single",
                              .state_size = sizeof(state),
                              .open = open_single,
                              .round = round_single,
                              .digest = digest_single,
                              .one_table = true,
                              .close = close_single};
