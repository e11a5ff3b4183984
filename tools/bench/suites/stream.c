/* A kernel reads and writes a range many times the budget, in strips. It is compared with each stage alone:
 * the same bytes uploaded from pinned memory, run through the kernel, or downloaded, on the same devices. */
#include "host.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <math.h>

enum { UPLOAD = 1, KERNEL = 2, DOWNLOAD = 4 };

typedef struct stages {
    plain_device *devices;
    unsigned count;
    cl_mem in[SVMX_MAX_DEVICES], out[SVMX_MAX_DEVICES];
    size_t size, piece;
    unsigned active;
} stages;

static void run_stages(void *user, unsigned run) {
    (void)run;
    stages *s = user;
    for (size_t at = 0, turn = 0; at < s->size; at += s->piece, turn++) {
        size_t d = turn % s->count;
        plain_device *device = &s->devices[d];
        size_t size = smaller(s->piece, s->size - at);
        const uint64_t start = at / 8;
        if (s->active & UPLOAD &&
            CL(clEnqueueWriteBuffer, device->up, s->in[d], CL_FALSE, 0, size, device->staging, 0, NULL, NULL))
            (void)CL(clFlush, device->up);
        if (s->active & KERNEL)
            plain_run(device, K_ADVANCE, size / 8, ARGS(ARG(s->in[d]), ARG(start)));
        if (s->active & DOWNLOAD && CL(clEnqueueReadBuffer, device->down, s->out[d], CL_FALSE, 0, size,
                                       device->staging + s->piece, 0, NULL, NULL))
            (void)CL(clFlush, device->down);
    }
    plain_finish(s->devices, s->count);
    for (unsigned d = 0; d < s->count; d++) {
        check_cl(clFinish(s->devices[d].up), "clFinish");
        check_cl(clFinish(s->devices[d].down), "clFinish");
    }
}

typedef struct stage_times {
    double upload, kernel, download, both_ways;
} stage_times;

static stage_times time_stages(size_t size, unsigned count, unsigned repeats) {
    stages s = {.devices = machine_plain(count), .count = count, .size = size};
    s.piece = smaller(round_up(size / count, 4 * KIB), 256 * MIB);
    machine_fits((footprint){count, 4 * s.piece, 2 * s.piece, 2 * s.piece * count});
    for (unsigned d = 0; d < count && going(); d++) {
        plain_device *device = &s.devices[d];
        s.in[d] = plain_buffer(device, s.piece);
        s.out[d] = plain_buffer(device, s.piece);
        /* So that uploads read real pages, not the one page of zeros. */
        if (plain_staging(device, 2 * s.piece))
            host_stamp((uint64_t *)(void *)device->staging, 2 * s.piece / 8, 1);
    }
    static const unsigned kinds[] = {UPLOAD, KERNEL, DOWNLOAD, UPLOAD | DOWNLOAD};
    double seconds[COUNT(kinds)];
    for (size_t i = 0; i < COUNT(kinds); i++) {
        /* A full pass is long, so a piece on each device is the warm-up. */
        stages brief = s;
        brief.size = s.piece * count;
        brief.active = s.active = kinds[i];
        if (going())
            run_stages(&brief, 0);
        contender only = {.timed = run_stages, .user = &s};
        measure_all(&only, 1, 0, repeats);
        seconds[i] = only.time.median;
    }
    for (unsigned d = 0; d < count; d++) {
        plain_free(s.in[d]);
        plain_free(s.out[d]);
    }
    return (stage_times){seconds[0], seconds[1], seconds[2], seconds[3]};
}

typedef struct stream {
    session *svmx;
    uint64_t *data;
    size_t size;
    svmx_counters before;
} stream;

static bool map(const stream *s, svmx_access access) {
    return SVMX(svmx_map(s->svmx->context, s->data, s->size, access));
}

static void unmap(const stream *s) {
    check_svmx(svmx_unmap(s->svmx->context, s->data));
}

/* Nothing of the last pass may stay on a device. */
static void prepare(void *user, unsigned run) {
    (void)run;
    stream *s = user;
    (void)SVMX(svmx_evict(s->svmx->context, s->data, s->size, SVMX_ALL_DEVICES));
    session_sync(s->svmx);
    s->before = session_counters(s->svmx);
}

/* The map makes the pass wait until its last strips are on the host too. */
static void pass(void *user, unsigned run) {
    (void)run;
    const stream *s = user;
    const svmx_grid grid = {.dims = 1, .global = {s->size / 8}, .local = {GROUP_SIZE}};
    const svmx_arg args[] = {svmx_sliced(svmx_write(s->data, s->size), 8), svmx_strip_start()};
    svmx_kernel *kernel = session_kernel(s->svmx, K_ADVANCE);
    if (SVMX(svmx_stream(kernel, &grid, args, COUNT(args), NULL)) && map(s, SVMX_READ))
        unmap(s);
}

double stream_point(size_t size, setup asked, unsigned repeats) {
    row_open("stream");
    devices_describe(asked.devices);
    row_count("size", size);
    stream s = {.svmx = session_for_row(asked), .size = size};
    machine_fits((footprint){asked.devices, asked.budget, 0, size});
    stage_times alone = time_stages(size, asked.devices, repeats);

    memory_watch watch = session_watch_memory(s.svmx);
    s.data = session_alloc(s.svmx, size);
    if (map(&s, SVMX_OVERWRITE)) {
        host_stamp(s.data, size / 8, 1);
        unmap(&s);
    }
    contender only = {.before = prepare, .timed = pass, .user = &s};
    measure_all(&only, 1, 1, repeats);
    svmx_counters after = session_counters(s.svmx);
    double held = (double)session_most_held(s.svmx, &watch);
    if (map(&s, SVMX_READ)) {
        host_compare(s.data, 0, size / 8, 2 + repeats);
        unmap(&s);
    }
    session_free(s.svmx, s.data);

    double ratio = only.time.median / fmax(fmax(alone.upload, alone.download), alone.kernel);
    row_time(only.time);
    row_real("upload_ms", alone.upload * 1e3);
    row_real("kernel_ms", alone.kernel * 1e3);
    row_real("download_ms", alone.download * 1e3);
    row_real("both_ways_ms", alone.both_ways * 1e3);
    row_real("over_slowest", ratio);
    row_bytes("bytes", bytes_moved(&s.before, &after));
    row_bytes("held_bytes", held);
    return row_close() ? ratio : NAN;
}

void suite_stream(const settings *given) {
    setups all = setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE), LIST(SVMX_STRATEGY_COPY));
    list sizes = list_or(given->sizes, LIST(16 * default_size()));
    for (size_t s = 0; s < all.count; s++)
        for (size_t i = 0; i < sizes.count; i++) {
            setup asked = setups_at(&all, s);
            if (!asked.budget)
                asked.budget = sizes.values[i] / 16;
            stream_point(sizes.values[i], asked, given->repeats);
        }
}
