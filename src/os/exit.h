/* Work at a normal exit of the process. A child of fork() does none of its parent's. */
#ifndef SVMX_OS_EXIT_H
#define SVMX_OS_EXIT_H

#include <stdbool.h>

typedef enum svmx__exit_stage {
    /* Before every exit handler, if a watched thread exits. Compilers in drivers add handlers at any time. */
    SVMX__EXIT_FIRST,
    /* Before the handlers that are older than the first job, which the drivers' own are. */
    SVMX__EXIT_HANDLER,
    /* After the program's handlers, which may have done more work. */
    SVMX__EXIT_LAST
} svmx__exit_stage;

/*
 * `run` is called at each stage, on a thread of its own. The thread that exits may be in a signal handler,
 * and hold any lock; so if svmx__exit_beat() is not called for some seconds, the exit goes on without it.
 */
typedef struct svmx__exit_job {
    void (*run)(struct svmx__exit_job *job, svmx__exit_stage stage);
    void *subject;
    unsigned state; /* for `run`; it starts as 0 */
} svmx__exit_job;

/* Does nothing if the subject has a job. Returns false if memory has run out. */
bool svmx__exit_add(svmx__exit_job job);

/* From the first of these calls until the second, an exit waits and does not run the subject's job. */
void svmx__exit_suspend(const void *subject);
void svmx__exit_remove(const void *subject);

void svmx__exit_beat(void);

/* Watches the calling thread. The main thread is watched from the start. */
void svmx__exit_watch_thread(void);

/* Counts the files that may have data to lose. Without any, an exit that is stuck goes on sooner. */
void svmx__exit_count_files(int change);

#endif
