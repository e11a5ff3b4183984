/* A device's working memory for merges: a few percent of the largest range that it updates. */
#ifndef SVMX_MEMORY_SCRATCH_H
#define SVMX_MEMORY_SCRATCH_H

#include "memory/staging.h"

enum {
    SVMX__STAGES = 3, /* so that one window is packed while another crosses the bus and a third is applied */
    SVMX__SMALL_SLOTS = 4, /* so many of those can be on their way at once */
    SVMX__MAX_TILES = 4096
};

typedef struct svmx__scratch {
    svmx__block *bitmap; /* a bit for each element */
    svmx__block *counts; /* a word for each tile */
    svmx__block *conflict;
    svmx__block *stages[SVMX__STAGES]; /* each holds all packs of one window */
    svmx__ring mirror;                 /* on the host: the conflict, the counts and a first pack */
    svmx__ring small;                  /* on the host: for small merges and short downloads */
    svmx__hazard order;                /* merges use all of this one after another */
} svmx__scratch;

/* The least that lets a device merge such elements at all. */
size_t svmx__scratch_least(const svmx__device *device, size_t element);

/*
 * Grows the scratch to suit a range that so many `senders` change. With `may_evict` it makes room as
 * svmx__block_claim() does, and with `tight` it takes just the least.
 */
svmx_status svmx__scratch_reserve(svmx__device *device, size_t size, size_t element, unsigned senders,
                                  bool may_evict, bool tight);

void svmx__scratch_clear(svmx__device *device);

#endif
