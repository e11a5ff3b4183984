/*
 * A command is *issued* when its calls of svmx have been made, and *complete* when its work has ended. svmx
 * keeps the order of calls, so a command follows those of its own queue as soon as they are issued. It
 * follows others once they are complete. Each queue completes its commands in the order of their issue.
 */
#ifndef ICD_COMMAND_H
#define ICD_COMMAND_H

#include "context.h"
#include "pool.h"

TAILQ_HEAD(icd_events, _cl_event);

struct _cl_command_queue {
    icd_object object;
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties flags;
    void *properties;
    size_t properties_size;

    struct icd_events pending;      /* not issued, in the order of their enqueue */
    STAILQ_HEAD(, _cl_event) ready; /* those that wait for nothing */
    struct icd_events flying;       /* issued, and not complete */
    cl_event barrier;               /* the last pending one that all later ones follow, or NULL */
    size_t unpolled;                /* commands issued since it last looked for ended ones */
    size_t flights, wanted;         /* how many are flying; and of those, must be completed unasked */
    bool issuing, finishing;        /* some thread has that role */
    bool eager;                     /* all are wanted */
    icd_job issuer, finisher;
    /* Of a command, until a call has returned it. Later commands fail with it too, or a kernel that never ran
     * would pass for one that changed nothing. */
    cl_int failure;
    size_t callbacks; /* of its events, that have not returned */
    uint64_t ended;   /* when the last did */
};

/* The start of what one kind of command needs. It comes from malloc(), and is freed once it has run. */
typedef struct icd_work {
    cl_int (*run)(struct icd_work *work, cl_event event); /* or NULL */
    void (*end)(struct icd_work *work);                   /* or NULL; called even if it never runs */
    bool slow;   /* it may wait for devices, so it runs on the caller's thread only if the call blocks */
    bool drains; /* what the queue has issued must be complete first */
    size_t count;
    cl_mem *memories;          /* that it holds; some may be NULL */
    struct icd_record *record; /* of its kernel, or NULL */
} icd_work;

typedef struct icd_edge {
    struct icd_edge *next;
    cl_event dependent;
    bool listed; /* it is in a wait list, so a failure passes on */
} icd_edge;

typedef struct icd_callback {
    struct icd_callback *next;
    cl_int trigger;
    void (*notify)(cl_event event, cl_int status, void *user);
    void *user;
} icd_callback;

struct _cl_event {
    icd_object object;
    cl_context context;
    cl_command_queue queue; /* NULL for a user event */
    cl_command_type type;
    cl_int status;
    uint64_t queued, submitted, start, end;
    icd_callback *callbacks;
    icd_edge *after_issue, *after_end;

    TAILQ_ENTRY(_cl_event) link;
    STAILQ_ENTRY(_cl_event) ready;
    icd_work *work; /* until it is issued */
    icd_edge *edges;
    size_t waiting;
    bool issued, wanted, follows_all;
    cl_int outcome;

    /* Filled in by a launch. If it sets `start`, that stands. */
    svmx_event *running;
    struct icd_record *record;
    double items; /* that `running` times, if those are all; else 0 */
    bool split, timed;
};

/* Counts the kernels that have completed. Two that are issued in different queues at one count are unordered.
 */
extern atomic_uint icd_round;

/* The arguments that every enqueue has. */
typedef struct icd_request {
    cl_command_queue queue;
    cl_command_type type;
    cl_uint count;
    const cl_event *list;
    cl_event *event;
    bool blocking;
} icd_request;

/* Checks the queue and the wait list. */
cl_int icd_request_check(const icd_request *request);

/* Gives zeroed work of `size` bytes, with room for `count` memory objects; or NULL. */
void *icd_work_new(size_t size, size_t count, cl_int (*run)(icd_work *, cl_event));
void icd_work_free(icd_work *work);

/* Takes the work of a request that has been checked. NULL is a lack of memory. */
cl_int icd_enqueue(const icd_request *request, icd_work *work);

cl_event icd_event_new(cl_context context, cl_command_queue queue, cl_command_type type);

/* The rest need the lock, and may release it meanwhile. */

void icd_queue_init(cl_command_queue queue);

/* Gives an event a later status, and acts on it. */
void icd_event_advance(cl_event event, cl_int status);
/* Has it completed as soon as its work ends. */
void icd_event_want(cl_event event);
void icd_event_wait(cl_event event);

/* Gives its status, and notes that the program knows it. */
cl_int icd_event_tell(cl_event event);

/* Completes what has ended, without waiting. */
void icd_queue_poll(cl_command_queue queue);
/* Waits until no thread works for the queue, and it has only commands that wait for others. It does not
 * wait for callbacks, which may wait for the caller. */
void icd_queue_settle(cl_command_queue queue);

#endif
