/* The whole-buffer exchange. Each device xors into a zeroed accumulator and owns one shard of the table. The
 * accumulators' shards go to their owners, and the owners' results go to everyone. With two devices each
 * sends and receives one table's worth; with more, this moves less than sending every accumulator to every
 * device. */
#include "machine.h"
#include "outcome.h"
#include "route.h"
#include "trial.h"
#include "util.h"

typedef struct state {
    plain_device *devices;
    inboxes table, inbox;
    cl_mem delta[SVMX_MAX_DEVICES];
    uint64_t stride; /* Words in a slot of the inbox. */
    parcel parcels[SVMX_MAX_DEVICES * SVMX_MAX_DEVICES];
} state;

static uint64_t shard_start(const workload *load, unsigned owner) {
    return load->size / 8 * owner / load->devices;
}

static uint64_t shard_words(const workload *load, unsigned owner) {
    return shard_start(load, owner + 1) - shard_start(load, owner);
}

static void open_whole(trial *self) {
    state *s = self->state;
    unsigned count = self->load.devices;
    s->stride = self->load.size / 8 / count + 1;
    size_t slot = round_up(s->stride * 8, 4 * KIB);
    s->stride = slot / 8;
    size_t staging = larger(count - 1, 1) * slot;
    if (!machine_fits((footprint){count, 3 * count * slot + staging, count * slot, count * staging}))
        return;
    s->devices = machine_plain(count);
    for (unsigned d = 0; d < count && going(); d++) {
        s->table.on[d] = plain_buffer(&s->devices[d], self->load.size);
        s->delta[d] = plain_buffer(&s->devices[d], self->load.size);
        s->inbox.on[d] = plain_buffer(&s->devices[d], count * slot);
        plain_staging(&s->devices[d], staging);
    }
}

static void close_whole(trial *self) {
    state *s = self->state;
    for (unsigned d = 0; d < self->load.devices; d++) {
        plain_free(s->table.on[d]);
        plain_free(s->delta[d]);
        plain_free(s->inbox.on[d]);
    }
}

static void exchange(trial *self, unsigned round, size_t piece) {
    state *s = self->state;
    const workload *load = &self->load;
    const cl_uint count = load->devices;
    const route path = {.devices = s->devices,
                        .device_count = count,

                        .piece = piece,
                        .counters = &self->counters};

    for (unsigned d = 0; d < count; d++) {
        bench_job job = workload_job(load, round, d);
        plain_run(&s->devices[d], K_SCATTER, job.count, ARGS(ARG(s->delta[d]), ARG(job)));
    }
    size_t parcels = 0;
    for (unsigned step = 1; step < count; step++)
        for (unsigned d = 0; d < count; d++) {
            unsigned owner = (d + step) % count;
            s->parcels[parcels++] = (parcel){d,
                                             owner,
                                             s->delta[d],
                                             shard_start(load, owner) * 8,
                                             shard_words(load, owner) * 8,
                                             &s->inbox,
                                             d * s->stride * 8};
        }
    route_send(&path, s->parcels, parcels);
    route_finish(&path);

    for (cl_uint d = 0; d < count; d++) {
        const uint64_t first = shard_start(load, d);
        const uint64_t words = shard_words(load, d);
        plain_run(&s->devices[d], K_REDUCE_SHARD, words,
                  ARGS(ARG(s->table.on[d]), ARG(s->delta[d]), ARG(s->inbox.on[d]), ARG(first), ARG(words),
                       ARG(s->stride), ARG(d), ARG(count)));
        s->parcels[d] =
            (parcel){d, SVMX_ALL_DEVICES, s->inbox.on[d], d * s->stride * 8, words * 8, &s->table, first * 8};
    }
    route_send(&path, s->parcels, count > 1 ? count : 0);
    for (unsigned d = 0; d < count; d++)
        plain_zero(s->devices[d].run, s->delta[d], load->size);
    route_finish(&path);
}

static void round_whole(trial *self, unsigned round) {
    exchange(self, round, 0);
}

static void round_pipelined(trial *self, unsigned round) {
    exchange(self, round, route_piece(self->load.size / self->load.devices));
}

static uint64_t digest_whole(trial *self, unsigned device) {
    state *s = self->state;
    return tally_bits(plain_digest(&s->devices[device], s->table.on[device], self->load.size / 8));
}

const method method_whole = {.name = "whole",
                             .state_size = sizeof(state),
                             .open = open_whole,
                             .round = round_whole,
                             .digest = digest_whole,
                             .close = close_whole};

const method method_pipelined = {.name = "pipelined",
                                 .state_size = sizeof(state),
                                 .open = open_whole,
                                 .round = round_pipelined,
                                 .digest = digest_whole,
                                 .close = close_whole};
