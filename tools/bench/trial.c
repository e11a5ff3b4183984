#include "trial.h"

#include "outcome.h"
#include "util.h"

#include <inttypes.h>
#include <math.h>

static svmx_counters read_counters(const trial *self) {
    return self->method->in_svmx ? session_counters(self->session) : self->counters;
}

static void before_round(void *user, unsigned round) {
    trial *self = user;
    if (round == WARMUPS)
        self->before = read_counters(self);
}

static void timed_round(void *user, unsigned round) {
    trial *self = user;
    self->method->round(self, round);
}

static void check(trial *self, unsigned rounds) {
    uint64_t expected = tally_bits(workload_expect(workload_rounds(&self->load, 0, rounds)));
    unsigned tables = self->method->one_table ? 1 : self->load.devices;
    for (unsigned d = 0; d < tables && going(); d++) {
        uint64_t digest = self->method->digest(self, d);
        if (digest != expected)
            fail("wrong result from %s on device %u: digest %016" PRIx64 ", not %016" PRIx64,
                 self->method->name, d, digest, expected);
    }
}

void trials_run(trial *trials, size_t count, unsigned repeats) {
    contender *contenders = allocate(count, sizeof *contenders);
    memory_watch *watches = allocate(count, sizeof *watches);
    for (size_t i = 0; i < count && going(); i++) {
        trial *self = &trials[i];
        if (self->method->in_svmx)
            watches[i] = session_watch_memory(self->session);
        self->state = allocate(1, self->method->state_size);
        self->method->open(self);
        contenders[i] = (contender){.before = before_round, .timed = timed_round, .user = self};
    }
    measure_all(contenders, count, WARMUPS, repeats);
    for (size_t i = 0; i < count && going(); i++) {
        trial *self = &trials[i];
        self->after = read_counters(self);
        self->bytes = bytes_moved(&self->before, &self->after) / repeats;
        if (self->method->in_svmx)
            self->held = (double)session_most_held(self->session, &watches[i]);
        check(self, WARMUPS + repeats);
    }
    for (size_t i = 0; i < count; i++) {
        if (trials[i].state)
            trials[i].method->close(&trials[i]);
        free(trials[i].state);
        trials[i].state = NULL;
    }
    for (size_t i = 0; i < count; i++) {
        trials[i].time = checked(contenders[i].time);
        if (!going())
            trials[i].bytes = trials[i].held = NAN;
    }
    free(watches);
    free(contenders);
}
