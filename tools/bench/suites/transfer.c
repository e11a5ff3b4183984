/* Plain reads, writes and host maps, against the bus. Every run moves new contents, and checks them. */
#include "host.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <inttypes.h>
#include <math.h>

const char *const transfer_names[TRANSFER_COUNT] = {"read", "write", "map", "peer"};

typedef struct transfer {
    unsigned kind;
    session *svmx;
    uint64_t *data;
    uint64_t words;
    bool mapped;
    svmx_counters before;
    double bytes;
} transfer;

static bool from_host(const transfer *t) {
    return t->kind == TRANSFER_READ || t->kind == TRANSFER_WRITE;
}

static unsigned destination(const transfer *t) {
    return t->kind == TRANSFER_PEER ? 1 : 0;
}

static void map(transfer *t, svmx_access access) {
    t->mapped = SVMX(svmx_map(t->svmx->context, t->data, t->words * 8, access));
}

static void unmap(transfer *t) {
    if (t->mapped)
        check_svmx(svmx_unmap(t->svmx->context, t->data));
    t->mapped = false;
}

static void produce(void *user, unsigned run) {
    transfer *t = user;
    const uint64_t seed = run + 1;
    if (from_host(t)) {
        map(t, SVMX_OVERWRITE);
        if (t->mapped)
            host_stamp(t->data, t->words, seed);
    } else {
        session_launch(t->svmx, K_STAMP, 0, walkers(t->words),
                       SVMX_ARGS(svmx_overwrite(t->data, t->words * 8), VALUE(t->words), VALUE(seed)));
        session_sync(t->svmx);
    }
    t->before = session_counters(t->svmx);
}

/* The unmap is timed, because a strategy may do its upload there. */
static void move(void *user, unsigned run) {
    (void)run;
    transfer *t = user;
    if (t->kind == TRANSFER_MAP) {
        map(t, SVMX_READ);
        return;
    }
    unmap(t);
    svmx_arg range =
        t->kind == TRANSFER_WRITE ? svmx_write(t->data, t->words * 8) : svmx_read(t->data, t->words * 8);
    session_launch(t->svmx, K_IDLE, destination(t), 1, &range, 1);
    session_sync(t->svmx);
}

static void verify(void *user, unsigned run) {
    transfer *t = user;
    const uint64_t seed = run + 1;
    svmx_counters after = session_counters(t->svmx);
    t->bytes = bytes_moved(&t->before, &after);
    if (t->kind == TRANSFER_MAP) {
        host_compare(t->data, 0, t->words, seed);
        unmap(t);
        return;
    }
    session_launch(t->svmx, K_COMPARE, destination(t), walkers(t->words),
                   SVMX_ARGS(session_tally_arg(t->svmx), svmx_read(t->data, t->words * 8), VALUE(t->words),
                             VALUE(seed)));
    uint32_t wrong = session_take_tally(t->svmx).sum;
    if (wrong)
        fail("wrong result: %" PRIu32 " words on device %u", wrong, destination(t));
}

static double pinned_seconds(const bus *link, unsigned kind, double size) {
    if (kind == TRANSFER_PEER)
        return bus_seconds(link, size, size);
    return size / (kind == TRANSFER_MAP ? link->down : link->up);
}

transfer_result transfer_point(unsigned kind, size_t size, setup asked, unsigned repeats) {
    const bus *link = bus_measure(size);
    row_open("transfer");
    row_text("access", transfer_names[kind]);
    devices_describe(asked.devices);
    row_count("size", size);
    transfer t = {.kind = kind, .svmx = session_for_row(asked), .words = size / 8};
    if (destination(&t) >= asked.devices)
        skip("needs two devices");
    machine_fits((footprint){destination(&t) + 1, size, size, size});
    memory_watch watch = session_watch_memory(t.svmx);
    t.data = session_alloc(t.svmx, size);
    contender only = {produce, move, verify, &t};
    measure_all(&only, 1, WARMUPS, repeats);
    double held = (double)session_most_added(t.svmx, &watch);
    unmap(&t);
    session_free(t.svmx, t.data);

    double pinned = pinned_seconds(link, kind, (double)size);
    transfer_result result = {pinned / only.time.median, held / (double)size};
    row_time(only.time);
    row_real("gb_s", (double)size / only.time.median / 1e9);
    row_real("pinned_gb_s", (double)size / pinned / 1e9);
    row_real("of_pinned", result.of_bus);
    row_bytes("bytes", t.bytes);
    row_real("held_over_size", result.held_over_size);
    return row_close() ? result : (transfer_result){NAN, NAN};
}

void suite_transfer(const settings *given) {
    setups all =
        setups_of(given, LIST(SVMX_CONTEXTS_SEPARATE), LIST(SVMX_STRATEGY_COARSE, SVMX_STRATEGY_COPY));
    list sizes = list_or(given->sizes, LIST(default_size()));
    for (size_t s = 0; s < all.count; s++)
        for (size_t i = 0; i < sizes.count; i++)
            for (unsigned kind = 0; kind < TRANSFER_COUNT; kind++)
                transfer_point(kind, sizes.values[i], setups_at(&all, s), given->repeats);
}
