/*
 * Brings the members of a small merge each other's bytes, where they share no memory. Each downloads to its
 * place in one slot, right behind its kernel, and each uploads the others' places to its inbox, in one
 * command. Where the driver takes wait lists, the host has no part in that.
 */
#ifndef SVMX_MERGE_INBOX_H
#define SVMX_MERGE_INBOX_H

#include "memory/buffer.h"

/* A member's place in the slot, and in an inbox. */
size_t svmx__inbox_offset(const svmx__merge_order *order, unsigned place);

/* Whether the devices would be quicker than the host, and have room. */
bool svmx__inboxes_open(svmx_context *context, const svmx__merge_order *order);

/* One merge's downloads. */
typedef struct svmx__downloads {
    svmx__slot *slot;
    svmx__task *tasks[SVMX_MAX_DEVICES]; /* by device; NULL if nobody needs its bytes */
} svmx__downloads;

/* `needed` has, for each device, the bytes of the order's box that others need from it. */
svmx_status svmx__inboxes_send(svmx__buffer *buffer, const svmx__merge_order *order,
                               const svmx__range *needed, svmx__downloads *sent);

/* Queues the upload of these bytes of the `senders` to a device's inbox, and adds it to `deps`. */
svmx_status svmx__inbox_fill(svmx__buffer *buffer, const svmx__merge_order *order,
                             const svmx__downloads *sent, svmx__device *device, svmx__places senders,
                             svmx__range bytes, svmx__deps *deps);

#endif
