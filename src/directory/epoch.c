/*
 * An epoch lasts one round: one launch of each device, or one split launch or stream. A launch that is not of
 * that round ends it, and so sees all of it.
 *
 * A merge goes no further than someone needs it to:
 *
 *   - The sole member of an epoch has the result already. The epoch closes, and is merged if another asks.
 *   - A write needs the result at its own place alone.
 *   - The host reads a fresh or filled range with a merge to itself alone, since a fill usually comes next.
 *     The epoch stays on the devices, closed, in case one of them asks.
 *     Where the host cannot merge, or would be slow, one member does it and the host downloads the result.
 *   - Otherwise every device that holds the range gets the result. So does the host, while it keeps reading
 *     and the changes are few.
 */
#include "directory/directory.h"

static const svmx__places host = SVMX__AT(SVMX__HOST);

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

bool svmx__epoch_admits(const svmx__segment *segment, const svmx__request *request) {
    const svmx__epoch *epoch = &segment->epoch;
    const size_t element = request->rule.element;
    return request->mode == SVMX__UPDATE && !epoch->closed &&
           svmx__rule_equal(&epoch->rule, &request->rule) &&
           in_place(segment) == (request->place == SVMX__HOST) &&
           (in_place(segment) || segment->range.begin % element == request->range.begin % element) &&
           (beside_epoch(segment, request) || epoch->leases || goes_on_alone(segment, request));
}

void svmx__epoch_enter(svmx__segment *segment, const svmx__request *request) {
    svmx__epoch *epoch = &segment->epoch;
    if (epoch->leases && request->resumes)
        return;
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
    if (request->place == SVMX__HOST)
        return segment->epoch.host_merged;
    /* Another store might not keep the elements aligned for the merge that may follow. */
    return segment->epoch.members == SVMX__AT(request->place) &&
           segment->copies[request->place].store == request->store;
}

/* Updates in place need no merge: one task comes to stand for them all. */
static svmx_status end_in_place(svmx__directory *directory, svmx__segment *segment) {
    svmx__task *task = segment->host.count == 1 ? segment->host.users[0] : segment->host.writer;
    if (segment->host.count > 1) {
        svmx__deps deps = {0};
        for (size_t i = 0; i < segment->host.count; i++)
            svmx__deps_need(&deps, segment->host.users[i]);
        SVMX__TRY(svmx__task_join(directory->scheduler, &deps, NULL, &task));
    }
    svmx__hazard_record(&segment->host, true, task);
    segment->epoch = (svmx__epoch){0};
    return SVMX_OK;
}

static bool merge_together(const svmx__segments *map, const svmx__segment *a, const svmx__segment *b) {
    if (!svmx__epoch_equal(&a->epoch, &b->epoch) || a->holders != b->holders || a->uniform != b->uniform ||
        (a->uniform && a->pattern != b->pattern))
        return false;
    for (unsigned place = 0; place < map->places; place++)
        if (a->copies[place].store != b->copies[place].store ||
            svmx__task_failed(svmx__segment_writer(a, place)) !=
                svmx__task_failed(svmx__segment_writer(b, place)))
            return false;
    return true;
}

static svmx__range run_from(const svmx__segments *map, const svmx__segment *first, size_t end) {
    const svmx__segment *last = first;
    while (last->range.end < end && last->next && merge_together(map, first, last->next))
        last = last->next;
    return (svmx__range){first->range.begin, last->range.end};
}

static void record_merge(const svmx__segments *map, svmx__segment *segment, const svmx__merge_order *order,
                         svmx__task *task) {
    if (order->host != SVMX__HOST_NOT)
        svmx__hazard_record(&segment->host, true, task);
    segment->host_may_hold = order->host == SVMX__HOST_IF_CHEAP;
    if (!order->receivers) {
        segment->holders &= ~host;
        segment->epoch.closed = segment->epoch.host_merged = true;
        return;
    }
    segment->holders =
        order->receivers | (order->host == SVMX__HOST_TOO || segment->epoch.host_merged ? host : 0);
    segment->epoch = (svmx__epoch){0};
    segment->uniform = false;
    segment->follows -= segment->follows > 0;
    svmx__segment_forget(map, segment, order->receivers);
    for (unsigned place = 1; place < map->places; place++)
        if (order->receivers & SVMX__AT(place))
            svmx__task_assign(&segment->copies[place].writer, task);
}

static svmx_status merge(svmx__directory *directory, svmx__merge_order order) {
    svmx__segments *map = &directory->map;
    directory->mover->trim(directory, &order);
    SVMX__TRY(svmx__segments_split(map, order.range.end));

    const svmx__places members = order.state->epoch.members;
    assert(svmx__length(order.range) % order.state->epoch.rule.element == 0);
    const svmx__places inputs = members | members << 1 | order.receivers;
    svmx__deps deps = {0};
    SVMX__EACH_SEGMENT(segment, map, order.range) {
        for (unsigned place = 1; place < map->places; place++)
            if (inputs & SVMX__AT(place))
                svmx__deps_need(&deps, segment->copies[place].writer);
        if (order.host != SVMX__HOST_NOT) {
            svmx__deps_need(&deps, segment->host.writer);
            svmx__hazard_order(&segment->host, true, &deps);
        }
    }
    svmx__task *task;
    SVMX__TRY(directory->mover->merge(directory, &order, &deps, &task));
    SVMX__EACH_SEGMENT(segment, map, order.range) {
        record_merge(map, segment, &order, task);
    }
    return SVMX_OK;
}

/* The devices that can take part in a merge, with the twins that it keeps current. */
static svmx__places all_receivers(const svmx__segment *segment) {
    const svmx__places data = segment->epoch.members | (segment->holders & SVMX__ALL_DATA);
    return data | (segment->holders & data << 1);
}

static bool host_can_merge(const svmx__directory *directory, const svmx__segment *segment) {
    return directory->host_merges && !directory->dense && !segment->epoch.rule.custom;
}

svmx_status svmx__epoch_resolve(svmx__directory *directory, svmx__segment *segment, size_t end,
                                const char *reason) {
    svmx__segments *map = &directory->map;
    const svmx__epoch *epoch = &segment->epoch;
    if (in_place(segment))
        return end_in_place(directory, segment);

    const bool host_follows = host_can_merge(directory, segment) && (segment->holders & host) &&
                              !segment->host.writer && segment->follows > 0;
    const svmx__places receivers = all_receivers(segment);
    const svmx__places data = receivers & SVMX__ALL_DATA;
    /* Alone with the range, a device only needs a new twin, and copying one is as quick as a scan. */
    if ((data & (data - 1)) == 0 && !host_follows && !epoch->host_merged &&
        (epoch->untracked || segment->uniform)) {
        svmx__segment_own(map, segment, (unsigned)__builtin_ctzll(data));
        directory->dense = false; /* nobody looked, so it may no longer be true */
        return SVMX_OK;
    }
    return merge(directory, (svmx__merge_order){run_from(map, segment, end), segment, receivers,
                                                host_follows ? SVMX__HOST_IF_CHEAP : SVMX__HOST_NOT, reason});
}

/* Takes one step towards giving a request the result of the epoch on a segment. */
static svmx_status advance(svmx__directory *directory, svmx__segment *segment, const svmx__request *request) {
    svmx__segments *map = &directory->map;
    const svmx__places self = SVMX__AT(request->place);
    const bool to_host = request->place == SVMX__HOST;
    const svmx__places members = segment->epoch.members;
    const bool has_start = (segment->holders | members) & self;
    const bool for_host_alone = to_host && (segment->uniform || request->mode != SVMX__READ);
    if (for_host_alone && !host_can_merge(directory, segment) && (members & (members - 1)))
        return merge(directory, (svmx__merge_order){run_from(map, segment, request->range.end), segment,
                                                    members & -members, SVMX__HOST_NOT, request->reason});
    if (in_place(segment) || (to_host && !host_can_merge(directory, segment)) ||
        (!has_start && !segment->uniform))
        return svmx__epoch_resolve(directory, segment, request->range.end, request->reason);

    const svmx__range run = run_from(map, segment, request->range.end);
    if (!has_start)
        return svmx__directory_bring(directory, segment, run.end,
                                     (svmx__site){request->place, request->store}, request->reason);
    if (to_host) {
        return merge(directory, (svmx__merge_order){run, segment, for_host_alone ? 0 : all_receivers(segment),
                                                    SVMX__HOST_TOO, request->reason});
    }
    if (request->mode == SVMX__WRITE)
        return merge(directory, (svmx__merge_order){run, segment, self, SVMX__HOST_NOT, request->reason});
    return svmx__epoch_resolve(directory, segment, request->range.end, request->reason);
}

static bool in_the_way(const svmx__segment *segment, const svmx__request *request) {
    if (!segment->epoch.members || svmx__epoch_admits(segment, request))
        return false;
    /* A new epoch on a device starts from holders. */
    return (request->mode == SVMX__UPDATE && request->place != SVMX__HOST) || !has_result(segment, request);
}

svmx_status svmx__epoch_end(svmx__directory *directory, const svmx__request *request) {
    svmx__segments *map = &directory->map;
    SVMX__EACH_SEGMENT(segment, map, request->range) {
        SVMX__TRY(check_leases(segment, request));
        while (in_the_way(segment, request))
            SVMX__TRY(advance(directory, segment, request));
        if (segment->epoch.members && !svmx__epoch_admits(segment, request))
            segment->epoch.closed = true;
    }
    return SVMX_OK;
}

svmx_status svmx__epoch_audit(svmx__directory *directory, svmx__range range) {
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        const svmx__epoch *epoch = &segment->epoch;
        if (epoch->rule.op == SVMX_STORE && (epoch->members & (epoch->members - 1)) && !epoch->host_merged)
            SVMX__TRY(svmx__epoch_resolve(directory, segment, range.end, "a search for conflicts"));
    }
    return SVMX_OK;
}

/* An epoch's segments are whole elements, so a border inside one needs that element merged first. */
static svmx_status cut(svmx__directory *directory, size_t offset) {
    svmx__segments *map = &directory->map;
    const svmx__segment *segment = svmx__segments_find(map, offset);
    if (!segment)
        return SVMX_OK;
    const size_t inside = segment->epoch.members & SVMX__ALL_DATA
                              ? (offset - segment->range.begin) % segment->epoch.rule.element
                              : 0;
    if (inside > 0) {
        const size_t end = offset - inside + segment->epoch.rule.element;
        SVMX__TRY(svmx__segments_split(map, offset - inside));
        SVMX__TRY(svmx__segments_split(map, end));
        SVMX__TRY(svmx__epoch_resolve(directory, svmx__segments_find(map, offset), end,
                                      "an access to part of an element"));
    }
    return svmx__segments_split(map, offset);
}

svmx_status svmx__epoch_cut(svmx__directory *directory, svmx__range range) {
    svmx__assert_locked(directory->scheduler);
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        svmx__segment_settle(&directory->map, segment);
        svmx__node_mark(&segment->node, true);
    }
    SVMX__TRY(cut(directory, range.begin));
    return cut(directory, range.end);
}

/* The element's parts differ in who holds them, so the updater becomes the only holder of them all. */
static svmx_status mend(svmx__directory *directory, svmx__range element, unsigned place) {
    svmx__segments *map = &directory->map;
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__segments_split(map, element.begin));
    SVMX__TRY(svmx__segments_split(map, element.end));
    SVMX__EACH_SEGMENT(segment, map, element) {
        svmx__deps_need(&deps, segment->copies[place].writer);
        svmx__hazard_order(&segment->host, true, &deps);
    }
    SVMX__TRY(svmx__task_join(directory->scheduler, &deps, NULL, &task));
    /* An access to any part of the element has ended its round. */
    svmx__round round = svmx__segments_find(map, element.begin)->round;
    SVMX__EACH_SEGMENT(segment, map, element) {
        if (!svmx__rule_equal(&segment->round.rule, &round.rule) || segment->round.sharers != round.sharers ||
            segment->round.devices != round.devices)
            round = (svmx__round){0};
    }
    SVMX__EACH_SEGMENT(segment, map, element) {
        svmx__segment_own(map, segment, place);
        segment->round = round;
        svmx__task_assign(&segment->copies[place].writer, task);
        svmx__hazard_record(&segment->host, true, task);
    }
    svmx__segments_tidy(map, element);
    return SVMX_OK;
}

svmx_status svmx__epoch_mend(svmx__directory *directory, const svmx__request *request) {
    const size_t size = request->rule.element;
    for (size_t at = request->range.begin; at < request->range.end;) {
        at = svmx__segments_find(&directory->map, at)->range.end;
        const size_t inside = (at - request->range.begin) % size;
        if (inside > 0) {
            at += size - inside;
            SVMX__TRY(mend(directory, (svmx__range){at - size, at}, request->place));
        }
    }
    return SVMX_OK;
}

static svmx_status close_epoch(svmx__directory *directory, svmx__segment *segment, size_t end,
                               const char *reason) {
    svmx__epoch *epoch = &segment->epoch;
    if (!epoch->leases)
        segment->round = (svmx__round){0};
    if (!epoch->members || epoch->leases || epoch->host_merged)
        return SVMX_OK;
    const svmx__places data = all_receivers(segment) & SVMX__ALL_DATA;
    if (in_place(segment) || (data & (data - 1)))
        return svmx__epoch_resolve(directory, segment, end, reason);
    epoch->closed = true;
    return SVMX_OK;
}

svmx_status svmx__directory_sync(svmx__directory *directory) {
    svmx__assert_locked(directory->scheduler);
    svmx__segments *map = &directory->map;
    svmx__segments_tidy_marked(map);
    SVMX__EACH_MARKED(segment, map) {
        SVMX__TRY(close_epoch(directory, segment, SIZE_MAX, "sync"));
    }
    return SVMX_OK;
}

svmx_status svmx__directory_close(svmx__directory *directory, svmx__range range, const char *reason) {
    SVMX__TRY(svmx__epoch_cut(directory, range));
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        SVMX__TRY(close_epoch(directory, segment, range.end, reason));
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
            (void)svmx__epoch_resolve(directory, segment, all.end, "its merge is released");
        left |= segment->epoch.rule.custom == custom;
    }
    return left;
}
