/* Weak scaling of the apps, on devices that compute side by side: separate cards, or parts of a CPU. */
#include "apps/compare.h"
#include "common/output.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

enum { MOST_CPU_PARTS = 8 };

typedef struct curve {
    const app *app;
    size_t size;                 /* For each device. */
    double alone[VERSION_COUNT]; /* Seconds for a step on one. */
} curve;

static void measure_point(curve *line, setup asked, const settings *given) {
    const list versions = list_or(given->versions, LIST(V_HAND, V_SVMX));
    const problem task = problem_scaled(line->app, line->size, asked.devices, given->steps);
    uint32_t expected = 0;
    bool known = false;
    for (unsigned which = V_HAND; which <= V_SVMX; which++) {
        if (!list_has(&versions, which) || which == V_DEEP)
            continue;
        row_open("scaling");
        row_text("app", line->app->name);
        row_count("size", line->size);
        row_text("version", version_names[which]);
        row_count("devices", asked.devices);
        row_text("parts", machine_is_cpu() ? "CPU sub-devices" : "cards");
        if (machine_physical_count(asked.devices) < asked.devices)
            skip("needs %u devices that compute side by side", asked.devices);
        const session *in = session_get(asked);
        setup chosen = asked;
        if (in) {
            chosen.contexts = in->chosen.contexts;
            row_text("contexts", tool_contexts_name(chosen.contexts));
        }
        if (!known)
            expected = compare_expected(task, asked.devices);
        known |= going();
        const double seconds = which == V_SVMX
                                   ? compare_svmx(task, asked, expected, given->repeats)
                                   : compare_by_hand(task, chosen, false, expected, given->repeats);
        if (asked.devices == 1)
            line->alone[which] = seconds;
        row_real("efficiency", line->alone[which] / seconds);
        row_close();
    }
}

/* One, and then those asked for; or else powers of two, and all that there are. */
static list counts_of(const settings *given) {
    size_t most = given->counts.count ? 1 : MOST_CPU_PARTS;
    for (size_t i = 0; i < given->counts.count; i++)
        most = larger(most, given->counts.values[i]);
    if (machine_is_cpu())
        machine_divide((unsigned)most);
    const unsigned present = machine_physical_count(machine_device_count());
    list counts = LIST(1);
    for (unsigned n = 2; n <= SVMX_MAX_DEVICES; n++)
        if (given->counts.count ? list_has(&given->counts, n)
                                : n == present || (n < present && !(n & (n - 1))))
            counts.values[counts.count++] = n;
    return counts;
}

void suite_scaling(const settings *given) {
    const list apps = list_or(given->apps, LIST(A_STENCIL, A_CG, A_PIC));
    const list sizes = list_or(given->sizes, LIST(machine_is_cpu() ? 32 * MIB : GIB));
    const list counts = counts_of(given);
    const setups all = setups_of(given, LIST(SVMX_CONTEXTS_AUTO), LIST(SVMX_STRATEGY_AUTO));
    const size_t count = apps.count * sizes.count;
    curve *curves = allocate(count, sizeof *curves);
    for (size_t i = 0; i < count; i++)
        curves[i] = (curve){all_apps[apps.values[i % apps.count]], sizes.values[i / apps.count]};
    /* The first setups have every kind of contexts and strategy. */
    for (size_t s = 0; s < all.contexts.count * all.strategies.count; s++)
        for (size_t n = 0; n < counts.count; n++) {
            setup asked = setups_at(&all, s);
            asked.devices = (unsigned)counts.values[n];
            for (size_t i = 0; i < count; i++)
                measure_point(&curves[i], asked, given);
        }
    free(curves);
}
