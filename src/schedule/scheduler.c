#include "schedule/scheduler.h"

#include "schedule/queue.h"

#include <stdlib.h>

/* Waking a thread costs about 50 us, as much as a whole small merge. */
enum { SPIN_NS = 2000000, LOCK_SPIN_NS = 100000 };

/* With this many, the issuer's thread has one to itself. */
enum { CORES_TO_ISSUE = 4 };

svmx__mutex svmx__driver_lock = SVMX__MUTEX;

void svmx__lock(svmx__scheduler *scheduler) {
    if (!scheduler->spin || !svmx__mutex_spin(scheduler->lock, LOCK_SPIN_NS))
        svmx__mutex_lock(scheduler->lock);
}

static void start_ready(svmx__scheduler *scheduler) {
    svmx__assert_locked(scheduler);
    while (!svmx__link_alone(&scheduler->ready)) {
        svmx__task *task = SVMX__OWNER(scheduler->ready.next, svmx__task, link);
        svmx__link_remove(&task->link);
        svmx__task_start(task);
    }
    if (scheduler->issuer.owes)
        svmx__issuer_catch_up(&scheduler->issuer);
    scheduler->issuer.owes = false;
}

void svmx__scheduler_run(svmx__scheduler *scheduler) {
    start_ready(scheduler);
    SVMX__EACH(link, &scheduler->due) {
        svmx__queue *queue = SVMX__OWNER(link, svmx__queue, due);
        svmx__link_remove(link);
        if (svmx__queue_needs_watching(queue))
            svmx__queue_wake(queue);
    }
}

void svmx__scheduler_share_queues(svmx__scheduler *scheduler) {
    scheduler->shares_queues = true;
    if (!scheduler->serial)
        svmx__issuer_catch_up(&scheduler->issuer);
}

void svmx__unlock(svmx__scheduler *scheduler) {
    svmx__scheduler_run(scheduler);
    svmx__mutex_unlock(scheduler->lock);
}

void svmx__driver_enter(svmx__scheduler *scheduler) {
    if (scheduler->serial)
        svmx__mutex_lock(scheduler->lock);
}

void svmx__driver_leave(svmx__scheduler *scheduler) {
    if (scheduler->serial)
        svmx__mutex_unlock(scheduler->lock);
}

void svmx__scheduler_spin(svmx__scheduler *scheduler, const atomic_bool *flag, uint64_t nanoseconds) {
    if (!scheduler->spin || atomic_load(flag))
        return;
    svmx__unlock(scheduler);
    svmx__spin_until(flag, nanoseconds);
    svmx__lock(scheduler);
}

static void tell_recorder(svmx__scheduler *scheduler, bool waits) {
    if (scheduler->recorder)
        scheduler->recorder->waiting(scheduler, waits);
}

/* Takes a task from the jobs, and runs it without the lock. */
static svmx_status perform(svmx__scheduler *scheduler, svmx__task *task) {
    svmx__link_remove(&task->link);
    scheduler->job_count--;
    svmx__unlock(scheduler);
    const uint64_t start = svmx__now();
    const svmx_status status = task->type->run(task);
    const uint64_t stop = svmx__now();
    svmx__lock(scheduler);
    task->start = start;
    task->stop = stop;
    return status;
}

/* Threads hold each other up in the driver, so one goes through all the downloads that a task waits for. */
static void retire_for(const svmx__task *blocked, svmx__queue *queue, svmx__spent *events) {
    svmx__queue *later[SVMX_MAX_DEVICES];
    size_t count = 0;
    for (size_t i = 0; blocked && i < blocked->edge_count && count < SVMX__COUNT(later); i++) {
        svmx__queue *other = blocked->edges[i].over ? NULL : blocked->edges[i].earlier->queue;
        if (other && !svmx__link_alone(&other->due) && svmx__queue_serves_only(other, blocked)) {
            svmx__link_remove(&other->due);
            later[count++] = other;
        }
    }
    queue->driver->retire(queue, events);
    while (count > 0)
        svmx__queue_review(later[--count]);
}

/* Takes one step towards a task's end, unless that is in another thread's hands. */
static bool help(svmx__scheduler *scheduler, svmx__task *task, svmx__spent *events) {
    start_ready(scheduler);
    svmx__task *blocked;
    svmx__task *obstacle =
        svmx__task_done(task) || scheduler->recorder ? NULL : svmx__task_obstacle(task, &blocked);
    svmx__queue *queue = obstacle ? obstacle->queue : NULL;
    if (obstacle && obstacle->type->anywhere && !svmx__link_alone(&obstacle->link)) {
        svmx__task_finish(obstacle, perform(scheduler, obstacle));
        return true;
    }
    if (!queue || !svmx__queue_needs_watching(queue) ||
        SVMX__OWNER(queue->tasks.next, svmx__task, link)->position > obstacle->position)
        return false;
    retire_for(blocked, queue, events);
    return true;
}

/* A thread that must wait anyway does a watcher's or a worker's work, which saves a trip there and back. */
static void help_until(svmx__scheduler *scheduler, svmx__task *task) {
    svmx__spent events;
    events.count = 0;
    while (help(scheduler, task, &events))
        continue;
    if (events.count == 0)
        return;
    if (!scheduler->serial)
        svmx__unlock(scheduler);
    svmx__spent_release(&events);
    if (!scheduler->serial)
        svmx__lock(scheduler);
}

static void await(svmx__scheduler *scheduler, svmx__task *task) {
    svmx__task_want_alone(task);
    scheduler->issuer.streak = 0;
    help_until(scheduler, task);
    svmx__scheduler_run(scheduler);
    tell_recorder(scheduler, true);
    svmx__scheduler_spin(scheduler, &task->done, SPIN_NS);
    task->awaited = true;
    while (!svmx__task_done(task))
        svmx__condition_wait(&scheduler->progress, scheduler->lock);
    tell_recorder(scheduler, false);
}

svmx_status svmx__scheduler_wait(svmx__scheduler *scheduler, svmx__task *task) {
    await(scheduler, svmx__task_retain(task));
    const svmx_status status = svmx__failure_report(task->failure);
    svmx__task_release(task);
    return status;
}

void svmx__scheduler_wait_at_most(svmx__scheduler *scheduler, svmx__task *task, uint64_t nanoseconds) {
    const uint64_t until = svmx__now() + nanoseconds;
    svmx__task_want(svmx__task_retain(task));
    svmx__scheduler_run(scheduler);
    task->awaited = true;
    tell_recorder(scheduler, true);
    while (!svmx__task_done(task) && svmx__condition_wait_until(&scheduler->progress, scheduler->lock, until))
        continue;
    tell_recorder(scheduler, false);
    svmx__task_release(task);
}

void svmx__scheduler_drain(svmx__scheduler *scheduler) {
    svmx__assert_locked(scheduler);
    const uint64_t last = scheduler->submitted;
    SVMX__EACH(link, &scheduler->live) {
        svmx__task *task = SVMX__OWNER(link, svmx__task, live);
        if (task->issued) /* a watcher stops at each task that is wanted */
            svmx__queue_watch(task->queue, task->position);
        else
            svmx__task_want(task);
    }
    scheduler->issuer.owes = true;
    /* The newest tends to end last, so waiting for it first saves wake-ups. */
    for (svmx__link *link = scheduler->live.previous; link != &scheduler->live;) {
        svmx__task *task = SVMX__OWNER(link, svmx__task, live);
        if (task->number > last) {
            link = link->previous;
            continue;
        }
        await(scheduler, svmx__task_retain(task));
        svmx__task_release(task);
        link = scheduler->live.previous;
    }
}

static void *work(void *argument) {
    svmx__scheduler *scheduler = argument;
    svmx__lock(scheduler);
    while (!scheduler->stopping) {
        if (scheduler->job_count == 0) {
            svmx__condition_wait(&scheduler->work, scheduler->lock);
            continue;
        }
        svmx__task *task = SVMX__OWNER(scheduler->jobs.next, svmx__task, link);
        scheduler->idle_workers--;
        const svmx_status status = perform(scheduler, task);
        scheduler->idle_workers++;
        scheduler->worker_limit -= task->type->where == SVMX__ON_WAITER;
        svmx__task_finish(task, status);
        svmx__scheduler_run(scheduler);
    }
    svmx__unlock(scheduler);
    return NULL;
}

static svmx_status add_worker(svmx__scheduler *scheduler) {
    svmx__thread *workers = realloc(scheduler->workers, (scheduler->worker_count + 1) * sizeof *workers);
    if (!workers)
        return SVMX__NO_MEMORY();
    scheduler->workers = workers;
    SVMX__TRY(svmx__thread_start(&workers[scheduler->worker_count], work, scheduler));
    scheduler->worker_count++;
    scheduler->idle_workers++;
    return SVMX_OK;
}

void svmx__scheduler_hand_over(svmx__scheduler *scheduler, svmx__task *task) {
    svmx__link_append(&scheduler->jobs, &task->link);
    scheduler->job_count++;
    scheduler->worker_limit += task->type->where == SVMX__ON_WAITER;
    /* If no thread can be had, the workers that exist take longer. */
    if (scheduler->job_count > scheduler->idle_workers && scheduler->worker_count < scheduler->worker_limit)
        (void)add_worker(scheduler);
    svmx__condition_signal(&scheduler->work);
}

void svmx__scheduler_init(svmx__scheduler *scheduler, const svmx__observer *observer, size_t cores) {
    scheduler->own_lock = (svmx__mutex)SVMX__MUTEX;
    svmx__condition_init(&scheduler->progress);
    svmx__condition_init(&scheduler->work);
    scheduler->lock = scheduler->serial ? &svmx__driver_lock : &scheduler->own_lock;
    scheduler->observer = observer;
    svmx__link_init(&scheduler->ready);
    svmx__link_init(&scheduler->live);
    svmx__link_init(&scheduler->attention);
    svmx__link_init(&scheduler->due);
    svmx__issuer_init(&scheduler->issuer, cores >= CORES_TO_ISSUE);
    svmx__link_init(&scheduler->jobs);
}

svmx_status svmx__scheduler_start(svmx__scheduler *scheduler, size_t workers) {
    svmx__lock(scheduler);
    scheduler->worker_limit = workers;
    const svmx_status status = add_worker(scheduler);
    svmx__unlock(scheduler);
    return status;
}

void svmx__scheduler_stop(svmx__scheduler *scheduler) {
    svmx__lock(scheduler);
    scheduler->stopping = true;
    svmx__condition_broadcast(&scheduler->work);
    svmx__unlock(scheduler);
    for (size_t i = 0; i < scheduler->worker_count; i++)
        svmx__thread_join(scheduler->workers[i]);
    free(scheduler->workers);
    svmx__issuer_stop(&scheduler->issuer);
}

void svmx__scheduler_destroy(svmx__scheduler *scheduler) {
    svmx__failure_release(scheduler->failure);
    svmx__issuer_destroy(&scheduler->issuer);
    svmx__condition_destroy(&scheduler->work);
    svmx__condition_destroy(&scheduler->progress);
    svmx__mutex_destroy(&scheduler->own_lock);
}
