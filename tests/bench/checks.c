/* A wrong result must never get a time. */
#include "host.h"
#include "machine.h"
#include "outcome.h"
#include "support/fixture.h"
#include "trial.h"

#include <math.h>
#include <string.h>

enum { WORDS = 512 };

static void assert_outcome(outcome expected, const char *words) {
    const char *reason;
    outcome got = outcome_take(&reason);
    cr_assert_eq(got, expected, "outcome %d: %s", got, reason);
    cr_assert(got == OUTCOME_OK || strstr(reason, words), "%s", reason);
}

static void lose_a_round(trial *self, unsigned round) {
    if (round != 1)
        method_whole.round(self, round);
}

static void lose_an_update(trial *self, unsigned round) {
    self->load.updates--;
    method_whole.round(self, round);
    self->load.updates++;
}

static void repeat_a_round(trial *self, unsigned round) {
    method_whole.round(self, round);
    if (round == WARMUPS)
        method_whole.round(self, round);
}

static uint64_t spoil_the_last_device(trial *self, unsigned device) {
    return method_whole.digest(self, device) ^ (device == 1 ? word_digest(WORDS - 1, 1) : 0);
}

static timing time_with(method changed) {
    trial run = {.method = &changed, .load = workload_make(WORDS * 8, 8, 2, 40, PATTERN_UNIFORM)};
    trials_run(&run, 1, 1);
    return run.time;
}

Test(checks, a_faulty_method_gets_no_time) {
    json_decref(machine_open(test_devices(2)));
    cr_assert(time_with(method_whole).median > 0);
    assert_outcome(OUTCOME_OK, "");

    void (*const faults[])(trial *, unsigned) = {lose_a_round, lose_an_update, repeat_a_round};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        method faulty = method_whole;
        faulty.round = faults[i];
        cr_assert(isnan(time_with(faulty).median), "fault %zu", i);
        assert_outcome(OUTCOME_FAILED, "wrong result");
    }
    method faulty = method_whole;
    faulty.digest = spoil_the_last_device;
    cr_assert(isnan(time_with(faulty).median));
    assert_outcome(OUTCOME_FAILED, "device 1");

    /* The guard must act before anything is allocated. */
    trial huge = {.method = &method_whole, .load = workload_make((size_t)1 << 46, 8, 2, 1, PATTERN_UNIFORM)};
    trials_run(&huge, 1, 1);
    assert_outcome(OUTCOME_SKIPPED, "device memory");
    machine_close();
}

Test(checks, any_wrong_bit_or_place_changes_a_digest) {
    static uint64_t table[WORDS];
    static uint32_t bins[WORDS];
    host_stamp(table, WORDS, 1);
    const uint64_t good = host_table_digest(table, WORDS);
    for (size_t i = 0; i < WORDS; i++) {
        for (unsigned bit = 0; bit < 64; bit++) {
            table[i] ^= (uint64_t)1 << bit;
            assert_that(host_table_digest(table, WORDS) != good, "word %zu, bit %u", i, bit);
            table[i] ^= (uint64_t)1 << bit;
        }
        for (unsigned bit = 0; bit < 32; bit++) {
            bins[i] = (uint32_t)1 << bit;
            assert_that(host_histogram_digest(bins, WORDS) != 0, "bin %zu, bit %u", i, bit);
        }
        bins[i] = 0;
        assert_that(word_digest(i, table[i]) != word_digest(i + 1, table[i]), "word %zu, moved", i);
    }
}

Test(checks, the_host_compares_every_word) {
    /* Enough for several threads, and not a multiple of their number. */
    enum { MANY = (1 << 20) + 1 };
    static uint64_t data[MANY];
    host_stamp(data, MANY, 5);
    host_compare(data, 0, MANY, 5);
    assert_outcome(OUTCOME_OK, "");
    data[0]++;
    data[MANY / 2]++;
    data[MANY - 1]++;
    host_compare(data, 0, MANY, 5);
    assert_outcome(OUTCOME_FAILED, "3 of");
}
