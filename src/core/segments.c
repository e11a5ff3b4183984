#include "core/segments.h"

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
    *map = (svmx__segments){.places = 1 + 2 * devices, .capacity = 1};
    map->at = malloc(sizeof(svmx__segment *));
    svmx__segment *whole = map->at ? calloc(1, segment_size(map)) : NULL;
    if (!whole)
        return SVMX__NO_MEMORY();
    whole->range.end = size;
    map->at[map->count++] = whole;
    return SVMX_OK;
}

void svmx__segments_clear(svmx__segments *map) {
    for (size_t i = 0; i < map->count; i++)
        destroy(map, map->at[i]);
    free(map->at);
    *map = (svmx__segments){0};
}

size_t svmx__segments_find(const svmx__segments *map, size_t offset) {
    size_t low = 0;
    for (size_t high = map->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (map->at[middle]->range.end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

svmx_status svmx__segments_split(svmx__segments *map, size_t offset) {
    const size_t i = svmx__segments_find(map, offset);
    if (i == map->count || map->at[i]->range.begin == offset)
        return SVMX_OK;
    if (map->count == map->capacity) {
        svmx__segment **at = realloc(map->at, 2 * map->capacity * sizeof(svmx__segment *));
        if (!at)
            return SVMX__NO_MEMORY();
        map->at = at;
        map->capacity *= 2;
    }
    svmx__segment *left = map->at[i];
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
    left->range.end = right->range.begin = offset;
    memmove(&map->at[i + 2], &map->at[i + 1], (map->count++ - i - 1) * sizeof(svmx__segment *));
    map->at[i + 1] = right;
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

void svmx__segment_settle(const svmx__segments *map, svmx__segment *segment) {
    svmx__epoch *epoch = &segment->epoch;
    svmx__task *host = segment->host.writer;
    if (host && svmx__task_done(host)) {
        if (segment->hopeful && host->outcome && !host->failure)
            segment->holders |= SVMX__AT(SVMX__HOST);
        segment->hopeful = false;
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
        (a->uniform && a->pattern != b->pattern) || a->hopeful != b->hopeful ||
        a->host.writer != b->host.writer ||
        memcmp(a->copies, b->copies, map->places * sizeof *a->copies) != 0)
        return false;
    svmx__hazard_prune(&a->host);
    svmx__hazard_prune(&b->host);
    return a->host.count == b->host.count &&
           (a->host.count == 0 ||
            memcmp(a->host.users, b->host.users, a->host.count * sizeof(svmx__task *)) == 0);
}

void svmx__segments_tidy(svmx__segments *map, svmx__range range) {
    size_t kept = svmx__segments_find(map, range.begin - (range.begin > 0));
    size_t next = kept + 1;
    svmx__segment_settle(map, map->at[kept]);
    for (; next < map->count && map->at[next]->range.begin <= range.end; next++) {
        svmx__segment *left = map->at[kept];
        svmx__segment *right = map->at[next];
        svmx__segment_settle(map, right);
        if (same_state(map, left, right)) {
            left->range.end = right->range.end;
            left->follows = (unsigned)svmx__max(left->follows, right->follows);
            destroy(map, right);
        } else {
            map->at[++kept] = right;
        }
    }
    if (++kept < next)
        memmove(&map->at[kept], &map->at[next], (map->count - next) * sizeof(svmx__segment *));
    map->count -= next - kept;
}
