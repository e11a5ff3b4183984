#include "floor.h"

#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "util.h"

#include <math.h>

enum { REPEATS = 7 };

typedef struct probe {
    plain_device *device;
    cl_mem first, second;
    char *host; /* Twice `size`. */
    size_t size;
    bool up, down;
} probe;

static void transfer(void *user, unsigned run) {
    (void)run;
    const probe *p = user;
    cl_command_queue up = p->device->up;
    cl_command_queue down = p->device->down;
    if (p->up && CL(clEnqueueWriteBuffer, up, p->first, CL_FALSE, 0, p->size, p->host, 0, NULL, NULL))
        (void)CL(clFlush, up);
    if (p->down &&
        CL(clEnqueueReadBuffer, down, p->second, CL_FALSE, 0, p->size, p->host + p->size, 0, NULL, NULL))
        (void)CL(clFinish, down);
    if (p->up)
        check_cl(clFinish(up), "clFinish");
}

static double transfer_speed(probe p, bool up, bool down) {
    p.up = up;
    p.down = down;
    return (double)p.size * (up + down) / measure(transfer, &p, REPEATS).median;
}

static void copy(void *user, unsigned run) {
    (void)run;
    const probe *p = user;
    (void)CL(clEnqueueCopyBuffer, p->device->run, p->first, p->second, 0, 0, p->size, 0, NULL, NULL);
    plain_finish(p->device, 1);
}

static void launch(void *user, unsigned run) {
    (void)run;
    const probe *p = user;
    plain_run(p->device, K_IDLE, 1, ARGS(ARG(p->first)));
    plain_finish(p->device, 1);
}

const bus *bus_measure(size_t size) {
    static bus link;
    static bool measured;
    if (measured)
        return &link;
    measured = true;
    /* Enough to hide a transfer's latency, and quick to pin. */
    probe p = {.size = smaller(larger(size, 4 * MIB), 256 * MIB)};
    row_open("bus");
    row_count("size", p.size);
    p.device = machine_plain(1);
    if (machine_fits((footprint){1, 2 * p.size, 2 * p.size, 2 * p.size})) {
        p.host = plain_staging(p.device, 2 * p.size);
        p.first = plain_buffer(p.device, p.size);
        p.second = plain_buffer(p.device, p.size);
    }
    /* Downloading into both halves first gives every page of host memory a frame of its own. */
    for (size_t half = 0; half < 2; half++)
        (void)CL(clEnqueueReadBuffer, p.device->run, p.first, CL_TRUE, 0, p.size, p.host + half * p.size, 0,
                 NULL, NULL);
    link.up = transfer_speed(p, true, false);
    link.down = transfer_speed(p, false, true);
    link.duplex = transfer_speed(p, true, true);
    link.copy = (double)p.size / measure(copy, &p, REPEATS).median;
    link.launch = measure(launch, &p, 3 * REPEATS).median;
    plain_free(p.first);
    plain_free(p.second);
    row_real("up_gb_s", link.up / 1e9);
    row_real("down_gb_s", link.down / 1e9);
    row_real("duplex_gb_s", link.duplex / 1e9);
    row_real("copy_gb_s", link.copy / 1e9);
    row_real("launch_us", link.launch * 1e6);
    row_close();
    return &link;
}

/* Seconds for one link to carry these bytes, with both directions overlapped. */
static double bus_seconds(const bus *link, double down, double up) {
    return fmax(fmax(down / link->down, up / link->up), (down + up) / link->duplex);
}

static void scan(void *user, unsigned run) {
    (void)run;
    const probe *p = user;
    const uint64_t words = p->size / 8;
    plain_run(p->device, K_SCAN, walkers(words), ARGS(ARG(p->device->tally), ARG(p->first), ARG(words)));
    plain_finish(p->device, 1);
}

census census_take(const workload *load) {
    census changes = {NAN, NAN, NAN};
    const uint64_t words = load->size / 8;
    row_open("changes");
    workload_describe(load);
    probe p = {.device = machine_plain(1), .size = load->size};
    if (machine_fits((footprint){1, load->size, load->size, 0})) {
        p.first = plain_buffer(p.device, load->size);
        for (unsigned d = 0; d < load->devices; d++) {
            bench_job job = workload_job(load, 0, d);
            plain_run(p.device, K_SCATTER, job.count, ARGS(ARG(p.first), ARG(job)));
            if (d == 0)
                changes.changed_by_one = plain_digest(p.device, p.first, words).sum;
        }
        changes.changed_by_all = plain_digest(p.device, p.first, words).sum;
        changes.scan = measure(scan, &p, REPEATS).median;
        plain_free(p.first);
    }
    row_bytes("changed_by_one", changes.changed_by_one);
    row_bytes("changed_by_all", changes.changed_by_all);
    row_real("scan_ms", changes.scan * 1e3);
    return row_close() ? changes : (census){NAN, NAN, NAN};
}

/* The smallest of records, a bitmap with values, and the raw table. */
static double pack_bytes(double changed, double size) {
    return fmin(fmin(RECORD_BYTES * changed, 8 * changed + size / 64), size);
}

round_floor floor_of(const bus *link, const workload *load, const census *changes, bool direct) {
    if (isnan(changes->changed_by_one))
        return (round_floor){NAN, NAN};
    double peers = load->devices - 1;
    double own = pack_bytes(changes->changed_by_one, (double)load->size);
    double merged = pack_bytes(changes->changed_by_all, (double)load->size);
    /* Either every device sends its pack to all the others, or owners reduce shards and send those. */
    double down = peers > 0 ? load->devices * own : 0;
    double up = peers * down;
    double reduced_down = peers * own + merged;
    double reduced_up = peers * (own + merged);
    if (direct ? reduced_up < up : reduced_down + reduced_up < down + up) {
        down = reduced_down;
        up = reduced_up;
    }
    unsigned links = machine_physical_count(load->devices);
    if (direct)
        return (round_floor){up, links == 1 ? up / link->copy : up / link->up / links};
    return (round_floor){down + up, bus_seconds(link, down, up) / links};
}
