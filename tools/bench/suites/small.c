/* A round on a table so small that only latency counts. */
#include "report.h"
#include "suites.h"
#include "util.h"

/* Such rounds are short and noisy, so they get more runs. */
enum { MORE_RUNS = 15 };

small_result small_point(workload load, setup asked, unsigned repeats) {
    const bus *link = bus_measure(load.size);
    row_open("small");
    workload_describe(&load);
    trial run = {.method = &method_scanned, .load = load, .session = session_for_row(asked)};
    trials_run(&run, 1, repeats * MORE_RUNS);
    small_result result = {run.time.median, run.time.median / link->launch};
    row_time(run.time);
    row_real("launches", result.launches);
    row_bytes("bytes", run.bytes);
    row_close();
    return result;
}

void suite_small(const settings *given) {
    setups all =
        setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE, SVMX_CONTEXTS_SHARED), LIST(SVMX_STRATEGY_AUTO));
    for (size_t s = 0; s < all.count; s++) {
        setup asked = setups_at(&all, s);
        size_t count;
        workload *loads = workloads_of(given, 4 * KIB, 8, asked.devices, LIST(64), &count);
        for (size_t i = 0; i < count; i++)
            small_point(loads[i], asked, given->repeats);
        free(loads);
    }
}
