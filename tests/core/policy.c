/* The decisions of split launches, on made-up devices with a made-up clock. */
#include "launch/policy.h"

#include <criterion/criterion.h>

enum { CELLS = 64, DEPTH = 2, MOST = 4 };

#define MS 1e6

typedef struct machine {
    unsigned count;
    double costs[MOST], move;
    svmx__lane lanes[MOST];
    struct {
        size_t cells;
        double end;
    } flights[MOST][DEPTH];
    double free_at[MOST], now;
    size_t pieces, moved;
} machine;

static void start(machine *m, unsigned d, svmx__piece piece, size_t place) {
    const bool own = piece.owner == d;
    cr_assert_leq(piece.cells, m->lanes[piece.owner].left);
    m->lanes[piece.owner].left -= piece.cells;
    m->lanes[d].queued += m->flights[d][place].cells = piece.cells;
    m->free_at[d] = (m->free_at[d] > m->now ? m->free_at[d] : m->now) +
                    (double)piece.cells * (m->costs[d] + (own ? 0 : m->move));
    m->flights[d][place].end = m->free_at[d];
    m->pieces++;
    m->moved += own ? 0 : piece.cells;
}

/* Goes to the end of the next piece, or 10 ms on. Returns false if none is running. */
static bool advance(machine *m) {
    double next = m->now + 10 * MS;
    bool any = false;
    for (size_t i = 0; i < (size_t)m->count * DEPTH; i++) {
        const bool runs = m->flights[i / DEPTH][i % DEPTH].cells > 0;
        next =
            runs && m->flights[i / DEPTH][i % DEPTH].end < next ? m->flights[i / DEPTH][i % DEPTH].end : next;
        any |= runs;
    }
    m->now = any ? next : m->now;
    for (size_t i = 0; i < (size_t)m->count * DEPTH; i++) {
        svmx__lane *lane = &m->lanes[i / DEPTH];
        size_t *cells = &m->flights[i / DEPTH][i % DEPTH].cells;
        lane->waited = m->now;
        if (*cells == 0 || m->flights[i / DEPTH][i % DEPTH].end > m->now)
            continue;
        lane->queued -= *cells;
        lane->done += *cells;
        lane->cost = m->costs[i / DEPTH];
        *cells = 0;
    }
    return any;
}

/* Gives the launch's time over the least that is possible. */
static double run(machine *m) {
    double speed = 0;
    for (unsigned d = 0; d < m->count; d++) {
        m->lanes[d] = (svmx__lane){CELLS, .least = 1};
        speed += 1 / m->costs[d];
    }
    do {
        for (unsigned i = 0; i < m->count * DEPTH; i++) {
            const svmx__piece piece = svmx__piece_next(m->lanes, m->count, i / DEPTH, m->move);
            if (piece.cells > 0 && m->flights[i / DEPTH][i % DEPTH].cells == 0)
                start(m, i / DEPTH, piece, i % DEPTH);
        }
    } while (advance(m));
    for (unsigned d = 0; d < m->count; d++)
        cr_assert_eq(m->lanes[d].left, 0, "device %u has cells that nobody took", d);
    return m->now / (m->count * CELLS / speed);
}

Test(policy, a_long_launch_ends_near_the_least_time) {
    static const machine cases[] = {
        {2, {10 * MS, 13 * MS}},   {2, {30 * MS, 10 * MS}},          {2, {10 * MS, 100 * MS}},
        {2, {10 * MS, 1000 * MS}}, {3, {50 * MS, 10 * MS, 20 * MS}}, {4, {8 * MS, 8 * MS, 400 * MS, 12 * MS}},
    };
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        machine m = cases[i];
        const double ratio = run(&m);
        cr_assert_leq(ratio, 1.05, "case %zu took %g times the least", i, ratio);
        cr_assert_leq(m.pieces, 24 * m.count, "case %zu took %zu pieces", i, m.pieces);
    }
}

Test(policy, data_stays_unless_moving_it_gains_much) {
    static const machine cases[] = {
        {2, {0.01 * MS, 0.1 * MS}},       /* a short launch */
        {2, {10 * MS, 10 * MS}},          /* equal speeds */
        {2, {1 * MS, 2 * MS}, 1000 * MS}, /* little work for each byte */
    };
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        machine m = cases[i];
        (void)run(&m);
        cr_assert_eq(m.moved, 0, "case %zu moved %zu cells", i, m.moved);
        cr_assert(i > 0 || m.pieces <= 8, "a short launch took %zu pieces", m.pieces);
    }
}

Test(policy, the_rest_of_a_hurried_launch_goes_by_the_speeds_so_far) {
    const svmx__lane lanes[] = {{40, .done = 24, .cost = 10 * MS}, {60, .done = 4, .cost = 90 * MS}};
    cr_assert_eq(svmx__piece_last(lanes, 2, 0, 0).cells, 50);
    cr_assert_eq(svmx__piece_last(lanes, 2, 1, 0).cells, 0);
    const svmx__lane unknown[] = {lanes[0], {63, .queued = 1, .waited = 5 * MS}};
    cr_assert_eq(svmx__piece_last(unknown, 2, 0, 0).cells, 0);
}

Test(policy, one_tiny_piece_does_not_make_a_device_slow) {
    svmx__lane lanes[] = {{.done = 512, .cost = 1000}, {511, .done = 1, .cost = 0.1 * MS, .waited = 1 * MS}};
    cr_assert_eq(svmx__piece_next(lanes, 2, 0, 0).cells, 0);
    lanes[1] = (svmx__lane){490, .done = 22, .cost = 0.1 * MS, .waited = 3 * MS};
    cr_assert_gt(svmx__piece_next(lanes, 2, 0, 0).cells, 0);
}

Test(policy, devices_are_left_out_where_they_cost_more_than_they_give) {
    enum { LAUNCHES = 128 };
    static const struct {
        double us[MOST], commands, bytes, foreign, held; /* but for the last, of one launch */
        uint32_t before, after;
    } cases[] = {
        {{8, 8, 8, 8}, 2, 8192, .after = 0xe},            /* a small stencil */
        {{9, 8, 7, 8}, 2, 8192, .after = 0xb},            /* on the quickest */
        {{940, 940, 940, 940}, 2, 131072},                /* a large one */
        {{40, 40, 40, 40}, .after = 0xc},                 /* two keep up with the host */
        {{1000, 1000, 1000, 1000}, 3, 1e9, .after = 0xe}, /* a dense merge after each short kernel */
        {{8, 8, 8, 8}, .held = 1.5e9, .after = 0},        /* too much to move for so little */
        {{1000, 1000, 1000, 1000}, 3, 1e9, .held = 1.5e9, .after = 0xc}, /* too much for one */
        {{8, 8, 8, 8}, 2, 8192, .held = 1.5e9, .before = 0xe, .after = 0xc},
        {{940, 940, 940, 940}, 2, 131072, .before = 0xe},
        {{22, 22, 22, 22}, .before = 0xe, .after = 0xe}, /* too small a gain for a change */
        {{8, 8, 8, 8}, .foreign = 1e7, .before = 0xe, .after = 0xc},
    };
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        svmx__tally tally = {LAUNCHES, .commands = LAUNCHES * cases[i].commands,
                             .bytes = LAUNCHES * cases[i].bytes, .foreign = LAUNCHES * cases[i].foreign,
                             .held = cases[i].held};
        for (unsigned d = 0; d < MOST; d++) {
            tally.alone[d] = LAUNCHES * cases[i].us[d] * 1e3;
            tally.room[d] = 1e9;
        }
        const uint32_t idle = svmx__devices_choose(&tally, MOST, cases[i].before);
        cr_expect_eq(idle, cases[i].after, "case %zu left out %#x", i, idle);
    }
}
