/* Chooses where a place gets its data from, and how much of it one transfer brings. */
#include "directory/directory.h"

/* Stands for "no copy: make it from the pattern". */
enum { PATTERN = 64 };

static unsigned source_for(svmx__directory *directory, const svmx__segment *segment, unsigned to,
                           bool result) {
    if (!result && svmx__segment_has(segment, to))
        return to; /* it only changes store */
    if (!result && segment->uniform)
        return PATTERN;

    const svmx__places sources = result ? svmx__epoch_results(&segment->epoch) : segment->holders;
    unsigned best = PATTERN;
    unsigned best_cost = UINT32_MAX;
    for (unsigned place = 0; place < directory->map.places; place++) {
        if (!(sources & SVMX__AT(place)))
            continue;
        const unsigned cost = directory->mover->cost(directory, place, to, svmx__box_bytes(segment->box)) +
                              100 * svmx__task_failed(svmx__segment_writer(segment, place));
        if (cost < best_cost) {
            best = place;
            best_cost = cost;
        }
    }
    assert(best != PATTERN);
    return best;
}

/* A failure in one segment must not spread to its neighbour through a shared transfer. */
static bool travel_together(svmx__directory *directory, const svmx__segment *first, const svmx__segment *next,
                            unsigned from, svmx__location to, bool result) {
    if (result ? !svmx__epoch_equal(&first->epoch, &next->epoch) : svmx__segment_arrived(next, to))
        return false;
    if (source_for(directory, next, to.place, result) != from)
        return false;
    if (from == PATTERN)
        return next->pattern == first->pattern;
    /* What others are waiting for may go another way. */
    return next->copies[from].store == first->copies[from].store &&
           (from == SVMX__HOST || from == to.place || !(next->readers & ~first->readers)) &&
           svmx__task_failed(svmx__segment_writer(next, from)) ==
               svmx__task_failed(svmx__segment_writer(first, from));
}

static void record(svmx__segment *segment, svmx__location to, bool result, svmx__task *task) {
    const svmx__places self = SVMX__AT(to.place);
    svmx__segment_record_write(segment, to, task);
    if (result) {
        segment->holders &= ~self;
        segment->epoch.results |= self;
        segment->epoch.closed = true;
    } else if (segment->epoch.members & self) {
        segment->epoch.untracked |= self; /* the record of where it wrote stays behind in its old store */
    } else if (!(segment->epoch.results & self)) {
        segment->holders |= self;
    }
}

svmx_status svmx__directory_bring(svmx__directory *directory, svmx__segment *first, svmx_box within,
                                  svmx__location to, bool result, const char *reason) {
    assert(to.place < PATTERN);
    const unsigned from = source_for(directory, first, to.place, result);
    svmx_box box = first->box;
    const svmx__segment *end = svmx__segment_after(first);
    while (end && svmx__box_covers(within, end->box) &&
           travel_together(directory, first, end, from, to, result) && svmx__box_join(&box, end->box))
        end = svmx__segment_after(end);

    svmx__deps deps = {0};
    for (svmx__segment *segment = first; segment != end; segment = svmx__segment_after(segment)) {
        if (from != PATTERN)
            svmx__deps_need(&deps, svmx__segment_writer(segment, from));
        if (from == SVMX__HOST || to.place == SVMX__HOST)
            svmx__hazard_order(&segment->host, to.place == SVMX__HOST, &deps);
    }
    svmx__task *task;
    if (from == PATTERN)
        SVMX__TRY(directory->mover->fill(directory, box, to, first->pattern, &deps, &task));
    else
        SVMX__TRY(directory->mover->copy(directory, box, (svmx__location){from, first->copies[from].store},
                                         to, reason, &deps, &task));

    for (svmx__segment *segment = first; segment != end; segment = svmx__segment_after(segment)) {
        if (from == SVMX__HOST)
            svmx__hazard_record(&segment->host, false, task);
        record(segment, to, result, task);
    }
    return SVMX_OK;
}

svmx_status svmx__directory_relay(svmx__directory *directory, svmx__segment *segment,
                                  const svmx__request *request) {
    const svmx__location to = {request->place, request->store};
    const svmx__places others =
        request->announced ? segment->readers : SVMX__ALL_DATA & (SVMX__AT(directory->map.places) - 1);
    if (request->mode != SVMX__READ || to.place == SVMX__HOST || segment->epoch.members ||
        !(others & ~segment->holders & ~SVMX__AT(to.place)))
        return SVMX_OK;
    const unsigned from = source_for(directory, segment, to.place, false);
    if (from == PATTERN || from == SVMX__HOST || svmx__segment_has(segment, SVMX__HOST) ||
        !directory->mover->relays(directory, svmx__box_bytes(segment->box),
                                  (svmx__location){from, segment->copies[from].store}, to))
        return SVMX_OK;
    SVMX__TRY(
        svmx__segment_cut(&directory->map, segment, svmx__box_piece(segment->box, 0, SVMX__RELAY_PIECE)));
    return svmx__directory_bring(directory, segment, segment->box, (svmx__location){SVMX__HOST}, false,
                                 request->reason);
}
