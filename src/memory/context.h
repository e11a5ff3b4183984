/* A context and its logical devices. The scheduler's lock guards all that changes. */
#ifndef SVMX_MEMORY_CONTEXT_H
#define SVMX_MEMORY_CONTEXT_H

#include "base/slab.h"
#include "base/tree.h"
#include "directory/directory.h"
#include "memory/hop.h"
#include "memory/host.h"
#include "memory/scratch.h"
#include "memory/staging.h"
#include "platform/analyzer.h"
#include "platform/discover.h"
#include "platform/locality.h"
#include "platform/ordinal.h"
#include "schedule/queue.h"

/* Not an error: the lock was released on the way, so the call must look at its arguments again. */
#define SVMX__AGAIN ((svmx_status)15)

enum { SVMX__COMPUTE, SVMX__UP, SVMX__DOWN, SVMX__TIMED, SVMX__QUEUES };

typedef struct svmx__amount {
    size_t count, bytes;
} svmx__amount;

/* clEnqueueCopyBufferP2PAMD(), which is clEnqueueCopyBuffer() with one buffer of another cl_context. */
typedef cl_int(CL_API_CALL *svmx__peer_copy)(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t,
                                             cl_uint, const cl_event *, cl_event *);

struct svmx__device {
    svmx_context *context;
    unsigned index;
    svmx__hardware hardware;
    svmx__locality locality;
    svmx__ordinal ordinal; /* if the driver limits the devices that share a build */
    cl_context cl;
    uint32_t peers; /* a bit for each device of another cl_context whose cl_mems it can copy from */
    svmx__peer_copy copy_from_peer;
    svmx__queue queues[SVMX__QUEUES];
    svmx__queue *timed; /* for launches with an event; profiling slows every enqueue on a GPU */
    size_t budget, held, peak;
    uint64_t bytes_in, bytes_out, evictions, refetched; /* for the statistics */
    size_t displaced, most_displaced;                   /* likewise; see displaced.h */
    svmx__link replicas;                                /* least recently used first */
    svmx__link spare;                                   /* blocks that wait to be reused, oldest first */
    svmx__link dying;                                   /* blocks that wait for their last task */
    svmx__amount dying_blocks, superseded; /* the second counts those that newer replicas took over from */
    size_t spare_count;
    svmx__link garbage;     /* objects that wait for empty queues before they are freed */
    svmx__amount releasing; /* counts them */
    svmx__task *collector;  /* frees them; set while there are any */
    uint64_t released;
    unsigned rounds; /* that threads have waited for the collector in vain */
    svmx__ring up, down;
    svmx__hop hops[SVMX__HOPS];
    svmx__sides sides[2]; /* down and up */
    svmx__block *inbox;   /* other cards' bytes for a small merge; or NULL */
    svmx__scratch scratch;
    size_t updated; /* replicas that need it */
};

struct svmx__call;
struct svmx__open_range;

/* When a call needs the rest of a launch that is dealt as it runs. */
enum svmx__haste {
    SVMX__AT_ONCE,
    SVMX__IF_WRITTEN, /* at its own pace, if the call is going to wait for its results */
    SVMX__AT_LEISURE
};

/* How lower layers reach higher ones. context/hooks.c fills it in, and names where each is described. */
typedef struct svmx__hooks {
    svmx__mover mover;
    const struct svmx__kind *const *kinds; /* of arguments, by number */
    /* The timeline and the statistics. */
    void (*evicted)(const struct svmx__buffer *buffer, unsigned device, size_t bytes);
    void (*destroyed)(const struct svmx__buffer *buffer);
    /* Append lists. */
    svmx_status (*join_lists)(svmx_context *context, const void *pointer, size_t size, bool waits);
    bool (*is_joining)(const struct svmx__open_range *list);
    /*
     * Says SVMX__AGAIN until such a launch is all queued, if it clashes with a use of the range. No buffer
     * clashes with any. Needs the lock; see launch/pieces.h.
     */
    svmx_status (*settle_pieces)(svmx_context *context, const struct svmx__buffer *buffer, svmx__range range,
                                 bool writes, enum svmx__haste haste);
    /* Reads by index, for a buffer that lists name. */
    void (*changed)(struct svmx__buffer *buffer, svmx__range range);
    void (*removed)(struct svmx__buffer *buffer);
    /* Checking mode. */
    svmx_status (*launch_checked)(const struct svmx__call *call);
    svmx_status (*open_guarded)(svmx__host_memory *host, size_t size);
    svmx_status (*wait_for_checker)(svmx_context *context);
    void (*collect_faults)(svmx_context *context);
} svmx__hooks;

/* The thread that is in a checked launch. */
typedef struct svmx__checker {
    svmx__thread thread;
} svmx__exclusion;

struct svmx_context {
    svmx__scheduler scheduler;
    size_t references; /* the user's, and one for each program and event, which may outlive the user's */
    const svmx__hooks *hooks;
    const svmx__storage *storage;
    const svmx__storage
        *plain; /* whose blocks are cl_mems: for images, and for buffers that SVM does not suit */
    const svmx__storage *workspace; /* for the merges' scratch */
    const char *prelude, *standard; /* what the strategy adds to every program; either may be NULL */
    bool forced, avoids_svm, separate, check, stats, located, closed;
    bool as_cards; /* data takes the routes that it would if no two devices were one piece of hardware */
    char reason[1024], left_out[SVMX__LEFT_OUT_SIZE];
    char no_pointers[384]; /* what SVMX_ALLOC_POINTERS needs and the context lacks; empty if nothing */
    size_t largest_svm, most_in_svm; /* auto keeps a larger buffer, or a later one, in `plain` */
    size_t pinned_budget, pinned, ram;
    size_t pinned_for_svm; /* the part of `pinned` that drivers take for SVM, whatever the budget */
    svmx__analyzer analyzer;
    struct hwloc_topology *topology;
    svmx__device *pinner; /* whose driver pins memory that several devices use */

    svmx__tree buffers, leases; /* by address */
    size_t buffers_made;
    svmx__slabs page_slabs, svm_slabs;
    svmx__link active;   /* buffers used since the last sync */
    svmx__link pointing; /* those with SVMX_ALLOC_POINTERS */
    svmx__link freed;    /* buffers that wait for their last task */
    svmx__amount freed_buffers;
    svmx__link merges; /* every svmx_merge, svmx's own included */
    struct {
        svmx_kernel *kernel; /* see merge/shared.c; NULL until it has been built */
        bool wanted, tried;
    } shared_merge;
    svmx__link old_slots;
    svmx__ring exchange; /* the host's side of the merges' stages */
    svmx__ring gathered; /* the host's side of the inboxes */
    uint64_t blocks_made;
    uint64_t clock;         /* counts accesses; a replica stamped with it is in use by the current one */
    uint64_t before_access; /* the `number` of the last task before the latest access began */
    _Atomic uint64_t edits; /* that outdate the plans of launches: freed buffers, and new local sizes */

    svmx__failure *notice; /* a conflict or overflow, for the next sync or map */
    svmx_counters counters;
    svmx__amount exchanged;      /* between devices, by any route */
    struct svmx__fewer *fewer;   /* from malloc(), at the first split launch */
    struct svmx__pieces *pieces; /* the launch that is being dealt, or NULL */
    struct svmx__trace *trace;
    struct svmx__stats *statistics;
    struct svmx__appends *appends;
    struct svmx__shards *shards;
    struct svmx__lists *lists;
    svmx_kernel *move_rows; /* for reads by index, once one needs it */
    struct svmx__checker *checker;

    unsigned count;
    svmx__device devices[];
};

static inline void svmx__enter(svmx_context *context) {
    svmx__lock(&context->scheduler);
}

static inline svmx_status svmx__leave(svmx_context *context, svmx_status status) {
    svmx__unlock(&context->scheduler);
    return status;
}

static inline void svmx__assert_entered(const svmx_context *context) {
    svmx__assert_locked(&context->scheduler);
}

/* The body of a public call: with the lock, runs `attempt` until it stops saying SVMX__AGAIN. */
#define SVMX__RETURN_LOCKED(context, attempt)           \
    do {                                                \
        svmx_status attempted_;                         \
        svmx__enter(context);                           \
        while ((attempted_ = (attempt)) == SVMX__AGAIN) \
            continue;                                   \
        return svmx__leave(context, attempted_);        \
    } while (0)

/* Needs the lock. Waits until a launch that is being dealt has all been queued. */
static inline void svmx__await_pieces(svmx_context *context) {
    while (context->hooks->settle_pieces(context, NULL, (svmx__range){0}, true, SVMX__AT_LEISURE) ==
           SVMX__AGAIN)
        continue;
}

/* Drops a reference and the lock. */
void svmx__context_leave_and_release(svmx_context *context);

svmx_status svmx__check_device(const svmx_context *context, unsigned device);

/* Keeps the current message for the next sync or map, unless one is waiting. Needs the lock. */
void svmx__notice(svmx_context *context, svmx_status status);

#endif
