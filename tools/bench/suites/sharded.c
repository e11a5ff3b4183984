/* Random updates to a table that no device may hold, against one device that is allowed all of it. */
#include "report.h"
#include "suites.h"
#include "util.h"

static double time_single(workload load, unsigned repeats) {
    row_open("sharded");
    row_text("method", method_single.name);
    workload_describe(&load);
    trial run = {.method = &method_single, .load = load};
    trials_run(&run, 1, repeats);
    row_time(run.time);
    row_real("m_updates_s", (double)load.updates * load.devices / run.time.median / 1e6);
    row_close();
    return run.time.median;
}

static void time_sharded(workload load, setup asked, double single, unsigned repeats) {
    /* A device's share of the table, and half of the rest for bins. */
    if (!asked.budget)
        asked.budget = (load.size / load.devices + load.size) / 2;
    row_open("sharded");
    row_text("method", method_sharded.name);
    workload_describe(&load);
    trial run = {.method = &method_sharded, .load = load, .session = session_for_row(asked)};
    trials_run(&run, 1, repeats);
    double updates = (double)load.updates * load.devices;
    row_time(run.time);
    row_real("m_updates_s", updates / run.time.median / 1e6);
    row_real("vs_single", single / run.time.median);
    row_bytes("bytes", run.bytes);
    row_real("bytes_an_update", run.bytes / updates);
    row_real("held_over_size", run.held / (double)load.size);
    row_close();
}

void suite_sharded(const settings *given) {
    setups all = setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE), LIST(SVMX_STRATEGY_COPY));
    for (size_t s = 0; s < all.count; s++) {
        setup asked = setups_at(&all, s);
        size_t count;
        workload *loads = workloads_of(
            given, 4 * default_size(), asked.devices,
            default_size() < GIB ? LIST(1 << 10, 1 << 15, 1 << 20) : LIST(1 << 10, 1 << 20, 1 << 24), &count);
        for (size_t i = 0; i < count; i++)
            time_sharded(loads[i], asked, time_single(loads[i], given->repeats), given->repeats);
        free(loads);
    }
}
