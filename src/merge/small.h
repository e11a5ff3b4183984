/*
 * Small merges. Finding the changes would take longer than moving every byte, so they need no scan, no pack
 * and no scratch memory, and all their commands are known when they are planned.
 */
#ifndef SVMX_MERGE_SMALL_H
#define SVMX_MERGE_SMALL_H

#include "memory/buffer.h"

/* Sets an update's `small` and `host_twin`. A `share` is one device's part of a larger range. */
void svmx__small_classify(const svmx__buffer *buffer, svmx__request *request, bool share);

/* Leaves a small order either receivers, for svmx__shared_merge(), or the host, for svmx__small_merge(). */
void svmx__small_trim(svmx_context *context, svmx__merge_order *order);

/* The host's copy has the starting values. */
svmx_status svmx__small_merge(svmx__buffer *buffer, const svmx__merge_order *order, svmx__deps *deps,
                              svmx__task **task);

/* Whether the devices may ever make the smallest merges by that rule, without the host. */
bool svmx__shared_possible(const svmx_context *context, const svmx__rule *rule);

/* Whether they make this one. If so, the order loses the receivers that share no member's memory. */
bool svmx__shared_takes(svmx_context *context, svmx__merge_order *order);

/* Once a merge has missed their kernel, builds it without the lock, and then says SVMX__AGAIN. */
svmx_status svmx__shared_build(svmx_context *context);

svmx_status svmx__shared_merge(svmx__buffer *buffer, const svmx__merge_order *order, svmx__deps *deps,
                               svmx__task **tasks);

#endif
