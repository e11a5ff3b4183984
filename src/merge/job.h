/*
 * One merge, as its parts see it.
 *
 *   merge.c     plans it, and queues each member's scan right behind that member's kernels
 *   early.c     moves packs that are made behind the scans, before all scans have ended
 *   exchange.c  cuts it into windows once the sizes are known
 *   batch.c     moves one window's packs
 *   steps.c     launches the three kernels
 *   host.c      applies packs to the host's copy
 *   small.c     takes a small merge's bytes whole, to the host
 *   shared.c    makes one on the devices, in a single kernel for each memory
 *   inbox.c     brings that kernel the bytes from other memories
 */
#ifndef SVMX_MERGE_JOB_H
#define SVMX_MERGE_JOB_H

#include "memory/buffer.h"
#include "merge/format.h"
#include "merge/kernels.h"

/* Packs above this are cut into several windows, so that the two directions of the bus overlap. */
#define SVMX__PIPELINE_ABOVE (8 * SVMX__MIB)

/* The stage that takes a member's head: the pack that is made before its size is known. */
enum { SVMX__HEAD = SVMX__STAGES - 1 };

/* A device that gives changes, gets them, or both. */
typedef struct svmx__participant {
    svmx__device *device;
    svmx__range wanted; /* the elements that it must receive. It may get others too */
    bool member, receiver;
    bool stage_idle;                    /* no earlier merge still uses its first stage */
    uint32_t how;                       /* where its starting values are, and whether its twin is kept */
    svmx__address data, twin;           /* at the first element */
    svmx__block *cards;                 /* if they show all its changes */
    svmx__scratch scratch;              /* the blocks as they were when the merge was planned */
    uint32_t *conflict, *counts, *head; /* their mirrors on the host */
    svmx__task *scanned;
    svmx__task *fetched; /* if any, it downloads the rest of a head that is larger than the guess */
    svmx__task *served;  /* if any, its readers follow this in place of the merge */
    svmx__task *applied; /* if so, its last apply, which needs the earlier ones */
    const struct svmx__participant *has_head_of; /* the member whose head goes there early, if any */
    svmx__hazard stages[SVMX__STAGES];
} svmx__participant;

/* What all steps need. It is plain data, so that the scans can be queued before the merge's task exists. */
typedef struct svmx__merge_plan {
    svmx__buffer *buffer;
    svmx_box box;
    svmx__rule rule;
    uint32_t type; /* the rule's, and perhaps SVMX__FLUSH */
    svmx_kernel *kernels[SVMX__MERGE_KERNELS];
    uint32_t elements, tile_words, tiles;
    size_t stage_size;
    size_t room;      /* for the pack that follows each scan. If it is 0, the tiles' counts come instead */
    size_t guess;     /* the bytes of that pack that come with the scan */
    uint64_t pattern; /* from the first element on */
    bool uniform;
    bool repeat;  /* these changes were merged before, for others */
    bool partial; /* so its packs say little about the next merge's */
    bool asked;   /* the receivers want different elements */
    svmx__host_part host;
    char *on_host; /* the elements that the host changes, in one run */
    const char *reason;
    unsigned count;
} svmx__merge_plan;

typedef struct svmx__merge_job {
    svmx__task task;
    svmx__merge_plan plan;
    svmx__participant *checker; /* the receiver that looks for conflicts, if any */
    bool pipelined;             /* there are several windows, so transfers use their own queues */
    unsigned windows;
    uint64_t changed;
    svmx__participant participants[];
} svmx__merge_job;

typedef struct svmx__window {
    uint32_t first_tile, tiles;
    uint32_t first, elements;
} svmx__window;

/* A pack of a window, and where it lies in the stage. */
typedef struct svmx__pack {
    svmx__participant *participant;
    uint32_t form, count;
    size_t at, size;
    const uint32_t *on_host; /* once it has been downloaded */
} svmx__pack;

static inline svmx__window svmx__window_of(const svmx__merge_plan *plan, uint32_t first_tile,
                                           uint32_t tiles) {
    const size_t first = (size_t)first_tile * plan->tile_words * 32;
    return (svmx__window){first_tile, tiles, (uint32_t)first,
                          (uint32_t)svmx__min((size_t)tiles * plan->tile_words * 32, plan->elements - first)};
}

static inline bool svmx__receives(const svmx__participant *participant, svmx__window window) {
    return svmx__overlap(participant->wanted,
                         (svmx__range){window.first, (size_t)window.first + window.elements});
}

/* A box in elements, as the kernels take it. */
typedef struct svmx__shape {
    uint64_t row, rows, pitch, plane_pitch;
} svmx__shape;

static inline svmx__shape svmx__shape_of(const svmx__merge_plan *plan) {
    const svmx_box box = plan->box;
    const size_t element = plan->rule.element;
    return (svmx__shape){svmx__box_is_run(box) ? 0 : box.width / element, box.rows, box.pitch / element,
                         box.plane_pitch / element};
}

/* The part of a plan that does not depend on scratch memory or kernels. */
svmx__merge_plan svmx__merge_outline(svmx__buffer *buffer, const svmx__merge_order *order);

/* The elements from the first to the last that a place receives. Of rows, it is all or none. */
svmx__range svmx__merge_received(const svmx__merge_plan *plan, const svmx__merge_order *order,
                                 unsigned place);

/* Submits a merge's task, with `extra` bytes after its blank participants. NULL if there is no memory. */
svmx__merge_job *svmx__merge_job_new(const svmx__task_type *type, const svmx__merge_order *order,
                                     const svmx__merge_plan *plan, size_t extra, svmx__deps *deps);

/* Adds an ended merge's changes to the counters. */
void svmx__merge_count(const svmx__merge_job *job);

/* Each of these submits a task after `deps`, as a child of `parent` if that is not NULL. */
svmx_status svmx__step_scan(const svmx__merge_plan *plan, const svmx__participant *participant,
                            svmx__deps *deps, svmx__task **task);
svmx_status svmx__step_pack(const svmx__merge_plan *plan, const svmx__participant *participant,
                            svmx__window window, svmx__address to, size_t room, uint32_t how,
                            svmx__deps *deps, svmx__task *parent, svmx__task **task);
svmx_status svmx__step_host(svmx__merge_job *job, svmx__window window, const svmx__pack *packs,
                            unsigned count, svmx__deps *deps, svmx__task **task);

/* Whether a member's head may be larger than the guess, and must cross the host. Its mirror then needs room.
 */
bool svmx__early_fetches(const svmx__merge_plan *plan, const svmx__participant *member,
                         svmx__places receivers);

/* Queues that head's transfers, once the merge's task has been recorded in all that they use. */
void svmx__early_fetch(svmx__merge_job *job, svmx__participant *member, svmx__slot *mirror);

/* Runs when every scan has ended. */
svmx_status svmx__merge_exchange(svmx__task *task);

void svmx__merge_conflict(const svmx__merge_plan *plan, size_t element, unsigned first, unsigned second);

#endif
