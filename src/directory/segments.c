#include "directory/segments.h"

#include <stdlib.h>

static size_t segment_size(const svmx__segments *map) {
    return sizeof(svmx__segment) + map->places * sizeof(struct svmx__copy);
}

static void destroy(const svmx__segments *map, svmx__segment *segment) {
    svmx__segment_forget(map, segment, 0);
    svmx__hazard_clear(&segment->host);
    free(segment);
}

svmx_status svmx__segments_init(svmx__segments *map, size_t size, unsigned devices) {
    *map = (svmx__segments){.places = 1 + 2 * devices};
    svmx__segment *whole = calloc(1, segment_size(map));
    if (!whole)
        return SVMX__NO_MEMORY();
    svmx__tree_insert(&map->tree, &whole->node, (svmx__range){0, size});
    whole->box = svmx__box_of(whole->range);
    return SVMX_OK;
}

static void discard(svmx__segments *map, svmx__segment *segment) {
    svmx__tree_remove(&map->tree, &segment->node);
    destroy(map, segment);
}

void svmx__segments_clear(svmx__segments *map) {
    SVMX__EACH_NODE(node, &map->tree) {
        discard(map, (svmx__segment *)node);
    }
    *map = (svmx__segments){0};
}

/* The box starts where the segment does. */
static void reshape(svmx__segment *segment, svmx_box box) {
    segment->box = box;
    svmx__node_set_end(&segment->node, svmx__box_span(box).end);
}

/* The pieces of a segment wait in a chain, so that a cut that fails changes nothing. */
typedef struct cutting {
    const svmx__segments *map;
    const svmx__segment *whole;
    svmx_box first;
    svmx__node *chain;
} cutting;

static bool add_piece(void *user, svmx_box box, bool inside) {
    cutting *job = user;
    (void)inside;
    if (box.offset == job->whole->box.offset) {
        job->first = box;
        return true;
    }
    svmx__segment *piece = malloc(segment_size(job->map));
    if (!piece)
        return false;
    memcpy(piece, job->whole, segment_size(job->map));
    if (svmx__hazard_clone(&piece->host, &job->whole->host) != SVMX_OK) {
        free(piece);
        return false;
    }
    for (unsigned place = 1; place < job->map->places; place++)
        svmx__task_retain(piece->copies[place].writer);
    piece->box = box;
    piece->node.parent = job->chain;
    job->chain = &piece->node;
    return true;
}

svmx_status svmx__segment_cut(svmx__segments *map, svmx__segment *segment, svmx_box box) {
    if (svmx__box_covers(box, segment->box))
        return SVMX_OK;
    cutting job = {map, segment};
    const bool made = svmx__box_cut(segment->box, box, add_piece, &job);
    if (made)
        reshape(segment, job.first);
    while (job.chain) {
        svmx__segment *piece = (svmx__segment *)job.chain;
        job.chain = piece->node.parent;
        if (made) {
            svmx__tree_insert(&map->tree, &piece->node, svmx__box_span(piece->box));
            svmx__node_mark(&piece->node, segment->node.marked);
        } else {
            destroy(map, piece);
        }
    }
    return made ? SVMX_OK : SVMX__NO_MEMORY();
}

svmx_status svmx__segments_cut(svmx__segments *map, svmx_box box) {
    SVMX__EACH_IN(segment, map, box) {
        SVMX__TRY(svmx__segment_cut(map, segment, box));
    }
    return SVMX_OK;
}

static void absorb(svmx__segments *map, svmx__segment *segment, svmx__segment *other) {
    segment->follows = (unsigned)svmx__max(segment->follows, other->follows);
    segment->readers |= other->readers;
    svmx__node_mark(&segment->node, segment->node.marked || other->node.marked);
    discard(map, other);
}

void svmx__segments_unite(svmx__segments *map, svmx__segment *first, svmx_box box) {
    for (svmx__segment *other = svmx__segments_next(map, first, box), *next; other; other = next) {
        next = svmx__segments_next(map, other, box);
        absorb(map, first, other);
    }
    reshape(first, box);
}

void svmx__segment_forget(const svmx__segments *map, svmx__segment *segment, svmx__places keep) {
    for (unsigned place = 1; place < map->places; place++) {
        if (!(keep & SVMX__AT(place))) {
            svmx__task_release(segment->copies[place].writer);
            segment->copies[place] = (struct svmx__copy){0};
        }
    }
}

void svmx__segment_give(const svmx__segments *map, svmx__segment *segment, svmx__places holders) {
    segment->holders = holders;
    segment->readers = 0;
    segment->epoch = (svmx__epoch){0};
    segment->uniform = segment->host_may_hold = segment->unused = false;
    svmx__segment_forget(map, segment, holders);
}

void svmx__segment_record_write(svmx__segment *segment, svmx__location site, svmx__task *task) {
    if (site.place == SVMX__HOST) {
        svmx__hazard_record(&segment->host, true, task);
        segment->host_may_hold = false;
    } else {
        svmx__task_assign(&segment->copies[site.place].writer, task);
        segment->copies[site.place].store = site.store;
    }
}

void svmx__segment_settle(const svmx__segments *map, svmx__segment *segment) {
    svmx__epoch *epoch = &segment->epoch;
    svmx__task *host = segment->host.writer;
    if (host && svmx__task_done(host)) {
        if (segment->host_may_hold && host->outcome && !host->failure)
            segment->holders |= SVMX__AT(SVMX__HOST);
        segment->host_may_hold = false;
        epoch->results &= host->failure ? ~SVMX__AT(SVMX__HOST) : ~(svmx__places)0;
    }
    svmx__places failed = 0;
    for (unsigned place = 0; place < map->places; place++) {
        svmx__task **writer = place == SVMX__HOST ? &segment->host.writer : &segment->copies[place].writer;
        if (!*writer || !svmx__task_done(*writer))
            continue;
        if ((*writer)->failure && svmx__segment_has(segment, place))
            failed |= SVMX__AT(place);
        else
            svmx__task_assign(writer, NULL);
    }
    /* A member's twin stays, for the merge that will report the failure. */
    const svmx__places lost = failed & ~(epoch->members | (epoch->members & SVMX__ALL_DATA) << 1);
    if (lost && (segment->uniform || (segment->holders & ~failed))) {
        segment->holders &= ~lost;
        epoch->results &= ~lost;
        svmx__segment_forget(map, segment, ~lost);
    }
}

bool svmx__epoch_equal(const svmx__epoch *a, const svmx__epoch *b) {
    return svmx__rule_equal(&a->rule, &b->rule) && a->members == b->members && a->untracked == b->untracked &&
           a->leases == b->leases && a->closed == b->closed && a->results == b->results &&
           a->small == b->small;
}

static bool same_state(const svmx__segments *map, svmx__segment *a, svmx__segment *b) {
    if (a->holders != b->holders || !svmx__epoch_equal(&a->epoch, &b->epoch) || a->uniform != b->uniform ||
        (a->uniform && a->pattern != b->pattern) || a->host_may_hold != b->host_may_hold ||
        a->unused != b->unused || a->host.writer != b->host.writer ||
        memcmp(a->copies, b->copies, map->places * sizeof *a->copies) != 0)
        return false;
    if (!svmx__round_equal(&a->round, &b->round) ||
        (!a->epoch.closed &&
         (a->epoch.spans_rounds != b->epoch.spans_rounds || a->epoch.devices != b->epoch.devices)))
        return false;
    svmx__hazard_prune(&a->host);
    svmx__hazard_prune(&b->host);
    return a->host.count == b->host.count &&
           (a->host.count == 0 ||
            memcmp(a->host.users, b->host.users, a->host.count * sizeof(svmx__task *)) == 0);
}

static bool join(svmx__segments *map, svmx__segment *segment, svmx__segment *other) {
    svmx_box box = segment->box;
    if (!other || !svmx__box_join(&box, other->box))
        return false;
    svmx__segment_settle(map, other);
    if (!same_state(map, segment, other))
        return false;
    absorb(map, segment, other);
    reshape(segment, box);
    return true;
}

/* Tries the segments that start at the end of its first row, of its rows, and of its planes. */
static bool join_any(svmx__segments *map, svmx__segment *segment) {
    const svmx_box box = segment->box;
    return join(map, segment, svmx__segment_after(segment)) ||
           (box.rows > 1 &&
            join(map, segment, svmx__segments_find(map, box.offset + box.rows * box.pitch))) ||
           (box.planes > 1 &&
            join(map, segment, svmx__segments_find(map, box.offset + box.planes * box.plane_pitch)));
}

/* Boxes can fill a range between them, though no two of them make a box. */
static void join_interleaved(svmx__segments *map, svmx__range range) {
    svmx__segment *first = (svmx__segment *)svmx__tree_overlap(&map->tree, range);
    while (first && first->range.begin < range.end) {
        svmx__range all = first->range;
        size_t bytes = svmx__box_bytes(first->box);
        svmx__segment *next = svmx__segment_after(first);
        for (; next && same_state(map, first, next); next = svmx__segment_after(next)) {
            all.end = svmx__max(all.end, next->range.end);
            bytes += svmx__box_bytes(next->box);
            if (bytes == svmx__length(all)) {
                svmx__segments_unite(map, first, svmx__box_of(all));
                next = first;
            }
        }
        first = next;
    }
}

void svmx__segments_tidy(svmx__segments *map, svmx__range range) {
    bool interleaved = false;
    range.begin -= range.begin > 0;
    for (svmx__node *node = svmx__tree_overlap(&map->tree, range); node;
         node = svmx__node_next_overlap(node, range)) {
        svmx__segment *segment = (svmx__segment *)node;
        svmx__segment_settle(map, segment);
        while (join_any(map, segment))
            continue;
        interleaved |= !svmx__box_is_run(segment->box);
    }
    if (interleaved)
        join_interleaved(map, range);
}

void svmx__segments_tidy_marked(svmx__segments *map) {
    for (const svmx__segment *segment = svmx__segments_marked(map, 0); segment;) {
        svmx__range run = segment->range;
        for (; segment && segment->node.marked; segment = svmx__segment_after(segment))
            run.end = svmx__max(run.end, segment->range.end);
        svmx__segments_tidy(map, run);
        segment = svmx__segments_marked(map, run.end);
    }
}
