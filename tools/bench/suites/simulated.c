/* The apps' scaling on imitated cards, and the same model's error on the devices that are here. */
#include "simulated.h"

#include "apps/shared.h"
#include "common/output.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RUNS = 3, STEPS = 20 };

/* One app at one size, on the current number of devices. */
typedef struct point {
    const app *app;
    size_t size; /* For each device. */
    problem task;
    double from[RUNS], to[RUNS];
    double measured; /* Seconds for a run, when nothing is recorded. */
    uint32_t digest;
    sim_graph graphs[RUNS];
    double alone[2]; /* Seconds for a run on one imitated card, with each link. */
    outcome result;
    char reason[256];
} point;

/* The rows come after the context has closed, so the point keeps its problem until then. */
static void keep_outcome(point *p) {
    const char *reason;
    const outcome result = outcome_take(&reason);
    if (p->result == OUTCOME_OK && result != OUTCOME_OK) {
        p->result = result;
        snprintf(p->reason, sizeof p->reason, "%s", reason);
    }
}

static void run(point *p, setup asked, bool recorded) {
    if (p->result != OUTCOME_OK)
        return;
    shared data = shared_open(session_get(asked), p->task);
    double seconds[RUNS] = {0};
    if (going())
        shared_reset(&data);
    /* The first run is not kept. The others go on from it, as in a long simulation. */
    for (int i = -1; i < RUNS && going(); i++) {
        const int at = i < 0 ? 0 : i;
        p->from[at] = now();
        (void)shared_steps(&data);
        p->to[at] = now();
        seconds[at] = p->to[at] - p->from[at];
    }
    const uint32_t digest = going() ? shared_digest(&data) : 0;
    if (recorded && going() && digest != p->digest)
        fail("the recorded run gave another result than the timed one");
    if (!recorded) {
        p->measured = summarise(seconds, RUNS).median;
        p->digest = digest;
    }
    shared_close(&data);
    keep_outcome(p);
}

static char record[4096];

void recording_start(void) {
    const char *folder = getenv("TMPDIR");
    snprintf(record, sizeof record, "%s/svmx-bench-XXXXXX", folder && *folder ? folder : "/tmp");
    const int file = mkstemp(record);
    if (file < 0)
        tool_fail("cannot make %s: %s", record, strerror(errno));
    close(file);
    setenv("SVMX_RECORD", record, 1);
}

json_t *recording_finish(void) {
    json_t *recording = json_load_file(record, 0, NULL);
    unlink(record);
    unsetenv("SVMX_RECORD");
    return recording;
}

/* Runs the points in a context of their own. */
static void run_all(point *points, size_t count, setup asked, bool recorded) {
    asked.timing = recorded;
    session_close_all();
    setenv("SVMX_AS_CARDS", "1", 1);
    for (size_t i = 0; i < count; i++)
        run(&points[i], asked, recorded);
    session_close_all();
    unsetenv("SVMX_AS_CARDS");
}

/* The median over the point's runs. */
static sim_time predict(const point *p, sim_machine machine) {
    sim_time times[RUNS];
    double seconds[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        times[i] = sim_replay(&p->graphs[i], &machine);
        seconds[i] = times[i].seconds;
        if (isnan(seconds[i]))
            fail("the recorded graph has a cycle");
    }
    const double median = summarise(seconds, RUNS).median;
    size_t at = 0;
    while (at + 1 < RUNS && times[at].seconds != median)
        at++;
    return times[at];
}

void row_causes(sim_time time, unsigned steps) {
    static const char *const keys[SIM_CAUSES] = {"kernels_ms", "own_ms", "transfers_ms", "host_ms",
                                                 "latency_ms"};
    for (size_t cause = 0; cause < SIM_CAUSES; cause++)
        row_real(keys[cause], time.in[cause] / steps * 1e3);
}

/* Opens a row with a prediction, and returns the seconds for a run. */
static double open_row(const point *p, setup asked, const char *link, sim_machine machine) {
    row_open("simulated");
    row_text("app", p->app->name);
    row_count("size", p->size);
    row_count("devices", asked.devices);
    row_text("contexts", tool_contexts_name(asked.contexts));
    row_text("link", link);
    if (p->result != OUTCOME_OK) {
        (p->result == OUTCOME_SKIPPED ? skip : fail)("%s", p->reason);
        return NAN;
    }
    const sim_time time = predict(p, machine);
    row_real("step_ms", time.seconds / p->task.steps * 1e3);
    row_causes(time, p->task.steps);
    return time.seconds;
}

static void report(point *p, setup asked, const sim_card *card, const json_t *recording) {
    for (size_t i = 0; i < RUNS && p->result == OUTCOME_OK; i++) {
        if (!sim_graph_read(&p->graphs[i], recording, p->from[i], p->to[i]))
            fail("the recording cannot be replayed: %s", p->graphs[i].error);
        keep_outcome(p);
    }
    const unsigned real = machine_physical_count(asked.devices);
    const double predicted = open_row(p, asked, "real", (sim_machine){*card, real, real, 1});
    row_count("physical", real);
    row_real("measured_ms", p->measured / p->task.steps * 1e3);
    row_real("error", predicted / p->measured - 1);
    row_close();
    for (int i = 0; i < 2 && !machine_is_cpu(); i++) {
        const sim_machine cards = {*card, asked.devices, asked.devices, sim_card_link_ratio(card, 4 + i)};
        const double seconds = open_row(p, asked, i ? "PCIe 5" : "PCIe 4", cards);
        if (asked.devices == 1)
            p->alone[i] = seconds;
        row_real("efficiency", p->alone[i] / seconds);
        row_close();
    }
    for (size_t i = 0; i < RUNS; i++)
        sim_graph_free(&p->graphs[i]);
}

bool measure_card(sim_card *card) {
    row_open("card");
    check_cl(sim_card_measure(machine_device_id(0), card), "measuring the card");
    row_real("hop_us", card->hop * 1e6);
    row_real("gap_us", card->gap * 1e6);
    row_real("wait_us", card->wait * 1e6);
    row_real("profiling_us", card->profiling * 1e6);
    row_real("launch_us", card->burst[0] * 1e6);
    row_real("transfer_us", card->burst[1] * 1e6);
    row_real("up_gb_s", card->up / 1e9);
    row_real("down_gb_s", card->down / 1e9);
    return row_close();
}

static void simulate(point *points, size_t count, setup asked, const sim_card *card, unsigned steps) {
    for (point *p = points; p < points + count; p++) {
        p->task = problem_scaled(p->app, p->size, asked.devices, steps);
        p->result = OUTCOME_OK;
    }
    unsetenv("SVMX_RECORD");
    run_all(points, count, asked, false);
    recording_start();
    run_all(points, count, asked, true);
    json_t *recording = recording_finish(); /* If there is none, no graph can be read. */
    for (size_t i = 0; i < count; i++)
        report(&points[i], asked, card, recording);
    json_decref(recording);
}

void suite_simulated(const settings *given) {
    const list apps = list_or(given->apps, LIST(A_STENCIL, A_CG, A_PIC));
    const list sizes = list_or(given->sizes, LIST(machine_is_cpu() ? 32 * MIB : GIB));
    const list counts = list_or(given->counts, LIST(2, 4, 8));
    const list contexts = list_or(given->contexts, LIST(SVMX_CONTEXTS_SHARED));
    size_t most = 1;
    for (size_t i = 0; i < counts.count; i++)
        most = larger(most, counts.values[i]);
    if (machine_is_cpu())
        machine_divide((unsigned)most);
    sim_card card;
    if (!measure_card(&card))
        return;
    const size_t count = apps.count * sizes.count;
    point *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++)
        points[i] = (point){all_apps[apps.values[i % apps.count]], sizes.values[i / apps.count]};
    /* Other strategies share memory that separate cards would not. */
    setup asked = {SVMX_STRATEGY_COPY, (svmx_contexts)contexts.values[0], 1, given->budget};
    const unsigned steps = given->steps ? given->steps : STEPS;
    simulate(points, count, asked, &card, steps);
    for (size_t i = 0; i < contexts.count * counts.count; i++) {
        asked.contexts = (svmx_contexts)contexts.values[i / counts.count];
        asked.devices = (unsigned)counts.values[i % counts.count];
        if (asked.devices > 1)
            simulate(points, count, asked, &card, steps);
    }
    free(points);
}
