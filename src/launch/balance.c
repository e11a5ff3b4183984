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

/* While devices are left out, a rest ends after this time, since the launches may have become long. */
static const uint64_t overdue_ns = 50000000;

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

/* A device that had no share is taken to have changed as the others have, or at first to be like them. */
static void update_costs(svmx__balance *balance, unsigned devices, const svmx__probe *probe,
                         const double *times) {
    double before = 0;
    double after = 0;
    double timed = 0;
    for (unsigned d = 0; d < devices; d++) {
        if (!probe->events[d])
            continue;
        const double cost = times[d] / probe->items[d];
        before += balance->costs[d];
        after += balance->costs[d] =
            balance->latest[d] > 0 && balance->latest[d] < cost ? balance->latest[d] : cost;
        balance->latest[d] = cost;
        timed++;
    }
    for (unsigned d = 0; d < devices; d++)
        if (!probe->events[d])
            balance->latest[d] = balance->costs[d] =
                before > 0 ? balance->costs[d] * after / before : after / timed;
}

/* Needs the lock. */
static void learn(svmx__balance *balance, unsigned devices, const svmx__probe *probe, const double *times) {
    double items = 0;
    bool brief = true;
    bool all = true;
    update_costs(balance, devices, probe, times);
    for (unsigned d = 0; d < devices; d++) {
        brief &= times[d] < least_gain_ns;
        all &= probe->events[d] != NULL;
    }
    balance->rest = brief ? LONG_REST : balance->window == LAST_WINDOW || !all ? REST : 0;
    for (unsigned d = 0; d < devices && all; d++) {
        const double rate = probe->items[d] / times[d];
        balance->rates[d] = rate > balance->rates[d] ? rate : balance->rates[d];
        items += probe->items[d];
    }
    if (all && ++balance->probes == balance->window)
        rebalance(balance, devices, items);
}

static bool has_ended(const svmx__probe *probe, unsigned devices) {
    int done = 1;
    for (unsigned d = 0; d < devices && done; d++)
        if (probe->events[d])
            (void)svmx_event_query(probe->events[d], &done);
    return done;
}

/* Releases the events. A launch that failed, or whose queue keeps no times, teaches nothing. */
static bool read_times(const svmx__probe *probe, unsigned devices, double *times) {
    bool timed = true;
    for (unsigned d = 0; d < devices; d++) {
        uint64_t start = 0;
        uint64_t end = 0;
        timed = timed && (!probe->events[d] ||
                          (svmx_event_times(probe->events[d], &start, &end) == SVMX_OK && end > start));
        times[d] = (double)(end - start);
        svmx_event_release(probe->events[d]);
    }
    return timed;
}

/* Needs the lock. The probe leaves the balance while we look at it, so that no other thread releases it. */
static void collect(svmx_context *context, svmx__balance *balance) {
    double times[SVMX_MAX_DEVICES] = {0};
    if (!balance->watching)
        return;
    const svmx__probe probe = balance->probe;
    memset(balance->probe.events, 0, sizeof balance->probe.events);
    balance->watching = false;
    svmx__unlock(&context->scheduler);
    const bool ended = has_ended(&probe, context->count);
    const bool timed = ended && read_times(&probe, context->count, times);
    svmx__enter(context);
    if (timed)
        learn(balance, context->count, &probe, times);
    if (!ended)
        balance->probe = probe;
    balance->probing = balance->watching = !ended;
}

/* Needs the lock. Gives the devices that are left out. */
static uint32_t give_fractions(const svmx__partition *partition, double *fractions) {
    svmx__balance *balance = &partition->kernel->split->balance;
    const unsigned devices = partition->context->count;
    collect(partition->context, balance);
    const uint32_t idle = svmx__fewer_idle(partition);
    double sum = 0;
    for (unsigned d = 0; d < devices; d++)
        sum += fractions[d] = idle >> d & 1 ? 0 : balance->shares[d];
    for (unsigned d = 0; d < devices && idle; d++)
        fractions[d] /= sum;
    return idle;
}

void svmx__balance_peek(const svmx__partition *partition, double *fractions) {
    svmx__enter(partition->context);
    (void)give_fractions(partition, fractions);
    (void)svmx__leave(partition->context, SVMX_OK);
}

bool svmx__balance_read(const svmx__partition *partition, double *fractions) {
    svmx__balance *balance = &partition->kernel->split->balance;
    svmx__enter(partition->context);
    const uint32_t idle = give_fractions(partition, fractions);
    svmx__fewer_count(partition, idle);
    const bool probes =
        !balance->probing && (balance->rest == 0 || (idle && svmx__now() - balance->probed > overdue_ns));
    balance->rest -= balance->rest > 0;
    balance->probing |= probes;
    balance->probed = probes ? svmx__now() : balance->probed;
    (void)svmx__leave(partition->context, SVMX_OK);
    return probes;
}

void svmx__balance_watch(const svmx__partition *partition, const svmx__probe *probe) {
    svmx__balance *balance = &partition->kernel->split->balance;
    svmx__enter(partition->context);
    balance->probing = balance->watching = probe != NULL;
    if (probe)
        balance->probe = *probe;
    (void)svmx__leave(partition->context, SVMX_OK);
}
