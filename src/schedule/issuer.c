#include "schedule/issuer.h"

#include "schedule/queue.h"

/* Commands this close together are a burst. The thread looks for more until it has had none for a while. */
enum { BURST_NS = 100000, LOOK_NS = 50000, LOOKS = 8 };

/* It waits this long for another command before it flushes. */
enum { FOLLOWER_NS = 10000 };

/* The driver's calls are slow at first on another core, so the thread takes only a longer burst. */
enum { LEAST_STREAK = 12 };

enum { FLUSH_EVERY = SVMX__ISSUER_RING / 4 };

/* An eager queue's flush waits until no command has come for this long. Usually a wait makes it first. */
enum { NAP_NS = 200000 };

static void flush(svmx__queue *queue) {
    svmx__link_remove(&queue->unflushed);
    queue->flushed = queue->enqueued;
    queue->flush_failed = !queue->driver->flush(queue);
}

static void flush_all(svmx__issuer *issuer) {
    SVMX__EACH(link, &issuer->unflushed) {
        flush(SVMX__OWNER(link, svmx__queue, unflushed));
    }
}

/* A wait list, and the markers in it that stand for quiet tasks. */
typedef struct waits {
    struct _cl_event *events[SVMX__MOST_QUEUES], *markers[SVMX__MOST_QUEUES];
    unsigned count, marker_count;
} waits;

/* The thread flushes soon enough. A task that has no event, and is not quiet, has ended. */
static void list_waits(const svmx__task *task, bool flushes, waits *list) {
    list->count = list->marker_count = 0;
    for (const svmx__edge *edge = task->edges; edge < task->edges + task->edge_count; edge++) {
        if (!edge->waits)
            continue;
        const svmx__task *earlier = edge->earlier;
        svmx__queue *queue = earlier->queue;
        struct _cl_event *event = earlier->quiet ? queue->driver->mark(queue, 0, NULL) : earlier->event;
        if (!event)
            continue;
        list->events[list->count++] = event;
        if (earlier->quiet)
            list->markers[list->marker_count++] = event;
        if (earlier->quiet || (flushes && !queue->eager && queue->flushed < earlier->position))
            flush(queue);
    }
}

static svmx_status issue(svmx__issuer *issuer, svmx__task *task, bool offered, bool stays) {
    svmx__queue *queue = task->queue;
    waits list;
    list_waits(task, !offered, &list);
    task->wait_count = list.count;
    task->wait_list = list.count ? list.events : NULL;
    const svmx_status status = !offered && task->failure ? SVMX_OK : svmx__task_call(task);
    if (status != SVMX_OK)
        task->quiet = false;
    if (status == SVMX_OK || stays) {
        if (!task->event && !task->quiet && queue->domain)
            task->event = queue->driver->mark(queue, task->wait_count, task->wait_list);
        task->refusal = offered && status != SVMX_OK ? svmx__failure_new(status) : NULL;
        queue->enqueued++;
        if (svmx__link_alone(&queue->unflushed))
            svmx__link_append(&issuer->unflushed, &queue->unflushed);
    }
    while (list.marker_count > 0)
        queue->driver->release(list.markers[--list.marker_count]);
    return status;
}

static bool may_be_quiet(const svmx__task *task) {
    return task->queue->domain && !task->needs_event && task->position % SVMX__EVENT_EVERY != 0;
}

static void release_spent(svmx__issuer *issuer, size_t most) {
    size_t head = atomic_load_explicit(&issuer->spent_head, memory_order_relaxed);
    for (; most > 0 && head != atomic_load(&issuer->spent_tail); most--)
        issuer->release(issuer->spent[head++ % SVMX__ISSUER_SPENT]);
    atomic_store_explicit(&issuer->spent_head, head, memory_order_release);
}

bool svmx__issuer_discard(svmx__issuer *issuer, const svmx__queue *queue, struct _cl_event *event) {
    const size_t tail = atomic_load_explicit(&issuer->spent_tail, memory_order_relaxed);
    if (issuer->streak < LEAST_STREAK || !issuer->started || !atomic_load(&issuer->awake) ||
        tail - atomic_load(&issuer->spent_head) == SVMX__ISSUER_SPENT)
        return false;
    if (tail == 0)
        issuer->release = queue->driver->release;
    issuer->spent[tail % SVMX__ISSUER_SPENT] = event;
    atomic_store(&issuer->spent_tail, tail + 1);
    return true;
}

/* Returns false if the ring is empty. */
static bool issue_next(svmx__issuer *issuer) {
    const size_t head = atomic_load_explicit(&issuer->head, memory_order_relaxed);
    if (head == atomic_load(&issuer->tail))
        return false;
    svmx__task *task = issuer->ring[head % SVMX__ISSUER_RING];
    task->quiet = may_be_quiet(task);
    (void)issue(issuer, task, true, true);
    if (head % (task->queue->eager ? SVMX__ISSUER_RING : FLUSH_EVERY) == 0)
        flush_all(issuer);
    issuer->put_off = false;
    atomic_store(&issuer->head, head + 1);
    atomic_store(&issuer->has_room, true);
    return true;
}

static void issue_all(svmx__issuer *issuer) {
    while (issue_next(issuer))
        continue;
}

static void spin_for_work(svmx__issuer *issuer, uint64_t nanoseconds) {
    svmx__mutex_unlock(&issuer->lock);
    svmx__spin_until(&issuer->has_work, nanoseconds);
    svmx__mutex_lock(&issuer->lock);
}

/* Tells whether it did. */
static bool flush_if_quiet(svmx__issuer *issuer) {
    const bool quiet = !issuer->put_off;
    issuer->put_off = false;
    if (quiet)
        flush_all(issuer);
    return quiet;
}

static void doze(svmx__issuer *issuer) {
    atomic_store(&issuer->awake, false);
    for (unsigned idle = 0; atomic_load(&issuer->head) == atomic_load(&issuer->tail) &&
                            !atomic_load(&issuer->awake) && !issuer->stopping;) {
        idle = flush_if_quiet(issuer) ? idle + 1 : 0;
        issuer->naps = idle < LOOKS;
        if (issuer->naps)
            (void)svmx__condition_wait_until(&issuer->wake, &issuer->lock, svmx__now() + NAP_NS);
        else
            svmx__condition_wait(&issuer->wake, &issuer->lock);
    }
    atomic_store(&issuer->awake, true);
}

static void *work(void *argument) {
    svmx__issuer *issuer = argument;
    unsigned looks = 0;
    svmx__mutex_lock(&issuer->lock);
    while (!issuer->stopping) {
        atomic_store(&issuer->has_work, false);
        if (issuer->spins && looks == 0 && atomic_load(&issuer->tail) == atomic_load(&issuer->head))
            spin_for_work(issuer, FOLLOWER_NS);
        if (issue_next(issuer)) {
            release_spent(issuer, 2);
            looks = 0;
            continue;
        }
        (void)flush_if_quiet(issuer);
        release_spent(issuer, SIZE_MAX);
        if (looks++ >= LOOKS) {
            doze(issuer);
            looks = 0;
        } else if (issuer->spins) {
            spin_for_work(issuer, LOOK_NS);
        } else {
            (void)svmx__condition_wait_until(&issuer->wake, &issuer->lock, svmx__now() + LOOK_NS);
        }
    }
    svmx__mutex_unlock(&issuer->lock);
    return NULL;
}

static void lock(svmx__issuer *issuer) {
    if (!issuer->spins || !svmx__mutex_spin(&issuer->lock, BURST_NS))
        svmx__mutex_lock(&issuer->lock);
}

/* The thread soon makes room, unless the driver is holding it back. */
static void make_room(svmx__issuer *issuer, size_t tail) {
    if (tail - atomic_load(&issuer->head) < SVMX__ISSUER_RING)
        return;
    atomic_store(&issuer->has_room, false);
    if (issuer->spins && tail - atomic_load(&issuer->head) == SVMX__ISSUER_RING)
        svmx__spin_until(&issuer->has_room, BURST_NS);
    if (tail - atomic_load(&issuer->head) < SVMX__ISSUER_RING)
        return;
    svmx__mutex_lock(&issuer->lock);
    issue_all(issuer);
    svmx__mutex_unlock(&issuer->lock);
}

bool svmx__issuer_takes(const svmx__task *task) {
    return task->routine && task->queue->bursts && !task->parent && !task->failure &&
           !task->scheduler->shares_queues;
}

static bool has_thread(svmx__issuer *issuer) {
    issuer->started = issuer->started || svmx__thread_start(&issuer->thread, work, issuer) == SVMX_OK;
    return issuer->started;
}

/* Tells whether the thread takes it. */
static bool offer(svmx__issuer *issuer, svmx__task *task) {
    const size_t tail = atomic_load_explicit(&issuer->tail, memory_order_relaxed);
    if ((issuer->streak < LEAST_STREAK && atomic_load(&issuer->head) == tail) || !has_thread(issuer))
        return false;
    make_room(issuer, tail);
    issuer->ring[tail % SVMX__ISSUER_RING] = task;
    atomic_store(&issuer->tail, tail + 1);
    atomic_store(&issuer->has_work, true);
    if (!atomic_load(&issuer->awake)) {
        svmx__mutex_lock(&issuer->lock);
        atomic_store(&issuer->awake, true);
        svmx__condition_signal(&issuer->wake);
        svmx__mutex_unlock(&issuer->lock);
    }
    return true;
}

/* Needs the issuer's lock, and an empty ring. */
static void mark(svmx__task *task) {
    svmx__queue *queue = task->queue;
    if (!task->quiet)
        return;
    task->event = queue->driver->mark(queue, 0, NULL);
    task->quiet = false;
    flush(queue);
}

void svmx__issuer_mark(svmx__issuer *issuer, svmx__task *task) {
    lock(issuer);
    issue_all(issuer);
    mark(task);
    svmx__mutex_unlock(&issuer->lock);
}

static svmx_status run_now(svmx__issuer *issuer, svmx__task *task, bool bursts, bool stays) {
    svmx__link *tasks = &task->queue->tasks;
    lock(issuer);
    issue_all(issuer);
    /* Nobody who waits for the end of a burst should wait for a later kernel too. */
    if (!bursts && task->label.work == SVMX__WORK_KERNEL && !svmx__link_alone(tasks))
        mark(SVMX__OWNER(tasks->previous, svmx__task, link));
    task->quiet = bursts && may_be_quiet(task);
    if (task->timed)
        task->start = task->stop = svmx__now();
    const svmx_status status = issue(issuer, task, false, stays);
    const bool puts_off = bursts && task->queue->eager && has_thread(issuer);
    if (puts_off && !issuer->put_off && !issuer->naps)
        svmx__condition_signal(&issuer->wake);
    issuer->put_off |= puts_off;
    svmx__mutex_unlock(&issuer->lock);
    issuer->owes |= !puts_off;
    return status;
}

svmx_status svmx__issuer_enter(svmx__issuer *issuer, svmx__task *task) {
    if (task->timed || task->wanted || !svmx__issuer_takes(task))
        return run_now(issuer, task, false, true);
    const uint64_t before = issuer->last_entry;
    issuer->last_entry = svmx__now();
    const bool bursts =
        issuer->last_entry - before <= BURST_NS || atomic_load(&issuer->head) != atomic_load(&issuer->tail);
    issuer->streak = bursts ? issuer->streak + (issuer->streak < LEAST_STREAK) : 0;
    const bool keeps = task->keeps_events && *task->keeps_events > 0;
    if (keeps)
        --*task->keeps_events;
    /* Another queue will wait for these, and a later marker may have to wait for its cl_context's turn. */
    if (keeps || task->label.work == SVMX__WORK_TO_HOST || !task->queue->lists_waits)
        task->needs_event = true;
    return offer(issuer, task) ? SVMX_OK : run_now(issuer, task, bursts, true);
}

svmx_status svmx__issuer_try(svmx__issuer *issuer, svmx__task *task) {
    return run_now(issuer, task, false, false);
}

void svmx__issuer_catch_up(svmx__issuer *issuer) {
    lock(issuer);
    issue_all(issuer);
    flush_all(issuer);
    svmx__mutex_unlock(&issuer->lock);
}

void svmx__issuer_init(svmx__issuer *issuer, bool spins) {
    issuer->spins = spins;
    issuer->awake = true;
    issuer->lock = (svmx__mutex)SVMX__MUTEX;
    svmx__condition_init(&issuer->wake);
    svmx__link_init(&issuer->unflushed);
}

void svmx__issuer_stop(svmx__issuer *issuer) {
    svmx__mutex_lock(&issuer->lock);
    issuer->stopping = true;
    svmx__condition_signal(&issuer->wake);
    svmx__mutex_unlock(&issuer->lock);
    if (issuer->started)
        svmx__thread_join(issuer->thread);
    release_spent(issuer, SIZE_MAX);
}

void svmx__issuer_destroy(svmx__issuer *issuer) {
    svmx__condition_destroy(&issuer->wake);
    svmx__mutex_destroy(&issuer->lock);
}
