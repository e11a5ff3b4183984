/*
 * The directory: for one buffer, which places hold each byte, and which tasks made it so. It turns an access
 * into transfers, merges and waits, which a mover carries out. It knows nothing of OpenCL.
 *
 * An access takes three steps: prepare brings the data, gather names the tasks to follow, and commit records
 * the task that makes the access. Only commit changes what the buffer means, and commit cannot fail. All
 * calls need the scheduler's lock.
 */
#ifndef SVMX_DIRECTORY_DIRECTORY_H
#define SVMX_DIRECTORY_DIRECTORY_H

#include "directory/segments.h"
#include "schedule/scheduler.h"

/* A relay goes in pieces, so that the two directions of the bus overlap. */
#define SVMX__RELAY_PIECE (32 * SVMX__MIB)

typedef enum svmx__mode {
    SVMX__READ = SVMX_READ,
    SVMX__WRITE = SVMX_WRITE,
    SVMX__OVERWRITE = SVMX_OVERWRITE,
    SVMX__UPDATE
} svmx__mode;

/* When the host's copy stands in for an update's twin. The merge is then the host's, and must be small. */
typedef enum svmx__host_twin {
    SVMX__NEVER,
    SVMX__IF_READ, /* if it is current, and the host has read it lately */
    SVMX__IF_CURRENT
} svmx__host_twin;

typedef struct svmx__request {
    svmx__range range; /* the span of its bytes */
    svmx__mode mode;
    unsigned place;  /* the host, or a device's data */
    unsigned device; /* that makes the access, or SVMX_HOST */
    void *store;     /* where on that device */
    void *twin;      /* likewise, if svmx__directory_needs_twin() */
    svmx__rule rule; /* of an update */
    uint64_t round;  /* likewise: its round's `sharers` */
    size_t small;    /* likewise: its epoch's. With SIZE_MAX, the devices need not be able to scan */
    svmx__host_twin host_twin;
    bool tracked;
    bool only_device; /* the context has no other */
    bool resumes;     /* it goes on with the launch or lease that holds its epoch open */
    int leases;       /* +1 if the update opens a lease, which holds its epoch open, and -1 if it ends one */
    bool announced;   /* so every device that is about to read these bytes is among their `readers` */
    const char *reason;
    svmx__boxes boxes; /* of `range` */
} svmx__request;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that it declares */
/* Visits the segments of each of a request's boxes, which the body knows as `box`. */
#define SVMX__EACH_ASKED(segment, map, request) \
    SVMX__EACH_BOX(box, (request)->range, (request)->boxes) SVMX__EACH_IN(segment, map, box)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef enum svmx__host_part {
    SVMX__HOST_NOT,
    SVMX__HOST_TOO,
    SVMX__HOST_IF_CHEAP /* the task's `outcome` tells whether it did */
} svmx__host_part;

typedef struct svmx__merge_order {
    svmx_box box;               /* a run, if the host takes part */
    const svmx__segment *state; /* the members, the rule, the starting values and the stores */
    svmx__places receivers;     /* devices' data and twins */
    svmx__host_part host;
    const char *reason;
    bool partial; /* the epoch stays, for those who ask later */
    bool small;   /* either the host gets the result or devices do, and the box need not be a run */
    bool direct;  /* the mover's: the devices take its bytes whole, with no packs */
    bool asked;   /* a segment's `readers` need it, and no others */
} svmx__merge_order;

/* The devices' data and twins that an order gives one of its segments to. */
static inline svmx__places svmx__order_receivers(const svmx__merge_order *order,
                                                 const svmx__segment *segment) {
    const svmx__places readers = order->receivers & segment->readers;
    return order->asked && readers ? readers : order->receivers;
}

typedef struct svmx__directory svmx__directory;

/* Each call that takes `deps` empties them, and gives a submitted task. None may change the directory. */
typedef struct svmx__mover {
    svmx_status (*copy)(svmx__directory *directory, svmx_box box, svmx__location from, svmx__location to,
                        const char *reason, svmx__deps *deps, svmx__task **task);
    svmx_status (*fill)(svmx__directory *directory, svmx_box box, svmx__location to, uint64_t pattern,
                        svmx__deps *deps, svmx__task **task);
    /* `tasks` has an entry for each place. The host's stands for the devices' data that it leaves NULL. */
    svmx_status (*merge)(svmx__directory *directory, const svmx__merge_order *order, svmx__deps *deps,
                         svmx__task **tasks);
    /*
     * Cuts an order down to what one merge can do: fewer elements, or fewer receivers besides members. A
     * small one may get the host in place of its receivers.
     */
    void (*trim)(svmx__directory *directory, svmx__merge_order *order);
    /* Whether the host's copy of an unused range is still zeros. */
    bool (*is_zero)(svmx__directory *directory, svmx__range range);
    /* Lower is cheaper. */
    unsigned (*cost)(svmx__directory *directory, unsigned from, unsigned to, size_t bytes);
    /* Whether a copy between two devices would cross the host, and may as well stay in the buffer there. */
    bool (*relays)(svmx__directory *directory, size_t bytes, svmx__location from, svmx__location to);
} svmx__mover;

struct svmx__directory {
    svmx__segments map;
    const svmx__mover *mover;
    svmx__scheduler *scheduler;
    bool host_merges;  /* the host can apply packs to its copy */
    bool deals_slices; /* one merge for all readers saves more in waits than it costs in bytes */
    bool dense; /* the last merge had so many changes that a card would apply them faster than the host */
    svmx__range pulled; /* the last read that had an epoch merged for itself alone */
    svmx__range shared; /* the last such that other devices turned out to need too */
};

/* Set the other members first. The buffer starts on the host; if it is `fresh`, probably as zeros. */
svmx_status svmx__directory_init(svmx__directory *directory, size_t size, unsigned devices, bool fresh);

/* Finds out whether the user has written to the unused parts of a range. Call it before the range is read. */
svmx_status svmx__directory_inspect(svmx__directory *directory, svmx__range range);

bool svmx__directory_needs_twin(const svmx__directory *directory, const svmx__request *request);
/* Says that a device is about to read, so that one merge or download can serve all who have said so. */
svmx_status svmx__directory_announce(svmx__directory *directory, const svmx__request *request);
svmx_status svmx__directory_prepare(svmx__directory *directory, const svmx__request *request);
void svmx__directory_gather(svmx__directory *directory, const svmx__request *request, svmx__deps *deps);

/* `task` may be NULL for a write by the host that has nothing left to follow. */
void svmx__directory_commit(svmx__directory *directory, const svmx__request *request, svmx__task *task);

/* Makes a range a repeated pattern, which no place needs to hold. */
svmx_status svmx__directory_fill(svmx__directory *directory, svmx__range range, uint64_t pattern);

/* Ends the open epochs that no lease holds open. */
svmx_status svmx__directory_sync(svmx__directory *directory);

/* Ends the epochs that use a merge of the user's, and tells whether any is left. */
bool svmx__directory_drop_merge(svmx__directory *directory, const svmx_merge *custom);

/* Ends the epochs in a range, for an access that names it but may not touch every byte. */
svmx_status svmx__directory_close(svmx__directory *directory, svmx__range range, const char *reason);

/*
 * Tidies the marked segments, and tells whether any is in an open epoch. Only those stay marked. If the map
 * is in many pieces, small twins go, since each is quick to make again.
 */
bool svmx__directory_compact(svmx__directory *directory);

/* Takes a range out of a store, saving whatever only it holds. */
svmx_status svmx__directory_evict(svmx__directory *directory, svmx__range range, svmx__location site);

/* Moves a store's segments that lie wholly in a range, outside epochs, to another store of that place. */
svmx_status svmx__directory_move(svmx__directory *directory, svmx__range range, svmx__location from,
                                 void *store);

typedef enum svmx__residency {
    SVMX__EMPTY, /* the store holds nothing current */
    SVMX__CLEAN, /* eviction would move nothing */
    SVMX__DIRTY,
    SVMX__STUCK /* it is in an epoch that a lease holds open */
} svmx__residency;

svmx__residency svmx__directory_residency(svmx__directory *directory, svmx__range range, svmx__location site);

/* Whether any of a range is in an epoch of updates that do not commute, so that an early merge would show. */
bool svmx__directory_has_stores(svmx__directory *directory, svmx__range range);

/* The bytes of a box, or of a range, that a place has current. */
size_t svmx__directory_held_in(svmx__directory *directory, svmx_box box, unsigned place);

static inline size_t svmx__directory_held(svmx__directory *directory, svmx__range range, unsigned place) {
    return svmx__directory_held_in(directory, svmx__box_of(range), place);
}

/* Likewise, those that one store has. */
size_t svmx__directory_stored(svmx__directory *directory, svmx__range range, svmx__location site);

/* Names the tasks that wrote a range, and those that use it on the host. */
void svmx__directory_pending(svmx__directory *directory, svmx__range range, svmx__deps *deps);

/* Between the directory's own files. */

/*
 * Makes `to` a holder of `first`, and of the segments after it `within` a box that can share its transfer.
 * With `result`, it gets what their epoch comes to, from a place that has that.
 */
svmx_status svmx__directory_bring(svmx__directory *directory, svmx__segment *first, svmx_box within,
                                  svmx__location to, bool result, const char *reason);
/* Where other devices may want a segment too, and it would cross the host anyway, first leaves it there. */
svmx_status svmx__directory_relay(svmx__directory *directory, svmx__segment *segment,
                                  const svmx__request *request);
/* Marks a box, and makes its edges borders, first merging any element that they would cut. */
svmx_status svmx__epoch_cut(svmx__directory *directory, svmx_box box);
/* Merges the epochs in a box that is about to be overwritten, if they could hide a conflict. */
svmx_status svmx__epoch_audit(svmx__directory *directory, svmx_box box);
/* Makes one segment of each element of an update that lies in several. Its place holds the range already. */
svmx_status svmx__epoch_mend(svmx__directory *directory, const svmx__request *request);

/* Ends the epochs in the way of a request, far enough for it. Its boxes have been cut. */
svmx_status svmx__epoch_end(svmx__directory *directory, const svmx__request *request);

/* Whether an update may join the segment's epoch. */
bool svmx__epoch_admits(const svmx__segment *segment, const svmx__request *request);

/* Records the launch of an update that was admitted, or that starts an epoch. */
void svmx__epoch_enter(svmx__segment *segment, const svmx__request *request);

/* Gives a request the result of the epoch on a segment of one of its boxes, or takes one step towards that.
 */
svmx_status svmx__epoch_advance(svmx__directory *directory, svmx__segment *segment, svmx_box box,
                                const svmx__request *request);
/* The devices that can take part in a merge of a segment, with the twins that it keeps current. */
svmx__places svmx__epoch_receivers(const svmx__segment *segment);
/* Merges a segment, and like ones `within` a box, for all that hold them. Call until it is over. */
svmx_status svmx__epoch_resolve(svmx__directory *directory, svmx__segment *segment, svmx_box within,
                                const char *reason);

#endif
