/* What SVMX_RECORD adds to the scheduler; trace/record.c fills it in. Each is called with the lock. */
#ifndef SVMX_SCHEDULE_RECORDER_H
#define SVMX_SCHEDULE_RECORDER_H

#include "schedule/task.h"

typedef struct svmx__recorder {
    void (*submitting)(svmx__task *task, const svmx__task *parent);
    svmx_status (*run)(svmx__task *task); /* in place of its type's `run` */
    void (*ended)(svmx__task *task);
    void (*waiting)(svmx__scheduler *scheduler, bool begins); /* a thread of the program waits for a task */
    bool (*holds)(svmx__scheduler *scheduler); /* if so, it has slept, and the watcher must ask again */
} svmx__recorder;

#endif
