/*
 * An epoch lasts one round: one launch of each device, or one split launch or stream. A launch that is not of
 * that round ends it, and so sees all of it.
 */
#include "directory/directory.h"

static const svmx__places host = SVMX__AT(SVMX__HOST);
static const svmx_box everything = {0, SIZE_MAX, 1, 0, 1, 0};

static bool in_place(const svmx__segment *segment) {
    return segment->epoch.members == host;
}

static uint32_t device_bit(const svmx__request *request) {
    return (uint32_t)1 << request->device % 32;
}

static bool in_round(const svmx__segment *segment, const svmx__request *request) {
    const svmx__round *round = &segment->round;
    return svmx__rule_equal(&round->rule, &request->rule) && round->sharers == request->round &&
           !(round->devices & device_bit(request));
}

/* Whether a launch need see nothing of the segment's epoch. */
static bool beside_epoch(const svmx__segment *segment, const svmx__request *request) {
    return in_round(segment, request) && !segment->epoch.spans_rounds;
}

/*
 * A device that is alone in an epoch sees all of it already, and saves a new twin by going on in it. Other
 * devices then come after all of its launches, which only stores and the user's merges could tell.
 */
static bool goes_on_alone(const svmx__segment *segment, const svmx__request *request) {
    return segment->epoch.devices == device_bit(request) && !in_place(segment) && !request->leases &&
           (request->only_device || svmx__rule_commutes(&request->rule));
}

/*
 * Likewise after its own read has closed the epoch, as in the middle of a share. Another part that shares
 * these bytes would have to wait, but it has ended the epoch before any part is launched.
 */
static bool reopens(const svmx__segment *segment, const svmx__request *request) {
    return request->announced && request->place != SVMX__HOST &&
           segment->epoch.members == SVMX__AT(request->place) && !segment->epoch.results &&
           !request->leases && svmx__rule_commutes(&request->rule);
}

bool svmx__epoch_admits(const svmx__segment *segment, const svmx__request *request) {
    const svmx__epoch *epoch = &segment->epoch;
    const size_t element = request->rule.element;
    return request->mode == SVMX__UPDATE && svmx__rule_equal(&epoch->rule, &request->rule) &&
           in_place(segment) == (request->place == SVMX__HOST) &&
           (in_place(segment) || segment->range.begin % element == request->range.begin % element) &&
           (epoch->closed
                ? reopens(segment, request)
                : beside_epoch(segment, request) || epoch->leases || goes_on_alone(segment, request));
}

void svmx__epoch_enter(svmx__segment *segment, const svmx__request *request) {
    svmx__epoch *epoch = &segment->epoch;
    if (epoch->leases && request->resumes)
        return;
    if (epoch->closed) {
        epoch->closed = false;
        epoch->spans_rounds = true;
        epoch->devices = device_bit(request);
    }
    if (!in_round(segment, request)) {
        segment->round = (svmx__round){request->rule, request->round};
        epoch->spans_rounds |= __builtin_popcount(epoch->devices) > epoch->leases;
    }
    segment->round.devices |= request->round == SVMX__ONE_EACH ? device_bit(request) : 0;
    epoch->devices |= device_bit(request);
}

/* Leases hold an epoch open, so a launch of the next round may join it only if it then misses no other. */
static svmx_status check_leases(const svmx__segment *segment, const svmx__request *request) {
    const svmx__epoch *epoch = &segment->epoch;
    if (!epoch->leases || request->round == SVMX__UNORDERED || beside_epoch(segment, request) ||
        __builtin_popcount(epoch->devices & ~device_bit(request)) <= epoch->leases)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_BUSY,
                      "the update must see other devices' launches at offset %zu, but an open update lease "
                      "keeps those from being merged; release it first, or use svmx_unordered()",
                      segment->range.begin);
}

/* Whether a request finds the epoch's result where it looks, with no merge. */
static bool has_result(const svmx__segment *segment, const svmx__request *request) {
    const svmx__places self = SVMX__AT(request->place);
    /* Another store might not keep a member's elements aligned for the merge that may follow. */
    return (svmx__epoch_results(&segment->epoch) & self) &&
           (!(segment->epoch.members & self) || segment->copies[request->place].store == request->store);
}

static bool in_the_way(const svmx__segment *segment, const svmx__request *request) {
    if (!segment->epoch.members || svmx__epoch_admits(segment, request))
        return false;
    /* A new epoch on a device starts from holders. */
    return (request->mode == SVMX__UPDATE && request->place != SVMX__HOST) || !has_result(segment, request);
}

svmx_status svmx__epoch_end(svmx__directory *directory, const svmx__request *request) {
    svmx__segments *map = &directory->map;
    SVMX__EACH_ASKED(segment, map, request) {
        SVMX__TRY(check_leases(segment, request));
        while (in_the_way(segment, request))
            SVMX__TRY(svmx__epoch_advance(directory, segment, box, request));
        if (segment->epoch.members && !svmx__epoch_admits(segment, request))
            segment->epoch.closed = true;
    }
    return SVMX_OK;
}

svmx_status svmx__epoch_audit(svmx__directory *directory, svmx_box box) {
    SVMX__EACH_IN(segment, &directory->map, box) {
        const svmx__epoch *epoch = &segment->epoch;
        if (epoch->rule.op == SVMX_STORE && !svmx__epoch_results(epoch) && !in_place(segment))
            SVMX__TRY(svmx__epoch_resolve(directory, segment, box, "a search for conflicts"));
    }
    return SVMX_OK;
}

/* What the host has read of a filled range is left as it is, since a fill usually comes next. */
static svmx_status close_epoch(svmx__directory *directory, svmx__segment *segment, svmx_box within,
                               const char *reason) {
    svmx__epoch *epoch = &segment->epoch;
    if (!epoch->leases)
        segment->round = (svmx__round){0};
    if (!epoch->members || epoch->leases || (segment->uniform && (epoch->results & host)))
        return SVMX_OK;
    if (in_place(segment) || svmx__several(svmx__epoch_receivers(segment) & SVMX__ALL_DATA))
        return svmx__epoch_resolve(directory, segment, within, reason);
    epoch->closed = true;
    return SVMX_OK;
}

svmx_status svmx__directory_sync(svmx__directory *directory) {
    svmx__assert_locked(directory->scheduler);
    svmx__segments *map = &directory->map;
    svmx__segments_tidy_marked(map);
    SVMX__EACH_MARKED(segment, map) {
        SVMX__TRY(close_epoch(directory, segment, everything, "sync"));
    }
    return SVMX_OK;
}

svmx_status svmx__directory_close(svmx__directory *directory, svmx__range range, const char *reason) {
    SVMX__TRY(svmx__epoch_cut(directory, svmx__box_of(range)));
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        SVMX__TRY(close_epoch(directory, segment, svmx__box_of(range), reason));
    }
    return SVMX_OK;
}

bool svmx__directory_drop_merge(svmx__directory *directory, const svmx_merge *custom) {
    svmx__assert_locked(directory->scheduler);
    const svmx__range all = {0, SIZE_MAX};
    bool left = false;
    svmx__segments_tidy(&directory->map, all);
    SVMX__EACH_SEGMENT(segment, &directory->map, all) {
        if (segment->epoch.rule.custom == custom && !segment->epoch.leases)
            (void)svmx__epoch_resolve(directory, segment, everything, "its merge is released");
        left |= segment->epoch.rule.custom == custom;
    }
    return left;
}
