/* The project's speed targets. Each group measures only the points that its targets name. */
#include "common/output.h"
#include "machine.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { DENSITIES = 4, STRATEGIES = SVMX_STRATEGY_COPY + 1, MODES = SVMX_CONTEXTS_SEPARATE + 1 };

typedef struct survey {
    const settings *given;
    const char *group;
    size_t size; /* Stands for the standard table; other sizes and counts shrink or grow with it. */
    double scale;
    setup main;
    round_point points[DENSITIES];
    bool have_points;
    round_result results[MODES][STRATEGIES][DENSITIES];
    bool have_results[MODES][STRATEGIES];
} survey;

static const uint64_t densities[DENSITIES] = {1 << 10, 1 << 20, 1 << 24, EVERY_ELEMENT};
static const char *const density_names[DENSITIES] = {"2^10 updates", "2^20 updates", "2^24 updates",
                                                     "every word"};

typedef enum relation { AT_LEAST, AT_MOST } relation;

/* Adds a row. The format says what was measured. */
__attribute__((format(printf, 5, 6))) static void judge(const survey *s, double measured, relation needs,
                                                        double bound, const char *format, ...) {
    char what[128];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    bool met = needs == AT_LEAST ? measured >= bound : measured <= bound;
    row_open("targets");
    row_text("group", s->group);
    row_text("measure", what);
    row_text("relation", needs == AT_LEAST ? ">=" : "<=");
    row_real("target", bound);
    row_real("measured", measured);
    row_text("verdict", !isfinite(measured) ? "not measured" : met ? "met" : "missed");
    if (s->size != default_size())
        row_real("scale", s->scale);
    row_close();
}

static workload load_of(const survey *s, double tables, size_t element, unsigned devices, uint64_t updates) {
    if (updates != EVERY_ELEMENT)
        updates = (uint64_t)ceil((double)updates * s->scale);
    return workload_make(round_up((size_t)(tables * (double)s->size), 4 * KIB), element, devices, updates,
                         PATTERN_UNIFORM);
}

/* Rounds of about a millisecond are noisy and cheap, so they get more runs. */
static unsigned repeats_for(const survey *s, const workload *load) {
    return s->given->repeats * (load->updates < load->size / 512 ? 3 : 1);
}

/* Passes of a second or so get fewer. */
static unsigned few_repeats(const survey *s) {
    return (unsigned)smaller(s->given->repeats, 3);
}

static const round_point *standard_points(survey *s) {
    for (size_t i = 0; !s->have_points && i < DENSITIES; i++) {
        s->points[i] = rounds_point(load_of(s, 1, 8, 2, densities[i]));
        rounds_baseline(&s->points[i], M_WHOLE, s->given->repeats);
        rounds_baseline(&s->points[i], M_PIPELINED, s->given->repeats);
    }
    s->have_points = true;
    return s->points;
}

static const round_result *standard_rounds(survey *s, svmx_contexts contexts, svmx_strategy strategy) {
    const round_point *points = standard_points(s);
    round_result *results = s->results[contexts][strategy];
    setup asked = s->main;
    bool split = s->given->split && contexts == asked.contexts && strategy == asked.strategy;
    asked.contexts = contexts;
    asked.strategy = strategy;
    for (size_t i = 0; !s->have_results[contexts][strategy] && i < DENSITIES; i++)
        results[i] = rounds_svmx(&points[i], M_SCANNED, asked, repeats_for(s, &points[i].load), split);
    s->have_results[contexts][strategy] = true;
    return results;
}

static void exchange(survey *s) {
    static const double bounds[DENSITIES] = {50, 25, 3.5, 1};
    const round_result *results = standard_rounds(s, s->main.contexts, s->main.strategy);
    for (size_t i = 0; i < DENSITIES; i++)
        judge(s, s->points[i].baseline[M_WHOLE] / results[i].seconds, AT_LEAST, bounds[i],
              "%s: times faster than whole", density_names[i]);
    for (size_t i = 0; i < DENSITIES; i++)
        judge(s, results[i].held / (double)s->size, AT_MOST, 2.1, "%s: device memory over range",
              density_names[i]);
}

static void strategies(survey *s) {
    const round_result *separate = standard_rounds(s, s->main.contexts, s->main.strategy);
    for (svmx_contexts mode = SVMX_CONTEXTS_SEPARATE; mode >= SVMX_CONTEXTS_SHARED; mode--) {
        const round_result *chosen = standard_rounds(s, mode, SVMX_STRATEGY_AUTO);
        for (size_t i = 0; i < DENSITIES; i++) {
            double best = NAN;
            for (svmx_strategy forced = SVMX_STRATEGY_FINE; forced <= SVMX_STRATEGY_COPY; forced++)
                best = fmin(best, standard_rounds(s, mode, forced)[i].seconds);
            judge(s, chosen[i].seconds / best, AT_MOST, 1.1, "%s, %s: auto's time over the best",
                  density_names[i], tool_contexts_name(mode));
        }
    }
    for (svmx_strategy forced = SVMX_STRATEGY_COARSE; forced <= SVMX_STRATEGY_COPY; forced++)
        for (size_t i = 0; i < DENSITIES; i++)
            judge(s, standard_rounds(s, SVMX_CONTEXTS_SHARED, forced)[i].seconds / separate[i].seconds,
                  AT_MOST, 1, "%s: shared %s's time over separate", density_names[i],
                  svmx_strategy_name(forced));
}

static round_result one_round(const survey *s, unsigned which, double tables, uint64_t updates) {
    round_point point = rounds_point(load_of(s, tables, 8, 2, updates));
    return rounds_svmx(&point, which, s->main, repeats_for(s, &point.load), false);
}

static void tracked(survey *s) {
    round_point point = s->have_points ? s->points[0] : rounds_point(load_of(s, 1, 8, 2, densities[0]));
    if (!s->have_points)
        rounds_baseline(&point, M_WHOLE, s->given->repeats);
    double seconds =
        rounds_svmx(&point, M_TRACKED, s->main, repeats_for(s, &point.load), s->given->split).seconds;
    judge(s, point.baseline[M_WHOLE] / seconds, AT_LEAST, 200, "2^10 updates: times faster than whole");
    double on_small = one_round(s, M_TRACKED, 0.25, densities[0]).seconds;
    double on_large = one_round(s, M_TRACKED, 16, densities[0]).seconds;
    judge(s, on_large / on_small, AT_MOST, 1.5, "2^10 updates: time at 64 times the table");
}

static void scaling(survey *s) {
    /* Scratch memory left by a larger table would flatter the ratio. */
    session_close_all();
    round_result on_small = one_round(s, M_SCANNED, 0.25, densities[1]);
    round_result on_large = one_round(s, M_SCANNED, 2.5, densities[1]);
    judge(s, on_large.seconds / on_small.seconds, AT_MOST, 10, "time at ten times the table");
    judge(s, on_large.held / on_small.held, AT_MOST, 10, "device memory at ten times the table");
}

/* On an eighth of the table, at two of the standard densities. */
static void devices(survey *s) {
    static const uint64_t updates[] = {1 << 17, EVERY_ELEMENT};
    setup asked = s->main;
    for (asked.devices = 4; asked.devices <= 8; asked.devices *= 2)
        for (size_t i = 0; i < COUNT(updates); i++) {
            round_point point = rounds_point(load_of(s, 0.125, 8, asked.devices, updates[i]));
            round_result result = rounds_svmx(&point, M_SCANNED, asked, few_repeats(s), false);
            judge(s, result.bytes / result.floor_bytes, AT_MOST, 1, "%u devices, %s: bytes over the floor",
                  asked.devices, i ? "dense" : "sparse");
        }
}

static void transfer(survey *s) {
    for (unsigned kind = 0; kind < TRANSFER_COUNT; kind++) {
        transfer_result result = transfer_point(kind, s->size, s->main, s->given->repeats);
        judge(s, result.of_bus, AT_LEAST, 0.9, "%s: share of pinned bus speed", transfer_names[kind]);
        if (kind == TRANSFER_READ || kind == TRANSFER_WRITE)
            judge(s, result.held_over_size, AT_MOST, 1.1, "%s: device memory over range",
                  transfer_names[kind]);
    }
}

static void launch(survey *s) {
    size_t many = s->given->live.count ? s->given->live.values[0] : 10000;
    launch_result alone = launch_point(1, s->main, s->given->repeats);
    launch_result crowded = launch_point(many, s->main, s->given->repeats);
    judge(s, (alone.svmx - alone.raw) * 1e6, AT_MOST, 5, "microseconds added to the raw enqueue");
    judge(s, (crowded.svmx - crowded.raw) * 1e6, AT_MOST, 5, "microseconds added, %zu live buffers", many);
    judge(s, crowded.svmx / alone.svmx, AT_MOST, 1.1, "time with %zu live buffers over one", many);
    small_result round =
        small_point(workload_make(4 * KIB, 8, 2, 64, PATTERN_UNIFORM), s->main, s->given->repeats);
    judge(s, round.launches, AT_MOST, 10, "a 4 KiB round, in finished launches");
    judge(s, round.seconds * 1e3, AT_MOST, 1, "a 4 KiB round, in milliseconds");
}

static void accumulate(survey *s) {
    for (size_t i = 0; i < DENSITIES; i++)
        judge(s, accumulate_point(load_of(s, 1, 4, 2, densities[i]), s->main, s->given->repeats), AT_LEAST, 1,
              "%s: times faster than by hand", density_names[i]);
}

static void large(survey *s) {
    judge(s, large_point(s->main), AT_LEAST, 1, "a right buffer's size over the allocation limit");
}

static void stream(survey *s) {
    setup asked = s->main;
    asked.budget = s->size;
    /* Under fine nothing would travel. */
    if (machine_is_cpu() && asked.strategy == SVMX_STRATEGY_AUTO)
        asked.strategy = SVMX_STRATEGY_COPY;
    judge(s, stream_point(16 * s->size, asked, few_repeats(s)), AT_MOST, 1.15,
          "16 times the budget: time over the slowest stage");
}

static void fine(survey *s) {
    static const size_t chosen[] = {0, 1, 3};
    for (size_t i = 0; i < COUNT(chosen); i++)
        judge(s, fine_point(load_of(s, 1, 8, 2, densities[chosen[i]]), 3 * s->given->repeats), AT_MOST, 1.05,
              "%s: time over raw SVM", density_names[chosen[i]]);
}

static void starpu(survey *s) {
    static const uint64_t updates[] = {128, 1 << 16, 1 << 20, 1 << 23, EVERY_ELEMENT};
    static const char *const names[] = {"128 updates", "2^16 updates", "2^20 updates", "2^23 updates",
                                        "every word"};
    setup asked = s->main;
    asked.strategy = SVMX_STRATEGY_COPY;
    for (size_t i = 0; i < COUNT(updates); i++) {
        round_point point = rounds_point(load_of(s, 1, 8, 2, updates[i]));
        rounds_baseline(&point, M_STARPU, s->given->repeats);
        double seconds = rounds_svmx(&point, M_SCANNED, asked, s->given->repeats, s->given->split).seconds;
        judge(s, point.baseline[M_STARPU] / seconds, AT_LEAST, i ? 1 : 10, "%s: times faster than StarPU",
              names[i]);
    }
}

void suite_targets(const settings *given) {
    /* They run in this order, which makes the fewest contexts. */
    static void (*const groups[GROUP_COUNT])(survey *) = {
        [T_EXCHANGE] = exchange, [T_TRACKED] = tracked,
        [T_SCALING] = scaling,   [T_TRANSFER] = transfer,
        [T_LAUNCH] = launch,     [T_ACCUMULATE] = accumulate,
        [T_LARGE] = large,       [T_STRATEGIES] = strategies,
        [T_STREAM] = stream,     [T_DEVICES] = devices,
        [T_FINE] = fine,         [T_STARPU] = starpu,
    };
    list chosen = list_or(given->only, machine_is_cpu()
                                           ? LIST(T_LAUNCH, T_ACCUMULATE, T_FINE, T_STARPU)
                                           : LIST(T_EXCHANGE, T_TRACKED, T_SCALING, T_TRANSFER, T_LAUNCH,
                                                  T_ACCUMULATE, T_LARGE, T_STRATEGIES, T_STREAM, T_DEVICES));
    survey s = {.given = given, .size = list_or(given->sizes, LIST(default_size())).values[0]};
    s.scale = (double)s.size / (double)default_size();
    s.main =
        (setup){.strategy = (svmx_strategy)list_or(given->strategies, LIST(SVMX_STRATEGY_AUTO)).values[0],
                .contexts = SVMX_CONTEXTS_SEPARATE,
                .devices = 2,
                .budget = given->budget};
    bus_measure(s.size);
    for (unsigned group = 0; group < GROUP_COUNT; group++)
        if (list_has(&chosen, group)) {
            s.group = group_names[group];
            groups[group](&s);
        }
}
