/* Rounds through svmx: scanned, tracked and sharded. */
#include "machine.h"
#include "outcome.h"
#include "trial.h"
#include "util.h"

#include <string.h>

typedef struct state {
    uint64_t *table;
} state;

static uint64_t *table_of(const trial *self) {
    return ((state *)self->state)->table;
}

static void open_table(trial *self) {
    session *svmx = self->session;
    size_t size = self->load.size;
    footprint need = {self->load.devices, size / 10 * 21, self->method == &method_sharded ? 0 : size, size};
    if (svmx->asked.budget)
        need.each = smaller(need.each, svmx->asked.budget);
    /* A GPU's driver may back coarse SVM with as much host memory. */
    if (svmx->chosen.strategy == SVMX_STRATEGY_COARSE && !machine_is_cpu())
        need.host += need.devices * need.each;
    if (!machine_fits(need))
        return;
    uint64_t *table = ((state *)self->state)->table = session_alloc(svmx, size);

    /* Under fine nothing else touches all the pages, so sparse rounds would be timing page faults. */
    if (svmx->chosen.strategy == SVMX_STRATEGY_FINE &&
        SVMX(svmx_map(svmx->context, table, size, SVMX_OVERWRITE))) {
        memset(table, 0, size);
        check_svmx(svmx_unmap(svmx->context, table));
    }
}

static void close_table(trial *self) {
    session_free(self->session, table_of(self));
}

static void round_with(trial *self, unsigned round, kernel_id id, svmx_arg table) {
    for (unsigned d = 0; d < self->load.devices; d++) {
        bench_job job = workload_job(&self->load, round, d);
        session_launch(self->session, id, d, job.count, SVMX_ARGS(table, VALUE(job)));
    }
    session_sync(self->session);
}

static void round_scanned(trial *self, unsigned round) {
    round_with(self, round, K_SCATTER, svmx_update(table_of(self), self->load.size, SVMX_XOR, SVMX_U64));
}

static void round_tracked(trial *self, unsigned round) {
    round_with(self, round, K_SCATTER_TRACKED,
               svmx_tracked(table_of(self), self->load.size, SVMX_XOR, SVMX_U64));
}

/* In batches whose bins fit beside the shard. */
static void round_sharded(trial *self, unsigned round) {
    const svmx_arg table = svmx_sharded(table_of(self), self->load.size, SVMX_XOR, SVMX_U64, 1);
    const uint64_t batch = whole_groups(self->session->asked.budget / 256 + 1);
    for (uint64_t done = 0; done < self->load.updates; done += batch)
        for (unsigned d = 0; d < self->load.devices; d++) {
            bench_job job = workload_job(&self->load, round, d);
            job.first += done;
            job.start = done;
            job.count = smaller(batch, job.count - done);
            session_launch(self->session, K_SCATTER_SHARDED, d, job.count, SVMX_ARGS(table, VALUE(job)));
        }
    session_sync(self->session);
}

static svmx_counters table_counters(trial *self) {
    svmx_counters counters = {0};
    (void)SVMX(svmx_buffer_get_counters(self->session->context, table_of(self), &counters, sizeof counters));
    return counters;
}

/* svmx would make a stale replica current for this read, so the bytes that it moves are reported. */
static uint64_t digest_on_device(trial *self, unsigned device) {
    session *svmx = self->session;
    const uint64_t words = self->load.size / 8;
    svmx_counters before = table_counters(self);
    session_launch(
        svmx, K_DIGEST, device, walkers(words),
        SVMX_ARGS(session_tally_arg(svmx), svmx_read(table_of(self), self->load.size), VALUE(words)));
    uint64_t digest = tally_bits(session_take_tally(svmx));
    svmx_counters after = table_counters(self);
    self->late_bytes += bytes_moved(&before, &after);
    return digest;
}

static uint64_t digest_on_host(trial *self, unsigned device) {
    (void)device;
    if (!SVMX(svmx_map(self->session->context, table_of(self), self->load.size, SVMX_READ)))
        return 0;
    const uint64_t *table = table_of(self);
    uint64_t digest = 0;
    for (size_t i = 0; i < self->load.size / 8; i++)
        if (table[i])
            digest ^= word_digest(i, table[i]);
    check_svmx(svmx_unmap(self->session->context, table_of(self)));
    return digest;
}

const method method_scanned = {.name = "scanned",
                               .in_svmx = true,
                               .state_size = sizeof(state),
                               .open = open_table,
                               .round = round_scanned,
                               .digest = digest_on_device,
                               .close = close_table};

const method method_tracked = {.name = "tracked",
                               .in_svmx = true,
                               .state_size = sizeof(state),
                               .open = open_table,
                               .round = round_tracked,
                               .digest = digest_on_device,
                               .close = close_table};

const method method_sharded = {.name = "sharded",
                               .in_svmx = true,
                               .state_size = sizeof(state),
                               .open = open_table,
                               .round = round_sharded,
                               .digest = digest_on_host,
                               .one_table = true,
                               .close = close_table};
