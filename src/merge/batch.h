/*
 * Moves one window's packs. Every member packs into its own stage, the packs travel to the same offsets of
 * the receivers' stages, and each receiver applies them all. Where that would send more than the window
 * itself, one receiver applies the packs and sends the result on; that role rotates.
 */
#ifndef SVMX_MERGE_BATCH_H
#define SVMX_MERGE_BATCH_H

#include "merge/job.h"

/* One window on its way through one stage. */
typedef struct svmx__batch {
    svmx__merge_job *job;
    svmx__window window;
    unsigned stage;
    uint32_t how;
    bool from_heads; /* the packs are made already, and each receiver's own stays where it is */
    svmx__pack packs[SVMX_MAX_DEVICES];
    unsigned count;
    size_t size;
    svmx__task *downloads[SVMX_MAX_DEVICES];
    svmx__slot *slot;  /* the stage's mirror on the host, once a pack needs it */
    svmx__task *clear; /* after which that mirror is free */
} svmx__batch;

/* Adds a member's pack, unless it has no changes. */
void svmx__batch_add(svmx__batch *batch, svmx__participant *participant, uint32_t count);

/* The bytes of a receiver's own pack, if it reads that from its head. Its stage has the rest. */
size_t svmx__batch_in_head(const svmx__batch *batch, const svmx__participant *receiver);

/* Whether the only changes are those of the only receiver, which has nothing to do about them. */
bool svmx__batch_is_home(const svmx__batch *batch);

svmx_status svmx__batch_send(svmx__batch *batch);

/* In steps.c. */
svmx_status svmx__step_apply(const svmx__batch *batch, const svmx__participant *participant, svmx__deps *deps,
                             svmx__task **task);

#endif
