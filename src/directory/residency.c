/* What the directory says each place holds: from the start, and as a place gives it up. */
#include "directory/directory.h"

svmx_status svmx__directory_init(svmx__directory *directory, size_t size, unsigned devices, bool fresh) {
    SVMX__TRY(svmx__segments_init(&directory->map, size, devices));
    svmx__segment *whole = svmx__segments_find(&directory->map, 0);
    whole->uniform = whole->unused = fresh;
    whole->follows = 1;
    whole->holders = SVMX__AT(SVMX__HOST);
    return SVMX_OK;
}

svmx_status svmx__directory_inspect(svmx__directory *directory, svmx__range range) {
    svmx__assert_locked(directory->scheduler);
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        if (!segment->unused)
            continue;
        SVMX__TRY(svmx__segment_cut(&directory->map, segment, svmx__box_of(range)));
        if (svmx__covers(range, segment->range)) {
            segment->uniform = directory->mover->is_zero(directory, segment->range);
            segment->unused = false;
        }
    }
    return SVMX_OK;
}

bool svmx__directory_compact(svmx__directory *directory) {
    svmx__assert_locked(directory->scheduler);
    enum { MANY = 16, SMALL = 65536 };
    svmx__segments *map = &directory->map;
    SVMX__EACH_MARKED(segment, map) {
        svmx__segment_settle(map, segment);
        const svmx__places twins = (segment->holders & SVMX__ALL_DATA) << 1;
        if (map->tree.count > MANY && !segment->epoch.members && svmx__box_bytes(segment->box) < SMALL) {
            segment->holders &= ~twins;
            svmx__segment_forget(map, segment, ~twins);
        }
    }
    svmx__segments_tidy_marked(map);
    SVMX__EACH_MARKED(segment, map) {
        svmx__hazard_prune(&segment->host);
        svmx__node_mark(&segment->node,
                        segment->round.rule.element || (segment->epoch.members && !segment->epoch.closed));
    }
    return svmx__segments_marked(map, 0) != NULL;
}

static svmx__residency residency(const svmx__segment *segment, svmx__location site) {
    assert(site.place != SVMX__HOST && site.place < 2 * SVMX_MAX_DEVICES + 1);
    const unsigned device = SVMX__DEVICE_OF(site.place);
    const svmx__places own = SVMX__AT(SVMX__DATA(device)) | SVMX__AT(SVMX__TWIN(device));
    if (!svmx__segment_arrived(segment, site))
        return SVMX__EMPTY;
    if (segment->epoch.members & own)
        return segment->epoch.leases ? SVMX__STUCK : SVMX__DIRTY;
    /* A twin can lean on its device's data, but not the reverse, since the two are evicted one after the
     * other. */
    const svmx__places going = site.place == SVMX__TWIN(device) ? SVMX__AT(site.place) : own;
    return segment->uniform || (segment->holders & ~going) ? SVMX__CLEAN : SVMX__DIRTY;
}

svmx__residency svmx__directory_residency(svmx__directory *directory, svmx__range range,
                                          svmx__location site) {
    svmx__assert_locked(directory->scheduler);
    svmx__residency worst = SVMX__EMPTY;
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        const svmx__residency here = residency(segment, site);
        worst = here > worst ? here : worst;
    }
    return worst;
}

/* Whether a device copy outlasts the eviction of `site`, and has really been made. */
static bool safe_elsewhere(const svmx__segments *map, const svmx__segment *segment, svmx__location site) {
    if (residency(segment, site) != SVMX__CLEAN)
        return false;
    if (segment->uniform || segment->epoch.members || (segment->holders & SVMX__AT(SVMX__HOST)))
        return true;
    for (unsigned place = 1; place < map->places; place++) {
        const svmx__task *writer = segment->copies[place].writer;
        if (place != site.place && (segment->holders & SVMX__AT(place)) && !svmx__task_failed(writer))
            return true;
    }
    return svmx__task_failed(segment->copies[site.place].writer);
}

svmx_status svmx__directory_evict(svmx__directory *directory, svmx__range range, svmx__location site) {
    svmx__segments *map = &directory->map;
    const svmx__places member = SVMX__AT(SVMX__DATA(SVMX__DEVICE_OF(site.place)));
    const svmx_box box = svmx__box_of(range);
    SVMX__TRY(svmx__epoch_cut(directory, box));
    SVMX__EACH_SEGMENT(segment, map, range) {
        if (svmx__segment_arrived(segment, site) && (segment->epoch.results & SVMX__AT(SVMX__HOST)))
            svmx__segment_own(map, segment, SVMX__HOST);
        /* Several members would be merged again, and report their conflicts again, if the result went. */
        while (svmx__segment_arrived(segment, site) &&
               ((segment->epoch.members & member) ||
                (svmx__several(segment->epoch.members) && (segment->epoch.results & SVMX__AT(site.place)))))
            SVMX__TRY(svmx__epoch_resolve(directory, segment, box, "eviction"));
    }
    SVMX__EACH_SEGMENT(segment, map, range) {
        if (!svmx__segment_arrived(segment, site))
            continue;
        if (!safe_elsewhere(map, segment, site) && !svmx__segment_has(segment, SVMX__HOST))
            SVMX__TRY(svmx__directory_bring(directory, segment, segment->box,
                                            (svmx__location){SVMX__HOST, NULL}, false, "eviction"));
        segment->holders &= ~SVMX__AT(site.place);
        segment->epoch.results &= ~SVMX__AT(site.place);
        svmx__segment_forget(map, segment, ~SVMX__AT(site.place));
    }
    return SVMX_OK;
}

svmx_status svmx__directory_move(svmx__directory *directory, svmx__range range, svmx__location from,
                                 void *store) {
    svmx__assert_locked(directory->scheduler);
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        svmx__segment_settle(&directory->map, segment);
        if (svmx__segment_arrived(segment, from) && svmx__covers(range, segment->range) &&
            !segment->epoch.members)
            SVMX__TRY(svmx__directory_bring(directory, segment, segment->box,
                                            (svmx__location){from.place, store}, false,
                                            "a newer replica takes it"));
    }
    return SVMX_OK;
}

size_t svmx__directory_stored(svmx__directory *directory, svmx__range range, svmx__location site) {
    svmx__assert_locked(directory->scheduler);
    size_t bytes = 0;
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        bytes += svmx__segment_arrived(segment, site) ? svmx__box_bytes(segment->box) : 0;
    }
    return bytes;
}

bool svmx__directory_has_stores(svmx__directory *directory, svmx__range range) {
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        if (segment->epoch.members && !svmx__rule_commutes(&segment->epoch.rule))
            return true;
    }
    return false;
}

size_t svmx__directory_held_in(svmx__directory *directory, svmx_box box, unsigned place) {
    svmx__assert_locked(directory->scheduler);
    size_t bytes = 0;
    SVMX__EACH_IN(segment, &directory->map, box) {
        svmx__segment_settle(&directory->map, segment);
        if (svmx__segment_has(segment, place))
            bytes += svmx__box_common(segment->box, box);
    }
    return bytes;
}

void svmx__directory_pending(svmx__directory *directory, svmx__range range, svmx__deps *deps) {
    svmx__assert_locked(directory->scheduler);
    SVMX__EACH_SEGMENT(segment, &directory->map, range) {
        svmx__segment_settle(&directory->map, segment);
        svmx__hazard_order(&segment->host, true, deps);
        for (unsigned place = 0; place < directory->map.places; place++)
            if (svmx__segment_has(segment, place))
                svmx__deps_need(deps, svmx__segment_writer(segment, place));
        if (segment->epoch.members == SVMX__AT(SVMX__HOST))
            for (size_t user = 0; user < segment->host.count; user++)
                svmx__deps_need(deps, segment->host.users[user]);
    }
}
