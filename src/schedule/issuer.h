/*
 * Makes the driver's calls that put tasks into queues. An enqueue costs a GPU's driver as much as its
 * planning costs svmx, so in a long burst of launches a thread makes those calls while the caller plans the
 * next. They are always made in the order in which the tasks entered their queues.
 *
 * Events are dear too. In a burst, a command in a queue with a `domain` may be *quiet*: it
 * has no event, and shares the outcome of the next in its queue that has one.
 *
 * These calls need the scheduler's lock, unless they say otherwise.
 */
#ifndef SVMX_SCHEDULE_ISSUER_H
#define SVMX_SCHEDULE_ISSUER_H

#include "schedule/task.h"

enum { SVMX__ISSUER_RING = 128, SVMX__ISSUER_SPENT = 1024 };

/* Of this many commands in a row, one at least has an event. */
enum { SVMX__EVENT_EVERY = 32 };

typedef struct svmx__issuer {
    svmx__task *ring[SVMX__ISSUER_RING];
    uint64_t last_entry; /* of a task that a burst could have, by svmx__now() */
    unsigned streak;     /* of those, since the burst began or a thread waited */
    bool owes;           /* somebody needs all that has entered a queue to be flushed */
    bool started, spins;
    atomic_size_t tail;
    atomic_bool has_work;
    struct _cl_event *spent[SVMX__ISSUER_SPENT];
    void (*release)(struct _cl_event *event); /* set before the first of those */
    atomic_size_t spent_tail;
    char gap[64]; /* between what each of the two threads writes */
    atomic_size_t head, spent_head;
    atomic_bool has_room, awake;
    svmx__mutex lock; /* for the calls, and all that follows. It is taken after the scheduler's */
    svmx__condition wake;
    svmx__link unflushed;
    svmx__thread thread;
    bool put_off; /* a flush has been, since the thread last looked */
    bool naps;    /* it is not awake, but will look again */
    bool stopping;
} svmx__issuer;

void svmx__issuer_init(svmx__issuer *issuer, bool spins);
/* No task is left, and the lock is not held. */
void svmx__issuer_stop(svmx__issuer *issuer);
void svmx__issuer_destroy(svmx__issuer *issuer);

/* Whether the thread would take a queue's task in a burst, if that were neither timed nor wanted. */
bool svmx__issuer_takes(const svmx__task *task);

/* Runs a task that has its place in a queue, now or on the thread. It keeps that place even if it fails. */
svmx_status svmx__issuer_enter(svmx__issuer *issuer, svmx__task *task);

/* Runs one now. If it fails, it has no place. */
svmx_status svmx__issuer_try(svmx__issuer *issuer, svmx__task *task);

/* Gives the last task of a queue an event, if it has turned out quiet. */
void svmx__issuer_mark(svmx__issuer *issuer, svmx__task *task);

/* Has the thread release a queue's event, if it is busy: a second thread in the driver would hold it up. */
bool svmx__issuer_discard(svmx__issuer *issuer, const svmx__queue *queue, struct _cl_event *event);

/* Enqueues and flushes all that has entered a queue. Needs no lock. */
void svmx__issuer_catch_up(svmx__issuer *issuer);

#endif
