#include "policy.h"

#include <stddef.h>

/* A shorter launch gains less than its exchange costs. One time of a long one is enough to go by, and it
 * costs little to wait for it. */
static const double shortest = 500e3;
static const double long_launch = 20e6;

static const double bytes_per_nanosecond = 10;

enum {
    BUILDS = 2,        /* that a split launch may add */
    WHOLE_PERIODS = 2, /* that a comparison takes */
    SPLIT_PERIODS = 4, /* likewise; the first launches also spread the data */
    TIMED_EVERY = 256, /* launches of a short kernel, which may become long */
    PATIENCE = 16      /* after a loss, the launches so far must grow by this factor */
};

static void add(icd_series *series, double time) {
    series->latest[series->count++ % (sizeof series->latest / sizeof *series->latest)] = time;
}

/* 0 if there is none. */
static double least(const icd_series *series) {
    double best = series->latest[0];
    for (size_t i = 1; i < sizeof series->latest / sizeof *series->latest && i < series->count; i++)
        best = series->latest[i] < best ? series->latest[i] : best;
    return best;
}

void icd_measure_launch(icd_measure *measure, double items, bool split) {
    measure->launches++;
    measure->items += split ? 0 : items;
}

void icd_measure_end(icd_measure *measure, icd_timing timing) {
    icd_series *whole = &measure->periods[false];
    icd_series *split = &measure->periods[true];
    const icd_timing last = measure->last;
    measure->last = timing;
    if (timing.items == 0)
        return;
    if (!timing.split)
        add(&measure->cost, (double)(timing.end - timing.start + 1) / timing.items);
    if (last.items > 0 && last.split == timing.split && timing.start > last.start)
        add(timing.split ? split : whole, (double)(timing.start - last.start) / last.items);
    if (split->count >= SPLIT_PERIODS && whole->count >= WHOLE_PERIODS &&
        least(split) > 1.05 * least(whole)) {
        measure->whole_until = PATIENCE * measure->launches;
        *split = (icd_series){0};
    }
}

bool icd_needs_time(const icd_measure *measure, double items) {
    const icd_series *cost = &measure->cost;
    return cost->count < 3 || measure->launches % TIMED_EVERY == 0 ||
           cost->latest[(cost->count - 1) % 3] * items >= shortest / 2;
}

bool icd_is_little(double bytes) {
    return bytes / bytes_per_nanosecond < shortest / 4;
}

icd_verdict icd_judge(const icd_measure *measure, icd_prospect launch) {
    const double cost = least(&measure->cost);
    const double time = cost * launch.items;
    if (measure->launches < measure->whole_until)
        return ICD_HAS_LOST;
    if (measure->periods[true].count >= SPLIT_PERIODS && measure->periods[false].count < WHOLE_PERIODS &&
        cost > 0 && least(&measure->periods[true]) > cost)
        return ICD_ON_TRIAL;
    if (2 * launch.spread > launch.bytes && !icd_is_little(launch.spread))
        return ICD_PAYS;
    /* The time that it would have saved by now must cover its builds, and the move of its data. */
    const double saved = cost * (measure->items + launch.items) * (launch.members - 1) / launch.members;
    return time >= (measure->cost.count < 3 ? long_launch : shortest) &&
                   saved >= BUILDS * launch.build + launch.bytes / bytes_per_nanosecond
               ? ICD_PAYS
               : ICD_TOO_SHORT;
}

bool icd_awaits_times(const icd_measure *measure, icd_prospect launch) {
    const icd_verdict verdict = icd_judge(measure, launch);
    const double time = least(&measure->cost) * launch.items;
    if (verdict == ICD_TOO_SHORT)
        return measure->items > 0 && measure->cost.count < 3 && (time == 0 || time >= shortest);
    return verdict == ICD_ON_TRIAL ||
           (verdict == ICD_PAYS && time >= long_launch && measure->periods[true].count < SPLIT_PERIODS);
}
