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

typedef enum svmx__mode {
    SVMX__READ = SVMX_READ,
    SVMX__WRITE = SVMX_WRITE,
    SVMX__OVERWRITE = SVMX_OVERWRITE,
    SVMX__UPDATE
} svmx__mode;

typedef struct svmx__request {
    svmx__range range;
    svmx__mode mode;
    unsigned place;  /* the host, or a device's data */
    unsigned device; /* that makes the access, or SVMX_HOST */
    void *store;     /* where on that device */
    void *twin;      /* likewise, if svmx__directory_needs_twin() */
    svmx__rule rule; /* of an update */
    uint64_t round;  /* likewise: its round's `sharers` */
    bool tracked;
    bool only_device; /* the context has no other */
    bool resumes;     /* it goes on with the launch or lease that holds its epoch open */
    int leases;       /* +1 if the update opens a lease, which holds its epoch open, and -1 if it ends one */
    const char *reason;
} svmx__request;

typedef enum svmx__host_part {
    SVMX__HOST_NOT,
    SVMX__HOST_TOO,
    SVMX__HOST_IF_CHEAP /* the task's `outcome` tells whether it did */
} svmx__host_part;

typedef struct svmx__merge_order {
    svmx__range range;
    const svmx__segment *state; /* the members, the rule, the starting values and the stores */
    svmx__places receivers;     /* devices' data and twins. If none, the members are left as they are */
    svmx__host_part host;
    const char *reason;
} svmx__merge_order;

typedef struct svmx__directory svmx__directory;

/* Each call that takes `deps` empties them, and gives a submitted task. None may change the directory. */
typedef struct svmx__mover {
    svmx_status (*copy)(svmx__directory *directory, svmx__range range, svmx__site from, svmx__site to,
                        const char *reason, svmx__deps *deps, svmx__task **task);
    svmx_status (*fill)(svmx__directory *directory, svmx__range range, svmx__site to, uint64_t pattern,
                        svmx__deps *deps, svmx__task **task);
    svmx_status (*merge)(svmx__directory *directory, const svmx__merge_order *order, svmx__deps *deps,
                         svmx__task **task);
    /* Cuts an order down to what one merge can do: fewer elements, or fewer receivers besides members. */
    void (*trim)(svmx__directory *directory, svmx__merge_order *order);
    /* Whether the host's copy of an unused range is still zeros. */
    bool (*is_zero)(svmx__directory *directory, svmx__range range);
    /* Lower is cheaper. */
    unsigned (*cost)(svmx__directory *directory, unsigned from, unsigned to);
} svmx__mover;

struct svmx__directory {
    svmx__segments map;
    const svmx__mover *mover;
    svmx__scheduler *scheduler;
    bool host_merges; /* the host can apply packs to its copy */
    bool dense; /* the last merge had so many changes that a card would apply them faster than the host */
};

/* Set the other members first. The buffer starts on the host; if it is `fresh`, probably as zeros. */
svmx_status svmx__directory_init(svmx__directory *directory, size_t size, unsigned devices, bool fresh);

/* Finds out whether the user has written to the unused parts of a range. Call it before the range is read. */
svmx_status svmx__directory_inspect(svmx__directory *directory, svmx__range range);

bool svmx__directory_needs_twin(const svmx__directory *directory, const svmx__request *request);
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
svmx_status svmx__directory_evict(svmx__directory *directory, svmx__range range, svmx__site site);

/* Moves a store's segments that lie wholly in a range, outside epochs, to another store of that place. */
svmx_status svmx__directory_move(svmx__directory *directory, svmx__range range, svmx__site from, void *store);

typedef enum svmx__residency {
    SVMX__EMPTY, /* the store holds nothing current */
    SVMX__CLEAN, /* eviction would move nothing */
    SVMX__DIRTY,
    SVMX__STUCK /* it is in an epoch that a lease holds open */
} svmx__residency;

svmx__residency svmx__directory_residency(svmx__directory *directory, svmx__range range, svmx__site site);

/* Whether any of a range is in an epoch of updates that do not commute, so that an early merge would show. */
bool svmx__directory_has_stores(svmx__directory *directory, svmx__range range);

/* The bytes of a range that a place has current. */
size_t svmx__directory_held(svmx__directory *directory, svmx__range range, unsigned place);

/* Likewise, those that one store has. */
size_t svmx__directory_stored(svmx__directory *directory, svmx__range range, svmx__site site);

/* Names the tasks that wrote a range, and those that use it on the host. */
void svmx__directory_pending(svmx__directory *directory, svmx__range range, svmx__deps *deps);

/* Between the directory's own files. */

/* Makes `to` a holder of `first`, and of the segments after it, up to `end`, that can share its transfer. */
svmx_status svmx__directory_bring(svmx__directory *directory, svmx__segment *first, size_t end, svmx__site to,
                                  const char *reason);

/* Marks a range, and makes both its ends borders, first merging any element that they would cut. */
svmx_status svmx__epoch_cut(svmx__directory *directory, svmx__range range);

/* Merges the epochs in a range that is about to be overwritten, if they could hide a conflict. */
svmx_status svmx__epoch_audit(svmx__directory *directory, svmx__range range);

/* Makes one segment of each element of an update that lies in several. Its place holds the range already. */
svmx_status svmx__epoch_mend(svmx__directory *directory, const svmx__request *request);

/* Ends the epochs in the way of a request, far enough for it. */
svmx_status svmx__epoch_end(svmx__directory *directory, const svmx__request *request);

/* Whether an update may join the segment's epoch. */
bool svmx__epoch_admits(const svmx__segment *segment, const svmx__request *request);

/* Records the launch of an update that was admitted, or that starts an epoch. */
void svmx__epoch_enter(svmx__segment *segment, const svmx__request *request);

/* Merges a segment, and like ones up to `end`, for all that hold them. Call until it is over. */
svmx_status svmx__epoch_resolve(svmx__directory *directory, svmx__segment *segment, size_t end,
                                const char *reason);

#endif
