/* A wrong result must never get a time. */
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
    trial run = {.method = &changed, .load = workload_make(WORDS * 8, 2, 40, PATTERN_UNIFORM)};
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
    trial huge = {.method = &method_whole, .load = workload_make((size_t)1 << 46, 2, 1, PATTERN_UNIFORM)};
    trials_run(&huge, 1, 1);
    assert_outcome(OUTCOME_SKIPPED, "device memory");
    machine_close();
}

Test(checks, any_wrong_bit_or_place_changes_a_digest) {
    for (size_t i = 0; i < WORDS; i++) {
        const uint64_t word = scramble(i);
        for (unsigned bit = 0; bit < 64; bit++) {
            const uint64_t wrong = word ^ (uint64_t)1 << bit;
            assert_that(word_digest(i, wrong) != word_digest(i, word), "word %zu, bit %u", i, bit);
            assert_that(bit >= 32 || cell_digest(i, wrong) != cell_digest(i, word), "cell %zu, bit %u", i,
                        bit);
        }
        assert_that(word_digest(i, word) != word_digest(i + 1, word), "word %zu, moved", i);
        assert_that(cell_digest(i, word) != cell_digest(i + 1, word), "cell %zu, moved", i);
    }
}
