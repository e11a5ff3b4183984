/*
 * Who gets an epoch's result. A merge goes no further than someone needs it to:
 *
 *   - The sole member of an epoch has the result already. The epoch closes, and is merged if another asks.
 *   - A small merge gives the result to the host, or else to the devices that want it, and others copy
 *     that. It takes along the neighbours whose reads were announced, so that a border is one merge.
 *   - A write needs the result at its own place alone.
 *   - A read gets the result for its own bytes, as do the reads that were announced with it. The epoch stays,
 *     closed. One receiver becomes its only member, and members that did not ask go back to the starting
 *     values, so that they can catch up by the changes alone. Where they did that after the same read last
 *     time, they all get the result at once.
 *   - On cards, the announced reads of a range that began as a fill share one merge that ends the epoch. Each
 *     device gets only its own bytes, since another fill usually comes next.
 *   - A place that cannot apply changes, or would be slow at it, copies the result from a member.
 *   - An update or a sync gives the result to every device that holds the range. So does the host get it,
 *     while it keeps reading and the changes are few.
 */
#include "directory/directory.h"

static const svmx__places host = SVMX__AT(SVMX__HOST);

static svmx__places lowest(svmx__places places) {
    return places & -places;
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

/* A segment, and the like ones after it: those `within` a box, or without one, all that have readers. */
static svmx_box like_ones(const svmx__segments *map, const svmx__segment *first, const svmx_box *within) {
    svmx_box box = first->box;
    for (const svmx__segment *next = svmx__segment_after(first);
         next && svmx__box_is_run(next->box) == svmx__box_is_run(first->box) &&
         (within ? next->readers == first->readers && svmx__box_covers(*within, next->box)
                 : next->readers != 0) &&
         merge_together(map, first, next) && svmx__box_join(&box, next->box);)
        next = svmx__segment_after(next);
    return box;
}

static svmx_box merge_box(const svmx__segments *map, const svmx__segment *first, svmx_box within) {
    return like_ones(map, first, &within);
}

static void record_partial(const svmx__segments *map, svmx__segment *segment,
                           const svmx__merge_order *order) {
    svmx__epoch *epoch = &segment->epoch;
    const svmx__places keeper = lowest(order->receivers & epoch->members);
    epoch->closed = true;
    epoch->results |= order->receivers | (order->host == SVMX__HOST_TOO ? host : 0);
    segment->holders &= ~epoch->results;
    if (keeper) {
        epoch->members = epoch->untracked = keeper;
        svmx__segment_forget(map, segment, segment->holders | epoch->results);
    }
}

static void record_merge(const svmx__segments *map, svmx__segment *segment, const svmx__merge_order *order,
                         svmx__task *const *tasks) {
    const svmx__places on_host = order->host == SVMX__HOST_TOO ? host : 0;
    const svmx__places receivers = svmx__order_receivers(order, segment);
    if (order->host != SVMX__HOST_NOT)
        svmx__hazard_record(&segment->host, true, tasks[SVMX__HOST]);
    if (order->partial) {
        record_partial(map, segment, order);
    } else {
        svmx__segment_give(map, segment, receivers | on_host | segment->epoch.results);
        segment->follows -= segment->follows > 0;
    }
    segment->host_may_hold = order->host == SVMX__HOST_IF_CHEAP;
    for (unsigned place = 1; place < map->places; place++) {
        svmx__task *own = tasks[SVMX__DATA(SVMX__DEVICE_OF(place))];
        if (receivers & SVMX__AT(place))
            svmx__task_assign(&segment->copies[place].writer, own ? own : tasks[SVMX__HOST]);
    }
}

static svmx_status submit(svmx__directory *directory, const svmx__merge_order *order) {
    svmx__segments *map = &directory->map;
    const svmx__places members = order->state->epoch.members;
    const svmx__places inputs = members | members << 1 | order->receivers;
    svmx__deps deps = {0};
    svmx__task *tasks[SVMX__DATA(SVMX_MAX_DEVICES)] = {0};
    assert(svmx__box_is_aligned(order->box, order->box.offset, order->state->epoch.rule.element));
    SVMX__TRY(svmx__segments_cut(map, order->box));
    SVMX__EACH_IN(segment, map, order->box) {
        for (unsigned place = 1; place < map->places; place++)
            if (inputs & SVMX__AT(place))
                svmx__deps_need(&deps, segment->copies[place].writer);
        if (order->host != SVMX__HOST_NOT) {
            svmx__deps_need(&deps, segment->host.writer);
            svmx__hazard_order(&segment->host, true, &deps);
        }
    }
    SVMX__TRY(directory->mover->merge(directory, order, &deps, tasks));
    SVMX__EACH_IN(segment, map, order->box) {
        record_merge(map, segment, order, tasks);
    }
    return SVMX_OK;
}

static svmx_status merge(svmx__directory *directory, svmx__merge_order order) {
    directory->mover->trim(directory, &order);
    return submit(directory, &order);
}

svmx__places svmx__epoch_receivers(const svmx__segment *segment) {
    const svmx__places data = segment->epoch.members | (segment->holders & SVMX__ALL_DATA);
    return data | (segment->holders & data << 1);
}

static bool host_can_merge(const svmx__directory *directory, const svmx__segment *segment) {
    return directory->host_merges && !directory->dense && !segment->epoch.rule.custom &&
           svmx__box_is_run(segment->box);
}

static bool host_keeps_reading(const svmx__segment *segment) {
    return (segment->holders & host) && !segment->host.writer && segment->follows > 0;
}

/* Where some places keep a segment. A merge makes the segment forget those that it leaves out. */
typedef struct sites {
    svmx__location each[SVMX_MAX_DEVICES];
    size_t count;
} sites;

static void list_sites(const svmx__segment *segment, svmx__places places, sites *list) {
    for (list->count = 0; places; places &= places - 1) {
        const unsigned place = (unsigned)__builtin_ctzll(places);
        list->each[list->count++] = (svmx__location){place, segment->copies[place].store};
    }
}

/* Makes each site a holder of the segments in a box that it has nothing of. */
static svmx_status supply(svmx__directory *directory, svmx_box box, const sites *list, const char *reason) {
    for (const svmx__location *site = list->each; site < list->each + list->count; site++) {
        SVMX__EACH_IN(segment, &directory->map, box) {
            if (!svmx__segment_has(segment, site->place))
                SVMX__TRY(svmx__directory_bring(directory, segment, box, *site, false, reason));
        }
    }
    return SVMX_OK;
}

/* Ends the epoch on a small order's box, unless it is `partial`. The box may become shorter. */
static svmx_status end_small(svmx__directory *directory, svmx__merge_order *order) {
    static const sites on_host = {{{SVMX__HOST}}, 1};
    svmx__segments *map = &directory->map;
    const svmx__places results = svmx__epoch_results(&order->state->epoch);
    if (results) {
        SVMX__EACH_IN(segment, map, order->box) {
            svmx__segment_give(map, segment, results);
        }
        return SVMX_OK;
    }
    order->small = true;
    order->receivers = svmx__epoch_receivers(order->state);
    directory->mover->trim(directory, order);
    SVMX__TRY(svmx__segments_cut(map, order->box));
    SVMX__TRY(order->host == SVMX__HOST_TOO ? supply(directory, order->box, &on_host, order->reason)
                                            : SVMX_OK);
    return submit(directory, order);
}

svmx_status svmx__epoch_resolve(svmx__directory *directory, svmx__segment *segment, svmx_box within,
                                const char *reason) {
    svmx__segments *map = &directory->map;
    const svmx__epoch *epoch = &segment->epoch;
    if (epoch->members == host)
        return end_in_place(directory, segment);

    const svmx__places receivers = svmx__epoch_receivers(segment);
    const svmx__places data = receivers & SVMX__ALL_DATA;
    svmx__merge_order order = {merge_box(map, segment, within), segment, receivers, .reason = reason};
    if (svmx__box_bytes(order.box) <= epoch->small) {
        sites devices;
        list_sites(segment, data, &devices);
        order.host = host_keeps_reading(segment) ? SVMX__HOST_TOO : SVMX__HOST_NOT;
        SVMX__TRY(end_small(directory, &order));
        return supply(directory, order.box, &devices, reason);
    }
    const bool host_follows = host_can_merge(directory, segment) && host_keeps_reading(segment);

    /* Alone with the range, a device only needs a new twin, and copying one is as quick as a scan. */
    if (!svmx__several(data) && !host_follows && (epoch->untracked || segment->uniform)) {
        directory->dense &= epoch->results != 0; /* if nobody looked, it may no longer be true */
        svmx__segment_give(map, segment, data | epoch->results);
        return SVMX_OK;
    }
    order.host = host_follows ? SVMX__HOST_IF_CHEAP : SVMX__HOST_NOT;
    return merge(directory, order);
}

/* Merges for some devices alone. */
static svmx_status pull(svmx__directory *directory, svmx__segment *first, svmx_box within,
                        svmx__places receivers, const char *reason) {
    svmx__segments *map = &directory->map;
    svmx__merge_order order = {merge_box(map, first, within), first, receivers, SVMX__HOST_NOT, reason, true};
    directory->mover->trim(directory, &order);
    if (order.receivers != receivers)
        return svmx__epoch_resolve(directory, first, within, reason);

    sites members;
    list_sites(first, first->epoch.members, &members);
    SVMX__TRY(submit(directory, &order));
    return supply(directory, order.box, &members, "it did not ask");
}

static bool same_range(svmx__range a, svmx__range b) {
    return a.begin == b.begin && a.end == b.end;
}

/* Whether the devices that have not asked for a read's bytes are likely to. */
static bool others_follow(svmx__directory *directory, const svmx__segment *segment,
                          const svmx__request *request) {
    if (request->announced)
        return false;
    if (request->place != SVMX__HOST && segment->epoch.results &&
        same_range(request->range, directory->pulled) &&
        (!segment->uniform || (segment->epoch.results & ~host)))
        directory->shared = request->range;
    directory->pulled = request->range;
    return same_range(request->range, directory->shared);
}

/* For a place that gets no packs. */
static svmx_status copy_result(svmx__directory *directory, svmx__segment *segment, svmx_box box,
                               const svmx__request *request) {
    const svmx__places members = segment->epoch.members;
    if (!svmx__epoch_results(&segment->epoch))
        return pull(directory, segment, box, lowest(members) | (segment->readers & members), request->reason);
    return svmx__directory_bring(directory, segment, box, (svmx__location){request->place, request->store},
                                 true, request->reason);
}

/* A fill usually follows the host's read of a filled range, so devices get no part in that. */
static svmx_status advance_host(svmx__directory *directory, svmx__segment *segment, svmx_box box,
                                const svmx__request *request) {
    const svmx__places members = segment->epoch.members;
    const bool last = segment->uniform || request->mode != SVMX__READ;
    const bool all = !last && others_follow(directory, segment, request);
    svmx__merge_order order = {merge_box(&directory->map, segment, box), segment, .reason = request->reason};
    if (host_can_merge(directory, segment) && (segment->holders & host)) {
        order.receivers = all ? svmx__epoch_receivers(segment) : 0;
        order.host = SVMX__HOST_TOO;
        order.partial = !all;
        return merge(directory, order);
    }
    if (host_can_merge(directory, segment) && segment->uniform)
        return svmx__directory_bring(directory, segment, order.box, (svmx__location){SVMX__HOST}, false,
                                     request->reason);
    if (last && !svmx__epoch_results(&segment->epoch)) {
        order.receivers = lowest(members);
        return merge(directory, order);
    }
    if (all || !svmx__several(svmx__epoch_receivers(segment) & SVMX__ALL_DATA))
        return svmx__epoch_resolve(directory, segment, box, request->reason);
    return copy_result(directory, segment, box, request);
}

/* The part that asks first may read only the end of a border. */
static const svmx__segment *border_start(const svmx__segments *map, const svmx__segment *segment) {
    while (svmx__box_is_run(segment->box) && segment->range.begin > 0) {
        const svmx__segment *before = svmx__segments_find(map, segment->range.begin - 1);
        if (!before->readers || !svmx__box_is_run(before->box) || !merge_together(map, segment, before))
            break;
        segment = before;
    }
    return segment;
}

/* Adds the neighbours whose reads were announced too, if all of that has no more than `most` bytes. */
static void take_neighbours(const svmx__segments *map, svmx__merge_order *order, size_t most) {
    const svmx__segment *first = border_start(map, order->state);
    const svmx_box all = like_ones(map, first, NULL);
    if (svmx__box_bytes(all) <= most && svmx__box_covers(all, order->box)) {
        order->box = all;
        order->state = first;
    }
}

static svmx_status advance_small(svmx__directory *directory, const svmx__segment *segment, svmx_box box,
                                 const svmx__request *request) {
    svmx__merge_order order = {box, segment, .reason = request->reason};
    if (request->place == SVMX__HOST) {
        /* If the epoch has other starting values than the host's, it stays, and a failure loses nothing. */
        const svmx__places twins = segment->epoch.members << 1;
        order.host = SVMX__HOST_TOO;
        order.partial = segment->uniform || (segment->holders & twins) == twins;
    }
    if (request->announced && request->mode == SVMX__READ) {
        take_neighbours(&directory->map, &order, segment->epoch.small);
        order.asked = segment->uniform;
    }
    return end_small(directory, &order);
}

/* Gives some devices the result for a read, and as little as possible to the others. */
static svmx_status serve(svmx__directory *directory, svmx__segment *segment, svmx_box box,
                         svmx__places wanted, const svmx__request *request) {
    if (!directory->deals_slices || !request->announced || !segment->uniform || segment->epoch.results ||
        !svmx__rule_commutes(&segment->epoch.rule))
        return pull(directory, segment, box, wanted, request->reason);
    svmx__merge_order order = {merge_box(&directory->map, segment, box), segment,
                               svmx__epoch_receivers(segment) & SVMX__ALL_DATA, .reason = request->reason,
                               .asked = true};
    take_neighbours(&directory->map, &order, SIZE_MAX);
    return merge(directory, order);
}

svmx_status svmx__epoch_advance(svmx__directory *directory, svmx__segment *segment, svmx_box box,
                                const svmx__request *request) {
    svmx__segments *map = &directory->map;
    const svmx__places self = SVMX__AT(request->place);
    const svmx__places results = svmx__epoch_results(&segment->epoch);
    const svmx__places devices = svmx__epoch_receivers(segment) & SVMX__ALL_DATA;
    if (segment->epoch.members == host)
        return end_in_place(directory, segment);
    const svmx_box like = merge_box(map, segment, box);
    if (svmx__box_bytes(like) <= segment->epoch.small)
        return advance_small(directory, segment, like, request);
    if (request->place == SVMX__HOST)
        return advance_host(directory, segment, box, request);
    if (!svmx__segment_has(segment, request->place) && segment->uniform)
        return svmx__directory_bring(directory, segment, like,
                                     (svmx__location){request->place, request->store}, false,
                                     request->reason);

    if (request->mode == SVMX__UPDATE && segment->epoch.results && svmx__several(devices) &&
        (!segment->uniform || (segment->epoch.results & ~host)))
        directory->shared = directory->pulled;
    if (request->mode == SVMX__UPDATE || (results & self) || !svmx__several(devices) ||
        (request->mode == SVMX__READ && others_follow(directory, segment, request)))
        return svmx__epoch_resolve(directory, segment, box, request->reason);
    if (!(devices & self))
        return copy_result(directory, segment, box, request);
    if (request->mode == SVMX__WRITE)
        return merge(directory, (svmx__merge_order){like, segment, self, SVMX__HOST_NOT, request->reason});

    const svmx__places wanted = (self | segment->readers) & devices & ~results;
    return devices & ~(wanted | results) ? serve(directory, segment, box, wanted, request)
                                         : svmx__epoch_resolve(directory, segment, box, request->reason);
}
