/*
 * Learns how fast each device runs a kernel, by timing some of its launches and never waiting for them.
 *
 * A border that moves costs transfers, so shares change only after a window of probes, and only for a clear
 * gain. Noise and warming up make a device look slower but never faster, so each is judged by its best.
 */
#include "launch/split.h"

enum {
    FIRST_WINDOW = 3,
    LAST_WINDOW = 24, /* windows double until they have this many probes */
    REST = 3,         /* untimed rounds after each probe of such a window */
    LONG_REST = 255   /* likewise, after any probe that was too short for a gain */
};

static const double least_gain = 0.15;
static const double least_gain_ns = 200e3;

void svmx__balance_init(svmx__balance *balance, unsigned devices) {
    balance->window = FIRST_WINDOW;
    for (unsigned d = 0; d < devices; d++)
        balance->shares[d] = 1.0 / devices;
}

static void rebalance(svmx__balance *balance, unsigned devices, double items) {
    double together = 0;
    double now = 0;
    for (unsigned d = 0; d < devices; d++) {
        const double time = items * balance->shares[d] / balance->rates[d];
        together += balance->rates[d];
        now = time > now ? time : now;
    }
    const double gain = now - items / together;
    for (unsigned d = 0; d < devices; d++) {
        if (gain > least_gain * now && gain > least_gain_ns)
            balance->shares[d] = balance->rates[d] / together;
        balance->rates[d] = 0;
    }
    balance->probes = 0;
    balance->window = (unsigned)svmx__min(2 * balance->window, LAST_WINDOW);
}

/* Needs the lock. */
static void learn(svmx__balance *balance, unsigned devices, const svmx__probe *probe, const double *times) {
    double items = 0;
    bool brief = true;
    for (unsigned d = 0; d < devices; d++) {
        brief &= times[d] < least_gain_ns;
        const double rate = probe->items[d] / times[d];
        balance->rates[d] = rate > balance->rates[d] ? rate : balance->rates[d];
        items += probe->items[d];
    }
    balance->rest = brief ? LONG_REST : balance->window == LAST_WINDOW ? REST : 0;
    if (++balance->probes == balance->window)
        rebalance(balance, devices, items);
}

static bool has_ended(const svmx__probe *probe, unsigned devices) {
    int done = 1;
    for (unsigned d = 0; d < devices && done; d++)
        (void)svmx_event_query(probe->events[d], &done);
    return done;
}

/* Releases the events. A launch that failed, or whose queue keeps no times, teaches nothing. */
static bool read_times(const svmx__probe *probe, unsigned devices, double *times) {
    bool timed = true;
    for (unsigned d = 0; d < devices; d++) {
        uint64_t start = 0;
        uint64_t end = 0;
        timed = timed && svmx_event_times(probe->events[d], &start, &end) == SVMX_OK && end > start;
        times[d] = (double)(end - start);
        svmx_event_release(probe->events[d]);
    }
    return timed;
}

/* The probe leaves the balance while we look at it, so that no other thread releases it meanwhile. */
static void collect(const svmx__partition *partition) {
    svmx__balance *balance = &partition->kernel->split->balance;
    const unsigned devices = partition->context->count;
    double times[SVMX_MAX_DEVICES];
    svmx__enter(partition->context);
    const svmx__probe probe = balance->probe;
    memset(balance->probe.events, 0, sizeof balance->probe.events);
    (void)svmx__leave(partition->context, SVMX_OK);
    if (!probe.events[0])
        return;
    const bool ended = has_ended(&probe, devices);
    const bool timed = ended && read_times(&probe, devices, times);
    svmx__enter(partition->context);
    if (timed)
        learn(balance, devices, &probe, times);
    if (!ended)
        balance->probe = probe;
    balance->probing = !ended;
    (void)svmx__leave(partition->context, SVMX_OK);
}

void svmx__balance_peek(const svmx__partition *partition, double *fractions) {
    collect(partition);
    svmx__enter(partition->context);
    memcpy(fractions, partition->kernel->split->balance.shares,
           partition->context->count * sizeof *fractions);
    (void)svmx__leave(partition->context, SVMX_OK);
}

bool svmx__balance_read(const svmx__partition *partition, double *fractions) {
    svmx__balance *balance = &partition->kernel->split->balance;
    svmx__balance_peek(partition, fractions);
    svmx__enter(partition->context);
    const bool probes = !balance->probing && balance->rest == 0 && partition->context->count > 1;
    balance->rest -= balance->rest > 0;
    balance->probing |= probes;
    (void)svmx__leave(partition->context, SVMX_OK);
    return probes;
}

void svmx__balance_watch(const svmx__partition *partition, const svmx__probe *probe) {
    svmx__balance *balance = &partition->kernel->split->balance;
    svmx__enter(partition->context);
    balance->probing = probe != NULL;
    if (probe)
        balance->probe = *probe;
    (void)svmx__leave(partition->context, SVMX_OK);
}
