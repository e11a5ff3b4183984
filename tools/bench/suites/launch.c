/* The host time of a launch whose data is in place, against setting the arguments and enqueueing by hand. */
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <inttypes.h>
#include <math.h>

/* A batch is too short to fill a driver's queue. Batches are brief and noisy, so they get more runs. */
enum { BATCH = 100, MORE_RUNS = 5, BUFFER_SIZE = 256 };

static const uint32_t one = 1;

typedef struct launcher {
    session *svmx;
    uint32_t *counter;
    plain_device *device;
    cl_mem raw_counter;
} launcher;

static void bump(session *svmx, uint32_t *counter) {
    const svmx_arg args[] = {svmx_write(counter, BUFFER_SIZE), VALUE(one)};
    session_launch(svmx, K_BUMP, 0, 1, args, COUNT(args));
}

static void queue_svmx(void *user, unsigned run) {
    (void)run;
    const launcher *l = user;
    for (int i = 0; i < BATCH; i++)
        bump(l->svmx, l->counter);
}

static void drain_svmx(void *user, unsigned run) {
    (void)run;
    session_sync(((launcher *)user)->svmx);
}

static void complete_svmx(void *user, unsigned run) {
    queue_svmx(user, run);
    drain_svmx(user, run);
}

static void queue_raw(void *user, unsigned run) {
    (void)run;
    const launcher *l = user;
    for (int i = 0; i < BATCH; i++)
        plain_run(l->device, K_BUMP, 1, ARGS(ARG(l->raw_counter), ARG(one)));
}

static void drain_raw(void *user, unsigned run) {
    (void)run;
    plain_finish(((launcher *)user)->device, 1);
}

static void complete_raw(void *user, unsigned run) {
    queue_raw(user, run);
    drain_raw(user, run);
}

static void verify(const launcher *l, uint32_t launches) {
    uint32_t raw = 0;
    if (!CL(clEnqueueReadBuffer, l->device->run, l->raw_counter, CL_TRUE, 0, sizeof raw, &raw, 0, NULL,
            NULL) ||
        !SVMX(svmx_map(l->svmx->context, l->counter, sizeof *l->counter, SVMX_READ)))
        return;
    /* svmx's counter was also bumped to put it in place. */
    if (raw != launches || *l->counter != launches + 1)
        fail("wrong result: of %" PRIu32 " launches, svmx ran %" PRIu32 " and OpenCL %" PRIu32, launches,
             *l->counter - 1, raw);
    check_svmx(svmx_unmap(l->svmx->context, l->counter));
}

launch_result launch_point(size_t live, setup asked, unsigned repeats) {
    row_open("launch");
    devices_describe(asked.devices);
    row_count("live", live);
    launcher l = {.svmx = session_for_row(asked), .device = machine_plain(1)};
    l.raw_counter = plain_buffer(l.device, BUFFER_SIZE);
    uint32_t **buffers = allocate(live, sizeof *buffers);
    for (size_t i = 0; i < live && going(); i++) {
        buffers[i] = session_alloc(l.svmx, BUFFER_SIZE);
        bump(l.svmx, buffers[i]);
    }
    session_sync(l.svmx);
    l.counter = buffers[live / 2];

    /* The last two include the wait, which shows any cost that a launch only hands to another thread. */
    contender all[] = {{.timed = queue_svmx, .after = drain_svmx, .user = &l},
                       {.timed = queue_raw, .after = drain_raw, .user = &l},
                       {.timed = complete_svmx, .user = &l},
                       {.timed = complete_raw, .user = &l}};
    measure_all(all, COUNT(all), WARMUPS, repeats * MORE_RUNS);
    verify(&l, 2 * BATCH * (WARMUPS + repeats * MORE_RUNS));
    for (size_t i = 1; i < live && buffers[i]; i++)
        check_svmx(svmx_free(l.svmx->context, buffers[i]));
    session_free(l.svmx, buffers[0]);
    free(buffers);
    plain_free(l.raw_counter);

    launch_result result = {all[0].time.median / BATCH, all[1].time.median / BATCH};
    row_real("median_us", result.svmx * 1e6);
    row_real("spread_pct", all[0].time.range / all[0].time.median * 100);
    row_real("raw_us", result.raw * 1e6);
    row_real("added_us", (result.svmx - result.raw) * 1e6);
    row_real("finished_us", all[2].time.median / BATCH * 1e6);
    row_real("raw_finished_us", all[3].time.median / BATCH * 1e6);
    return row_close() ? result : (launch_result){NAN, NAN};
}

void suite_launch(const settings *given) {
    setups all = setups_of(given, LIST(SVMX_CONTEXTS_AUTO), LIST(SVMX_STRATEGY_AUTO));
    list live = list_or(given->live, LIST(1, 10000));
    for (size_t s = 0; s < all.count; s++)
        for (size_t i = 0; i < live.count; i++)
            launch_point(live.values[i], setups_at(&all, s), given->repeats);
}
