/* Hand-written exchanges of records, which know that the op is xor. "sparse" leaves the kernel as it is, and
 * finds the changes by scanning a zeroed accumulator. "logged" has the kernel write each update down too. */
#include "machine.h"
#include "outcome.h"
#include "route.h"
#include "trial.h"
#include "util.h"

/* Records are applied while later ones travel, in batches that are worth a launch. */
#define APPLY_BATCH (32 * MIB)

typedef struct state {
    plain_device *devices;
    cl_mem table[SVMX_MAX_DEVICES], delta[SVMX_MAX_DEVICES], outbox[SVMX_MAX_DEVICES];
    inboxes *inbox; /* By sender, then batch. */
    size_t piece, batch, batches;
    cl_uint logged;
} state;

static void open_sparse(trial *self) {
    state *s = self->state;
    const workload *load = &self->load;
    unsigned count = load->devices;
    s->logged = self->method == &method_logged;
    size_t records = s->logged ? load->updates : smaller(load->updates, load->size / 8);
    size_t most = round_up(records, KIB) * RECORD_BYTES;
    s->piece = route_piece(most);
    s->batch = round_up(APPLY_BATCH, s->piece);
    if (!machine_fits(
            (footprint){count, 2 * load->size + (count + 1) * most, larger(load->size, most), count * most}))
        return;
    s->devices = machine_plain(count);
    s->batches = (most + s->batch - 1) / s->batch;
    s->inbox = allocate(count * s->batches, sizeof *s->inbox);
    for (unsigned d = 0; d < count && going(); d++) {
        plain_device *device = &s->devices[d];
        s->table[d] = plain_buffer(device, load->size);
        if (!s->logged)
            s->delta[d] = plain_buffer(device, load->size);
        s->outbox[d] = plain_buffer(device, most);
        for (size_t i = 0; i < count * s->batches; i++)
            if (i / s->batches != d)
                s->inbox[i].on[d] = plain_buffer(device, smaller(s->batch, most - i % s->batches * s->batch));
        plain_staging(device, most);
    }
}

static void close_sparse(trial *self) {
    state *s = self->state;
    for (unsigned d = 0; d < self->load.devices; d++) {
        plain_free(s->table[d]);
        plain_free(s->delta[d]);
        plain_free(s->outbox[d]);
        for (size_t i = 0; i < self->load.devices * s->batches; i++)
            plain_free(s->inbox[i].on[d]);
    }
    free(s->inbox);
}

static void apply(void *user, unsigned to, cl_mem records, size_t size, cl_event uploaded) {
    state *s = user;
    const uint64_t count = size / RECORD_BYTES;
    plain_device *device = &s->devices[to];
    plain_enqueue(device, device->run, K_APPLY_RECORDS, count,
                  ARGS(ARG(s->table[to]), ARG(records), ARG(count), ARG(s->logged)), uploaded);
    plain_flush(device, 1);
}

static void send_records(trial *self, const uint64_t *records) {
    state *s = self->state;
    unsigned count = self->load.devices;
    parcel parcels[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < count; d++)
        parcels[d] = (parcel){d, SVMX_ALL_DEVICES,          s->outbox[d],
                              0, records[d] * RECORD_BYTES, &s->inbox[d * s->batches]};
    const route path = {.devices = s->devices,
                        .device_count = count,
                        .piece = s->piece,
                        .batch = s->batch,
                        .arriving = apply,
                        .user = s,
                        .counters = &self->counters};
    route_send(&path, parcels, count > 1 ? count : 0);
    route_finish(&path);
}

static void round_sparse(trial *self, unsigned round) {
    state *s = self->state;
    unsigned count = self->load.devices;
    for (unsigned d = 0; d < count; d++) {
        plain_device *device = &s->devices[d];
        bench_job job = workload_job(&self->load, round, d);
        plain_run(device, K_SCATTER, job.count, ARGS(ARG(s->delta[d]), ARG(job)));
        plain_run(
            device, K_PACK_CHANGES, walkers(job.slots),
            ARGS(ARG(device->tally), ARG(s->table[d]), ARG(s->delta[d]), ARG(job.slots), ARG(s->outbox[d])));
        (void)CL(clEnqueueReadBuffer, device->run, device->tally, CL_FALSE, 0, sizeof(tally), device->staging,
                 0, NULL, NULL);
        plain_zero(device->run, device->tally, sizeof(tally));
        plain_flush(device, 1);
    }
    plain_finish(s->devices, count);
    uint64_t records[SVMX_MAX_DEVICES] = {0};
    for (unsigned d = 0; d < count && going(); d++)
        records[d] = ((const tally *)(void *)s->devices[d].staging)->sum;
    send_records(self, records);
}

static void round_logged(trial *self, unsigned round) {
    state *s = self->state;
    uint64_t records[SVMX_MAX_DEVICES] = {0};
    for (unsigned d = 0; d < self->load.devices; d++) {
        bench_job job = workload_job(&self->load, round, d);
        plain_run(&s->devices[d], K_SCATTER_LOGGED, job.count,
                  ARGS(ARG(s->table[d]), ARG(job), ARG(s->outbox[d])));
        records[d] = job.count;
    }
    send_records(self, records);
}

static uint64_t digest_sparse(trial *self, unsigned device) {
    state *s = self->state;
    return tally_bits(plain_digest(&s->devices[device], s->table[device], self->load.size / 8));
}

const method method_sparse = {.name = "sparse",
                              .state_size = sizeof(state),
                              .open = open_sparse,
                              .round = round_sparse,
                              .digest = digest_sparse,
                              .close = close_sparse};

const method method_logged = {.name = "logged",
                              .state_size = sizeof(state),
                              .open = open_sparse,
                              .round = round_logged,
                              .digest = digest_sparse,
                              .close = close_sparse};
