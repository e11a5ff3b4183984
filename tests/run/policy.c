/* When the large device splits a kernel, for programs whose times are made up. */
#include "icd/policy.h"

#include "support/fixture.h"

enum { ITEMS = 1000000, MS = 1000000 };

typedef struct program {
    uint64_t whole, split; /* a launch's time */
    uint64_t exchange;     /* that a split adds between launches */
    icd_prospect launch;
    icd_measure known;
    uint64_t clock;
} program;

static const icd_prospect usual = {2, ITEMS, 1e6, .build = 50.0 * MS};

/* Gives how many were split. */
static unsigned run(program *it, unsigned launches) {
    unsigned count = 0;
    while (launches-- > 0) {
        const bool split = icd_judge(&it->known, it->launch) == ICD_PAYS;
        const uint64_t end = it->clock + (split ? it->split : it->whole);
        icd_measure_launch(&it->known, ITEMS, split);
        icd_measure_end(&it->known, (icd_timing){ITEMS, it->clock, end, split});
        it->clock = end + (split ? it->exchange : 0);
        count += split;
    }
    return count;
}

Test(policy, splits_once_the_builds_are_paid_for) {
    program it = {10 * MS, 5 * MS, MS, usual};
    cr_assert_eq(run(&it, 19), 0);
    cr_assert_geq(run(&it, 100), 98);

    it = (program){1000 * MS, 500 * MS, MS, usual};
    icd_measure_launch(&it.known, ITEMS, false);
    cr_assert(icd_awaits_times(&it.known, it.launch));
    icd_measure_end(&it.known, (icd_timing){ITEMS, 0, it.clock = it.whole});
    cr_assert_eq(run(&it, 10), 10);
}

Test(policy, leaves_a_short_kernel_alone_whatever_disturbs_it) {
    program it = {.launch = usual};
    for (unsigned n = 0; n < 10000; n++) {
        it.whole = n % 10 < 2 ? 15 * MS : MS / 20;
        cr_assert_eq(run(&it, 1), 0);
    }
    cr_assert_not(icd_awaits_times(&it.known, it.launch));
}

Test(policy, undoes_a_split_that_slows_the_program) {
    program it = {25 * MS, 13 * MS, 90 * MS, usual};
    const unsigned split = run(&it, 10000);
    cr_assert(split > 0 && split <= 15, "%u", split);

    /* Its first launch was long enough, so it has no whole ones to compare with. */
    it = (program){1000 * MS, 500 * MS, 2000 * MS, usual};
    cr_assert_leq(run(&it, 100), 5);
}

Test(policy, times_few_short_launches_and_all_long_ones) {
    icd_measure known = {0};
    uint64_t clock = 0;
    unsigned timed[2] = {0};
    for (unsigned n = 0; n < 2048; n++) {
        const bool is_long = n >= 1024, times = icd_needs_time(&known, ITEMS);
        const uint64_t start = clock;
        clock += is_long ? MS : MS / 20;
        icd_measure_launch(&known, ITEMS, false);
        icd_measure_end(&known, (icd_timing){times ? ITEMS : 0, start, clock});
        timed[is_long] += times;
    }
    cr_assert(timed[0] >= 3 && timed[0] <= 8, "%u", timed[0]);
    cr_assert_geq(timed[1], 1024 - 256);
}

Test(policy, follows_data_that_is_spread) {
    program it = {MS / 20, MS / 20, 0, usual};
    it.launch.bytes = it.launch.spread = 1e9;
    cr_assert_eq(run(&it, 100), 100);
    it.launch.bytes = it.launch.spread = 1e5;
    cr_assert_eq(run(&it, 100), 0);
}
