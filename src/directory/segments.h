/*
 * The map under the directory: a buffer as segments, each a box of bytes in one state.
 *
 *   place   the host, a device's data, or a device's twin
 *   store   the device memory in which a place keeps a segment
 *   holder  a place that has a segment's current bytes
 *   epoch   a time in which several devices update the same bytes, each in its own copy. A merge ends it.
 *           Until then, the holders have the values that it started from
 *   member  a place that has changes of its own in an epoch
 *   twin    a device's untouched copy of those starting values. The merge compares the two to find the
 * changes
 */
#ifndef SVMX_DIRECTORY_SEGMENTS_H
#define SVMX_DIRECTORY_SEGMENTS_H

#include "base/box.h"
#include "base/tree.h"
#include "directory/rule.h"
#include "schedule/hazard.h"

/* A set of places is a mask. */
typedef uint64_t svmx__places;
#define SVMX__HOST 0U
#define SVMX__DATA(device) (1U + 2U * (device))
#define SVMX__TWIN(device) (2U + 2U * (device))
#define SVMX__DEVICE_OF(place) (((place)-1U) / 2U)
#define SVMX__AT(place) ((svmx__places)1 << (place))
#define SVMX__ALL_DATA ((svmx__places)0x2aaaaaaaaaaaaaaaU)

/* One end of a copy. */
typedef struct svmx__location {
    unsigned place;
    void *store;
} svmx__location;

/* Which launches share a round. Any other value is the number of one split launch or stream, or with
 * SVMX__USERS_ROUND, one that the user gave. */
#define SVMX__ONE_EACH ((uint64_t)0) /* one launch of each device */
#define SVMX__UNORDERED UINT64_MAX   /* any number, by the user's promise */
#define SVMX__USERS_ROUND ((uint64_t)1 << 63)

/*
 * The latest launches that may be unordered. Only the program's calls decide that, so unlike an epoch, a
 * round outlasts a merge that memory or a neighbour has forced.
 */
typedef struct svmx__round {
    svmx__rule rule; /* of no element outside a round */
    uint64_t sharers;
    uint32_t devices; /* that have had their one launch */
} svmx__round;

static inline bool svmx__round_equal(const svmx__round *a, const svmx__round *b) {
    return svmx__rule_equal(&a->rule, &b->rule) && a->sharers == b->sharers && a->devices == b->devices;
}

typedef struct svmx__epoch {
    svmx__rule rule;        /* of no element outside an epoch */
    svmx__places members;   /* have changes of their own. Just the host, if devices update it in place */
    svmx__places untracked; /* members whose changes only a full scan finds */
    svmx__places results;   /* have been given what the epoch comes to, though it is not over */
    size_t small;      /* a merge of at most this many bytes is small: it takes them whole, with no scan */
    bool spans_rounds; /* so no other device may join it, and miss the earlier */
    uint32_t devices;  /* that have a launch in it */
    int leases;        /* open update leases, which keep it from ending */
    bool closed;       /* nobody may join any more */
} svmx__epoch;

typedef struct svmx__segment {
    union {
        svmx__node node;   /* marked if the next sync must look at it */
        svmx__range range; /* the box's span */
    };
    svmx_box box;
    svmx__places holders; /* empty only if `uniform` */
    svmx__places readers; /* a hint: those that lack it, and are about to ask */
    svmx__epoch epoch;
    svmx__round round;
    uint64_t pattern; /* if `uniform`, that data is this, repeated from the buffer's first byte */
    bool uniform;
    bool unused;        /* since it was allocated, so it is uniform only if the user has not written to it */
    bool host_may_hold; /* the host is a holder if its writer, a merge, ends with `outcome` set */
    unsigned follows;   /* how many more merges the host follows, if they are cheap */
    svmx__hazard host;
    /* For each place but the host. Device memory is ordered by whole objects, so no users are kept. */
    struct svmx__copy {
        svmx__task *writer;
        void *store; /* opaque here */
    } copies[];
} svmx__segment;

typedef struct svmx__segments {
    svmx__tree tree; /* each byte is in one box, though their spans may overlap */
    unsigned places;
} svmx__segments;

/* One segment of `size` bytes that no place holds. */
svmx_status svmx__segments_init(svmx__segments *map, size_t size, unsigned devices);
void svmx__segments_clear(svmx__segments *map);

/* The first segment that has a byte of a box, in the order of their offsets, or the next after `after`. */
static inline svmx__segment *svmx__segments_next(const svmx__segments *map, const svmx__segment *after,
                                                 svmx_box box) {
    const svmx__range span = svmx__box_span(box);
    const svmx__node *node = after ? &after->node : NULL;
    svmx__segment *found;
    do {
        found = (svmx__segment *)(node ? svmx__node_next_overlap(node, span)
                                       : svmx__tree_overlap(&map->tree, span));
        node = (svmx__node *)found;
    } while (found && (box.rows | found->box.rows) > 1 && !svmx__box_overlap(found->box, box));
    return found;
}

/* The segment that holds `offset`; NULL for the buffer's end. */
static inline svmx__segment *svmx__segments_find(const svmx__segments *map, size_t offset) {
    return svmx__segments_next(map, NULL, svmx__box_of((svmx__range){offset, offset + 1}));
}

/* The next in the order of offsets, or NULL. */
static inline svmx__segment *svmx__segment_after(const svmx__segment *segment) {
    return (svmx__segment *)svmx__node_next(&segment->node);
}

/* The first marked segment that begins at or after `offset`, or NULL. */
static inline svmx__segment *svmx__segments_marked(const svmx__segments *map, size_t offset) {
    return (svmx__segment *)svmx__tree_marked(&map->tree, offset);
}

/* Cuts a segment into ones that lie inside a box or outside it. The first of them stays in `segment`. */
svmx_status svmx__segment_cut(svmx__segments *map, svmx__segment *segment, svmx_box box);
/* Likewise for all that the box meets. */
svmx_status svmx__segments_cut(svmx__segments *map, svmx_box box);
/* Makes one segment of those that make up a box, in the state of `first`, which has the box's first byte. */
void svmx__segments_unite(svmx__segments *map, svmx__segment *first, svmx_box box);

/* Takes note of ended tasks in a range, and joins neighbours that then have one state. */
void svmx__segments_tidy(svmx__segments *map, svmx__range range);
void svmx__segments_tidy_marked(svmx__segments *map);

/* Takes note of ended tasks. A copy that failed is dropped, unless there is no other. */
void svmx__segment_settle(const svmx__segments *map, svmx__segment *segment);

/* Forgets the device copies outside `keep`. */
void svmx__segment_forget(const svmx__segments *map, svmx__segment *segment, svmx__places keep);

/* Ends any epoch, and makes these the only holders. */
void svmx__segment_give(const svmx__segments *map, svmx__segment *segment, svmx__places holders);

static inline void svmx__segment_own(const svmx__segments *map, svmx__segment *segment, unsigned place) {
    svmx__segment_give(map, segment, SVMX__AT(place));
}

void svmx__segment_record_write(svmx__segment *segment, svmx__location site, svmx__task *task);

/* Whether one merge can serve both. */
bool svmx__epoch_equal(const svmx__epoch *a, const svmx__epoch *b);

static inline svmx__task *svmx__segment_writer(const svmx__segment *segment, unsigned place) {
    return place == SVMX__HOST ? segment->host.writer : segment->copies[place].writer;
}

/* Whether a place has data of any kind: current, starting values, a member's own, or an epoch's result. */
static inline bool svmx__segment_has(const svmx__segment *segment, unsigned place) {
    return (segment->holders | segment->epoch.members | segment->epoch.results) & SVMX__AT(place);
}

static inline bool svmx__several(svmx__places places) {
    return places & (places - 1);
}

/* The places that have an epoch's result. A device that is its only member has it without a merge. */
static inline svmx__places svmx__epoch_results(const svmx__epoch *epoch) {
    return epoch->results | (svmx__several(epoch->members) ? 0 : epoch->members & SVMX__ALL_DATA);
}

static inline bool svmx__segment_arrived(const svmx__segment *segment, svmx__location site) {
    return svmx__segment_has(segment, site.place) && segment->copies[site.place].store == site.store;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that they declare */

/* Visits the segments that have a byte of a box. The body may cut the one that it is given, and later ones.
 */
#define SVMX__EACH_IN(segment, map, box) \
    for (svmx__segment *segment = NULL; (segment = svmx__segments_next(map, segment, box));)
/* Likewise for a range. */
#define SVMX__EACH_SEGMENT(segment, map, over) SVMX__EACH_IN(segment, map, svmx__box_of(over))
/* Visits the marked segments. */
#define SVMX__EACH_MARKED(segment, map)                                   \
    for (svmx__segment *segment = svmx__segments_marked(map, 0); segment; \
         segment = svmx__segments_marked(map, segment->range.begin + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
