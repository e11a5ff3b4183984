/* Patterns whose cost for each item must not grow with their number, at 1, 10 and 100 times a usual one. */
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <inttypes.h>

#define WINDOW (4 * MIB)
#define SLIDE (2 * MIB)
#define TEMPORARY (16 * MIB)
#define RANGE (16 * KIB)
#define SMALL ((size_t)256)

typedef struct job {
    session *svmx;
    size_t items;
    uint32_t *data;
    uint32_t **buffers;
    uint64_t most_events, most_bytes;
} job;

static uint32_t *at(const job *j, size_t offset) {
    return j->data + offset / sizeof *j->data;
}

static void watch(job *j) {
    svmx_counters counters = session_counters(j->svmx);
    j->most_events = larger(j->most_events, counters.live_events);
    j->most_bytes = larger(j->most_bytes, counters.device_bytes);
}

static void expect(job *j, const uint32_t *word, size_t value) {
    uint32_t got = 0;
    if (SVMX(svmx_copy(j->svmx->context, &got, word, sizeof got)) && got != value)
        fail("wrong result: a word is %" PRIu32 ", and should be %zu", got, value);
}

/* Adds 1 to the range's first word. */
static void bump(job *j, unsigned device, svmx_arg range) {
    const uint32_t one = 1;
    session_launch(j->svmx, K_BUMP, device, 1, SVMX_ARGS(range, VALUE(one)));
    watch(j);
}

/* Adds the range's first word and 1 to the job's. */
static void collect(job *j, const uint32_t *range, size_t size) {
    session_launch(j->svmx, K_COLLECT, 0, 1, SVMX_ARGS(svmx_write(j->data, SMALL), svmx_read(range, size)));
    watch(j);
}

static void slide_window(job *j) {
    const uint32_t one = 1;
    j->data = session_alloc(j->svmx, SMALL + SLIDE + WINDOW);
    (void)SVMX(svmx_fill(j->svmx->context, at(j, SMALL), SLIDE + WINDOW, &one, sizeof one));
    for (size_t i = 0; i < j->items && going(); i++)
        collect(j, at(j, SMALL + i * SLIDE / j->items), WINDOW);
}

static void check_window(job *j) {
    expect(j, j->data, 2 * j->items);
}

static void queue_launches(job *j) {
    j->data = session_alloc(j->svmx, SMALL);
    for (size_t i = 0; i < j->items && going(); i++)
        bump(j, 0, svmx_write(j->data, SMALL));
}

static void use_temporaries(job *j) {
    j->data = session_alloc(j->svmx, SMALL);
    for (size_t i = 0; i < j->items && going(); i++) {
        uint32_t *temporary = session_alloc(j->svmx, TEMPORARY);
        collect(j, temporary, TEMPORARY);
        check_svmx(svmx_free(j->svmx->context, temporary));
    }
}

static void check_count(job *j) {
    expect(j, j->data, j->items);
}

static void launch_on_ranges(job *j) {
    j->data = session_alloc(j->svmx, j->items * RANGE);
    for (size_t i = 0; i < j->items && going(); i++)
        bump(j, 0, svmx_write(at(j, i * RANGE), RANGE));
}

static void check_ranges(job *j) {
    for (size_t i = 0; i < j->items && going(); i++)
        expect(j, at(j, i * RANGE), 1);
}

static void update_pieces(job *j) {
    j->data = session_alloc(j->svmx, j->items * SMALL);
    for (size_t i = 0; i < j->items && going(); i++)
        bump(j, i % j->svmx->asked.devices, svmx_update(at(j, i * SMALL), SMALL / 2, SVMX_ADD, SVMX_U32));
}

static void open_maps(job *j) {
    j->data = session_alloc(j->svmx, j->items * SMALL);
    size_t open = 0;
    while (open < j->items && SVMX(svmx_map(j->svmx->context, at(j, open * SMALL), SMALL / 2, SVMX_WRITE)))
        ++*at(j, open++ * SMALL);
    for (size_t i = 0; i < open; i++)
        check_svmx(svmx_unmap(j->svmx->context, at(j, i * SMALL)));
}

static void check_pieces(job *j) {
    for (size_t i = 0; i < j->items && going(); i++)
        expect(j, at(j, i * SMALL), 1);
}

static void thin_out_buffers(job *j) {
    for (size_t i = 0; i < j->items && going(); i++) {
        const uint32_t number = (uint32_t)i;
        j->buffers[i] = session_alloc(j->svmx, SMALL);
        (void)SVMX(svmx_copy(j->svmx->context, j->buffers[i], &number, sizeof number));
    }
    for (size_t i = 1; i < j->items; i += 2) {
        if (j->buffers[i])
            check_svmx(svmx_free(j->svmx->context, j->buffers[i]));
        j->buffers[i] = NULL;
    }
}

static void check_buffers(job *j) {
    for (size_t i = 0; i < j->items && going(); i += 2)
        expect(j, j->buffers[i], i);
}

typedef struct pattern {
    const char *name;
    size_t usual;
    void (*run)(job *), (*check)(job *);
} pattern;

static const pattern patterns[] = {
    {"window", 50, slide_window, check_window},         {"queue", 10000, queue_launches, check_count},
    {"temporaries", 20, use_temporaries, check_count},  {"ranges", 200, launch_on_ranges, check_ranges},
    {"updates", 200, update_pieces, check_pieces},      {"maps", 1000, open_maps, check_pieces},
    {"buffers", 1400, thin_out_buffers, check_buffers},
};

/* Runs, checks and frees a job, and returns the seconds that running took. */
static double time_job(const pattern *chosen, job *j) {
    if (!going())
        return 0;
    j->buffers = allocate(j->items, sizeof *j->buffers);
    const double start = now();
    chosen->run(j);
    session_sync(j->svmx);
    const double seconds = now() - start;
    watch(j);
    chosen->check(j);
    for (size_t i = 0; i < j->items; i++)
        if (j->buffers[i])
            check_svmx(svmx_free(j->svmx->context, j->buffers[i]));
    free(j->buffers);
    session_free(j->svmx, j->data);
    return seconds;
}

/* Returns the seconds for each item. `first` is that of the pattern's first row, or 0. */
static double growth_point(const pattern *chosen, size_t items, setup asked, double first) {
    row_open("growth");
    devices_describe(asked.devices);
    row_text("pattern", chosen->name);
    row_count("items", items);
    /* The first job has the driver compile its kernels. */
    job warm_up = {session_for_row(asked), smaller(items, 4)}, timed = {warm_up.svmx, items};
    time_job(chosen, &warm_up);
    const double each = time_job(chosen, &timed) / (double)items;
    row_real("total_ms", each * (double)items * 1e3);
    row_real("item_us", each * 1e6);
    row_real("over_first", first > 0 ? each / first : 1);
    row_bytes("peak_bytes", (double)timed.most_bytes);
    if (going())
        row_count("peak_events", timed.most_events);
    return row_close() ? each : 0;
}

void suite_growth(const settings *given) {
    setups all = setups_of(given, LIST(SVMX_CONTEXTS_AUTO), LIST(SVMX_STRATEGY_COPY));
    for (size_t s = 0; s < all.count; s++)
        for (const pattern *chosen = patterns; chosen < patterns + COUNT(patterns); chosen++) {
            const list items =
                list_or(given->items, LIST(chosen->usual, 10 * chosen->usual, 100 * chosen->usual));
            double first = 0;
            for (size_t i = 0; i < items.count; i++) {
                const double each = growth_point(chosen, items.values[i], setups_at(&all, s), first);
                first = first > 0 ? first : each;
            }
        }
}
