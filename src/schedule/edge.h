/* Who keeps an edge of the task graph: the driver, by a queue's order or a wait list, or else a watcher. */
#ifndef SVMX_SCHEDULE_EDGE_H
#define SVMX_SCHEDULE_EDGE_H

#include "schedule/task.h"

/* Whether the driver can keep a task behind another, once that has been issued. */
bool svmx__can_follow(const svmx__task *earlier, const svmx__task *task);

/*
 * Watching for a task costs an event and a wait. So of a device's tasks that this one follows, only the
 * newest is watched for, until it ends. Call it before the edges are attached.
 */
void svmx__edges_put_off(svmx__task *task);

/* Adds an edge of `task` to the earlier task's successors. Tells whether the driver has taken it over. */
bool svmx__edge_attach(svmx__edge *edge, svmx__task *task);

/* The earlier task has been issued. Tells whether the driver takes the edge over. */
bool svmx__edge_offer(svmx__edge *edge);

/* The earlier task has ended. */
void svmx__edge_end(svmx__edge *edge);

#endif
