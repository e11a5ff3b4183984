/* Buffers, and the table that finds one by any address in it. All calls here need the lock. */
#ifndef SVMX_MEMORY_BUFFER_H
#define SVMX_MEMORY_BUFFER_H

#include "memory/context.h"

/* For buffers that svmx makes for itself: no statistics, and no checking mode. */
#define SVMX__ALLOC_HIDDEN 0x80000000U

typedef struct svmx__buffer {
    svmx_context *context;
    svmx__host_memory host;
    unsigned flags;
    const svmx__storage *storage;
    svmx__directory directory;
    svmx__node node; /* among the context's buffers */
    svmx__tree replicas;
    svmx__link small_replicas; /* the tiny ones among those */
    svmx__tree open_ranges[2]; /* those that change their range, and those that only read */
    struct svmx__open_range *first_map;
    svmx__link hops;
    svmx__link active, pointing, freed; /* in the context's lists */
    size_t tasks;                       /* that name it in their label */
    size_t pack_guess;                  /* bytes that a device's next pack may take */
    svmx__hazard audits; /* as users: the tasks that may find a conflict or an overflow in it */
    svmx__tree lists[2]; /* for reads by index: those whose indices it holds, and those whose table */
    bool brief; /* it lasts one call, so it takes over the last call's blocks while they are still in use */
    bool has_images;
    svmx_counters counters;
    struct svmx__displaced *displaced; /* one for each device, or NULL */
    char *name;                        /* the user's, or NULL */
    char number[32];
} svmx__buffer;

static inline const char *svmx__buffer_name(const svmx__buffer *buffer) {
    return buffer->name ? buffer->name : buffer->number;
}

static inline svmx__buffer *svmx__buffer_of(svmx__directory *directory) {
    return SVMX__OWNER(directory, svmx__buffer, directory);
}

/* The buffer that holds an address, or NULL. */
svmx__buffer *svmx__buffer_at(const svmx_context *context, const void *pointer);

/* Finds the buffer that holds all of a range, or says what is wrong. */
svmx_status svmx__buffer_find(const svmx_context *context, const void *pointer, size_t size,
                              svmx__buffer **found, svmx__range *range);

/* Whether any buffer has a byte of this range. */
bool svmx__buffers_overlap(const svmx_context *context, const void *pointer, size_t size);

/* Where a new buffer's replicas will live. */
const svmx__storage *svmx__storage_for(const svmx_context *context, size_t size);

/* Makes a buffer that takes over `host`. If that fails, it closes `host`. */
svmx_status svmx__buffer_add(svmx_context *context, svmx__host_memory *host, unsigned flags,
                             const svmx__storage *storage);

/* Claims a range (see memory/owner.h), and makes sure that touching it on the host will raise no signal. */
svmx_status svmx__buffer_admit(svmx__buffer *buffer, svmx__range range, bool writes);

/* Does that for a request's boxes, or only `claims` them. */
svmx_status svmx__buffer_admit_boxes(svmx__buffer *buffer, const svmx__request *request, bool claims);
/* Takes a buffer out of the table. Its memory goes when its tasks have ended. */
void svmx__buffer_remove(svmx__buffer *buffer);

/* A task that keeps a freed buffer from being released, or NULL. */
svmx__task *svmx__buffer_pending(svmx__buffer *buffer);

/* Releases the buffers and blocks that were freed and are idle. Only the user's threads pay for that. */
void svmx__reap(svmx_context *context);

/* Tells the next sync to look at a buffer. */
static inline void svmx__buffer_touch(svmx__buffer *buffer) {
    if (svmx__link_alone(&buffer->active))
        svmx__link_append(&buffer->context->active, &buffer->active);
}

#endif
