#include "command.h"

#include "report.h"

#include <stdlib.h>

/* A queue that nobody waits for looks for its ended commands once it has so many. That breaks a burst of
 * launches, so it is rare unless their times are needed. */
enum { BACKLOG = 16, UNTIMED_BACKLOG = 512 };

atomic_uint icd_round;

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void drop_unlocked(void *object) {
    if (icd_drop_spare(object))
        return;
    pthread_mutex_unlock(&icd_lock);
    icd_drop(object);
    pthread_mutex_lock(&icd_lock);
}

static void start(cl_command_queue queue, bool *role, icd_job *job) {
    *role = true;
    icd_hold(queue);
    icd_pool_run(job);
}

/* Follows every change of a queue's lists or roles. */
static void stir(cl_command_queue queue) {
    if (!queue->issuing && !STAILQ_EMPTY(&queue->ready))
        start(queue, &queue->issuing, &queue->issuer);
    if (!queue->finishing && queue->wanted > 0)
        start(queue, &queue->finishing, &queue->finisher);
    pthread_cond_broadcast(&changed);
}

static void resolve(icd_edge **edges, bool failed) {
    for (const icd_edge *edge = *edges; edge; edge = edge->next) {
        cl_event dependent = edge->dependent;
        if (failed && edge->listed)
            dependent->outcome = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        if (--dependent->waiting > 0)
            continue;
        STAILQ_INSERT_TAIL(&dependent->queue->ready, dependent, ready);
        stir(dependent->queue);
    }
    *edges = NULL;
}

void icd_event_advance(cl_event event, cl_int status) {
    event->status = status;
    if (status <= CL_COMPLETE) {
        resolve(&event->after_end, status < 0);
        pthread_cond_broadcast(&changed);
    }
    for (icd_callback **place = &event->callbacks; *place;) {
        const icd_callback due = **place;
        if (due.trigger < status) {
            place = &(*place)->next;
            continue;
        }
        free(*place);
        *place = due.next;
        pthread_mutex_unlock(&icd_lock);
        due.notify(event, status < 0 ? status : due.trigger, due.user);
        pthread_mutex_lock(&icd_lock);
        if (event->queue)
            event->queue->callbacks--;
        place = &event->callbacks;
    }
}

void icd_event_want(cl_event event) {
    if (!event->queue || event->wanted || event->status <= CL_COMPLETE)
        return;
    event->wanted = true;
    event->queue->wanted += event->issued;
    stir(event->queue);
}

/* Called without the lock. Tells whether a command's work has ended. */
static bool collect(cl_event event, bool waits, uint64_t *start, uint64_t *end) {
    int done = 1;
    svmx_status status = SVMX_OK;
    if (event->running)
        status = waits ? svmx_event_wait(event->running) : svmx_event_query(event->running, &done);
    if (!done)
        return false;
    const bool timed = event->running && event->timed && status == SVMX_OK &&
                       svmx_event_times(event->running, start, end) == SVMX_OK;
    *start = timed && !event->items && event->start ? event->start : *start;
    if (status != SVMX_OK)
        event->outcome = icd_status(event->context, status);
    svmx_event_release(event->running);
    if (event->items > 0)
        icd_record_time(event->record, (icd_timing){timed ? event->items : 0, *start, *end, event->split});
    icd_record_end(event->record, *end - *start);
    return true;
}

/* Needs the role of finishing. */
static bool finish_first(cl_command_queue queue, bool waits) {
    cl_event event = TAILQ_FIRST(&queue->flying);
    uint64_t start = event->start ? event->start : event->submitted;
    uint64_t end = event->end;
    if (event->outcome == CL_SUCCESS) /* it counts as running once nothing is before it */
        icd_event_advance(event, CL_RUNNING);
    pthread_mutex_unlock(&icd_lock);
    const bool ended = collect(event, waits, &start, &end);
    pthread_mutex_lock(&icd_lock);
    if (!ended)
        return false;
    event->start = icd_max(start, event->submitted);
    if (!(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        event->start = icd_max(event->start, queue->ended);
    queue->ended = event->end = icd_max(end, event->start + 1);
    if (event->running && !queue->failure)
        queue->failure = event->outcome;
    icd_round += event->record != NULL;
    icd_event_advance(event, event->outcome);
    TAILQ_REMOVE(&queue->flying, event, link);
    queue->flights--;
    queue->wanted -= event->wanted;
    drop_unlocked(event);
    return true;
}

static void finish_wanted(void *subject) {
    cl_command_queue queue = subject;
    while (queue->wanted > 0)
        finish_first(queue, true);
    queue->finishing = false;
    stir(queue);
    drop_unlocked(queue);
}

/* While a command is wanted, the pool has the role. So callbacks never run on the program's threads. */
static bool help(cl_command_queue queue, bool waits) {
    if (queue->finishing || TAILQ_EMPTY(&queue->flying))
        return false;
    queue->finishing = true;
    const bool finished = finish_first(queue, waits);
    queue->finishing = false;
    stir(queue);
    return finished;
}

static void help_or_wait(cl_command_queue queue) {
    if (!queue || !help(queue, true))
        pthread_cond_wait(&changed, &icd_lock);
}

void icd_queue_poll(cl_command_queue queue) {
    queue->unpolled = 0;
    while (help(queue, false))
        continue;
}

cl_int icd_event_tell(cl_event event) {
    if (event->queue && event->queue->failure == event->status)
        event->queue->failure = CL_SUCCESS;
    return event->status;
}

void icd_queue_settle(cl_command_queue queue) {
    while ((queue->issuing || queue->finishing || queue->flights > 0) && queue->callbacks == 0)
        help_or_wait(queue);
}

/* Needs the role of issuing. Gives its outcome so far. */
static cl_int issue(cl_event event) {
    cl_command_queue queue = event->queue;
    icd_work *work = event->work;
    while (work->drains && queue->flights > 0)
        help_or_wait(queue);
    event->submitted = icd_now();
    icd_event_advance(event, CL_SUBMITTED);
    event->outcome = event->outcome ? event->outcome : queue->failure;
    const bool runs = event->outcome == CL_SUCCESS && work->run;
    pthread_mutex_unlock(&icd_lock);
    if (runs) {
        event->record = work->record;
        event->outcome = work->run(work, event);
    }
    icd_work_free(work);
    event->end = icd_now();
    pthread_mutex_lock(&icd_lock);

    queue->failure = runs && !queue->failure ? event->outcome : queue->failure;
    TAILQ_REMOVE(&queue->pending, event, link);
    TAILQ_INSERT_TAIL(&queue->flying, event, link);
    queue->barrier = queue->barrier == event ? NULL : queue->barrier;
    event->issued = true;
    event->wanted |= queue->eager;
    queue->flights++;
    queue->wanted += event->wanted;
    const cl_int outcome = event->outcome;
    resolve(&event->after_issue, outcome != CL_SUCCESS);
    stir(queue);
    if (queue->flights > BACKLOG && (event->timed || ++queue->unpolled > UNTIMED_BACKLOG))
        icd_queue_poll(queue);
    return outcome;
}

static void issue_first(cl_command_queue queue) {
    cl_event event = STAILQ_FIRST(&queue->ready);
    STAILQ_REMOVE_HEAD(&queue->ready, ready);
    (void)issue(event);
}

static void stop_issuing(cl_command_queue queue) {
    queue->issuing = false;
    stir(queue);
    drop_unlocked(queue);
}

static void issue_ready(void *subject) {
    cl_command_queue queue = subject;
    while (!STAILQ_EMPTY(&queue->ready))
        issue_first(queue);
    stop_issuing(queue);
}

/* A wait that follows its enqueue at once is quicker than the pool's thread. */
void icd_event_wait(cl_event event) {
    cl_command_queue queue = event->queue;
    while (event->status > CL_COMPLETE) {
        if (queue && !event->issued && queue->callbacks == 0 && icd_pool_withdraw(&queue->issuer)) {
            issue_first(queue);
            stop_issuing(queue);
        } else {
            help_or_wait(event->issued ? queue : NULL);
        }
    }
}

void icd_queue_init(cl_command_queue queue) {
    TAILQ_INIT(&queue->pending);
    STAILQ_INIT(&queue->ready);
    TAILQ_INIT(&queue->flying);
    queue->issuer = (icd_job){.run = issue_ready, .subject = queue};
    queue->finisher = (icd_job){.run = finish_wanted, .subject = queue};
    queue->eager = icd_reports;
}

/* With no edges yet, it only counts them. */
static void follow(cl_event event, cl_event earlier, bool listed) {
    const bool near = earlier->queue == event->queue;
    const bool failed = near && earlier->issued && !earlier->running ? earlier->outcome : earlier->status < 0;
    if (listed && failed)
        event->outcome = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if (near ? earlier->issued : earlier->status <= CL_COMPLETE)
        return;
    icd_edge **edges = near ? &earlier->after_issue : &earlier->after_end;
    if (event->edges) {
        event->edges[event->waiting] = (icd_edge){*edges, event, listed};
        *edges = &event->edges[event->waiting];
    }
    event->waiting++;
    if (!near)
        icd_event_want(earlier);
}

static void follow_all(cl_event event, const icd_request *request) {
    cl_command_queue queue = event->queue;
    event->waiting = 0;
    for (cl_uint i = 0; i < request->count; i++)
        follow(event, request->list[i], true);
    if (queue->barrier)
        follow(event, queue->barrier, false);
    for (cl_event earlier = event->follows_all ? TAILQ_LAST(&queue->pending, icd_events) : NULL; earlier;
         earlier = earlier->follows_all ? NULL : TAILQ_PREV(earlier, icd_events, link))
        follow(event, earlier, false);
}

static cl_int admit(cl_event event, const icd_request *request) {
    cl_command_queue queue = event->queue;
    const bool in_order = !(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    event->follows_all = !in_order && request->count == 0 &&
                         (event->type == CL_COMMAND_MARKER || event->type == CL_COMMAND_BARRIER);
    follow_all(event, request);
    if (event->waiting > 0) {
        ICD_NEED(event->edges = malloc(event->waiting * sizeof *event->edges), CL_OUT_OF_HOST_MEMORY);
        follow_all(event, request);
    }
    icd_hold(event);
    TAILQ_INSERT_TAIL(&queue->pending, event, link);
    if (in_order || event->type == CL_COMMAND_BARRIER)
        queue->barrier = event;
    return CL_SUCCESS;
}

static cl_int submit(cl_event event, bool blocking) {
    cl_command_queue queue = event->queue;
    const bool quick = !event->work->slow && !(event->work->drains && queue->flights > 0);
    const bool here = event->waiting == 0 && !queue->issuing && (blocking || quick);
    cl_int code = CL_SUCCESS;
    if (here) {
        queue->issuing = true;
        code = issue(event);
        queue->issuing = false;
    } else if (event->waiting == 0) {
        STAILQ_INSERT_TAIL(&queue->ready, event, ready);
    }
    stir(queue);
    if (blocking) {
        icd_event_wait(event);
        code = event->status || event->type != CL_COMMAND_MARKER ? event->status : queue->failure;
    } else if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
        return CL_SUCCESS; /* its event says so */
    }
    queue->failure = queue->failure == code ? CL_SUCCESS : queue->failure;
    return code;
}

cl_int icd_enqueue(const icd_request *request, icd_work *work) {
    cl_event event = work ? icd_event_new(request->queue->context, request->queue, request->type) : NULL;
    if (!event) {
        icd_work_free(work);
        return CL_OUT_OF_HOST_MEMORY;
    }
    event->work = work;
    work->drains |= icd_reports; /* so that each byte is counted for its own command */
    pthread_mutex_lock(&icd_lock);
    const cl_int admitted = admit(event, request);
    const cl_int code = admitted ? admitted : submit(event, request->blocking);
    pthread_mutex_unlock(&icd_lock);
    if (admitted != CL_SUCCESS)
        icd_work_free(work);
    if (code == CL_SUCCESS && request->event)
        *request->event = event;
    else
        (void)icd_release(event, ICD_EVENT);
    return code;
}

cl_int icd_request_check(const icd_request *request) {
    ICD_TRY(icd_check(request->queue, ICD_QUEUE));
    ICD_NEED(!request->list == !request->count, CL_INVALID_EVENT_WAIT_LIST);
    for (cl_uint i = 0; i < request->count; i++) {
        ICD_NEED(icd_is(request->list[i], ICD_EVENT), CL_INVALID_EVENT_WAIT_LIST);
        ICD_NEED(request->list[i]->context == request->queue->context, CL_INVALID_CONTEXT);
    }
    return CL_SUCCESS;
}

void *icd_work_new(size_t size, size_t count, cl_int (*run)(icd_work *, cl_event)) {
    icd_work *work = calloc(1, size + count * sizeof(cl_mem));
    if (work)
        *work = (icd_work){run, .count = count, .memories = (cl_mem *)((char *)work + size)};
    return work;
}

void icd_work_free(icd_work *work) {
    if (work && work->end)
        work->end(work);
    for (size_t i = 0; work && i < work->count; i++)
        icd_drop(work->memories[i]);
    free(work);
}
