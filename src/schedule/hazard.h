/*
 * A hazard is the record of which task last wrote a piece of memory, and which have used it since. A new task
 * follows that writer, and if it writes, those users too.
 */
#ifndef SVMX_SCHEDULE_HAZARD_H
#define SVMX_SCHEDULE_HAZARD_H

#include "schedule/task.h"

typedef struct svmx__hazard {
    svmx__task *writer;
    svmx__task **users;
    size_t count, capacity;
} svmx__hazard;

/* Orders a new task after those it would race with, and makes room so that recording it cannot fail. */
void svmx__hazard_order(svmx__hazard *hazard, bool writes, svmx__deps *deps);

void svmx__hazard_record(svmx__hazard *hazard, bool writes, svmx__task *task);

/* The first of those two if `deps` is given, else the second, so that one walk over memory serves both. */
static inline void svmx__hazard_touch(svmx__hazard *hazard, bool writes, svmx__deps *deps, svmx__task *task) {
    if (deps)
        svmx__hazard_order(hazard, writes, deps);
    else
        svmx__hazard_record(hazard, writes, task);
}

/* Forgets the users that have ended. One that failed is kept, for users that update. */
void svmx__hazard_prune(svmx__hazard *hazard);

/* Also forgets a writer that has ended well. */
void svmx__hazard_settle(svmx__hazard *hazard);

/* A task that has not ended, or NULL. All of them are wanted from here on. */
svmx__task *svmx__hazard_pending(svmx__hazard *hazard);

svmx_status svmx__hazard_clone(svmx__hazard *to, const svmx__hazard *from);
void svmx__hazard_clear(svmx__hazard *hazard);

#endif
