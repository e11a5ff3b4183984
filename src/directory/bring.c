/* Chooses where a place gets its data from, and how much of it one transfer brings. */
#include "directory/directory.h"

/* Stands for "no copy: make it from the pattern". */
enum { PATTERN = 64 };

static unsigned source_for(svmx__directory *directory, const svmx__segment *segment, unsigned to) {
    if (svmx__segment_has(segment, to))
        return to; /* it only changes store */
    if (segment->uniform)
        return PATTERN;
    unsigned best = PATTERN;
    unsigned best_cost = UINT32_MAX;
    for (unsigned place = 0; place < directory->map.places; place++) {
        if (!(segment->holders & SVMX__AT(place)))
            continue;
        const unsigned cost = directory->mover->cost(directory, place, to) +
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
                            unsigned from, svmx__site to) {
    if (svmx__segment_arrived(next, to) || source_for(directory, next, to.place) != from)
        return false;
    if (from == PATTERN)
        return next->pattern == first->pattern;
    return next->copies[from].store == first->copies[from].store &&
           svmx__task_failed(svmx__segment_writer(next, from)) ==
               svmx__task_failed(svmx__segment_writer(first, from));
}

svmx_status svmx__directory_bring(svmx__directory *directory, svmx__segment *first, size_t end, svmx__site to,
                                  const char *reason) {
    assert(to.place < PATTERN);
    const unsigned from = source_for(directory, first, to.place);
    const svmx__segment *last = first;
    while (last->range.end < end && travel_together(directory, first, last->next, from, to))
        last = last->next;

    svmx__deps deps = {0};
    for (svmx__segment *segment = first; segment != last->next; segment = segment->next) {
        if (from != PATTERN)
            svmx__deps_need(&deps, svmx__segment_writer(segment, from));
        if (from == SVMX__HOST || to.place == SVMX__HOST)
            svmx__hazard_order(&segment->host, to.place == SVMX__HOST, &deps);
    }
    svmx__task *task;
    const svmx__range range = {first->range.begin, last->range.end};
    if (from == PATTERN)
        SVMX__TRY(directory->mover->fill(directory, range, to, first->pattern, &deps, &task));
    else
        SVMX__TRY(directory->mover->copy(directory, range, (svmx__site){from, first->copies[from].store}, to,
                                         reason, &deps, &task));

    for (svmx__segment *segment = first; segment != last->next; segment = segment->next) {
        if (from == SVMX__HOST)
            svmx__hazard_record(&segment->host, false, task);
        svmx__segment_record_write(segment, to, task);
        /* The record of where a member wrote stays behind in its old store. */
        if (segment->epoch.members & SVMX__AT(to.place))
            segment->epoch.untracked |= SVMX__AT(to.place);
        else
            segment->holders |= SVMX__AT(to.place);
    }
    return SVMX_OK;
}
