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
    return SVMX_OK;
}

void svmx__segments_clear(svmx__segments *map) {
    for (svmx__segment *segment = svmx__segments_find(map, 0), *next; segment; segment = next) {
        next = segment->next;
        destroy(map, segment);
    }
    *map = (svmx__segments){0};
}

svmx__segment *svmx__segments_find(const svmx__segments *map, size_t offset) {
    return (svmx__segment *)svmx__tree_overlap(&map->tree, (svmx__range){offset, SIZE_MAX});
}

svmx_status svmx__segments_split(svmx__segments *map, size_t offset) {
    svmx__segment *left = svmx__segments_find(map, offset);
    if (!left || left->range.begin == offset)
        return SVMX_OK;
    svmx__segment *right = malloc(segment_size(map));
    if (!right)
        return SVMX__NO_MEMORY();
    memcpy(right, left, segment_size(map));
    if (svmx__hazard_clone(&right->host, &left->host) != SVMX_OK) {
        free(right);
        return SVMX_ERROR_HOST_MEMORY;
    }
    for (unsigned place = 1; place < map->places; place++)
        svmx__task_retain(right->copies[place].writer);
    svmx__tree_insert(&map->tree, &right->node, (svmx__range){offset, left->range.end});
    svmx__node_mark(&right->node, left->node.marked);
    svmx__node_set_end(&left->node, offset);
    left->next = right;
    return SVMX_OK;
}

void svmx__segment_forget(const svmx__segments *map, svmx__segment *segment, svmx__places keep) {
    for (unsigned place = 1; place < map->places; place++) {
        if (!(keep & SVMX__AT(place))) {
            svmx__task_release(segment->copies[place].writer);
            segment->copies[place] = (struct svmx__copy){0};
        }
    }
}

void svmx__segment_own(const svmx__segments *map, svmx__segment *segment, unsigned place) {
    segment->holders = SVMX__AT(place);
    segment->epoch = (svmx__epoch){0};
    segment->uniform = segment->host_may_hold = segment->unused = false;
    svmx__segment_forget(map, segment, SVMX__AT(place));
}

void svmx__segment_record_write(svmx__segment *segment, svmx__site site, svmx__task *task) {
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
        epoch->host_merged &= !host->failure;
    }
    svmx__places failed = 0;
    for (unsigned place = 0; place < map->places; place++) {
        svmx__task **writer = place == SVMX__HOST ? &segment->host.writer : &segment->copies[place].writer;
        if (!*writer || !svmx__task_done(*writer))
            continue;
        if ((*writer)->failure && ((segment->holders | epoch->members) & SVMX__AT(place)))
            failed |= SVMX__AT(place);
        else
            svmx__task_assign(writer, NULL);
    }
    /* A member's twin stays, for the merge that will report the failure. */
    const svmx__places lost = failed & ~(epoch->members | (epoch->members & SVMX__ALL_DATA) << 1);
    if (lost && (segment->uniform || (segment->holders & ~failed))) {
        segment->holders &= ~lost;
        svmx__segment_forget(map, segment, ~lost);
    }
}

bool svmx__epoch_equal(const svmx__epoch *a, const svmx__epoch *b) {
    return svmx__rule_equal(&a->rule, &b->rule) && a->members == b->members && a->untracked == b->untracked &&
           a->leases == b->leases && a->closed == b->closed && a->host_merged == b->host_merged;
}

static bool same_state(const svmx__segments *map, svmx__segment *a, svmx__segment *b) {
    if (a->holders != b->holders || !svmx__epoch_equal(&a->epoch, &b->epoch) || a->uniform != b->uniform ||
        (a->uniform && a->pattern != b->pattern) || a->host_may_hold != b->host_may_hold ||
        a->unused != b->unused || a->host.writer != b->host.writer ||
        memcmp(a->copies, b->copies, map->places * sizeof *a->copies) != 0)
        return false;
    if (!svmx__rule_equal(&a->round.rule, &b->round.rule) || a->round.sharers != b->round.sharers ||
        a->round.devices != b->round.devices ||
        (!a->epoch.closed &&
         (a->epoch.spans_rounds != b->epoch.spans_rounds || a->epoch.devices != b->epoch.devices)))
        return false;
    svmx__hazard_prune(&a->host);
    svmx__hazard_prune(&b->host);
    return a->host.count == b->host.count &&
           (a->host.count == 0 ||
            memcmp(a->host.users, b->host.users, a->host.count * sizeof(svmx__task *)) == 0);
}

void svmx__segments_tidy(svmx__segments *map, svmx__range range) {
    svmx__segment *left = svmx__segments_find(map, range.begin - (range.begin > 0));
    svmx__segment_settle(map, left);
    for (svmx__segment *right; (right = left->next) && right->range.begin <= range.end;) {
        svmx__segment_settle(map, right);
        if (!same_state(map, left, right)) {
            left = right;
            continue;
        }
        left->follows = (unsigned)svmx__max(left->follows, right->follows);
        left->next = right->next;
        svmx__node_mark(&left->node, left->node.marked || right->node.marked);
        svmx__tree_remove(&map->tree, &right->node);
        svmx__node_set_end(&left->node, right->range.end);
        destroy(map, right);
    }
}

void svmx__segments_tidy_marked(svmx__segments *map) {
    for (const svmx__segment *segment = svmx__segments_marked(map, 0); segment;) {
        svmx__range run = segment->range;
        for (; segment && segment->node.marked; segment = segment->next)
            run.end = segment->range.end;
        svmx__segments_tidy(map, run);
        segment = svmx__segments_marked(map, run.end);
    }
}
