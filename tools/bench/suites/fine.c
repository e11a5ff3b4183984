/* What svmx adds where the hardware is coherent already. */
#include "report.h"
#include "suites.h"
#include "util.h"

double fine_point(workload load, unsigned repeats) {
    row_open("fine");
    workload_describe(&load);
    session *svmx = session_for_row((setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED, load.devices});
    trial runs[] = {{.method = &method_scanned, .load = load, .session = svmx},
                    {.method = &method_raw_svm, .load = load, .session = svmx}};
    trials_run(runs, COUNT(runs), repeats);
    double ratio = runs[0].time.median / runs[1].time.median;
    row_time(runs[0].time);
    row_real("raw_ms", runs[1].time.median * 1e3);
    row_real("over_raw", ratio);
    row_close();
    return ratio;
}

void suite_fine(const settings *given) {
    list counts = list_or(given->counts, LIST(default_count()));
    for (size_t c = 0; c < counts.count; c++) {
        size_t count;
        workload *loads = workloads_of(given, default_size(), 8, (unsigned)counts.values[c],
                                       LIST(1 << 10, 1 << 15, 1 << 20, EVERY_ELEMENT), &count);
        for (size_t i = 0; i < count; i++)
            fine_point(loads[i], given->repeats);
        free(loads);
    }
}
