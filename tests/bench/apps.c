/* The versions of an app are checked against each other, so its kernels are checked here, against the host.
 */
#include "apps/compare.h"
#include "apps/hand.h"
#include "machine.h"
#include "report.h"
#include "support/fixture.h"

#include <math.h>
#include <string.h>

enum { SIDE = 64, CELLS = SIDE * SIDE };

/* Runs an app on one plain device, and reads back some of its arrays. */
static void run_plain(const app *which, unsigned steps, void *const *arrays) {
    json_decref(machine_open(test_devices(1)));
    const problem task = {which, SIDE, SIDE, steps};
    team one;
    team_open(&one, task, machine_plain(1), 1, 1);
    const uint32_t digest = team_run(&one).digest;
    part *p = one.parts;
    for (unsigned a = 0; problem_row(&task, a); a++)
        if (arrays[a])
            ENQUEUE(p, NULL, clEnqueueReadBuffer, p->device->run, p->arrays[a], CL_TRUE, 0,
                    SIDE * problem_row(&task, a), arrays[a]);
    team_close(&one);
    machine_close();
    const char *reason;
    const outcome result = outcome_take(&reason);
    cr_assert_eq(result, OUTCOME_OK, "%s", reason);

    uint32_t expected = 0;
    for (size_t i = 0; i < CELLS; i++) {
        uint32_t value;
        memcpy(&value, (char *)arrays[0] + 4 * i, 4);
        expected += cell_digest(i, value);
    }
    cr_assert_eq(digest, expected);
}

#define ARRAYS(...) ((void *[MOST_ARRAYS]){__VA_ARGS__})
#define AT(grid, y, x) ((y) >= 0 && (y) < SIDE && (x) >= 0 && (x) < SIDE ? (grid)[y][x] : 0)

Test(apps, the_stencil_averages_five_points) {
    static float last[SIDE][SIDE], before[SIDE][SIDE];
    run_plain(&app_stencil, 2, ARRAYS(last, before));
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            const float sum = before[y][x] + AT(before, y, x - 1) + AT(before, y, x + 1) +
                              AT(before, y - 1, x) + AT(before, y + 1, x);
            assert_that(sum > 0 && fabsf(last[y][x] - sum / 5) < 1e-6f, "cell %d, %d", y, x);
        }
}

Test(apps, conjugate_gradients_solve_their_system) {
    static float x[CELLS], b[CELLS], values[SIDE][5][SIDE];
    static int32_t distances[SIDE][5][SIDE];
    run_plain(&app_cg, 0, ARRAYS(x, b));
    run_plain(&app_cg, (unsigned)test_scale(120, 4), ARRAYS(x, NULL, NULL, NULL, values, distances));
    double rr = 0, bb = 0;
    for (int i = 0; i < CELLS; i++) {
        double r = b[i];
        for (int k = 0; k < 5; k++)
            r -= values[i / SIDE][k][i % SIDE] * x[i + distances[i / SIDE][k][i % SIDE]];
        rr += r * r, bb += b[i] * b[i];
    }
    /* Steepest descent would be far from the first bound. */
    cr_assert_lt(rr / bb, test_scale(1, 0) ? 1e-5 : 0.5, "%g of the residual's square is left", rr / bb);
}

static int clamp(int value, int least, int most) {
    return value < least ? least : value > most ? most : value;
}

Test(apps, particles_scatter_and_are_pushed) {
    static int8_t all[SIDE][SIDE][4], got[SIDE][SIDE][4];
    static int charge[SIDE][SIDE];
    run_plain(&app_pic, 0, ARRAYS(all));
    run_plain(&app_pic, 2, ARRAYS(got));
    for (int step = 0; step < 2; step++) {
        memset(charge, 0, sizeof charge);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                charge[clamp(y + (int)floor(all[y][x][1] / 16.0 + 0.5), 0, SIDE - 1)]
                      [clamp(x + (int)floor(all[y][x][0] / 16.0 + 0.5), 0, SIDE - 1)]++;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                for (int8_t *p = all[y][x], dy = 0, dx = 1; dy < 2; dy++, dx--, p++) {
                    const int slope = AT(charge, y + dy, x + dx) - AT(charge, y - dy, x - dx);
                    p[2] = (int8_t)clamp(p[2] - slope - p[0] / 8, -15, 15);
                    p[0] = (int8_t)clamp(p[0] + p[2], -40, 39);
                }
    }
    cr_assert_arr_eq(got, all, sizeof all);
}

Test(apps, the_search_finds_shortest_paths) {
    static uint32_t got[CELLS], edges[CELLS][4], levels[CELLS], queue[CELLS];
    run_plain(&app_bfs, 0, ARRAYS(got, edges));
    memset(levels + 1, 0xff, sizeof levels - sizeof *levels);
    size_t tail = 1;
    for (size_t head = 0; head < tail; head++)
        for (const uint32_t *to = edges[queue[head]]; to < edges[queue[head]] + 4; to++)
            if (levels[*to] == UINT32_MAX)
                levels[queue[tail++] = *to] = levels[queue[head]] + 1;
    cr_assert_gt(tail, CELLS * 9 / 10);
    cr_assert_arr_eq(got, levels, sizeof levels);
}

static void assert_no_time(double seconds) {
    const char *reason;
    cr_assert(isnan(seconds));
    cr_assert_eq(outcome_take(&reason), OUTCOME_FAILED);
    cr_assert_not_null(strstr(reason, "wrong result"), "%s", reason);
}

Test(apps, a_wrong_result_gets_no_time) {
    json_decref(machine_open(test_devices(2)));
    const problem task = {&app_stencil, SIDE, SIDE, 2};
    const uint32_t of_more_steps = compare_expected((problem){&app_stencil, SIDE, SIDE, 4}, 1);
    const setup asked = {SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE, 2};
    report_start(false);
    row_open("apps");
    assert_no_time(compare_by_hand(task, asked, false, of_more_steps, 1));
    assert_no_time(compare_svmx(task, asked, of_more_steps, 1));
    row_close();
    json_decref(report_finish());
    session_close_all();
    machine_close();
}
