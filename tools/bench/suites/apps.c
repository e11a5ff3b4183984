/* The apps with svmx, beside plain OpenCL on one device and the hand-written versions on several. */
#include "apps/compare.h"
#include "common/output.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <math.h>

typedef struct reference {
    problem task;
    bool known;
    uint32_t digest;
    double plain; /* Seconds for a step. */
} reference;

static void open_row(reference *point, unsigned which, setup asked) {
    row_open("apps");
    row_text("app", point->task.app->name);
    row_count("side", point->task.width);
    row_text("version", version_names[which]);
    devices_describe(asked.devices);
    if (asked.devices > 1)
        row_text("contexts", tool_contexts_name(asked.contexts));
    /* If one device cannot hold the problem, the hand-written version is the reference. */
    const char *reason;
    const bool alone = problem_fits(&point->task, 1) || outcome_take(&reason) != OUTCOME_SKIPPED;
    if (!point->known)
        point->digest = compare_expected(point->task, alone ? 1 : asked.devices);
    point->known |= going();
}

static void compare(reference *point, setup asked, const list *versions, unsigned repeats) {
    double seconds[VERSION_COUNT] = {point->plain, NAN, NAN, NAN};
    for (unsigned which = V_HAND; which <= V_SVMX; which++) {
        if (!list_has(versions, which) || (which != V_SVMX && asked.devices == 1) ||
            (which == V_DEEP && point->task.app != &app_stencil))
            continue;
        open_row(point, which, asked);
        seconds[which] = which == V_SVMX
                             ? compare_svmx(point->task, asked, point->digest, repeats)
                             : compare_by_hand(point->task, asked, which == V_DEEP, point->digest, repeats);
        row_real("over_plain", seconds[which] / seconds[V_PLAIN]);
        if (which == V_SVMX) {
            row_real("over_hand", seconds[which] / seconds[V_HAND]);
            row_real("over_deep", seconds[which] / seconds[V_DEEP]);
        }
        row_close();
    }
}

void suite_apps(const settings *given) {
    if (given->plot) {
        const bool lone_card = !machine_is_cpu() && machine_physical_count(machine_device_count()) == 1;
        (lone_card ? suite_simulated : suite_scaling)(given);
        return;
    }
    const list apps = list_or(given->apps, LIST(A_STENCIL, A_CG, A_PIC, A_BFS));
    const list sides = list_or(given->sides, LIST(1024, machine_is_cpu() ? 4096 : 16384));
    const list versions = list_or(given->versions, LIST(V_PLAIN, V_HAND, V_DEEP, V_SVMX, V_PROGRAM));
    settings wanted = *given;
    wanted.counts = list_or(given->counts, LIST(1, 2, 4));
    const setups all =
        setups_of(&wanted, LIST(SVMX_CONTEXTS_SHARED, SVMX_CONTEXTS_SEPARATE), LIST(SVMX_STRATEGY_AUTO));
    setup alone = setups_at(&all, 0);
    alone.devices = 1;
    alone.contexts = SVMX_CONTEXTS_AUTO;
    if (list_has(&versions, V_PROGRAM))
        program_point(problem_square(&app_stencil, (uint32_t)sides.values[0], given->steps), alone,
                      (unsigned)smaller(given->repeats, 5));

    const size_t count = apps.count * sides.count;
    reference *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        reference *point = &points[i];
        point->task = problem_square(all_apps[apps.values[i / sides.count]],
                                     (uint32_t)sides.values[i % sides.count], given->steps);
        point->plain = NAN;
        if (list_has(&versions, V_PLAIN)) {
            open_row(point, V_PLAIN, alone);
            point->plain = compare_by_hand(point->task, alone, false, point->digest, given->repeats);
            row_close();
        }
    }
    /* The setups are outermost, since contexts are slow to make. One device has only one kind. */
    for (size_t s = 0; s < all.count; s++) {
        const setup asked = setups_at(&all, s);
        for (size_t i = 0; i < count && (asked.devices > 1 || asked.contexts == all.contexts.values[0]); i++)
            compare(&points[i], asked, &versions, given->repeats);
    }
    free(points);
}
