/* Rounds by svmx and by the baselines. */
#include "floor.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <math.h>

enum { SPLIT_REPEATS = 3 };

/* A workload, with what its rows are compared against. */
typedef struct round_point {
    workload load;
    const bus *link;
    census changes;
    double baseline[METHOD_COUNT]; /* Seconds. */
} round_point;

static round_point rounds_point(workload load) {
    round_point point = {.load = load, .link = bus_measure(load.size)};
    point.changes = census_take(&load);
    for (size_t i = 0; i < METHOD_COUNT; i++)
        point.baseline[i] = NAN;
    return point;
}

static void open_row(const round_point *point, unsigned which) {
    row_open("rounds");
    row_text("method", round_methods[which]->name);
    workload_describe(&point->load);
}

static void add_times(const round_point *point, timing time) {
    row_time(time);
    row_real("vs_whole", point->baseline[M_WHOLE] / time.median);
    row_real("vs_pipelined", point->baseline[M_PIPELINED] / time.median);
    row_real("vs_starpu", point->baseline[M_STARPU] / time.median);
}

/* A method that keeps track of its updates need not scan, but must at least launch. */
static void add_floor(const round_point *point, const trial *done, bool direct, bool scans) {
    round_floor least = floor_of(point->link, &point->load, &point->changes, direct);
    double seconds = least.seconds + (scans ? point->changes.scan : point->link->launch);
    row_bytes("floor_bytes", least.bytes);
    row_real("floor_ms", seconds * 1e3);
    row_real("over_floor", done->time.median / seconds);
}

static void rounds_baseline(round_point *point, unsigned which, unsigned repeats) {
    open_row(point, which);
    trial run = {.method = round_methods[which], .load = point->load};
    trials_run(&run, 1, repeats);
    point->baseline[which] = run.time.median;
    add_times(point, run.time);
    if (which != M_SINGLE && which != M_STARPU) {
        row_bytes("bytes", run.bytes);
        add_floor(point, &run, false, which != M_LOGGED);
    }
    row_close();
}

/* Profiling slows a round, so the split comes from further rounds in a context of its own. */
static trial profile(const trial *timed, setup asked, unsigned repeats) {
    asked.timing = true;
    trial run = {.method = timed->method, .load = timed->load, .session = session_get(asked)};
    trials_run(&run, 1, repeats);
    return run;
}

static void add_split(const trial *run, unsigned repeats) {
    double scale = 1e-6 / repeats;
    row_real("kernel_ms", (double)(run->after.kernel_ns - run->before.kernel_ns) * scale);
    row_real("diff_ms", (double)(run->after.diff_ns - run->before.diff_ns) * scale);
    row_real("transfer_ms", (double)(run->after.transfer_ns - run->before.transfer_ns) * scale);
    row_real("apply_ms", (double)(run->after.apply_ns - run->before.apply_ns) * scale);
}

static void rounds_svmx(const round_point *point, unsigned which, setup asked, unsigned repeats, bool split) {
    open_row(point, which);
    trial run = {.method = round_methods[which], .load = point->load, .session = session_for_row(asked)};
    trials_run(&run, 1, repeats);
    unsigned split_repeats = (unsigned)smaller(repeats, SPLIT_REPEATS);
    trial profiled = split ? profile(&run, asked, split_repeats) : (trial){0};

    if (going()) {
        add_times(point, run.time);
        if (split)
            add_split(&profiled, split_repeats);
        row_bytes("bytes", run.bytes);
        if (run.late_bytes > 0)
            row_bytes("late_bytes", run.late_bytes);
        if (run.session->chosen.strategy != SVMX_STRATEGY_FINE) {
            bool direct = run.after.bytes_between_devices > run.before.bytes_between_devices;
            add_floor(point, &run, direct, which != M_TRACKED);
        }
        row_real("held_over_size", run.held / (double)point->load.size);
    }
    row_close();
}

/* A setup that the devices lack gets one row, not one for each point. */
static bool available(setup asked) {
    if (session_get(asked))
        return true;
    row_open("rounds");
    devices_describe(asked.devices);
    session_for_row(asked);
    return row_close();
}

static void sweep(const settings *given, const setups *all, unsigned devices) {
    list methods = list_or(given->methods,
                           LIST(M_WHOLE, M_PIPELINED, M_SPARSE, M_LOGGED, M_SINGLE, M_SCANNED, M_TRACKED));
    size_t count;
    workload *loads = workloads_of(given, default_size(), devices,
                                   LIST(1 << 10, 1 << 15, 1 << 20, 1 << 24, EVERY_ELEMENT), &count);
    round_point *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        points[i] = rounds_point(loads[i]);
        for (unsigned which = 0; which < M_SCANNED; which++)
            if (list_has(&methods, which))
                rounds_baseline(&points[i], which, given->repeats);
    }
    bool any = list_has(&methods, M_SCANNED) || list_has(&methods, M_TRACKED);
    for (size_t s = 0; any && s < all->count; s++) {
        setup asked = setups_at(all, s);
        if (asked.devices != devices || !available(asked))
            continue;
        for (unsigned which = M_SCANNED; which < METHOD_COUNT; which++)
            for (size_t i = 0; list_has(&methods, which) && i < count; i++)
                rounds_svmx(&points[i], which, asked, given->repeats, given->split);
    }
    free(points);
    free(loads);
}

void suite_rounds(const settings *given) {
    setups all =
        setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE, SVMX_CONTEXTS_SHARED),
                  LIST(SVMX_STRATEGY_AUTO, SVMX_STRATEGY_FINE, SVMX_STRATEGY_COARSE, SVMX_STRATEGY_COPY));
    for (size_t i = 0; i < all.counts.count; i++)
        sweep(given, &all, (unsigned)all.counts.values[i]);
}
