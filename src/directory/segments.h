/*
 * The interval map under the directory: a buffer as segments, each in one state.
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
typedef struct svmx__site {
    unsigned place;
    void *store;
} svmx__site;

/* Which launches share a round. Any other value is the number of one split launch or stream. */
#define SVMX__ONE_EACH ((uint64_t)0) /* one launch of each device */
#define SVMX__UNORDERED UINT64_MAX   /* any number, by the user's promise */

/*
 * The latest launches that may be unordered. Only the program's calls decide that, so unlike an epoch, a
 * round outlasts a merge that memory or a neighbour has forced.
 */
typedef struct svmx__round {
    svmx__rule rule; /* of no element outside a round */
    uint64_t sharers;
    uint32_t devices; /* that have had their one launch */
} svmx__round;

typedef struct svmx__epoch {
    svmx__rule rule;        /* of no element outside an epoch */
    svmx__places members;   /* have changes of their own. Just the host, if devices update it in place */
    svmx__places untracked; /* members whose changes only a full scan finds */
    bool spans_rounds;      /* so no other device may join it, and miss the earlier */
    uint32_t devices;       /* that have a launch in it */
    int leases;             /* open update leases, which keep it from ending */
    bool closed;            /* nobody may join any more */
    bool host_merged;       /* the host already has the result */
} svmx__epoch;

typedef struct svmx__segment {
    union {
        svmx__node node; /* marked if the next sync must look at it */
        svmx__range range;
    };
    struct svmx__segment *next;
    svmx__places holders; /* empty only if `uniform` */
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
    svmx__tree tree; /* with no gaps */
    unsigned places;
} svmx__segments;

/* One segment of `size` bytes that no place holds. */
svmx_status svmx__segments_init(svmx__segments *map, size_t size, unsigned devices);
void svmx__segments_clear(svmx__segments *map);

/* The segment that holds `offset`; NULL for the buffer's end. */
svmx__segment *svmx__segments_find(const svmx__segments *map, size_t offset);

/* The first marked segment that begins at or after `offset`, or NULL. */
static inline svmx__segment *svmx__segments_marked(const svmx__segments *map, size_t offset) {
    return (svmx__segment *)svmx__tree_marked(&map->tree, offset);
}

/* Makes `offset` a border. */
svmx_status svmx__segments_split(svmx__segments *map, size_t offset);

/* Takes note of ended tasks in a range, and joins neighbours that then have one state. */
void svmx__segments_tidy(svmx__segments *map, svmx__range range);
void svmx__segments_tidy_marked(svmx__segments *map);

/* Takes note of ended tasks. A copy that failed is dropped, unless there is no other. */
void svmx__segment_settle(const svmx__segments *map, svmx__segment *segment);

/* Forgets the device copies outside `keep`. */
void svmx__segment_forget(const svmx__segments *map, svmx__segment *segment, svmx__places keep);

/* Makes `place` the only holder. */
void svmx__segment_own(const svmx__segments *map, svmx__segment *segment, unsigned place);

void svmx__segment_record_write(svmx__segment *segment, svmx__site site, svmx__task *task);

/* Whether one merge can serve both. */
bool svmx__epoch_equal(const svmx__epoch *a, const svmx__epoch *b);

static inline svmx__task *svmx__segment_writer(const svmx__segment *segment, unsigned place) {
    return place == SVMX__HOST ? segment->host.writer : segment->copies[place].writer;
}

/* Whether a place has data of any kind: current, starting values, or a member's own. */
static inline bool svmx__segment_has(const svmx__segment *segment, unsigned place) {
    return (segment->holders | segment->epoch.members) & SVMX__AT(place) ||
           (place == SVMX__HOST && segment->epoch.host_merged);
}

static inline bool svmx__segment_arrived(const svmx__segment *segment, svmx__site site) {
    return svmx__segment_has(segment, site.place) && segment->copies[site.place].store == site.store;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that they declare */

/* Visits the segments that overlap a range. */
#define SVMX__EACH_SEGMENT(segment, map, over)                            \
    for (svmx__segment *segment = svmx__segments_find(map, (over).begin); \
         segment && segment->range.begin < (over).end; segment = segment->next)

/* Visits the marked segments. */
#define SVMX__EACH_MARKED(segment, map)                                   \
    for (svmx__segment *segment = svmx__segments_marked(map, 0); segment; \
         segment = svmx__segments_marked(map, segment->range.end))

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
