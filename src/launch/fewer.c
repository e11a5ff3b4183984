/*
 * Leaves devices out of split launches that would be quicker without them. Kernels that hand data on must
 * agree, or it would travel at every launch; so the whole context decides, from a tally of all its launches.
 */
#include "launch/policy.h"
#include "launch/split.h"

#include <stdlib.h>

/* A tally ends after so many launches, or after a few if they have exchanged much. */
enum { LAUNCHES = 128, FEW_LAUNCHES = 4 };
static const size_t much = 1024 * SVMX__MIB;

/* Work for which devices come back without waiting for the tally to end. */
static const double long_ns = 20e6;

/* The first transfers of a program are no exchange, so it takes two tallies in a row to leave a device out.
 */
enum { FIRST_PATIENCE = 2, MOST_PATIENCE = 1 << 16 };

/* A merge takes about as long as so many transfers. */
enum { MERGE_COMMANDS = 3 };

typedef struct svmx__fewer {
    uint32_t idle;
    unsigned votes, patience; /* tallies in a row that were for fewer; as many as it takes */
    atomic_bool bound;        /* a launch of this tally needed its devices */
    bool unknown;             /* one had not been timed yet */
    svmx__tally tally;
    svmx__amount exchanged; /* the context's, and its merges, when the tally began */
    uint64_t merges;
} fewer;

svmx_status svmx__fewer_open(svmx_context *context) {
    if (!context->fewer && (context->fewer = calloc(1, sizeof(fewer))))
        context->fewer->patience = FIRST_PATIENCE;
    return context->fewer ? SVMX_OK : SVMX__NO_MEMORY();
}

void svmx__fewer_forbid(const svmx__partition *partition) {
    if (partition->devices > 1)
        atomic_store_explicit(&partition->context->fewer->bound, true, memory_order_relaxed);
}

/* Some arguments are tied to their devices, and a chunk's time is not that of its grid. */
static bool needs_devices(const svmx__partition *partition) {
    bool any = partition->schedule.chunk || partition->schedule.progress;
    for (const svmx__operand *operand = partition->operands; operand < partition->operands + partition->count;
         operand++)
        any |= operand->per_device || operand->kind->launch || operand->kind->indirect;
    return any;
}

/* The time that a device would take for the whole grid; 0 if nobody knows. */
static double time_alone(const svmx__partition *partition, unsigned device) {
    return svmx__partition_items(partition, svmx__all_indices(partition)) *
           partition->kernel->split->balance.costs[device];
}

/* A share that moves is on its device twice for a moment. */
static double room_of(const svmx__device *device) {
    return 0.45 * (double)device->budget;
}

uint32_t svmx__fewer_idle(const svmx__partition *partition) {
    const svmx_context *context = partition->context;
    const uint32_t idle = context->fewer->idle;
    svmx__assert_entered(context);
    if (!idle || context->fewer->bound || needs_devices(partition))
        return 0;
    double room = 0;
    for (const svmx__device *device = context->devices; device < context->devices + context->count;
         device++) {
        const double time = time_alone(partition, device->index);
        const double largest = (double)device->hardware.largest_allocation;
        if (idle >> device->index & 1)
            continue;
        if (time == 0 || time > long_ns)
            return 0;
        room += room_of(device) < largest ? room_of(device) : largest;
    }
    return (double)partition->bytes <= room ? idle : 0;
}

static void begin_tally(svmx_context *context) {
    fewer *state = context->fewer;
    state->tally = (svmx__tally){.commands = state->tally.commands, .bytes = state->tally.bytes};
    state->exchanged = context->exchanged;
    state->merges = context->counters.merges;
    state->bound = state->unknown = false;
}

/* Each return makes the next departure wait longer, so a program that alternates settles for all devices. */
static void change(fewer *state, uint32_t idle) {
    if (state->idle & ~idle)
        state->patience = (unsigned)svmx__min(2 * (size_t)state->patience, MOST_PATIENCE);
    state->idle = idle;
    state->votes = 0;
}

/* The tally's `commands` and `bytes` are those of one launch, as they last were among several devices. */
static uint32_t judge(svmx_context *context) {
    fewer *state = context->fewer;
    const uint64_t merges = context->counters.merges - svmx__min(state->merges, context->counters.merges);
    const double bytes = (double)(context->exchanged.bytes - state->exchanged.bytes);
    const double commands =
        (double)(context->exchanged.count - state->exchanged.count + MERGE_COMMANDS * merges);
    const double further = context->count - 1 - (unsigned)__builtin_popcount(state->idle);
    if (further > 0) {
        state->tally.commands = commands / further / state->tally.launches;
        state->tally.bytes = bytes / further / state->tally.launches;
    }
    svmx__tally tally = state->tally;
    tally.commands *= tally.launches;
    tally.bytes *= tally.launches;
    tally.foreign = further > 0 ? 0 : bytes;
    for (const svmx__device *device = context->devices; device < context->devices + context->count;
         device++) {
        tally.room[device->index] = room_of(device);
        tally.held += state->idle >> device->index & 1 ? 0 : (double)device->held;
    }
    return svmx__devices_choose(&tally, context->count, state->idle);
}

static bool has_ended(const svmx_context *context) {
    const fewer *state = context->fewer;
    return state->tally.launches >= LAUNCHES ||
           (state->tally.launches >= FEW_LAUNCHES &&
            context->exchanged.bytes - state->exchanged.bytes >= much) ||
           (state->idle && state->tally.alone[__builtin_ctz(~state->idle)] > long_ns);
}

void svmx__fewer_count(const svmx__partition *partition, uint32_t idle) {
    svmx_context *context = partition->context;
    fewer *state = context->fewer;
    svmx__assert_entered(context);
    if (state->idle && !idle) {
        change(state, 0);
        begin_tally(context);
    }
    if (needs_devices(partition))
        state->bound = true;
    state->tally.launches++;
    for (unsigned d = 0; d < context->count; d++) {
        const double time = time_alone(partition, d);
        state->tally.alone[d] += time;
        state->unknown |= time == 0;
    }
    if (!has_ended(context))
        return;
    const uint32_t best = state->bound || state->unknown ? state->idle : judge(context);
    const bool leaves = __builtin_popcount(best) > __builtin_popcount(state->idle);
    state->votes = leaves ? state->votes + 1 : 0;
    if (!leaves || state->votes >= state->patience)
        change(state, best);
    begin_tally(context);
}
