/*
 * The protocol. Every access is prepared, gathered and committed, and its mode decides what each step does:
 *
 *   read       the place becomes a holder, by a fill or a copy from the nearest one, unless it is one
 *   write      likewise; then it is the only holder
 *   overwrite  it becomes the only holder, with no transfer
 *   update     it gets the starting values and a twin of them, then leaves the holders for the members
 *
 * An access that cannot join an epoch in its range ends that first. epoch.c decides who joins,
 * resolve.c who merges, and bring.c where a copy comes from. segments.h defines the words.
 */
#include "directory/directory.h"

#include "schedule/queue.h"

/* A host that has read a range is likely to read it again soon. One that has only written it, less so. */
enum { FOLLOWS_AFTER_READ = 3 };

/* Whether a segment may have only a part of one of an update's elements. */
static bool tears(const svmx__segment *segment, svmx_box box, size_t element) {
    if (!svmx__box_is_run(segment->box))
        return !svmx__box_is_aligned(segment->box, box.offset, element);
    return segment->range.end < svmx__box_span(box).end && (segment->range.end - box.offset) % element != 0;
}

/* Whether a merge will find the starting values without a twin. */
static bool keeps_start(const svmx__segment *segment, const svmx__request *request) {
    const bool stands_in = request->host_twin == SVMX__IF_CURRENT ||
                           (request->host_twin == SVMX__IF_READ && segment->follows > 1);
    return segment->uniform || (stands_in && (segment->holders & SVMX__AT(SVMX__HOST)) &&
                                !svmx__task_failed(segment->host.writer));
}

bool svmx__directory_needs_twin(const svmx__directory *directory, const svmx__request *request) {
    if (request->mode != SVMX__UPDATE || request->place == SVMX__HOST)
        return false;
    SVMX__EACH_ASKED(segment, &directory->map, request) {
        if (!keeps_start(segment, request) || tears(segment, box, request->rule.element) ||
            (segment->epoch.members && !svmx__epoch_admits(segment, request)))
            return true;
    }
    return false;
}

static svmx_status bring_data(svmx__directory *directory, const svmx__request *request) {
    const svmx__location to = {request->place, request->store};
    SVMX__EACH_ASKED(segment, &directory->map, request) {
        if (!svmx__segment_arrived(segment, to)) {
            SVMX__TRY(svmx__directory_relay(directory, segment, request));
            SVMX__TRY(svmx__directory_bring(directory, segment, box, to, false, request->reason));
        }
        segment->readers &= ~SVMX__AT(to.place);
    }
    return SVMX_OK;
}

static svmx_status bring_twin(svmx__directory *directory, const svmx__request *request) {
    const svmx__location to = {request->place + 1, request->twin};
    SVMX__TRY(svmx__epoch_mend(directory, request));
    SVMX__EACH_ASKED(segment, &directory->map, request) {
        if (!svmx__segment_arrived(segment, to) && !keeps_start(segment, request))
            SVMX__TRY(svmx__directory_bring(directory, segment, box, to, false, "twin"));
    }
    return SVMX_OK;
}

/* Updates in place all follow one task, which stands for the readers before them. */
static svmx_status seal_readers(svmx__directory *directory, svmx__segment *segment) {
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__deps_need(&deps, segment->host.writer);
    svmx__hazard_order(&segment->host, true, &deps);
    SVMX__TRY(svmx__task_join(directory->scheduler, &deps, NULL, &task));
    svmx__hazard_record(&segment->host, true, task);
    return SVMX_OK;
}

svmx_status svmx__directory_announce(svmx__directory *directory, const svmx__request *request) {
    const svmx__places self = SVMX__AT(request->place);
    SVMX__EACH_BOX(box, request->range, request->boxes) {
        bool lacks = false;
        SVMX__EACH_IN(segment, &directory->map, box) {
            lacks |= segment->epoch.members ||
                     !(segment->uniform || (segment->holders & (self | SVMX__AT(SVMX__HOST))));
        }
        if (!lacks)
            continue;
        SVMX__TRY(svmx__epoch_cut(directory, box));
        SVMX__EACH_IN(segment, &directory->map, box) {
            segment->readers |= self;
        }
    }
    return SVMX_OK;
}

/* Gives a box borders of its own. Any access but an update also ends its rounds. */
static svmx_status enclose(svmx__directory *directory, svmx_box box, svmx__mode mode) {
    SVMX__TRY(svmx__epoch_cut(directory, box));
    if (mode == SVMX__UPDATE)
        return SVMX_OK;
    SVMX__EACH_IN(segment, &directory->map, box) {
        segment->round = (svmx__round){0};
    }
    return mode == SVMX__OVERWRITE ? svmx__epoch_audit(directory, box) : SVMX_OK;
}

svmx_status svmx__directory_prepare(svmx__directory *directory, const svmx__request *request) {
    svmx__segments *map = &directory->map;
    SVMX__EACH_BOX(box, request->range, request->boxes) {
        SVMX__TRY(enclose(directory, box, request->mode));
    }
    if (request->mode == SVMX__OVERWRITE)
        return SVMX_OK;

    SVMX__TRY(svmx__epoch_end(directory, request));
    SVMX__TRY(bring_data(directory, request));
    SVMX__TRY(request->twin ? bring_twin(directory, request) : SVMX_OK);
    if (request->place != SVMX__HOST)
        return SVMX_OK;
    SVMX__EACH_ASKED(segment, map, request) {
        segment->follows = request->mode == SVMX__READ ? FOLLOWS_AFTER_READ : 1;
        if (request->mode == SVMX__UPDATE && !svmx__epoch_admits(segment, request) && segment->host.count > 0)
            SVMX__TRY(seal_readers(directory, segment));
    }
    return SVMX_OK;
}

static bool exclusive(svmx__mode mode) {
    return mode == SVMX__WRITE || mode == SVMX__OVERWRITE;
}

/* Devices are unordered in an epoch, but each one's own updates keep their order. */
static svmx__task *last_update_by(const svmx__segment *segment, unsigned device) {
    for (size_t i = segment->host.count; i-- > 0;)
        if (segment->host.users[i]->queue && segment->host.users[i]->queue->device == device)
            return segment->host.users[i];
    return NULL;
}

void svmx__directory_gather(svmx__directory *directory, const svmx__request *request, svmx__deps *deps) {
    svmx__assert_locked(directory->scheduler);
    SVMX__EACH_ASKED(segment, &directory->map, request) {
        if (request->mode != SVMX__OVERWRITE)
            svmx__deps_need(deps, svmx__segment_writer(segment, request->place));
        if (request->twin && !segment->uniform)
            svmx__deps_need(deps, segment->copies[request->place + 1].writer);
        if (request->place == SVMX__HOST)
            svmx__hazard_order(&segment->host, exclusive(request->mode), deps);
        if (request->place == SVMX__HOST && request->mode == SVMX__UPDATE)
            svmx__deps_after(deps, last_update_by(segment, request->device));
    }
}

static void join_epoch(const svmx__segments *map, svmx__segment *segment, const svmx__request *request,
                       svmx__task *task) {
    const svmx__places self = SVMX__AT(request->place);
    const bool in_place = request->place == SVMX__HOST;
    if (in_place && segment->epoch.members != self)
        svmx__segment_own(map, segment, SVMX__HOST);
    /* Several arguments or boxes of one launch may update the same bytes. */
    const bool first = task != (in_place ? last_update_by(segment, request->device)
                                         : segment->copies[request->place].writer);
    if (first)
        svmx__epoch_enter(segment, request);
    if (in_place) {
        svmx__hazard_record(&segment->host, false, task);
    } else {
        segment->holders &= ~self;
        segment->epoch.untracked |= request->tracked ? 0 : self;
        segment->epoch.small = svmx__max(segment->epoch.small, request->small);
        svmx__segment_record_write(segment, (svmx__location){request->place, request->store}, task);
    }
    segment->epoch.rule = request->rule;
    segment->epoch.members |= self;
    segment->epoch.leases += first || request->leases < 0 ? request->leases : 0;
    assert(segment->epoch.leases >= 0);
}

void svmx__directory_commit(svmx__directory *directory, const svmx__request *request, svmx__task *task) {
    svmx__assert_locked(directory->scheduler);
    svmx__segments *map = &directory->map;
    SVMX__EACH_ASKED(segment, map, request) {
        assert(request->mode == SVMX__READ || svmx__box_covers(box, segment->box));
        if (exclusive(request->mode)) {
            svmx__segment_own(map, segment, request->place);
            segment->follows |= request->place == SVMX__HOST;
            svmx__segment_record_write(segment, (svmx__location){request->place, request->store}, task);
        } else if (request->mode == SVMX__UPDATE) {
            join_epoch(map, segment, request, task);
        } else if (request->place == SVMX__HOST) {
            svmx__hazard_record(&segment->host, false, task);
        }
    }
}

svmx_status svmx__directory_fill(svmx__directory *directory, svmx__range range, uint64_t pattern) {
    svmx__segments *map = &directory->map;
    SVMX__TRY(enclose(directory, svmx__box_of(range), SVMX__OVERWRITE));
    /* Zeros that are there already need not be written. */
    SVMX__TRY(pattern == 0 ? svmx__directory_inspect(directory, range) : SVMX_OK);
    SVMX__EACH_SEGMENT(segment, map, range) {
        const bool same = segment->uniform && segment->pattern == pattern;
        if (same && !segment->epoch.members)
            continue;
        /* The holders of an epoch have the values that it started from. */
        svmx__segment_give(map, segment, same ? segment->holders : 0);
        segment->uniform = true;
        segment->pattern = pattern;
    }
    svmx__segments_tidy(map, range);
    return SVMX_OK;
}
