/* An event is the tasks of one launch. */
#ifndef SVMX_ACCESS_EVENT_H
#define SVMX_ACCESS_EVENT_H

#include "memory/context.h"

/* An event with room for `capacity` tasks. With none, it has ended. Called without the lock. */
svmx_status svmx__event_new(svmx_context *context, size_t capacity, svmx_event **event);

/* Needs the lock. */
void svmx__event_add(svmx_event *event, svmx__task *task);

/* Makes a new task follow an event's tasks, and fail if they do. Needs the lock. */
void svmx__event_needed(const svmx_event *event, svmx__deps *deps);

/* A new event that ends when all of these have. NULLs are skipped. Called without the lock. */
svmx_status svmx__event_join(svmx_context *context, svmx_event *const *events, size_t count,
                             svmx_event **event);

#endif
