#include "compare.h"

#include "hand.h"
#include "machine.h"
#include "report.h"
#include "shared.h"
#include "util.h"

#include <math.h>
#include <stdio.h>

enum { LEAST_RUNS = 3, DEEPEST = 32 };

/* In seconds: the time after which a point, and a trial of tactics, make no further runs. */
static const double point_limit = 0.1, trial_limit = 0.01;

typedef struct version {
    team *by_hand; /* Or else: */
    shared *with_svmx;
    uint32_t expected;
} version;

static run_result run_checked(version which) {
    if (!going())
        return (run_result){0};
    const run_result result = which.by_hand ? team_run(which.by_hand) : shared_run(which.with_svmx);
    if (going() && result.digest != which.expected)
        fail("wrong result: digest %08x, not %08x", result.digest, which.expected);
    return result;
}

static double time_runs(version which, unsigned repeats) {
    double *seconds = allocate(repeats, sizeof *seconds);
    run_checked(which);
    run_result last;
    const double start = now();
    unsigned runs = 0;
    do {
        report_progress(runs, repeats);
        last = run_checked(which);
        seconds[runs++] = last.seconds;
    } while (runs < repeats && (runs < LEAST_RUNS || now() - start < point_limit));
    const timing time = checked(summarise(seconds, runs));
    free(seconds);
    row_real("step_us", time.median * 1e6);
    row_real("spread_pct", time.range / time.median * 100);
    row_bytes("bytes", last.bytes);
    row_real("commands", last.commands);
    return time.median;
}

uint32_t compare_expected(problem task, unsigned devices) {
    team reference;
    team_open(&reference, task, machine_plain(devices), devices, task.app->reach);
    const uint32_t digest = team_run(&reference).digest;
    team_close(&reference);
    return digest;
}

double compare_svmx(problem task, setup asked, uint32_t expected, unsigned repeats) {
    shared data = shared_open(session_get(asked), task);
    const double seconds = time_runs((version){.with_svmx = &data, .expected = expected}, repeats);
    svmx_buffer_info stored;
    if (SVMX(svmx_buffer_get_info(data.session->context, data.arrays[0], &stored, sizeof stored))) {
        char how[32];
        snprintf(how, sizeof how, "%s, %s", svmx_strategy_name(stored.strategy),
                 data.automatic ? "svmx_auto" : "declared");
        row_text("how", how);
    }
    shared_close(&data);
    return seconds;
}

static void describe(const team *all) {
    static const char *const passages[] = {"host waits", "events", "buffers"};
    const char *const orders[] = {"", all->task.app->bitmap ? ", lists" : ", borders first",
                                  ", borders first, second queue"};
    char how[64];
    snprintf(how, sizeof how, "%s%s%s", passages[all->how.by], orders[all->how.order],
             all->how.threads ? ", threads" : "");
    row_text("how", how);
}

static void choose_tactics(version which, bool one_context) {
    team *all = which.by_hand;
    const passage last = !one_context ? BY_HOST : all->count > MOST_BY_BUFFERS ? BY_EVENTS : BY_BUFFERS;
    tactics best = {0};
    double least = INFINITY;
    run_checked(which);
    for (unsigned i = 0; i < 6 * (last + 1) && going(); i++) {
        all->how = (tactics){.by = i / 6, .order = i / 2 % 3, .threads = i % 2};
        if (all->how.threads && !machine_takes_threads())
            continue;
        if (all->how.order == ASIDE && (all->how.by == BY_BUFFERS || !all->task.app->reach))
            continue;
        const double start = now();
        for (unsigned run = 0; run < LEAST_RUNS && (run == 0 || now() - start < trial_limit); run++) {
            const double seconds = run_checked(which).seconds;
            if (seconds < least)
                least = seconds, best = all->how;
        }
    }
    if (going())
        all->how = best;
}

double compare_by_hand(problem task, setup asked, bool deep, uint32_t expected, unsigned repeats) {
    const unsigned count = asked.devices;
    const bool one_context = count > 1 && asked.contexts == SVMX_CONTEXTS_SHARED;
    const size_t ghosts =
        deep ? smaller(smaller(DEEPEST, task.steps), task.height / count / 4) : task.app->reach;
    team all;
    team_open(&all, task, one_context ? machine_shared(count) : machine_plain(count), count,
              (unsigned)ghosts);
    const version which = {.by_hand = &all, .expected = expected};
    if (count > 1)
        choose_tactics(which, one_context);
    const double seconds = time_runs(which, repeats);
    if (count > 1)
        describe(&all);
    team_close(&all);
    return seconds;
}
