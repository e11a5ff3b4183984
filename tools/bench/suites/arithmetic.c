/* When does a second device pay? Each update is made to cost `work` steps of arithmetic, and rounds are
 * compared with this model:
 *
 *     kernel = max(bare, work * step)     one device's share; on a CPU the two add, since they do not overlap
 *     single = devices * kernel
 *     round  = sharing * kernel + exchange
 *
 * `sharing` is how many logical devices take turns on one piece of hardware. The three constants come from
 * points outside the sweep. With sharing = 1 the model is a projection to separate cards, which assumes that
 * a link for each makes the exchange no faster. */
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <math.h>

typedef struct cost_model {
    double bare, step, exchange; /* Seconds, for all of one device's updates. */
    double sharing;
} cost_model;

static double kernel_seconds(const cost_model *model, double work) {
    return machine_is_cpu() ? model->bare + work * model->step : fmax(model->bare, work * model->step);
}

static timing time_rounds(const method *how, workload load, unsigned work, session *svmx, unsigned repeats) {
    load.work = work;
    trial run = {.method = how, .load = load, .session = svmx};
    trials_run(&run, 1, repeats);
    return run.time;
}

static bool calibrate(cost_model *model, workload load, unsigned work, setup asked, unsigned repeats) {
    row_open("model");
    workload_describe(&load);
    session *svmx = session_for_row(asked);
    double devices = load.devices;
    model->sharing = devices / machine_physical_count(load.devices);
    model->bare = time_rounds(&method_single, load, 0, NULL, repeats).median / devices;
    double busy = time_rounds(&method_single, load, work, NULL, repeats).median / devices;
    model->step = (machine_is_cpu() ? fmax(busy - model->bare, 0) : busy) / work;
    model->exchange =
        time_rounds(&method_scanned, load, 0, svmx, repeats).median - model->sharing * model->bare;

    /* Separate cards pay once the kernels that they save outlast the exchange. */
    double even = model->exchange / (devices - 1);
    double steps = even <= model->bare ? 0 : (even - (machine_is_cpu() ? model->bare : 0)) / model->step;
    row_real("update_ns", model->bare / (double)load.updates * 1e9);
    row_real("step_ns", model->step / (double)load.updates * 1e9);
    row_real("exchange_ms", model->exchange * 1e3);
    row_real("projected_even_ns", even / (double)load.updates * 1e9);
    row_real("projected_even_work", steps);
    return row_close();
}

static void compare(const cost_model *model, workload load, unsigned work, setup asked, unsigned repeats) {
    row_open("arithmetic");
    workload_describe(&load);
    session *svmx = session_for_row(asked);
    row_count("work", work);
    double single = time_rounds(&method_single, load, work, NULL, repeats).median;
    timing time = time_rounds(&method_scanned, load, work, svmx, repeats);
    double kernel = kernel_seconds(model, work);
    double predicted = model->sharing * kernel + model->exchange;
    double projected = kernel + model->exchange;
    row_time(time);
    row_real("model_ms", predicted * 1e3);
    row_real("model_error_pct", (predicted / time.median - 1) * 100);
    row_real("single_ms", single * 1e3);
    row_real("vs_single", single / time.median);
    row_real("projected_ms", projected * 1e3);
    row_real("projected_vs_single", single / projected);
    row_close();
}

void suite_arithmetic(const settings *given) {
    setups all = setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE), LIST(SVMX_STRATEGY_AUTO));
    bool cpu = machine_is_cpu();
    list work = list_or(given->work, cpu ? LIST(16, 64, 256, 1024) : LIST(64, 256, 1024, 4096, 16384));
    uint64_t most = 0;
    for (size_t w = 0; w < work.count; w++)
        most = larger(most, work.values[w]);
    for (size_t s = 0; s < all.count; s++) {
        setup asked = setups_at(&all, s);
        size_t count;
        workload *loads = workloads_of(given, default_size(), 8, asked.devices,
                                       cpu ? LIST(1 << 16) : LIST(1 << 20, 1 << 24), &count);
        for (size_t i = 0; i < count; i++) {
            cost_model model;
            if (!calibrate(&model, loads[i], (unsigned)(most - most / 4), asked, given->repeats))
                continue;
            for (size_t w = 0; w < work.count; w++)
                compare(&model, loads[i], (unsigned)work.values[w], asked, given->repeats);
        }
        free(loads);
    }
}
