/* Zero a histogram, scatter into it on every device, and read it on the host. Both ways end by reading every
 * bin, in the timed part, so that neither can put off work until the host touches a page. That reading is
 * also the check. */
#include "host.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <inttypes.h>
#include <math.h>

enum { PIECES = 16 };

typedef struct cycle {
    workload load;
    session *svmx;
    uint32_t *bins;
    plain_device *devices;
    cl_mem accumulators[SVMX_MAX_DEVICES];
    uint32_t digest, digest_by_hand;
} cycle;

static void with_svmx(void *user, unsigned run) {
    cycle *c = user;
    const uint32_t zero = 0;
    size_t size = c->load.size;
    (void)SVMX(svmx_fill(c->svmx->context, c->bins, size, &zero, sizeof zero));
    for (unsigned d = 0; d < c->load.devices; d++) {
        bench_job job = workload_job(&c->load, run, d);
        session_launch(c->svmx, K_HIT, d, job.count,
                       SVMX_ARGS(svmx_update(c->bins, size, SVMX_ADD, SVMX_U32), VALUE(job)));
    }
    if (SVMX(svmx_map(c->svmx->context, c->bins, size, SVMX_READ))) {
        c->digest = host_histogram_digest(c->bins, size / 4);
        check_svmx(svmx_unmap(c->svmx->context, c->bins));
    }
}

static uint32_t *staged(const cycle *c, unsigned device, size_t at) {
    return (uint32_t *)(void *)(c->devices[device].staging + at);
}

/* The accumulators come down in pieces, and all cores sum each piece while the next ones travel. */
static void by_hand(void *user, unsigned run) {
    cycle *c = user;
    unsigned count = c->load.devices;
    size_t size = c->load.size;
    size_t piece = larger(round_up(size / PIECES, 4 * KIB), 4 * MIB);
    for (unsigned d = 0; d < count; d++) {
        bench_job job = workload_job(&c->load, run, d);
        plain_zero(c->devices[d].run, c->accumulators[d], size);
        plain_run(&c->devices[d], K_HIT, job.count, ARGS(ARG(c->accumulators[d]), ARG(job)));
    }
    cl_event arrived[PIECES][SVMX_MAX_DEVICES] = {{NULL}};
    size_t pieces = (size + piece - 1) / piece;
    for (size_t p = 0, queued = 0; p < pieces; p++) {
        /* Only a few ahead, so that a card that serves two contexts keeps them in step. */
        for (; queued < smaller(p + 3, pieces); queued++) {
            size_t at = queued * piece;
            for (unsigned d = 0; d < count; d++)
                (void)CL(clEnqueueReadBuffer, c->devices[d].run, c->accumulators[d], CL_FALSE, at,
                         smaller(piece, size - at), staged(c, d, at), 0, NULL, &arrived[queued][d]);
            plain_flush(c->devices, count);
        }
        size_t at = p * piece;
        for (unsigned d = 0; d < count && arrived[p][d]; d++) {
            if (check_cl(clWaitForEvents(1, &arrived[p][d]), "clWaitForEvents") && d > 0)
                host_add(staged(c, 0, at), staged(c, d, at), smaller(piece, size - at) / 4);
            clReleaseEvent(arrived[p][d]);
        }
    }
    if (going())
        c->digest_by_hand = host_histogram_digest(staged(c, 0, 0), size / 4);
}

static void verify(void *user, unsigned run) {
    const cycle *c = user;
    uint32_t expected = workload_expect(workload_rounds(&c->load, run, 1)).sum;
    if (c->digest != expected || c->digest_by_hand != expected)
        fail("wrong result: digest %08" PRIx32 " from svmx and %08" PRIx32 " by hand, not %08" PRIx32,
             c->digest, c->digest_by_hand, expected);
}

double accumulate_point(workload load, setup asked, unsigned repeats) {
    row_open("accumulate");
    workload_describe(&load);
    cycle c = {.load = load, .svmx = session_for_row(asked)};
    if (machine_fits((footprint){load.devices, 4 * load.size, load.size, (load.devices + 1) * load.size}))
        c.devices = machine_plain(load.devices);
    for (unsigned d = 0; d < load.devices && going(); d++) {
        c.accumulators[d] = plain_buffer(&c.devices[d], load.size);
        plain_staging(&c.devices[d], load.size);
    }
    memory_watch watch = session_watch_memory(c.svmx);
    svmx_counters before = session_counters(c.svmx);
    c.bins = session_alloc(c.svmx, load.size);
    contender both[] = {{.timed = with_svmx, .user = &c}, {.timed = by_hand, .after = verify, .user = &c}};
    measure_all(both, COUNT(both), WARMUPS, repeats);
    svmx_counters after = session_counters(c.svmx);
    double held = (double)session_most_added(c.svmx, &watch);
    session_free(c.svmx, c.bins);
    for (unsigned d = 0; d < load.devices; d++)
        plain_free(c.accumulators[d]);

    double ratio = both[1].time.median / both[0].time.median;
    row_time(both[0].time);
    row_real("by_hand_ms", both[1].time.median * 1e3);
    row_real("vs_by_hand", ratio);
    row_bytes("bytes", bytes_moved(&before, &after) / (WARMUPS + repeats));
    row_real("held_over_size", held / (double)load.size);
    return row_close() ? ratio : NAN;
}

void suite_accumulate(const settings *given) {
    setups all = setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE), LIST(SVMX_STRATEGY_AUTO));
    for (size_t s = 0; s < all.count; s++) {
        setup asked = setups_at(&all, s);
        size_t count;
        workload *loads = workloads_of(given, default_size(), 4, asked.devices,
                                       LIST(1 << 10, 1 << 20, 1 << 24, EVERY_ELEMENT), &count);
        for (size_t i = 0; i < count; i++)
            accumulate_point(loads[i], asked, given->repeats);
        free(loads);
    }
}
